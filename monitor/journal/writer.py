"""Writes the journal from a thread of its own, so that a slow, full or failing disk cannot hold up a decision."""

import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from models.errors import InputError
from models.reasons import Reason, Why
from monitor.journal.reserve import Reserve, Unwritten
from monitor.journal.store import BEHIND_MARK, Kind, Record, append, connect

BACKLOG_LIMIT_BYTES = 20_000_000
RETRY_S = 0.5
STALLED_AFTER_S = 2.0


class Writer:
    """What the disk has not taken waits in memory, and all but the scans in the reserve too.

    Past a limit scans are dropped, but never events or commands.
    """

    def __init__(
        self, state_dir: Path, on_commit: Callable[[], None], reserve: Reserve, left: Unwritten | None = None
    ) -> None:
        """What an earlier service has `left` in the reserve goes into the journal with the first write."""
        self.submitted = self.committed = 0  # tickets: each `write` gets the next number
        self._state_dir, self._on_commit = state_dir, on_commit
        self._db: sqlite3.Connection | None = None
        self._reserve, self._mark = reserve, state_dir / BEHIND_MARK
        self._changed = threading.Condition()
        self._records = list(left.records if left else ())
        self._checkpoint, self._event_seq = "", 0
        # How many of the records, scans apart, are in the reserve, and up to which event.
        self._reserved, self._reserved_seq = len(self._records), left.event_seq if left else 0
        self._lost_scans: set[str] = set()
        self._backlog_bytes, self._owed_since = 0, 0.0
        self._error, self._attempts = "", 0
        self._closing, self._hurry, self._dropped = False, left is not None, False
        self._thread = threading.Thread(target=self._work, name="journal", daemon=True)
        self._thread.start()

    def write(self, records: Sequence[Record], checkpoint: str, event_seq: int) -> int:
        with self._changed:
            if self.committed == self.submitted:
                self._owed_since = time.monotonic()
            for record in records:
                if record.kind is Kind.SCAN and self._backlog_bytes > BACKLOG_LIMIT_BYTES:
                    self._lost_scans.update(_scanned([record]))
                else:
                    self._records.append(record)
                    self._backlog_bytes += _size(record)
            self._checkpoint, self._event_seq = checkpoint, event_seq
            self.submitted += 1
            self._changed.notify_all()
            return self.submitted

    def wait(self, ticket: int, timeout_s: float) -> bool:
        """Whether that write is on disk. A disk that is known to be in trouble is not waited for."""
        with self._changed:
            self._changed.wait_for(lambda: self.committed >= ticket or self.trouble, timeout_s)
            return self.committed >= ticket

    @property
    def trouble(self) -> Reason | None:
        stalled = self.committed < self.submitted and time.monotonic() - self._owed_since > STALLED_AFTER_S
        return Why.QUOTED(text=self._error) if self._error else Why.DISK_SILENT() if stalled else None

    @property
    def has_saved_all(self) -> bool:
        """But for losses that were told while the service ran."""
        return not (self._records or self._dropped)

    def take_losses(self) -> tuple[str, ...]:
        """The batches that have lost scans since this was last asked."""
        with self._changed:
            lost, self._lost_scans = tuple(sorted(self._lost_scans)), set()
        return lost

    def insist(self, timeout_s: float) -> bool:
        """Before the service stops: try again at once, with room from the reserve."""
        with self._changed:
            self._hurry, attempts = True, self._attempts
            self._changed.notify_all()
            self._changed.wait_for(lambda: self.committed == self.submitted or self._attempts > attempts, timeout_s)
            return self.committed == self.submitted

    def drop_scans(self) -> None:
        with self._changed:
            self._lost_scans.update(_scanned(self._records))
            self._dropped = bool(self._lost_scans)
            self._records = [record for record in self._records if record.kind is not Kind.SCAN]

    def close(self, timeout_s: float) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._thread.join(timeout_s)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.committed < self.submitted or self._closing)
                if self.committed == self.submitted:
                    break
                ticket, records, checkpoint, event_seq = (
                    self.submitted,
                    self._records[:],
                    self._checkpoint,
                    self._event_seq,
                )
            try:
                self._db = self._db or connect(self._state_dir)
                append(self._db, records, checkpoint)
            except (sqlite3.Error, InputError) as error:
                self._keep_in_reserve(records, checkpoint, event_seq)
                self._fall_behind(error)
            else:
                self._catch_up(ticket, records)
        if self._db:
            self._db.close()

    def _keep_in_reserve(self, records: list[Record], checkpoint: str, event_seq: int) -> None:
        if records:
            with suppress(OSError):  # an empty file fits even on a full disk
                self._mark.touch()
        others = [record for record in records if record.kind is not Kind.SCAN]
        if len(others) > self._reserved and event_seq > self._reserved_seq:
            scanned = [*_scanned(records), *self._lost_scans]
            waiting = Unwritten(
                event_seq=event_seq, checkpoint=checkpoint, records=others[self._reserved :], scanned=scanned
            )
            if self._reserve.keep(waiting):
                self._reserved, self._reserved_seq = len(others), event_seq

    def _fall_behind(self, error: Exception) -> None:
        with self._changed:
            self._error, self._attempts = str(error), self._attempts + 1
            self._changed.notify_all()
            hurry, self._hurry = self._changed.wait_for(lambda: self._hurry, RETRY_S), False
        if hurry:
            self._reserve.give_room()

    def _catch_up(self, ticket: int, records: list[Record]) -> None:
        if self._error or not self.committed:
            with suppress(OSError):
                self._mark.unlink()
            self._reserve.renew()
        with self._changed:
            written = set(map(id, records))
            self._records = [record for record in self._records if id(record) not in written]
            self._backlog_bytes, self._reserved = sum(map(_size, self._records)), 0
            self.committed, self._error, self._owed_since = ticket, "", time.monotonic()
            self._changed.notify_all()
        self._on_commit()


def _scanned(records: Sequence[Record]) -> set[str]:
    return {record.batch for record in records if record.kind is Kind.SCAN and record.batch}


def _size(record: Record) -> int:
    return len(record.body) + len(record.data)
