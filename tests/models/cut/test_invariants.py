"""The invariants at the top of models/cut/state.py, against random days at a column."""

import re
from dataclasses import fields, replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter
from pytest import approx

from models.cut import (
    Arm,
    Automatic,
    CutRules,
    CutState,
    Doubt,
    End,
    EventKind,
    Force,
    Observe,
    Pause,
    Phase,
    Refused,
    Reject,
    Resume,
    Signals,
    Tick,
    concerns,
    decision,
    forecast,
    pool_so_far,
    step,
)
from models.cut.state import TRANSITIONS, grace_s, is_firm
from models.reading import Mixture, Stage
from models.reasons import Why
from models.signals import Step, Valve
from models.spectrum import Fault
from tests.conftest import ROOT
from tests.models.cut.scenes import reading

STORED = TypeAdapter(CutState)
MANUAL = ROOT / "docs" / "cut.md"
MIXTURES = [Mixture(Stage.FRONT, 0.2), Mixture(Stage.TOP, 0.5), Mixture(Stage.TAIL, 1.5), Mixture(Stage.NONE, 3)]

rule_sets = st.builds(
    CutRules,
    start=st.sampled_from([0.5, 1.0]),
    stop=st.sampled_from([0.3, 1.0, 2.0]),
    delay_s=st.sampled_from([0, 0, 45.7, 900, -200]),
    flow_l_min=st.sampled_from([None, 2.0]),
    earliest_start_min=st.sampled_from([0, 0, 3]),
    latest_start_min=st.sampled_from([None, None, 60]),
    longest_collection_min=st.sampled_from([None, None, 20]),
    start_purity=st.sampled_from([None, None, 0.6]),
    stop_purity=st.sampled_from([None, None, 0.8]),
)
commands = st.sampled_from(
    [
        (Pause,),
        (Resume,),
        (Resume,),
        (Force, True, 400, "trial"),
        (Force, False, 10**5, "trial"),
        (Automatic,),
        (Reject, ("S1", "S2", "S3")),
        (Doubt, Why.UNKNOWN_GAP()),
        (End,),
        (Arm, "B2", 20),
    ]
)
signals = st.tuples(
    st.just(Signals),
    st.sampled_from([None, *Step, *[Step.ELUTE] * 10]),
    st.sampled_from([None, True, True, True, False]),
    st.sampled_from([None, *Valve]),
    st.sampled_from([None, 0.0, 0.3, 1.0, 2.0, 7.0]),
    st.none(),
    st.sampled_from([{}, {}, {}, {"plc_heartbeat": Why.PLC_AWAITED()}, {"flow_l_min": Why.PLC_AWAITED()}]),
)


@st.composite
def days(draw, operator=True, wired=True):
    """Inputs in order of time: ramps of noisy readings, faults, gaps and commands."""
    interval_s, noise = draw(st.sampled_from([5, 20, 60, 300])), draw(st.sampled_from([0, 0.03, 0.3]))
    random = np.random.default_rng(draw(st.integers(0, 99)))
    now_s, level = draw(st.sampled_from([-500.0, 0.0, 1.8e9])), 0.0
    knows, named = draw(st.booleans()), operator and draw(st.booleans())
    inputs = [Arm(now_s, "B1", interval_s)]
    acts = ["ramp"] * 5 + ["fault", "fault", "gap"] + ["command"] * 2 * operator
    acts += ["signals"] * 3 * (operator and wired and draw(st.booleans()))
    for act in draw(st.lists(st.sampled_from(acts), min_size=8, max_size=25)):
        if act == "gap":
            now_s += draw(st.sampled_from([100, 700, 5000]))
        elif act in ("command", "signals"):
            kind, *details = draw(commands if act == "command" else signals)
            inputs.append(kind(now_s, *details))
        else:
            fault = draw(st.sampled_from([Fault.UNRECOGNISED, Fault.SATURATED])) if act == "fault" else None
            mixture = draw(st.sampled_from(MIXTURES))
            values = np.linspace(level, draw(st.sampled_from([0, 0.8, 1, 1.3, 3, 6])), draw(st.integers(2, 15)))
            for level in values[1:]:
                now_s += interval_s * random.uniform(0.8, 1.2)
                found = reading(level + random.normal(0, noise), level + 0.5, fault)
                found = replace(found, mixture=mixture if knows and not fault else None)
                age_s = interval_s * float(random.choice([0, 0, 0, 0.3, 2]))
                name = f"S{(len(inputs) - (random.random() < 0.2)) % 12}" if named else None
                inputs.append(Observe(now_s, found, age_s, name, backlog=random.random() < 0.03))
    return inputs


def walk(rules, inputs):
    """Each accepted input, with the states before and after it and its events."""
    state = CutState()
    for given_input in inputs:
        try:
            after, events = step(rules, state, given_input)
        except Refused:
            continue
        yield state, given_input, after, events
        state = after


def ticked(inputs, ticks=3):
    """The same day with ticks between the inputs, the last of them exactly on the next."""
    result = inputs[:1]
    for following in inputs[1:]:
        times_s = np.linspace(result[-1].time_s, following.time_s, ticks + 1)[1:]
        result += [*map(Tick, times_s.tolist()), following]
    return result


@given(rule_sets, days())
def test_phases_follow_the_table_and_decisions_change_only_with_events(rules, inputs):
    for before, _, after, events in walk(rules, ticked(inputs)):
        phase = before.phase
        for event in events:
            phase = Phase.IDLE if event.kind is EventKind.ENDED else TRANSITIONS[phase].get(event.kind, phase)
        assert phase is after.phase
        assert events or decision(before) == decision(after)


@given(rule_sets, days())
def test_nothing_is_collected_after_the_finish_outside_a_batch_or_while_not_valid(rules, inputs):
    for before, given_input, after, _ in walk(rules, inputs):
        says = decision(after)
        assert not says.collect or (says.valid and after.phase not in (Phase.IDLE, Phase.FINISHED))
        assert before.phase is not Phase.FINISHED or after.phase is Phase.FINISHED or isinstance(given_input, End)


@given(rule_sets, days(), st.floats(-100, 100))
def test_the_numbers_of_invalid_readings_count_for_nothing(rules, inputs, wild):
    altered = [
        replace(one, reading=reading(wild, 1, one.reading.fault))
        if isinstance(one, Observe) and one.reading.fault
        else one
        for one in inputs
    ]
    assert [taken[2:] for taken in walk(rules, altered)] == [taken[2:] for taken in walk(rules, inputs)]


@given(rule_sets, days(operator=False))
def test_no_start_is_firm_until_a_valid_reading_has_reached_the_level(rules, inputs):
    reached = False
    for _, given_input, after, _ in walk(rules, inputs):
        if isinstance(given_input, Observe) and given_input.reading.valid:
            reached |= given_input.reading.product.value >= rules.start
        reached |= after.saturated_s is not None
        assert reached or not is_firm(after.peak.start)


@given(rule_sets, days(operator=False))
def test_collection_never_outlasts_its_sight(rules, inputs):
    valid_s, saturated = None, False
    for _, given_input, after, events in walk(rules, ticked(inputs)):
        if isinstance(given_input, Observe) and given_input.reading.valid:
            valid_s = given_input.time_s
        saturated = after.saturated_s is not None and (saturated or any(e.kind == "saturated" for e in events))
        if decision(after).collect:
            allowed_s = grace_s(rules, after) + max(rules.delay_s, 0) + 60 * rules.saturation_min * saturated
            assert given_input.time_s - valid_s <= allowed_s


@given(rule_sets, days(operator=False))
def test_the_curve_overturns_at_most_one_cut(rules, inputs):
    kinds = [event.kind for *_, events in walk(rules, inputs) for event in events]
    openings = kinds.count("start") + kinds.count("resumed")
    assert openings <= 2 + kinds.count("suspended")


@given(rule_sets, days(), st.integers(1, 7))
def test_ticks_only_reveal_what_was_due(rules, inputs, ticks):
    inputs = [*inputs, Tick(inputs[-1].time_s + 10**4)]
    plain, busy = list(walk(rules, inputs)), list(walk(rules, ticked(inputs, ticks)))
    assert [event for *_, events in busy for event in events] == [event for *_, events in plain for event in events]
    assert busy[-1][2] == plain[-1][2]
    assert all(after is before for before, one, after, events in busy if isinstance(one, Tick) and not events)
    assert all(event.time_s <= one.time_s for _, one, _, events in plain for event in events)


@settings(max_examples=30)
@given(rule_sets, days())
def test_a_state_is_small_plain_data_that_can_always_be_shown(rules, inputs):
    for _, given_input, after, events in walk(rules, inputs):
        text = STORED.dump_json(after)
        assert STORED.validate_json(text) == after
        assert len(text) < 5000 + 2500 * len(after.samples)
        assert all(map(str, concerns(rules, after, given_input.time_s).values()))
        assert all(event.text for event in events)
        assert forecast(after) is None or np.isfinite(forecast(after).time_s)


@given(rule_sets, days())
def test_only_the_elute_step_collects_and_only_a_force_does_without_a_heartbeat(rules, inputs):
    told = Signals(0)
    for _, given_input, after, _ in walk(rules, inputs):
        told = given_input if isinstance(given_input, Signals) else Signals(0) if after.phase is Phase.IDLE else told
        if decision(after).collect:
            assert told.step in (None, Step.ELUTE)
            assert after.force or "plc_heartbeat" not in told.unknown


@given(rule_sets, days(wired=False))
def test_the_pool_lasts_as_long_as_the_valve_was_open_with_the_pump_running(rules, inputs):
    open_s = 0.0
    for before, given_input, after, events in walk(rules, inputs):
        state = before
        # Stepping to each event's time shows what the decision was between them.
        for time_s in [event.time_s for event in events] + [given_input.time_s]:
            if decision(state).collect and not state.standing:
                open_s += time_s - state.time_s
            state = replace(step(rules, state, Tick(time_s))[0], time_s=time_s)
        if before.standing and after.pause and after.pause.flowing and state.collect:  # the pump had run after all
            open_s += given_input.time_s - before.pause.since_s
        open_s = 0.0 if isinstance(given_input, Arm) else open_s
        assert pool_so_far(rules, after).minutes == approx(open_s / 60, abs=1e-3)


def test_the_manual_draws_the_table_of_transitions():
    arrows = [
        f"    {phase} --> {target}: {kind}" for phase, moves in TRANSITIONS.items() for kind, target in moves.items()
    ]
    diagram = "\n".join(["```mermaid", "stateDiagram-v2", *arrows, "```"])
    assert diagram in MANUAL.read_text(encoding="utf-8"), f"docs/cut.md should show\n{diagram}"


def test_the_manual_lists_every_setting_with_its_default():
    listed = dict(re.findall(r"^\| `(\w+)` \| ([^|]+) \|", MANUAL.read_text(encoding="utf-8"), re.MULTILINE))
    for setting in fields(CutRules):
        assert setting.name in listed
        assert not isinstance(setting.default, float) or float(listed[setting.name]) == setting.default
