"""The one interface behind which every source of scans sits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol, TypeAlias

from models.reasons import Reason
from models.spectrum import Spectrum

Clock: TypeAlias = Callable[[], float]
"""Steady seconds. Live sources stamp their scans with the service's clock; rehearsals keep their own time."""


class SourceError(Exception):
    """The instrument failed or an action was refused. The reason says what happened and what to do."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


class CheckFailed(SourceError):
    """The check standard was measured, and does not read as it should."""


@dataclass(frozen=True)
class Scan:
    time_s: float  # when the result became known
    spectrum: Spectrum
    age_s: float = 0.0  # how long before that the liquid was drawn, where the source knows
    sample: str | None = None
    # Where the source says whose sample it is. A file's name may be split in two ways: each batch has its sample here.
    batches: Mapping[str, str] = field(default_factory=dict)
    column: str | None = None
    repeat: bool = False  # marked as a new scan of an earlier sample
    backlog: bool = False  # a newer scan is already waiting
    lamp_fraction: float | None = None  # the lamp's output against its baseline
    blank_age_s: float | None = None
    instrument: str | None = None  # its serial number


@dataclass(frozen=True)
class Waiting:
    """No scan yet. A rehearsal says how far its own time has come, so that the rules move on."""

    time_s: float


@dataclass(frozen=True)
class Notice:
    """Something for the record that is not a scan, such as a file that was skipped."""

    time_s: float
    reason: Reason
    needs_attention: bool = False


@dataclass(frozen=True)
class BatchStarts:
    time_s: float
    batch: str


@dataclass(frozen=True)
class BatchEnds:
    time_s: float


@dataclass(frozen=True)
class Exhausted:
    """A rehearsal has nothing more to play."""

    time_s: float


Delivery: TypeAlias = Scan | Waiting | Notice | BatchStarts | BatchEnds | Exhausted


class Action(StrEnum):
    DARK = "dark"
    BLANK = "blank"
    LAMP_CHANGED = "lamp-changed"
    STORE_STANDARD = "store-standard"
    CHECK_STANDARD = "check-standard"


class Source(Protocol):
    """One thread calls these in turn, and asks for more only once the last delivery is in the journal."""

    @property
    def interval_s(self) -> float:
        """The time to expect between scans, on the source's clock."""

    @property
    def unready(self) -> Reason | None:
        """Why its scans cannot be used until an operator has seen to it. Any thread may ask."""

    def read(self) -> Delivery:
        """The next delivery, within 0.2 s or one acquisition's deadline. After a SourceError, just call again."""

    def perform(self, action: Action) -> Reason:
        """Carry out an operator's request and say what came of it, or raise SourceError."""

    def close(self) -> None: ...
