"""Spectra taken one after another: their times, where no header names them, and the scans that failed."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from drivers.files.spectra.blocks import LONG_RUN
from drivers.files.spectra.preamble import TIME_STAMP
from drivers.files.spectra.quantity import AXIS_WORDS, RawSpectra, is_quantity
from drivers.files.text.cells import Column, is_number
from drivers.files.text.headers import MINUTES_PER, Role, name_and_unit, role, squashed
from models.errors import listed
from models.names import tidy

_TIME_WORD = re.compile(r"(?<![a-z])(r?time|r\.? ?t|t_?r|retention|zeit|min(ute)?s?|sec(ond)?s?)(?![a-z])|时间", re.I)
_TIME_UNIT = re.compile(rf"(?<![a-z])({'|'.join(sorted(MINUTES_PER, key=len, reverse=True))})(?![a-z])", re.I)
OTHER_SCALE = re.compile(r"vol|(?<![a-z])(ml|[cb]v|ph)(?![a-z])|temp|conc|体积|温度|浓度", re.IGNORECASE)
_SPECFIT_CORNER = "timewl"  # that format counts in seconds, and never says so
_STATUS = re.compile(r"(measurement|device|scan)?(status|state|quality|flag)\d*|状态")
_FAILURE = re.compile(r"\W*(fail|error|fault|invalid|bad\b|not ok|nok\b|fehler|失败|故障|错误|无效)", re.IGNORECASE)


def names_time(corner: str) -> bool:
    """As "R.Time (min)" and "Time\\Wavelength" do, and a spectrometer's "Integration time" does not."""
    return bool(_TIME_WORD.search(tidy(corner))) and not re.search("integr|expos|积分", corner, re.IGNORECASE)


def as_time(column: Column, *, of_names: bool = False) -> Column | None:
    """The column along a matrix's edge under a header of ours, if it holds times. Its own is the corner cell.

    Time stamps speak for themselves. Numbers are times if they rise and the corner says so, or says nothing
    against it. Against a corner that does, or where they may be the samples' names, only a long even run counts.
    """
    corner, cells = tidy(column.header), column.cells
    if role(corner) or len(cells) < 2:
        return None
    if all(map(TIME_STAMP.fullmatch, cells)) and not all(re.fullmatch(r"1:\d\d", cell) for cell in cells):  # dilutions
        return replace(column, header="time")
    if all(is_number(cell.rstrip("minsech ")) and not is_number(cell) for cell in cells):  # "30 s"
        return replace(column, header="time") if all(map(_TIME_UNIT.search, cells)) else None
    if not all(map(is_number, cells)):
        return None
    if names_time(corner):
        unit = _TIME_UNIT.search(corner)
        return replace(column, header=_time_header(unit[1] if unit else "s" * (squashed(corner) == _SPECFIT_CORNER)))
    values = column.numbers()
    steps = np.diff(values)
    is_even = np.allclose(steps, np.median(steps), rtol=0.2)
    if (steps <= 0).any() or (not (values % 1).any() and (not is_even or steps[0] == 1)):
        return None  # whole numbers such as these count the rows
    if not of_names and (not corner or AXIS_WORDS.search(corner) or is_quantity(corner)):
        return replace(column, header="time")
    says_otherwise = OTHER_SCALE.search(corner) or (name_and_unit(corner)[1] and not AXIS_WORDS.search(corner))
    return replace(column, header="time") if is_even and len(cells) >= LONG_RUN and not says_otherwise else None


def _time_header(unit: str) -> str:
    return f"time_{unit.lower()}" if unit else "time"


def has_time(columns: Sequence[Column]) -> bool:
    return any(role(column.header) is Role.TIME for column in columns)


def is_failure(header: str, cell: str) -> bool:
    return bool(_FAILURE.match(cell) and _STATUS.fullmatch(squashed(header)))


def without_failures(raw: RawSpectra) -> tuple[RawSpectra, list[str]]:
    """A scan that the instrument marks as failed keeps its row and its time, and has no values."""
    failed = {
        row: f"{column.places[row]} ({cell})"
        for column in raw.columns
        if _STATUS.fullmatch(squashed(column.header))
        for row, cell in enumerate(column.cells)
        if is_failure(column.header, cell)
    }
    if not failed:
        return raw, []
    values = raw.values.copy()
    values[list(failed)] = np.nan
    note = f"{raw.origin}: the instrument marks these scans as failed, so their values are not used"
    return replace(raw, values=values), [f"{note}: {listed(failed.values())}"]
