"""What waits for one recipient, and when it may go.

A notice stays until it has been delivered, has expired or is outdated by another on its subject. So a recipient that
is down for a week misses no alarm, and holds no more than one notice for each subject of each column.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf

from config.watch import Recipient
from monitor.watch.core.letters import Letter, compose
from monitor.watch.core.notices import SEVERITIES, Notice, Rank, Trouble
from monitor.watch.core.words import Say

GAP_S = 1.0  # in which the rest of a flood gathers
RETRY_S = (2.0, 5.0, 15.0, 30.0)
SLOW_AFTER_S = 5.0
TELL_OTHERS_AFTER_S = 60.0
MOST_WAITING = 20_000


@dataclass(frozen=True)
class Outbox:
    name: str
    recipient: Recipient
    waiting: Mapping[tuple[str | None, str], Notice] = field(default_factory=dict)
    sending: Sequence[Notice] = ()
    next_s: float = -inf
    rested_s: float = -inf  # when the whole burst may be spent again
    trying_since_s: float | None = None  # without success
    failures: int = 0
    failure: str = ""
    sent: int = 0

    @property
    def subject(self) -> str:
        return f"/notify/{self.name}"

    def trouble(self, now_s: float) -> Trouble | None:
        if not (self.failure or self.tried_s(now_s) > SLOW_AFTER_S):
            return None
        return Trouble("medium", Say.UNDELIVERED(recipient=self.name), self.failure or Say.NOT_ANSWERED())

    def tried_s(self, now_s: float) -> float:
        return 0.0 if self.trying_since_s is None else now_s - self.trying_since_s


def lasting_troubles(outboxes: Iterable[Outbox], now_s: float) -> dict[str, Trouble]:
    lasting = (outbox for outbox in outboxes if outbox.tried_s(now_s) > TELL_OTHERS_AFTER_S)
    return {outbox.subject: trouble for outbox in lasting if (trouble := outbox.trouble(now_s))}


def post(outbox: Outbox, notices: Iterable[Notice]) -> Outbox:
    wanted = {(notice.column, notice.subject): notice for notice in notices if _is_wanted(outbox, notice)}
    waiting = {**outbox.waiting, **wanted}
    if len(waiting) > MOST_WAITING:  # only if columns keep coming and going under new names
        waiting = dict(sorted(waiting.items(), key=lambda item: item[1].rank)[:MOST_WAITING])
    return replace(outbox, waiting=waiting)


def _is_wanted(outbox: Outbox, notice: Notice) -> bool:
    recipient = outbox.recipient
    if notice.subject == outbox.subject or (recipient.columns and notice.column not in (None, *recipient.columns)):
        return False
    return notice.severity in SEVERITIES[SEVERITIES.index(recipient.severity) :] if notice.severity else recipient.cuts


def take(outbox: Outbox, now_s: float, rehearsal: bool) -> tuple[Outbox, Letter | None]:
    """The letter to send now, if any.

    A third of a minute's allowance may go in a burst and the rest is spread evenly, so no 60 s hold more than the
    allowance. Half of the burst is kept for high alarms.
    """
    if outbox.sending or now_s < outbox.next_s:
        return outbox, None
    waiting = {key: notice for key, notice in outbox.waiting.items() if notice.expires_s > now_s}
    outbox, allowance = replace(outbox, waiting=waiting), outbox.recipient.per_minute
    burst = max(allowance // 3, 1)
    interval_s = 60 / (allowance - burst)
    spare = burst - 1 if any(notice.rank is Rank.HIGH for notice in waiting.values()) else (burst - 1) // 2
    if not waiting or now_s < outbox.rested_s - spare * interval_s:
        return outbox, None
    letter, taken = compose(waiting.values(), now_s, rehearsal)
    return replace(
        outbox,
        sending=taken,
        next_s=now_s + min(GAP_S, interval_s),
        rested_s=max(outbox.rested_s, now_s) + interval_s,
        trying_since_s=now_s - outbox.tried_s(now_s),
    ), letter


def conclude(outbox: Outbox, failure: str, now_s: float) -> Outbox:
    """Note how the letter fared. An empty `failure` means that it was delivered."""
    if failure:
        next_s = now_s + RETRY_S[min(outbox.failures, len(RETRY_S) - 1)]
        return replace(outbox, sending=(), next_s=next_s, failures=outbox.failures + 1, failure=failure)
    delivered = set(outbox.sending)
    waiting = {key: notice for key, notice in outbox.waiting.items() if notice not in delivered}
    return replace(
        outbox, waiting=waiting, sending=(), trying_since_s=None, failures=0, failure="", sent=outbox.sent + 1
    )
