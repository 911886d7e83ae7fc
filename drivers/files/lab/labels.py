"""A laboratory's table: a value of each target for each sample, with replicate injections merged."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from drivers.files.lab.fractions import with_fractions
from drivers.files.lab.identifying import by_known_names, identify, other_names, with_results
from drivers.files.lab.peaks import without_retention_times
from drivers.files.lab.results import differ_widely, find_results, join_units, mean_of_known, target_name
from drivers.files.lab.tables import LabTable, lab_tables
from drivers.files.lab.times import DAY_S, is_dated
from drivers.files.text.cells import NotFoundError
from drivers.files.text.headers import Role, role, squashed
from drivers.files.text.opening import from_each, is_folder
from drivers.files.text.sheet import Sheet
from models.errors import InputError, listed
from models.names import id_key
from models.rows import Rows, stacked

_REPLICATE_SPREAD = 0.1  # of the column's largest value: far beyond any HPLC's repeatability
_TYPE = re.compile("(sample|injection|inj)?type|(样品|进样)?类型")
_CONTROL = re.compile(
    r"(?<![a-z])(standard|std|cal(ib\w*)?|blank|control|qc|sst|check|validation|spiked?)(?![a-z])|标准|标样|校[准正]|对照|空白|质控",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Labels(Rows):
    PER_ROW = (*Rows.PER_ROW, "places")

    origin: str
    places: tuple[str, ...]  # such as "row 7"
    all_samples: Rows | None = None  # also those without a result, which may still have a batch and a time

    def __len__(self) -> int:
        return len(self.places)

    def row_name(self, row: int) -> str:
        return f"{self.places[row]} ({describe(self, row)})"


def describe(rows: Rows, row: int) -> str:
    parts = [names[row] for names in (rows.batch, rows.sample) if names and names[row]]
    if rows.clock_s is not None and not np.isnan(clock_s := rows.clock_s[row]):
        minute = int(clock_s % DAY_S // 60)
        dated = is_dated(rows.clock_s[row : row + 1])
        parts.append(f"{datetime.fromtimestamp(clock_s):%F %R}" if dated else f"{minute // 60:02}:{minute % 60:02}")
    elif rows.time_min is not None and not np.isnan(rows.time_min[row]):
        parts.append(f"{rows.time_min[row]:g} min")
    if rows.fraction_min(row):
        by_minutes = rows.clock_s is None
        parts[-1] = "{:g} to {:g} min".format(*rows.span_min(row)) if by_minutes else f"the fraction around {parts[-1]}"
    return ", ".join(parts) or "unnamed"


def read_labels(
    path: Path | Sheet, targets: Sequence[str], is_known: Callable[[str], bool] = lambda name: False
) -> Labels:
    """From a table, a report or a folder of them. Each target is NAME, NAME=COLUMN or NAME=PEAK.

    `is_known` tells whether there is a spectrum of some name, which settles what the table alone leaves open.
    Without targets, the rows only describe their samples.
    """
    tables, skipped = lab_tables(path)
    found, without = from_each(tables, lambda table: by_known_names(_read_table(table, targets), is_known))
    labels = found[0][1] if len(found) == 1 else _as_one(path, found, is_known)
    if is_folder(path) and (skipped := skipped + without):
        more = f" ({len(skipped) - 1} more are skipped too)" * (len(skipped) > 1)
        labels = replace(labels, notes=(*labels.notes, f"skipped: {skipped[0]}{more}"))
    return _merge_replicates(labels, _controls(labels, is_known)) if targets else labels


def _as_one(path: Path | Sheet, found: Sequence[tuple[LabTable, Labels]], is_known: Callable[[str], bool]) -> Labels:
    """Sheets that name no batch are a batch each. So are files and folders, unless their samples all differ."""
    names = [{id_key(name) for name in one.sample or ("",) if not name or is_known(name)} for _, one in found]
    names = names if any(names) else [set(map(id_key, one.sample or ())) for _, one in found]
    are_batches = not is_folder(path) or sum(map(len, names)) > len(set().union(*names))
    parts = [
        replace(
            one,
            batch=one.batch or ((table.name,) * len(one) if are_batches else None),
            places=tuple(f"{table.name} {place}" for place in one.places),
        )
        for table, one in found
    ]
    return replace(stacked(parts), origin=str(path), units=join_units((one.origin, one.units) for one in parts))


def _read_table(table: LabTable, targets: Sequence[str]) -> Labels:
    columns = without_retention_times(table.columns())
    names = Counter(column.header for column in columns if role(column.header) in (Role.BATCH, Role.SAMPLE, Role.TIME))
    if repeated := [header for header, count in names.items() if count > 1]:
        raise InputError(f'{table.origin} has two columns "{repeated[0]}". Put tables below, not beside, each other.')
    results = {target_name(target): find_results(table.origin, columns, target) for target in targets}
    rows = identify(columns)
    try:
        rows = with_fractions(rows, columns)
    except InputError as error:
        if not (rows.sample and all(rows.sample)):
            raise
        rows = replace(rows, notes=(*rows.notes, f"no row is taken as a fraction: {error}"))
    if rows.sample is None and rows.time_min is None and rows.clock_s is None:
        headers = ", ".join(column.header for column in columns[:12])
        raise NotFoundError(
            f"{table.origin} does not say which sample each result is for: it has {headers}. "
            'Head one column "sample", "time_min" or "time", or for fractions two "from_min" and "to_min".'
        )
    rows = replace(rows, notes=(*rows.notes, *(note for column in results.values() for note in column.notes)))
    return Labels(table.origin, tuple(columns[0].places), **vars(with_results(rows, results)))


def _controls(labels: Labels, is_known: Callable[[str], bool]) -> list[bool]:
    """Standards and blanks, by their type or their name, unless one was also scanned under such a name."""
    types = [cells for header, cells in labels.identifiers.items() if _TYPE.fullmatch(squashed(header))]
    found = [
        not is_known(name) if _CONTROL.search(name) else any(_CONTROL.search(cells[row]) for cells in types)
        for row, name in enumerate(labels.sample or [""] * len(labels))
    ]
    return [False] * len(found) if all(found) else found  # then nobody has set the types


def _merge_replicates(labels: Labels, is_control: Sequence[bool]) -> Labels:
    """Average the rows of one sample, and drop the controls and those without any result."""
    values = np.column_stack(list(labels.references.values()))
    samples: dict[tuple[str, ...], list[int]] = {}
    named_in: dict[tuple[str, ...], int] = {}
    key: tuple[str, ...] = ()
    controls, named, names = [], 0, other_names(labels)
    for row in range(len(labels)):
        # A second injection is often typed under the first, with no name of any kind.
        if (own := _sample_key(labels, row)) or any(column[row] for column in names):
            key, named = own or (labels.places[row],), row
        if is_control[named]:
            controls.append(labels.sample[named] if labels.sample else labels.places[named])
            continue
        named_in.setdefault(key, named)
        if not np.isnan(values[row]).all():
            samples.setdefault(key, []).append(row)
    if not samples:
        raise NotFoundError(f"{labels.origin} has no value of {' or '.join(labels.references)} in any row.")
    groups, notes = list(samples.values()), list(labels.notes)
    if controls:
        notes.append(f"{labels.origin}: standards and blanks are left out: {listed(controls, 5)}")
    if replicated := [rows for rows in groups if (np.sum(~np.isnan(values[rows]), axis=0) > 1).any()]:
        notes.append(f"{labels.origin}: replicates of {len(replicated)} samples are averaged")
        _insist_on_replicates(labels, groups)
    limit = _REPLICATE_SPREAD * np.fmax.reduce(np.abs(values))
    for rows in replicated:
        if (np.fmax.reduce(values[rows]) - np.fmin.reduce(values[rows]) > limit).any():
            places = ", ".join(labels.places[row] for row in rows[:6])
            notes.append(f"{labels.origin}: the replicates of {describe(labels, rows[0])} disagree; check {places}")
    means = np.array([mean_of_known(values[rows]) if len(rows) > 1 else values[rows[0]] for rows in groups])
    merged = dict(zip(labels.references, means.T, strict=True))
    # A result is found where its value stands, which need not be the row that has its name.
    firsts = tuple(labels.places[rows[0]] for rows in groups)
    results, everyone = (labels.take([named_in[key] for key in keys]) for keys in (samples, named_in))
    return replace(results, places=firsts, references=merged, notes=tuple(notes), all_samples=everyone)


def _insist_on_replicates(labels: Labels, groups: Sequence[list[int]]) -> None:
    for name, values in labels.references.items():
        lowest, highest = (np.array([one.reduce(values[rows]) for rows in groups]) for one in (np.fmin, np.fmax))
        if differ_widely(lowest, highest):
            rows = groups[int(np.nanargmax(highest - lowest))]
            found = listed((f"{values[row]:g} in {labels.places[row]}" for row in rows if not np.isnan(values[row])), 4)
            raise InputError(
                f"{labels.origin}: the results of {name} for {describe(labels, rows[0])} differ too much to be "
                f'replicates: {found}. Correct them, or tell them apart with a column "batch" or "compound".'
            )


def _sample_key(labels: Labels, row: int) -> tuple[str, ...]:
    """Empty for a row that has no name or time. Beside a name the clock is left out: it may be the injection's."""
    sample = id_key(labels.sample[row]) if labels.sample else ""
    times = [labels.time_min] if sample else [labels.time_min, labels.clock_s, labels.duration_min]
    known = [repr(time[row]) for time in times if time is not None and not np.isnan(time[row])]
    return (labels.batch[row] if labels.batch else "", sample, *known) if sample or known else ()
