"""A batch's start and end, the passing of its time, and the model that it runs on."""

from dataclasses import replace
from datetime import datetime
from itertools import count
from math import inf
from typing import Any, Literal

from models.cut import RULES_VERSION, Arm, CutState, End, Reject, Signals, Tick, next_due_s
from models.inference.axis_shift import NO_EVIDENCE
from models.inference.sampling import NOT_BEGUN
from models.names import id_key
from models.reasons import Reason, Why
from monitor.core.messages import Effect, Entry, ModelFacts
from monitor.core.state import Cycle, State, ask_rules, tell
from monitor.journal.entries import Batch, Summary

TAIL_S = 2 * 3600  # a finished batch that nobody ends would otherwise fill the disk with scans of the wash


def start_batch(
    state: State, effects: list[Effect], name: str | None, origin_s: float, too_soon: bool = False
) -> State:
    """Any open batch ends first. `origin_s` is where its minutes count from."""
    state = end_batch(state, effects)
    name = name or unused_name(state, f"{datetime.fromtimestamp(state.wall_s):%Y%m%d-%H%M}")
    batch = Batch(
        name=unused_name(state, name),
        plant_name=name,
        column=state.settings.column,
        mode=state.next_mode,
        rehearsal=state.rehearsal,
        started=state.wall_s,
        origin_s=origin_s,
        model=state.model,
        rules=state.next_rules,
        settings=state.settings.model_dump(mode="json"),
        software=state.software,
        alarms={name: alarm.detail or "" for name, alarm in state.alarms.items() if alarm.active},
        rules_version=RULES_VERSION,
    )
    effects.append(Entry(batch.name, batch))
    state = state.but(batch=batch, batch_name=batch.name, batch_names=state.batch_names | {batch.name})
    state = state.but(
        cut=CutState(), summary=Summary(), grab_samples=frozenset(), sample_names={}, previous=None, stranger=None
    )
    state = state.but(scanned_s=state.now_s, lost_track=False, overridden=(), shift=NO_EVIDENCE, sampling=NOT_BEGUN)
    state = state.but(cycle=Cycle(served=True, eluted_s=state.now_s, plc_batch=state.plant.batch))
    if batch.rules:
        state = ask_rules(state, effects, Arm(state.now_s, name, state.around.interval_s, too_soon))
    else:
        state = tell(state, effects, "recording", Why.RECORDING(batch=name))
    return tell_signals(state, effects) if state.settings.signals else state


def tell_signals(state: State, effects: list[Effect]) -> State:
    """To the rules and the batch's record. In shadow mode the pool is the advised one, whatever the valve does."""
    if state.batch is None:
        return state
    valve = state.plant.valve if state.mode == "control" else None
    return tell_rules(state, effects, replace(state.plant, time_s=state.now_s, valve=valve))


def tell_rules(state: State, effects: list[Effect], given: Reject | Signals) -> State:
    """A batch that is only recorded keeps these too, for the day when it is replayed."""
    if state.rules:
        return ask_rules(state, effects, given)
    effects.append(Entry(state.batch_name, given))
    return state


def mark_cut(
    state: State, effects: list[Effect], cut: Literal["start", "stop"], reason: Reason, **details: str
) -> State:
    """Where the valve was really turned, in a batch that elucut does not command."""
    marked: dict[str, Any] = {f"marked_{cut}_min": state.time_min}
    return tell(state.but(summary=replace(state.summary, **marked)), effects, f"marked_{cut}", reason, **details)


def unused_name(state: State, name: str) -> str:
    candidates = (name if number == 1 else f"{name}.{number}" for number in count(1))
    return next(candidate for candidate in candidates if not is_taken(state, candidate))


def is_taken(state: State, name: str) -> bool:
    """Files and results find their batch whatever the letter case or the spacing, so names must differ by more."""
    return id_key(name) in map(id_key, state.batch_names)


def end_batch(state: State, effects: list[Effect]) -> State:
    batch = state.batch
    if batch is None:
        return state
    if batch.rules:
        state = ask_rules(state, effects, End(state.now_s))
    else:
        state = tell(state, effects, "recorded", Why.ENDED(batch=batch.name))
    effects.append(Entry(batch.name, replace(state.summary, ended=state.wall_s)))
    return follow_settings(state.but(batch=None, batch_name=None, cut=state.cut.but(force=None)), effects)


def next_deadline_s(state: State) -> float:
    return next_due_s(state.batch.rules, state.cut) if state.batch and state.batch.rules else inf


def pass_time(state: State, effects: list[Effect], now_s: float) -> State:
    """Stop at every deadline on the way, so that each decision is recorded, with its own time."""
    while (due_s := next_deadline_s(state)) <= now_s:
        state = state.but(now_s=max(due_s, state.now_s))
        state = ask_rules(state, effects, Tick(state.now_s))
    state, finished_s = state.but(now_s=max(now_s, state.now_s)), state.cut.finished_s
    forgotten = finished_s is not None and state.now_s - finished_s > TAIL_S and not state.plays_itself
    return end_batch(state, effects) if forgotten else state


def names_another_model(state: State) -> bool:
    return (state.configured and state.configured.digest) != state.configured_model


def follow_settings(state: State, effects: list[Effect]) -> State:
    """A model that the settings newly name takes over, but never in mid-batch."""
    if not names_another_model(state):
        return state
    state = state.but(configured_model=state.configured and state.configured.digest)
    return use_model(state, effects, state.configured) if state.configured else state.but(model=None, in_use=None)


def use_model(state: State, effects: list[Effect], model: ModelFacts) -> State:
    if model.digest == state.model:
        return state.but(in_use=model)
    effects.append(Entry(None, model))
    change = {"model": model.digest, "previous": state.model}
    state = state.but(previous_model=state.model, model=model.digest, in_use=model)
    return tell(state, effects, "model", Why.MODEL_IN_USE(model=model.digest), **change)
