"""Cells and columns, and numbers as people write them."""

import contextlib
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.errors import InputError
from models.names import tidy
from models.spectrum import Floats

_PLAIN = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[,. '’])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d*)?")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}")
_MISSING = re.compile(r"[-—/.?]*|n[./]? ?a\.?|nan|null|none|missing|pending|#n/a|#[a-z/0]+[!?]|未测|未检测|无", re.I)
_ENDLESS = re.compile(r"([+-]?)(inf(inity)?|∞|1[.,]#inf0*|over(flow)?|ovr?flw)", re.IGNORECASE)


class NotFoundError(InputError):
    """A file or sheet holds nothing of the kind sought, as opposed to holding a damaged one."""


def is_number(cell: str) -> bool:
    cell = tidy(cell)
    return bool(_PLAIN.fullmatch(cell) or _GROUPED.fullmatch(cell))


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(tidy(cell)))


def filled_in(cells: Iterable[str]) -> list[str]:
    """Empty cells repeat the one before, for what is typed once or stands in a merged cell."""
    before = ""
    return [before := cell or before for cell in cells]


def decimal_marks(cells: Sequence[str]) -> set[str]:
    """The marks that some cell shows to be decimal. 0,5 and 1.234,5 do; 1,234 does not."""
    return {mark for mark in ",." if any(_ends_in_fraction(cell, mark) for cell in map(tidy, cells) if mark in cell)}


def _ends_in_fraction(cell: str, mark: str) -> bool:
    is_last_and_alone = max(",.", key=cell.rfind) == mark and cell.count(mark) == 1
    return is_last_and_alone and is_number(cell) and not _AMBIGUOUS.fullmatch(cell)


def number(cell: str, decimal: str) -> float | None:
    """The cell's value, NaN if it says that there is none, or None if it is something else."""
    cell = tidy(cell)
    grouped = _GROUPED.fullmatch(cell)
    if grouped and not (grouped["mark"] == decimal and _AMBIGUOUS.fullmatch(cell)):
        cell = cell.replace(grouped["mark"], "")
    if _PLAIN.fullmatch(cell):
        return float(cell.replace(",", "."))
    return math.nan if is_missing(cell) else None


@dataclass(frozen=True)
class Column:
    origin: str
    header: str
    cells: Sequence[str]
    places: Sequence[str]  # where the user finds each cell, such as "row 7"
    decimal: str  # the sheet's decimal mark, or "" if it does not show one

    def refusal(self, index: int, problem: str) -> InputError:
        under = f', under "{self.header[:60]}"' if self.header else ""
        return InputError(f'{self.origin}, {self.places[index]}{under}: "{self.cells[index][:60]}" {problem}')

    def with_cells(self, cells: Iterable[str]) -> "Column":
        return replace(self, cells=list(cells))

    def numbers(self) -> Floats:
        """The column's values, NaN where there is none."""
        # With one mark throughout, and that the decimal one, float alone is right and many times faster.
        mark, foreign = (",", ".") if self.decimal == "," else (".", ",")
        if foreign not in (text := "".join(self.cells)) and "_" not in text:
            with contextlib.suppress(ValueError):
                plain = np.array([float(cell.replace(mark, ".") or "nan") for cell in self.cells])
                if not np.isinf(plain).any():
                    return plain
        decimal = self._decimal_mark()
        values = [number(cell, decimal) for cell in self.cells]
        for index, value in enumerate(values):
            if value is None or math.isinf(value):
                raise self.refusal(index, "is not a number; correct it or leave the cell empty")
        return np.array(values, dtype=float)

    def measurements(self) -> Floats:
        """As `numbers`, but an instrument may also write that it saw no light, or more than it can show."""
        with contextlib.suppress(InputError):
            return self.numbers()
        endless = {index: found[1] for index, cell in enumerate(self.cells) if (found := _ENDLESS.fullmatch(cell))}
        values = self.with_cells("" if index in endless else cell for index, cell in enumerate(self.cells)).numbers()
        values[list(endless)] = [float(f"{sign}inf") for sign in endless.values()]
        return values

    def _decimal_mark(self) -> str:
        """Settle what 1,234 and 1.234 mean, from the rest of the column or else of the sheet."""
        unsure = [(index, cell) for index, cell in enumerate(map(tidy, self.cells)) if _AMBIGUOUS.fullmatch(cell)]
        if not unsure:
            return self.decimal
        shown = decimal_marks(self.cells)
        decimal = min(shown) if len(shown) == 1 else self.decimal
        groups = any(_GROUPED.fullmatch(cell) and not _AMBIGUOUS.fullmatch(cell) for cell in self.cells)
        for index, cell in unsure:
            # Among fractions, a lone foreign mark is as likely a slip of the finger as a thousand.
            if (decimal or ".") not in cell and not groups and (shown or not decimal):
                raise self.refusal(index, "could be a thousand or a fraction; write it like the other numbers")
        return decimal or "."
