"""Tables with a spectrum in each row, under numeric headers."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from drivers.files.spectra.blocks import LONG_RUN
from drivers.files.spectra.quantity import AXIS_WORDS, LEAST_WAVELENGTH, RawSpectra, is_ordered, is_quantity
from drivers.files.text.cells import Column, is_number, number
from drivers.files.text.headers import role
from drivers.files.text.numbers import number_reader
from drivers.files.text.plain_table import is_aside, is_remark, is_unit_row, with_units
from drivers.files.text.sheet import MAX_VALUES, Row, Sheet, cell_at, check_size, split
from models.names import tidy
from models.spectrum import Floats

_HEADER_WITHIN = 200  # rows
# 254, "254 nm", "Abs (254 nm)", and the X254 or wl_254 of programs that allow no bare number as a name.
_AXIS_HEADER = re.compile(
    r"(?:(?P<prefix>abs|absorbance|a|%t|x|wl|nm|λ)[ _@(]*(?=\d{3}))?(?P<number>[\d.,' e+]+?)[ _]?(?:\(?nm|cm-1)?\)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    """Which of a header's cells are the axis, and which stand beside it."""

    header: list[str]
    axis_at: list[int]
    beside: list[int]
    holds_wavelengths: bool  # rather than, say, the sample numbers of a matrix of distances


def find_in_rows(sheet: Sheet) -> RawSpectra | None:
    """The first row with several numbers is the header, if they are an axis and numbers stand under them."""
    if all(line.count(sheet.delimiter) < 2 for line in sheet.lines[:_HEADER_WITHIN]):
        return None
    above: list[list[str]] = []
    for row, header in sheet.rows(0, _HEADER_WITHIN):
        positions = _positions(sheet, header)
        below = [cells for _, cells in islice(sheet.rows(row + 1), 4)] if len(positions) > 2 else []
        probes = list(positions)[:: len(positions) // 20 + 1]
        if not any(2 * sum(is_number(cell_at(cells, index)) for index in probes) > len(probes) for cells in below):
            above.append(header)
        elif not header[0].lower().startswith("pixel"):  # their numbers may stand over the wavelengths
            axis = np.array(list(positions.values()), dtype=float)
            # Numbers that each have a name over them are data, however orderly.
            is_data = any(len({cell_at(names, index) for index in positions} - {""}) == len(axis) for names in above)
            if is_data or not _is_axis(axis, header, below[-1][0], len(sheet.lines) - row):
                return None
            return _read(sheet, row, above, axis, list(positions))
    return None


def _positions(sheet: Sheet, header: Sequence[str]) -> dict[int, float | None]:
    """The wavelength in each cell that has one."""
    matches = {index: _AXIS_HEADER.fullmatch(tidy(cell)[:40]) for index, cell in enumerate(header)}
    numbered = {index: found for index, found in matches.items() if found and is_number(found["number"])}
    # Beside a whole axis, a result such as "A260" is no part of it.
    for prefix, count in Counter(found["prefix"] for found in numbered.values()).most_common(1):
        if count > LONG_RUN:
            numbered = {index: found for index, found in numbered.items() if found["prefix"] == prefix}
    texts = {index: found["number"] for index, found in numbered.items()}
    # 200.125 is a fraction whatever the sheet's decimal mark: no axis goes so high.
    return {
        index: number(text, text[3] if len(text) == len("200.125") else sheet.decimal or ".")
        for index, text in texts.items()
    }


def _is_axis(axis: Floats, header: Sequence[str], first_cell_below: str, rows: int) -> bool:
    if not np.isfinite(axis).all():
        return False
    wavelengths = bool(np.sort(axis)[1] >= LEAST_WAVELENGTH)
    if all(map(is_number, header)):
        return wavelengths and is_ordered(axis)
    hundreds_below = is_number(first_cell_below) and re.match(r"[1-9]\d\d", first_cell_below)
    if hundreds_below and _axis_runs_down(header[0], len(axis) if wavelengths else 0, rows):
        return False
    return (wavelengths and len(axis) > 10) or (is_ordered(axis) and axis.min() >= 1)


def _axis_runs_down(corner: str, wavelengths: int, rows: int) -> bool:
    """Spectra in columns may be headed by sample numbers or times. The longer side wins, and else the corner."""
    long_across, long_down = wavelengths > LONG_RUN, rows > LONG_RUN
    if long_across:
        return long_down and bool(AXIS_WORDS.search(corner))
    if role(corner):
        return long_down and not wavelengths
    return long_down or not wavelengths or bool(AXIS_WORDS.search(corner))


def _read(sheet: Sheet, header_row: int, above: list[list[str]], axis: Floats, axis_at: list[int]) -> RawSpectra:
    header, start = sheet.cells(header_row), header_row + 1
    upper = above[-1] if above else []  # a header in two rows has the names, and often the quantity, in the upper
    header = [cell or (name if role(name := cell_at(upper, index)) else "") for index, cell in enumerate(header)]
    clues = [cell_at(upper, axis_at[0]), header[axis_at[0]].rstrip("0123456789.,nm)")]
    if is_unit_row(units := sheet.cells(start)):
        header, start, clues = with_units(header, units), start + 1, [cell_at(units, axis_at[0]), *clues]
    layout = Layout(header, axis_at, sorted(set(range(len(header))) - set(axis_at)), axis.max() >= LEAST_WAVELENGTH)
    sides, values = _read_rows(sheet, layout, start)
    if len(sides) == 1:  # a lone spectrum may be called "%T"
        clues += sides[0][1][:1]
    columns = sheet.columns([header[index] for index in layout.beside], sides)
    preamble, heading = [" ".join(cells).strip() for cells in above], next(filter(is_quantity, clues), "")
    return RawSpectra(sheet.origin, sheet.name, axis, values, columns, preamble, heading, is_table=True)


def _read_rows(sheet: Sheet, layout: Layout, start: int) -> tuple[list[Row], Floats]:
    """The cells beside each spectrum, and the spectra. The text passes through, and is never held whole."""
    read_quickly = _quick_reader(sheet, layout)
    sides: list[Row] = []
    # Growing an array is slow, while room that is never written to costs nothing.
    width = len(layout.axis_at)
    values = np.empty((min(2 * sheet.likely_rows(), MAX_VALUES // width + 1), width))
    for row, line in enumerate(chain(sheet.lines[start:], sheet.unread), start):
        check_size(sheet.origin, row + 1, len(layout.header))
        if len(sides) == len(values):
            values.resize((2 * len(values), width), refcheck=False)
        if content := read_quickly(line) or _read_cell_by_cell(sheet, layout, row, line):
            side, values[len(sides)] = content
            sides.append((row, side))
    return sides, values[: len(sides)]


def _quick_reader(sheet: Sheet, layout: Layout) -> Callable[[str], tuple[list[str], Floats] | None]:
    """Most rows are a few names and one stretch of plain numbers, which need not be split into cells."""
    delimiter, before, after = sheet.delimiter, layout.axis_at[0], len(layout.header) - 1 - layout.axis_at[-1]
    side_header = [layout.header[index] for index in layout.beside]
    read_numbers = number_reader(delimiter, sheet.decimal)

    def read(line: str) -> tuple[list[str], Floats] | None:
        *left, rest = line.split(delimiter, before)
        stretch, *right = rest.rsplit(delimiter, after)
        side = split(delimiter.join(left + right), delimiter)[: len(side_header)]
        if not before + after == len(side_header) == len(side) or (
            side and (side == side_header or is_remark(side[0]))
        ):
            return None
        spectrum = read_numbers(stretch.removesuffix(delimiter))
        return None if spectrum is None or len(spectrum) != len(layout.axis_at) else (side, spectrum)

    return read


def _read_cell_by_cell(sheet: Sheet, layout: Layout, row: int, line: str) -> tuple[list[str], Floats] | None:
    cells, width = split(line, sheet.delimiter), len(layout.header)
    if is_aside(cells, layout.header):
        return None
    if (layout.holds_wavelengths and len(cells) <= layout.axis_at[-1]) or any(map(is_number, cells[width:])):
        raise sheet.misfit(row, len(cells), width)
    measured = [cell_at(cells, index) for index in layout.axis_at]
    spectrum = Column(sheet.origin, "", measured, [f"row {row + 1}"] * len(measured), sheet.decimal).measurements()
    return [cell_at(cells, index) for index in layout.beside], spectrum
