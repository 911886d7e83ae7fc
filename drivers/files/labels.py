"""A laboratory's table: a value of each target for each sample, with replicate injections merged."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from drivers.files.cells import NotFoundError
from drivers.files.headers import Role, role
from drivers.files.identity import Identity, identify
from drivers.files.joining import join_names, join_numbers, join_units
from drivers.files.opening import read_sheets
from drivers.files.plain import plain_columns
from drivers.files.results import find_results, mean_of_known, target_name
from drivers.files.sheets import Sheet
from drivers.files.spectra import from_each
from drivers.files.times import DAY_S, is_dated
from models.errors import InputError
from models.names import id_key
from models.spectrum import Floats

_REPLICATE_SPREAD = 0.1  # of the column's largest value: far beyond any HPLC's repeatability


@dataclass(frozen=True, eq=False)
class Labels(Identity):
    origin: str = ""
    places: tuple[str, ...] = ()  # such as "row 7"
    values: Mapping[str, Floats] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.places)

    def row_name(self, row: int) -> str:
        return f"{self.places[row]} ({describe(self, row)})"


def describe(rows: Identity, row: int) -> str:
    parts = [names[row] for names in (rows.batch, rows.sample) if names and names[row]]
    if rows.clock_s is not None and not np.isnan(clock_s := rows.clock_s[row]):
        minute = int(clock_s % DAY_S // 60)
        dated = is_dated(rows.clock_s[row : row + 1])
        parts.append(f"{datetime.fromtimestamp(clock_s):%F %R}" if dated else f"{minute // 60:02}:{minute % 60:02}")
    elif rows.time_min is not None and not np.isnan(rows.time_min[row]):
        parts.append(f"{rows.time_min[row]:g} min")
    return ", ".join(parts) or "unnamed"


def read_labels(path: Path, targets: Sequence[str]) -> Labels:
    """Each target is NAME or NAME=COLUMN. Sheets of a workbook that name no batch are a batch each."""
    found, _ = from_each(read_sheets(Path(path)), lambda sheet: _read_sheet(sheet, targets))
    if len(found) == 1:
        return _merge_replicates(found[0][1])
    sheets = [labels for _, labels in found]
    sizes = [len(labels) for labels in sheets]
    joined = Labels(
        join_names([labels.batch or (sheet.name,) * len(labels) for sheet, labels in found], sizes),
        join_names([labels.sample for labels in sheets], sizes),
        join_numbers([labels.time_min for labels in sheets], sizes),
        join_numbers([labels.clock_s for labels in sheets], sizes),
        str(path),
        tuple(f"{sheet.name} {place}" for sheet, labels in found for place in labels.places),
        {name: np.concatenate([labels.values[name] for labels in sheets]) for name in sheets[0].values},
        join_units((labels.origin, labels.units) for labels in sheets),
        tuple(note for labels in sheets for note in labels.notes),
    )
    return _merge_replicates(joined)


def _read_sheet(sheet: Sheet, targets: Sequence[str]) -> Labels:
    columns = plain_columns(sheet)
    names = Counter(column.header for column in columns if role(column.header) in (Role.BATCH, Role.SAMPLE, Role.TIME))
    if repeated := [header for header, count in names.items() if count > 1]:
        raise InputError(f'{sheet.origin} has two columns "{repeated[0]}". Put tables below, not beside, each other.')
    results = {target_name(target): find_results(sheet.origin, columns, target) for target in targets}
    identity, _, notes = identify(columns)
    if identity.sample is None and identity.time_min is None and identity.clock_s is None:
        headers = ", ".join(column.header for column in columns[:12])
        raise NotFoundError(
            f"{sheet.origin} does not say which sample each result is for: it has {headers}. "
            'Head one column "sample", "time_min" or "time".'
        )
    return Labels(
        **vars(identity),
        origin=sheet.origin,
        places=tuple(columns[0].places),
        values={name: one.values for name, one in results.items()},
        units={name: one.unit for name, one in results.items() if one.unit},
        notes=(*notes, *(note for one in results.values() for note in one.notes)),
    )


def _merge_replicates(labels: Labels) -> Labels:
    """Average the rows of one sample, and drop those without any result."""
    values = np.column_stack(list(labels.values.values()))
    samples: dict[tuple[str, ...], list[int]] = {}
    key: tuple[str, ...] = ()
    for row in range(len(labels)):
        key = _sample_key(labels, row) or key  # a second injection is often typed under the first, unnamed
        if not np.isnan(values[row]).all():
            samples.setdefault(key, []).append(row)
    if not samples:
        raise NotFoundError(f"{labels.origin} has no value of {' or '.join(labels.values)} in any row.")
    groups, notes = list(samples.values()), list(labels.notes)
    if replicated := [rows for rows in groups if (np.sum(~np.isnan(values[rows]), axis=0) > 1).any()]:
        notes.append(f"{labels.origin}: replicates of {len(replicated)} samples are averaged")
    limit = _REPLICATE_SPREAD * np.fmax.reduce(np.abs(values))
    for rows in replicated:
        if (np.fmax.reduce(values[rows]) - np.fmin.reduce(values[rows]) > limit).any():
            places = ", ".join(labels.places[row] for row in rows[:6])
            notes.append(f"{labels.origin}: the replicates of {describe(labels, rows[0])} disagree; check {places}")
    means = np.array([mean_of_known(values[rows]) if len(rows) > 1 else values[rows[0]] for rows in groups])
    first = [rows[0] for rows in groups]
    return replace(
        labels,
        batch=labels.batch and tuple(labels.batch[row] for row in first),
        sample=labels.sample and tuple(labels.sample[row] for row in first),
        time_min=None if labels.time_min is None else labels.time_min[first],
        clock_s=None if labels.clock_s is None else labels.clock_s[first],
        places=tuple(labels.places[row] for row in first),
        values=dict(zip(labels.values, means.T, strict=True)),
        notes=tuple(notes),
    )


def _sample_key(labels: Labels, row: int) -> tuple[str, ...]:
    """Empty for a row that has no name or time. Beside a name the clock is left out: it may be the injection's."""
    sample = id_key(labels.sample[row]) if labels.sample else ""
    times = [labels.time_min] if sample else [labels.time_min, labels.clock_s]
    known = [repr(time[row]) for time in times if time is not None and not np.isnan(time[row])]
    return (labels.batch[row] if labels.batch else "", sample, *known) if sample or known else ()
