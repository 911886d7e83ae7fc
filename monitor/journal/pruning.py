"""Taking archived scans out of a journal that is in use.

It goes in short commits, after any of which the journal verifies. Each gives its room back at once, so the work needs
only a few megabytes of the disk that it is meant to relieve.
"""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from models.errors import InputError
from monitor.journal import archives, queries
from monitor.journal.chain import LONGEST_RUN, Chain, Gap, pack_gaps
from monitor.journal.entries import Moved, encode
from monitor.journal.store import Kind, Record, append, can_shrink

PAGES_AT_ONCE = 500
LONGEST_LOG_PAGES = 2000
PATIENCE_S = 30.0
LOOK_EVERY_S = 0.05


def is_pruned(db: sqlite3.Connection, batch: str) -> bool:
    query = "SELECT 1 FROM records WHERE batch = ? AND kind = ?"
    return bool(archives.moved(db, batch)) and not db.execute(query, (batch, Kind.SCAN)).fetchone()


def prune(db: sqlite3.Connection, archive: sqlite3.Connection, seal: str, batch: str) -> None:
    """Remove just those scans that the archive holds, once the chain says where they are."""
    db.execute(f"PRAGMA busy_timeout = {1000 * PATIENCE_S:.0f}")
    db.execute("PRAGMA secure_delete = FAST")  # wiping the freed pages would write them all to the log
    gaps = Chain(archive).scan_gaps(batch)
    if not archives.moved(db, batch):
        at_line = queries.find(archive, batch).batch.settings["source"]["driver"] == "folder"
        entry = Moved(seal, tuple(queries.sample_names(archive, batch)) if at_line else ())
        append(db, [Record(time.time(), batch, Kind.MOVED, encode(entry), pack_gaps(gaps))])
    for some in _in_steps(gaps):
        with _taking_turns(db), db:
            db.execute("BEGIN IMMEDIATE")
            db.executemany("DELETE FROM records WHERE number BETWEEN ? AND ?", ((gap.first, gap.last) for gap in some))
        shrink(db)


def shrink(db: sqlite3.Connection) -> None:
    """Hand the free pages back to the disk. A file that cannot do so fills them with its next records."""
    while can_shrink(db) and db.execute("PRAGMA freelist_count").fetchone()[0]:
        with _taking_turns(db):
            db.executescript(f"BEGIN IMMEDIATE; PRAGMA incremental_vacuum({PAGES_AT_ONCE}); COMMIT;")


def _in_steps(gaps: Sequence[Gap]) -> Iterator[list[Gap]]:
    """A gap goes whole or not at all: the chain cannot be followed through half of one."""
    step: list[Gap] = []
    for gap in gaps:
        if sum(one.last - one.first + 1 for one in (*step, gap)) > LONGEST_RUN:
            yield step
            step = []
        step.append(gap)
    yield step


@contextmanager
def _taking_turns(db: sqlite3.Connection) -> Iterator[None]:
    """SQLite keeps no queue for its lock, so the service gets in only if it is left free for as long as it was held."""
    began = time.monotonic()
    yield
    time.sleep(min(time.monotonic() - began, LOOK_EVERY_S))
    _empty_log(db)


def _empty_log(db: sqlite3.Connection) -> None:
    """While someone reads the journal as it was, all that is changed piles up in its log."""
    deadline = time.monotonic() + PATIENCE_S
    while True:
        _, logged, emptied = db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        if logged < LONGEST_LOG_PAGES or emptied == logged:
            return
        if time.monotonic() > deadline:
            raise InputError("another command has long been reading the journal, and until it ends no room comes free")
        time.sleep(LOOK_EVERY_S)
