"""All that watch knows, and the only way that it changes. Times are seconds on any steady clock."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from config.watch import MOST_COLUMNS, WatchSettings
from monitor.watch.core.column import Column, hear, insisting, review
from monitor.watch.core.link import Answered, Away, Link, follow
from monitor.watch.core.notices import Notice, Trouble, announce
from monitor.watch.core.payloads import Heard, Unreadable
from monitor.watch.core.words import Say

BROKER = "/broker"


@dataclass(frozen=True)
class Tick:
    troubles: Mapping[str, Trouble] = field(default_factory=dict)  # with delivering the notifications


Input = Heard | Unreadable | Answered | Away | Tick


@dataclass(frozen=True)
class Plant:
    settings: WatchSettings
    link: Link
    columns: Mapping[str, Column]
    told: Mapping[str, Trouble] = field(default_factory=dict)  # watch's own troubles
    remind_s: float | None = None
    overflowed: bool = False
    unreadable: int = 0
    unreadable_topic: str = ""


def begin(settings: WatchSettings, now_s: float) -> Plant:
    return Plant(settings, Link(now_s), {name: Column(name, settings.rejoin_s) for name in settings.columns})


def step(plant: Plant, given: Input, now_s: float) -> tuple[Plant, list[Notice]]:
    match given:
        case Heard():
            return _hear(plant, given, now_s)
        case Unreadable():
            return replace(plant, unreadable=plant.unreadable + 1, unreadable_topic=given.topic), []
        case Answered() | Away():
            return replace(plant, link=follow(plant.link, given, now_s)), []
        case Tick():
            return _tick(plant, given, now_s)


def _hear(plant: Plant, heard: Heard, now_s: float) -> tuple[Plant, list[Notice]]:
    settings, name, known = plant.settings, heard.column, plant.columns.get(heard.column)
    if name in settings.retired or not (known or heard.payload):
        return plant, []
    if heard.subject == "decision" and not heard.payload and name not in settings.columns:
        return replace(plant, columns={other: column for other, column in plant.columns.items() if other != name}), []
    if not known and len(plant.columns) >= MOST_COLUMNS:
        return replace(plant, overflowed=True), []
    column = hear(known or Column(name, plant.link.awake_s + settings.rejoin_s), heard, plant.link, now_s)
    column, notices = review(column, plant.link, settings, now_s)
    return replace(plant, columns={**plant.columns, name: column}), notices


def _tick(plant: Plant, tick: Tick, now_s: float) -> tuple[Plant, list[Notice]]:
    holding = {**_own_troubles(plant, now_s), **tick.troubles}
    told, notices = announce(None, plant.told, holding, now_s, plant.settings.settle_s)
    columns = {}
    for name, column in plant.columns.items():
        columns[name], news = review(column, plant.link, plant.settings, now_s)
        notices += news
    plant, reminders = _remind(replace(plant, told=told, columns=columns), now_s)
    return plant, reminders + notices  # last, so that news is never replaced by a reminder of it


def _own_troubles(plant: Plant, now_s: float) -> dict[str, Trouble]:
    settings, link, found = plant.settings, plant.link, {}
    if link.is_lost(now_s):
        address = f"{settings.mqtt.host}:{settings.mqtt.port}"
        detail = Say.BROKER_AT(address=address, cause=link.cause or Say.BROKER_SILENT())
        found[BROKER] = Trouble("high", Say.BROKER_LOST(), detail, Say.CHECK_BROKER(), ending=Say.BROKER_BACK())
    if not plant.columns and link.awake_s > settings.rejoin_s:  # Mosquitto's ACL withholds messages without a word
        found["/none"] = Trouble("medium", Say.NO_COLUMNS(prefix=settings.prefix), remedy=Say.CHECK_PREFIX())
    if plant.overflowed:
        found["/overflow"] = Trouble("high", Say.TOO_MANY_COLUMNS(most=MOST_COLUMNS), remedy=Say.SPLIT_COLUMNS())
    return found


def _remind(plant: Plant, now_s: float) -> tuple[Plant, list[Notice]]:
    """One clock serves all reminders, so that any number of them make one notification."""
    pressing: list[tuple[str | None, str, Trouble]] = [(None, *own) for own in plant.told.items() if own[1].insists]
    if not plant.link.is_lost(now_s):  # or they may have been acknowledged long since
        pressing += [(name, *one) for name, column in plant.columns.items() for one in insisting(column).items()]
    if not pressing:
        return replace(plant, remind_s=None), []
    next_s = now_s + 60 * plant.settings.repeat_min
    if plant.remind_s is None or now_s < plant.remind_s:
        return replace(plant, remind_s=plant.remind_s or next_s), []
    reminders = [trouble.notice(column, subject, now_s, Say.STILL) for column, subject, trouble in pressing]
    return replace(plant, remind_s=next_s), reminders
