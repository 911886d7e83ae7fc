"""Notices, merged into one notification that a chat robot will take and show as plain text."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from monitor.watch.core.notices import Notice, Rank
from monitor.watch.core.words import Say

LARGEST_BODY_BYTES = 1900  # WeCom takes 2,048, with the title
MOST_DETAILED = 5  # when more columns have the same news, only their names are given
LATE_AFTER_S = 90.0

TITLES = {
    Rank.HIGH: Say.TITLE_HIGH,
    Rank.CUT: Say.TITLE_CUT,
    Rank.ALARM: Say.TITLE_ALARM,
    Rank.CLEARED: Say.TITLE_CLEARED,
}
# The chats find mentions and links even in plain text. The full-width forms read the same, and mean nothing to them.
HARMLESS = str.maketrans("@<>[]*`", "＠＜＞［］＊｀")


@dataclass(frozen=True)
class Letter:
    title: str
    body: str
    rank: Rank


def letter(title: Say, body: str, rank: Rank, rehearsal: bool) -> Letter:
    return Letter(Say.TITLE_REHEARSAL(title=title()) if rehearsal else title(), body, rank)


def compose(waiting: Iterable[Notice], now_s: float, rehearsal: bool) -> tuple[Letter, Sequence[Notice]]:
    """A letter with as many of the most urgent notices as fit, and which those are."""
    # Cuts keep their order, since a stop must not come before its start. Alarms go with their like.
    queue = sorted(waiting, key=lambda notice: (notice.rank, notice.headline if notice.severity else "", notice.at_s))
    counts = range(1, min(len(queue), LARGEST_BODY_BYTES) + 1)
    fitting = bisect_right(counts, LARGEST_BODY_BYTES, key=lambda count: len(_body(queue[:count], now_s)))
    taken = queue[: max(fitting, 1)]
    body = _body(taken, now_s)[:LARGEST_BODY_BYTES].decode(errors="ignore")
    return letter(TITLES[taken[0].rank], body, taken[0].rank, rehearsal), taken


def _body(notices: Sequence[Notice], now_s: float) -> bytes:
    paragraphs = (_paragraph(list(alike), now_s) for _, alike in groupby(notices, lambda notice: notice.headline))
    return "\n\n".join(paragraphs).translate(HARMLESS).replace("://", "：//").encode()


def _paragraph(alike: Sequence[Notice], now_s: float) -> str:
    first = alike[0]
    names = ", ".join(dated(notice.column, now_s - notice.at_s) for notice in alike if notice.column)
    heading = Say.ABOUT(columns=names, text=first.headline) if names else dated(first.headline, now_s - first.at_s)
    details = [
        Say.ABOUT(columns=notice.column, text=notice.detail) if notice.column and len(alike) > 1 else notice.detail
        for notice in alike
        if notice.detail and len(alike) <= MOST_DETAILED
    ]
    return "\n".join(filter(None, [heading, *details, first.remedy]))


def dated(text: str, age_s: float) -> str:
    """By its age and not the time of day, on which machines and people may disagree."""
    return Say.LATE(text=text, minutes=age_s / 60) if age_s > LATE_AFTER_S else text
