"""All that the core knows, and the two things that every part of it does: telling, and asking the rules of the cut."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import Any

from config.settings import Settings
from drivers.sources.source import Scan
from models.cut import (
    CutRules,
    CutState,
    Decision,
    EventKind,
    Input,
    Observe,
    Refused,
    Signals,
    collected_min,
    decision,
    pool_so_far,
    step_and_decide,
)
from models.cut.plant import interlock
from models.frozen import Frozen
from models.inference.axis_shift import NO_EVIDENCE, ShiftEvidence
from models.inference.sampling import NOT_BEGUN, SamplingProgress
from models.reading import Reading
from models.reasons import Reason, Why
from models.signals import Step, Valve
from models.spectrum import Spectrum
from monitor.core.alarms import Alarm, Health, worst_health
from monitor.core.messages import Effect, Entry, ModelFacts, Surroundings
from monitor.journal.entries import Batch, EventEntry, Summary, stamp

STOPPED = Decision(False, False, "offline", Why.SERVICE_STOPPED())
LOST_TRACK = Decision(False, False, "suspended", Why.LOST_TRACK())
NOT_COMMANDING = {
    "record": Decision(False, False, "record", Why.ONLY_RECORDING()),
    "shadow": Decision(False, False, "shadow", Why.SHADOW()),
}

_rules_for = lru_cache(maxsize=4)(CutRules.for_targets)  # asked for at every step between batches


@dataclass(frozen=True)
class Cycle:
    """Where the plant is in its round of load, rinse, elute and regenerate."""

    served: bool = False  # this elution has had its batch, though that may have ended
    eluted_s: float | None = None  # when the step was last seen to be elute
    plc_batch: str | None = None  # the PLC's name for that elution
    booked: str | None = None  # an operator's name for the next


@dataclass(frozen=True)
class Memory(Frozen):
    """What outlives a restart. `monitor/journal/checkpoint.py` has its stored form."""

    rehearsal: bool = False
    stopped_cleanly: bool = True
    lost_track: bool = False  # a batch may be running that the journal never heard of
    failed_check: Reason | None = None  # of the check standard, until one passes or a new standard is stored
    instrument: str | None = None  # the serial number on the latest scan that bore one
    model_instruments: dict[str, str] = field(default_factory=dict)  # by digest: the first that each was used with
    moved_axes: dict[str, Reason] = field(default_factory=dict)  # by digest, until a later batch shows otherwise
    overridden: tuple[Reason, ...] = ()  # the doubts despite which an operator lets this batch run
    heard: tuple[str, ...] = ()  # the signals that the plant has ever told, and that are missed from then on
    cycle: Cycle = Cycle()

    batch_name: str | None = None
    cut: CutState = field(default_factory=CutState)
    summary: Summary = field(default_factory=Summary)  # of the running batch, or else of the last
    taken_over: bool = False  # an operator has started a batch in a rehearsal, which then starts none of its own
    now_s: float = 0.0  # on the rules' clock, which in a playback is the source's
    scanned_s: float = 0.0
    newest_s: float | None = None  # when the newest scan came, by which an at-line one is found again after a restart

    model: str | None = None
    previous_model: str | None = None
    configured_model: str | None = None  # while the settings still name this one, a model loaded by command stays
    approved: tuple[str, ...] = ()  # by a supervisor, or in use before there were users
    known_settings: dict[str, str] = field(default_factory=dict)  # as at the last start, so that a change shows

    alarms: dict[str, Alarm] = field(default_factory=dict)
    event_seq: int = 0


@dataclass(frozen=True, kw_only=True)
class State(Memory):
    settings: Settings
    software: str
    around: Surroundings
    wall_s: float = 0.0
    stopping: bool = False
    upkeep: bool = False  # the instrument is taking a dark, a blank or a standard
    plant: Signals = field(default_factory=lambda: Signals(0.0))  # as far as it is believed; its time means nothing
    astray_s: float | None = None  # since when the valve has not been where it should
    halt: tuple[float, float] | None = None  # since when the plant says that the liquid stands, and its concentration

    batch: Batch | None = None
    batch_names: frozenset[str] = frozenset()  # all that the journal has
    sample_names: Mapping[str, str] = field(default_factory=dict)  # of this batch, by `id_key`, as first spelt
    grab_samples: frozenset[str] = frozenset()  # of this batch, by `id_key`
    decided_min: float | None = None  # when the rules last changed the decision
    in_use: ModelFacts | None = None
    configured: ModelFacts | None = None

    scan: Scan | None = None  # the newest
    reading: Reading | None = None
    previous: Spectrum | None = None  # the last that came, by which a frozen detector shows
    stranger: tuple[float, Reading] | None = None  # the last sample of another batch, and when it came
    shift: ShiftEvidence = NO_EVIDENCE  # from this batch
    sampling: SamplingProgress = NOT_BEGUN
    scans: int = 0
    invalid_scans: int = 0

    @property
    def mode(self) -> str:
        """A batch keeps the mode that it began in."""
        return self.batch.mode if self.batch else self.next_mode

    @property
    def next_mode(self) -> str:
        return "shadow" if self.unapproved else self.settings.mode

    @property
    def unapproved(self) -> Reason | None:
        """Why the model only advises, though the settings would have it command."""
        waits = self.around.roles and self.settings.mode == "control" and self.model not in (None, *self.approved)
        return Why.UNAPPROVED(model=self.model or "") if waits else None

    @property
    def plays_itself(self) -> bool:
        """Whether the source starts and ends its own batches."""
        source = self.settings.source
        return source.playback and not (self.settings.signals or self.taken_over or getattr(source, "batches", 1) == 0)

    @property
    def at_line(self) -> bool:
        return self.settings.source.driver == "folder"

    @property
    def rules(self) -> CutRules | None:
        return self.batch.rules if self.batch else self.next_rules

    @property
    def next_rules(self) -> CutRules | None:
        cut, model = self.settings.cut, self.in_use
        return _rules_for(cut, model.targets) if cut and model and self.settings.mode != "record" else None

    @property
    def misfit(self) -> Reason | None:
        """Why the model is not for this spectrometer as it now is."""
        if not (model := self.in_use):
            return None
        moved = self.moved_axes.get(model.digest)
        known = model.instruments or (self.model_instruments.get(model.digest, self.instrument),)
        if not self.instrument or self.instrument in known:
            return moved
        other = Why.MODEL_FOR_OTHER_UNIT(instrument=self.instrument, known=", ".join(map(str, known)))
        return Why.BOTH(cause=other, also=moved) if moved else other

    @property
    def unanswered_doubt(self) -> Reason | None:
        """A doubt about the instrument that keeps the running batch from commanding."""
        if not (self.batch and self.mode == "control" and self.cut.undecided):
            return None
        return next(
            (doubt for doubt in (self.failed_check, self.misfit) if doubt and doubt not in self.overridden), None
        )

    @property
    def hindrance(self) -> Reason | None:
        """Why the instrument should not be trusted with a valve."""
        return (self.around.unready or self.failed_check or self.misfit) if self.settings.mode == "control" else None

    @property
    def unserved_elution(self) -> Reason | None:
        """Why no batch has started, although the plant is eluting."""
        if self.plant.step is not Step.ELUTE or self.cycle.served:
            return None
        cause = Why.BUSY() if self.upkeep else self.hindrance
        return cause and Why.NOT_ARMED(cause=cause)

    @property
    def decision(self) -> Decision:
        """As it is published."""
        if self.stopping:
            return STOPPED
        if self.mode == "shadow" and self.unapproved:
            return Decision(False, False, "shadow", self.unapproved)
        if self.mode in NOT_COMMANDING or self.lost_track:
            return NOT_COMMANDING.get(self.mode, LOST_TRACK)
        if self.batch or not self.settings.signals:
            return decision(self.cut)
        doubt = self.unserved_elution or interlock(self.rules, self.plant)
        if doubt and doubt.why is not Why.OTHER_STEP:
            return Decision(False, False, "idle", doubt)
        booked = self.cycle.booked
        return Decision(False, True, "idle", Why.BOOKED(batch=booked)) if booked else decision(self.cut)

    @property
    def advice(self) -> Decision | None:
        """In shadow mode, what the decision would be."""
        return decision(self.cut) if self.mode == "shadow" and not self.stopping else None

    @property
    def wanted_valve(self) -> Valve:
        return Valve.PRODUCT if self.decision.collect else Valve.WASTE

    @property
    def health(self) -> Health:
        if self.stopping or self.around.unready:
            return Health.FAILURE
        return worst_health(self.alarms, function_check=self.mode != "control" or bool(self.cut.force) or self.upkeep)

    @property
    def plant_name(self) -> str | None:
        return self.batch.plant_name if self.batch else None

    @property
    def time_min(self) -> float | None:
        return self.batch.minutes(self.now_s) if self.batch else None


def tell(
    state: State, effects: list[Effect], kind: str, reason: Reason, time_s: float | None = None, /, **details: Any
) -> State:
    batch, seq = state.batch, state.event_seq + 1
    time_min = batch.minutes(state.now_s if time_s is None else time_s) if batch else None
    event = EventEntry(
        seq,
        stamp(state.wall_s),
        time_min,
        state.plant_name or state.batch_name,
        kind,
        str(reason),
        details,
        **asdict(reason),
    )
    effects.append(Entry(state.batch_name, event))
    return state.but(event_seq=seq)


def tell_of(state: State, effects: list[Effect], batch: str, kind: str, reason: Reason, /, **details: Any) -> State:
    """In the record of that batch, though it may be over."""
    within = state if batch == state.batch_name else state.but(batch=None, batch_name=batch)
    return state.but(event_seq=tell(within, effects, kind, reason, **details).event_seq)


def ask_rules(state: State, effects: list[Effect], given: Input) -> State:
    """Put an input to the rules of the cut, which may refuse it."""
    batch = state.batch
    if not (batch and batch.rules):
        raise Refused(Why.NO_RULES() if batch else Why.NO_BATCH())
    cut, events = step_and_decide(batch.rules, state.cut, given)
    if not isinstance(given, Observe):  # that one is in the scan's entry
        effects.append(Entry(batch.name, given))
    for event in events:
        details: dict[str, Any] = {} if event.late_s is None else {"late_s": event.late_s}
        if cut.interlock or event.kind is EventKind.INTERLOCK:  # the rules go on, but the valve does not follow them
            details |= {"interlock": cut.interlock is not None, "turns_valve": cut.collect != state.cut.collect}
        if event.kind is EventKind.DECISION:
            details = decision(cut).as_json() | {"model": state.model, "advice": state.mode != "control"}
            state = state.but(decided_min=batch.minutes(event.time_s))
        state = tell(state, effects, event.kind, event.reason, event.time_s, **details)
    spans, pool = collected_min(cut, batch.origin_s), pool_so_far(batch.rules, cut)
    return state.but(cut=cut, summary=replace(state.summary, collected_min=spans, pool=pool))
