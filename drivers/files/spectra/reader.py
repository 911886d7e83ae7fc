"""From any files or folders to one table of spectra."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from drivers.files.lab.export_names import STATED_SAMPLE, with_file_names
from drivers.files.lab.identifying import identify, with_results
from drivers.files.lab.results import all_results, find_results, target_name
from drivers.files.lab.times import minutes_into_batch, read_times
from drivers.files.spectra.alike import Example, as_example, read_like
from drivers.files.spectra.in_columns import find_in_columns
from drivers.files.spectra.in_rows import find_in_rows
from drivers.files.spectra.jcamp import find_in_jcamp, is_jcamp
from drivers.files.spectra.joining import FileSpectra, join
from drivers.files.spectra.labsolutions import find_in_labsolutions, is_labsolutions
from drivers.files.spectra.matlab import find_in_matlab
from drivers.files.spectra.plates import refuse_plate
from drivers.files.spectra.preamble import stated_sample, stated_serial_number, stated_time
from drivers.files.spectra.quantity import RawSpectra, as_absorbance, is_quantity
from drivers.files.spectra.series import has_time, without_failures
from drivers.files.text.cells import Column
from drivers.files.text.opening import MANY_FILES, from_each, is_folder, read_sheets
from drivers.files.text.sheet import MAX_COLUMNS, Sheet
from models.errors import InputError
from models.rows import Rows
from models.spectrum import Floats, Quantity, SpectraTable

Source: TypeAlias = Path | Sheet | RawSpectra  # a file or a folder, or else what is already in memory

_GUID = re.compile(r"\{?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}}?", re.IGNORECASE)
_WORTH_AN_EXAMPLE = 20  # files


def read_spectra(
    sources: Sequence[Source],
    quantity: Quantity | None = None,
    *,
    targets: Sequence[str] = (),
    axis: Floats | None = None,
    every_point: bool = False,
    labels: Path | Sheet | None = None,
) -> SpectraTable:
    """Every spectrum in the files and folders, in input order, as absorbance on one ascending axis.

    `quantity` is for files that do not say what they hold. With `targets` the references are those, under the names
    asked for; without, they are all columns of results. Spectra on differing axes are put on `axis` if one is given.
    With `every_point`, those of a single file are put on all their axes' points instead.
    `labels` is the laboratory's table, which is passed over if it lies in one of the folders.
    """
    parts: list[FileSpectra] = []
    notes = []
    for source in sources:
        files = _files_in(source, labels) if is_folder(source) else []
        each: Sequence[Source] = files or [source]
        example = _example(files)
        read = partial(_parts, example=example, quantity=quantity, targets=targets)
        # Files that are alike are read faster than another process could send them back.
        groups, skipped = from_each(each, read, in_parallel=not example and len(files) > MANY_FILES)
        notes += [f"skipped: {reason}" for reason in skipped]
        parts += [part for _, group in groups for part in group]
    if every_point and len({part.path for part in parts}) == 1:
        points = np.unique(np.concatenate([part.table.axis for part in parts]))
        axis = points if len(points) <= MAX_COLUMNS else axis
    return with_file_names(
        _with_minutes(join(parts, notes, axis), parts), [(part.path, len(part.table)) for part in parts]
    )


def natural_order(name: str) -> list[int | str]:
    """Sort S2 before S10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name.casefold()))]


def is_clutter(name: str) -> bool:
    """What systems and editors leave in a folder, and files that are still being copied."""
    return bool(
        re.fullmatch(r"[.~].*|.*(~|\.(tmp|part|partial|crdownload|bak|lnk))|thumbs\.db|desktop\.ini", name, re.I)
    )


def _files_in(folder: Path, labels: Path | Sheet | None) -> list[Path]:
    """A folder's files or, if it has none, those of the folders in it."""
    for pattern in ("*", "*/*"):
        files = [path for path in folder.glob(pattern) if path.is_file() and not is_clutter(path.name)]
        files = [
            path
            for path in files
            if not (isinstance(labels, Path) and path.name == labels.name and path.resolve() == labels.resolve())
        ]
        if files:
            return sorted(files, key=lambda path: natural_order(str(path)))
    raise InputError(f"{folder} is a folder with no files in it.")


def _find(source: Source) -> list[RawSpectra]:
    if isinstance(source, RawSpectra):
        return [source]
    if isinstance(source, Path) and source.suffix.lower() == ".mat":
        return [find_in_matlab(source)]
    return [found for _, group in from_each(read_sheets(source), _find_in_sheet)[0] for found in group]


def _find_in_sheet(sheet: Sheet) -> list[RawSpectra]:
    if is_jcamp(sheet):
        return find_in_jcamp(sheet.whole())
    if is_labsolutions(sheet) and (series := find_in_labsolutions(sheet := sheet.whole())):
        return series
    refuse_plate(sheet)
    in_rows = find_in_rows(sheet)
    return [in_rows] if in_rows else find_in_columns(sheet.whole())


def _example(files: Sequence[Path]) -> Example | None:
    """From the middle of a folder, since blanks and notes tend to come first or last. The next must be like it."""
    if len(files) < _WORTH_AN_EXAMPLE:
        return None
    try:
        example = as_example(path := files[len(files) // 2], _find(path))
    except InputError:  # which is reported when that file's turn comes
        return None
    return example if example and read_like(example, files[len(files) // 2 + 1]) else None


def _parts(
    source: Source, example: Example | None, quantity: Quantity | None, targets: Sequence[str]
) -> list[FileSpectra]:
    path = source if isinstance(source, Path) else Path(source.origin)
    like = read_like(example, path) if example else None
    return [_part(path, raw, quantity, targets) for raw in ([like] if like else _find(source))]


def _part(path: Path, raw: RawSpectra, quantity: Quantity | None, targets: Sequence[str]) -> FileSpectra:
    raw, failures = without_failures(raw)
    axis, absorbance, notes = as_absorbance(raw, quantity)
    rows = _with_preamble(identify(_without_guids(raw.columns)), raw)
    asked = {target_name(target): find_results(raw.origin, raw.columns, target) for target in targets}
    notes += [*failures, *rows.notes, *(note for column in asked.values() for note in column.notes)]
    known: dict[str, Any] = vars(with_results(rows, asked or all_results(raw.columns))) | {"notes": tuple(notes)}
    return FileSpectra(path, raw.origin, raw.name, SpectraTable(axis, absorbance, **known), raw.is_table)


def _without_guids(columns: Sequence[Column]) -> Sequence[Column]:
    """NanoDrop's "Sample Id" is a key of its database, which no laboratory would quote."""
    return [column for column in columns if not (column.cells and all(map(_GUID.fullmatch, column.cells)))]


def _with_preamble(rows: Rows, raw: RawSpectra) -> Rows:
    """The instrument is that of every spectrum, but a name and a time can only be those of a lone one."""
    if serial_number := stated_serial_number(raw.preamble):
        rows = replace(rows, instrument=(serial_number,) * len(raw.values))
    if len(raw.values) > 1 or raw.shares_preamble:
        return rows
    name, time = stated_sample(raw.preamble), "" if has_time(raw.columns) else stated_time(raw.preamble)
    stated = {STATED_SAMPLE: "" if rows.sample == (name,) or is_quantity(name) else name, "time": time}
    identifiers = {header: (cell,) for header, cell in stated.items() if cell}
    return replace(rows, identifiers={**rows.identifiers, **identifiers}) if identifiers else rows


def _with_minutes(table: SpectraTable, parts: Sequence[FileSpectra]) -> SpectraTable:
    """The times in exports' preambles are read together, since one 25/03 shows the order in every 04/03."""
    if table.time_min is not None:
        return table
    if table.clock_s is None and "time" in table.identifiers and all(len(part.table) == 1 for part in parts):
        column = Column("exports", "time", table.identifiers["time"], [part.origin for part in parts], "")
        _, clock_s, notes = read_times([column], None, table.batch, named=True)
        table = replace(table, clock_s=clock_s, notes=(*table.notes, *(notes if len(table) > 1 else ())))
    if table.clock_s is None:
        return table
    return replace(table, time_min=minutes_into_batch(table.clock_s, table.batch or ("",) * len(table)))
