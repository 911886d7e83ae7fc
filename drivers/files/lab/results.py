"""A laboratory's results: finding a target's column, and reading "n.d." and "<0.01"."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from drivers.files.lab.peaks import column_of_peak, is_amount, is_response
from drivers.files.text.cells import Column, NotFoundError, is_missing, is_number
from drivers.files.text.headers import UNIT, likeness, name_and_unit, replicate_number, role, squashed
from models.errors import InputError, listed
from models.names import tidy
from models.spectrum import Floats

_ABSENT = re.compile(
    r"n[./]? ?[dn]\.?|not detected|(<|b|below) ?(l?lo[dq]|dl|ql|lq)( ?\(.*\))?|未检出|低于(检出|检测|定量)限", re.I
)
_RESULT = re.compile(
    rf"(?P<bound>[<≤>≥]?)=?\s*(?P<number>[\d.,+-][\d.,+eE' -]*?)\s*(± ?[\d.,]+ ?)?(?P<unit>{UNIT})?", re.I
)
_MOST_SPREAD = 0.25  # of all results together: a few slips stay under this, and different compounds do not


@dataclass(frozen=True, eq=False)
class ResultColumn:
    values: Floats
    unit: str
    notes: tuple[str, ...] = ()


def target_name(target: str) -> str:
    """A target is asked for as NAME, or as NAME=COLUMN where the file calls it something else."""
    return target.partition("=")[0].strip()


def wanted_column(target: str) -> str:
    return target.partition("=")[2].strip() or target_name(target)


def as_asked(names: Sequence[str], targets: Sequence[str]) -> list[str]:
    """A model's targets, each as NAME=COLUMN where the user has said what the laboratory calls it."""
    asked = {target_name(target): target for target in targets}
    if unknown := [name for name in asked if name not in names]:
        raise InputError(f'--target names {unknown[0]}, but the model has {listed(names)}. Write "{names[0]}=COLUMN".')
    return [asked.get(name, name) for name in names]


def unit_key(unit: str) -> str:
    key = re.sub(r"[\s/·.*^]|-1", "", tidy(unit).lower()).replace("μ", "u")
    return {"gl": "mgml", "ugml": "mgl"}.get(key, key)


def holds_results(column: Column) -> bool:
    filled = [tidy(cell) for cell in column.cells if not is_missing(cell)]
    return 2 * sum(bool(_ABSENT.fullmatch(cell) or _parts(cell)[1]) for cell in filled) > len(filled)


def read_results(column: Column) -> ResultColumn:
    """Not detected is 0, under a limit is half of it, and over a limit is unknown."""
    parts = [("<", "0", "") if _ABSENT.fullmatch(cell) else _parts(cell) for cell in map(tidy, column.cells)]
    unit = name_and_unit(column.header)[1]
    unit = "" if replicate_number(f"({unit})") else unit
    for index, (_, _, own_unit) in enumerate(parts):
        unit = unit or own_unit
        if own_unit and unit_key(own_unit) != unit_key(unit):
            raise column.refusal(index, f"is not in {unit} like the rest; give the column one unit")
    values = column.with_cells(part[1] or cell for part, cell in zip(parts, column.cells, strict=True)).numbers()
    bounds = np.array([bound for bound, _, _ in parts], dtype=str)
    under, over = np.isin(bounds, ["<", "≤"]), np.isin(bounds, [">", "≥"])
    notes = [
        f'{column.origin}: {count} of "{column.header}" {fate}'
        for count, fate in (
            (under.sum(), "not detected (taken as 0) or under a limit (taken as half of it)"),
            (over.sum(), "over a limit, and so left out"),
        )
        if count
    ]
    return ResultColumn(np.where(over, np.nan, np.where(under, values / 2, values)), unit, tuple(notes))


def all_results(columns: Sequence[Column]) -> dict[str, ResultColumn]:
    """Every column of results that can be read. A damaged one is only an error once it is asked for."""
    found: dict[str, ResultColumn] = {}
    for column in columns:
        if column.header and not role(column.header) and holds_results(column):
            try:
                found.setdefault(column.header, read_results(column))
            except InputError:
                continue
    return found


def find_results(origin: str, columns: Sequence[Column], target: str) -> ResultColumn:
    """A target's value in each row: from its column, its replicate columns, or its rows of a peak table."""
    name, wanted = target_name(target), wanted_column(target)
    columns = [_with_units(column, following) for column, following in pairwise([*columns, None]) if column]
    if of_peak := column_of_peak(name, wanted, columns):
        return _of_peak(name, wanted, *of_peak)
    candidates = [column for column in columns if column.header == wanted or not role(column.header)]
    chosen = _most_alike(wanted, candidates)
    if not chosen:
        raise _not_found(origin, name, wanted, [column.header for column in candidates if holds_results(column)])
    results = [read_results(column) for column in chosen]
    if len(chosen) > 1:
        _insist_on_replicates(name, chosen, results)
    notes = [note for one in results for note in one.notes]
    if likeness(wanted, chosen[0].header) < 2 or len(chosen) > 1:
        notes.append(f"{origin}: {name} is read from " + " and ".join(f'"{column.header}"' for column in chosen))
    unit = results[0].unit or name_and_unit(wanted)[1]
    return ResultColumn(mean_of_known(np.array([one.values for one in results])), unit, tuple(notes))


def _of_peak(name: str, wanted: str, column: Column, peak: str) -> ResultColumn:
    results = read_results(column)
    notes = [*results.notes, f'{column.origin}: {name} is read from "{column.header}" of the peak "{peak}"']
    if absent := sum(bool(cell) and is_missing(cell) for cell in column.cells):
        notes.append(f"{column.origin}: {absent} injections have no amount of {peak}, and give no result")
    asked_unit = name_and_unit(wanted)[1]
    unit = results.unit or (asked_unit if re.fullmatch(UNIT, asked_unit, re.IGNORECASE) else "")
    return ResultColumn(results.values, unit, tuple(notes))


def _insist_on_replicates(name: str, columns: Sequence[Column], results: Sequence[ResultColumn]) -> None:
    """Columns are averaged only if their headers and their values both show them to be of one compound."""
    origin, first = columns[0].origin, columns[0].header
    are_same = len({column.header for column in columns}) == 1
    if are_same and (is_amount(first) or is_response(first) or not likeness(name, first)):
        raise InputError(
            f'{origin} has {len(columns)} columns "{first}" that do not say which compound each is for. '
            f'Write the name of the compound over each, such as "{name}".'
        )
    are_numbered = len({replicate_number(column.header) for column in columns} - {None}) == len(columns)
    headers = " and ".join(f'"{column.header}"' for column in columns)
    if not (are_same or are_numbered) or len({unit_key(one.unit) for one in results}) > 1:
        raise InputError(f'{origin}: {headers} could each be {name}. Choose with --target "{name}=COLUMN".')
    values = np.array([one.values for one in results])
    if differ_widely(np.fmin.reduce(values), np.fmax.reduce(values)):
        raise InputError(
            f"{origin}: {headers} differ too much to be replicates of {name}. "
            f'Give each a header of its own, and choose one with --target "{name}=COLUMN".'
        )


def differ_widely(lowest: Floats, highest: Floats) -> bool:
    """Given the extremes of each sample's supposed replicates."""
    return bool(np.nansum(highest - lowest) > _MOST_SPREAD * np.nansum(np.abs(highest)))


def mean_of_known(values: Floats) -> Floats:
    """The mean down each column, ignoring NaN."""
    known = (~np.isnan(values)).sum(axis=0)
    return np.asarray(np.nansum(values, axis=0) / np.where(known, known, np.nan))


def _parts(cell: str) -> tuple[str, str, str]:
    found = _RESULT.fullmatch(cell) if len(cell) < 60 else None
    return (
        (found["bound"], found["number"], found["unit"] or "") if found and is_number(found["number"]) else ("", "", "")
    )


def _with_units(column: Column, following: Column | None) -> Column:
    """A column of units belongs to the results just before it."""
    if not following or role(column.header) or squashed(following.header) not in ("unit", "units", "单位"):
        return column
    typed = [(cell, f"{cell} {unit}") for cell, unit in zip(column.cells, following.cells, strict=True)]
    return column.with_cells(both if _parts(tidy(both))[2] else cell for cell, both in typed)


def _most_alike(wanted: str, columns: Sequence[Column]) -> list[Column]:
    scores = [likeness(wanted, column.header) for column in columns]
    best = max(scores, default=0)
    alike = [column for column, score in zip(columns, scores, strict=True) if score == best > 0]
    return [column for column in alike if re.search("mean|average|平均", column.header, re.IGNORECASE)] or alike


def _not_found(origin: str, name: str, wanted: str, headers: Sequence[str]) -> NotFoundError:
    quoted = listed(f'"{header}"' for header in headers)
    if len(headers) == 1:
        remedy = f'Its only column of results is {quoted}; if that is it, use --target "{name}={headers[0]}".'
    elif headers:
        remedy = f'It has {quoted}. Name one with --target COLUMN or --target "{name}=COLUMN".'
    else:
        remedy = "It holds no results; give the laboratory's table with --labels."
    return NotFoundError(f"{origin} has no column for {wanted}. {remedy}")


def join_units(pieces: Iterable[tuple[str, Mapping[str, str]]]) -> dict[str, str]:
    joined: dict[str, str] = {}
    for origin, units in pieces:
        for name, unit in units.items():
            if unit_key(joined.setdefault(name, unit)) != unit_key(unit):
                raise InputError(f"{origin} gives {name} in {unit}, but the one before in {joined[name]}. Convert one.")
    return joined
