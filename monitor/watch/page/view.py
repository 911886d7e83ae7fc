"""What the page shows: watch's own troubles, and a card for each column, the most troubled first."""

import re
import time
from dataclasses import dataclass
from typing import Any

from config.watch import WatchSettings
from models.numerals import number
from models.reports.document import environment
from monitor.outputs.snapshot import FRESH_S
from monitor.watch.core.column import SERVICE, Column, as_trouble
from monitor.watch.core.letters import dated
from monitor.watch.core.notices import SEVERITIES, Trouble
from monitor.watch.core.outbox import Outbox
from monitor.watch.core.payloads import Decision
from monitor.watch.core.plant import Plant
from monitor.watch.core.words import Say


@dataclass(frozen=True)
class Snapshot:
    plant: Plant
    outboxes: tuple[Outbox, ...]
    taken_s: float  # on time.monotonic()

    @property
    def fresh(self) -> bool:
        return time.monotonic() - self.taken_s < FRESH_S


@dataclass(frozen=True)
class Card:
    name: str
    way: Say
    absence: Trouble | None
    alarms: list[Trouble]
    cleared: list[Trouble]  # but not acknowledged
    batch: str | None = None
    reason: str = ""
    reading: str = ""
    forecast: str = ""

    @property
    def weight(self) -> int:
        return max(map(_weight, filter(None, [self.absence, *self.alarms])), default=0)


def frame(settings: WatchSettings) -> str:
    return _render("watch.html", rehearsal=settings.rehearsal)


def present(status: Snapshot) -> dict[str, Any]:
    plant, now_s = status.plant, status.taken_s
    lost = plant.link.is_lost(now_s)
    cards = [_card(column, now_s, lost) for column in plant.columns.values()]
    cards.sort(key=lambda card: (-card.weight, _as_people_count(card.name)))
    own = {key: trouble for key, trouble in plant.told.items() if trouble.gone_s is None}
    own |= {outbox.subject: trouble for outbox in status.outboxes if (trouble := outbox.trouble(now_s))}
    html = _render("columns.html", plant=plant, outboxes=status.outboxes, own=own.values(), cards=cards, lost=lost)
    return {"fresh": status.fresh, "html": html}


def _card(column: Column, now_s: float, lost: bool) -> Card:
    absence, decision = column.told.get(SERVICE) if column.absent else None, column.decision
    alarms = sorted((as_trouble(alarm) for alarm in column.alarms.values() if alarm.active), key=_weight, reverse=True)
    cleared = [as_trouble(alarm) for alarm in column.alarms.values() if not (alarm.active or alarm.acknowledged)]
    if lost or decision is None or now_s > column.current_until_s:
        way = Say.OFFLINE if decision and decision.offline and not lost else Say.UNKNOWN
        return Card(column.name, way, absence, alarms, cleared, reason="" if absence else Say.NOT_CURRENT())
    measured = _reading(column, now_s), _forecast(column, now_s)
    return Card(column.name, _way(decision), absence, alarms, cleared, decision.batch, decision.words, *measured)


def _way(decision: Decision) -> Say:
    if decision.valid:
        return Say.COLLECT if decision.collect else Say.DIVERT
    return {"shadow": Say.SHADOW, "record": Say.RECORD}.get(decision.state, Say.NOT_VALID)


def _reading(column: Column, now_s: float) -> str:
    if (reading := column.reading) is None:
        return ""
    text = f"{number(reading.value)} {reading.unit or ''}" if reading.valid else Say.INVALID_READING()
    return dated(text, now_s - column.read_s)


def _forecast(column: Column, now_s: float) -> str:
    if not (coming := column.reading and column.reading.next_cut):
        return ""
    minutes = coming.in_min - (now_s - column.read_s) / 60
    later, near = (Say.START_IN, Say.START_NEAR) if coming.cut == "start" else (Say.STOP_IN, Say.STOP_NEAR)
    return later(minutes=minutes) if minutes >= 1 else near() if minutes > -1 else ""


def _weight(trouble: Trouble) -> int:
    return 1 + SEVERITIES.index(trouble.severity) + (0 if trouble.acknowledged else len(SEVERITIES))


def _as_people_count(name: str) -> str:
    """Puts c2 before c10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _render(template: str, **context: Any) -> str:
    return environment("monitor.watch.page").get_template(template).render(context, Say=Say)
