"""What goes into the core, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from math import inf
from typing import Annotated, Any, TypeAlias

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints

from drivers.sources.source import BatchEnds, BatchStarts, Notice, Scan
from models.cut import Input as RulesInput
from models.inference.axis_shift import NO_EVIDENCE, ShiftEvidence
from models.inference.sampling import SamplingPoint
from models.reading import Reading
from models.reasons import Reason
from models.signals import Signal
from models.spectrum import Spectrum
from monitor.journal.entries import Batch, EventEntry, ScanEntry, Summary
from monitor.journal.users import Role

MAX_COMMAND_BYTES = 4096
ONE_LINE = r"^[^\x00-\x1f\x7f-\x9f]*$"
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80, pattern=ONE_LINE)]
Sentence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=ONE_LINE)]


class Verb(StrEnum):
    STATUS = "status"
    START = "start"
    PAUSE = "pause"
    UNPAUSE = "unpause"
    VOUCH = "vouch"
    RESUME = "resume"  # whichever of those two applies
    END = "end"
    SAMPLE = "sample"
    REJECT = "reject"
    MARK_START = "mark-start"
    MARK_STOP = "mark-stop"
    UNMARK = "unmark"
    ACKNOWLEDGE = "acknowledge"
    FORCE_COLLECT = "force-collect"
    FORCE_DIVERT = "force-divert"
    AUTOMATIC = "automatic"
    LOAD_MODEL = "load-model"
    APPROVE_MODEL = "approve-model"
    SIGN = "sign"
    DARK = "dark"
    BLANK = "blank"
    LAMP_CHANGED = "lamp-changed"
    STORE_STANDARD = "store-standard"
    CHECK_STANDARD = "check-standard"


class Command(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    id: Name
    time: AwareDatetime
    who: Name
    action: Verb
    reason: Sentence | None = None
    batch: Name | None = None
    sample: Name | None = None
    alarm: Name | None = None
    minutes: float = Field(10.0, gt=0)
    model: Sentence | None = None
    seen: Name | None = None  # the token of the offer that the sender was shown
    results: int | None = Field(None, ge=0)  # how many records of results the batch had when its reviewer read it


@dataclass(frozen=True)
class Clocks:
    """Time has passed. Every other input takes effect at the latest of these."""

    now_s: float  # steady
    wall_s: float  # for people; no decision rests on it


@dataclass(frozen=True)
class ModelFacts:
    digest: str
    targets: tuple[str, ...]
    instruments: tuple[str, ...] = ()  # that it was made for, if it says
    allowed_shift_nm: float = inf
    sampling_points: tuple[SamplingPoint, ...] = ()
    top: float = inf  # of its calibration


@dataclass(frozen=True)
class Started:
    clocks: Clocks
    configured: ModelFacts | None  # the model that the settings name
    gap_known: bool = True  # whether the clocks can tell how long the service was down
    behind: bool = False  # it went down with records that the journal had not taken


@dataclass(frozen=True)
class Stopping:
    cleanly: bool = True


@dataclass(frozen=True)
class ScanRead:
    scan: Scan
    reading: Reading | None  # by the model in use, if there is one
    shift: ShiftEvidence = NO_EVIDENCE


@dataclass(frozen=True)
class Order:
    command: Command
    route: str
    verified: bool = False  # that `who` sent it, by their own password or their login
    login: str | None = None  # the system's, where the route knows it


@dataclass(frozen=True)
class JobDone:
    order: Order
    ok: bool
    outcome: Reason
    model: ModelFacts | None = None  # that was asked for, and is fit to use
    check_failed: bool = False


@dataclass(frozen=True)
class Surroundings:
    """What only the shell can know."""

    interval_s: float  # that the source promises between scans
    source_failure: Reason | None = None
    unready: Reason | None = None
    troubles: Mapping[str, Reason] = field(default_factory=dict)  # of the outputs and the disk, by alarm
    roles: Mapping[str, Role] = field(default_factory=dict)  # of the named users, by `id_key`


@dataclass(frozen=True)
class PlantTold:
    """All that the plant now says: each signal's value, or else a Reason why what came cannot be believed."""

    values: Mapping[Signal, Any] = field(default_factory=dict)
    silence: Reason | None = None  # while its heartbeat does not change, and there are no values


@dataclass(frozen=True)
class Crashed:
    """One of the service's threads has failed."""

    reason: Reason


@dataclass(frozen=True)
class ScansLost:
    batches: tuple[str, ...]


Input: TypeAlias = (
    Clocks
    | Started
    | Stopping
    | ScanRead
    | BatchStarts
    | BatchEnds
    | Notice
    | Order
    | JobDone
    | Surroundings
    | PlantTold
    | Crashed
    | ScansLost
)


@dataclass(frozen=True)
class Entry:
    """For the journal."""

    batch: str | None
    body: Batch | ScanEntry | RulesInput | EventEntry | Summary | ModelFacts
    spectrum: Spectrum | None = None


@dataclass(frozen=True)
class Job:
    """Slow work for the shell, which answers with JobDone."""

    order: Order


@dataclass(frozen=True)
class Reply:
    """To a command, once what it did is on disk and announced."""

    id: str | None
    ok: bool
    reason: Reason
    status: dict[str, Any] | None = None
    earlier: "Reply | None" = None  # to the command that this one repeats, whose sender may never have had it

    def as_json(self) -> dict[str, Any]:
        more = {"status": self.status} | ({"earlier": self.earlier.as_json()} if self.earlier else {})
        return {"id": self.id, "ok": self.ok, **self.reason.as_json("message"), **more}


Effect: TypeAlias = Entry | Job | Reply
