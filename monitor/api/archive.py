"""Moving finished batches' scans from the journal to an archive.

The order is what keeps them safe: copy, sync, verify the copy, put the act on record, and only then remove. Every step
can be told from the files alone, so the same command takes up where one that was killed left off.
"""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path

from models.errors import InputError, listed
from monitor.api.notes import taking_notes
from monitor.journal import archives, queries, store
from monitor.journal.entries import Archive, encode
from monitor.journal.pruning import is_pruned, prune, shrink
from monitor.journal.sealing import drafting, secure, write_archive
from monitor.journal.verify import Progress, batch_problems
from monitor.journal.verify_archives import verify_archive

PROBLEMS_TOLD = 3


@dataclass(frozen=True)
class Archived:
    archive: Archive | None  # None if there was nothing to move
    notes: Sequence[str]


def archive_batches(
    db: sqlite3.Connection,
    names: Sequence[str],
    before: datetime | None,
    output: Path,
    who: str,
    progress: Progress = lambda *_: None,
) -> Archived:
    """Those named, and those that ended before a time. With neither, only finish with an archive that exists."""
    store.refuse_archive(db)
    if output.suffix not in store.SUFFIXES or output.is_dir():
        raise InputError(f"{output} cannot be an archive's name: give a file that ends in .sqlite")
    file, asked = output.resolve(), _choose(db, names, before)
    homes = archives.archived(db)
    wanted = [batch for batch in asked if batch not in homes]
    with taking_notes() as notes:
        elsewhere = [batch for batch in names if batch in homes and homes[batch].file != str(file)]
        notes += [f"Nothing to move: {text}" for text in archives.whereabouts(db, elsewhere)]
        notes += _unfinished_elsewhere(db, homes, file)
        if file.exists():
            notes += _take_up(db, file, asked, wanted, progress)
        elif wanted:
            _write(db, wanted, who, file, progress)
        elif names or before:
            return Archived(None, notes)
        else:
            raise InputError("say which batches to archive: name them, or give --before DATE")
        secure(file)
        archive = _move(db, file, who, progress)
    if not store.can_shrink(db):
        notes.append(
            "This journal's file is of an older kind that cannot shrink, but new scans will fill the room that is now "
            "free in it. To get the room back, restore a `batch backup`: the copy is compact, and can shrink"
        )
    return Archived(archive, notes)


def _choose(db: sqlite3.Connection, names: Sequence[str], before: datetime | None) -> list[str]:
    ended = queries.ends(db)
    for name in names:
        if name not in ended:
            queries.find(db, name)
            raise InputError(f"batch {name} is still open: it can be archived once it has ended")
    return [name for name, ended_s in ended.items() if name in names or (before and ended_s < before.timestamp())]


def _unfinished_elsewhere(db: sqlite3.Connection, homes: dict[str, Archive], file: Path) -> list[str]:
    files = {archive.file for batch, archive in homes.items() if not is_pruned(db, batch)} - {str(file)}
    return [f"An earlier move was cut short. To finish it: elucut batch archive -o {other}" for other in sorted(files)]


def _write(db: sqlite3.Connection, batches: Sequence[str], who: str, file: Path, progress: Progress) -> None:
    """A batch that does not verify stays, or the copy would take a hole in it for a gap of its own."""
    for done, batch in enumerate(batches):
        progress(f"checking batch {batch}", done / len(batches))
        _insist(f"batch {batch}", list(islice(batch_problems(db, batch), PROBLEMS_TOLD)))
    with drafting(file) as draft:
        write_archive(db, batches, who, draft, progress)
        _insist("the copy", verify_archive(db, draft, progress, batches).problems)


def _insist(what: str, problems: Sequence[str]) -> None:
    if problems:
        raise InputError(
            f"{what} does not verify: {'; '.join(problems[:PROBLEMS_TOLD])}. Nothing was moved. If `elucut batch "
            "verify` finds the same in the journal, archive only the batches that it passes; if not, try another disk"
        )


def _take_up(
    db: sqlite3.Connection, file: Path, asked: Sequence[str], wanted: Sequence[str], progress: Progress
) -> list[str]:
    """Accept an existing file only as this journal's own archive, whole, and of the batches that are asked for."""
    refusal = f"{file} exists already, and is never overwritten or added to: choose another name"
    try:
        with store.opened(file) as archive:
            held = set(queries.batch_names(archive) if store.seal_of(archive) else ())
    except InputError:
        raise InputError(refusal) from None
    others = [batch for batch in wanted if batch not in held]
    if not held or (others and all(is_pruned(db, batch) for batch in held.intersection(asked))):
        raise InputError(refusal)
    if problems := verify_archive(db, file, progress, sorted(held)).problems:
        raise InputError(f"{refusal}. It is not a sound archive of this journal: {problems[0]}")
    return [f"{file} was written without {listed(others)}: archive those under another name"] if others else []


def _move(db: sqlite3.Connection, file: Path, who: str, progress: Progress) -> Archive:
    with store.opened(file) as copy, _resumable(file):
        seal, batches = store.seal_of(copy) or "", queries.names_in_order(copy)
        archive = archives.by_seal(db).get(seal)
        if not archive or archive.file != str(file):
            archive = Archive(time.time(), who, tuple(batches), str(file), seal)
            store.append(db, [store.Record(archive.time, None, store.Kind.ARCHIVE, encode(archive))])
        for done, batch in enumerate(batches):
            progress(f"moving batch {batch}", done / len(batches))
            if not is_pruned(db, batch):
                prune(db, copy, seal, batch)
        shrink(db)
    return archive


@contextmanager
def _resumable(file: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, InputError) as error:
        remedy = "" if isinstance(error, InputError) else " The journal's disk must be writable and have 10 MB free."
        raise InputError(
            f"{file} is written and verified, but not all its scans have left the journal: {error}.{remedy} "
            "Nothing is lost: run the command again to finish"
        ) from None
