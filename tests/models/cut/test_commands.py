"""What operators can and cannot do, and the settings."""

from dataclasses import replace

import pytest
from pytest import approx

from models.cut import Arm, Automatic, CutRules, End, Force, Pause, Refused, Resume, concerns, forecast, pool_so_far
from models.errors import InputError
from tests.models.cut.scenes import BATCH, RULES, START, STOP, Column


def test_a_pause_stops_the_clocks_and_the_pool():
    column = Column(lambda t: BATCH(t if t <= 100 else t - 60)).scan(100).give(Pause)
    assert column.bubbles(130).wait(160).says == ("paused", False, True)
    assert (concerns(RULES, column.state, column.now_s), forecast(column.state)) == ({}, None)
    assert column.give(Resume).says == ("collecting", True, True)
    assert column.scan(260).minutes("stop") == approx([STOP + 60], abs=0.4)
    assert pool_so_far(RULES, column.state).minutes == approx(STOP - START, abs=0.4)


def test_liquid_on_its_way_to_the_valve_waits_out_a_pause():
    column = Column(rules=replace(RULES, delay_s=150)).scan(75).give(Pause).wait(95).give(Resume).wait(97)
    assert column.minutes("start") == approx([START + 2.5 + 20], abs=0.05)


def test_a_force_is_capped_and_the_rules_follow_the_curve_beneath_it():
    column = Column().scan(60).give(Force, False, 10**6, "tank not ready")
    assert "the longest allowed" in column.events[-1].text
    assert column.scan(89).says == ("forced", False, True)
    assert column.scan(91).says == ("collecting", True, True)
    assert column.minutes("automatic") == [90]
    assert pool_so_far(RULES, column.scan(200).state).minutes == approx(STOP - 90, abs=0.4)


def test_a_forced_collect_is_valid_while_blind_and_counts_in_the_pool():
    column = Column().scan(50).give(Force, True, 1200, "by eye").bubbles(60)
    assert column.says == ("forced", True, True)
    assert column.give(Automatic).says == ("armed", False, False)
    assert pool_so_far(RULES, column.state).minutes == approx(10)


def test_the_finish_ends_a_forced_collect():
    column = Column().scan(125).give(Force, True, 1800, "more tail").scan(135)
    assert column.says == ("finished", False, True)


def test_the_next_batch_starts_afresh_on_its_own_time_axis():
    column = Column().scan(150).give(End)
    assert (column.says, column.state.batch) == (("idle", False, True), None)
    assert pool_so_far(RULES, column.state).minutes > 50
    column.now_s = 0.0
    assert column.give(Arm, "B1", 20).scan(150).state == Column().scan(150).state


@pytest.mark.parametrize(
    ("at_min", "command", "why"),
    [
        (10, (Arm, "B2", 20), "B1 is still open"),
        (150, (Arm, "B2", 20), "B1 is still open"),
        (150, (Force, True, 60, "more"), "the cut has finished"),
        (150, (Resume,), "is not suspended"),
        (100, (Force, True, 60, " "), "needs a reason"),
        (100, (Force, False, float("nan"), "x"), "must be above 0"),
        (100, (Automatic,), "not being forced"),
        (None, (Force, True, 60, "x"), "no batch is running"),
        (None, (Pause,), "no batch is running"),
        (None, (End,), "no batch is running"),
        (None, (Arm, "B2", 0), "must be above 0"),
    ],
)
def test_a_command_that_makes_no_sense_is_refused_with_the_reason(at_min, command, why):
    column = Column(interval_s=60).scan(at_min) if at_min else Column().give(End)
    with pytest.raises(Refused, match=why):
        column.give(*command)


@pytest.mark.parametrize(
    ("setting", "why"),
    [
        ({"start": 0}, "start is 0: it must be above 0"),
        ({"stop": float("nan")}, "stop is nan: give a finite number"),
        ({"stop_purity": 80}, "stop_purity is 80: give a fraction"),
        ({"purity_low": 0.95}, "must be under purity_high"),
        ({"warning_min": -1}, "cannot be negative"),
        ({"earliest_start_min": 60, "latest_start_min": 30}, "must be under latest_start_min"),
    ],
)
def test_an_impossible_setting_is_named_with_its_remedy(setting, why):
    with pytest.raises(InputError, match=why):
        CutRules(**{"start": 1, "stop": 1} | setting).for_targets(["salviol_b"])


def test_only_salviol_b_has_usual_purity_limits():
    assert CutRules(1, 1).for_targets(["salviol_b"]).purity_limits == (0.8, 0.9)
    assert CutRules(1, 1).for_targets(["ome", "total_solids"]).purity_limits == (0, 1)
    assert CutRules(1, 1, purity_low=0.95).for_targets(["ome"]).purity_limits == (0.95, 1)
