"""The plant's signals: which to believe, and the batches that its steps start and end."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

from models.cut import Phase, Signals
from models.reasons import Reason, Why
from models.signals import Signal, Step, Valve
from monitor.core.batches import end_batch, mark_cut, start_batch, tell_signals, unused_name
from monitor.core.messages import Effect, PlantTold
from monitor.core.state import State, tell

FORGOTTEN_S = 45 * 60.0  # out of sight of the elute step for this long, the plant may have gone through a whole cycle
QUICKEST_CYCLE_S = 10 * 60.0  # from one elution to the next; anything quicker may be a glitch of the PLC
FASTEST = 10.0  # times the usual flow: more than that is a fault of the meter, or another unit


def hear_plant(state: State, effects: list[Effect], told: PlantTold) -> State:
    # A PLC that writes all its registers in one go leaves 0 where it has no flow meter.
    news = (name for name, value in told.values.items() if name is not Signal.FLOW or value)
    state = state.but(heard=tuple(sorted({*state.heard, *news})))
    before, now = state.plant, _believed(state, told)
    if now == before:
        return state
    for reason in _changes(before, now):
        state = tell(state, effects, "signal", reason)
    if now.step is Step.ELUTE is not before.step and now.batch and state.cycle.plc_batch not in (None, now.batch):
        state = end_batch(state, effects).but(cycle=replace(state.cycle, served=False))  # the cycle passed unseen
    state = tell_signals(state.but(plant=now), effects)
    return _mark_plants_cut(state, effects) if state.batch and state.mode != "control" else state


def follow_step(state: State, effects: list[Effect]) -> State:
    """Each elution gets one batch. If the instrument is not ready for it, it starts as soon as that is mended."""
    step, cycle = state.plant.step, state.cycle
    if step is None:
        return state
    away_s = inf if cycle.eluted_s is None else state.now_s - cycle.eluted_s
    is_over = state.batch is None or state.cut.phase is Phase.FINISHED
    if step.ends_elution or (is_over and (step is Step.RINSE or away_s > FORGOTTEN_S)):
        cycle = replace(cycle, served=False)
    if step is Step.ELUTE and cycle.served:
        cycle = replace(cycle, eluted_s=state.now_s, plc_batch=state.plant.batch or cycle.plc_batch)
    state = state.but(cycle=cycle)
    if step.ends_elution and state.plant.valve not in (Valve.PRODUCT, Valve.MOVING):
        return end_batch(state, effects)  # no sooner, since what a late valve lets through belongs in the record
    if step is Step.ELUTE and not (cycle.served or state.unserved_elution):
        name = cycle.booked or state.plant.batch
        return start_batch(state, effects, name and unused_name(state, name), state.now_s, away_s < QUICKEST_CYCLE_S)
    return state


def time_valve(state: State) -> State:
    """Note since when the valve has not been where it should. While no decision is valid, it may be worked by hand."""
    is_commanded = state.mode == "control" and (state.decision.valid or state.plant.step not in (None, Step.ELUTE))
    is_astray = is_commanded and state.plant.valve not in (None, state.wanted_valve)
    if is_astray == (state.astray_s is not None):
        return state
    return state.but(astray_s=state.now_s if is_astray else None)


def note_halt(state: State) -> State:
    """Note when the plant said that the liquid stands, and what was then in the cell."""
    if not (state.plant.pump is False or state.plant.step is Step.IDLE):
        return state.but(halt=None) if state.halt else state
    curve = state.cut.curve
    return state.but(halt=(state.now_s, curve.raw.product)) if curve and not state.halt else state


def eluted(state: State, time_s: float) -> tuple[int, float]:
    """For a rehearsal's column: how many batches came before this one, and how far it has got by then, in seconds."""
    batch, cut = state.batch, state.cut
    if batch is None:
        return len(state.batch_names), 0.0
    return len(state.batch_names) - 1, cut.flow_at_s(time_s) - cut.armed_s if batch.rules else time_s - batch.origin_s


def _believed(state: State, told: PlantTold) -> Signals:
    settings, rules, cut = state.settings.signals, state.rules, state.cut
    if settings is None:
        return Signals(0.0)
    wired = {Signal.STEP, *map(Signal, state.heard)} if settings.wired is None else set(settings.wired)
    values = {name: told.values.get(name) for name in Signal if name in wired and name is not Signal.HEARTBEAT}
    flow_l_min = values.get(Signal.FLOW)
    usual_l_min = (rules and rules.flow_l_min) or (state.batch and cut.turns_s and cut.pace.usual_l_min) or inf
    if isinstance(flow_l_min, float) and flow_l_min > FASTEST * usual_l_min:
        values[Signal.FLOW] = Why.SIGNAL_OUT_OF_RANGE(signal=Signal.FLOW.value, value=f"{flow_l_min:g}")
    if values.get(Signal.PUMP) is False:  # a meter at rest may show anything
        values.pop(Signal.FLOW, None)
    if values.get(Signal.BATCH) in (None, ""):  # the clock then names the batch
        values.pop(Signal.BATCH, None)
    unknown = {
        name.value: value or told.silence or Why.SIGNAL_MISSING(signal=name.value)
        for name, value in values.items()
        if value is None or isinstance(value, Reason)
    }
    if told.silence:
        unknown[Signal.HEARTBEAT.value] = told.silence
    return Signals(0.0, unknown=unknown, **{name: value for name, value in values.items() if name not in unknown})


def _changes(before: Signals, now: Signals) -> Iterator[Reason]:
    """The flow changes all the time, so only a batch's inputs hold it."""
    yield from {str(cause): cause for cause in now.unknown.values() if cause not in before.unknown.values()}.values()
    if now.step and now.step is not before.step:
        yield Why.STEP_IS(step=now.step.value)
    if now.pump is not None and now.pump != before.pump:
        yield Why.PUMP_RUNS() if now.pump else Why.PUMP_STANDS()
    if now.valve and now.valve is not before.valve:
        yield Why.VALVE_IS(valve=now.valve.value)


def _mark_plants_cut(state: State, effects: list[Effect]) -> State:
    """From the valve's first opening to its last closing."""
    start_min, stop_min, valve = state.summary.marked_start_min, state.summary.marked_stop_min, state.plant.valve
    if valve is Valve.PRODUCT and start_min is None:
        return mark_cut(state, effects, "start", Why.PLANT_STARTED())
    if valve is Valve.PRODUCT:
        return state.but(summary=replace(state.summary, marked_stop_min=None))
    if valve is Valve.WASTE and start_min is not None and stop_min is None:
        return mark_cut(state, effects, "stop", Why.PLANT_STOPPED())
    return state
