"""What a journal knows of its archives, and reading it together with them."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from models.errors import InputError, listed
from monitor.journal.chain import Gap, unpack_gaps
from monitor.journal.entries import Archive, Moved, decode
from monitor.journal.store import Kind, opened, seal_of

SEAL_NAMED = "CASE WHEN json_valid(body) THEN json_extract(body, '$.seal') END"


def archivings(db: sqlite3.Connection) -> list[Archive]:
    """Every act of archiving, oldest first."""
    rows = db.execute("SELECT body FROM records WHERE kind = ? ORDER BY number", (Kind.ARCHIVE,))
    return [decode(Archive, body) for (body,) in rows]


def by_seal(db: sqlite3.Connection) -> dict[str, Archive]:
    """Each archive once, at the place where it was last seen."""
    return {archive.seal: archive for archive in archivings(db)}


def moved(db: sqlite3.Connection, batch: str) -> tuple[Moved, list[Gap]] | None:
    query = "SELECT body, data FROM records WHERE batch = ? AND kind = ? ORDER BY number"
    found = db.execute(query, (batch, Kind.MOVED)).fetchone()
    return (decode(Moved, found[0]), unpack_gaps(found[1])) if found else None


def archived(db: sqlite3.Connection) -> dict[str, Archive]:
    """The archive of each batch that has one. A claim that names no known archive is for `verify` to report."""
    known = by_seal(db)
    rows = db.execute(f"SELECT batch, {SEAL_NAMED} FROM records WHERE kind = ? ORDER BY number", (Kind.MOVED,))
    found: dict[str, Archive] = {}
    for batch, seal in rows:
        if seal in known:
            found.setdefault(batch, known[seal])
    return found


def out_of_reach(db: sqlite3.Connection, batch: str) -> Moved | None:
    """Where a batch's scans went, unless this connection can still read them."""
    found = moved(db, batch)
    attached = {name for _, name, _ in db.execute("PRAGMA database_list")}
    return found[0] if found and _schema(found[0].seal) not in attached else None


def whereabouts(db: sqlite3.Connection, batches: Sequence[str]) -> list[str]:
    """A sentence for each file that holds some of these batches."""
    homes = archived(db)
    held: dict[str, list[str]] = {}
    for batch in batches:
        held.setdefault(homes[batch].file if batch in homes else "a file that is not on record", []).append(batch)
    return [
        f"the scans of batch{'es' if len(names) > 1 else ''} {listed(names)} are archived in {file}"
        for file, names in held.items()
    ]


def require_scans(db: sqlite3.Connection, *batches: str) -> None:
    """Ask after reading them: an archiving may begin at any time, but it says so before it removes any."""
    if gone := [batch for batch in batches if out_of_reach(db, batch)]:
        raise InputError(
            f"{'; '.join(whereabouts(db, gone))}. Give the archive as well as the journal (to `elucut batch`, "
            "with --archive), or in its place"
        )


@contextmanager
def opened_with(journal: Path, archives: Sequence[Path]) -> Iterator[sqlite3.Connection]:
    """The journal as if these archives' scans had never left it. What is appended goes into the journal alone."""
    with opened(journal) as db:
        parts = ["SELECT * FROM main.records"]
        files = {_own_seal(db, file): file for file in archives}
        if len(files) > (most := db.getlimit(sqlite3.SQLITE_LIMIT_ATTACHED)):
            raise InputError(f"{len(files)} archives were given, but a journal can be read with {most} at a time")
        for seal, file in files.items():
            db.execute(f"ATTACH ? AS {_schema(seal)}", (f"file:{quote(str(file))}?mode=ro",))
            # The plus signs leave the choice of index to whatever query is put to the view.
            parts.append(f"""
                SELECT * FROM {_schema(seal)}.records
                WHERE +kind = '{Kind.SCAN}' AND +number NOT IN (SELECT number FROM main.records)
                AND +batch IN (SELECT batch FROM main.records WHERE kind = '{Kind.MOVED}' AND {SEAL_NAMED} = '{seal}')
            """)
        if files:
            db.execute(f"CREATE TEMP VIEW records AS {' UNION ALL '.join(parts)}")
        yield db


def _own_seal(db: sqlite3.Connection, file: Path) -> str:
    with opened(file) as archive:
        seal = seal_of(archive)
    known = by_seal(db)
    if seal is None or seal not in known:
        files = listed(archive.file for archive in known.values()) or "none"
        raise InputError(f"{file} is not an archive of this journal, which has {files}")
    return seal


def _schema(seal: str) -> str:
    return f"archive_{seal}"
