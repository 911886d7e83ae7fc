"""What time alone does to the state."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from models.cut.crossings import may_be_forerunner
from models.cut.messages import Event, EventKind
from models.cut.settings import CutRules
from models.cut.state import (
    Basis,
    Cut,
    CutState,
    Phase,
    delay_s,
    grace_s,
    is_firm,
    move,
    release,
    tell,
    without_forecasts,
)
from models.reasons import Reason, Why

Action: TypeAlias = Callable[[CutRules, CutState, list[Event]], CutState]


def next_deadline(rules: CutRules, state: CutState) -> tuple[float, Action] | None:
    """The first thing that will happen if no input comes, and when on the caller's clock."""
    first: tuple[float, Action] | None = None
    if state.force:
        first = state.force.time_s + state.force.duration_s, _expire
    if not state.standing:
        for flow_s, action in _deadlines(rules, state):
            due_s = state.clock_at_s(flow_s)
            if first is None or due_s < first[0]:
                first = due_s, action
    return first


def _deadlines(rules: CutRules, state: CutState) -> Iterator[tuple[float, Action]]:
    phase, stop = state.phase, state.peak.stop
    # Once the stop is firm, all the liquid that will be collected has been seen.
    all_seen = is_firm(stop)
    if (phase is Phase.COLLECTING and not all_seen) or (phase is Phase.ARMED and (state.behind or not all_seen)):
        yield state.seen_s + grace_s(rules, state), _lose_sight
        if state.saturated_s is not None:
            yield state.saturated_s + 60 * rules.saturation_min, _lose_sight
    if upcoming := state.next_cut:
        kind, cut = upcoming
        if cut.basis is not Basis.OUTLOOK:
            yield cut.due_s, _start if kind is EventKind.START else close
        if rules.warning_min and state.warned is not kind and cut.due_s > state.flow_s:
            yield cut.due_s - 60 * rules.warning_min * state.pace.rate, _warn
    if stop and all_seen and phase in (Phase.CLOSING, Phase.SUSPENDED):
        yield stop.due_s, close
    yield from _limits(rules, state)


def _limits(rules: CutRules, state: CutState) -> Iterator[tuple[float, Action]]:
    phase = state.phase
    if rules.latest_start_min and phase in (Phase.ARMED, Phase.BLIND):
        yield state.armed_s + 60 * rules.latest_start_min, _give_up
    if phase is Phase.SUSPENDED:
        yield state.entered_s + 60 * rules.resume_min, _hold
    if phase is Phase.CLOSING:
        lingering_s = 2 * 60 * rules.bump_min if may_be_forerunner(rules, state, state.peak) else 0
        yield (
            min(state.entered_s + max(-delay_s(rules, state), lingering_s), state.seen_s) + grace_s(rules, state),
            finish,
        )
    if rules.longest_collection_min and state.started_s is not None and phase in (Phase.COLLECTING, Phase.SUSPENDED):
        reason = Why.LONGEST_COLLECTION(minutes=rules.longest_collection_min)
        yield state.started_s + 60 * rules.longest_collection_min, partial(cut_short, reason=reason)


def _make(state: CutState, events: list[Event], kind: EventKind, cut: Cut) -> CutState:
    late_s = max(round(float(state.flow_s - cut.due_s) / state.pace.rate, 3), 0.0)
    return move(state, events, kind, replace(cut.reason, parameters=cut.reason.parameters | {"late_s": late_s}))


def _start(rules: CutRules, state: CutState, events: list[Event]) -> CutState:
    start, stop = state.peak.start, state.peak.stop
    assert start
    if stop and is_firm(stop) and stop.due_s <= state.flow_s:
        return finish(rules, state, events)
    return _make(state.but(started_s=state.flow_s), events, EventKind.START, start)


def close(rules: CutRules, state: CutState, events: list[Event]) -> CutState:
    """Make the planned stop."""
    assert state.peak.stop
    if state.phase is Phase.COLLECTING:
        return _make(state, events, EventKind.STOP, state.peak.stop)
    return finish(rules, state, events)


def finish(rules: CutRules, state: CutState, events: list[Event]) -> CutState:
    if state.phase is Phase.CLOSING:
        why = Why.COMPLETE if state.turns_s else Why.OVER_UNCOLLECTED
        return move(state, events, EventKind.FINISHED, why(cause=state.reason))
    assert state.peak.stop
    return move(state, events, EventKind.FINISHED, Why.OVER_UNCOLLECTED(cause=state.peak.stop.reason))


def cut_short(rules: CutRules, state: CutState, events: list[Event], reason: Reason) -> CutState:
    """Stop now, whatever the curve says."""
    stop = Cut(Basis.FIRM, state.flow_s, reason)
    return close(rules, state.but(peak=state.peak.but(stop=stop), samples=()), events)


def _give_up(rules: CutRules, state: CutState, events: list[Event]) -> CutState:
    return move(state, events, EventKind.FINISHED, Why.LATEST_START(minutes=rules.latest_start_min or 0))


def _lose_sight(rules: CutRules, state: CutState, events: list[Event]) -> CutState:
    if state.saturated_s is not None and state.flow_s < state.seen_s + grace_s(rules, state) - 1e-3:
        cause = Why.SATURATED_FOR(minutes=rules.saturation_min)
    else:
        cause = blindness(state, state.flow_s)
    state = without_forecasts(state)
    if state.phase is Phase.ARMED:
        return move(state.but(saturated_s=None), events, EventKind.BLIND, Why.START_UNWATCHED(cause=cause))
    return move(state, events, EventKind.SUSPENDED, cause)


def blindness(state: CutState, flow_s: float) -> Reason:
    return Why.BLIND(minutes=(flow_s - state.seen_s) / state.pace.rate / 60, cause=state.trouble or Why.NO_SCANS())


def _hold(rules: CutRules, state: CutState, events: list[Event]) -> CutState:
    return move(state, events, EventKind.OPERATOR_NEEDED, Why.SUSPENDED_LONG(minutes=rules.resume_min))


def _warn(rules: CutRules, state: CutState, events: list[Event]) -> CutState:
    assert state.next_cut
    kind, cut = state.next_cut
    why = Why.START_SOON if kind is EventKind.START else Why.STOP_SOON
    tell(state, events, EventKind.WARNING, why(minutes=max((cut.due_s - state.flow_s) / state.pace.rate / 60, 1)))
    return state.but(warned=kind)


def _expire(rules: CutRules, state: CutState, events: list[Event]) -> CutState:
    return release(state, events, Why.FORCE_EXPIRED())
