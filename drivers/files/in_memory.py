"""Tables and arrays that a program already holds, which are then read by the same rules as files."""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from drivers.files.spectra.blocks import LONG_RUN
from drivers.files.spectra.in_rows import Layout, find_in_rows
from drivers.files.spectra.quantity import RawSpectra
from drivers.files.text.cells import Column
from drivers.files.text.sheet import Row, Sheet, check_size, tabbed_line
from models.errors import InputError
from models.spectrum import Floats

Columns: TypeAlias = Sequence[tuple[object, Collection[object]]]  # each one's header, and its cells

_MISSING = ("nan", "None", "NaT", "<NA>")  # as numpy, Python and pandas spell an empty cell


def sheet_of(origin: str, columns: Columns, most_rows: int | None = None) -> Sheet:
    check_size(origin, _common_length(origin, columns), len(columns))
    rows = islice(zip(*(cells for _, cells in columns), strict=True), most_rows)
    lines = [tabbed_line(header for header, _ in columns), *(tabbed_line(map(_unless_missing, row)) for row in rows)]
    return Sheet(origin, Path(origin).stem, lines, "\t")


def spectra_in_table(origin: str, columns: Columns) -> RawSpectra | Sheet:
    """Its first rows show the layout. Spectra that lie in rows are then taken without being turned into text."""

    def read_rows(_: Sheet, layout: Layout, start: int) -> tuple[list[Row], Floats]:
        beside = sheet_of(origin, [("row", range(len(columns[0][1]))), *(columns[index] for index in layout.beside)])
        sides = [(row, cells[1:]) for row, cells in beside.rows(start)]
        return sides, np.array([_numbers(origin, *columns[index], start) for index in layout.axis_at]).T

    return find_in_rows(sheet_of(origin, columns, 2 * LONG_RUN), read_rows) or sheet_of(origin, columns)


def spectra_in_array(
    origin: str, values: ArrayLike, axis: ArrayLike, beside: Mapping[str, Collection[object]], heading: str = ""
) -> RawSpectra:
    """`values` has a spectrum in each row, and `beside` a cell for each spectrum under each header."""
    try:
        rows, positions = np.atleast_2d(np.asarray(values, dtype=float)), np.array(axis, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{origin} and its axis must hold only numbers: {error}") from None
    if rows.ndim != 2 or positions.shape != rows.shape[1:] or not rows.size or not np.isfinite(positions).all():
        raise InputError(
            f"{origin} has the shape {rows.shape}, and the axis {positions.shape}. "
            "Give a spectrum in each row, and an axis with a wavelength for each column."
        )
    check_size(origin, *rows.shape)
    sheet = sheet_of(origin, [("spectra", range(len(rows))), *beside.items()])
    columns = sheet.columns(sheet.cells(0), list(sheet.rows(1)))[1:]
    return RawSpectra(origin, origin, positions, rows, columns, heading=heading, is_table=True)


def _common_length(origin: str, columns: Columns) -> int:
    for header, cells in columns:
        if isinstance(cells, str) or not isinstance(cells, Collection):
            raise InputError(f"{origin}: {header} is {cells!r}. Give a list, with one value for each row.")
    if not columns or not len(columns[0][1]):
        raise InputError(f"{origin} is empty.")
    (first, cells), *others = columns
    for header, other in others:
        if len(other) != len(cells):
            raise InputError(f"{origin} has {len(cells)} rows of {first}, but {len(other)} of {header}.")
    return len(cells)


def _unless_missing(value: object) -> object:
    return "" if not isinstance(value, str) and str(value) in _MISSING else value


def _numbers(origin: str, header: object, cells: Collection[object], start: int) -> Floats:
    """From the sheet's row `start` on. Cells that are text are read as a file's are."""
    array = np.asarray(cells)[start - 1 :]
    if array.dtype.kind in "fiu":
        return array.astype(float, copy=False)
    places = [f"row {row + 1}" for row in range(start, start + len(array))]
    return Column(origin, str(header), [str(_unless_missing(cell)) for cell in array], places, "").measurements()
