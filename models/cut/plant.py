"""What the plant's signals, and an operator's word about the pump, do to the state."""

from dataclasses import replace

from models.cut.deadlines import cut_short, finish
from models.cut.messages import Event, EventKind, Signals
from models.cut.settings import CutRules
from models.cut.state import CutState, Phase, Standstill, release, tell
from models.reasons import Reason, Why
from models.signals import Signal, Step, Valve

PAUSES_KEPT = 8
TRICKLE = 0.05  # of the usual flow: a meter shows as much with the pump stopped


def follow_signals(rules: CutRules, state: CutState, signals: Signals, events: list[Event]) -> CutState:
    was_open = signals.valve is Valve.MOVING and state.valve_open is True  # on its way, it counts as where it was
    state = state.but(valve_open=signals.valve and (signals.valve is Valve.PRODUCT or was_open))
    state = _follow_pump(_follow_flow(rules, state, signals), signals, events)
    if signals.step and signals.step.ends_elution and state.undecided:
        if state.phase is not Phase.CLOSING:
            state = cut_short(rules, state, events, Why.PLANT_MOVED_ON(step=signals.step.value))
        state = finish(rules, state, events) if state.undecided else state
    if (reason := interlock(rules, signals)) != state.interlock:
        tell(state, events, EventKind.INTERLOCK, reason or Why.INTERLOCK_LIFTED())
    state = state.but(interlock=reason)
    # A force that merely waited would open the valve if the PLC then fell silent.
    return (
        release(state, events, reason)
        if reason and state.in_other_step and state.force and state.force.collect
        else state
    )


def interlock(rules: CutRules | None, signals: Signals) -> Reason | None:
    """Why the plant's signals let nothing be collected."""
    if signals.step not in (None, Step.ELUTE):
        return Why.OTHER_STEP(step=str(signals.step))
    needed = Signal.HEARTBEAT, Signal.STEP, Signal.PUMP, *([Signal.FLOW] if rules and rules.delay_l else [])
    return next((signals.unknown[name] for name in needed if name in signals.unknown), None)


def pause(state: CutState, events: list[Event], by_plant: bool = False) -> CutState:
    tell(state, events, EventKind.PAUSED, Why.PAUSED())
    return state.but(pause=Standstill(state.time_s or 0.0, by_plant=by_plant))


def unpause(state: CutState, events: list[Event]) -> CutState:
    tell(state, events, EventKind.UNPAUSED, Why.UNPAUSED())
    return without_pause(state)


def without_pause(state: CutState) -> CutState:
    if state.pause is None or state.pause.flowing:
        return state.but(pause=None)
    from_s, to_s = state.pause.since_s, state.time_s or 0.0
    pauses_s = (*state.pauses_s, (from_s, to_s))[-PAUSES_KEPT:]
    return state.but(pause=None, pauses_s=pauses_s, paused_for_s=state.paused_for_s + to_s - from_s)


def _follow_pump(state: CutState, signals: Signals, events: list[Event]) -> CutState:
    """The plant ends only its own pause. So does its silence, in which a whole cycle may pass: that is blind time."""
    stopped = signals.pump is False or _is_trickle(signals.flow_l_min, state.pace.usual_l_min)
    if stopped and not state.pause and not state.pump_stopped:
        state = pause(state, events, by_plant=True)
    elif not stopped and signals.pump is None and signals.unknown.keys() == {Signal.FLOW}:
        return state  # a meter at rest may read just under zero
    elif not stopped and state.pause and state.pause.by_plant:
        state = unpause(state, events)
    return state.but(pump_stopped=stopped)


def _is_trickle(flow_l_min: float | None, usual_l_min: float | None) -> bool:
    return flow_l_min is not None and flow_l_min <= TRICKLE * (usual_l_min or 0)


def _follow_flow(rules: CutRules, state: CutState, signals: Signals) -> CutState:
    """Where the settings name no usual flow, it is the one at which the peak arrives."""
    flow_l_min, old = signals.flow_l_min, state.pace
    usual_l_min = rules.flow_l_min or old.usual_l_min
    if flow_l_min and not rules.flow_l_min and (usual_l_min is None or not (state.peak.start or state.turns_s)):
        state, usual_l_min = state.but(unmetered=state.unmetered or bool(state.turns_s)), flow_l_min
    state = state.but(flow_unknown=Signal.FLOW in signals.unknown)
    if _is_trickle(flow_l_min, usual_l_min):
        return state.but(pace=replace(old, usual_l_min=usual_l_min))
    rate = flow_l_min / usual_l_min if flow_l_min and usual_l_min else 1.0
    # Scans and their results keep to the clock, so their spans of flow time change with the flow.
    flow_s, factor = state.flow_s, rate / old.rate
    return state.but(
        pace=old.changed(state.running_at_s(state.time_s or 0.0), usual_l_min, rate),
        seen_s=flow_s - factor * (flow_s - state.seen_s) if factor != 1 else state.seen_s,
        interval_s=factor * state.interval_s,
        latency_s=state.latency_s and factor * state.latency_s,
        result_age_s=factor * state.result_age_s,
    )
