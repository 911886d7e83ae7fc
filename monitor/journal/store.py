"""The journal's SQLite file: its schema, and the chain that links each record to the one before."""

import errno
import hashlib
import os
import sqlite3
import struct
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from enum import StrEnum
from pathlib import Path

from pydantic import ValidationError

from models.errors import InputError

FILE_NAME = "journal.sqlite"
SUFFIXES = (".sqlite", ".db")  # by which a journal or an archive is told from other files
FORMAT_VERSION = 2
IDLE_SCANS_KEPT = 1000
BEHIND_MARK = "journal-behind"  # a file beside the journal, while records wait that the disk has not taken

SCHEMA = f"""
BEGIN;
CREATE TABLE records (
    number INTEGER PRIMARY KEY, time REAL NOT NULL, batch TEXT, kind TEXT NOT NULL,
    body TEXT NOT NULL, hash BLOB NOT NULL, data BLOB NOT NULL
);
CREATE INDEX records_by_kind ON records (kind);
CREATE INDEX records_by_batch ON records (batch, kind);
CREATE TABLE idle_scans (number INTEGER PRIMARY KEY, time REAL NOT NULL, body TEXT NOT NULL, data BLOB NOT NULL);
CREATE TABLE head (number INTEGER NOT NULL, hash BLOB NOT NULL, checkpoint TEXT);
INSERT INTO head VALUES (0, x'', NULL);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Kind(StrEnum):
    """What a record holds; `entries` has the shape of each body."""

    MODEL = "model"
    AXIS = "axis"
    BATCH = "batch"
    SCAN = "scan"
    INPUT = "input"
    EVENT = "event"
    SUMMARY = "summary"
    ARCHIVE = "archive"
    MOVED = "moved"  # a batch's scans are in an archive; the data are the gaps that they leave
    SEAL = "seal"  # ends an archive; the body says who wrote it, and the data are its gaps
    RESULT = "result"
    AGREEMENT = "agreement"
    USER = "user"


@dataclass(frozen=True)
class Record:
    time: float  # by the wall clock, for people; no decision rests on it
    batch: str | None
    kind: Kind
    body: str
    data: bytes = b""


def link(previous_hash: bytes, number: int, record: Record) -> bytes:
    parts = (previous_hash, (record.batch or "").encode(), record.kind.encode(), record.body.encode(), record.data)
    lengths = struct.pack("<qd5q", number, record.time, *map(len, parts))
    return hashlib.sha256(b"".join((lengths, *parts))).digest()


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def can_shrink(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA auto_vacuum").fetchone()[0])


def file_of(db: sqlite3.Connection) -> Path:
    return Path(db.execute("PRAGMA database_list").fetchone()[2])


def seal_of(db: sqlite3.Connection) -> str | None:
    """The hash that vouches for all of an archive. A journal has none."""
    found = db.execute("SELECT lower(hex(hash)) FROM main.records WHERE kind = ?", (Kind.SEAL,)).fetchone()
    return str(found[0]) if found else None


def refuse_archive(db: sqlite3.Connection) -> None:
    if seal_of(db):
        raise InputError(f"{file_of(db)} is an archive, which can only be read: use the journal that it came from")


def connect(path: Path, *, create: bool = False, alone: bool = False) -> sqlite3.Connection:
    """Open a journal, given its file or the state folder that holds it. `alone`, it needs no room on the disk."""
    file = path / FILE_NAME if path.is_dir() else path
    log = Path(f"{file}-wal")
    # SQLite would take the file for a new one, and delete the log that holds the latest records.
    if log.exists() and log.stat().st_size and not (file.exists() and file.stat().st_size):
        raise InputError(
            f"{file} is empty or missing, but {log.name} beside it holds records. Nothing was touched. "
            "Keep a copy of the folder, then restore a backup into an empty one"
        )
    if not create and not file.exists():
        if file.suffix in SUFFIXES and file.name != FILE_NAME:
            raise InputError(f"{file}: there is no such file. Check the name, and that its disk is mounted")
        raise InputError(f"{file}: no journal here yet. `elucut run` starts one; check state_dir in the settings")
    db = sqlite3.connect(file.absolute(), isolation_level=None, check_same_thread=False, uri=True)  # for ATTACH
    try:
        if alone:
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
        version = format_of(db)
        if version == 0 and create:
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")  # so that archiving can give room back
            db.execute("PRAGMA journal_mode = WAL")  # readers and backups never hold up the service
            db.executescript(SCHEMA)
        elif not 1 <= version <= FORMAT_VERSION:
            remedy = "Upgrade elucut" if version > FORMAT_VERSION else "Is it the right file?"
            raise InputError(f"{file}: journal format {version}, but this elucut reads 1 to {FORMAT_VERSION}. {remedy}")
        db.execute("PRAGMA synchronous = FULL")  # a commit must outlive a power cut
    except BaseException:
        db.close()
        raise
    return db


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except ValidationError:
        raise InputError(f"{path}: a record of the journal is damaged. `elucut batch verify` says which") from None
    except sqlite3.Error as error:
        raise InputError(
            f"{path}: the journal cannot be used: {error}. Check the disk's space and the folder's permissions, "
            "or restore a backup"
        ) from None


@contextmanager
def opened(path: Path) -> Iterator[sqlite3.Connection]:
    with explained(path), closing(connect(path)) as db:
        yield db


def append(db: sqlite3.Connection, records: Sequence[Record], checkpoint: str | None = None) -> None:
    """Commit all or nothing. The head is read under the write lock, so other processes may append as well."""
    refuse_archive(db)
    with db:
        db.execute("BEGIN IMMEDIATE")
        number, digest = db.execute("SELECT number, hash FROM head").fetchone()
        for record in records:
            if record.kind is Kind.SCAN and record.batch is None:
                _keep_for_a_while(db, record)
                continue
            number += 1
            digest = link(digest, number, record)
            row = (number, record.time, record.batch, record.kind, record.body, digest, record.data)
            db.execute("INSERT INTO main.records VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        db.execute(
            "UPDATE head SET number = ?, hash = ?, checkpoint = coalesce(?, checkpoint)", (number, digest, checkpoint)
        )
        if checkpoint and format_of(db) < FORMAT_VERSION:  # only a service writes one, and so only it upgrades
            db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _keep_for_a_while(db: sqlite3.Connection, scan: Record) -> None:
    """Scans between batches only help to trace a fault, so they stay outside the chain and the oldest give way."""
    added = db.execute("INSERT INTO idle_scans VALUES (NULL, ?, ?, ?)", (scan.time, scan.body, scan.data))
    db.execute("DELETE FROM idle_scans WHERE number <= ? - ?", (added.lastrowid, IDLE_SCANS_KEPT))


def back_up(db: sqlite3.Connection, target: Path) -> None:
    """Write a consistent copy, also while the service runs. It is compact and can shrink, whatever the original."""
    if target.exists():
        raise InputError(f"{target} exists already. A backup never overwrites: choose another name")
    target.parent.mkdir(parents=True, exist_ok=True)
    if not can_shrink(db):
        db.execute("PRAGMA auto_vacuum = INCREMENTAL")  # which only the copy can take up
    db.execute("VACUUM INTO ?", (str(target.absolute()),))
    if not seal_of(db):  # with a log, an archive could not be read from a read-only disk
        with closing(sqlite3.connect(target)) as copy:
            copy.execute("PRAGMA journal_mode = WAL")
    sync(target)


def sync(path: Path) -> None:
    """Put a file or a folder on the disk and, where the system allows, have the next reading come from there."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
            if sys.platform == "linux":
                os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        finally:
            os.close(descriptor)
    except OSError as error:
        # Windows, network shares and read-only disks refuse the request itself. SQLite has synced what it wrote there.
        if error.errno not in (errno.EACCES, errno.EBADF, errno.EINVAL, errno.ENOTSUP, errno.EROFS):
            raise


def overlay(db: sqlite3.Connection, records: Sequence[Record], checkpoint: str) -> None:
    """Let this connection read the journal as if these had been appended, with no write to the disk."""
    db.executescript("""
        PRAGMA temp_store = MEMORY;
        CREATE TEMP TABLE head AS SELECT * FROM main.head;
        CREATE TEMP TABLE waiting AS SELECT * FROM main.records LIMIT 0;
        CREATE TEMP VIEW records AS SELECT * FROM main.records UNION ALL SELECT * FROM waiting;
    """)
    db.execute("UPDATE temp.head SET checkpoint = ?", (checkpoint,))
    (last,) = db.execute("SELECT number FROM head").fetchone()
    rows = ((number, *astuple(record)) for number, record in enumerate(records, last + 1))
    db.executemany("INSERT INTO waiting (number, time, batch, kind, body, data) VALUES (?, ?, ?, ?, ?, ?)", rows)
