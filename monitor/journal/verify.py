"""Checking a journal: that no record was altered or removed, and that its spectra lead to its decisions."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby, islice, zip_longest
from math import isclose
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from models.cut import RULES_VERSION, CutState, EventKind, Refused, decision, step_and_decide
from models.errors import InputError
from models.inference.model import Model
from models.inference.predict import CHUNK_ROWS, read_or_blind, read_table
from models.reading import Reading, Stage
from models.spectrum import SpectraTable, Spectrum
from monitor.journal import queries
from monitor.journal.entries import Batch, EventEntry, ScanEntry, decode, decode_input
from monitor.journal.store import BEHIND_MARK, Kind, Record, link

MOST_PROBLEMS = 20
RULED_KINDS = set(EventKind) - {EventKind.NOTICE}  # the service has notices of its own
LINKS = """
SELECT this.number, this.hash, before.hash, this.time, this.batch, this.kind, this.body, this.data
FROM records AS this LEFT JOIN records AS before ON before.number = this.number - 1
WHERE this.number BETWEEN ? AND ? ORDER BY this.number
"""


@dataclass(frozen=True)
class Verification:
    records: int
    decisions: int  # computed again from the stored spectra
    problems: list[str]
    losses: list[str]  # what a failing disk has cost
    earlier_rules: list[str]  # the batches whose readings could be computed again, but not their decisions
    head: str  # the last record's hash: noted elsewhere, it also shows a chain that was rewritten whole


def verify(
    db: sqlite3.Connection, name: str | None = None, progress: Callable[[str, float], None] = lambda *_: None
) -> Verification:
    """Check one batch, or without a name the whole journal."""
    with db:
        db.execute("BEGIN")  # one view of the journal, though the service goes on writing
        last, head = db.execute("SELECT number, hash FROM head").fetchone()
        problems = [] if name else list(_head_problems(db, last, head))
        first, last = _extent(db, queries.find(db, name).batch.name, last) if name else (1, last)
        problems += islice(_chain_problems(db, first, last), MOST_PROBLEMS)
        for (later,) in db.execute(
            "SELECT number FROM records WHERE batch = ? AND number > ?", (name, last)
        ).fetchall():
            problems += _chain_problems(db, later, later)
        names = [name] if name else sorted(queries.batch_names(db))
        load_model = cache(partial(queries.model, db))
        decisions, earlier_rules, losses = 0, [], queries.events_of_kind(db, "loss", name)
        for done, batch in enumerate(names):
            progress(f"batch {batch}", done / len(names))
            try:
                found = queries.find(db, batch).batch
                whole = not any(loss.batch == batch and loss.code == "scans_lost" for loss in losses)
                decisions += _decide_again(db, found, load_model) if whole else 0
                earlier_rules += [batch] if found.rules and found.rules_version != RULES_VERSION else []
            except (Disagreement, Refused, InputError, ValidationError, ValueError, KeyError, TypeError) as error:
                why = error if isinstance(error, Disagreement) else "its records are too damaged to be played again"
                problems.append(f"batch {batch}: {why}")
        lost = [f"{f'batch {loss.batch}' if loss.batch else loss.time}: {loss.text}" for loss in losses]
        if Path(db.execute("PRAGMA database_list").fetchone()[2]).with_name(BEHIND_MARK).exists():
            lost.append(
                "the disk has not taken the latest records; if the service has stopped, start it to save what it can"
            )
        return Verification(last - first + 1, decisions, problems[:MOST_PROBLEMS], lost, earlier_rules, head.hex())


class Disagreement(Exception):
    pass


def _extent(db: sqlite3.Connection, name: str, head_number: int) -> tuple[int, int]:
    """A batch's records lie together, apart from the command that ended it and its laboratory results."""
    query = "SELECT min(number) FROM records WHERE batch = ? AND kind = ?"
    (first,), (last,) = (db.execute(query, (name, kind)).fetchone() for kind in (Kind.BATCH, Kind.SUMMARY))
    return first, last or head_number


def _head_problems(db: sqlite3.Connection, number: int, digest: bytes) -> Iterator[str]:
    newest = db.execute("SELECT number, hash FROM records ORDER BY number DESC LIMIT 1").fetchone() or (0, b"")
    if newest[0] > number or (newest[0] == number and newest[1] != digest):
        yield f"the journal should end at record {number}, but its end has been altered"


def _chain_problems(db: sqlite3.Connection, first: int, last: int) -> Iterator[str]:
    expected = first
    for number, digest, previous, *fields in db.execute(LINKS, (first, last)):
        if number != expected:
            yield _missing(expected, number - 1)
        elif not _is_linked(previous or b"", number, Record(*fields), digest):
            yield f"record {number} ({fields[2]}{f', batch {fields[1]}' if fields[1] else ''}) has been altered"
        expected = number + 1
    if expected <= last:
        yield _missing(expected, last)


def _is_linked(previous: bytes, number: int, record: Record, digest: bytes) -> bool:
    kinds_hold = isinstance(record.time, float) and isinstance(record.body, str) and isinstance(record.data, bytes)
    return kinds_hold and link(previous, number, record) == digest


def _missing(first: int, last: int) -> str:
    return f"record {first} is missing" if first == last else f"records {first} to {last} are missing"


def _decide_again(db: sqlite3.Connection, batch: Batch, load_model: Callable[[str], Model]) -> int:
    """Play the batch's spectra and commands through its own model and rules. Gives the number of decisions.

    Earlier rules are not kept, so of a batch that they decided only the readings are checked.
    """
    if not (batch.rules and batch.model):
        return 0
    state, scans = CutState(), _read_again(load_model(batch.model), queries.spectra(db, batch.name))
    computed: list[tuple[str, float]] = []
    recorded: list[tuple[str, float]] = []
    query = "SELECT number, kind, body FROM records WHERE number BETWEEN ? AND ? AND +batch = ? ORDER BY number"
    for number, kind, body in db.execute(query, (*_extent(db, batch.name, 2**62), batch.name)):
        given = decode_input(body) if kind == Kind.INPUT else None
        if kind == Kind.SCAN:
            scan, reading = next(scans)
            if not (scan.reading and _agree(reading, scan.reading)):
                raise Disagreement(f"the spectrum of record {number} does not give the reading stored with it")
            given = scan.observed(scan.reading)
        if batch.rules_version != RULES_VERSION:
            continue
        if given:
            state, events = step_and_decide(batch.rules, state, given)
            ruled = (event for event in events if event.kind in RULED_KINDS)
            computed += [(_gist(event.kind, vars(decision(state))), batch.minutes(event.time_s)) for event in ruled]
        elif kind == Kind.EVENT and (event := decode(EventEntry, body)).kind in RULED_KINDS:
            recorded.append((_gist(event.kind, event.details), event.time_min or 0.0))
    for ours, theirs in zip_longest(computed, recorded, fillvalue=("nothing", 0.0)):
        if ours[0] != theirs[0] or not isclose(ours[1], theirs[1], abs_tol=1e-6):
            raise Disagreement(
                f"the journal has {theirs[0]} at {theirs[1]:.2f} min, but its spectra give {ours[0]} at {ours[1]:.2f} "
                f"(it was recorded by elucut {batch.software})"
            )
    return sum(gist.startswith(EventKind.DECISION) for gist, _ in computed)


def _read_again(model: Model, stored: Iterator[tuple[ScanEntry, Spectrum]]) -> Iterator[tuple[ScanEntry, Reading]]:
    """Many at once, which is far quicker. A scan that is faulted or may be frozen goes the service's own way."""
    previous = None
    for _, alike in groupby(stored, lambda pair: pair[0].axis):
        while chunk := list(islice(alike, CHUNK_ROWS)):
            readings = []
            with suppress(InputError):  # an axis that the model cannot read
                absorbance = np.array([spectrum.absorbance for _, spectrum in chunk])
                readings = read_table(model, SpectraTable(chunk[0][1].axis, absorbance))
            for row, (scan, spectrum) in enumerate(chunk):
                repeats = previous is not None and previous.absorbance.tobytes() == spectrum.absorbance.tobytes()
                plain = readings and not (scan.fault or repeats)
                yield (
                    scan,
                    readings[row] if plain else read_or_blind(model, spectrum, previous if scan.follows else None),
                )
                previous = spectrum


def _gist(kind: str, details: dict[str, object]) -> str:
    """An event without its wording, which another version of elucut may improve."""
    return (
        f"{kind} (collect {details['collect']}, valid {details['valid']})" if kind == EventKind.DECISION else str(kind)
    )


def _agree(ours: Reading, theirs: Reading) -> bool:
    """Another processor may add the same numbers in another order."""
    return (ours.fault, ours.estimates.keys()) == (theirs.fault, theirs.estimates.keys()) and all(
        isclose(our, their, rel_tol=1e-6, abs_tol=1e-9)
        for our, their in zip(*map(_numbers, (ours, theirs)), strict=True)
    )


def _numbers(reading: Reading) -> list[float]:
    """A distance near zero is the root of a rounding error, and so is counted from one."""
    mixture = reading.mixture
    front, distance = (mixture.stage is Stage.FRONT, 1 + mixture.distance) if mixture else (False, 0.0)
    return [*(estimate.value for estimate in reading.estimates.values()), front, distance]
