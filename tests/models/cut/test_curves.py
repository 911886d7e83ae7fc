"""Where the cuts fall on curves of every awkward shape."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from models.cut import CutRules, Observe, concerns, forecast
from models.evaluation.replay import replay_batch
from tests.models.cut.scenes import (
    BATCH,
    MAIN,
    RULES,
    START,
    STOP,
    WASH,
    Column,
    Known,
    added,
    crossings,
    peak,
    reading,
    replayed,
)

INTERVALS_S = [1, 20, 60, 300]


@pytest.mark.parametrize("interval_s", INTERVALS_S)
def test_the_defaults_cut_once_and_on_time_and_leave_out_the_wash(interval_s):
    outcome = replayed(BATCH, interval_s, noise=0.03)
    assert outcome.collected_min == (approx((START, STOP), abs=0.5 + interval_s / 200),)
    assert outcome.summary == "finished"


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_unit_of_concentration_changes_nothing(unit):
    scaled = replayed(lambda t: unit * BATCH(t), rules=CutRules(unit, unit), noise=0.05 * unit)
    assert scaled.collected_min == replayed(BATCH, noise=0.05).collected_min


@pytest.mark.parametrize(("interval_s", "scans"), [(1, 5), (20, 3), (60, 2)])
def test_a_sheer_rise_is_believed_within_a_few_scans_but_a_sheer_fall_is_left_to_an_operator(interval_s, scans):
    outcome = replayed(lambda t: 5.0 * (t > 59.999) * (t < 119.999), interval_s)
    last_seen_min, grace_min = 120 - interval_s / 60, 2 + 2.5 * interval_s / 60
    assert outcome.collected_min == (approx((60 + (scans - 1) * interval_s / 60, last_seen_min + grace_min)),)
    assert outcome.summary == "suspended"


@pytest.mark.parametrize("interval_s", [0.05, 1, 20, 300])
@pytest.mark.parametrize("height", [2, 5, 50])
def test_a_peak_of_a_dozen_scans_is_cut_once_at_any_time_scale(interval_s, height):
    curve, scans = added(peak(22, height, 3), peak(50, 8, 3)), np.arange(60)
    values = curve(scans) + np.random.default_rng(0).normal(0, 0.03, 60)
    outcome = replay_batch(RULES, "B1", scans * interval_s / 60, [reading(value) for value in values])
    ((start_min, stop_min),) = outcome.collected_min
    start, stop = crossings(peak(22, height, 3))
    assert start - 1 < 60 * start_min / interval_s < start + 5
    assert 60 * stop_min / interval_s == approx(stop, abs=1.5)


def test_a_scan_a_second_with_noise_of_a_quarter_of_the_level_still_cuts_once():
    assert replayed(BATCH, 1, noise=0.25).collected_min == (approx((START, STOP), abs=4),)


def test_a_clear_crossing_is_acted_on_at_the_first_scan_past_it():
    assert replayed(BATCH).collected_min == (approx((np.ceil(3 * START) / 3, np.ceil(3 * STOP) / 3)),)


@pytest.mark.parametrize("interval_s", [5, 20, 60])
@pytest.mark.parametrize("seed", range(4))
def test_noise_on_long_shelves_at_the_level_makes_no_chatter(interval_s, seed):
    outcome = replayed(lambda t: np.maximum(MAIN(t), (t > 40) * (t < 160)), interval_s, noise=0.08, seed=seed)
    ((start, stop),) = outcome.collected_min
    assert 40 < start < START + 2
    assert STOP - 3 < stop < 163


@pytest.mark.parametrize("interval_s", [5, 20, 60])
def test_one_wild_valid_reading_neither_starts_nor_stops(interval_s):
    def spiked(t):
        return np.where(np.isclose(t, 30), 4, np.where(np.isclose(t, 100), 0, BATCH(t)))

    assert replayed(spiked, interval_s).collected_min == (approx((START, STOP), abs=1.1),)


@pytest.mark.parametrize("interval_s", INTERVALS_S[1:])
def test_a_dip_within_the_peak_does_not_end_it_if_the_mixture_is_still_the_products(interval_s):
    curve = Known(added(peak(70, 5, 7), peak(98, 4)))
    assert replayed(curve, interval_s).collected_min == (approx(crossings(curve), abs=2.5),)


def test_a_stop_level_above_the_start_level_waits_for_the_peak_even_over_a_shoulder():
    curve = added(peak(62, 1.4, 5), MAIN)
    outcome = replayed(curve, rules=CutRules(start=0.5, stop=2.0))
    assert outcome.collected_min == (approx(crossings(curve, 0.5, 2.0), abs=0.5),)


@pytest.mark.parametrize("interval_s", INTERVALS_S[1:])
def test_an_early_bump_over_the_level_does_not_cost_the_peak(interval_s):
    outcome = replayed(added(peak(40, 1.3, 3), BATCH), interval_s)
    bump, pool = outcome.collected_min
    assert bump == approx(
        (38, 42), abs=3 if interval_s < 300 else 8
    )  # its one high sample might have been the true one
    assert pool == approx((START, STOP), abs=5)
    assert "false_start" in [event.kind for event in outcome.events]


def test_a_long_low_shoulder_that_runs_into_the_peak_does_not_cost_it_either():
    assert replayed(added(peak(55, 1.3, 9), BATCH)).stop_min == approx(STOP, abs=0.5)


@pytest.mark.parametrize("interval_s", INTERVALS_S[1:])
def test_a_low_but_broad_peak_is_the_pool_and_the_wash_stays_out(interval_s):
    curve = added(peak(90, 1.3, 12), WASH)
    assert replayed(curve, interval_s).collected_min == (approx(crossings(curve), abs=0.5 + interval_s / 60),)


@pytest.mark.parametrize("interval_s", [20, 300])
@pytest.mark.parametrize("first_min", range(5))
def test_a_peak_that_falls_short_of_the_level_is_not_collected(interval_s, first_min):
    outcome = replayed(peak(90, 0.85), interval_s, first_min=first_min)
    assert (outcome.start_min, outcome.stop_min, outcome.summary) == (None, None, "never started")


def test_a_forecast_start_that_the_next_sample_contradicts_is_withdrawn():
    column = Column(added(peak(38, 0.8, 4), BATCH), interval_s=300).scan(45)
    assert column.minutes("false_start")
    assert column.says == ("armed", False, True)
    assert column.scan(100).says == ("collecting", True, True)


@pytest.mark.parametrize("first_min", [85, 110, 126])
def test_arming_in_mid_peak_collects_the_rest_and_never_the_wash(first_min):
    outcome = replayed(Known(), first_min=first_min)
    assert outcome.collected_min == (approx((first_min, STOP), abs=0.7),)


def test_five_minute_samples_are_cut_between_samples():
    cuts = [replayed(BATCH, 300, first_min=first).collected_min for first in np.arange(0, 5, 1 / 3)]
    assert np.abs(np.array(cuts) - (START, STOP)).mean() < 0.6


def test_an_invalid_sample_cancels_the_forecast():
    column = Column(interval_s=300).scan(125)
    assert forecast(column.state).time_s / 60 == approx(STOP, abs=0.5)
    column.interval_s = 120
    assert forecast(column.bubbles(127).state) is None
    assert column.wait(131).says == ("collecting", True, True)


def test_each_cut_is_announced_once_at_the_lead_time():
    column = Column(rules=replace(RULES, warning_min=5)).scan(200)
    assert column.minutes("warning") == approx([START - 5, STOP - 5], abs=1.2)
    assert [event.text for event in column.events if event.kind == "warning"][1] == "stop in about 5 min"


def test_a_ripple_within_the_models_own_error_is_not_announced_as_a_start():
    column = Column()
    for column.now_s in np.arange(20.0, 3600, 20):
        column.give(Observe, reading(peak(30, 0.4, 4)(column.now_s / 60), error=0.3))
    assert column.minutes("warning") == []


@pytest.mark.parametrize("delay_s", [90, 5000])
def test_the_decision_changes_when_the_liquid_reaches_the_valve(delay_s):
    column = Column(MAIN, replace(RULES, delay_s=delay_s)).scan(240)
    assert column.minutes("start") + column.minutes("stop") == approx(np.add((START, STOP), delay_s / 60), abs=0.05)
    assert [event.late_s for event in column.events if event.kind in ("start", "stop")] == [0, 0]


def test_a_negative_delay_is_made_up_by_forecast_as_far_as_it_can_be():
    column = Column(rules=replace(RULES, delay_s=-120)).scan(200)
    assert column.minutes("start") + column.minutes("stop") == approx([START - 2, STOP - 2], abs=0.5)


def test_a_late_cut_says_how_late_it_is():
    column = Column(rules=replace(RULES, delay_s=-600), interval_s=300).scan(80, age_s=60)
    (start,) = (event for event in column.events if event.kind == "start")
    assert start.late_s == approx(start.time_s - (60 * START - 600), abs=60)
    assert start.text.endswith(f"{start.late_s / 60:.1f} min late")


def test_nothing_starts_before_the_earliest_start():
    outcome = replayed(added(peak(30, 4, 5), BATCH), rules=replace(RULES, earliest_start_min=78))
    assert outcome.collected_min == (approx((78, STOP), abs=0.4),)


def test_a_batch_without_a_peak_raises_a_concern_and_can_be_closed_before_the_wash():
    waiting = Column(peak(90, 0.5)).scan(181)
    assert list(concerns(RULES, waiting.state, waiting.now_s)) == ["no_peak"]
    closed = Column(WASH, replace(RULES, latest_start_min=150)).scan(200)
    assert (closed.minutes("start"), closed.minutes("finished")) == ([], [150])
    assert list(concerns(closed.rules, closed.state, closed.now_s)) == ["no_peak"]


def test_the_longest_collection_finishes_the_cut_and_says_so():
    column = Column(rules=replace(RULES, longest_collection_min=30)).scan(200)
    assert column.minutes("finished") == approx([column.minutes("start")[0] + 30])
    assert "longest collection" in column.worries["overdue"]


def test_a_tail_that_never_ends_is_overdue():
    column = Column(lambda t: max(MAIN(t), 2 * (t > 90)), interval_s=60).scan(200)
    assert list(concerns(RULES, column.state, column.now_s)) == ["overdue"]


@pytest.mark.parametrize("first_min", [0, 0.3, 0.6])
@pytest.mark.parametrize("front_min", [0.02, 0.3])
def test_a_sharp_peak_among_quick_scans_is_timed_to_the_scan_for_its_delay(first_min, front_min):
    curve = peak(10, 5, front_min, 0.5)
    outcome = replayed(curve, 1, replace(RULES, delay_s=120), first_min=first_min)
    assert outcome.collected_min == (approx(np.add(crossings(curve), 2), abs=4 / 60),)
