"""How far the broker can be believed.

A column's silence means something only while the broker is awake, and a frozen broker still looks connected. So it is
asked for a sign of life several times a second, and silence is timed on a clock that runs only between prompt answers.
"""

from dataclasses import dataclass, replace
from math import inf

PROMPT_S = 1.0  # a longer wait for an answer is a break
LOST_AFTER_S = 5.0  # as for the services' own alarm


@dataclass(frozen=True)
class Answered:
    """The broker is awake, and has passed on what it had for us."""


@dataclass(frozen=True)
class Away:
    cause: str


@dataclass(frozen=True)
class Link:
    prompt_s: float  # when the last prompt answer came
    answered_s: float | None = None  # None while not connected
    cause: str = ""
    awake_s: float = 0.0  # the clock
    broke_s: float = -inf  # what that clock showed at the last break

    def is_answering(self, now_s: float) -> bool:
        return self.answered_s is not None and now_s - self.answered_s <= PROMPT_S

    def is_lost(self, now_s: float) -> bool:
        return now_s - self.prompt_s > LOST_AFTER_S

    def has_settled(self, now_s: float, rejoin_s: float) -> bool:
        return self.is_answering(now_s) and self.awake_s > self.broke_s + rejoin_s

    def has_waited_for(self, due_s: float, rejoin_s: float) -> bool:
        """After a break the services get time to rejoin, but not anew with each break, which could hide a death."""
        return self.awake_s > max(due_s + PROMPT_S, min(self.broke_s, due_s) + rejoin_s)


def follow(link: Link, news: Answered | Away, now_s: float) -> Link:
    if isinstance(news, Away):
        return replace(link, answered_s=None, cause=news.cause, broke_s=link.awake_s)
    if link.answered_s is None:
        return replace(link, answered_s=now_s, cause="")
    if not link.is_answering(now_s):
        return replace(link, answered_s=now_s, broke_s=link.awake_s)
    return replace(link, answered_s=now_s, prompt_s=now_s, awake_s=link.awake_s + now_s - link.answered_s)
