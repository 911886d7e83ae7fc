"""Questions put to the journal. Each reads only the records that it needs."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from models.cut import Input
from models.errors import InputError
from models.inference.model import Model, parse_model
from models.spectrum import Floats, Spectrum
from monitor.journal.checkpoint import Checkpoint
from monitor.journal.entries import (
    Agreement,
    Batch,
    Entry,
    EventEntry,
    Result,
    ScanEntry,
    Summary,
    decode,
    decode_input,
    unpack_absorbance,
    unpack_axis,
)
from monitor.journal.migrations import checkpoint_from_1
from monitor.journal.store import Kind


@dataclass(frozen=True)
class Listed:
    batch: Batch
    summary: Summary


def checkpoint(db: sqlite3.Connection) -> Checkpoint | None:
    body, version = db.execute("SELECT checkpoint, user_version FROM head, pragma_user_version").fetchone()
    if body and version == 1:
        saved = json.loads(body)
        origin_s = sum(batch.origin_s for batch in _entries(db, Batch, Kind.BATCH, saved["batch"]))
        return Checkpoint.model_validate(checkpoint_from_1(saved, origin_s))
    return Checkpoint.model_validate_json(body) if body else None


def batches(db: sqlite3.Connection, latest: int = -1) -> list[Listed]:
    """Oldest first: all of them, or only the latest few."""
    rows = db.execute("SELECT body FROM records WHERE kind = ? ORDER BY number DESC LIMIT ?", (Kind.BATCH, latest))
    return [_listed(db, decode(Batch, body)) for (body,) in reversed(rows.fetchall())]


def find(db: sqlite3.Connection, name: str | None) -> Listed:
    """The batch of that name, or without one the latest."""
    found = batches(db, 1) if name is None else [_listed(db, batch) for batch in _entries(db, Batch, Kind.BATCH, name)]
    if not found:
        likely = get_close_matches(name or "", batch_names(db), n=1)
        remedy = f"did you mean {likely[0]}?" if likely else "`elucut batch list` shows what it has"
        raise InputError(f"the journal has no batch{f' {name}' if name else ''}: {remedy}")
    return found[0]


def batch_names(db: sqlite3.Connection) -> set[str]:
    return set(names_in_order(db))


def names_in_order(db: sqlite3.Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT batch FROM records WHERE kind = ? ORDER BY number", (Kind.BATCH,))]


def ends(db: sqlite3.Connection) -> dict[str, float]:
    """When each finished batch ended, by the wall clock. Oldest first."""
    rows = db.execute("SELECT batch, body FROM records WHERE kind = ? ORDER BY number", (Kind.SUMMARY,))
    return {name: ended for name, body in rows if (ended := decode(Summary, body).ended) is not None}


def events(db: sqlite3.Connection, batch: str) -> list[EventEntry]:
    return _entries(db, EventEntry, Kind.EVENT, batch)


def latest_events(db: sqlite3.Connection, count: int) -> list[EventEntry]:
    rows = db.execute("SELECT body FROM records WHERE kind = ? ORDER BY number DESC LIMIT ?", (Kind.EVENT, count))
    return [decode(EventEntry, body) for (body,) in reversed(rows.fetchall())]


def events_of_kind(db: sqlite3.Connection, kind: str, batch: str | None = None) -> list[EventEntry]:
    """Of one batch, or of the whole journal."""
    which = "batch = ?" if batch else "? IS NULL"
    query = f"SELECT body FROM records WHERE kind = ? AND json_extract(body, '$.kind') = ? AND {which}"
    return [decode(EventEntry, body) for (body,) in db.execute(query, (Kind.EVENT, kind, batch))]


def scans(db: sqlite3.Connection, batch: str, after: int = 0, limit: int = -1) -> list[tuple[int, ScanEntry]]:
    """Scans without their spectra, each with its record's number, from which a later call can carry on.

    An archived batch has none here: see `archives.require_scans`.
    """
    rows = db.execute(
        "SELECT number, body FROM records WHERE batch = ? AND kind = ? AND number > ? ORDER BY number LIMIT ?",
        (batch, Kind.SCAN, after, limit),
    )
    return [(number, decode(ScanEntry, body)) for number, body in rows]


def inputs(db: sqlite3.Connection, batch: str) -> list[tuple[int, Input]]:
    """All that the rules were told besides scans, each with its record's number."""
    query = "SELECT number, body FROM records WHERE batch = ? AND kind = ? ORDER BY number"
    return [(number, decode_input(body)) for number, body in db.execute(query, (batch, Kind.INPUT))]


def sample_names(db: sqlite3.Connection, batch: str) -> list[str]:
    query = "SELECT DISTINCT json_extract(body, '$.sample') FROM records WHERE batch = ? AND kind = ?"
    return [name for (name,) in db.execute(query, (batch, Kind.SCAN)) if name]


def spectra(db: sqlite3.Connection, batch: str) -> Iterator[tuple[ScanEntry, Spectrum]]:
    known = axes(db)
    query = "SELECT body, data FROM records WHERE batch = ? AND kind = ? ORDER BY number"
    for body, data in db.execute(query, (batch, Kind.SCAN)):
        scan = decode(ScanEntry, body)
        yield scan, Spectrum(known[scan.axis], unpack_absorbance(data), scan.fault, scan.reason)


def axes(db: sqlite3.Connection) -> dict[str, Floats]:
    rows = db.execute("SELECT body, data FROM records WHERE kind = ?", (Kind.AXIS,))
    return {digest: unpack_axis(data) for digest, data in rows}


def model_digests(db: sqlite3.Connection) -> list[str]:
    return [digest for (digest,) in db.execute("SELECT body FROM records WHERE kind = ?", (Kind.MODEL,))]


def model(db: sqlite3.Connection, digest: str) -> Model:
    row = db.execute("SELECT data FROM records WHERE kind = ? AND body = ?", (Kind.MODEL, digest)).fetchone()
    if row is None:
        raise InputError(f"the journal has no model {digest}; it has {', '.join(model_digests(db)) or 'none'}")
    return parse_model(row[0], f"the journal's model {digest}")


def results(db: sqlite3.Connection, batch: str) -> list[Result]:
    """Every result in the order it came, superseded ones too."""
    return _entries(db, Result, Kind.RESULT, batch)


def current_results(db: sqlite3.Connection, batch: str) -> list[Result]:
    latest = {(result.sample, result.target): result for result in results(db, batch)}
    return sorted((result for result in latest.values() if not result.withdrawn), key=lambda result: result.time_min)


def agreement(db: sqlite3.Connection, digest: str) -> Agreement | None:
    rows = db.execute("SELECT body FROM records WHERE kind = ? ORDER BY number DESC", (Kind.AGREEMENT,))
    return next((agreement for (body,) in rows if (agreement := decode(Agreement, body)).model == digest), None)


def _listed(db: sqlite3.Connection, batch: Batch) -> Listed:
    if summaries := _entries(db, Summary, Kind.SUMMARY, batch.name):
        return Listed(batch, summaries[0])
    saved = checkpoint(db)
    return Listed(batch, saved.memory.summary if saved and saved.memory.batch_name == batch.name else Summary())


def _entries(db: sqlite3.Connection, shape: type[Entry], kind: Kind, batch: str) -> list[Entry]:
    rows = db.execute("SELECT body FROM records WHERE batch = ? AND kind = ? ORDER BY number", (batch, kind))
    return [decode(shape, body) for (body,) in rows]
