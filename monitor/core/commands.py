"""What each command does, whichever way it came. COMMANDS is the one table of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Literal, TypeAlias

from config.sources import InstrumentSettings
from drivers.sources.source import Action
from models.cut import Automatic, Force, Pause, Phase, Refused, Reject, Resume
from models.errors import listed
from models.names import id_key
from models.reasons import Reason, Why
from models.signals import Step
from monitor.core.alarms import acknowledge
from monitor.core.batches import end_batch, is_taken, mark_cut, start_batch, tell_rules
from monitor.core.messages import Command, Effect, Entry, Verb
from monitor.core.state import State, ask_rules, tell, tell_of
from monitor.journal.entries import EventEntry

Done: TypeAlias = tuple[State, Reason | None]
"""What was done, or None if that is a job for the shell."""


@dataclass(frozen=True)
class Meaning:
    carry_out: Callable[[State, list[Effect], Command], Done]  # or raise Refused
    rests_on: Callable[[State], object] = lambda state: state.batch_name  # what its sender must have seen as it is
    subject: str | None = None  # the field that a name on the command line fills
    needs: str | None = None  # a field that must be given
    in_batch: bool = False
    is_supervisors: bool = False  # and so is any command that overrides a doubt
    is_query: bool = False  # changes nothing, so it is neither journalled nor rationed


def check_batch(state: State, command: Command) -> None:
    if state.batch is None:
        raise Refused(Why.NO_BATCH())
    if command.batch and command.batch != state.plant_name:
        raise Refused(Why.WRONG_BATCH(batch=state.batch.plant_name, named=command.batch))


def told(effects: list[Effect]) -> list[EventEntry]:
    return [effect.body for effect in effects if isinstance(effect, Entry) and isinstance(effect.body, EventEntry)]


def _start(state: State, effects: list[Effect], command: Command) -> Done:
    if state.upkeep:
        raise Refused(Why.BUSY())
    if state.batch and state.cut.phase not in (Phase.CLOSING, Phase.FINISHED):
        raise Refused(Why.STILL_OPEN(batch=state.batch.plant_name))
    if command.batch and is_taken(state, command.batch):
        raise Refused(Why.NAME_TAKEN(batch=command.batch))
    if state.plant.step not in (None, Step.ELUTE):  # the rules would take the feed or the wash for an elution
        if not command.batch:
            raise Refused(Why.STARTS_ITSELF())
        return state.but(cycle=replace(state.cycle, booked=command.batch)), Why.BOOKED(batch=command.batch)
    if (cause := state.hindrance) and not command.reason:
        raise Refused(Why.NOT_READY(cause=cause))
    state = state.but(taken_over=state.settings.source.playback)
    state = start_batch(state, effects, command.batch or state.cycle.booked, state.now_s)
    if cause:
        state = _override(state, effects, command, cause, Why.OVERRIDDEN)
    started = Why.STARTED(batch=state.plant_name or "")
    return state, Why.BOTH(cause=started, also=state.unapproved) if state.unapproved else started


def _override(state: State, effects: list[Effect], command: Command, cause: Reason, why: Why) -> State:
    """It holds for this batch, and only for the doubt that the operator was shown."""
    parts = cause.parameters.values() if cause.why is Why.BOTH else ()
    state = state.but(overridden=(*state.overridden, cause, *parts))
    reason = why(who=command.who, cause=cause, text=command.reason or "")
    return tell(state, effects, "overridden", reason, who=command.who)


def _end(state: State, effects: list[Effect], command: Command) -> Done:
    if state.lost_track:
        return state.but(lost_track=False), Why.NONE_WAS_RUNNING()
    check_batch(state, command)
    return end_batch(state, effects), Why.ENDED(batch=state.plant_name or "")


def _to_rules(kind: type[Pause | Resume | Automatic], state: State, effects: list[Effect], command: Command) -> Done:
    """The answer is the first thing that the rules did."""
    before = len(effects)
    return ask_rules(state, effects, kind(state.now_s)), told(effects[before:])[0].reason


def _unpause(state: State, effects: list[Effect], command: Command) -> Done:
    if not state.cut.pause:
        raise Refused(Why.NOT_PAUSED())
    return _to_rules(Resume, state, effects, command)


def _vouch(state: State, effects: list[Effect], command: Command) -> Done:
    if state.cut.pause:
        raise Refused(Why.STILL_PAUSED())
    if doubt := state.unanswered_doubt:
        if not command.reason:
            raise Refused(Why.NEEDS_OVERRIDE(cause=doubt))
        state = _override(state, effects, command, doubt, Why.RESUMED_ALTHOUGH)
    return _to_rules(Resume, state, effects, command)


def _resume(state: State, effects: list[Effect], command: Command) -> Done:
    if state.lost_track:
        return _end(state, effects, command)
    check_batch(state, command)
    return (_unpause if state.cut.pause else _vouch)(state, effects, command)


def _force(collect: bool, state: State, effects: list[Effect], command: Command) -> Done:
    if state.mode != "control":
        raise Refused(Why.NOT_COMMANDING(mode=state.mode))
    state = ask_rules(
        state, effects, Force(state.now_s, collect, min(command.minutes, 24 * 60) * 60, command.reason or "")
    )
    minutes = state.cut.force.duration_s / 60 if state.cut.force else 0
    return state, Why.FORCE_SET(way="collect" if collect else "divert", minutes=minutes)


def _sample(state: State, effects: list[Effect], command: Command) -> Done:
    numbered = (f"{state.batch_name}-{number:02}" for number in count(len(state.grab_samples) + 1))
    sample = command.sample or next(name for name in numbered if id_key(name) not in state.grab_samples)
    if id_key(sample) in state.grab_samples:
        raise Refused(Why.SAMPLE_TAKEN(sample=sample))
    state = state.but(
        grab_samples=state.grab_samples | {id_key(sample)}, sampling=replace(state.sampling, wanted_s=None)
    )
    state = tell(state, effects, "sample", Why.GRAB_SAMPLE(sample=sample), sample=sample, who=command.who)
    return state, Why.LABEL_SAMPLE(sample=sample)


def _reject(state: State, effects: list[Effect], command: Command) -> Done:
    """The scans of that name or, without one, all those of the newest sample."""
    known, recent = state.sample_names, state.cut.samples
    if command.sample:
        names = tuple(filter(None, [known.get(id_key(command.sample))]))
    else:
        names = (recent[-1].names if recent else ()) or tuple(known.values())[-1:]
    if not names:
        raise Refused(
            Why.UNKNOWN_SAMPLE(samples=listed([*known.values()][::-1], 5)) if known else Why.NO_NAMED_SAMPLE()
        )
    state = tell_rules(state, effects, Reject(state.now_s, names))
    if state.scan and state.scan.sample in names:
        state = state.but(scan=None, reading=None, newest_s=None)
    reason = Why.REJECTED(sample=", ".join(names), text=command.reason or "")
    return tell(state, effects, "rejected", reason, samples=names, who=command.who), reason


def _mark_cut(cut: Literal["start", "stop"], state: State, effects: list[Effect], command: Command) -> Done:
    if state.mode == "control":
        raise Refused(Why.COMMANDING())
    start_min, stop_min = _marks(state)
    if cut == "stop" and start_min is None:
        raise Refused(Why.STOP_BEFORE_START())
    if (marked_min := start_min if cut == "start" else stop_min) is not None:
        raise Refused(Why.ALREADY_MARKED(minute=marked_min))
    reason = Why.MARKED_START() if cut == "start" else Why.MARKED_STOP()
    return mark_cut(state, effects, cut, reason, who=command.who), reason


def _unmark(state: State, effects: list[Effect], command: Command) -> Done:
    """Takes back the later of the marks."""
    start_min, stop_min = _marks(state)
    if start_min is None:
        raise Refused(Why.NOTHING_MARKED())
    reason = Why.START_UNMARKED(minute=start_min) if stop_min is None else Why.STOP_UNMARKED(minute=stop_min)
    summary = replace(state.summary, marked_start_min=None if stop_min is None else start_min, marked_stop_min=None)
    return tell(state.but(summary=summary), effects, "unmarked", reason, who=command.who), reason


def _marks(state: State) -> tuple[float | None, float | None]:
    return state.summary.marked_start_min, state.summary.marked_stop_min


def _acknowledge(state: State, effects: list[Effect], command: Command) -> Done:
    if command.alarm and command.alarm not in state.alarms:
        raise Refused(Why.UNKNOWN_ALARM(alarm=command.alarm, alarms=", ".join(state.alarms)))
    names = [name for name, alarm in state.alarms.items() if not alarm.acknowledged and command.alarm in (None, name)]
    for name in names:
        state = state.but(alarms=state.alarms | {name: acknowledge(name, state.alarms[name])})
        reason = Why.ALARM_ACKNOWLEDGED(alarm=name, who=command.who)
        state = tell(state, effects, "alarm", reason, name=name, state="acknowledged")
    return state, Why.ACKNOWLEDGED(alarms=", ".join(names)) if names else Why.NONE_ACKNOWLEDGED()


def _load_model(state: State, effects: list[Effect], command: Command) -> Done:
    if state.batch:
        raise Refused(Why.MID_BATCH(batch=state.batch.plant_name))
    return state, None


def _approve_model(state: State, effects: list[Effect], command: Command) -> Done:
    if not (state.model and state.unapproved):
        raise Refused(Why.NOTHING_TO_APPROVE())
    if command.model != state.model:
        raise Refused(Why.OTHER_DIGEST(model=state.model, named=command.model or ""))
    reason = (Why.APPROVED_FOR_NEXT if state.batch else Why.APPROVED)(model=state.model)
    state = state.but(approved=(*state.approved, state.model))
    return tell(state, effects, "model", reason, model=state.model, who=command.who), reason


def _sign(state: State, effects: list[Effect], command: Command) -> Done:
    name = command.batch or ""
    if name not in state.batch_names:
        raise Refused(Why.UNKNOWN_BATCH(batch=name))
    if name == state.batch_name:
        raise Refused(Why.STILL_OPEN(batch=name))
    reason = Why.SIGNED(who=command.who, batch=name)
    # Where there are users, only a supervisor who has proved it gets this far.
    details = {
        "who": command.who,
        "comment": command.reason,
        "verified": bool(state.around.roles),
        "results": command.results,
    }
    return tell_of(state, effects, name, "signed", reason, **details), reason


def _upkeep(state: State, effects: list[Effect], command: Command) -> Done:
    """Dark, blank and standard need something else than eluent in the cell, and change every later reading."""
    if not isinstance(state.settings.source, InstrumentSettings):
        raise Refused(Why.NO_INSTRUMENT())
    if state.upkeep:
        raise Refused(Why.BUSY())
    if state.cut.collect or (state.cut.started_s is not None and state.cut.undecided):
        raise Refused(Why.MID_COLLECTION())
    return state.but(upkeep=True), None


def _the_cut(state: State) -> object:
    cut = state.cut
    return state.batch_name, state.lost_track, cut.phase, cut.entered_s, cut.pause and cut.pause.since_s, cut.force


def _the_marks(state: State) -> object:
    return state.batch_name, _marks(state)


def _the_newest_sample(state: State) -> object:
    return state.batch_name, state.newest_s, len(state.sample_names)


COMMANDS: dict[Verb, Meaning] = {
    Verb.STATUS: Meaning(lambda state, *_: (state, state.decision.reason), is_query=True),
    Verb.START: Meaning(_start, lambda state: (state.batch_name, state.hindrance), subject="batch"),
    Verb.PAUSE: Meaning(partial(_to_rules, Pause), in_batch=True),
    Verb.UNPAUSE: Meaning(_unpause, _the_cut, in_batch=True),
    Verb.VOUCH: Meaning(_vouch, _the_cut, in_batch=True),
    Verb.RESUME: Meaning(_resume, _the_cut),
    Verb.END: Meaning(_end, _the_cut),
    Verb.SAMPLE: Meaning(
        _sample, lambda state: (state.batch_name, len(state.grab_samples)), subject="sample", in_batch=True
    ),
    Verb.REJECT: Meaning(_reject, _the_newest_sample, subject="sample", needs="reason", in_batch=True),
    Verb.MARK_START: Meaning(partial(_mark_cut, "start"), _the_marks, in_batch=True),
    Verb.MARK_STOP: Meaning(partial(_mark_cut, "stop"), _the_marks, in_batch=True),
    Verb.UNMARK: Meaning(_unmark, _the_marks, needs="reason", in_batch=True),
    Verb.ACKNOWLEDGE: Meaning(_acknowledge, lambda _: None, subject="alarm"),
    Verb.FORCE_COLLECT: Meaning(partial(_force, True), _the_cut, needs="reason", in_batch=True, is_supervisors=True),
    Verb.FORCE_DIVERT: Meaning(partial(_force, False), _the_cut, needs="reason", in_batch=True, is_supervisors=True),
    Verb.AUTOMATIC: Meaning(partial(_to_rules, Automatic), _the_cut, in_batch=True),
    Verb.LOAD_MODEL: Meaning(_load_model, lambda state: state.model, "model", needs="model", is_supervisors=True),
    Verb.APPROVE_MODEL: Meaning(_approve_model, lambda state: state.model, "model", needs="model", is_supervisors=True),
    Verb.SIGN: Meaning(_sign, lambda _: None, subject="batch", needs="batch", is_supervisors=True),
    **{Verb(action): Meaning(_upkeep) for action in Action},
}
