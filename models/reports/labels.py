"""Fitting users' names, which may be of any length and in any script, into the room that a chart has."""

from bisect import bisect_right
from itertools import accumulate
from unicodedata import east_asian_width

LONGEST_LABEL = 48  # letters, which take about a third of a page's width
LONGEST_LINE = 32  # letters, which fit along the side of the lowest chart


def width(text: str) -> int:
    """In letters. A Chinese character is as wide as two."""
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def shortened(name: str) -> str:
    """For a label that has one line. The middle goes, as names tend to differ at their ends."""
    if width(name) <= LONGEST_LABEL:
        return name
    half = (LONGEST_LABEL - 1) // 2
    return f"{_start(name, half)}…{_start(name[::-1], half)[::-1]}"


def folded(text: str) -> str:
    """For a label that may take more lines."""
    lines = []
    while text:
        lines.append(_start(text, LONGEST_LINE))
        text = text.removeprefix(lines[-1])
    return "\n".join(lines)


def _start(text: str, letters: int) -> str:
    return text[: bisect_right(list(accumulate(map(width, text))), letters)]
