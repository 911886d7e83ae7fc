"""Checking archives against their journal: that each is whole, and is the very one that the journal speaks of."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from models.errors import InputError
from monitor.journal import archives
from monitor.journal.chain import Chain
from monitor.journal.entries import Archive
from monitor.journal.store import SUFFIXES, Kind, opened, seal_of
from monitor.journal.verify import MOST_PROBLEMS, Progress, Verification, verify


@dataclass(frozen=True)
class CheckedArchive:
    file: Path
    batches: Sequence[str]
    problems: list[str]
    verification: Verification | None = None  # None if the file is not there, or is not the archive

    @property
    def is_absent(self) -> bool:
        return not (self.verification or self.problems)


def verify_archives(
    db: sqlite3.Connection, name: str | None, places: Sequence[Path], progress: Progress
) -> list[CheckedArchive]:
    """That of one batch, or all. Each is looked for among the `places`, and then where it was last seen."""
    known, offered = archives.by_seal(db), dict(_sealed_files(places))
    checked = [
        CheckedArchive(place, [], ["it is not an archive of this journal"])
        for place in places
        if not place.is_dir() and _seal(place) not in known
    ]
    held: dict[str, list[str]] = {}
    for batch, archive in archives.archived(db).items():
        if name in (None, batch):
            held.setdefault(archive.seal, []).append(batch)
    for seal, batches in held.items():
        file = offered.get(seal) or _namesake(known[seal], places)
        if not os.access(file, os.R_OK):
            checked.append(CheckedArchive(file, batches, []))
        elif _seal(file) != seal:
            problem = f"it is damaged, or is not the archive that was written, whose seal is {seal}"
            checked.append(CheckedArchive(file, batches, [problem]))
        else:
            checked.append(verify_archive(db, file, progress, batches, name))
    return checked


def verify_archive(
    db: sqlite3.Connection, file: Path, progress: Progress, expected: Sequence[str], name: str | None = None
) -> CheckedArchive:
    """In itself, and as the part of this journal's chain that holds the `expected` batches."""
    try:
        with opened(file) as archive:
            verification = verify(archive, name, progress)
            problems = verification.problems or list(islice(_mismatches(db, archive, expected), MOST_PROBLEMS))
    except InputError as error:
        return CheckedArchive(file, expected, [str(error)])
    return CheckedArchive(file, expected, problems, verification)


def _mismatches(db: sqlite3.Connection, archive: sqlite3.Connection, batches: Sequence[str]) -> Iterator[str]:
    """Its scans must fill the journal's gaps exactly, and every other record must be the journal's own."""
    journal, copy = Chain(db), Chain(archive)
    for batch in batches:
        claim = archives.moved(db, batch)
        if copy.scan_gaps(batch) != (claim[1] if claim else journal.scan_gaps(batch)):
            yield f"its scans of batch {batch} are not the journal's"
        rows = archive.execute("SELECT number FROM records WHERE batch = ? AND kind != ?", (batch, Kind.SCAN))
        yield from _strangers(journal, copy, rows)
    rows = archive.execute("SELECT number FROM records WHERE batch IS NULL AND kind != ?", (Kind.SEAL,))
    yield from _strangers(journal, copy, rows)


def _strangers(journal: Chain, copy: Chain, rows: sqlite3.Cursor) -> Iterator[str]:
    return (f"its record {at} is not the journal's" for (at,) in rows if copy.hash_of(at) != journal.hash_of(at))


def _sealed_files(places: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    for place in places:
        files = sorted(file for file in place.iterdir() if file.suffix in SUFFIXES) if place.is_dir() else [place]
        yield from ((seal, file) for file in files if (seal := _seal(file)))


def _namesake(archive: Archive, places: Sequence[Path]) -> Path:
    """A file that only bears its name must not pass for an archive that is away."""
    last_seen = Path(archive.file)
    return next((file for place in places if (file := place / last_seen.name).is_file()), last_seen)


def _seal(file: Path) -> str | None:
    with suppress(InputError), opened(file) as archive:
        return seal_of(archive)
    return None
