"""Spectra in columns, as spectrometers' programs export them.

There is no parser for each maker: the few rows above a block of numbers say which column is which.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from drivers.files.spectra.blocks import LONG_RUN, UNIT_IN_CELL, Block, find_blocks
from drivers.files.spectra.preamble import TIME_STAMP, preamble_lines
from drivers.files.spectra.quantity import (
    ABSORBANCES,
    AXIS_WORDS,
    LEAST_WAVELENGTH,
    RawSpectra,
    is_ordered,
    is_quantity,
    small_unit,
    stated_quantity,
)
from drivers.files.spectra.series import OTHER_SCALE, as_time, has_time, names_time
from drivers.files.text.cells import Column, NotFoundError, is_number
from drivers.files.text.headers import Role, role, squashed
from drivers.files.text.sheet import Sheet, cell_at
from models.errors import InputError
from models.spectrum import Floats

Heads: TypeAlias = dict[int, list[str]]  # what stands over each column of numbers, from the top down

_CHROMATOGRAM = re.compile(
    r"r(et\w*)?\.? ?time|area percent|inj(ection|\.) vol|sample set name|uv ?\d_\d{3}|保留时间", re.IGNORECASE
)
_BY_PRODUCT = re.compile("(pixel|wavenumber|stddev|standarddev|temperature).*|tempc?|tc|times|(energy)?ev")
_CHANNEL = re.compile(r"(dark|ref|reference|raw|sample|scope|white|[drs])(counts?|spectrum|data)?")
_BASELINE = re.compile("baseline(10)?0t")  # Cary saves these beside the samples that they have corrected


def find_in_columns(sheet: Sheet) -> list[RawSpectra]:
    blocks = find_blocks(sheet)
    # A file's only block is called after the file. Of several, each has a title, as NanoDrop writes them.
    titles = [_title(block) or f"{sheet.name} {number}" for number, block in enumerate(blocks, 1)]
    names = [sheet.name] if len(blocks) == 1 else titles
    groups = [list(_read(sheet, block, name)) for block, name in zip(blocks, names, strict=True)]
    if any(groups) and [] in groups:
        raise InputError(f'{sheet.origin}: the numbers of "{names[groups.index([])]}" are no spectrum. Correct them.')
    if any(groups):
        return [replace(raw, shares_preamble=True) if group[1:] else raw for group in groups for raw in group]
    if _CHROMATOGRAM.search("\n".join(line[:300] for line in sheet.lines[:100])):
        raise NotFoundError(
            f"{sheet.origin} is a chromatogram or its report, not a spectrum. Export spectra (wavelength and "
            "absorbance) as CSV or text; for --labels, export a table of each sample's concentration."
        )
    raise NotFoundError(
        f"{sheet.origin} holds no spectra: it has neither a header nor a column of wavelengths. If it is a "
        "chromatogram or counts pixels, export absorbance against wavelength as CSV or text instead."
    )


def _title(block: Block) -> str:
    title = [cell for _, cells in block.above[:1] for cell in cells if cell]
    return title[0] if len(title) == 1 else ""


def _read(sheet: Sheet, block: Block, name: str) -> Iterator[RawSpectra]:
    """Each axis, with the columns of results up to the next."""
    if len(block.columns) < 2:
        return
    heads = _heads(sheet, block)
    axes = _axis_columns(block, heads)
    unsound = [index for index in axes if not _is_axis(block.columns[index], heads, index)]
    if unsound == axes:
        return
    if unsound:
        raise InputError(f"{sheet.origin}, column {unsound[0] + 1} has a value that is no wavelength. Correct it.")
    preamble = preamble_lines(sheet, [cells for _, cells in (*block.above, *block.below)])
    for first, following in pairwise([*axes, max(heads) + 1]):
        if any(_BASELINE.fullmatch(squashed(cell)) for cell in heads[first]):
            continue
        known = ~np.isnan(block.columns[first])
        beside = [index for index in range(first + 1, following) if index in heads]
        if len(axes) == 1:  # a lone axis may stand anywhere
            beside = [index for index in heads if index < first and not _counts_rows(block, heads, index)] + beside
        quantities = _quantities(block, heads, _without_by_products(heads, beside))
        _refuse_strays(sheet, block, known, list(quantities))
        for heading, group in groupby(quantities, quantities.__getitem__):
            indices = list(group)
            values = np.array([block.columns[index][known] for index in indices])
            places = [f"column {index + 1}" for index in indices]
            if len(axes) == len(quantities) == 1:
                facts = [("sample", [name])]
            else:
                facts = _facts(heads[first], [heads[index] for index in indices], [f"{name} {at}" for at in places])
            sides = [Column(sheet.origin, header, cells, places, sheet.decimal) for header, cells in facts]
            if not has_time(sides) and (time := _times(sides[0], heads[first], [heads[index] for index in indices])):
                sides = [time, *(side for side in sides if side.cells != time.cells)]
            yield RawSpectra(sheet.origin, name, block.columns[first][known], values, sides, preamble, heading)


def _refuse_strays(sheet: Sheet, block: Block, known: NDArray[np.bool_], indices: list[int]) -> None:
    """Values between the wavelengths mean that this is no table of spectra, or that a wavelength was deleted."""
    if known.all():
        return
    gaps = np.flatnonzero(~known[: np.flatnonzero(known)[-1]])
    for index in indices:
        if (strays := gaps[np.isfinite(block.columns[index][gaps])]).size:
            place = f"row {block.rows[strays[0]] + 1}, column {index + 1}"
            value = block.columns[index][strays[0]]
            raise InputError(f"{sheet.origin}, {place}: {value:g} has no wavelength. Add it, or remove the row.")


def _times(side: Column, over_axis: list[str], over_spectra: list[list[str]]) -> Column | None:
    """The row of headings that gives each spectrum's time."""
    rows = zip(over_axis, *over_spectra, strict=True)
    times = (as_time(replace(side, header=corner, cells=cells), of_names=True) for corner, *cells in rows)
    return next(filter(None, times), None)


def _heads(sheet: Sheet, block: Block) -> Heads:
    """From the rows just above the numbers that are about as wide, and are not "key: value"."""
    filled = sum(map(bool, block.first_row))
    rows: list[list[str]] = []
    for row, cells in reversed(block.above[-12:]):
        if sheet.delimiter == " " and len(cells) > filled:  # its words are not all columns
            cells = re.split(r"\s{2,}|\s(?![(\[]|nm)", sheet.lines[row].strip())
        if len(cells) < filled - (filled > 2) or cells[0].endswith(":") or cells[0].startswith(">>"):
            break
        if not any(cells[2:]) and is_quantity(cell_at(cells, 1)):  # a merged cell
            cells = [cells[0], *[cells[1]] * max(block.columns)]
        rows.insert(0, cells)
    return {index: [cell_at(cells, index) for cells in rows] for index in block.columns}


def _axis_columns(block: Block, heads: Heads) -> list[int]:
    """Those named as an axis, or else the first that is not a count of pixels, and any that repeat it."""
    columns = block.columns
    # A sample may be called "wave 1".
    named = [index for index in heads if _names_axis(heads[index]) and (columns[index] >= LEAST_WAVELENGTH).any()]
    in_nm = [index for index in named if not re.search("number|cm|波数", " ".join(heads[index][-3:]))]
    if named:
        return in_nm or named
    first, second, *others = columns
    axis = columns[second if others and _counts_rows(block, heads, first) else first]
    return [index for index in columns if np.array_equal(columns[index][:3], axis[:3], equal_nan=True)]


def _names_axis(over: Sequence[str]) -> bool:
    """Which "Lot 7 at 280 nm" does not."""
    return any(AXIS_WORDS.search(cell) and not re.search(r"\d\d", cell) for cell in over[-3:])


def _counts_rows(block: Block, heads: Heads, index: int) -> bool:
    return Role.TAG in map(role, heads[index]) or block.columns[index][:3].tolist() in ([0, 1, 2], [1, 2, 3])


def _is_axis(column: Floats, heads: Heads, index: int) -> bool:
    axis, over = column[~np.isnan(column)], heads[index]
    if len(axis) < 3 or not LEAST_WAVELENGTH <= axis.min() <= axis.max() < np.inf:
        return False
    is_long = len(axis) > LONG_RUN
    if not is_ordered(axis) and not is_ordered(np.array(list(dict.fromkeys(axis)))):
        return is_long and _names_axis(over)  # a short one is a list of peaks
    if _names_axis(over) or not over or not over[-1] or TIME_STAMP.fullmatch(heads[max(heads)][-1]):
        return True
    # In a transposed table, "sample", or "time" with numbers beside it, names its row and not this column.
    transposed = not {Role.BATCH, Role.SAMPLE}.isdisjoint(map(role, over))
    transposed |= len(heads) > 2 and all(is_number(heads[other][-1]) for other in heads if other != index)
    names_another_scale = role(over[-1]) or names_time(over[-1]) or OTHER_SCALE.search(over[-1])
    # Under a heading that we do not know, a short rising column may as well be years.
    return (transposed and len(over) > 1) or (is_long and (transposed or not names_another_scale))


def _without_by_products(heads: Heads, indices: list[int]) -> list[int]:
    """Leave out pixel numbers and, where a dark column shows that it is a single measurement, the raw channels."""
    names = {index: [squashed(cell) for cell in heads[index][-2:]] for index in indices}
    indices = [index for index in indices if not any(map(_BY_PRODUCT.fullmatch, names[index]))]
    every = {name for index in indices for name in names[index]}
    if {"processed", "dark", "darkcounts", "darkspectrum"} & every or {"d", "r", "s", "p"} <= every:
        return [index for index in indices if not any(map(_CHANNEL.fullmatch, names[index]))]
    return indices


def _quantities(block: Block, heads: Heads, indices: list[int]) -> dict[int, str]:
    """What each column says that it holds. Beside an absorbance, its %T and its counts are left out."""
    headings = {index: _heading(block, heads, index) for index in indices}
    kinds = {index: stated_quantity(heading) for index, heading in headings.items()}

    def repeats_absorbance(index: int) -> bool:
        if kinds[index] == "counts":
            return not ABSORBANCES.isdisjoint(kinds.values())
        neighbours = [block.columns[other] for other in (index - 1, index + 1) if kinds.get(other) in ABSORBANCES]
        return kinds[index] in ("percent-t", "transmittance") and any(
            np.isclose(block.columns[index] / full, 0.1 ** absorbance.clip(-1), atol=0.005).mean() > 0.9
            for absorbance in neighbours
            for full in (1, 100)
        )

    return {index: heading for index, heading in headings.items() if not repeats_absorbance(index)}


def _heading(block: Block, heads: Heads, index: int) -> str:
    """The lowest heading that names a quantity, and any unit that is written with the numbers."""
    over = heads[index][-3:]
    # Among several columns, a lone "A" or "T" is more likely a sample's name.
    stated = [
        cell
        for cell in over
        if stated_quantity(cell)
        and (len(cell) > 1 or len(heads) < 4 or any(cell in heads[other] for other in heads if other != index))
    ]
    written = UNIT_IN_CELL.search(cell_at(block.first_row, index))
    beside = cell_at(block.first_row, index + 1)
    unit = written[1] if written else "%" * any(cell.strip("[]()") == "%" for cell in over)
    # The corner may speak for the whole table: "nm / mAU".
    words = [*stated[-1:], unit, beside * is_quantity(beside), small_unit(" ".join(heads[min(heads)][-1:]))]
    return " ".join(filter(None, words))


def _facts(over_axis: list[str], over_spectra: list[list[str]], fallback: list[str]) -> list[tuple[str, list[str]]]:
    """What the headings say of each spectrum. The cell over the wavelengths says what its row is about."""
    rows = [(about, cells) for about, *cells in zip(over_axis, *over_spectra, strict=True)]
    facts = [(about, cells) for about, cells in rows if any(cells) and about and not AXIS_WORDS.search(about)]
    if any(role(about) in (Role.SAMPLE, Role.TIME) for about, _ in facts):
        return facts
    # A pair of columns has its name over the wavelengths.
    paired = [[about] for about, cells in rows if about and cells == [""]]
    distinct = [cells for _, cells in rows if all(cells) and len(set(cells)) == len(cells)]
    return [("sample", [*paired[-1:], *distinct, fallback][0]), *(fact for fact in facts if role(fact[0]))]
