"""The samples, times and batches that the file names of single exports show."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import zip_longest
from pathlib import Path

import numpy as np

from drivers.files.lab.times import DAY_S, is_dated, minutes_into_batch
from models.names import tidy
from models.spectrum import Floats, SpectraTable

FILE, FOLDER, UNTIMED = "file", "folder", "file without time"  # the keys of a table's `files`
STATED_SAMPLE = "name in file"  # the header, among a table's identifiers, of what exports call their samples
MOST_DUPLICATES = 5  # scans of one sample
_PAUSE_S = 6 * 3600  # longer than a whole elution

_DATE = r"(?<!\d)(?P<year>20\d\d)(?P<mark>[-_.]?)(?P<month>0[1-9]|1[0-2])(?P=mark)(?P<day>[0-2]\d|3[01])"
_HOUR, _MINUTE, _SECOND = r"(?P<hour>[01]\d|2[0-3])", r"(?P<minute>[0-5]\d)", r"(?P<second>[0-5]\d)"
_TIME = rf"{_HOUR}(?P<colon>[-_.:h]?){_MINUTE}((?P=colon){_SECOND}([-.]\d{{3}})?)?(?!\d)"
_CLOCKS = [
    re.compile(rf"(?P<before>.*){_DATE}[-_ T]?{_TIME}(?P<after>.*)"),
    # In B12-07-14-35 the dashes do not show where a time with seconds would begin.
    re.compile(rf"(?P<before>.*)(?P<gap>[-_ ])(?!\d\d(?P=gap))(?<!\d\d-){_TIME}(?P<after>.*)"),
    re.compile(rf"(?P<before>.*)[-_ ]{_HOUR}[-_]?{_MINUTE}(?P<after>(?:[-_ (][^\W\d].*)?)"),
    re.compile(rf"(?P<before>){_TIME}(?P<after>[-_ ].+)"),
]
_MINUTES = re.compile(r"(?P<before>.*?)(?P<minutes>\d+(\.\d+)?) ?(min|分钟)(?P<after>(?![a-z]).*)", re.IGNORECASE)
_NUMBERED = re.compile(r"(?P<batch>.*\w)[-_ ]+[^\W\d_]*\d+")


def with_file_names(table: SpectraTable, sources: Sequence[tuple[Path, int]]) -> SpectraTable:
    """`sources` are the files that the table was joined from, each with its number of spectra."""
    if all(count > 1 for _, count in sources):
        return table
    folders = {folder: folder.absolute().name for folder in {path.parent for path, _ in sources}}
    own = [
        (path.stem, folders[path.parent]) if count == 1 else ("", "") for path, count in sources for _ in range(count)
    ]
    table = replace(table, files=dict(zip((FILE, FOLDER), zip(*own, strict=True), strict=True)))
    return _with_what_they_show(table) if len(table) > 1 and all(table.files[FILE]) else table


def _with_what_they_show(table: SpectraTable) -> SpectraTable:
    """`B12-07_1435.txt` among its like is sample B12-07 of batch B12, drawn at 14:35."""
    stems = table.files[FILE]
    clocks = next(filter(_are_clocks, (_fitting(clock, stems) for clock in _CLOCKS)), [])
    timed = clocks or _fitting(_MINUTES, stems)
    names = [_rest(found) if found else stem for found, stem in zip_longest(timed, stems)]
    names = [re.sub(rf"{_DATE}(?!\d)", "", name).strip("-_ ") for name in names]
    # The time in a name is when the sample was drawn, and that inside the file only when it was scanned.
    clock_s = np.array([_clock_s(found) if found else np.nan for found in clocks]) if clocks else table.clock_s
    dated_s = next((one for one in (clock_s, table.clock_s) if one is not None and is_dated(one)), np.empty(0))
    if not table.batch and (batch := _by_prefix(names) or _by_pause(dated_s)):
        table = replace(table, batch=batch, batch_is_file_name=True)
    if timed and not clocks:
        table = replace(table, time_min=np.array([float(found["minutes"]) if found else np.nan for found in timed]))
    elif clock_s is not None:
        for rows in table.batch_rows().values() if clocks else ():
            clock_s[rows] = _over_midnight(clock_s[rows])
        table = replace(table, clock_s=clock_s, time_min=minutes_into_batch(clock_s, table.batch or [""] * len(table)))
    if not timed:
        return table
    # What is left of scan_1435 names no sample, and scans of one name would supersede each other.
    counts = Counter(zip(table.batch or [""] * len(table), names, strict=True))
    names = (
        [""] * len(names) if len(counts) == len(table.batch_rows()) or max(counts.values()) > len(names) / 2 else names
    )
    called = zip(table.sample or stems, stems, names, strict=True)
    example = next(found[0] for found in timed if found)
    return replace(
        table,
        sample=tuple(name or stem if sample == stem else sample for sample, stem, name in called),
        files={**table.files, UNTIMED: tuple(names)},
        notes=(*table.notes, f"times are read from the names of the files, such as {example}"),
    )


def _fitting(pattern: re.Pattern[str], stems: Sequence[str]) -> list[re.Match[str] | None]:
    """Nothing unless most fit. A blank or a standard may be named in another way."""
    found = [pattern.fullmatch(tidy(stem)) for stem in stems]
    return found if 2 * found.count(None) < len(found) else []


def _are_clocks(fitting: Sequence[re.Match[str] | None]) -> bool:
    """The 0012 of a counter goes up by ones from near zero, and the 0304 of a date stays the same."""
    found = [one for one in fitting if one]
    if len(found) < 2:
        return False
    times = np.array([int(one["hour"] + one["minute"] + (one.groupdict().get("second") or "")) for one in found])
    steps = np.abs(np.diff(times))
    goes_on = MOST_DUPLICATES * np.count_nonzero(steps) >= len(steps)
    return bool(goes_on and np.median(steps[steps > 0]) > 1 and any(one["hour"] != "00" for one in found))


def _rest(found: re.Match[str]) -> str:
    return (found["before"].rstrip("-_ ") + found["after"]).strip("-_ ")


def _clock_s(found: re.Match[str]) -> float:
    hour, minute, second = (int(found.groupdict().get(part) or 0) for part in ("hour", "minute", "second"))
    date = found if "year" in found.groupdict() else re.search(rf"{_DATE}(?!\d)", found[0])
    try:
        if date:
            return datetime(int(date["year"]), int(date["month"]), int(date["day"]), hour, minute, second).timestamp()
    except ValueError:
        return np.nan
    return 3600 * hour + 60 * minute + second


def _over_midnight(clock_s: Floats) -> Floats:
    """Times within one day, where a night shift has no date or keeps that of its evening, begin after the pause."""
    times = np.unique(clock_s[~np.isnan(clock_s)])
    if len(times) < 2 or np.ptp(times) >= DAY_S:
        return clock_s
    first = np.roll(times, -1)[np.diff(times, append=times[0] + DAY_S).argmax()]
    return np.where(clock_s < first, clock_s + DAY_S, clock_s)


def _by_prefix(names: Sequence[str]) -> tuple[str, ...] | None:
    """What stands before a running number, where several series are too long to be the scans of one sample."""
    sizes = Counter(found["batch"] for found in map(_NUMBERED.fullmatch, names) if found)
    series = sorted((prefix for prefix, size in sizes.items() if size > MOST_DUPLICATES), key=len, reverse=True)
    if len(series) < 2:
        return None
    return tuple(next((one for one in series if re.match(rf"{re.escape(one)}[-_ ]", name)), "") for name in names)


def _by_pause(clock_s: Floats) -> tuple[str, ...] | None:
    """Runs on several days are called after their beginnings. A sample or two a day are no runs."""
    times = np.sort(clock_s[clock_s > DAY_S])
    starts = times[np.diff(times, prepend=-np.inf) > _PAUSE_S]
    if not 1 < len(starts) < len(times) / MOST_DUPLICATES:
        return None
    names = ["", *(f"{datetime.fromtimestamp(start):%Y%m%d-%H%M}" for start in starts)]
    return tuple(names[run] for run in np.searchsorted(starts, np.nan_to_num(clock_s), side="right"))
