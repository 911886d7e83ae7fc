"""Rows of cells, and the limits on their size."""

import contextlib
import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import TypeAlias

from drivers.files.text.cells import Column, decimal_marks
from models.errors import InputError

MAX_TEXT_MB = 1000
MAX_PACKED_MB = 100  # workbooks and MATLAB files, which grow many times when opened
MAX_ROWS = 1_000_000
MAX_COLUMNS = 20_000
MAX_VALUES = 200_000_000
MAX_CELLS = 20_000_000  # where every cell is split out, at some 70 bytes each

Row: TypeAlias = tuple[int, list[str]]  # its index, and its cells


@dataclass(frozen=True)
class Sheet:
    """Rows stay unread and unsplit until asked for, since most of a large table never needs to be."""

    origin: str
    name: str
    lines: Sequence[str]
    delimiter: str
    unread: Iterator[str] = field(default_factory=lambda: iter(()))  # what follows `lines` in a long file
    size_bytes: int = 0

    def cells(self, row: int) -> list[str]:
        return split(self.lines[row], self.delimiter)

    def rows(self, start: int = 0, stop: int | None = None) -> Iterator[Row]:
        """The rows that are not blank."""
        for row in range(len(self.lines))[start:stop]:
            if any(cells := self.cells(row)):
                yield row, cells

    def likely_rows(self) -> int:
        return max(len(self.lines), len(self.lines) * self.size_bytes // (sum(map(len, self.lines)) + 1))

    def whole(self) -> "Sheet":
        """With every line at hand, which only a table of spectra in rows can do without."""
        lines = [*self.lines, *islice(self.unread, MAX_ROWS)]
        check_size(self.origin, len(lines), 1)
        if self.size_bytes > MAX_CELLS and sum(line.count(self.delimiter) for line in lines) > MAX_CELLS:
            raise InputError(f"{self.origin} has over {MAX_CELLS:,} cells, the limit unless each row is a spectrum.")
        return replace(self, lines=lines)

    @cached_property
    def decimal(self) -> str:
        some = excerpt(self.lines)

        def cells_with(mark: str) -> Iterator[str]:
            lines = (line for line in some if mark in line and (mark != self.delimiter or '"' in line))
            return (cell for line in lines for cell in split(line, self.delimiter) if mark in cell)

        marks = {mark for mark in ",." if any(mark in decimal_marks([cell]) for cell in cells_with(mark))}
        if len(marks) == 1:
            return marks.pop()
        return "," if self.delimiter == ";" and not marks and any(cells_with(",")) else ""

    def columns(self, header: Sequence[str], rows: Sequence[Row]) -> list[Column]:
        check_size(self.origin, len(rows), len(header))
        places = [f"row {row + 1}" for row, _ in rows]
        return [
            Column(self.origin, name, [cell_at(cells, index) for _, cells in rows], places, self.decimal)
            for index, name in enumerate(header)
        ]

    def misfit(self, row: int, found: int, expected: int) -> InputError:
        cause = (
            "the row is cut short" if found < expected else "a decimal comma or a name needs quotes, or a cell is extra"
        )
        return InputError(f"{self.origin}, row {row + 1}: {found} cells under {expected} headers; {cause}. Correct it.")


def cell_at(cells: Sequence[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def split(line: str, delimiter: str) -> list[str]:
    if '"' in line:
        with contextlib.suppress(csv.Error):  # a quote that never closes is left in its cell, and refused there
            return list(map(_unmarked, next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True))))
    cells = line.split(None if delimiter == " " else delimiter, MAX_COLUMNS)
    return list(map(_unmarked if '"' in line or "'" in line else str.strip, cells))


def _unmarked(cell: str) -> str:
    """A cell without its padding, or the marks by which spreadsheets keep it as text: '007 and ="007"."""
    cell = cell.strip()
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell.removeprefix("'")


def check_size(origin: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_VALUES:
        raise InputError(
            f"{origin} is too large: the limits are {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and "
            f"{MAX_VALUES:,} values. Split it into several files."
        )


def excerpt(lines: Sequence[str]) -> list[str]:
    """The beginnings of some lines from all over the file, never ending in half a number."""
    some = [*lines[:10], *lines[10 :: len(lines) // 20 + 1]]
    return [line if len(line) <= 200 else line[:200].rstrip("0123456789.") for line in some]
