"""One batch in the journal: its named samples, and which scan stands for a given moment."""

import sqlite3
from dataclasses import dataclass
from math import inf

import numpy as np

from drivers.files.lab.matching import nearest_first, within_fraction
from models.evaluation.pairs import read_over
from models.names import id_key
from models.reading import Reading
from models.spectrum import Fault
from monitor.journal import queries
from monitor.journal.entries import Batch, ScanEntry, decode
from monitor.journal.rescans import scanned_samples, void_records
from monitor.journal.store import Kind

NEIGHBOUR_MIN = 0.5  # a sound scan that is no more than this further away stands in for a spoilt one


@dataclass(frozen=True)
class DrawnSample:
    name: str
    time_min: float
    record: int | None = None  # of the scan that stands for it, or else of its last, where scans bear the name
    spans_min: tuple[tuple[float, float], ...] = ()  # in which a fraction or a pool passed the cell


def named_samples(db: sqlite3.Connection, batch: Batch) -> dict[str, list[DrawnSample]]:
    """The operator's marks and the at-line scans, by id. Where both have an id, the scan is of that very sample."""
    marked: dict[str, list[DrawnSample]] = {}
    scanned: dict[str, list[DrawnSample]] = {}
    for mark in queries.events_of_kind(db, "sample", batch.name):
        name = mark.details["sample"]
        marked.setdefault(id_key(name), []).append(DrawnSample(name, mark.time_min or 0.0))
    for found in scanned_samples(db, batch):
        sample = DrawnSample(found.name, batch.minutes(found.drawn_s), found.standing or found.records[-1])
        scanned.setdefault(id_key(found.name), []).append(sample)
    return marked | scanned


class Timeline:
    def __init__(self, db: sqlite3.Connection, batch: Batch) -> None:
        query = "SELECT number, time, body FROM records WHERE batch = ? AND kind = ? ORDER BY number"
        rows = db.execute(query, (batch.name, Kind.SCAN)).fetchall()
        self._records = [record for record, _, _ in rows]
        self._scans = [decode(ScanEntry, body) for _, _, body in rows]
        self._void = void_records(scanned_samples(db, batch))
        self._drawn_min = np.array([batch.minutes(scan.drawn_s) for scan in self._scans])
        self._clock_s = np.array([wall_s - scan.age_s for (_, wall_s, _), scan in zip(rows, self._scans, strict=True)])

    def minutes_at(self, clock_s: float) -> float:
        """Counted from the nearest scan, since the wall clock may have been stepped since the batch began."""
        if not self._scans:
            return inf
        nearest = np.abs(self._clock_s - clock_s).argmin()
        return float(self._drawn_min[nearest] + (clock_s - self._clock_s[nearest]) / 60)

    def gap_min(self, time_min: float) -> float:
        return float(np.abs(self._drawn_min - time_min).min(initial=inf))

    def scan_of(self, sample: DrawnSample, tolerance_min: float) -> tuple[int, ScanEntry] | tuple[None, None]:
        """The sample's own scan, or else the nearest sound one, and by preference one that the model trusted."""
        if sample.record:
            near = [self._records.index(sample.record)]
        elif spans := sample.spans_min:
            near = within_fraction(self._drawn_min, sample.time_min, spans[-1][1] - spans[0][0], tolerance_min).tolist()
        else:
            reach_min = min(tolerance_min, self.gap_min(sample.time_min) + NEIGHBOUR_MIN)
            near = nearest_first(self._drawn_min, sample.time_min, reach_min).tolist()
        sound = sorted(filter(self._is_sound, near), key=self._is_distrusted)
        return (self._records[sound[0]], self._scans[sound[0]]) if sound else (None, None)

    def covers(self, from_min: float, to_min: float, tolerance_min: float) -> bool:
        return bool(within_fraction(self._drawn_min, (from_min + to_min) / 2, to_min - from_min, tolerance_min).size)

    def read(self, sample: DrawnSample, scan: ScanEntry | None, target: str) -> tuple[float | None, bool]:
        """What the batch's model read of a sample, and whether it trusted that."""
        if sample.spans_min:
            sound = [at for at, one in enumerate(self._scans) if self._is_sound(at) and _has_answer(one.reading)]
            readings = [reading for at in sound if (reading := self._scans[at].reading)]
            return read_over(self._drawn_min[sound], readings, target, sample.spans_min) or (None, False)
        reading = scan.reading if scan else None
        if reading and _has_answer(reading) and target in reading.estimates:
            return reading.estimates[target].value, reading.valid
        return None, bool(reading and reading.valid)

    def _is_sound(self, at: int) -> bool:
        """With no model to notice a frozen detector, it still shows as the very same mean absorbance."""
        scan = self._scans[at]
        frozen = at and scan.signal == self._scans[at - 1].signal
        return not (scan.fault or scan.signal is None or frozen or self._records[at] in self._void)

    def _is_distrusted(self, at: int) -> bool:
        reading = self._scans[at].reading
        return bool(reading and reading.fault)


def _has_answer(reading: Reading | None) -> bool:
    """The number of a scan that the guard doubts is still the model's answer. That of a saturated one is not."""
    return reading is not None and reading.fault in (None, Fault.UNRECOGNISED)
