"""Following the chain through a file that holds only a part of it.

A record keeps its number and its hash in whichever file it lies. Where some are elsewhere the file has a gap, and a
record of its own vouches for that: in a journal each archived batch's MOVED record, in an archive its SEAL. A gap names
the hash on either side, so nothing next to it can change unnoticed, and only the true records can ever fill it.
"""

import sqlite3
import struct
from bisect import bisect_left
from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from models.language import tr
from monitor.journal.store import Kind, Record, link

LONGEST_RUN = 200  # of scans. A run leaves the journal in one commit, for which the service may have to wait.
GAP = struct.Struct("<2q33p33p")
VOUCHER = f"""
SELECT number FROM records WHERE kind = '{Kind.SEAL}' UNION ALL
SELECT number FROM records WHERE kind = '{Kind.MOVED}' AND batch = (
    SELECT batch FROM records WHERE kind = '{Kind.BATCH}' AND number <= ? ORDER BY number DESC LIMIT 1
)
"""


class Gap(NamedTuple):
    first: int
    last: int
    before: bytes  # the hash of the record before the first
    after: bytes  # that of the last


def pack_gaps(gaps: Iterable[Gap]) -> bytes:
    return b"".join(GAP.pack(*gap) for gap in gaps)


def unpack_gaps(data: object) -> list[Gap]:
    """Damaged data vouch for nothing."""
    whole = data if isinstance(data, bytes) and len(data) % GAP.size == 0 else b""
    return list(map(Gap._make, GAP.iter_unpack(whole)))


class Chain:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._vouched_by = lru_cache(maxsize=1)(self._read_gaps)  # a walk needs one batch's gaps at a time

    def hash_of(self, number: int) -> bytes:
        """Of a record that is here or that ends a gap. Any other has none, like the one before the first."""
        if found := self._db.execute("SELECT CAST(hash AS BLOB) FROM records WHERE number = ?", (number,)).fetchone():
            return bytes(found[0])
        return next((gap.after for gap in self._gaps_ending(number, number)), b"")

    def gap(self, first: int, last: int) -> Gap:
        """What would stand for these records in a file that lacks them."""
        return Gap(first, last, self.hash_of(first - 1), self.hash_of(last))

    def scan_gaps(self, batch: str) -> list[Gap]:
        """What would stand for a batch's scans."""
        runs: list[tuple[int, int]] = []
        query = "SELECT number FROM records WHERE batch = ? AND kind = ? ORDER BY number"
        for (number,) in self._db.execute(query, (batch, Kind.SCAN)):
            continues = runs and runs[-1][1] == number - 1 and number - runs[-1][0] < LONGEST_RUN
            runs.append((runs.pop()[0] if continues else number, number))
        return [self.gap(*run) for run in runs]

    def problems(self, first: int, last: int) -> Iterator[str]:
        query = "SELECT number, hash, time, batch, kind, body, data FROM records WHERE number BETWEEN ? AND ?"
        expected = first
        previous: bytes | None = self.hash_of(first - 1)
        for number, digest, *fields in self._db.execute(f"{query} ORDER BY number", (first, last)):
            if number != expected:
                previous = yield from self._cross(expected, number - 1, previous)
            record = Record(*fields)
            if previous is not None and not _is_linked(previous, number, record, digest):
                what = (
                    tr("{kind}, batch {batch}", kind=record.kind, batch=record.batch) if record.batch else record.kind
                )
                yield tr("record {number} ({what}) has been altered", number=number, what=what)
            expected, previous = number + 1, digest
        if expected <= last:
            yield _missing(expected, last)

    def _cross(self, first: int, last: int, previous: bytes | None) -> Generator[str, None, bytes | None]:
        """Gaps must cover the absent records exactly. Gives the hash on their far side, if that is known."""
        for gap in self._gaps_ending(first, last):
            if gap.first < first:
                continue
            if gap.first > first:
                yield _missing(first, gap.first - 1)
            elif gap.before != previous:
                yield tr(
                    "record {number}, or the account of the archived records after it, has been altered",
                    number=first - 1,
                )
            first, previous = gap.last + 1, gap.after
        if first > last:
            return previous
        yield _missing(first, last)
        return None

    def _gaps_ending(self, first: int, last: int) -> Sequence[Gap]:
        voucher = self._db.execute(VOUCHER, (first,)).fetchone()
        gaps = self._vouched_by(voucher[0]) if voucher else []
        start, stop = (bisect_left(gaps, number, key=attrgetter("last")) for number in (first, last + 1))
        return gaps[start:stop]

    def _read_gaps(self, voucher: int) -> list[Gap]:
        return unpack_gaps(self._db.execute("SELECT data FROM records WHERE number = ?", (voucher,)).fetchone()[0])


def _is_linked(previous: bytes, number: int, record: Record, digest: bytes) -> bool:
    types_hold = isinstance(record.time, float) and isinstance(record.body, str) and isinstance(record.data, bytes)
    return types_hold and isinstance(previous, bytes) and link(previous, number, record) == digest


def _missing(first: int, last: int) -> str:
    if first == last:
        return tr("record {number} is missing", number=first)
    return tr("records {first} to {last} are missing", first=first, last=last)
