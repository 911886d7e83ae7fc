"""Troubles, and when each is worth a notice: as soon as it begins, and again once it has stayed away."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from math import inf
from typing import get_args

from config.watch import Severity
from monitor.watch.core.words import Say

SEVERITIES: tuple[Severity, ...] = get_args(Severity)


class Rank(IntEnum):
    """The order in which notices go out."""

    HIGH = 0
    CUT = 1
    ALARM = 2
    CLEARED = 3


@dataclass(frozen=True)
class Notice:
    column: str | None  # None for watch's own troubles
    subject: str  # while it waits, a newer notice of the same column and subject takes its place
    rank: Rank
    at_s: float
    headline: str
    detail: str = ""
    remedy: str = ""
    severity: Severity | None = None  # None for a cut
    expires_s: float = inf


@dataclass(frozen=True)
class Trouble:
    severity: Severity
    meaning: str
    detail: str = ""
    remedy: str = ""
    acknowledged: bool = False
    deliberate: bool = False  # somebody brought it about, and needs no reminding
    ending: str = ""  # how to say that it is over, where "cleared" will not do
    gone_s: float | None = None  # since when it has not held

    @property
    def insists(self) -> bool:
        return self.severity == "high" and not (self.acknowledged or self.deliberate) and self.gone_s is None

    def notice(self, column: str | None, subject: str, now_s: float, say: Say | None = None) -> Notice:
        headline = (say or Say[self.severity.upper()])(meaning=self.meaning)
        rank = Rank.HIGH if self.severity == "high" else Rank.ALARM
        return Notice(column, subject, rank, now_s, headline, self.detail, self.remedy, self.severity)


def announce(
    column: str | None, told: Mapping[str, Trouble], holding: Mapping[str, Trouble], now_s: float, settle_s: float
) -> tuple[dict[str, Trouble], list[Notice]]:
    """Bring what people have been told up to date. A trouble that flickers is one trouble."""
    kept = dict(holding)
    notices = [
        new.notice(column, subject, now_s) for subject, new in holding.items() if _is_news(told.get(subject), new)
    ]
    for subject, old in told.items():
        if subject in holding:
            continue
        gone_s = now_s if old.gone_s is None else old.gone_s
        if now_s - gone_s < settle_s:
            kept[subject] = replace(old, gone_s=gone_s)
        else:
            ending = old.ending or Say.CLEARED(meaning=old.meaning)
            notices.append(Notice(column, subject, Rank.CLEARED, gone_s, ending, severity=old.severity))
    return kept, notices


def _is_news(old: Trouble | None, new: Trouble) -> bool:
    is_worse = old is None or old.acknowledged or SEVERITIES.index(new.severity) > SEVERITIES.index(old.severity)
    return is_worse and not new.acknowledged
