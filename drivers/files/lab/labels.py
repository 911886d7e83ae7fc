"""A laboratory's table: a value of each target for each sample, with replicate injections merged."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from drivers.files.lab.fractions import with_fractions
from drivers.files.lab.identifying import identify, with_results
from drivers.files.lab.results import find_results, join_units, mean_of_known, target_name
from drivers.files.lab.times import DAY_S, is_dated
from drivers.files.text.cells import NotFoundError
from drivers.files.text.headers import Role, role
from drivers.files.text.opening import from_each, read_sheets
from drivers.files.text.plain_table import plain_columns
from drivers.files.text.sheet import Sheet
from models.errors import InputError
from models.names import id_key
from models.rows import Rows, stacked

_REPLICATE_SPREAD = 0.1  # of the column's largest value: far beyond any HPLC's repeatability


@dataclass(frozen=True, eq=False)
class Labels(Rows):
    PER_ROW = (*Rows.PER_ROW, "places")

    origin: str
    places: tuple[str, ...]  # such as "row 7"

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


def read_labels(path: Path | Sheet, targets: Sequence[str]) -> Labels:
    """Each target is NAME or NAME=COLUMN. Sheets of a workbook that name no batch are a batch each."""
    found, _ = from_each(read_sheets(path), lambda sheet: _read_sheet(sheet, targets))
    if len(found) == 1:
        return _merge_replicates(found[0][1])
    sheets = [
        replace(
            one, batch=one.batch or (sheet.name,) * len(one), places=tuple(f"{sheet.name} {at}" for at in one.places)
        )
        for sheet, one in found
    ]
    units = join_units((labels.origin, labels.units) for labels in sheets)
    return _merge_replicates(replace(stacked(sheets), origin=str(path), units=units))


def _read_sheet(sheet: Sheet, targets: Sequence[str]) -> Labels:
    columns = plain_columns(sheet)
    names = Counter(column.header for column in columns if role(column.header) in (Role.BATCH, Role.SAMPLE, Role.TIME))
    if repeated := [header for header, count in names.items() if count > 1]:
        raise InputError(f'{sheet.origin} has two columns "{repeated[0]}". Put tables below, not beside, each other.')
    results = {target_name(target): find_results(sheet.origin, columns, target) for target in targets}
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
            f"{sheet.origin} does not say which sample each result is for: it has {headers}. "
            'Head one column "sample", "time_min" or "time", or for fractions two "from_min" and "to_min".'
        )
    rows = replace(rows, notes=(*rows.notes, *(note for column in results.values() for note in column.notes)))
    return Labels(sheet.origin, tuple(columns[0].places), **vars(with_results(rows, results)))


def _merge_replicates(labels: Labels) -> Labels:
    """Average the rows of one sample, and drop those without any result."""
    values = np.column_stack(list(labels.references.values()))
    samples: dict[tuple[str, ...], list[int]] = {}
    key: tuple[str, ...] = ()
    for row in range(len(labels)):
        key = _sample_key(labels, row) or key  # a second injection is often typed under the first, unnamed
        if not np.isnan(values[row]).all():
            samples.setdefault(key, []).append(row)
    if not samples:
        raise NotFoundError(f"{labels.origin} has no value of {' or '.join(labels.references)} in any row.")
    groups, notes = list(samples.values()), list(labels.notes)
    if replicated := [rows for rows in groups if (np.sum(~np.isnan(values[rows]), axis=0) > 1).any()]:
        notes.append(f"{labels.origin}: replicates of {len(replicated)} samples are averaged")
    limit = _REPLICATE_SPREAD * np.fmax.reduce(np.abs(values))
    for rows in replicated:
        if (np.fmax.reduce(values[rows]) - np.fmin.reduce(values[rows]) > limit).any():
            places = ", ".join(labels.places[row] for row in rows[:6])
            notes.append(f"{labels.origin}: the replicates of {describe(labels, rows[0])} disagree; check {places}")
    means = np.array([mean_of_known(values[rows]) if len(rows) > 1 else values[rows[0]] for rows in groups])
    merged = dict(zip(labels.references, means.T, strict=True))
    return replace(labels.take([rows[0] for rows in groups]), references=merged, notes=tuple(notes))


def _sample_key(labels: Labels, row: int) -> tuple[str, ...]:
    """Empty for a row that has no name or time. Beside a name the clock is left out: it may be the injection's."""
    sample = id_key(labels.sample[row]) if labels.sample else ""
    times = [labels.time_min] if sample else [labels.time_min, labels.clock_s, labels.duration_min]
    known = [repr(time[row]) for time in times if time is not None and not np.isnan(time[row])]
    return (labels.batch[row] if labels.batch else "", sample, *known) if sample or known else ()
