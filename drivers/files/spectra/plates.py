"""Microplates, whose grids of wells would pass for spectra."""

import re
from itertools import islice

from drivers.files.text.cells import NotFoundError, is_number
from drivers.files.text.sheet import Sheet, cell_at

_ROWS_OF_WELLS = {6: 4, 8: 6, 12: 8, 24: 16, 48: 32}  # by the number of columns
_WITHIN = 200  # lines


class PlateError(NotFoundError):
    """The sheet is no plain table either."""


def refuse_plate(sheet: Sheet) -> None:
    """A grid has its columns numbered from 1. Its rows are lettered from A, or only the first has a label."""
    gap = rf'["\s{re.escape(sheet.delimiter)}]+'
    numbered = re.compile(gap.join(["", *"123456"]))
    for row, line in enumerate(sheet.lines[:_WITHIN]):
        if numbered.search(f" {line[:200]}") and _is_grid(sheet, row):
            raise PlateError(
                f"{sheet.origin}, row {row + 1} heads the wells of a microplate, and elucut does not read plates. "
                "Export a table with the wavelengths along one side and the samples along the other."
            )


def _is_grid(sheet: Sheet, row: int) -> bool:
    header = sheet.cells(row)
    first = header.index("1") if "1" in header else len(header)
    columns = sum(cell == str(count) for count, cell in enumerate(header[first:], 1))
    wells = [cells for _, cells in islice(sheet.rows(row + 1), _ROWS_OF_WELLS.get(columns, 0))]
    labels = ["".join(cells[:first]).upper() for cells in wells]
    if len(wells) < 4 or not any(is_number(cell_at(cells, first)) for cells in wells):
        return False
    return labels[:4] == list("ABCD") or (bool(labels[0]) and not any(labels[1:]))
