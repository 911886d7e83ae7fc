"""Results for collected fractions, which have a column for when each began and one for when it ended."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from drivers.files.lab.times import DAY_S, is_dated, read_times, shorter_way_round
from drivers.files.text.cells import Column
from drivers.files.text.headers import MINUTES_PER, Role, role, squashed
from models.errors import InputError
from models.rows import Floats, Rows

_NOUN = "(time|clock|fraction|collection|collected|collect|收集|时间|时刻)*"
_EDGES = ("from|start(ed)?|begin|von|开始|起始", "to|until|end(ed)?|stop(ped)?|bis|结束|终止|停止")
_HEADERS = [re.compile(f"{_NOUN}(?:{edge}){_NOUN}(?P<unit>{'|'.join(MINUTES_PER)})?") for edge in _EDGES]
_POOL = re.compile("(final|product)?pool(ed)?|合并液|合并样|产品液|收集液")


def names_pool(sample: str) -> bool:
    """Whether a sample is the whole pool of its batch."""
    return bool(_POOL.fullmatch(squashed(sample)))


def with_fractions(rows: Rows, columns: Sequence[Column]) -> Rows:
    """A row that has a moment of its own in the same kind of time keeps it, so one table can hold both sorts."""
    found = [next((one for one in columns if header.fullmatch(squashed(one.header))), None) for header in _HEADERS]
    first, last = found
    if first is None or last is None:
        return rows
    # Beside a peak's name or a time of sampling, a "start" and an "end" are those of the chromatogram.
    has_other_use = any(role(column.header) in (Role.PEAK, Role.TIME) for column in columns)
    if has_other_use and not re.search("from|von|收集|collect|fraction", squashed(first.header)):
        return rows
    dates = next((column for column in columns if role(column.header) is Role.DATE), None)
    (began, by_clock), (ended, also_by_clock) = (_minutes(edge, dates, rows) for edge in (first, last))
    known = rows.clock_s if by_clock else rows.time_min
    is_fraction = np.isnan(known) if known is not None else np.ones(len(began), dtype=bool)
    duration_min = np.where(is_fraction, ended - began, np.nan)
    if by_clock and not (is_dated(60 * began) and is_dated(60 * ended) and not dates):  # it may run over midnight
        duration_min = shorter_way_round(duration_min, DAY_S / 60)
    for row in np.flatnonzero(is_fraction & ~(np.isnan(began) & np.isnan(ended))).tolist():
        if by_clock != also_by_clock or not duration_min[row] >= 0:
            raise last.refusal(row, f'does not follow "{first.cells[row]}": give both ends, in one kind of time')
    if np.isnan(duration_min).all():
        return rows
    middle = (began + duration_min / 2) * (60 if by_clock else 1)
    times = middle if known is None else np.where(is_fraction, middle, known)
    rows = replace(rows, duration_min=duration_min)
    return replace(rows, clock_s=times) if by_clock else replace(rows, time_min=times)


def _minutes(column: Column, dates: Column | None, rows: Rows) -> tuple[Floats, bool]:
    """And whether they are the clock's."""
    unit = next(found["unit"] for header in _HEADERS if (found := header.fullmatch(squashed(column.header))))
    as_time = replace(column, header=f"time ({unit})") if unit else column
    try:
        time_min, clock_s, _ = read_times([as_time], dates, rows.batch, named=False)
    except InputError as error:
        raise InputError(str(error).replace(f'"{as_time.header}"', f'"{column.header}"')) from None
    if time_min is None and clock_s is not None:
        return clock_s / 60, True
    return np.full(len(column.cells), np.nan) if time_min is None else time_min, False
