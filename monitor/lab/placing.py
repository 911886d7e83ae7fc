"""Where in the journal each row of a laboratory's table belongs: by its sample's id, or else by time."""

import sqlite3
from collections import Counter
from dataclasses import dataclass
from math import inf, isnan, nan

import numpy as np

from drivers.files import Labels
from drivers.files.lab.times import DAY_S, is_dated, time_of_day_s
from models.names import id_key
from monitor.journal import queries
from monitor.journal.entries import Batch, ScanEntry
from monitor.lab.timeline import DrawnSample, Timeline, named_samples

CLOCK_SLACK_MIN = 1.0  # people note the clock to the minute


@dataclass(frozen=True)
class Place:
    row: int
    batch: Batch
    sample: DrawnSample
    named: bool  # whether the journal has the sample's id, from a mark or a scan
    record: int | None  # None where the instrument gave no sound scan
    scan: ScanEntry | None


class Unplaced(Exception):
    """Why a row has no partner."""


def place_rows(db: sqlite3.Connection, labels: Labels, tolerance_min: float) -> tuple[list[Place], dict[int, str]]:
    """The rows that have a place, and for each of the others the reason."""
    finder = _Finder(db, labels, tolerance_min)
    rows: dict[str, list[int]] = {}
    places, lost = [], {}
    for row in range(len(labels)):
        try:
            rows.setdefault(finder.batch_of(row), []).append(row)
        except Unplaced as reason:
            lost[row] = str(reason)
    for name, found in rows.items():
        batch = finder.batches[name].batch
        timeline = Timeline(db, batch)
        for row in found:
            try:
                places.append(finder.place(row, batch, timeline))
            except Unplaced as reason:
                lost[row] = str(reason)
    claims = Counter((place.batch.name, place.sample.name) for place in places)
    for place in places:
        if claims[place.batch.name, place.sample.name] > 1:
            lost[place.row] = f"another row is also for sample {place.sample.name} of batch {place.batch.name}"
    return [place for place in places if place.row not in lost], dict(sorted(lost.items()))


class _Finder:
    def __init__(self, db: sqlite3.Connection, labels: Labels, tolerance_min: float) -> None:
        self._labels, self._tolerance_min = labels, tolerance_min
        self.batches = {listed.batch.name: listed for listed in queries.batches(db)}
        if labels.batch and all(labels.batch):
            named = set(map(id_key, labels.batch))
            self.batches = {name: listed for name, listed in self.batches.items() if id_key(name) in named}
        self._samples = {name: named_samples(db, listed.batch) for name, listed in self.batches.items()}
        self._spellings: dict[str, list[str]] = {}
        self._holders: dict[str, list[str]] = {}
        for name, samples in self._samples.items():
            self._spellings.setdefault(id_key(name), []).append(name)
            for key in samples:
                self._holders.setdefault(key, []).append(name)
        self._ids_match = any(id_key(sample) in self._holders for sample in labels.sample or ())

    def _cells(self, row: int) -> tuple[str, str, float, float]:
        labels = self._labels
        batch, sample = (names[row] if names else "" for names in (labels.batch, labels.sample))
        time_min, clock_s = (nan if times is None else times[row] for times in (labels.time_min, labels.clock_s))
        if sample and self._ids_match and id_key(sample) not in self._holders:
            clock_s = nan  # among ids that match, this one is a slip, and the clock beside it may be the injection's
        return batch, sample, float(time_min), float(clock_s)

    def batch_of(self, row: int) -> str:
        batch, sample, time_min, clock_s = self._cells(row)
        holders = self._holders.get(id_key(sample), [])
        if batch:
            found = [batch] if batch in self.batches else self._spellings.get(id_key(batch), [])
        elif len(holders) != 1 and is_dated(np.array([clock_s])):
            found = [name for name in holders or self.batches if self._was_running(name, clock_s)]
        elif not holders and isnan(time_min) and isnan(clock_s):
            raise Unplaced("no sample of that id was marked or scanned")
        else:
            found = holders or list(self.batches)
        if not found:
            raise Unplaced(f"the journal has no batch {batch}" if batch else "no batch was running then")
        if len(found) > 1:
            raise Unplaced(f"it could belong to any of {len(found)} batches; add a batch column, or give --batch")
        return found[0]

    def _was_running(self, name: str, clock_s: float) -> bool:
        listed = self.batches[name]
        return listed.batch.started - 60 * CLOCK_SLACK_MIN < clock_s <= (listed.summary.ended or inf)

    def place(self, row: int, batch: Batch, timeline: Timeline) -> Place:
        _, name, time_min, clock_s = self._cells(row)
        namesakes = self._samples[batch.name].get(id_key(name), [])
        if len(namesakes) == 1:
            return Place(row, batch, namesakes[0], True, *timeline.scan_of(namesakes[0], self._tolerance_min))
        if isnan(time_min) and isnan(clock_s):
            many = f"{len(namesakes)} samples of batch {batch.name} have that id; add the time at which it was drawn"
            raise Unplaced(many if namesakes else f"no sample of that id was marked or scanned in batch {batch.name}")
        slack_min = CLOCK_SLACK_MIN if isnan(time_min) else 0
        if isnan(time_min):
            time_min = timeline.minutes_at(_dated(clock_s, batch))
        if timeline.gap_min(time_min) > self._tolerance_min + 1e-6:
            raise Unplaced(f"batch {batch.name} has no scan within {self._tolerance_min:g} min of that time")
        sample = DrawnSample(name if name and not namesakes else f"{name} at {time_min:.1f} min".strip(), time_min)
        record, scan = timeline.scan_of(sample, self._tolerance_min)
        named = [samples[0] for samples in self._samples[batch.name].values() if len(samples) == 1]
        if nearest := min(named, key=lambda other: abs(other.time_min - time_min), default=None):
            its_record, its_scan = timeline.scan_of(nearest, self._tolerance_min)
            if abs(nearest.time_min - time_min) < slack_min or (record and record == its_record):
                return Place(row, batch, nearest, True, its_record, its_scan)
        return Place(row, batch, sample, False, record, scan)


def _dated(clock_s: float, batch: Batch) -> float:
    """A time without a date is the first such in the batch."""
    if is_dated(np.array([clock_s])):
        return clock_s
    earliest_s = batch.started - 60 * CLOCK_SLACK_MIN
    return float(earliest_s + (clock_s - time_of_day_s(np.array([earliest_s]))[0]) % DAY_S)
