"""Writing an archive: a copy of some batches, with all that they refer to, that ends in a seal."""

import errno
import os
import secrets
import shutil
import sqlite3
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from glob import escape
from pathlib import Path

from models.errors import InputError
from monitor.journal.chain import Chain, Gap, pack_gaps
from monitor.journal.store import SCHEMA, Kind, Record, append, sync
from monitor.journal.verify import Progress, extent

SHARED_KINDS = (Kind.MODEL, Kind.AXIS, Kind.EVENT, Kind.AGREEMENT)  # of no batch, but a batch may look back to them
OF_A_BATCH = "number IN (SELECT number FROM records WHERE batch = ?)"  # comes in order, with no sorting of spectra
SHARED = f"batch IS NULL AND kind IN ({', '.join('?' * len(SHARED_KINDS))}) AND number < ?"
ANY_WRITER = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """Give a file to write, which takes the target's name only if all goes well, and never from another file."""
    target.parent.mkdir(parents=True, exist_ok=True)
    _discard_drafts(target)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        yield draft
        _rename_unless_taken(draft, target)
    finally:
        with suppress(OSError):
            draft.unlink()


def _discard_drafts(target: Path) -> None:
    """Those of a command that was killed."""
    for draft in target.parent.glob(f".{escape(target.name)}.*.part"):
        with suppress(OSError):
            draft.unlink()


def _rename_unless_taken(draft: Path, target: Path) -> None:
    try:
        os.link(draft, target)
    except OSError:  # the name is taken, or the disk knows no links, as on a FAT stick
        if os.path.lexists(target):
            raise FileExistsError(
                errno.EEXIST, "it appeared meanwhile, and is never overwritten", str(target)
            ) from None
        draft.rename(target)


def write_archive(db: sqlite3.Connection, batches: Sequence[str], who: str, draft: Path, progress: Progress) -> None:
    """The journal is read a batch at a time, since its log cannot be emptied while it is being read."""
    _check_room(db, batches, draft.parent)
    try:
        with closing(sqlite3.connect(draft, isolation_level=None)) as copy:
            copy.executescript(f"PRAGMA journal_mode = MEMORY; {SCHEMA} BEGIN;")  # a draft that fails is thrown away

            def take(which: str, *values: object) -> None:
                rows = db.execute(f"SELECT * FROM records WHERE {which}", values)
                copy.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

            take(SHARED, *SHARED_KINDS, max(extent(db, batch)[1] for batch in batches))
            for done, batch in enumerate(batches):
                progress(f"copying batch {batch}", done / len(batches))
                take(f"{OF_A_BATCH} AND kind != ?", batch, Kind.MOVED)
            copy.execute("UPDATE head SET (number, hash) = (SELECT max(number), hash FROM records)")
            copy.commit()
            append(copy, [Record(time.time(), None, Kind.SEAL, who, pack_gaps(_gaps(Chain(db), copy)))])
    except sqlite3.OperationalError as error:
        raise InputError(
            f"the archive could not be written in {draft.parent}: {error}. Nothing was moved. "
            "Check that disk's space and the folder's permissions"
        ) from None
    sync(draft)


def secure(archive: Path) -> None:
    """Before anything relies on it: on the disk, under its name, and safe from a slip of the hand."""
    _discard_drafts(archive)
    with suppress(OSError):  # not every disk has permissions
        archive.chmod(archive.stat().st_mode & ~ANY_WRITER)
    for path in archive, *archive.parents:
        sync(path)


def _gaps(chain: Chain, copy: sqlite3.Connection) -> Iterator[Gap]:
    expected = 1
    for (number,) in copy.execute("SELECT number FROM records ORDER BY number"):
        if number != expected:
            yield chain.gap(expected, number - 1)
        expected = number + 1


def _check_room(db: sqlite3.Connection, batches: Sequence[str], folder: Path) -> None:
    """The folder may be on the service's own disk, which must not be filled to find that out."""
    query = "SELECT total(length(body) + length(data)) FROM records WHERE batch = ?"
    needed_mb = 1.1 * sum(db.execute(query, (batch,)).fetchone()[0] for batch in batches) / 1e6
    if needed_mb > (free_mb := shutil.disk_usage(folder).free / 1e6):
        raise InputError(
            f"the archive needs about {needed_mb:,.1f} MB, but {folder} has {free_mb:,.1f} MB free. Nothing was moved. "
            "Choose another disk, or fewer batches"
        )
