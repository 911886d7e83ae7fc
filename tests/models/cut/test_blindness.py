"""Invalid readings, gaps, saturation, and results that come late or out of order."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from models.cut import Doubt, Force, Observe, Resume, step
from models.evaluation.replay import replay_batch
from models.reasons import Why
from models.spectrum import Fault
from tests.models.cut.scenes import (
    ARMED,
    BATCH,
    COLLECTING,
    FINISHED,
    MAIN,
    RULES,
    START,
    STOP,
    SUSPENDED,
    Column,
    Known,
    added,
    peak,
    reading,
)


def test_brief_blindness_holds_quietly_then_with_a_concern_and_then_suspends():
    column = Column().scan(100)
    assert (column.bubbles(101).says, set(column.worries)) == (COLLECTING, set())
    assert (column.bubbles(102).says, set(column.worries)) == (COLLECTING, {"blind"})
    assert (column.bubbles(103).says, set(column.worries)) == (SUSPENDED, {"blind", "suspended"})
    assert (column.scan(104).says, set(column.worries)) == (COLLECTING, set())
    assert column.scan(200).minutes("stop") == approx([STOP], abs=0.4)


def test_the_grace_time_follows_the_scans_rather_than_the_promise():
    column = Column(interval_s=300)
    column.interval_s = 5
    assert column.scan(100).wait(103).says == SUSPENDED


def test_late_and_lost_at_line_samples_are_no_outage():
    column = Column(interval_s=300)
    for drawn_min, late_min in zip(range(5, 200, 5), np.random.default_rng(0).uniform(0, 2, 39), strict=True):
        if drawn_min != 100:
            column.wait(drawn_min + late_min)
            assert not set(column.worries) or drawn_min == 105
            column.give(Observe, reading(BATCH(drawn_min)), 60 * late_min)
    assert column.minutes("suspended") == []
    assert column.minutes("start") + column.minutes("stop") == approx([START, STOP], abs=3)


def test_after_the_time_to_resume_only_an_operator_can():
    column = Column().scan(85).wait(105).scan(107)
    assert column.says == SUSPENDED
    assert column.give(Resume).says == COLLECTING
    assert column.scan(200).minutes("stop") == approx([STOP], abs=0.4)


def test_a_high_reading_after_a_gap_in_the_tail_is_taken_for_the_wash():
    column = Column(lambda t: MAIN(t) + peak(136, 5, 2)(t)).scan(124).wait(134).scan(137)
    assert column.says == SUSPENDED
    assert "wash" in str(column.state.reason)


def test_a_peak_that_ended_in_the_gap_finishes_without_reopening():
    column = Column().scan(124).wait(134).scan(200)
    assert (column.says, column.minutes("resumed")) == (FINISHED, [])


def test_an_operator_cannot_resume_into_the_wash_once_the_end_of_the_peak_was_seen():
    column = Column().scan(100).wait(150).scan(185)
    assert column.says == SUSPENDED
    assert column.give(Resume).says == FINISHED


def test_a_restart_hours_later_dates_each_event_when_it_fell_due():
    column = Column().scan(100).wait(600)
    assert column.minutes("suspended") + column.minutes("operator_needed") == approx([102.83, 117.83], abs=0.01)


def test_blind_while_armed_is_not_valid_until_readings_return():
    column = Column().scan(60).bubbles(64)
    assert (column.says, set(column.worries)) == (("armed", False, False), {"blind"})
    assert column.bubbles(80).minutes("start") == []
    assert column.scan(81).says == COLLECTING


def test_one_high_reading_after_blindness_does_not_vouch_for_diverting():
    column = Column(Known()).wait(30).sample(30, of_min=90)
    assert column.says == ("armed", False, False)
    assert column.sample(30.33, of_min=90).says == COLLECTING


def test_blind_through_the_whole_peak_leaves_the_wash_to_an_operator():
    column = Column().scan(60).wait(160).scan(185)
    assert (column.says, column.minutes("start")) == (SUSPENDED, [])


def test_a_first_sample_long_after_arming_needs_no_operator():
    assert Column(interval_s=300).wait(50).scan(55).says == ARMED


def test_a_backlog_of_old_results_starts_nothing():
    column = Column().scan(70).wait(100)
    for drawn_min in np.arange(71, 85, 1 / 3):
        column.give(Observe, reading(MAIN(drawn_min)), 60 * (100 - drawn_min))
    assert (column.says, column.minutes("start")) == (("armed", False, False), [])


@pytest.mark.parametrize("age_s", [0, 600])
def test_a_repeated_or_overtaken_reading_changes_nothing(age_s):
    state = Column().scan(100).state
    assert step(RULES, state, Observe(6000, reading(0.0), age_s)) == (state, [])


def test_saturation_on_the_way_up_keeps_collecting_with_a_concern():
    column = Column().scan(82).scan(110, Fault.SATURATED)
    assert (column.says, set(column.worries)) == (COLLECTING, {"saturated"})
    assert (column.scan(200).says, column.minutes("suspended")) == (FINISHED, [])


def test_saturation_right_after_a_start_on_the_forecast_is_the_peak_too():
    column = Column(interval_s=300).wait(2).scan(72).scan(105, Fault.SATURATED)
    assert (column.says, set(column.worries)) == (COLLECTING, {"saturated"})
    assert column.scan(200).minutes("stop") == approx([STOP], abs=1)


def test_saturation_has_a_time_limit_and_needs_its_scans_to_keep_coming():
    column = Column(rules=replace(RULES, saturation_min=20)).scan(82).scan(110, Fault.SATURATED)
    assert column.minutes("suspended") == approx([102.33], abs=0.01)
    assert Column().scan(82).scan(90, Fault.SATURATED).wait(93).says == SUSPENDED


@pytest.mark.parametrize(("from_min", "state"), [(40, "armed"), (115, "suspended")])
def test_saturation_from_the_baseline_or_the_tail_is_blindness(from_min, state):
    assert Column().scan(from_min).scan(from_min + 4, Fault.SATURATED).says == (state, False, False)


@pytest.mark.parametrize(("at_min", "then"), [(30, ARMED), (100, COLLECTING)])
def test_doubt_drops_any_force_and_waits_for_an_operator(at_min, then):
    column = Column().scan(at_min).give(Force, True, 600, "trial").give(Doubt, Why.UNKNOWN_GAP())
    assert column.scan(at_min + 2).says == SUSPENDED
    assert column.give(Resume).says == then


def test_doubt_leaves_a_finished_cut_finished():
    assert Column().scan(150).give(Doubt, Why.UNKNOWN_GAP()).says == FINISHED


def test_a_bump_that_ends_while_suspended_leaves_the_later_pool_its_own_stop():
    curve, times = added(peak(40, 1.3, 3), BATCH), np.arange(0, 200, 1 / 3)
    times = times[(times < 40) | (times > 44)]
    outcome = replay_batch(RULES, "B1", times, [reading(value) for value in curve(times)])
    assert outcome.collected_min[1:] == (approx((START, STOP), abs=0.5),)
