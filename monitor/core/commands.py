"""What each command does, whichever way it came. COMMANDS is the one table of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias

from drivers.sources.source import Action
from models.cut import Automatic, Force, Pause, Phase, Refused, Reject, Resume
from models.errors import listed
from models.names import id_key
from models.reasons import Reason, Why
from models.signals import Step
from monitor.core.alarms import acknowledge
from monitor.core.batches import end_batch, mark_cut, start_batch, tell_rules, use_model
from monitor.core.messages import Command, Effect, Job, JobDone, Order, Reply, Verb
from monitor.core.state import State, ask_rules, tell
from monitor.journal.entries import Batch

Done: TypeAlias = tuple[State, Reason | None]
"""What was done, or None if that is a job for the shell."""


@dataclass(frozen=True)
class Meaning:
    carry_out: Callable[[State, list[Effect], Command], Done]  # or raise Refused
    subject: str | None = None  # the field that a name on the command line fills
    needs: str | None = None  # a field that must be given
    in_batch: bool = False
    is_query: bool = False  # changes nothing, so it is neither journalled nor rationed


def obey(state: State, effects: list[Effect], order: Order) -> State:
    """A refused command changes nothing, and is journalled all the same."""
    command, meaning, made = order.command, COMMANDS[order.command.action], list[Effect]()
    if state.stopping:
        effects.append(Reply(command.id, False, Why.STOPPING()))
        return state
    try:
        if meaning.in_batch:
            _check_batch(state, command)
        after, outcome = meaning.carry_out(state, made, command)
    except Refused as refusal:
        return _answer(state, effects, order, False, refusal.reason)
    effects += made
    if outcome is None or meaning.is_query:
        effects.append(Job(order) if outcome is None else Reply(command.id, True, outcome))
        return after
    return _answer(after, effects, order, True, outcome, state.batch)


def finish_job(state: State, effects: list[Effect], done: JobDone) -> State:
    action = done.order.command.action
    if done.model and state.batch:
        return _answer(state, effects, done.order, False, Why.MID_BATCH(batch=state.batch.plant_name))
    if done.model:
        state = use_model(state, effects, done.model)
    elif done.check_failed or (done.ok and action in (Verb.CHECK_STANDARD, Verb.STORE_STANDARD)):
        state = state.but(failed_check=done.outcome if done.check_failed else None)
    return _answer(
        state.but(upkeep=state.upkeep and action is Verb.LOAD_MODEL), effects, done.order, done.ok, done.outcome
    )


def _answer(
    state: State, effects: list[Effect], order: Order, ok: bool, outcome: Reason, came_in: Batch | None = None
) -> State:
    """A batch's record should say who ended it, though it is over by the time that is told."""
    command, batch = order.command, state.batch or came_in
    why = partial(Why.COMMAND_FOR, text=command.reason) if command.reason else Why.COMMAND
    reason = why(who=command.who, action=command.action, cause=outcome if ok else Why.REFUSED(cause=outcome))
    asked = command.model_dump(mode="json", exclude_unset=True)
    told = tell(
        state.but(batch=batch, batch_name=batch and batch.name),
        effects,
        "command",
        reason,
        **asked,
        ok=ok,
        route=order.route,
    )
    effects.append(Reply(command.id, ok, outcome))
    return state.but(event_seq=told.event_seq)


def _check_batch(state: State, command: Command) -> None:
    if state.batch is None:
        raise Refused(Why.NO_BATCH())
    if command.batch and command.batch != state.plant_name:
        raise Refused(Why.WRONG_BATCH(batch=state.batch.plant_name, named=command.batch))


def _start(state: State, effects: list[Effect], command: Command) -> Done:
    if state.settings.plays_itself or state.upkeep:
        raise Refused(Why.BUSY() if state.upkeep else Why.PLAYS_ITSELF())
    if state.batch and state.cut.phase not in (Phase.CLOSING, Phase.FINISHED):
        raise Refused(Why.STILL_OPEN(batch=state.batch.plant_name))
    if command.batch and command.batch in state.batch_names:
        raise Refused(Why.NAME_TAKEN(batch=command.batch))
    if state.plant.step not in (None, Step.ELUTE):  # the rules would take the feed or the wash for an elution
        if not command.batch:
            raise Refused(Why.STARTS_ITSELF())
        return state.but(cycle=replace(state.cycle, booked=command.batch)), Why.BOOKED(batch=command.batch)
    if (cause := state.hindrance) and not command.reason:
        raise Refused(Why.NOT_READY(cause=cause))
    state = start_batch(state, effects, command.batch or state.cycle.booked, state.now_s)
    if cause:
        state = _override(state, effects, command, cause, Why.OVERRIDDEN)
    return state, Why.STARTED(batch=state.plant_name or "")


def _override(state: State, effects: list[Effect], command: Command, cause: Reason, why: Why) -> State:
    """It holds for this batch, and only for the doubt that the operator was shown."""
    parts = cause.parameters.values() if cause.why is Why.BOTH else ()
    state = state.but(overridden=(*state.overridden, cause, *parts))
    return tell(state, effects, "overridden", why(who=command.who, cause=cause, text=command.reason or ""))


def _end(state: State, effects: list[Effect], command: Command) -> Done:
    return end_batch(state, effects), Why.ENDED(batch=state.plant_name or "")


def _to_rules(kind: type[Pause | Resume | Automatic], state: State, effects: list[Effect], command: Command) -> Done:
    state = ask_rules(state, effects, kind(state.now_s))
    return state, state.decision.reason


def _resume(state: State, effects: list[Effect], command: Command) -> Done:
    if state.lost_track:
        state = state.but(lost_track=False)
        return state, state.decision.reason
    _check_batch(state, command)
    if (misfit := state.unanswered_misfit) and not state.cut.pause:
        if not command.reason:
            raise Refused(Why.NEEDS_OVERRIDE(cause=misfit))
        state = _override(state, effects, command, misfit, Why.RESUMED_ALTHOUGH)
    return _to_rules(Resume, state, effects, command)


def _force(collect: bool, state: State, effects: list[Effect], command: Command) -> Done:
    if state.mode != "control":
        raise Refused(Why.NOT_COMMANDING(mode=state.mode))
    state = ask_rules(
        state, effects, Force(state.now_s, collect, min(command.minutes, 24 * 60) * 60, command.reason or "")
    )
    minutes = state.cut.force.duration_s / 60 if state.cut.force else 0
    return state, Why.FORCE_SET(way="collect" if collect else "divert", minutes=minutes)


def _sample(state: State, effects: list[Effect], command: Command) -> Done:
    state = state.but(marks=state.marks + 1, sampling=replace(state.sampling, wanted_s=None))
    sample = command.sample or f"{state.batch_name}-{state.marks:02}"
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
        state = state.but(scan=None, reading=None)
    reason = Why.REJECTED(sample=", ".join(names), text=command.reason or "")
    return tell(state, effects, "rejected", reason, samples=names, who=command.who), reason


def _mark_cut(cut: Literal["start", "stop"], state: State, effects: list[Effect], command: Command) -> Done:
    if state.mode == "control":
        raise Refused(Why.COMMANDING())
    reason = Why.MARKED_START() if cut == "start" else Why.MARKED_STOP()
    return mark_cut(state, effects, cut, reason, who=command.who), reason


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


def _upkeep(state: State, effects: list[Effect], command: Command) -> Done:
    """Dark, blank and standard need something else than eluent in the cell, and change every later reading."""
    if state.upkeep:
        raise Refused(Why.BUSY())
    if state.cut.collect or (state.cut.started_s is not None and state.cut.undecided):
        raise Refused(Why.MID_COLLECTION())
    return state.but(upkeep=True), None


COMMANDS: dict[Verb, Meaning] = {
    Verb.STATUS: Meaning(lambda state, *_: (state, state.decision.reason), is_query=True),
    Verb.START: Meaning(_start, subject="batch"),
    Verb.PAUSE: Meaning(partial(_to_rules, Pause), in_batch=True),
    Verb.RESUME: Meaning(_resume),
    Verb.END: Meaning(_end, in_batch=True),
    Verb.SAMPLE: Meaning(_sample, subject="sample", in_batch=True),
    Verb.REJECT: Meaning(_reject, subject="sample", needs="reason", in_batch=True),
    Verb.MARK_START: Meaning(partial(_mark_cut, "start"), in_batch=True),
    Verb.MARK_STOP: Meaning(partial(_mark_cut, "stop"), in_batch=True),
    Verb.ACKNOWLEDGE: Meaning(_acknowledge, subject="alarm"),
    Verb.FORCE_COLLECT: Meaning(partial(_force, True), needs="reason", in_batch=True),
    Verb.FORCE_DIVERT: Meaning(partial(_force, False), needs="reason", in_batch=True),
    Verb.AUTOMATIC: Meaning(partial(_to_rules, Automatic), in_batch=True),
    Verb.LOAD_MODEL: Meaning(_load_model, subject="model", needs="model"),
    **{Verb(action): Meaning(_upkeep) for action in Action},
}
