"""Which of a batch's scans stand, once new scans of a sample and an operator's rejections are taken into account."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

from models.cut import Reject
from models.cut.samples import SAMPLES_KEPT, namesake
from models.names import id_key
from monitor.journal import queries
from monitor.journal.entries import Batch, ScanEntry


@dataclass(frozen=True)
class ScannedSample:
    name: str
    drawn_s: float  # by its first scan
    records: tuple[int, ...]
    standing: int | None  # the latest of them, by preference a valid one. None if all were rejected.
    rejected: tuple[int, ...]


def scanned_samples(db: sqlite3.Connection, batch: Batch) -> list[ScannedSample]:
    if batch.settings["source"]["driver"] != "folder":  # a flow cell's scans are never repeated, and are far more
        return []
    rejected_up_to = {
        id_key(name): record
        for record, given in queries.inputs(db, batch.name)
        if isinstance(given, Reject)
        for name in given.samples
    }
    samples = []
    for scans in _by_sample(queries.scans(db, batch.name)):
        first = next(iter(scans.values()))
        name = first.sample or ""
        rejected = tuple(record for record in scans if record < rejected_up_to.get(id_key(name), 0))
        valid = {record: not (scan.reading or scan).fault for record, scan in scans.items() if record not in rejected}
        standing = max(reversed(valid), key=valid.__getitem__, default=None)
        samples.append(ScannedSample(name, first.drawn_s, tuple(scans), standing, rejected))
    return samples


def void_records(samples: Iterable[ScannedSample]) -> set[int]:
    """The scans that were rejected, or for which another stands."""
    return {record for sample in samples for record in sample.records if record != sample.standing}


def _by_sample(scans: Iterable[tuple[int, ScanEntry]]) -> list[dict[int, ScanEntry]]:
    """By name, as the rules of the cut tell them apart."""
    samples: list[dict[int, ScanEntry]] = []
    firsts: list[tuple[float, list[str]]] = []
    for record, scan in scans:
        key, recent = id_key(scan.sample or ""), firsts[-SAMPLES_KEPT:]
        if (number := namesake(recent, key, scan.time_s, scan.repeat)) is not None:
            samples[number - len(recent)][record] = scan
        elif key:
            samples.append({record: scan})
            firsts.append((scan.drawn_s, [key]))
    return samples
