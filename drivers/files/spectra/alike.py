"""The exports in a folder are mostly alike, so what was found out about one need not be sought in the others.

Two are alike if the text around their numbers differs only in its digits and titles, and the wavelengths are the same.
"""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from drivers.files.spectra.blocks import FOOTER_LINES, find_blocks, plain_grid
from drivers.files.spectra.preamble import preamble_lines
from drivers.files.spectra.quantity import RawSpectra
from drivers.files.text.opening import encoding_of, opened, read_sheets
from drivers.files.text.sheet import MAX_TEXT_MB, Sheet

_DIGITS = re.compile(r"\d+")
_TITLE = re.compile(r'("?)[^\W\d][^"\x00-\x1f]*\1')


@dataclass(frozen=True)
class Example:
    """An export of one spectrum."""

    raw: RawSpectra
    size_bytes: int
    encoding: str
    delimiter: str
    decimal: str
    lines_above: int
    lines_below: int
    wording: str  # of those lines
    columns: int
    axis_at: int
    values_at: int


def as_example(path: Path, found: list[RawSpectra]) -> Example | None:
    """Only if reading the file as its own like gives just what was `found` in it the long way."""
    raw, *others = found
    if others or raw.is_table or len(raw.values) > 1 or raw.origin != str(path) or len(raw.columns) != 1:
        return None
    sheet = read_sheets(path)[0].whole()
    if len(blocks := find_blocks(sheet)) != 1:
        return None
    (block,) = blocks
    axis_at, values_at = (
        [index for index, column in block.columns.items() if np.array_equal(column, sought)]
        for sought in (raw.axis, raw.values[0])
    )
    if len(axis_at) != 1 or len(values_at) != 1:
        return None
    with opened(path, MAX_TEXT_MB) as file:
        encoding = encoding_of(file) or "ascii"
    above, below = sheet.lines[: block.rows[0]], sheet.lines[block.rows[-1] + 1 :]
    example = Example(
        raw,
        size_bytes=sheet.size_bytes,
        encoding=encoding,
        delimiter=sheet.delimiter,
        decimal=sheet.decimal,
        lines_above=len(above),
        lines_below=len(below),
        wording=_wording([*above, *below], sheet.delimiter),
        columns=len(block.columns),
        axis_at=axis_at[0],
        values_at=values_at[0],
    )
    again = read_like(example, path)
    is_same = again and np.array_equal(again.values, raw.values) and vars(again.columns[0]) == vars(raw.columns[0])
    return example if again and is_same and again.preamble == raw.preamble else None


def read_like(example: Example, path: Path) -> RawSpectra | None:
    """None if the file differs in any other way, and must be read the long way."""
    try:
        with path.open("rb", buffering=0) as file:
            content = file.read(2 * example.size_bytes)
            text = "" if file.read(1) else io.TextIOWrapper(io.BytesIO(content), example.encoding).read()
    except (OSError, UnicodeError):
        return None
    *above, rest = text.removesuffix("\n").split("\n", example.lines_above)
    numbers, *below = rest.rsplit("\n", example.lines_below)
    if _wording([*above, *below], example.delimiter) != example.wording:
        return None
    raw, delimiter = example.raw, example.delimiter
    if numbers.endswith(delimiter):
        numbers = numbers.replace(f"{delimiter}\n", "\n")[:-1]
    grid = plain_grid(numbers, (len(raw.axis), example.columns), delimiter, example.decimal)
    if grid is None or not (grid[:, example.axis_at] == raw.axis).all():
        return None
    around = Sheet(str(path), path.stem, [*above, *below[: FOOTER_LINES - 1]], delimiter)
    sample = replace(raw.columns[0], origin=around.origin, cells=[around.name])
    preamble = preamble_lines(around, [cells for _, cells in around.rows()])
    values = np.array([grid[:, example.values_at]])
    return RawSpectra(around.origin, around.name, raw.axis, values, [sample], preamble, raw.heading)


def _wording(lines: Sequence[str], delimiter: str) -> str:
    """A line of one cell heads no column, so it may say anything: its name, time or unit is read from each file."""
    shapes = ("title" if delimiter not in line and _TITLE.fullmatch(line) else line for line in lines)
    return _DIGITS.sub("0", "\n".join(shapes))
