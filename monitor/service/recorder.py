"""Turns the core's entries into the journal's records, and lets each event out once it is on disk."""

import sqlite3
from collections import deque
from collections.abc import Mapping

import structlog

from models.inference.model import Model, dump_model
from monitor.core.messages import Entry, ModelFacts
from monitor.core.state import State
from monitor.journal import queries
from monitor.journal.checkpoint import Checkpoint, Cursor, Moment, StoredMemory
from monitor.journal.entries import (
    Batch,
    EventEntry,
    ScanEntry,
    Summary,
    encode,
    encode_input,
    pack_absorbance,
    pack_axis,
)
from monitor.journal.store import Kind, Record
from monitor.journal.writer import Writer

log = structlog.get_logger()


class Recorder:
    def __init__(self, db: sqlite3.Connection, writer: Writer, undelivered: int) -> None:
        """It begins by letting out the last few events again, which some output had not delivered."""
        self._writer = writer
        self._stored = {*queries.axes(db), *queries.model_digests(db)}
        self._records: list[Record] = []
        self._held = deque((0, event) for event in queries.latest_events(db, undelivered))  # with the ticket awaited

    @property
    def pending(self) -> bool:
        return bool(self._records)

    @property
    def is_writing(self) -> bool:
        """Whether events are on their way to a disk that can be expected to take them."""
        return bool(self._held) and not self._writer.trouble

    def add(self, entry: Entry, wall_s: float, models: Mapping[str, Model]) -> None:
        def record(kind: Kind, body: str, data: bytes = b"") -> None:
            self._records.append(Record(wall_s, entry.batch, kind, body, data))

        match body := entry.body:
            case ModelFacts():
                self._add_once(Record(wall_s, None, Kind.MODEL, body.digest, dump_model(models[body.digest]).encode()))
            case ScanEntry():
                assert entry.spectrum
                if body.axis not in self._stored:
                    self._add_once(Record(wall_s, None, Kind.AXIS, *pack_axis(entry.spectrum.axis)))
                record(Kind.SCAN, encode(body), pack_absorbance(entry.spectrum.absorbance))
            case EventEntry():
                log.info(body.text, kind=body.kind, batch=body.batch, time_min=body.time_min)
                self._held.append((self._writer.submitted + 1, body))
                record(Kind.EVENT, encode(body))
            case Batch():
                record(Kind.BATCH, encode(body))
            case Summary():
                record(Kind.SUMMARY, encode(body))
            case _:
                record(Kind.INPUT, encode_input(body))

    def _add_once(self, record: Record) -> None:
        if record.body not in self._stored:
            self._stored.add(record.body)
            self._records.append(record)

    def commit(self, state: State, moment: Moment, cursors: dict[str, Cursor]) -> int:
        records, self._records = self._records, []
        checkpoint = Checkpoint(memory=StoredMemory.model_validate(state), moment=moment, cursors=cursors)
        return self._writer.write(records, checkpoint.model_dump_json(), state.event_seq)

    def recorded_events(self) -> list[EventEntry]:
        """Only these may show their `seq`: a number that is not on disk could be given out again after a crash."""
        events = []
        while self._held and self._held[0][0] <= self._writer.committed:
            events.append(self._held.popleft()[1])
        return events

    def unrecorded_events(self) -> tuple[EventEntry, ...]:
        return tuple(event for _, event in self._held) if self._writer.trouble else ()
