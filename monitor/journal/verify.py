"""Checking a journal: that no record was altered or removed, and that its spectra lead to its decisions."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby, islice, zip_longest
from math import isclose
from typing import TypeAlias

import numpy as np
from pydantic import ValidationError

from models.cut import RULES_VERSION, CutState, EventKind, Refused, decision, step_and_decide
from models.errors import InputError
from models.inference.model import Model
from models.inference.predict import CHUNK_ROWS, read_or_blind, read_table
from models.language import tr
from models.reading import Reading, Stage
from models.spectrum import SpectraTable, Spectrum
from monitor.journal import archives, queries
from monitor.journal.chain import Chain
from monitor.journal.entries import Archive, Batch, EventEntry, ScanEntry, decode, decode_input
from monitor.journal.store import BEHIND_MARK, Kind, file_of, seal_of

Progress: TypeAlias = Callable[[str, float], None]  # what is being done, and the fraction finished

MOST_PROBLEMS = 20
RULED_KINDS = set(EventKind) - {EventKind.NOTICE}  # the service has notices of its own


@dataclass(frozen=True)
class Verification:
    records: int
    decisions: int  # computed again from the stored spectra
    problems: list[str]
    losses: list[str]  # what a failing disk has cost
    earlier_rules: list[str]  # the batches whose readings could be computed again, but not their decisions
    head: str  # the last record's hash: noted elsewhere, it also shows a chain that was rewritten whole


def verify(db: sqlite3.Connection, name: str | None = None, progress: Progress = lambda *_: None) -> Verification:
    """Check one batch, or without a name the whole file. What is in archives is left to `verify_archives`."""
    with db:
        db.execute("BEGIN")  # one view of the journal, though the service goes on writing
        last, head = db.execute("SELECT number, hash FROM head").fetchone()
        first, last = extent(db, queries.find(db, name).batch.name) if name else (1, last)
        broken = batch_problems(db, name) if name else _file_problems(db, last, head)
        problems = list(islice(broken, MOST_PROBLEMS))
        (records,) = db.execute("SELECT count(*) FROM records WHERE number BETWEEN ? AND ?", (first, last)).fetchone()
        names = [name] if name else sorted(queries.batch_names(db))
        load_model, homes = cache(partial(queries.model, db)), cache(partial(archives.archived, db))
        decisions, earlier_rules, losses = 0, [], queries.events_of_kind(db, "loss", name)
        for done, batch in enumerate(names):
            progress(f"batch {batch}", done / len(names))
            try:
                listed = queries.find(db, batch)
                _check_claim(db, listed, homes)
                if archives.out_of_reach(db, batch):
                    continue
                found = listed.batch
                whole = not any(loss.batch == batch and loss.code == "scans_lost" for loss in losses)
                decisions += _decide_again(db, found, load_model) if whole else 0
                earlier_rules += [batch] if found.rules and found.rules_version != RULES_VERSION else []
            except (Disagreement, Refused, InputError, ValidationError, ValueError, KeyError, TypeError) as error:
                why = error if isinstance(error, Disagreement) else tr("its records are too damaged to be played again")
                problems.append(tr("batch {batch}: {text}", batch=batch, text=why))
        lost = [
            tr("batch {batch}: {text}", batch=loss.batch, text=loss.reason)
            if loss.batch
            else f"{loss.time}: {loss.reason}"
            for loss in losses
        ]
        if file_of(db).with_name(BEHIND_MARK).exists() and not seal_of(db):
            lost.append(tr("the disk has not taken the latest records; start a stopped service to save what it can"))
        return Verification(records, decisions, problems[:MOST_PROBLEMS], lost, earlier_rules, head.hex())


class Disagreement(Exception):
    pass


def extent(db: sqlite3.Connection, name: str) -> tuple[int, int]:
    """A batch's records lie together, apart from the command that ended it and what was added later."""
    query = "SELECT min(number) FROM records WHERE batch = ? AND kind = ?"
    (first,), (last,) = (db.execute(query, (name, kind)).fetchone() for kind in (Kind.BATCH, Kind.SUMMARY))
    if first is None:
        raise InputError(f"the record that began batch {name} is missing: `elucut batch verify` says more")
    return first, last or db.execute("SELECT number FROM head").fetchone()[0]


def batch_problems(db: sqlite3.Connection, name: str) -> Iterator[str]:
    """In the chain alone. An archive's seal counts too, since it vouches for the gaps."""
    chain, (first, last) = Chain(db), extent(db, name)
    yield from chain.problems(first, last)
    query = "SELECT number FROM records WHERE batch = ? AND number > ? UNION SELECT number FROM records WHERE kind = ?"
    for (later,) in db.execute(query, (name, last, Kind.SEAL)).fetchall():
        yield from chain.problems(later, later)


def _file_problems(db: sqlite3.Connection, number: int, digest: bytes) -> Iterator[str]:
    newest = db.execute("SELECT number, hash FROM records ORDER BY number DESC LIMIT 1").fetchone() or (0, b"")
    if newest[0] > number or (newest[0] == number and newest[1] != digest):
        yield f"the journal should end at record {number}, but its end has been altered"
    if seal_of(db) not in (None, digest.hex()):
        yield "records have been added to the archive after its seal"
    yield from Chain(db).problems(1, number)


def _check_claim(db: sqlite3.Connection, listed: queries.Listed, homes: Callable[[], dict[str, Archive]]) -> None:
    """As far as the journal can tell without the archive, a batch that is said to be archived must really be."""
    name = listed.batch.name
    if claim := archives.moved(db, name):
        if listed.summary.ended is None or name not in homes() or name not in homes()[name].batches:
            raise Disagreement("its scans are said to be archived, but no archiving of it is on record")
        if sum(gap.last - gap.first + 1 for gap in claim[1]) > listed.summary.scans:
            raise Disagreement("more of its records are said to be archived than it had scans")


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
    for number, kind, body in db.execute(query, (*extent(db, batch.name), batch.name)):
        given = decode_input(body) if kind == Kind.INPUT else None
        if kind == Kind.SCAN:
            scan, reading = next(scans)
            if not (scan.reading and _agree(reading, scan.reading)):
                raise Disagreement(
                    tr("the spectrum of record {number} does not give the reading stored with it", number=number)
                )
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
                tr(
                    "the journal has {theirs} at {their_min:.2f} min, but its spectra give {ours} at {our_min:.2f} "
                    "(it was recorded by elucut {version})",
                    theirs=theirs[0],
                    their_min=theirs[1],
                    ours=ours[0],
                    our_min=ours[1],
                    version=batch.software,
                )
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
