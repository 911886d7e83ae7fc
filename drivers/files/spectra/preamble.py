"""What an export says around its numbers: the sample, the time of the scan and the instrument."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, takewhile

from drivers.files.text.cells import is_number
from drivers.files.text.sheet import Sheet

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_DATE = rf"(?:\d{{1,4}}[-/.年]\d\d?[-/.月]\d{{1,4}}日?|(?:\d\d?[- ]{_MONTH}|{_MONTH} \d\d?,?)[- ]\d{{2,4}})"
_CLOCK = r"(?:[上下]午 ?)?\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)? ?(?:Z|\(?[+-]\d\d:?\d\d\)?)?"
TIME_STAMP = re.compile(rf"(?:{_DATE}[\sT,]+)?{_CLOCK}", re.IGNORECASE)

_THEN = r"\s*[\t:：=,;][\s:：=,;]*"
_SAMPLE = re.compile(
    rf"\W*(sample ?(name|id)?|injection( name)?|title|样品(名称?|编号)?){_THEN}(?P<value>[^\t]+)", re.I
)
_UVPROBE_TITLE = re.compile(r'"?(?P<value>.+) - RawData"?')
_WHEN = re.compile(
    r"\W*(date|time|date\W*time|timestamp|(collection|acquisition) (date|time)|(测[量定试])?(日期|时间))"
    rf"{_THEN}(?P<value>.*\d.*)",
    re.IGNORECASE,
)
_SERIAL_NUMBER = re.compile(
    r"\W*(spectrometers?|serial ?(number|no\.?)|data measured with spectrometer[^:]*|(仪器)?序列号)[\s:：,;=]+"
    r"(?P<value>(?=\S*\d)[\w+.-]{4,40})\W*",
    re.IGNORECASE,
)


def preamble_lines(sheet: Sheet, rows: Sequence[Sequence[str]]) -> list[str]:
    """A line for each row, and one for each field where a row of names stands over a row of values, as in Empower."""
    lines = [(" " if sheet.delimiter == " " else "\t").join(filter(None, cells)) for cells in rows]
    for upper, values in pairwise(rows):
        names = list(takewhile(bool, upper))
        if 2 < len(names) <= len(values) and not any(values[len(names) :]) and not any(map(is_number, names)):
            lines += map("\t".join, zip(names, values, strict=False))
    return lines


def stated_serial_number(lines: Sequence[str]) -> str:
    return next(_values(_SERIAL_NUMBER, lines), "")


def stated_sample(lines: Sequence[str]) -> str:
    """Under a key, or alone on the line above the time of the scan, as NanoDrop and Cary have it."""
    titles = (
        title
        for title, below in pairwise(lines)
        if not re.search(f"[\t:]|^{_DATE}$", title)
        and (TIME_STAMP.fullmatch(below) or below.startswith("Collection Time"))
    )
    return next(_values(_SAMPLE, lines), "") or next(_values(_UVPROBE_TITLE, lines), "") or next(titles, "")


def stated_time(lines: Sequence[str]) -> str:
    """The date and the time of day, which may each have a line. It takes both, and a year of four digits.

    JASCO and PerkinElmer write 25/03/04 for 2025, which cannot be told from the 25th.
    """
    values = [*_values(_WHEN, lines), *filter(TIME_STAMP.fullmatch, lines)]
    clock = next((value for value in values if re.search(r"\d:\d\d", value)), "")
    date = next((value for value in values if re.fullmatch(_DATE, value)), "")
    if date and re.fullmatch(_CLOCK, clock, re.IGNORECASE):
        clock = f"{date} {clock}"
    if not re.search(r"\d{4}", re.sub(_CLOCK, "", clock)):
        return ""
    # Ocean names the zone of its computer by letters, and those do not say which: CST is China's and Chicago's.
    return re.sub(r" [A-Z]{2,5}([+-][\d:]+)?(?= \d{4}$)", "", clock)


def _values(key: re.Pattern[str], lines: Iterable[str]) -> Iterator[str]:
    return (found["value"].strip() for found in map(key.fullmatch, lines) if found)
