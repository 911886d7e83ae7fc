"""From any files or folders to one table of spectra."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from drivers.files.lab.identifying import identify, with_results
from drivers.files.lab.results import all_results, find_results, target_name
from drivers.files.lab.times import minutes_into_batch
from drivers.files.spectra.in_columns import find_in_columns
from drivers.files.spectra.in_rows import find_in_rows
from drivers.files.spectra.jcamp import find_in_jcamp, is_jcamp
from drivers.files.spectra.joining import FileSpectra, join
from drivers.files.spectra.matlab import find_in_matlab
from drivers.files.spectra.quantity import RawSpectra, as_absorbance
from drivers.files.text.opening import from_each, read_sheets
from drivers.files.text.sheet import MAX_COLUMNS, Sheet
from models.errors import InputError
from models.spectrum import Floats, Quantity, SpectraTable

_SERIAL_NUMBER = re.compile(
    r"\W*(spectrometers?|serial ?(number|no\.?)|data measured with spectrometer[^:]*|(仪器)?序列号)[\s:：,;=]+"
    r"(?P<number>(?=\S*\d)[\w+.-]{4,40})\W*",
    re.IGNORECASE,
)


def read_spectra(
    paths: Sequence[Path],
    quantity: Quantity | None = None,
    *,
    targets: Sequence[str] = (),
    axis: Floats | None = None,
    every_point: bool = False,
) -> SpectraTable:
    """Every spectrum in the files and folders, in input order, as absorbance on one ascending axis.

    `quantity` is for files that do not say what they hold. With `targets` the references are those, under the names
    asked for; without, they are all columns of results. Spectra on differing axes are put on `axis` if one is given.
    With `every_point`, those of a single file are put on all their axes' points instead.
    """
    parts, notes = [], []
    for path in map(Path, paths):
        if path.is_dir():
            groups, skipped = from_each(_files_in(path), _find)
            notes += [f"skipped: {reason}" for reason in skipped]
        else:
            groups = [(path, _find(path))]
        parts += [_part(file, raw, quantity, targets) for file, group in groups for raw in group]
    if every_point and len({part.path for part in parts}) == 1:
        points = np.unique(np.concatenate([part.table.axis for part in parts]))
        axis = points if len(points) <= MAX_COLUMNS else axis
    table = join(parts, notes, axis)
    if table.time_min is None and table.clock_s is not None:
        return replace(table, time_min=minutes_into_batch(table.clock_s, table.batch or ("",) * len(table)))
    return table


def natural_order(name: str) -> list[int | str]:
    """Sort S2 before S10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name.casefold()))]


def is_clutter(name: str) -> bool:
    """What systems and editors leave in a folder, and files that are still being copied."""
    return bool(
        re.fullmatch(r"[.~].*|.*(~|\.(tmp|part|partial|crdownload|bak|lnk))|thumbs\.db|desktop\.ini", name, re.I)
    )


def _files_in(folder: Path) -> list[Path]:
    """A folder's files or, if it has none, those of the folders in it."""
    for pattern in ("*", "*/*"):
        files = [path for path in folder.glob(pattern) if path.is_file() and not is_clutter(path.name)]
        if files:
            return sorted(files, key=lambda path: natural_order(str(path)))
    raise InputError(f"{folder} is a folder with no files in it.")


def _find(path: Path) -> list[RawSpectra]:
    if path.suffix.lower() == ".mat":
        return [find_in_matlab(path)]
    return [found for _, group in from_each(read_sheets(path), _find_in_sheet)[0] for found in group]


def _find_in_sheet(sheet: Sheet) -> list[RawSpectra]:
    if is_jcamp(sheet):
        return find_in_jcamp(sheet.whole())
    in_rows = find_in_rows(sheet)
    return [in_rows] if in_rows else find_in_columns(sheet.whole())


def _part(path: Path, raw: RawSpectra, quantity: Quantity | None, targets: Sequence[str]) -> FileSpectra:
    axis, absorbance, notes = as_absorbance(raw, quantity)
    rows = identify(raw.columns)
    asked = {target_name(target): find_results(raw.origin, raw.columns, target) for target in targets}
    rows = replace(rows, notes=(*notes, *rows.notes, *(note for column in asked.values() for note in column.notes)))
    if serial := next(filter(None, map(_SERIAL_NUMBER.fullmatch, raw.preamble)), None):
        rows = replace(rows, instrument=(serial["number"],) * len(absorbance))
    table = SpectraTable(axis, absorbance, **vars(with_results(rows, asked or all_results(raw.columns))))
    return FileSpectra(path, raw.origin, raw.name, table, raw.is_table)
