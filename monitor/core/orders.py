"""Whether an order is obeyed, and its answer. `offer` asks the same code, so no button disagrees with its command."""

import hashlib
from dataclasses import dataclass
from functools import partial
from typing import Any

from models.cut import Refused
from models.names import id_key
from models.reasons import Reason, Why
from monitor.core.batches import use_model
from monitor.core.commands import COMMANDS, Done, check_batch, told
from monitor.core.instrument import hold_if_in_doubt
from monitor.core.messages import Command, Effect, Job, JobDone, Order, Reply, Verb
from monitor.core.state import State, tell
from monitor.journal.entries import Batch
from monitor.journal.users import Role

OVERRIDABLE = (Why.NOT_READY, Why.NEEDS_OVERRIDE)


@dataclass(frozen=True)
class Offer:
    """How a command would fare now."""

    seen: str  # sent along with it, this has it refused if what it rests on has changed
    refusal: Reason | None = None
    overrides: Reason | None = None  # a doubt, for which it needs a reason
    needs_supervisor: bool = False


def obey(state: State, effects: list[Effect], order: Order) -> State:
    """A refused command changes nothing, and is journalled all the same."""
    command, made = order.command, list[Effect]()
    if state.stopping:
        effects.append(Reply(command.id, False, Why.STOPPING()))
        return state
    try:
        if command.seen not in (None, _token(state, command.action)):
            raise Refused(Why.CHANGED())
        after, outcome = _carry_out(state, made, command)
        role = state.around.roles.get(id_key(command.who)) if order.verified else None
        if role is not Role.SUPERVISOR and _needs_supervisor(state, command.action, made):
            raise Refused(Why.NEEDS_SUPERVISOR())
    except Refused as refusal:
        return _answer(state, effects, order, False, refusal.reason)
    effects += made
    if outcome is None or COMMANDS[command.action].is_query:
        effects.append(Job(order) if outcome is None else Reply(command.id, True, outcome))
        return after
    return _answer(after, effects, order, True, outcome, state.batch)


def offer(state: State, action: Verb, **fields: str | None) -> Offer:
    """Try the command with any field that it needs, and throw away what it did."""
    needs, made = COMMANDS[action].needs, list[Effect]()
    usual = {"model": state.model} if needs == "model" else {needs: "?"} if needs else {}
    given: dict[str, Any] = {"who": "", "action": action, "batch": "?" if action is Verb.START else None}
    given |= usual | fields
    try:
        _carry_out(state, made, Command.model_construct(**given))
    except Refused as refused:
        if refused.reason.why not in OVERRIDABLE:
            return Offer(_token(state, action), refused.reason)
        doubt, despite = refused.reason.parameters["cause"], offer(state, action, reason="?")
        assert isinstance(doubt, Reason)
        return Offer(despite.seen, despite.refusal, doubt, despite.needs_supervisor)
    return Offer(_token(state, action), needs_supervisor=_needs_supervisor(state, action, made))


def finish_job(state: State, effects: list[Effect], done: JobDone) -> State:
    action = done.order.command.action
    if done.model and state.batch:
        return _answer(state, effects, done.order, False, Why.MID_BATCH(batch=state.batch.plant_name))
    if done.model:  # whoever may load a model may approve it
        state = use_model(state.but(approved=tuple(sorted({*state.approved, done.model.digest}))), effects, done.model)
    elif done.check_failed or (done.ok and action in (Verb.CHECK_STANDARD, Verb.STORE_STANDARD)):
        state = hold_if_in_doubt(state.but(failed_check=done.outcome if done.check_failed else None), effects)
    state = state.but(upkeep=state.upkeep and action is Verb.LOAD_MODEL)
    return _answer(state, effects, done.order, done.ok, done.outcome)


def _carry_out(state: State, effects: list[Effect], command: Command) -> Done:
    meaning = COMMANDS[command.action]
    if meaning.in_batch:
        check_batch(state, command)
    return meaning.carry_out(state, effects, command)


def _token(state: State, action: Verb) -> str:
    return hashlib.sha256(repr(COMMANDS[action].rests_on(state)).encode()).hexdigest()[:12]


def _needs_supervisor(state: State, action: Verb, made: list[Effect]) -> bool:
    """A new standard would wipe out a failed check, and so overrides it."""
    overrides = any(event.kind == "overridden" for event in told(made))
    overrides |= action is Verb.STORE_STANDARD and state.failed_check is not None
    return bool(state.around.roles) and (overrides or COMMANDS[action].is_supervisors)


def _answer(
    state: State, effects: list[Effect], order: Order, ok: bool, outcome: Reason, came_in: Batch | None = None
) -> State:
    """A batch's record should say who ended it, though it is over by the time that is told."""
    command, batch = order.command, state.batch or came_in
    why = partial(Why.COMMAND_FOR, text=command.reason) if command.reason else Why.COMMAND
    reason = why(who=command.who, action=command.action, cause=outcome if ok else Why.REFUSED(cause=outcome))
    details = command.model_dump(mode="json", exclude_unset=True, exclude={"seen"})
    details |= {"ok": ok, "route": order.route, "verified": order.verified, "login": order.login}
    within = tell(state.but(batch=batch, batch_name=batch and batch.name), effects, "command", reason, **details)
    effects.append(Reply(command.id, ok, outcome))
    return state.but(event_seq=within.event_seq)
