"""A batch's samples as an operator knows them: by name, with what became of each."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from models.reading import Reading
from models.reasons import Reason, Why
from monitor.journal import queries
from monitor.journal.entries import Batch, EventEntry, ScanEntry
from monitor.journal.rescans import ScannedSample, scanned_samples


class Fate(StrEnum):
    USED = "used"
    SUPERSEDED = "superseded"
    REJECTED = "rejected"
    INVALID = "invalid"
    ODD = "odd"
    EARLY = "from before the batch"
    MISNAMED = "misnamed"
    UNUSED = "not used"
    GRABBED = "for the laboratory"


# Of files that never became a scan of this batch
PASSED_OVER = {
    Why.MISNAMED: Fate.MISNAMED,
    **dict.fromkeys((Why.UNUSABLE_FILE, Why.SEEN_BEFORE, Why.OTHER_BATCH, Why.OTHER_COLUMN), Fate.UNUSED),
}


@dataclass(frozen=True)
class SampleLine:
    name: str
    time_min: float
    fate: Fate
    reason: Reason | None = None
    scan: ScanEntry | None = None

    @property
    def reading(self) -> Reading | None:
        return self.scan.reading if self.scan else None


def sample_lines(db: sqlite3.Connection, batch: Batch, events: Sequence[EventEntry]) -> list[SampleLine]:
    """In order of time. Each scan of a sample has a line, at the time when that was drawn."""
    samples = scanned_samples(db, batch)
    scans = dict(queries.scans(db, batch.name)) if samples else {}
    doubts = [event.reason for event in events if event.code in ("odd_sample", "nothing_to_supersede")]
    lines = [
        SampleLine(sample.name, batch.minutes(sample.drawn_s), *_fate(batch, sample, record, scan, doubts), scan)
        for sample in samples
        for record, scan in ((record, scans[record]) for record in sample.records)
    ]
    return sorted([*lines, *_of_events(events)], key=lambda line: line.time_min)


def _fate(
    batch: Batch, sample: ScannedSample, record: int, scan: ScanEntry, doubts: Sequence[Reason]
) -> tuple[Fate, Reason | None]:
    result, product = scan.reading or scan, scan.reading and scan.reading.product
    if record in sample.rejected:
        return Fate.REJECTED, None
    if sample.drawn_s < batch.origin_s:
        return Fate.EARLY, None
    if result.fault:
        return Fate.INVALID, result.reason
    if record != sample.standing:
        return Fate.SUPERSEDED, None
    for doubt in (doubt for doubt in doubts if doubt.parameters["sample"] == scan.sample):
        if doubt.why is Why.NOTHING_TO_SUPERSEDE:
            return Fate.UNUSED, doubt
        if product and doubt.parameters["value"] == product.value:
            return Fate.ODD, doubt
    return Fate.USED, None


def _of_events(events: Sequence[EventEntry]) -> Iterator[SampleLine]:
    for event in events:
        if event.kind == "sample":
            yield SampleLine(event.details["sample"], event.time_min or 0.0, Fate.GRABBED)
        elif event.kind == "notice" and (fate := PASSED_OVER.get((reason := event.reason).why)):
            is_spectrum = fate is not Fate.MISNAMED or event.details.get("needs_attention")
            name = str(reason.parameters.get("file") or reason.parameters["sample"])
            yield from [SampleLine(name, event.time_min or 0.0, fate, reason)] if is_spectrum else []
