"""Several files' spectra as one table: on one axis, and with batches that stay apart."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from drivers.files.lab.results import join_units
from drivers.files.text.sheet import check_size
from models.rows import stacked
from models.spectrum import Floats, SpectraTable

Source: TypeAlias = tuple[tuple[str, ...], str]  # the folders, file and sheet that a batch comes from, and the suffix


@dataclass(frozen=True)
class FileSpectra:
    path: Path
    origin: str
    name: str  # of the file or the sheet
    table: SpectraTable
    is_table: bool = True  # rather than an instrument's export


def join(parts: Sequence[FileSpectra], notes: Sequence[str], axis: Floats | None) -> SpectraTable:
    tables = _with_batches(parts)
    notes = [*notes, *(note for table in tables for note in table.notes)]
    if len(tables) == 1:
        return replace(tables[0], notes=tuple(notes))
    if on_one_axis := len({table.axis.tobytes() for table in tables}) == 1:
        axis = tables[0].axis
    elif axis is None:
        axis = _covering_axis([table.axis for table in tables])
        notes.append(f"the spectra have different axes, and are interpolated to that of {parts[0].origin}")
    check_size("The files' joint table", sum(map(len, tables)), len(axis))
    return replace(
        stacked(tables if on_one_axis else [table.on_axis(axis) for table in tables]),
        units=join_units((part.origin, part.table.units) for part in parts),
        notes=tuple(dict.fromkeys(notes)),
        batch_is_file_name=not any(part.table.batch for part in parts),
    )


def _with_batches(parts: Sequence[FileSpectra]) -> list[SpectraTable]:
    """Where files name no batch, a series is called after its file or sheet, and a lone spectrum after its folder."""
    if len(parts) == 1:
        return [parts[0].table]
    folders = {part.path.parent for part in parts}
    mixed = len(folders) > 1 or any(part.table.batch or len(part.table) > 1 for part in parts)
    sources = {number: _source(part) for number, part in enumerate(parts) if mixed and not part.table.batch}
    names = _shortest_names(set(sources.values()))
    tables: list[SpectraTable] = []
    earlier: dict[str, list[SpectraTable]] = {}
    for number, part in enumerate(parts):
        table = part.table
        if number in sources:
            batch = (names[sources[number]],) * len(table)
            table = replace(table, batch=batch, identifiers={"batch": batch, **table.identifiers})
        if table.batch and part.is_table:
            table = _kept_apart(part, table, earlier)
        tables.append(table)
    return tables


def _source(part: FileSpectra) -> Source:
    path = Path(os.path.normpath(part.path.absolute()))  # links keep the names by which the user knows them
    if len(part.table) == 1:
        return path.parent.parts, ""
    return (*path.parent.parts, path.stem, *[part.name] * (part.name != path.stem)), path.suffix


def _shortest_names(sources: set[Source]) -> dict[Source, str]:
    """As much of the end of each path as sets it apart: "export" alone, but "day1/export" beside "day2/export"."""
    names: dict[Source, str] = {}
    for length in range(1, max((len(steps) for steps, _ in sources), default=0) + 1):
        counts = Counter(steps[-length:] for steps, _ in sources)
        for steps, suffix in sources:
            if counts[steps[-length:]] == 1:
                names.setdefault((steps, suffix), "/".join(steps[-length:]))
    return {(steps, suffix): names.get((steps, suffix), "/".join(steps[-2:]) + suffix) for steps, suffix in sources}


def _kept_apart(part: FileSpectra, table: SpectraTable, earlier: dict[str, list[SpectraTable]]) -> SpectraTable:
    """Two files may each have a batch "1". It is one batch if the second continues or repeats the first."""
    renamed = {}
    for name, rows in table.batch_rows().items():
        batch = table.take(rows)
        if any(_is_another_run(batch, other) for other in earlier.setdefault(name, [])):
            renamed[name] = f"{name} ({part.path})"
        earlier[name].append(batch)
    notes = [f'{part.origin} has a batch {old} of its own, here called "{new}"' for old, new in renamed.items()]
    return replace(
        table, batch=tuple(renamed.get(name, name) for name in table.batch or ()), notes=(*table.notes, *notes)
    )


def _is_another_run(batch: SpectraTable, other: SpectraTable) -> bool:
    if np.array_equal(batch.absorbance[0], other.absorbance[0], equal_nan=True):
        return False
    if batch.sample and other.sample:
        return not set(batch.sample).isdisjoint(other.sample)
    for mine, theirs in ((batch.clock_s, other.clock_s), (batch.time_min, other.time_min)):
        if mine is not None and theirs is not None:
            return bool(mine.min() < theirs.max() and theirs.min() < mine.max())
    return False


def _covering_axis(axes: Sequence[Floats]) -> Floats:
    """The first axis, continued by the others where they reach further."""
    axis = axes[0]
    for other in axes[1:]:
        margin = np.median(np.diff(other)) / 2
        axis = np.concatenate([other[other < axis[0] - margin], axis, other[other > axis[-1] + margin]])
    return axis
