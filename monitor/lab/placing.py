"""Where in the journal each row of a laboratory's table belongs: by its sample's id, or else by time."""

import sqlite3
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import inf, isnan, nan

import numpy as np

from drivers.files import Labels
from drivers.files.lab.fractions import names_pool
from drivers.files.lab.times import DAY_S, is_dated, time_of_day_s
from models.cut import CutRules
from models.names import id_key
from monitor.journal import archives, queries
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
    read: Mapping[str, tuple[float | None, bool]] = field(default_factory=dict)  # by target, as `Timeline.read` has it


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
        if archives.out_of_reach(db, name):
            lost |= dict.fromkeys(found, f"{archives.whereabouts(db, [name])[0]}; give that file with --archive")
            continue
        for row in found:
            try:
                place = finder.place(row, batch, timeline)
                read = {target: timeline.read(place.sample, place.scan, target) for target in labels.references}
                places.append(replace(place, read=read))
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
            moved = archives.out_of_reach(db, name)
            for key in {*samples, *map(id_key, moved.samples if moved else ())}:
                self._holders.setdefault(key, []).append(name)
        self._ids_match = any(id_key(sample) in self._holders for sample in labels.sample or ())
        self._fractions_are_marked = any(
            labels.fraction_min(row) and id_key(sample) in self._holders and not names_pool(sample)
            for row, sample in enumerate(labels.sample or ())
        )

    def _cells(self, row: int) -> tuple[str, str, float, float]:
        labels = self._labels
        batch, sample = (names[row] if names else "" for names in (labels.batch, labels.sample))
        time_min, clock_s = (nan if times is None else times[row] for times in (labels.time_min, labels.clock_s))
        if sample and self._ids_match and id_key(sample) not in self._holders and not labels.fraction_min(row):
            clock_s = nan  # among ids that match, this one is a slip, and the clock beside it may be the injection's
        return batch, sample, float(time_min), float(clock_s)

    def batch_of(self, row: int) -> str:
        batch, sample, time_min, clock_s = self._cells(row)
        holders = self._holders.get(id_key(sample), [])
        if batch:
            found = [batch] if batch in self.batches else self._spellings.get(id_key(batch), [])
        elif names_pool(sample) and not holders and not self._labels.fraction_min(row):
            found = list(self.batches)  # a pool is sampled after its batch, so the clock says nothing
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
        is_pool = names_pool(name) and not any(sample.record for sample in namesakes)  # unless it was itself scanned
        if is_pool or (self._labels.fraction_min(row) and not (name and self._fractions_are_marked)):
            sample = self._collected(row, batch, timeline)
            return Place(row, batch, sample, True, *timeline.scan_of(sample, self._tolerance_min))
        if self._labels.fraction_min(row) and not namesakes:
            raise Unplaced(f"no sample of that id was marked or scanned in batch {batch.name}, though the others were")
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

    def _collected(self, row: int, batch: Batch, timeline: Timeline) -> DrawnSample:
        _, name, time_min, clock_s = self._cells(row)
        if half_min := self._labels.fraction_min(row) / 2:
            time_min = timeline.minutes_at(_dated(clock_s, batch)) if isnan(time_min) else time_min
            spans: tuple[tuple[float, float], ...] = ((round(time_min - half_min, 6), round(time_min + half_min, 6)),)
        else:
            spans = _pool_spans_min(self.batches[batch.name])
        from_min, to_min = spans[0][0], spans[-1][1]
        if not timeline.covers(from_min, to_min, self._tolerance_min):
            raise Unplaced(f"the scans of batch {batch.name} do not cover all of that time")
        return DrawnSample(name or f"from {from_min:.1f} to {to_min:.1f} min", (from_min + to_min) / 2, None, spans)


def _pool_spans_min(listed: queries.Listed) -> tuple[tuple[float, float], ...]:
    """When the pool passed the cell. Where elucut did not command the valve, the operator's marks say."""
    batch, summary = listed.batch, listed.summary
    marked = (summary.marked_start_min, summary.marked_stop_min)
    spans = summary.collected_min if batch.mode == "control" else (marked,)
    rules = batch.rules or (batch.settings["cut"] and CutRules(**batch.settings["cut"]))
    delay_min = rules.delay_at_s() / 60 if rules else 0
    closed = [(start, stop) for start, stop in spans if start is not None and stop is not None and start < stop]
    if not closed or len(closed) < len(spans):
        raise Unplaced(f'the journal has no finished pool for batch {batch.name}; give its "from_min" and "to_min"')
    return tuple((start - delay_min, stop - delay_min) for start, stop in closed)


def _dated(clock_s: float, batch: Batch) -> float:
    """A time without a date is the first such in the batch."""
    if is_dated(np.array([clock_s])):
        return clock_s
    earliest_s = batch.started - 60 * CLOCK_SLACK_MIN
    return float(earliest_s + (clock_s - time_of_day_s(np.array([earliest_s]))[0]) % DAY_S)
