"""Times, whether written as a duration in some unit or as the clock showed them."""

import contextlib
import math
import re
import warnings
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np

from drivers.files.text.cells import Column, filled_in, is_missing, is_number
from drivers.files.text.headers import MINUTES_PER, minutes_per_unit, squashed
from models.errors import InputError
from models.names import tidy
from models.spectrum import Floats

DAY_S = 86_400
_NO_DATE = datetime(1900, 1, 1)
_WITH_UNIT = re.compile(rf"([\d.,+-]+)\s*({'|'.join(MINUTES_PER)})\.?", re.IGNORECASE)
_STOPWATCH = re.compile(r"(\d+):(\d\d):(\d\d(?:\.\d*)?)")
_HAS_DATE = re.compile(r"\d[-/年]\d|\d\.\d+\.\d")
_CHINESE = str.maketrans({"年": "-", "月": "-", "日": " ", "时": ":", "点": ":", "分": ":", "秒": ""})


def is_dated(clock_s: Floats) -> bool:
    return bool((clock_s > 1000 * DAY_S).any())


def shorter_way_round(step: Floats, day: float) -> Floats:
    """A step between two times of day, forward or back, over midnight if that is nearer. `day` is in its unit."""
    return (step + day / 2) % day - day / 2


def time_of_day_s(clock_s: Floats) -> Floats:
    """Seconds since local midnight."""
    if not is_dated(clock_s):
        return clock_s % DAY_S
    moments = [None if math.isnan(second) else datetime.fromtimestamp(second) for second in clock_s]
    return np.array([_since_midnight_s(moment) if moment else math.nan for moment in moments])


def read_times(
    columns: Sequence[Column], dates: Column | None, batch: Sequence[str] | None, named: bool
) -> tuple[Floats | None, Floats | None, list[str]]:
    """Each row's minutes and clock time, from the columns of times, and notes for the user."""
    time_min, clock_s, clock, notes = None, None, None, []
    for column in sorted(columns, key=lambda column: minutes_per_unit(column.header) is None):
        if all(map(is_missing, column.cells)):
            continue
        if (minutes := _durations_min(column)) is None:
            clock = clock or column
        elif time_min is None:
            time_min = minutes
            if not minutes_per_unit(column.header) and any(map(is_number, column.cells)):
                notes.append(f'{column.origin}: "{column.header}" is taken as minutes; if not, write time_s or time_h')
    if dates and not clock and any(":" in cell for cell in dates.cells):
        clock, dates = dates, None
    if clock:
        batches = batch or ("",) * len(clock.cells)
        try:
            clock_s = _dated_times_s(clock, dates, batches) if dates else _clock_times_s(clock, batches)
        except InputError as error:
            # Beside minutes or names the clock is an extra, and a doubtful date is no reason to refuse the file.
            if time_min is None and not named:
                raise
            notes.append(f"clock times are not used: {error}")
    return time_min, clock_s, notes


def _durations_min(column: Column) -> Floats | None:
    """The column in minutes, or None if it holds clock times. A bare number under a bare "time" is minutes."""
    factor = minutes_per_unit(column.header)
    cells = [tidy(cell) for cell in column.cells]
    if factor:
        with contextlib.suppress(InputError):
            return column.numbers() * factor
    filled = [cell for cell in cells if not is_missing(cell)]
    if (factor or "elapsed" in squashed(column.header)) and all(map(_STOPWATCH.fullmatch, filled)):
        parts = [found.groups() if (found := _STOPWATCH.fullmatch(cell)) else [math.nan] * 3 for cell in cells]
        return np.asarray(np.array(parts, dtype=float) @ [60, 1, 1 / 60])
    if 2 * sum(bool(is_number(cell) or _WITH_UNIT.fullmatch(cell)) for cell in filled) < len(filled):
        return None
    units = [_WITH_UNIT.fullmatch(cell) for cell in cells]
    values = column.with_cells(unit[1] if unit else cell for unit, cell in zip(units, cells, strict=True)).numbers()
    if not factor and (values > 30_000).any() and not (values <= 30_000).any():
        return None  # a spreadsheet's day number, or POSIX time
    return np.asarray(values * [MINUTES_PER[unit[2].lower()] if unit else factor or 1.0 for unit in units])


def _clock_times_s(column: Column, batches: Sequence[str]) -> Floats:
    """POSIX seconds, in this computer's zone unless the cell names one; without dates, seconds since midnight."""
    moments = _moments(column)
    dated = any(moment and moment.year != _NO_DATE.year for moment in moments)
    twelve_hours = all(1 <= moment.hour <= 12 for moment in moments if moment)
    clock_s = np.full(len(moments), np.nan)
    latest: dict[str, float] = {}
    for index, (moment, batch) in enumerate(zip(moments, batches, strict=True)):
        if moment is None:
            continue
        if moment.year != _NO_DATE.year:
            clock_s[index] = latest[batch] = moment.timestamp()
            continue
        if dated and batch not in latest:
            raise column.refusal(index, "has no date, though other rows have; add it")
        # A bare time is the one nearest to the row before, which carries a night shift over midnight.
        before = latest.get(batch, _since_midnight_s(moment))
        (step_s,) = shorter_way_round(_since_midnight_s(moment) - time_of_day_s(np.array([before])), DAY_S)
        if twelve_hours and step_s < -10 * 3600:  # 1:00 after 12:55
            step_s += DAY_S / 2
        clock_s[index] = latest[batch] = before + step_s
    return clock_s


def _moments(column: Column) -> list[datetime | None]:
    """One cell such as 25/03 settles the order of day and month for the whole column."""
    readings = [_readings(column, index) for index in range(len(column.cells))]
    orders = {0, 1}.intersection(*(reading.keys() for reading in readings if reading))
    for index, reading in enumerate(readings):
        if reading and len({reading[order] for order in orders}) != 1:
            raise column.refusal(index, "does not show which is the day and which the month; write it as 2025-03-04")
    return [reading[min(orders)] if reading else None for reading in readings]


def _dated_times_s(times: Column, dates: Column, batches: Sequence[str]) -> Floats:
    """From a column of each. A night shift often keeps writing, or leaves standing, the date on which it began."""
    days = [date.removesuffix(" 00:00:00") for date in filled_in(dates.cells)]
    pairs = zip(days, times.cells, strict=True)
    cells = (
        time if _HAS_DATE.search(time[:10]) or is_missing(time) else f"{day} {time}".strip() for day, time in pairs
    )
    clock_s = _clock_times_s(times.with_cells(cells), batches)
    for before, row in pairwise(np.flatnonzero(~np.isnan(clock_s)).tolist()):
        if (days[row], batches[row]) == (days[before], batches[before]) and clock_s[row] < clock_s[before] - 18 * 3600:
            clock_s[row] += DAY_S
    return clock_s


def minutes_into_batch(clock_s: Floats, batches: Sequence[str]) -> Floats:
    _, batch = np.unique(batches, return_inverse=True)
    first = np.full(batch.max() + 1, np.nan)
    np.fmin.at(first, batch, clock_s)
    return np.asarray((clock_s - first[batch]) / 60)


def _since_midnight_s(moment: datetime) -> float:
    return (moment - moment.replace(hour=0, minute=0, second=0, microsecond=0)).total_seconds()


def _readings(column: Column, index: int) -> dict[int, datetime]:
    """What a cell means with the month first (0) and with the day first (1), where that is possible."""
    cell = tidy(column.cells[index])
    if is_missing(cell):
        return {}
    try:
        readings = _interpret(cell[:80])
        if all(moment.year == _NO_DATE.year or 1980 < moment.year < 2200 for moment in readings.values()):
            return readings
    except (ValueError, OverflowError, OSError, Warning):
        pass
    raise column.refusal(index, "is not a time; write minutes, 14:05 or 2025-03-04 14:05")


def _interpret(cell: str) -> dict[int, datetime]:
    if is_number(cell) and len(cell.split(".")[0]) not in (8, 12, 14):  # those are 20250304 and the like
        value = float(cell.replace(",", "."))
        if value < 100_000:
            return dict.fromkeys((0, 1), datetime(1899, 12, 30) + timedelta(seconds=round(value * DAY_S)))
        return dict.fromkeys((0, 1), datetime.fromtimestamp(value / 1000 if value > 1e11 else value))
    if re.fullmatch(r"\d{4}-\d\d-\d\d[ T]\d\d:[\d:.+Z-]+", cell):
        return dict.fromkeys((0, 1), datetime.fromisoformat(cell))
    from dateutil.parser import parse

    cell = re.sub("(上午|下午)(.*)", lambda half: f" {half[2]} {'AM' if half[1] == '上午' else 'PM'}", cell)
    cell = re.sub(r"\(([+-][\d:]+)\)$", r" \1", cell.translate(_CHINESE).strip(": "))  # NanoDrop brackets the zone
    with warnings.catch_warnings(action="error"):  # a zone that it does not know would be dropped with a warning
        if not (found := re.match(r"(\d\d?)([-/.])(\d\d?)\2\d{2,4}\b", cell)):
            return dict.fromkeys((0, 1), parse(cell, default=_NO_DATE))
        orders = [0] * (int(found[1]) <= 12 and found[2] != ".") + [1] * (int(found[3]) <= 12)
        return {order: parse(cell, default=_NO_DATE, dayfirst=bool(order)) for order in orders or [0]}
