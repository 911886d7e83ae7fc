"""`step`, the only way a state changes, and the operator's commands."""

from dataclasses import replace
from math import inf, isfinite

from models.cut.deadlines import close, next_deadline
from models.cut.decision import decision
from models.cut.messages import (
    Arm,
    Automatic,
    Doubt,
    Event,
    EventKind,
    Force,
    Input,
    Observe,
    Pause,
    Refused,
    Reject,
    Resume,
    Signals,
    Tick,
)
from models.cut.peak import advance
from models.cut.plant import follow_signals, pause, unpause, without_pause
from models.cut.recovery import call_operator, withdraw_start
from models.cut.scans import observe, reject
from models.cut.settings import CutRules
from models.cut.state import CutState, Peak, Phase, delay_s, idle, is_acted_on, move, release, tell
from models.reasons import Why


def step(rules: CutRules, state: CutState, given: Input) -> tuple[CutState, list[Event]]:
    """Let time run up to the input, apply it, and do whatever it has made due. Within a batch, time never runs back."""
    if not isfinite(given.time_s):
        raise Refused(Why.BAD_TIME(time=str(given.time_s)))
    events: list[Event] = []
    now_s = given.time_s if state.time_s is None else max(given.time_s, state.time_s)
    state = _run_until(rules, state, now_s, events)
    if isinstance(given, Tick):
        return state, events
    if isinstance(given, Arm):
        now_s = given.time_s  # each recorded batch has a time axis of its own
    state = _apply(rules, state.but(time_s=now_s), given, events)
    return _run_until(rules, _point_valve(rules, state), now_s, events), events


def step_and_decide(rules: CutRules, state: CutState, given: Input) -> tuple[CutState, list[Event]]:
    """As `step`, with one more event if the decision has changed. This is what the service journals."""
    after, events = step(rules, state, given)
    if events and (new := decision(after)) != decision(state):
        events.append(Event(EventKind.DECISION, events[-1].time_s, Why.DECISION(way=new.way, cause=new.reason)))
    return after, events


def next_due_s(rules: CutRules, state: CutState) -> float:
    """When a Tick will next bring an event, if no other input comes first."""
    deadline = next_deadline(rules, state)
    return deadline[0] if deadline else inf


def _run_until(rules: CutRules, state: CutState, now_s: float, events: list[Event]) -> CutState:
    while (deadline := next_deadline(rules, state)) and deadline[0] <= now_s:
        due_s, action = deadline
        state = state.but(time_s=due_s if state.time_s is None else max(due_s, state.time_s))
        state = _point_valve(rules, action(rules, state, events))
    return state


def _point_valve(rules: CutRules, state: CutState) -> CutState:
    turns_s, now_s = state.turns_s, state.time_s or 0.0
    is_open = state.collect if state.valve_open is None else state.valve_open
    if is_open and state.flow_unknown and not state.unmetered:
        state = state.but(unmetered=True)
    if is_open == len(turns_s) % 2:
        return state
    turns_s = turns_s[:-1] if turns_s and turns_s[-1] == now_s else (*turns_s, now_s)
    return state.but(turns_s=turns_s, tally=state.tally.switch(is_open, state.flow_s - delay_s(rules, state)))


def _apply(rules: CutRules, state: CutState, given: Input, events: list[Event]) -> CutState:  # noqa: C901, a flat list
    match given:
        case Observe():
            return observe(rules, state, given, events)
        case Arm():
            return _arm(state, given, events)
        case Force():
            return _force(rules, state, given, events)
        case Automatic():
            if not state.force:
                raise Refused(Why.NOT_FORCED())
            return release(state, events, Why.ASKED())
        case Doubt():
            return call_operator(rules, state, events, given.reason)
        case _ if state.phase is Phase.IDLE:
            raise Refused(Why.NO_BATCH())
        case Reject():
            return reject(rules, state, given, events)
        case Signals():
            return follow_signals(rules, state, given, events)
        case Pause():
            if state.pause:
                raise Refused(Why.ALREADY_PAUSED())
            return pause(state, events)
        case Resume():
            return _resume(rules, state, events)
    ended = move(without_pause(state), events, EventKind.ENDED, Why.ENDED(batch=state.batch or ""))
    return ended.but(batch=None, interlock=None, valve_open=None)


def _arm(state: CutState, arm: Arm, events: list[Event]) -> CutState:
    if state.phase is not Phase.IDLE:
        raise Refused(Why.STILL_OPEN(batch=state.batch or ""))
    if not 0 < arm.interval_s < inf:
        raise Refused(Why.BAD_INTERVAL(seconds=arm.interval_s))
    now_s = state.time_s or 0.0
    force = state.force and replace(state.force, time_s=min(state.force.time_s, now_s))
    fresh = idle(arm.interval_s).but(batch=arm.batch, force=force, time_s=now_s, armed_s=now_s, seen_s=now_s)
    fresh = fresh.but(peak=Peak(suspicion=Why.TOO_SOON())) if arm.too_soon else fresh
    return move(fresh, events, EventKind.ARMED, Why.ARMED(batch=arm.batch))


def _force(rules: CutRules, state: CutState, force: Force, events: list[Event]) -> CutState:
    if not force.reason.strip():
        raise Refused(Why.NEEDS_REASON())
    if not force.duration_s > 0:
        raise Refused(Why.BAD_DURATION(seconds=force.duration_s))
    if force.collect and state.phase is Phase.IDLE:
        raise Refused(Why.NO_BATCH())
    if force.collect and state.phase is Phase.FINISHED:
        raise Refused(Why.HAS_FINISHED())
    if force.collect and state.interlock and state.in_other_step:
        raise Refused(state.interlock)
    duration_s = min(force.duration_s, 60 * rules.longest_force_min)
    why = Why.FORCED_LONGEST if duration_s < force.duration_s else Why.FORCED
    way = "collect" if force.collect else "divert"
    tell(state, events, EventKind.FORCED, why(way=way, minutes=duration_s / 60, text=force.reason))
    return state.but(force=replace(force, time_s=state.time_s or 0.0, duration_s=duration_s))


def _resume(rules: CutRules, state: CutState, events: list[Event]) -> CutState:
    """An operator's word clears what the batch has shown, and overrules the mixture only if that was the question."""
    if state.standing and state.pump_stopped:
        raise Refused(Why.PLANT_HAS_STOPPED())
    if state.pause:
        return unpause(state, events)
    if state.phase not in (Phase.SUSPENDED, Phase.HELD):
        raise Refused(Why.NOTHING_TO_RESUME())
    if is_acted_on(state.peak.stop, state.flow_s):
        return close(rules, state, events)
    saturated_s = None if state.saturated_s is None else state.flow_s
    state = state.but(seen_s=state.flow_s, saturated_s=saturated_s, behind=False)
    if state.started_s is None:
        peak = state.peak.but(suspicion=None, vouched=state.reason.why is Why.OTHER_MIXTURE)
        if state.curve and not state.trouble:
            peak = advance(rules, state, peak, replace(state.curve, leapt=False))
        return move(state.but(peak=peak), events, EventKind.RECOVERED, Why.REARMED())
    if not is_acted_on(state.peak.start):
        return withdraw_start(state, events)
    return move(state, events, EventKind.RESUMED, Why.RESUMED())
