"""JCAMP-DX, plain or compressed, in one block or several (McDonald and Wilks, Appl. Spectrosc. 42, 151, 1988).

The jcamp package is not used: it splits decimal commas into two numbers, and prints failed checks instead of raising.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from drivers.files.spectra.quantity import RawSpectra
from drivers.files.text.cells import Column, NotFoundError
from drivers.files.text.headers import squashed
from drivers.files.text.sheet import MAX_COLUMNS, Sheet
from models.errors import InputError
from models.spectrum import Floats

# In compressed data a letter stands for a number's sign and first digit, and says what kind of number it is.
_SQUEEZED = dict(zip("ihgfedcba@ABCDEFGHI", range(-9, 10), strict=True))
_DIFFERENCE = dict(zip("rqponmlkj%JKLMNOPQR", range(-9, 10), strict=True))
_DUPLICATE = dict(zip("STUVWXYZs", range(1, 10), strict=True))
_FIRST_LABEL = re.compile(r"\s*##\s*(title|jcamp.?dx)\s*=", re.IGNORECASE)
_PLAIN_TOKEN = re.compile(r"[+-]?[\d.]+(?:[Ee][+-]?\d+)?|[^\s,;]")
_COMPRESSED_TOKEN = re.compile(r"[+-]?[\d.]+|[@%A-Za-s][\d.]*|[^\s,;]")

Block = dict[str, list[str]]


class LineStart(NamedTuple):
    x: str  # as written
    point: int
    repeats: bool  # whether the line opens with the last value of the line before


def is_jcamp(sheet: Sheet) -> bool:
    return any(map(_FIRST_LABEL.match, sheet.lines[:5]))


def find_in_jcamp(sheet: Sheet) -> list[RawSpectra]:
    blocks = [block for block in _blocks(sheet.lines) if "xydata" in block or "xypoints" in block]
    blocks = [block for block in blocks if not re.search("(dark|reference) spectrum", _text(block, "title"), re.I)]
    if not blocks or re.search("second|minute", _text(blocks[0], "xunits"), re.IGNORECASE):
        raise NotFoundError(f"{sheet.origin} holds no spectrum as XYDATA or XYPOINTS. Export one so, or as CSV.")
    found = []
    for number, block in enumerate(blocks, 1):
        try:
            axis, values = _points(block)
        except ValueError as error:
            raise InputError(f"{sheet.origin}, block {number} is damaged: {error}. Export it again.") from error
        name = sheet.name if len(blocks) == 1 else _text(block, "title") or f"{sheet.name} {number}"
        sample = Column(sheet.origin, "sample", [name], [f"block {number}"], ".")
        heading = _text(block, "yunits")
        found.append(
            RawSpectra(sheet.origin, sheet.name, np.array(axis), np.array([values]), [sample], heading=heading)
        )
    return found


def _blocks(lines: Iterable[str]) -> Iterator[Block]:
    block: Block = {}
    record: list[str] = []
    for line in (line.partition("$$")[0].strip() for line in lines):
        if line.startswith("##"):
            label, _, value = line.partition("=")
            if squashed(label) == "title":
                yield block
                block = {}
            record = block[squashed(label)] = [value.strip()]
        elif line:
            record.append(line)
    yield block


def _text(block: Block, label: str) -> str:
    return block.get(label, [""])[0]


def _points(block: Block) -> tuple[list[float], list[float]]:
    def stated(label: str, default: str = "") -> float:
        if not (text := _text(block, label) or default):
            raise ValueError(f"it has no {label.upper()}")
        return float(text.replace(",", "."))

    form, *lines = block.get("xydata") or block["xypoints"]
    if "end" not in block:
        raise ValueError("it stops before its END")
    # Commas should part numbers. They are decimal marks if the header has them too, or in "176,36, 32822,795".
    in_header = any("," in _text(block, label) for label in ("firstx", "lastx", "firsty", "yfactor"))
    if in_header or any(re.search(r"\d,\d+, +-?\d+,\d", line) for line in lines[:5]):
        lines = [re.sub(r"(?<=\d),(?=\d)", ".", line) for line in lines]
    if "++" in form:
        values, starts = _ordinates(lines)
        axis = np.linspace(stated("firstx"), stated("lastx"), len(values)).tolist()
    else:
        starts = []
        numbers = [_value(token) for line in lines for token in _PLAIN_TOKEN.findall(line)]
        axis, values = [x * stated("xfactor", "1") for x in numbers[::2]], numbers[1::2]
    if not len(axis) == len(values) == stated("npoints", str(len(values))):
        raise ValueError(f"it has {len(values)} points where NPOINTS says {_text(block, 'npoints')}")
    if len(starts) > 1:
        axis = _placed(np.array(axis), starts, stated("xfactor", "1"), stated("deltax", "0")).tolist()
    factor = stated("yfactor", "1")
    return axis, [value * factor for value in values]


def _placed(even: Floats, starts: Sequence[LineStart], factor: float, stated_step: float) -> Floats:
    """The even axis from FIRSTX to LASTX if every line's own X agrees with it, and otherwise where the lines say."""
    step, points = (even[-1] - even[0]) / (len(even) - 1 or 1), np.array([start.point for start in starts])
    own = np.array([float(start.x) for start in starts])
    if abs(own[0] - even[0]) < abs(own[0] * factor - even[0]):  # some programs leave X unscaled
        factor = 1
    own *= factor
    rounding = factor / 10 ** max(len(start.x.partition(".")[2]) for start in starts)
    # Programs differ over whether the X of a line that repeats a value is that value's, or the next one's.
    repeats = np.array([start.repeats for start in starts])
    slack = max(abs(step) / 2, rounding / 2) if len(starts) < len(even) else rounding
    off = np.minimum(abs(own - even[points]), abs(own - even[points] - repeats * step)) > slack * (1 + 1e-9)
    if not off.any():
        return even
    line = np.searchsorted(points, np.arange(len(even)), side="right") - 1
    step = np.copysign(stated_step or step, step)
    axis: Floats = own[line] + (np.arange(len(even)) - points[line]) * step
    in_order = np.sort(axis)
    overlap = len(starts) < len(even) and np.diff(in_order).min() < abs(step) / 2
    if overlap or not np.allclose(in_order[[0, -1]], np.sort(even[[0, -1]]), rtol=0, atol=slack):
        first = off.argmax()
        raise ValueError(f"a line begins at X = {own[first]:g}, where FIRSTX and LASTX put {even[points[first]]:g}")
    return axis


def _value(token: str) -> float:
    for letters in (_SQUEEZED, _DIFFERENCE, _DUPLICATE):
        if token[0] in letters:
            return float(f"{letters[token[0]]}{token[1:]}")
    return np.nan if token == "?" else float(token)


def _ordinates(lines: Sequence[str]) -> tuple[list[float], list[LineStart]]:
    # Only where no other letter occurs, and spaces part the numbers, is the E of 1.2E3 an exponent.
    compressed = any(re.search("[@%A-DF-Za-df-s]", line) or len(_PLAIN_TOKEN.findall(line)) < 2 for line in lines)
    values: list[float] = []
    starts = []
    step: float | None = None
    for line in lines:
        # A line that ends on a difference is checked by the next, which opens with the same value again.
        check = step is not None
        tokens = (_COMPRESSED_TOKEN if compressed else _PLAIN_TOKEN).findall(line)
        if tokens[1:]:
            starts.append(LineStart(tokens[0], len(values) - check, check))
        for token in tokens[1:]:
            value = _value(token)
            if token[0] in _DUPLICATE or token[0] in _DIFFERENCE:
                count, step = (int(value) - 1, step) if token[0] in _DUPLICATE else (1, value)
                if not values or len(values) + count > MAX_COLUMNS:
                    raise ValueError(f'"{token}" follows no value, or leads past {MAX_COLUMNS:,} points')
                values += [values[-1] + (step or 0) * (repeat + 1) for repeat in range(count)]
            elif check and not np.isclose(value, values[-1]):
                raise ValueError(f'the line "{line[:30]}" fails its check against the line before')
            else:
                values += [] if check else [value]
                step = None
            check = False
    return values, starts
