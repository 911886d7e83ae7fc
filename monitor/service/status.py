"""A snapshot of the service, which other threads may read at leisure: for the page, the metrics and `ctl status`."""

import time
from dataclasses import dataclass
from typing import Any

from drivers.source import Scan
from models.cut import CutState, Decision, eluent_purity, forecast
from models.model import Model
from models.reading import Reading
from monitor.alarms import Alarm, Health, describe
from monitor.journal.entries import Batch, Summary

FRESH_S = 3.0


@dataclass(frozen=True)
class Status:
    taken_s: float  # on time.monotonic()
    column: str
    mode: str
    rehearsal: bool
    decision: Decision  # as published; in shadow mode the advice is `models.cut.decision(cut)`
    health: Health
    alarms: dict[str, Alarm]
    batch: Batch | None
    summary: Summary  # of the running batch, or else of the last
    cut: CutState
    now_s: float  # on the rules' clock
    model: Model | None
    scan: Scan | None
    reading: Reading | None  # of `scan`; None also when that is too old to show
    broker_connected: bool
    scans: int
    invalid_scans: int

    @property
    def fresh(self) -> bool:
        """False when the loop has stopped turning, whatever the other threads still do."""
        return time.monotonic() - self.taken_s < FRESH_S

    @property
    def next_cut(self) -> dict[str, Any] | None:
        coming = forecast(self.cut)
        return {"cut": coming.cut.value, "in_min": max(coming.time_s - self.now_s, 0.0) / 60} if coming else None

    @property
    def measured(self) -> dict[str, Any]:
        """The latest scan's result, as the `reading` topic has it."""
        reading, scan = self.reading, self.scan
        product = reading.product if reading else None
        verdict = reading or (scan.spectrum if scan else None)
        return {
            "time_min": self.batch.minutes(scan.time_s - scan.age_s) if self.batch and scan else None,
            "sample": scan.sample if scan else None,
            **(vars(product) if product else dict.fromkeys(("value", "low", "high"))),
            "unit": self.model.targets[0].unit if self.model else None,
            "valid": reading is not None and reading.valid,
            "fault": verdict.fault if verdict else None,
            "reason": verdict.reason if verdict else "",
            "over_range": reading is not None and reading.over_range,
            "mixture": reading.mixture.stage if reading and reading.mixture else None,
            "targets": {name: vars(estimate) for name, estimate in reading.estimates.items()} if reading else {},
            "purity": eluent_purity(self.cut),
            "next_cut": self.next_cut,
            "pool": vars(self.summary.pool) if self.batch and self.summary.pool else None,
        }

    def as_json(self) -> dict[str, Any]:
        return {
            "column": self.column,
            "mode": self.mode,
            "batch": self.batch.name if self.batch else None,
            "time_min": self.batch.minutes(self.now_s) if self.batch else None,
            **vars(self.decision),
            "health": self.health.name.lower(),
            "model": self.model.digest if self.model else None,
            "reading": self.measured,
            "alarms": [describe(name, alarm) for name, alarm in self.alarms.items() if alarm.needs_showing],
        }
