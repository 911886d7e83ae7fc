"""What goes into the rules and what comes out. Times are seconds on any steady clock."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeAlias

from models.reading import Reading
from models.reasons import Reason
from models.signals import Step, Valve


@dataclass(frozen=True)
class Arm:
    time_s: float
    batch: str
    interval_s: float  # the time to expect between scans, until they show their own
    too_soon: bool = False  # after the last elution for this to be another, so a high reading may be of that one


@dataclass(frozen=True)
class Observe:
    time_s: float  # when the reading became known
    reading: Reading
    age_s: float = 0.0  # how long before that its liquid was drawn
    sample: str | None = None
    repeat: bool = False  # said to be a new scan of an earlier sample, and so never a point of its own
    backlog: bool = False  # a newer scan is already waiting


@dataclass(frozen=True)
class Reject:
    """An operator says that the scans of these names are not to be believed."""

    time_s: float
    samples: tuple[str, ...]


@dataclass(frozen=True)
class Tick:
    time_s: float


@dataclass(frozen=True)
class Pause:
    """The pump has stopped."""

    time_s: float


@dataclass(frozen=True)
class Resume:
    """The pump runs again or, if it never stopped, an operator vouches for a suspended cut."""

    time_s: float


@dataclass(frozen=True)
class End:
    time_s: float


@dataclass(frozen=True)
class Force:
    time_s: float
    collect: bool
    duration_s: float
    reason: str


@dataclass(frozen=True)
class Automatic:
    time_s: float


@dataclass(frozen=True)
class Doubt:
    """The caller has lost track of the batch, so an operator must say whether it goes on."""

    time_s: float
    reason: Reason


@dataclass(frozen=True)
class Signals:
    """How the plant stands from now on. None is a signal that is either not wired or among the `unknown`."""

    time_s: float
    step: Step | None = None
    pump: bool | None = None
    valve: Valve | None = None
    flow_l_min: float | None = None
    batch: str | None = None
    unknown: dict[str, Reason] = field(default_factory=dict)  # by name, those that are wired but cannot be believed


Input: TypeAlias = Arm | Observe | Reject | Tick | Pause | Resume | End | Force | Automatic | Doubt | Signals


class EventKind(StrEnum):
    ARMED = "armed"
    START = "start"
    FALSE_START = "false_start"
    STOP = "stop"
    FINISHED = "finished"
    ENDED = "ended"
    BLIND = "blind"
    RECOVERED = "recovered"
    SUSPENDED = "suspended"
    OPERATOR_NEEDED = "operator_needed"
    RESUMED = "resumed"
    # The rest leave the phase alone.
    DECISION = "decision"
    WARNING = "warning"
    SATURATED = "saturated"
    ODD_SAMPLE = "odd_sample"
    SUPERSEDED = "superseded"
    NOTICE = "notice"
    PURITY = "purity"
    PAUSED = "paused"
    UNPAUSED = "unpaused"
    FORCED = "forced"
    AUTOMATIC = "automatic"
    INTERLOCK = "interlock"


@dataclass(frozen=True)
class Event:
    kind: EventKind
    time_s: float
    reason: Reason

    @property
    def text(self) -> str:
        return str(self.reason)

    @property
    def late_s(self) -> float | None:
        """Of a cut: how long after its liquid reached the valve it was made."""
        late_s = self.reason.parameters.get("late_s")
        return late_s if isinstance(late_s, float) else None


class Refused(Exception):
    """A command makes no sense in the present state, which it has not changed."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason
