"""At-line work as it is really done: replicates, slips, new scans, rejections, pauses and late results."""

import numpy as np
import pytest
from pytest import approx

from models.cut import Pause, Reject, Resume, pool_so_far
from models.cut.settings import CutRules
from models.evaluation.replay import replay_batch
from tests.models.cut.scenes import (
    ARMED,
    BATCH,
    CLOSING,
    COLLECTING,
    MAIN,
    RULES,
    START,
    STOP,
    SUSPENDED,
    Column,
    Known,
    peak,
    seen,
)

both_models = pytest.mark.parametrize("curve", [Known(), BATCH], ids=["knowing the mixture", "not knowing it"])


def at_line(curve=None, rules=RULES):
    return Column(curve or Known(), rules, interval_s=300)


def undisturbed(curve=None):
    return at_line(curve).samples(200).collected_min


@both_models
@pytest.mark.parametrize("replicates", [2, 3, 5])
@pytest.mark.parametrize("apart_s", [0, 5, 20])
def test_replicates_are_one_point(curve, replicates, apart_s):
    drawn_min = np.repeat(np.arange(5.0, 200, 5), replicates)
    times_min = drawn_min + np.tile(np.arange(replicates), 39) * apart_s / 60
    noise = np.random.default_rng(0).normal(0, 0.02, len(drawn_min))
    readings = [seen(curve, time, curve(time) + off) for time, off in zip(drawn_min, noise, strict=True)]
    outcome = replay_batch(RULES, "B1", times_min, readings)
    assert outcome.collected_min == (approx((START, STOP), abs=1.5),)
    assert {event.kind for event in outcome.events} <= {"armed", "warning", "start", "stop", "finished"}


def test_one_bad_replicate_gives_way_to_a_good_one():
    column = at_line().samples(100).sample(100.3, "S100b", of_min=100, times=0)
    assert column.worries == {}
    assert column.samples(200).collected_min == undisturbed()


@both_models
@pytest.mark.parametrize("times", [0, 0.5], ids=["water", "a double dilution"])
@pytest.mark.parametrize("at_min", [90, 100, 115, 125])
def test_a_sample_that_cannot_follow_holds_the_valve_asks_for_a_scan_and_delays_no_stop(curve, times, at_min):
    column = at_line(curve).samples(at_min - 5).sample(at_min, "slip", times=times)
    assert (column.says, list(column.worries)) == (COLLECTING, ["odd_sample"])
    assert "sample slip" in column.worries["odd_sample"]
    assert column.samples(200).collected_min == (approx((START, STOP), abs=1.5),)


@both_models
def test_water_in_place_of_the_sample_that_would_have_shown_the_stop_does_not_delay_it(curve):
    column = at_line(curve).samples(125).sample(130, "S130", times=0).samples(200)
    assert column.collected_min == undisturbed(curve)


def test_a_sample_that_was_not_diluted_enough_is_odd_too():
    column = at_line().samples(100).sample(105, "S105", times=2)
    assert (column.says, list(column.worries)) == (COLLECTING, ["odd_sample"])
    assert column.samples(200).collected_min == undisturbed()


def test_odd_samples_that_keep_coming_suspend_the_cut():
    column = at_line().samples(95)
    for minute in 100, 105, 110:
        column.sample(minute, f"S{minute}", times=0)
    assert column.says == SUSPENDED
    assert column.samples(115).says == COLLECTING


@pytest.mark.parametrize("later", [(103,), (105, 107)], ids=["at once", "after the next sample"])
def test_a_new_scan_supersedes_the_old_one_in_the_pool_too(later):
    rules = CutRules(1, 1, flow_l_min=1)
    column = at_line(rules=rules).samples(95).sample(100, "S100", times=0.8).samples(later[0])
    column.sample(later[-1], "S100", of_min=100).samples(200)
    assert column.minutes("superseded") == [later[-1]]
    assert pool_so_far(rules, column.state).mass == approx(
        pool_so_far(rules, at_line(rules=rules).samples(200).state).mass
    )


def test_a_new_scan_withdraws_a_start_and_the_real_one_is_still_on_time():
    column = at_line().samples(35).sample(40, "S40", of_min=77)
    assert column.says == COLLECTING
    assert column.sample(42, "S40", of_min=40).says == ARMED
    assert column.samples(200).collected_min == ((40, 42), *undisturbed())


def test_a_new_scan_takes_back_a_stop():
    column = at_line().samples(120).sample(125, "S125", times=0.69)
    assert column.says == CLOSING
    assert column.sample(126, "S125", of_min=125).says == COLLECTING
    assert column.samples(200).collected_min[-1][1] == approx(STOP, abs=0.5)


def test_an_invalid_new_scan_supersedes_nothing():
    column = at_line().samples(100)
    before, column.interval_s = column.state.curve, 30
    assert column.bubbles(100.5).state.curve == before


def test_a_rejected_sample_is_as_if_it_had_never_come():
    column = at_line().samples(35).sample(40, "S40", of_min=77).wait(41).give(Reject, ("S40",))
    assert column.says == ARMED
    assert column.samples(200).collected_min == ((40, 41), *undisturbed())


def test_rejecting_the_recent_samples_leaves_the_rules_without_sight():
    assert at_line().samples(100).give(Reject, ("S90", "S95", "S100")).says == SUSPENDED


def test_a_repeat_of_no_known_sample_is_no_point_of_its_own():
    column = at_line().samples(35).sample(40, "lost", of_min=77, repeat=True)
    assert (column.says, column.events[-1].kind) == (ARMED, "notice")


@pytest.mark.parametrize("first", ["eluent", "trial"])
def test_a_program_that_saves_every_sample_under_one_name_still_cuts(first):
    column = at_line().sample(5, first)
    for minute in range(10, 200, 5):
        column.sample(minute, "eluent")
    assert column.collected_min == undisturbed()


@pytest.mark.parametrize("strays", [1, 2, 3])
def test_samples_from_the_top_of_another_batch_start_nothing(strays):
    column = at_line().samples(25)
    for number in range(strays):
        column.sample(30 + 5 * number, f"stray {number}", of_min=90 + 4 * number)
    assert column.says == (ARMED if strays == 1 else SUSPENDED)
    assert column.samples(200).collected_min == undisturbed()


@pytest.mark.parametrize("resumed_first", [True, False])
def test_a_pause_discards_no_sample_that_was_drawn_before_it(resumed_first):
    def play(pauses):
        column = at_line()
        for minute in range(5, 200, 5):
            if pauses and minute in (75, 125):
                column.wait(minute + 1.9).give(Pause)
                if resumed_first:
                    column.wait(minute + 1.99).give(Resume)
            column.sample(minute + 2, f"S{minute}", age_min=2)
            if column.state.pause:
                column.wait(minute + 2.05).give(Resume)
        return column.collected_min[0][0], column.collected_min[-1][1]

    assert play(pauses=True) == approx(play(pauses=False), abs=0.4)


def test_a_sample_drawn_during_a_pause_is_discarded_however_late_it_comes():
    column = at_line().samples(100).give(Pause).wait(104).give(Resume)
    before = column.state.curve
    assert column.sample(106, "stagnant", age_min=3).state.curve == before


def test_stale_results_neither_prolong_nor_revive_a_cut():
    column = at_line().samples(85).wait(112)
    for minute in 90, 95, 100:
        assert column.sample(112, f"S{minute}", age_min=112 - minute).says == SUSPENDED
    assert column.sample(112, "S110", age_min=2).says == COLLECTING
    assert column.wait(110 + 14.6).says == SUSPENDED


def test_results_that_always_take_long_are_not_stale():
    column = at_line()
    for minute in range(5, 190, 5):
        column.sample(minute + 6, f"S{minute}", age_min=6)
    assert (len(column.collected_min), column.minutes("suspended")) == (1, [])


def test_a_backlog_is_decided_only_by_its_last_scan():
    column = Column(Known(lambda t: MAIN(6 * t))).scan(11)
    for drawn_min in np.arange(11.1, 12.9, 0.1):
        assert not column.sample(13, age_min=13 - drawn_min, backlog=True).says[1]
    assert column.sample(13.01).says == COLLECTING


def test_a_peak_that_passed_within_a_backlog_finishes_without_opening_the_valve():
    column = at_line(rules=CutRules(1, 1, missed_peak_min=200)).samples(60)
    for minute in range(65, 145, 5):
        column.sample(146, f"S{minute}", age_min=146 - minute, backlog=True)
    column.sample(146, "S145", age_min=1)
    assert (column.says[0], column.collected_min, column.minutes("start")) == ("finished", (), [])


def test_replicates_that_bear_one_time_and_are_saved_together_are_no_backlog():
    column = at_line()
    for minute in range(5, 200, 5):
        column.sample(minute + 1, f"S{minute}a", age_min=1, backlog=True).sample(minute + 1, f"S{minute}b", age_min=1)
    assert column.collected_min == (approx((START, STOP), abs=2.5),)


def test_one_quick_result_does_not_make_all_the_later_ones_stale():
    column = at_line().sample(1, "S1")
    for minute in range(5, 190, 5):
        column.sample(minute + 8, f"S{minute}", age_min=8)
    assert column.collected_min == (approx((83, STOP), abs=1),)  # as soon as the sample of minute 75 is known


def test_water_twice_just_after_the_start_does_not_lose_the_batch():
    column = at_line().samples(75).sample(80, "S80", times=0).sample(82.5, "S80b", times=0).samples(200)
    assert column.collected_min == (approx((START, STOP), abs=1.5),)


def test_a_pool_that_one_odd_sample_stopped_on_the_tail_goes_on_with_the_next():
    column = at_line().samples(120).sample(123, "wrong vial", of_min=185, times=0.5)
    assert column.says == CLOSING
    assert column.sample(127, "S127").says == COLLECTING


def test_a_wash_that_is_diluted_twice_does_not_reopen_the_pool():
    column = at_line(Known(MAIN, peak(122, 4, front=4))).samples(120)
    assert not column.says[1]
    assert len(column.sample(125, "S125", times=0.3).samples(200).collected_min) == 1


def test_a_pause_that_ran_into_a_wash_of_the_same_strength_is_noticed():
    column = at_line().samples(120).give(Pause).sample(180, "S180")
    assert "flow_while_paused" in column.worries
    assert column.give(Resume).says == SUSPENDED


def test_rinsing_the_cell_in_a_pause_calls_nobody():
    column = at_line().samples(100).give(Pause).sample(104, "rinse", times=0)
    assert (column.worries, column.give(Resume).says) == ({}, COLLECTING)
