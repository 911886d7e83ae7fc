"""The cells of a report that was laid out for a printer, as OpenLab and ChemStation write their text files."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile
from unicodedata import east_asian_width

from drivers.files.text.sheet import Row, Sheet

_RULER = re.compile(r"\s*-+(\|-+)+\|?\s*")
_BAR = "│"
_HEADER_LINES = 2  # names, and units under them


def printed_rows(sheet: Sheet) -> list[Row] | None:
    """None for a sheet whose cells are parted by a delimiter."""
    if any(_BAR in line for line in sheet.lines):
        return list(_boxed(sheet.lines))
    return list(_ruled(sheet.lines)) if any(map(_RULER.fullmatch, sheet.lines)) else None


def _boxed(lines: Sequence[str]) -> Iterator[Row]:
    """What is too long for its box goes on in the next line, even in the middle of a number."""
    for in_box, numbered in groupby(enumerate(lines), lambda found: _BAR in found[1]):
        if in_box:
            rows, texts = zip(*numbered, strict=True)
            pieces = zip(*(text.split(_BAR)[1:-1] for text in texts), strict=False)
            yield rows[0], ["".join(map(str.strip, cell)) for cell in pieces]


def _ruled(lines: Sequence[str]) -> Iterator[Row]:
    """A table has a ruler under its header, `-----|----|---`, and ends at a blank line."""
    edges: list[int] = []
    for row, line in enumerate(lines):
        if _RULER.fullmatch(line):
            edges = [place for place, mark in enumerate(line) if mark == "|"]
            above = list(takewhile(str.strip, reversed(lines[max(row - _HEADER_LINES, 0) : row])))
            header = zip(*(_cut(text, edges) for text in reversed(above)), strict=True)
            yield row - 1, [" ".join(words).strip() for words in header]
        elif not line.strip():
            edges = []
        else:
            yield row, _cut(line, edges) if edges else re.split(r"(?<=[:：])\s+|\s{3,}", line.strip())


def _cut(line: str, edges: Sequence[int]) -> list[str]:
    """Each word goes where its middle is, since a header may be wider than its column."""
    cells: list[list[str]] = [[] for _ in range(len(edges) + 1)]
    for word in re.finditer(r"\S+", line):
        cells[bisect(edges, _width(line[: word.start()]) + (_width(word[0]) - 1) / 2)].append(word[0])
    return list(map(" ".join, cells))


def _width(text: str) -> int:
    return sum(1 + (east_asian_width(letter) in "WF") for letter in text)
