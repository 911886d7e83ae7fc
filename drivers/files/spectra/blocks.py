"""The blocks of numbers in an export, whatever text stands before, between and after them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, pairwise, repeat

import numpy as np

from drivers.files.text.cells import Column, is_number, number
from drivers.files.text.numbers import number_reader
from drivers.files.text.sheet import Row, Sheet, cell_at
from models.errors import InputError
from models.spectrum import Floats

LONG_RUN = 30  # numbers: more than a preamble or a list of peaks holds in a row, and fewer than a spectrum has
UNIT_IN_CELL = re.compile(r"(?<=\d) ?(nm|%|abs|m?au)$", re.IGNORECASE)
_NUMERALS = b'0123456789+-.,eE "'
FOOTER_LINES = 6  # within which Cary names the sample and the time


@dataclass(frozen=True, eq=False)
class Block:
    above: Sequence[Row]  # the rows since the block before
    below: Sequence[Row]  # the first few after a file's only block
    rows: Sequence[int]
    first_row: list[str]
    columns: dict[int, Floats]  # those that hold numbers, by index


def find_blocks(sheet: Sheet) -> list[Block]:
    """Every run of rows that begin with a number, if it is long or over half as long as the longest."""
    runs = list(_runs(sheet))
    for before, after in pairwise(runs):
        _refuse_interruption(sheet, before, after)
    least = max(2, min(LONG_RUN, max(map(len, runs), default=0) // 2))
    runs = [run for run in runs if len(run) > least]
    below = list(sheet.rows(runs[0][-1] + 1, runs[0][-1] + FOOTER_LINES)) if len(runs) == 1 else []
    return [
        Block(list(sheet.rows(before[-1] + 1, run[0])), below, run, sheet.cells(run[0]), _numbers(sheet, run))
        for before, run in pairwise([[-1], *runs])
    ]


def _runs(sheet: Sheet) -> Iterator[Sequence[int]]:
    """The indices of rows of numbers that no text parts."""
    blank = f'{sheet.delimiter}\t "'
    runs: list[list[range]] = []
    start = 0
    # Each piece is a line of text or a blank one, and the numbers that follow it.
    for piece in _line_without_numbers(sheet.delimiter).split("\n".join(["", *sheet.lines, ""]))[:-1]:
        if not start or sheet.lines[start - 1].strip(blank):
            runs.append([])
        stop = start + piece.count("\n")
        runs[-1] += [range(start, stop)] * (stop > start)
        start = stop + 1
    for stretches in filter(None, runs):
        rows = stretches[0] if len(stretches) == 1 else list(chain(*stretches))
        if rows := rows[_first_point(sheet, rows) :]:
            yield rows


@cache
def _line_without_numbers(delimiter: str) -> re.Pattern[str]:
    gap = re.escape(delimiter)
    usual = rf"[0-9.]++{gap}"  # tried first only because it is quick
    any_number = rf"""[{gap}\t "']*+[-+.]?\d[\d.,]*(?:[eE][-+]?\d+)?(?: ?nm)?[ "]*[{gap}\n]"""
    return re.compile(rf"\n(?!{usual}|{any_number})")


def _first_point(sheet: Sheet, rows: Sequence[int]) -> int:
    """A bare number that ends the preamble is not the first point, nor is a heading such as ",1,2,3" or "0,1,2"."""
    for index, row in enumerate(rows):
        cells, following = sheet.cells(row), sheet.cells(rows[min(index + 1, len(rows) - 1)])
        heads_wavelengths = cells[0] in ("", "0") and re.match(r"[1-9]\d\d", following[0])
        if sum(map(bool, cells)) > 1 and not heads_wavelengths:
            return index
    return len(rows)


def _refuse_interruption(sheet: Sheet, before: Sequence[int], after: Sequence[int]) -> None:
    """A mistyped row must not pass for the end of the spectrum."""
    row, cells = next(sheet.rows(before[-1] + 1))
    is_lone_row = len(before) > 2 and after[0] == before[-1] + 2 and len(cells) == len(sheet.cells(after[0]))
    if (is_lone_row and any(map(is_number, cells))) or _axis_goes_on(sheet, before, after):
        raise InputError(
            f'{sheet.origin}, row {row + 1}: "{" ".join(cells)[:60]}" interrupts the numbers. Correct or remove it.'
        )


def _axis_goes_on(sheet: Sheet, before: Sequence[int], after: Sequence[int]) -> bool:
    # The rows next to the text may be the halves of a broken one, so the next two on either side are asked.
    before, after = before[-3:-1] or before, after[1:3] or after
    rows = [sheet.cells(row) for row in (*before, *after)]
    if len(rows) < 3 or len(set(map(len, rows))) > 1:
        return False
    positions = np.array([number(next(filter(None, cells)), sheet.decimal) for cells in rows], dtype=float)
    steps = np.diff(positions).tolist()
    leap, step = steps.pop(len(before) - 1), steps[0]
    return bool(step and 0 < leap / step <= 2 * (after[0] - before[-1]))


def _numbers(sheet: Sheet, run: Sequence[int]) -> dict[int, Floats]:
    delimiter, padding = sheet.delimiter, f"{sheet.delimiter} "
    lines = sheet.lines[run[0] : run[-1] + 1] if isinstance(run, range) else [sheet.lines[row] for row in run]
    if delimiter == " ":
        lines = list(map(" ".join, map(str.split, lines)))
    elif lines[0].endswith(tuple(padding)):
        lines = list(map(str.rstrip, lines, repeat(padding)))
    grid = plain_grid("\n".join(lines), (len(run), lines[0].count(delimiter) + 1), delimiter, sheet.decimal)
    if grid is not None:
        return dict(enumerate(grid.T))
    return _numbers_cell_by_cell(sheet, [(row, sheet.cells(row)) for row in run])


def plain_grid(text: str, shape: tuple[int, int], delimiter: str, decimal: str) -> Floats | None:
    """The numbers, if the text is nothing but so many rows and columns of them."""
    rows, columns = shape
    # With the numbers taken out, a full grid leaves the same delimiters in every line.
    left = text.encode().translate(None, _NUMERALS.replace(delimiter.encode(), b""))
    if left + b"\n" != f"{delimiter * (columns - 1)}\n".encode() * rows:
        return None
    values = number_reader(delimiter, decimal)(text.replace("\n", delimiter))
    return values.reshape(shape) if values is not None and len(values) == rows * columns else None


def _numbers_cell_by_cell(sheet: Sheet, rows: list[Row]) -> dict[int, Floats]:
    heading = sheet.cells(rows[0][0] - 1) if rows[0][0] else []
    width = max(Counter(len(cells) for _, cells in rows).most_common(1)[0][0], len(rows[0][1]), len(heading))
    for row, cells in rows:
        if any(map(is_number, cells[width:])):
            raise sheet.misfit(row, len(cells), width)
    columns = {}
    for index, column in enumerate(sheet.columns([cell_at(heading, index) for index in range(width)], rows)):
        column = column.with_cells(UNIT_IN_CELL.sub("", cell) for cell in column.cells)
        if index and sheet.delimiter == ",":
            _refuse_split_fractions(column)
        if sum(map(is_number, column.cells)) > 2:  # one or two are a note in the margin
            columns[index] = column.measurements()
    return columns


def _refuse_split_fractions(column: Column) -> None:
    """Commas both within and between numbers leave columns such as 0343, 1208."""
    padded = [place for place, cell in enumerate(column.cells) if re.fullmatch(r"0\d+", cell)]
    if padded and all(map(str.isdigit, column.cells)):
        raise column.refusal(padded[0], "is half a number; export with decimal points, or with tabs between cells")
