"""A workbook's visible sheets, as if each had been saved as tab-separated text."""

import contextlib
import io
import re
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from drivers.files.text.cells import NotFoundError
from drivers.files.text.percent import percent_cells
from drivers.files.text.sheet import MAX_CELLS, MAX_TEXT_MB, Sheet
from models.errors import InputError


def read_workbook(path: Path, content: bytes) -> list[Sheet]:
    sheets = []
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                _check_extent(path, archive)
        percentages = percent_cells(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]:
            if grid := book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False):
                for row, column in [(row, column) for sheet, row, column in percentages if sheet == name]:
                    _show_as_percent(grid, row, column)
                sheets.append(Sheet(f'{path}, sheet "{name}"', name, list(map(_line, grid)), "\t"))
    except InputError:
        raise
    except Exception as error:  # each library raises whatever its parser trips over
        raise InputError(f"{path} cannot be opened as a workbook ({error}). Save it as .xlsx or CSV.") from error
    if not sheets:
        raise NotFoundError(f"{path} is empty.")
    # A workbook's only sheet is usually just "Sheet1", which names no sample or batch.
    return sheets if len(sheets) > 1 else [replace(sheets[0], name=path.stem)]


def _check_extent(path: Path, archive: zipfile.ZipFile) -> None:
    """calamine lays out every cell up to the furthest, and ends the process if memory runs out."""
    if sum(member.file_size for member in archive.infolist()) > MAX_TEXT_MB * 1e6:
        raise InputError(f"{path} unpacks to over {MAX_TEXT_MB} MB. Split it into several files.")
    for name in archive.namelist():
        with archive.open(name) as member:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
        if corner and reduce(lambda count, letter: count * 26 + letter - 64, corner[1], 0) * int(corner[2]) > MAX_CELLS:
            cell = (corner[1] + corner[2]).decode()
            raise InputError(
                f"{path} reaches to cell {cell}, over {MAX_CELLS:,} cells. Delete unused rows, or save as CSV."
            )


def _show_as_percent(grid: list[list[Any]], row: int, column: int) -> None:
    with contextlib.suppress(IndexError):  # an empty cell may have a format, beyond the last value
        if type(value := grid[row][column]) in (float, int):
            grid[row][column] = f"{100 * value:.15g}%"


def _line(values: Iterable[object]) -> str:
    def typed(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.15g}"
        text = " ".join(str(value).split())
        return '"' + text.replace('"', '""') + '"' if '"' in text else text

    return "\t".join(map(typed, values))
