"""Tables with a spectrum in each row, under numeric headers."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat
from typing import TypeAlias

import numpy as np

from drivers.files.spectra.blocks import LONG_RUN, UNIT_IN_CELL
from drivers.files.spectra.preamble import preamble_lines
from drivers.files.spectra.quantity import AXIS_WORDS, LEAST_WAVELENGTH, RawSpectra, is_ordered, is_quantity, small_unit
from drivers.files.spectra.series import as_time, has_time, is_failure, names_time
from drivers.files.text.cells import Column, is_number, number
from drivers.files.text.headers import Role, role
from drivers.files.text.numbers import number_reader
from drivers.files.text.plain_table import is_aside, is_remark, is_unit_row, with_units
from drivers.files.text.sheet import MAX_VALUES, Row, Sheet, cell_at, check_size, split
from models.names import tidy
from models.spectrum import Floats

_HEADER_WITHIN = 200  # rows
_AIR_CUT_OFF_NM = 170
# 254, "254 nm", "Abs (254 nm)", "A254 (10mm)", and the X254 or wl_254 of programs that allow no number as a name.
_AXIS_HEADER = re.compile(
    r"(?:(?P<prefix>abs|absorbance|m?au|a|%t|x|wl|nm|λ)[ _@(]*(?=\d{3}))?"
    r"(?P<number>[\d.,' e+]+?)[ _]?(?:\(?nm|cm-1)?\)?"
    r"(?:[ _]?[(\[]?(?P<unit>[muμ]?au|abs(?:/m)?|%t|10 ?mm)[)\]]?)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    """Which of a header's cells are the axis, and which stand beside it."""

    header: list[str]
    axis_at: list[int]
    beside: list[int]
    holds_wavelengths: bool  # rather than, say, the sample numbers of a matrix of distances


ReadRows: TypeAlias = Callable[[Sheet, Layout, int], tuple[list[Row], Floats]]


def find_in_rows(sheet: Sheet, read_rows: ReadRows | None = None) -> RawSpectra | None:
    """The first row with several numbers is the header, if they are an axis and numbers stand under them.

    If they are not, they are either data or a part of the preamble, and only a much wider row can be the header.
    """
    first = next((row for row, line in enumerate(sheet.lines) if line), 0)
    if max(map(str.count, sheet.lines[first : first + _HEADER_WITHIN], repeat(sheet.delimiter)), default=0) < 2:
        return None
    sheet = _without_margin(sheet)
    above: list[list[str]] = []
    too_narrow = 0
    for row, header in sheet.rows(first, first + _HEADER_WITHIN):
        if header[0].lower().startswith("pixel") and all(map(is_number, filter(None, header[1:]))):
            continue  # their numbers may stand over the wavelengths
        filled = len(header) - header.count("")
        positions = _positions(sheet, header) if filled > too_narrow else {}
        below = [cells for _, cells in islice(sheet.rows(row + 1), 4)] if len(positions) > 2 else []
        if any(_has_numbers(cells, list(positions)) for cells in below):
            axis = np.array(list(positions.values()), dtype=float)
            # Numbers that each have a name over them are data, however orderly.
            is_data = any(len({cell_at(names, index) for index in positions} - {""}) == len(axis) for names in above)
            corner = _corner(header, [*above[-1:], below[0]])
            is_bare = 0 in positions and all(map(is_number, header))
            if not is_data and _is_axis(axis, None if is_bare else corner, below, len(sheet.lines) - row):
                return _read(sheet, row, above, corner, axis, list(positions), read_rows or _read_rows)
            too_narrow = 2 * filled
        above.append(header)
    return None


def _without_margin(sheet: Sheet) -> Sheet:
    """A table that begins in column B has its corner there."""
    margin = sheet.delimiter
    while margin != " " and any(sheet.lines) and all(line[0] == margin for line in sheet.lines if line):
        lines, unread = (map(str.removeprefix, part, repeat(margin)) for part in (sheet.lines, sheet.unread))
        sheet = replace(sheet, lines=list(lines), unread=unread)
    return sheet


def _has_numbers(cells: Sequence[str], at: Sequence[int]) -> bool:
    probes = at[:: len(at) // 20 + 1]
    return 2 * sum(is_number(UNIT_IN_CELL.sub("", cell_at(cells, index))) for index in probes) > len(probes)


def _positions(sheet: Sheet, header: Sequence[str]) -> dict[int, float | None]:
    """The wavelength in each cell that has one."""
    matches = {index: _AXIS_HEADER.fullmatch(tidy(cell)[:40]) for index, cell in enumerate(header)}
    numbered = {index: found for index, found in matches.items() if found and is_number(found["number"])}
    # Beside a whole axis, a result such as "A260" is no part of it.
    for form, count in Counter(found.group("prefix", "unit") for found in numbered.values()).most_common(1):
        if count > LONG_RUN:
            numbered = {index: found for index, found in numbered.items() if found.group("prefix", "unit") == form}
    texts = {index: found["number"] for index, found in numbered.items()}
    # 200.125 is a fraction whatever the sheet's decimal mark: no axis goes so high.
    positions = {
        index: number(text, text[3] if len(text) == len("200.125") else sheet.decimal or ".")
        for index, text in texts.items()
    }
    if positions.get(0) == 0 and (positions.get(1) or 0) >= LEAST_WAVELENGTH:
        del positions[0]  # a matrix that may hold only numbers has a zero in its corner
    return positions


def _corner(header: Sequence[str], neighbours: Sequence[Sequence[str]]) -> str:
    """What stands over the first column. Empower and LabSolutions put "Time" on a line of its own."""
    for cells in neighbours if not role(header[0]) else ():
        if (
            names_time(cells[0])
            and not any(cells[1:])
            and len(cells[0].split()) <= 3
            and not re.search(r"\d", cells[0])
        ):
            return cells[0]
    return "" if is_number(header[0]) else header[0]


def _is_axis(axis: Floats, corner: str | None, below: Sequence[Sequence[str]], rows: int) -> bool:
    """Without a `corner`, the header has nothing but the axis."""
    if not np.isfinite(axis).all():
        return False
    wavelengths = bool(np.sort(axis)[1] >= LEAST_WAVELENGTH)
    if corner is None:
        return wavelengths and is_ordered(axis)
    down = [cells[0] for cells in below if is_number(cells[0])]
    hundreds_below = down and all(re.match(r"[1-9]\d\d", cell) for cell in down)
    # Where both sides could be wavelengths, the one that lies in the vacuum UV is the minutes of a long run.
    if down and len(axis) > LONG_RUN and axis.min() >= _AIR_CUT_OFF_NM > (number(down[0], down[0][3:4]) or 0):
        return True
    if hundreds_below and _axis_runs_down(corner, len(axis) if wavelengths else 0, rows):
        return False
    return (wavelengths and len(axis) > 10) or (is_ordered(axis) and axis.min() >= 1)


def _axis_runs_down(corner: str, wavelengths: int, rows: int) -> bool:
    """Spectra in columns may be headed by sample numbers or times. The longer side wins, and else the corner."""
    long_across, long_down = wavelengths > LONG_RUN, rows > LONG_RUN
    names_axis = bool(AXIS_WORDS.search(corner))
    if long_across:
        return long_down and names_axis
    if role(corner) or (names_time(corner) and not names_axis):
        return long_down and not wavelengths
    return long_down or not wavelengths or names_axis


def _read(
    sheet: Sheet,
    header_row: int,
    above: list[list[str]],
    corner: str,
    axis: Floats,
    axis_at: list[int],
    read_rows: ReadRows,
) -> RawSpectra:
    header, start = sheet.cells(header_row), header_row + 1
    upper = above[-1] if above else []  # a header in two rows has the names, and often the quantity, in the upper
    header = [cell or (name if role(name := cell_at(upper, index)) else "") for index, cell in enumerate(header)]
    clues = [cell_at(upper, axis_at[0]), *_stated_in(header[axis_at[0]]), small_unit(header[0])]
    units_row, units = next(sheet.rows(start))
    if is_unit_row(units):
        header, start, clues = with_units(header, units), units_row + 1, [cell_at(units, axis_at[0]), *clues]
        corner = with_units([corner], units)[0]
    elif units[0] == corner and not any(units[1:]):
        start = units_row + 1
    layout = Layout(header, axis_at, sorted(set(range(len(header))) - set(axis_at)), axis.max() >= LEAST_WAVELENGTH)
    sides, values = read_rows(sheet, layout, start)
    columns = sheet.columns([header[index] for index in layout.beside], sides)
    if len(sides) == 1:  # a lone spectrum may be called "%T"
        clues += sides[0][1][:1]
        if all(is_quantity(cell) or not cell for cell in sides[0][1]):
            columns = sheet.columns(["sample"], [(sides[0][0], [sheet.name])])
    if axis_at[0] and layout.holds_wavelengths and not has_time(columns):
        columns = _with_time(columns, corner, axis_at[0])
    written = UNIT_IN_CELL.search(cell_at(next(sheet.rows(start), (0, []))[1], axis_at[0]))
    heading = " ".join([*filter(is_quantity, clues), written[1] if written else ""]).strip()
    return RawSpectra(sheet.origin, sheet.name, axis, values, columns, preamble_lines(sheet, above), heading, True)


def _stated_in(axis_header: str) -> list[str]:
    """What "%T 260", "260 nm (mAU)" or "A260 (10mm)" says of the values under it."""
    found = _AXIS_HEADER.fullmatch(tidy(axis_header)[:40])
    prefix, unit = (found["prefix"] or "", found["unit"] or "") if found else ("", "")
    return [prefix, unit, f"{prefix} {unit}"]


def _with_time(columns: list[Column], corner: str, before_axis: int) -> list[Column]:
    """The times are in a column before the axis that is called something like it, or else in the first."""
    called = [replace(columns[0], header=columns[0].header if role(columns[0].header) else corner), *columns[1:]]
    at = next((at for at, column in enumerate(called[:before_axis]) if names_time(column.header)), 0)
    header = called[at].header
    time = called[at] if role(header) is Role.TIME else as_time(called[at])
    if time is None:
        return columns
    # Under a word that we do not know, the numbers may still be asked for as a result.
    may_be_result = header and not (names_time(header) or AXIS_WORDS.search(header)) and is_number(time.cells[0])
    return [time, *(column for column in columns if may_be_result or column is not columns[at])]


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
    side = [cell_at(cells, index) for index in layout.beside]
    if any(is_failure(layout.header[index], cell_at(cells, index)) for index in layout.beside):
        return side, np.full(len(layout.axis_at), np.nan)  # whatever was written in place of the values
    if (layout.holds_wavelengths and len(cells) <= layout.axis_at[-1]) or any(map(is_number, cells[width:])):
        raise sheet.misfit(row, len(cells), width)
    measured = [cell_at(cells, index) for index in layout.axis_at]
    if UNIT_IN_CELL.search(measured[0]):
        measured = [UNIT_IN_CELL.sub("", cell) for cell in measured]
    return side, Column(sheet.origin, "", measured, [f"row {row + 1}"] * len(measured), sheet.decimal).measurements()
