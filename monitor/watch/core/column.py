"""What is known of one column, and what is wrong with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import inf

from config.watch import WatchSettings
from monitor.watch.core.link import Link
from monitor.watch.core.notices import Notice, Rank, Trouble, announce
from monitor.watch.core.payloads import Alarm, Decision, Event, Heard, Reading
from monitor.watch.core.words import Say

MOST_ALARMS = 50  # twice what a service has
EVENTS_REMEMBERED = 30  # a service sends again at most the 20 that were in flight
ON_TIME_S = 5.0  # events this fresh keep the order in which they came, whatever the network did to the clocks
WARNING_KEEPS_S = 120.0  # "in about 10 min" would mislead any later
CUT_KEEPS_S = 1800.0
SERVICE = "/service"  # no alarm's name has a slash, so the other subjects do

CUTS = {
    "warning": Say.WARNING,
    "start": Say.START,
    "false_start": Say.FALSE_START,
    "stop": Say.STOP,
    "resumed": Say.RESUMED,
    "forced": Say.FORCED,
    "automatic": Say.AUTOMATIC,
}


@dataclass(frozen=True)
class Column:
    name: str
    due_s: float  # on the link's clock: by when it must be heard from again
    absent: bool = False  # it has missed that, and not been heard from since
    decision: Decision | None = None
    shadow: bool = False  # which an offline decision no longer says
    current_until_s: float = -inf
    clock_ahead_s: float | None = None  # its wall clock, less our steady one
    reading: Reading | None = None
    read_s: float = 0.0
    alarms: Mapping[str, Alarm] = field(default_factory=dict)
    missed: tuple[str, ...] = ()  # high alarms that were over before we heard of them
    events: tuple[Event, ...] = ()
    untold: tuple[tuple[Event, float], ...] = ()  # each with when it happened
    told: Mapping[str, Trouble] = field(default_factory=dict)


def hear(column: Column, heard: Heard, link: Link, now_s: float) -> Column:
    match heard.payload:
        case Decision() as decision:
            return _decided(column, decision, heard.retained, link, now_s)
        case Reading() as reading:
            return replace(column, reading=reading, read_s=now_s)
        case Alarm() as alarm:
            return _alarmed(column, heard.subject, alarm)
        case Event() as event if event.cut in CUTS and event not in column.events:
            return _cut(column, event, heard.wall_s, now_s)
        case None:
            return replace(column, alarms={name: old for name, old in column.alarms.items() if name != heard.subject})
    return column


def _decided(column: Column, decision: Decision, retained: bool, link: Link, now_s: float) -> Column:
    last, due_s = column.decision, link.awake_s + decision.life_s
    if last and (last.state, last.batch) != (decision.state, decision.batch):
        column = _without_forecast(column)
    if not decision.offline:
        column = replace(column, shadow=decision.state == "shadow")
    if retained or decision.offline:  # no sign of life: what the broker has kept may be years old
        return replace(
            column, decision=decision, due_s=min(due_s, column.due_s) if last else due_s, current_until_s=-inf
        )
    ahead_s = decision.time.timestamp() - now_s if decision.time else None
    until_s = now_s + decision.life_s
    return replace(column, decision=decision, due_s=due_s, absent=False, current_until_s=until_s, clock_ahead_s=ahead_s)


def _without_forecast(column: Column) -> Column:
    """At-line, the reading that puts it right may be minutes away."""
    return replace(column, reading=column.reading and column.reading.model_copy(update={"next_cut": None}))


def _alarmed(column: Column, name: str, alarm: Alarm) -> Column:
    last = column.alarms.get(name)
    if last is None and len(column.alarms) >= MOST_ALARMS:
        return column
    was_quiet = last is not None and last.acknowledged and not last.active
    missed = was_quiet and alarm.severity == "high" and not (alarm.active or alarm.acknowledged)
    return replace(
        column, alarms={**column.alarms, name: alarm}, missed=(*column.missed, name) if missed else column.missed
    )


def _cut(column: Column, event: Event, wall_s: float, now_s: float) -> Column:
    """An event's age is judged by its own service's clock, once a decision has shown what that says."""
    ahead_s = wall_s - now_s if column.clock_ahead_s is None else column.clock_ahead_s
    happened_s = event.time.timestamp() - ahead_s
    at_s = happened_s if now_s - happened_s > ON_TIME_S else now_s
    if column.reading and column.reading.next_cut and column.reading.next_cut.cut == event.kind:
        column = _without_forecast(column)
    events, untold = (*column.events, event), (*column.untold, (event, at_s))
    return replace(column, events=events[-EVENTS_REMEMBERED:], untold=untold[-EVENTS_REMEMBERED:])


def review(column: Column, link: Link, settings: WatchSettings, now_s: float) -> tuple[Column, list[Notice]]:
    # When the broker comes back, every service tells us that it was away.
    excused = () if link.has_settled(now_s, settings.rejoin_s) or link.broke_s == -inf else ("broker_away",)
    absent = column.absent or link.has_waited_for(column.due_s, settings.rejoin_s)
    holding = {name: as_trouble(alarm) for name, alarm in column.alarms.items() if alarm.active and name not in excused}
    if absent:
        holding[SERVICE] = _absence(column.decision)
    told, notices = announce(column.name, column.told, holding, now_s, settings.settle_s)
    for name in column.missed:
        if name not in excused:
            notices.append(as_trouble(column.alarms[name]).notice(column.name, name, now_s, Say.CAME_AND_WENT))
    # Events that the broker kept for us come ahead of the decision, which says how they are meant.
    untold = () if link.is_answering(now_s) else column.untold
    if not untold:
        notices += [_cut_notice(column, event, at_s) for event, at_s in column.untold]
    notices = [notice for notice in notices if notice.expires_s > now_s]
    return replace(column, absent=absent, told=told, missed=(), untold=untold), notices


def insisting(column: Column) -> dict[str, Trouble]:
    """Nobody can acknowledge the alarms that an absent service has left behind."""
    return {
        key: trouble
        for key, trouble in column.told.items()
        if trouble.insists and (key == SERVICE or not column.absent)
    }


def as_trouble(alarm: Alarm) -> Trouble:
    return Trouble(alarm.severity, alarm.meaning, alarm.words, alarm.remedy, alarm.acknowledged)


def _absence(last: Decision | None) -> Trouble:
    detail = Say.OPEN_BATCH(batch=last.batch) if last and last.batch else ""
    trouble = Trouble("high", Say.EXPIRED(), detail, Say.CHECK_SERVICE(), ending=Say.SERVICE_BACK())
    if last is None:
        return replace(trouble, meaning=Say.UNHEARD(), remedy=Say.CHECK_NAME())
    if last.is_farewell and last.batch:
        return replace(trouble, meaning=Say.STOPPED_IN_BATCH(), deliberate=True)
    if last.is_farewell:
        return replace(trouble, severity="medium", meaning=Say.STOPPED(), remedy="")
    return replace(trouble, meaning=Say.DEAD()) if last.offline else trouble


def _cut_notice(column: Column, event: Event, at_s: float) -> Notice:
    headline, state = CUTS[str(event.cut)](reason=event.words), column.decision and column.decision.state
    if column.shadow:
        headline = Say.IN_SHADOW(text=headline)
    elif state == "forced" and event.kind not in ("forced", "automatic"):
        headline = Say.OVERRULED(text=headline)
    if event.kind == "warning":
        detail, keeps_s = Say.BATCH(batch=event.batch) if event.batch else "", WARNING_KEEPS_S
    else:
        detail, keeps_s = (
            Say.OF_BATCH(batch=event.batch, reason=event.words) if event.batch else event.words,
            CUT_KEEPS_S,
        )
    return Notice(column.name, f"/{event.cut}", Rank.CUT, at_s, headline, detail, expires_s=at_s + keeps_s)
