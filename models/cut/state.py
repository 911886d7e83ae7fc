"""The state of a batch, and the table of its transitions.

These hold whatever the input, and tests/models/cut/test_invariants.py tries to break each of them.

1. The phase changes only through TRANSITIONS, and every change of decision comes with an event.
2. Nothing leads from FINISHED back to collecting, not even an operator. That keeps the wash out of the tank.
3. Invalid readings never start or finish a cut. Without valid ones, collection ends within the grace time, or
   within the saturation limit at the top of a peak.
4. The valve does not chatter. The curve may overturn one cut per batch: a start that proves to be a bump, or a stop
   that proves to be a dip. From then on the rules act on no forecast, and only an operator reopens the valve.
5. Ticks only reveal what was already due. Each event bears the time when it fell due, so a batch gives the same
   events whether it was ticked ten times a second or never. The one tie-break follows from this: a deadline that
   falls exactly on an input comes first, since a tick could have got there before the input did.
6. A refused command changes nothing.
7. Nothing is collected while the plant tells any step but elute. While it tells none, only an operator's force is.

A stopped pump stops the elution and a slow one slows it, so deadlines and the curve run on flow time, which `pace.py`
explains. Inputs, events and an operator's force are on the caller's clock.
"""

from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum
from math import inf

from models.cut.filter import QUICK_S, Curve, Point
from models.cut.messages import Event, EventKind, Force
from models.cut.pace import Pace
from models.cut.pool import Tally
from models.cut.settings import CutRules
from models.frozen import Frozen
from models.reasons import Reason, Why
from models.spectrum import SPACINGS


class Phase(StrEnum):
    IDLE = "idle"
    ARMED = "armed"
    BLIND = "blind"  # armed, but without a valid reading for longer than the grace time
    COLLECTING = "collecting"
    SUSPENDED = "suspended"
    HELD = "held"  # waiting for an operator
    CLOSING = "closing"  # stopped, but the readings have yet to confirm it
    FINISHED = "finished"


# Besides these, ENDED leads from every phase of a batch to IDLE.
TRANSITIONS: dict[Phase, dict[EventKind, Phase]] = {
    Phase.IDLE: {EventKind.ARMED: Phase.ARMED},
    Phase.ARMED: {
        EventKind.START: Phase.COLLECTING,
        EventKind.BLIND: Phase.BLIND,
        EventKind.OPERATOR_NEEDED: Phase.HELD,
        EventKind.FINISHED: Phase.FINISHED,  # the latest start, or the whole peak, has passed
    },
    Phase.BLIND: {
        EventKind.RECOVERED: Phase.ARMED,
        EventKind.OPERATOR_NEEDED: Phase.HELD,
        EventKind.FINISHED: Phase.FINISHED,
    },
    Phase.COLLECTING: {
        EventKind.STOP: Phase.CLOSING,
        EventKind.FALSE_START: Phase.ARMED,
        EventKind.SUSPENDED: Phase.SUSPENDED,
        EventKind.OPERATOR_NEEDED: Phase.HELD,
    },
    Phase.SUSPENDED: {
        EventKind.RESUMED: Phase.COLLECTING,
        EventKind.OPERATOR_NEEDED: Phase.HELD,
        EventKind.FALSE_START: Phase.ARMED,
        EventKind.FINISHED: Phase.FINISHED,
    },
    Phase.HELD: {
        EventKind.RESUMED: Phase.COLLECTING,
        EventKind.RECOVERED: Phase.ARMED,
        EventKind.FALSE_START: Phase.ARMED,
        EventKind.OPERATOR_NEEDED: Phase.HELD,  # for a graver reason
        EventKind.FINISHED: Phase.FINISHED,
    },
    Phase.CLOSING: {
        EventKind.FINISHED: Phase.FINISHED,
        EventKind.RESUMED: Phase.COLLECTING,
        EventKind.FALSE_START: Phase.ARMED,
        EventKind.OPERATOR_NEEDED: Phase.HELD,
    },
    Phase.FINISHED: {},
}


class Basis(IntEnum):
    """How sure a cut is."""

    OUTLOOK = 0  # shown to the operator, never acted on
    PROVISIONAL = 1  # acted on, though the next readings may overturn it
    FIRM = 2  # no later reading moves it


@dataclass(frozen=True)
class Cut:
    basis: Basis
    due_s: float  # when its liquid is at the valve, which may have passed before it was known
    reason: Reason

    def at_most(self, basis: Basis) -> "Cut":
        return self if self.basis <= basis else replace(self, basis=basis)


@dataclass(frozen=True)
class Peak(Frozen):
    """All that is known of the rise that the curve is on, or is waiting for. `peak.py` keeps it and judges it."""

    foot_s: float | None = None  # when the curve was last on the baseline, if it has been seen there
    over_s: float | None = None  # since when it has been above the start level
    top: float = 0.0
    valley: Point | None = None  # the lowest since the top
    suspicion: Reason | None = None  # what the batch has shown that speaks against this being the product
    vouched: bool = False  # an operator says that it is, whatever its mixture
    start: Cut | None = None
    stop: Cut | None = None


@dataclass(frozen=True)
class Sample:
    """A recent sample, with the curve and the peak as it found them, so that it can be decided again."""

    time_s: float
    scans: tuple[tuple[str | None, Point | None], ...]  # each one's name, and its point if it was valid
    curve: Curve | None
    peak: Peak

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.scans if name)


@dataclass(frozen=True)
class Standstill:
    """A pause that has not been resumed."""

    since_s: float
    resting: float | None = None  # the product in the liquid that stands in the cell
    moves: int = 0  # readings in a row that differ from that
    flowing: bool = False  # they have shown that the pump runs, so flow time does too
    by_plant: bool = False


@dataclass(frozen=True)
class CutState(Frozen):
    """Plain data. After a batch has ended, its pool stays and its curve goes on until the next is armed."""

    phase: Phase = Phase.IDLE
    reason: Reason = field(default_factory=Why.NO_BATCH)
    batch: str | None = None
    force: Force | None = None

    # From the plant's signals
    interlock: Reason | None = None  # why they let nothing be collected
    valve_open: bool | None = None  # None where it must be taken to follow the decision
    pump_stopped: bool = False
    pace: Pace = field(default_factory=Pace)
    flow_unknown: bool = False
    unmetered: bool = False  # some of the pool passed while the flow was not known

    # On the caller's clock
    time_s: float | None = None  # of the last input or event that changed anything
    armed_s: float = 0.0
    pause: Standstill | None = None
    pauses_s: tuple[tuple[float, float], ...] = ()  # the last few, since a result may come long after its sample
    paused_for_s: float = 0.0
    turns_s: tuple[float, ...] = ()  # the valve opened, closed, opened...
    promised_s: float = 0.0  # between scans, as given when arming
    spacings_s: tuple[float, ...] = ()  # of the last few scans, each from the sample before it

    # On flow time
    entered_s: float = 0.0  # when the phase began
    started_s: float | None = None
    scanned_s: float | None = None  # when the newest scan, valid or not, was drawn
    seen_s: float = 0.0  # blind time counts from here
    saturated_s: float | None = None
    interval_s: float = 0.0  # between samples
    latency_s: float | None = None  # the least time that a result takes to arrive
    result_age_s: float = 0.0  # the time that the newest took
    behind: bool = False  # the newest scan is too old to speak for the present

    trouble: Reason | None = None  # what was wrong with the newest scan
    model_error: float = 0.0  # half the newest reading's interval
    curve: Curve | None = None
    peak: Peak = Peak()
    samples: tuple[Sample, ...] = ()
    overturned: bool = False
    purity_warning: Reason | None = None
    warned: EventKind | None = None
    tally: Tally = field(default_factory=Tally)

    @property
    def standing(self) -> bool:
        return self.pause is not None and not self.pause.flowing

    @property
    def flow_s(self) -> float:
        return self.flow_at_s(self.time_s or 0.0)

    def running_at_s(self, now_s: float) -> float:
        """The caller's time, less the pauses."""
        return (self.pause.since_s if self.pause and not self.pause.flowing else now_s) - self.paused_for_s

    def flow_at_s(self, now_s: float) -> float:
        return self.pace.flow_s(self.running_at_s(now_s))

    def clock_at_s(self, flow_s: float) -> float:
        """When flow time gets there, on the caller's clock, if the pump goes on as it does."""
        return self.pace.running_s(flow_s) + self.paused_for_s

    @property
    def slow(self) -> bool:
        """Whether waiting for the next reading costs minutes."""
        return self.interval_s > QUICK_S

    @property
    def undecided(self) -> bool:
        """Whether readings can still change where the valve points."""
        return self.phase not in (Phase.IDLE, Phase.FINISHED)

    @property
    def finished_s(self) -> float | None:
        return self.clock_at_s(self.entered_s) if self.phase is Phase.FINISHED else None

    @property
    def in_other_step(self) -> bool:
        return self.interlock is not None and self.interlock.why is Why.OTHER_STEP

    @property
    def collect(self) -> bool:
        if self.force:
            return self.force.collect
        return self.phase is Phase.COLLECTING and self.pause is None and self.interlock is None

    @property
    def next_cut(self) -> tuple[EventKind, Cut] | None:
        if self.phase is Phase.ARMED and self.peak.start and not self.behind:
            return EventKind.START, self.peak.start
        if self.phase is Phase.COLLECTING and self.peak.stop:
            return EventKind.STOP, self.peak.stop
        return None


def idle(interval_s: float) -> CutState:
    """No batch, and no scan yet from a source that promises one every `interval_s`."""
    return CutState(promised_s=interval_s, spacings_s=(interval_s,) * SPACINGS, interval_s=interval_s)


def grace_s(rules: CutRules, state: CutState) -> float:
    """Long enough for a train of bubbles, or for one lost sample with the next one late."""
    return rules.grace_s * state.pace.rate if rules.grace_s else 120 * state.pace.rate + 2.5 * state.interval_s


def delay_s(rules: CutRules, state: CutState) -> float:
    return rules.delay_at_s(state.pace.rate)


def is_firm(cut: Cut | None) -> bool:
    return cut is not None and cut.basis is Basis.FIRM


def is_acted_on(cut: Cut | None, by_s: float = inf) -> bool:
    return cut is not None and cut.basis is not Basis.OUTLOOK and cut.due_s <= by_s


def without_forecasts(state: CutState) -> CutState:
    """Keep only the cuts that readings have fixed, and those that have been made."""
    start, stop = state.peak.start, state.peak.stop
    start = start if is_firm(start) or state.started_s is not None else None
    stop = stop if is_firm(stop) or state.phase is Phase.CLOSING else None
    return state.but(peak=state.peak.but(start=start, stop=stop))


def tell(state: CutState, events: list[Event], kind: EventKind, reason: Reason) -> None:
    events.append(Event(kind, state.time_s or 0.0, reason))


def move(state: CutState, events: list[Event], kind: EventKind, reason: Reason) -> CutState:
    """Change phase, and say so."""
    phase = Phase.IDLE if kind is EventKind.ENDED else TRANSITIONS[state.phase][kind]
    tell(state, events, kind, reason)
    state = state.but(phase=phase, reason=reason, entered_s=state.flow_s)
    if not state.undecided and state.force and state.force.collect:
        return release(state, events, Why.FORCE_FINISHED())
    return state


def release(state: CutState, events: list[Event], cause: Reason) -> CutState:
    """End an operator's force."""
    tell(state, events, EventKind.AUTOMATIC, Why.AUTOMATIC(cause=cause))
    return state.but(force=None)
