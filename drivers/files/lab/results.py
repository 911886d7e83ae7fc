"""A laboratory's results: finding a target's column, and reading "n.d." and "<0.01"."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from drivers.files.text.cells import Column, NotFoundError, is_missing, is_number
from drivers.files.text.headers import UNIT, Role, likeness, name_and_unit, replicate_number, role, squashed
from models.errors import InputError
from models.names import tidy
from models.spectrum import Floats

_ABSENT = re.compile(
    r"n[./]? ?[dn]\.?|not detected|(<|b|below) ?(l?lo[dq]|dl|ql|lq)( ?\(.*\))?|未检出|低于(检出|检测|定量)限", re.I
)
_RESULT = re.compile(
    rf"(?P<bound>[<≤>≥]?)=?\s*(?P<number>[\d.,+-][\d.,+eE' -]*?)\s*(± ?[\d.,]+ ?)?(?P<unit>{UNIT})?", re.I
)
_AMOUNT = re.compile("amount|conc|concentration|content|result|含量|浓度|结果")


@dataclass(frozen=True, eq=False)
class ResultColumn:
    values: Floats
    unit: str
    notes: tuple[str, ...] = ()


def target_name(target: str) -> str:
    """A target is asked for as NAME, or as NAME=COLUMN where the file calls it something else."""
    return target.partition("=")[0].strip()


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
    name = target_name(target)
    wanted = target.partition("=")[2].strip() or name
    columns = [_with_units(column, following) for column, following in pairwise([*columns, None]) if column]
    candidates = [column for column in columns if column.header == wanted or not role(column.header)]
    chosen = _in_rows_of_peak(name, columns, _most_alike(wanted, candidates))
    if not chosen:
        raise _not_found(origin, name, wanted, [column.header for column in candidates if holds_results(column)])
    results = [read_results(column) for column in chosen]
    numbers = {replicate_number(column.header) for column in chosen} - {None}
    replicates = len(numbers) == len(chosen) or len({column.header for column in chosen}) == 1
    if not replicates or len({unit_key(one.unit) for one in results}) > 1:
        headers = " and ".join(f'"{column.header}"' for column in chosen)
        raise InputError(f'{origin}: {headers} could each be {name}. Choose with --target "{name}=COLUMN".')
    notes = [note for one in results for note in one.notes]
    if likeness(wanted, chosen[0].header) < 2 or len(chosen) > 1:
        notes.append(f"{origin}: {name} is read from " + " and ".join(f'"{column.header}"' for column in chosen))
    unit = results[0].unit or name_and_unit(wanted)[1]
    return ResultColumn(mean_of_known(np.array([one.values for one in results])), unit, tuple(notes))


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


def _in_rows_of_peak(name: str, columns: Sequence[Column], chosen: list[Column]) -> list[Column]:
    """In a table with a row for each peak, the amounts of this one alone."""
    peaks = next((column for column in columns if role(column.header) is Role.PEAK), None)
    if peaks is None:
        return chosen
    if any(mine := [likeness(name, cell) > 0 for cell in peaks.cells]):
        return [
            column.with_cells(cell if keep else "" for cell, keep in zip(column.cells, mine, strict=True))
            for column in chosen or filter(_is_amount, columns)
        ]
    has_samples = any(role(column.header) is Role.SAMPLE for column in columns)  # otherwise "Name" is the sample's
    if has_samples and chosen and _is_amount(chosen[0]) and len(set(peaks.cells)) > 1:
        named = ", ".join(list(dict.fromkeys(peaks.cells))[:12])
        raise InputError(
            f'{peaks.origin}: none of the peaks ({named}) is {name}. Use --target "PEAK={chosen[0].header}".'
        )
    return chosen


def _is_amount(column: Column) -> bool:
    return bool(_AMOUNT.fullmatch(squashed(name_and_unit(column.header)[0])))


def _most_alike(wanted: str, columns: Sequence[Column]) -> list[Column]:
    scores = [likeness(wanted, column.header) for column in columns]
    best = max(scores, default=0)
    alike = [column for column, score in zip(columns, scores, strict=True) if score == best > 0]
    return [column for column in alike if re.search("mean|average|平均", column.header, re.IGNORECASE)] or alike


def _not_found(origin: str, name: str, wanted: str, headers: Sequence[str]) -> NotFoundError:
    listed = ", ".join(f'"{header}"' for header in headers[:12])
    if len(headers) == 1:
        remedy = f'Its only column of results is {listed}; if that is it, use --target "{name}={headers[0]}".'
    elif headers:
        remedy = f'It has {listed}. Name one with --target COLUMN or --target "{name}=COLUMN".'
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
