"""The service at one moment, which any thread may read at leisure."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from models.cut import eluent_purity, forecast
from models.inference.model import Model
from models.numerals import rounded
from models.reading import Reading
from models.signals import Signal
from monitor.core.alarms import describe
from monitor.core.conditions import silent_s
from monitor.core.state import State
from monitor.journal.entries import EventEntry

FRESH_S = 3.0
SAMPLE_WANTED_S = 300.0


@dataclass(frozen=True)
class Snapshot:
    state: State
    taken_s: float  # on time.monotonic()
    model: Model | None = None
    recorded: bool = True  # whether the decision is on disk
    unrecorded: tuple[EventEntry, ...] = ()  # events that a failing disk holds up, whose numbers may not be shown

    @property
    def fresh(self) -> bool:
        """False when the loop has stopped turning, whatever the other threads still do."""
        return time.monotonic() - self.taken_s < FRESH_S

    @property
    def expires_s(self) -> float:
        """When its decision may no longer be obeyed: sooner than over MQTT, so that a PLC has polled by then."""
        return self.taken_s + 0.8 * min(FRESH_S, self.state.settings.mqtt.expiry_s)

    @property
    def expired(self) -> bool:
        return time.monotonic() >= self.expires_s

    @property
    def reading(self) -> Reading | None:
        """Of the newest scan, unless that is too old to show."""
        state = self.state
        return None if state.scan is None or silent_s(state, state.scan.time_s) else state.reading

    @property
    def alarms(self) -> list[dict[str, Any]]:
        return [describe(name, alarm) for name, alarm in self.state.alarms.items() if alarm.needs_showing]

    @property
    def next_cut(self) -> dict[str, Any] | None:
        coming = forecast(self.state.cut)
        return {"cut": coming.cut.value, "in_min": max(coming.time_s - self.state.now_s, 0.0) / 60} if coming else None

    @property
    def pool(self) -> dict[str, Any] | None:
        if not (pool := self.state.summary.pool):
            return None
        low, high = self.model.purity_interval(pool.purity) if self.model else (None, None)
        return {**vars(pool), "purity_low": low, "purity_high": high}

    @property
    def plant(self) -> dict[str, Any] | None:
        """The signals that are believed, and in `unknown` why each of the others is not."""
        plant = self.state.plant
        known = {name.value: getattr(plant, name) for name in Signal if name is not Signal.HEARTBEAT}
        unknown = {name: cause.as_json("reason") for name, cause in plant.unknown.items()}
        return {**known, "unknown": unknown} if self.state.settings.signals else None

    @property
    def sample_wanted(self) -> bool:
        since_s = self.state.sampling.wanted_s
        return bool(self.state.batch) and since_s is not None and self.state.now_s - since_s < SAMPLE_WANTED_S

    @property
    def measured(self) -> dict[str, Any]:
        """The newest scan's result, as the `reading` topic has it."""
        state, reading, scan = self.state, self.reading, self.state.scan
        product, result = reading.product if reading else None, reading or (scan.spectrum if scan else None)
        reason = result.reason if result else None
        return {
            "time_min": state.batch.minutes(scan.time_s - scan.age_s) if state.batch and scan else None,
            "sample": scan.sample if scan else None,
            **(vars(product) if product else dict.fromkeys(("value", "low", "high"))),
            "unit": self.model.targets[0].unit if self.model else None,
            "valid": reading is not None and reading.valid,
            "fault": result.fault if result else None,
            **(reason.as_json("reason") if reason else {"reason": "", "code": None, "parameters": {}}),
            "over_range": reading is not None and reading.over_range,
            "mixture": reading.mixture.stage if reading and reading.mixture else None,
            "targets": {name: vars(estimate) for name, estimate in reading.estimates.items()} if reading else {},
            "purity": eluent_purity(state.cut),
            "next_cut": self.next_cut,
            "pool": self.pool if state.batch else None,
            "sample_wanted": self.sample_wanted,
        }

    def as_json(self) -> dict[str, Any]:
        state = self.state
        return {
            "column": state.settings.column,
            "mode": state.mode,
            "rehearsal": state.rehearsal,
            "batch": state.batch_name,
            "time_min": state.time_min,
            **state.decision.as_json(),
            "paused": state.cut.pause is not None,
            "advice": state.advice and state.advice.as_json(),
            "health": state.health.name.lower(),
            "model": state.model,
            "reading": self.measured,
            "plant": self.plant,
            "alarms": self.alarms,
        }


def plant_in_words(plant: Mapping[str, Any]) -> str:
    """Of `Snapshot.plant`."""
    words = (
        plant["step"] and f"step {plant['step']}",
        plant["pump"] is not None and f"pump {'running' if plant['pump'] else 'stopped'}",
        plant["valve"] and f"valve {plant['valve']}",
        plant["flow_l_min"] is not None and f"{rounded(plant['flow_l_min'])} L/min",
        *dict.fromkeys(cause["reason"] for cause in plant["unknown"].values()),
    )
    return "; ".join(word for word in words if word) or "only the heartbeat is known"
