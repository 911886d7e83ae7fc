"""The bodies of the journal's records. Their shapes are the stored format, which tests/monitor/journal pins."""

import hashlib
from collections.abc import Hashable
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np
from pydantic import TypeAdapter

from models.cut import (
    Arm,
    Automatic,
    CutRules,
    Doubt,
    End,
    Force,
    Input,
    Observe,
    Pause,
    Pool,
    Reject,
    Resume,
    Signals,
    Tick,
)
from models.cut.pool import Collected
from models.evaluation.pairs import Pair
from models.reading import Reading
from models.reasons import Reason, Why
from models.spectrum import Fault, Floats
from monitor.journal.migrations import quote_reasons

Entry = TypeVar("Entry")

INPUTS: dict[str, type[Input]] = {
    "arm": Arm,
    "tick": Tick,
    "pause": Pause,
    "resume": Resume,
    "reject": Reject,
    "force": Force,
    "automatic": Automatic,
    "doubt": Doubt,
    "signals": Signals,
    "end": End,
}
_INPUT_NAMES = {kind: name for name, kind in INPUTS.items()}


@dataclass(frozen=True)
class Batch:
    """What is in force for a batch, from its start to its end, whatever the settings say after a restart."""

    name: str  # unique in the journal
    plant_name: str  # the same, except where a rehearsal has played the batch before
    column: str
    mode: str
    rehearsal: bool
    started: float  # wall clock
    origin_s: float  # where time_min is 0, on the rules' clock
    model: str | None  # a digest; the MODEL record has the file
    rules: CutRules | None  # None when only recording
    settings: dict[str, Any]
    software: str
    alarms: dict[str, Reason | str]  # those already active at the start, with their details
    rules_version: int = 1  # models.cut.RULES_VERSION when it began

    def minutes(self, time_s: float) -> float:
        return round((time_s - self.origin_s) / 60, 9)


@dataclass(frozen=True)
class ScanEntry:
    """A scan, whose absorbance is the record's data."""

    time_s: float
    age_s: float
    axis: str  # a digest; the AXIS record has the values
    reading: Reading | None
    signal: float | None  # the mean absorbance, which shows the peak even without a model
    sample: str | None = None
    fault: Fault | None = None  # as the source saw it, before any model
    reason: Reason | None = None
    follows: bool = True  # was compared with the scan before, to notice a frozen detector
    repeat: bool = False
    backlog: bool = False
    instrument: str | None = None  # its serial number, where the source knows it

    @property
    def drawn_s(self) -> float:
        return self.time_s - self.age_s

    def observed(self, reading: Reading) -> Observe:
        return Observe(self.time_s, reading, self.age_s, self.sample, self.repeat, self.backlog)


@dataclass(frozen=True)
class EventEntry:
    """An event, as journalled and as published."""

    seq: int
    time: str
    time_min: float | None
    batch: str | None
    kind: str
    text: str
    details: dict[str, Any] = field(default_factory=dict)
    code: str = "quoted"  # with the parameters, what `text` says, for any language
    parameters: dict[str, Any] = field(default_factory=dict)

    @property
    def reason(self) -> Reason:
        """Format 1 has only the words."""
        reason: Reason = _adapter(Reason).validate_python({"code": self.code, "parameters": self.parameters})
        return Why.QUOTED(text=self.text) if self.code == "quoted" else reason

    def as_json(self) -> dict[str, Any]:
        """In the language that is being spoken."""
        return asdict(self) | {"text": str(self.reason)}


@dataclass(frozen=True)
class Summary(Collected):
    """A batch in one line, so that a list of years of them reads no scans."""

    marked_start_min: float | None = None  # where the operator really cut, in shadow mode
    marked_stop_min: float | None = None
    scans: int = 0
    invalid_scans: int = 0
    pool: Pool | None = None
    ended: float | None = None  # wall clock


@dataclass(frozen=True)
class Result:
    """A laboratory's value for a moment or a fraction. A later one for the same sample and target supersedes it."""

    sample: str
    time_min: float
    target: str
    value: float
    unit: str
    predicted: float | None  # what the batch's own model read there
    origin: str
    who: str
    scan: int | None = None  # the number of the record that holds its spectrum, if a sound one was taken
    trusted: bool = False  # whether the model called `predicted` valid
    table: str = ""  # a digest of the laboratory's table, so that the same one never undoes a later correction
    withdrawn: bool = False  # takes the value back; `origin` says why
    spans_min: tuple[tuple[float, float], ...] = ()  # in which a fraction or a pool passed the cell
    login: str | None = None  # the system's, under which it was entered

    @property
    def author(self) -> dict[str, Any]:
        return {"who": self.who, "login": self.login, "verified": self.who == self.login}

    @property
    def withdrawal(self) -> str:
        """Why it takes the value back."""
        return self.origin.removeprefix("withdrawn: ")

    @property
    def pair(self) -> Pair | None:
        predicted = self.predicted
        return None if predicted is None else Pair(self.sample, self.time_min, self.value, predicted, self.trusted)


@dataclass(frozen=True)
class Agreement:
    """How a model stands with the laboratory after the latest results."""

    model: str
    biased: bool
    text: str
    bias: Reason | None = None  # of the first target that has one


@dataclass(frozen=True)
class Archive:
    """An act of archiving. A later one with the same seal says that the file has a new place."""

    time: float  # wall clock
    who: str
    batches: tuple[str, ...]
    file: str
    seal: str  # the hash of the archive's last record, by which it is known under any name


@dataclass(frozen=True)
class Moved:
    """A batch's scans are in the archive with this seal."""

    seal: str
    samples: tuple[str, ...]  # the at-line scans' ids, so that a late result is not taken for another batch's


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def encode(entry: object) -> str:
    return _adapter(cast(Hashable, type(entry))).dump_json(entry).decode()


def decode(shape: type[Entry], body: str) -> Entry:
    entry: Entry = _adapter(cast(Hashable, shape)).validate_json(quote_reasons(body) if shape is ScanEntry else body)
    return entry


def encode_input(given: Input) -> str:
    return f"{_INPUT_NAMES[type(given)]} {encode(given)}"


def decode_input(body: str) -> Input:
    name, _, fields = body.partition(" ")
    return decode(INPUTS[name.lower()], quote_reasons(fields) if name == "Doubt" else fields)


def pack_axis(axis: Floats) -> tuple[str, bytes]:
    data = axis.astype("<f8").tobytes()
    return hashlib.sha256(data).hexdigest()[:16], data


def unpack_axis(data: bytes) -> Floats:
    return np.frombuffer(data, "<f8")


def pack_absorbance(absorbance: Floats) -> bytes:
    """Single precision is a thousand times finer than any detector, and halves the journal."""
    return absorbance.astype("<f4").tobytes()


def unpack_absorbance(data: bytes) -> Floats:
    return np.frombuffer(data, "<f4").astype(np.float64)


def stamp(wall_s: float) -> str:
    return datetime.fromtimestamp(wall_s, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
