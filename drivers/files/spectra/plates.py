"""Microplates, whose grids of wells would pass for spectra."""

import re
from itertools import islice

from drivers.files.text.cells import NotFoundError, is_number
from drivers.files.text.sheet import Sheet

_WHOLE_ROWS = (12, 24, 48)  # wells
_PLATE_WORDS = re.compile(r"plate|well|<>|孔板|酶标", re.IGNORECASE)
_WITHIN, _WITHIN_CHARACTERS = 200, 20_000  # lines; a large table has long ones


class PlateError(NotFoundError):
    """The sheet is no plain table either."""


def refuse_plate(sheet: Sheet) -> None:
    """A grid has its columns numbered from 1. Its rows are lettered from A, or only the first has a label."""
    top = "\n".join(sheet.lines[:_WITHIN])[:_WITHIN_CHARACTERS]
    gap = rf'[" {re.escape(sheet.delimiter)}]++'
    for numbered in re.finditer(gap.join("123"), top):
        if _is_grid(sheet, row := top.count("\n", 0, numbered.start())):
            raise PlateError(
                f"{sheet.origin}, row {row + 1} heads the wells of a microplate, and elucut does not read plates. "
                "Export a table with the wavelengths along one side and the samples along the other."
            )


def _is_grid(sheet: Sheet, row: int) -> bool:
    header = sheet.cells(row)
    first = header.index("1") if "1" in header else len(header)
    columns = sum(cell == str(count) for count, cell in enumerate(header[first:], 1))
    wells = [cells for _, cells in islice(sheet.rows(row + 1), 8)]
    if not any(is_number(cell) for cells in wells[:3] for cell in cells[first:]):
        return False
    labels = ["".join(cells[:first]).upper() for cells in wells]
    if columns in _WHOLE_ROWS and len(wells) == 8:
        return labels == list("ABCDEFGH") or (bool(labels[0]) and not any(labels[1:]))
    # A part of a plate looks like any small table, unless the file says what it is.
    return labels[:2] == list("AB") and any(map(_PLATE_WORDS.search, sheet.lines[: row + 1]))
