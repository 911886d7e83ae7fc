"""Which rise this is: by the mixture where the model knows it, and else by what the batch has shown."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from models.cut import Doubt, Observe, Resume
from models.reasons import Why
from tests.models.cut.scenes import (
    ARMED,
    BATCH,
    CLOSING,
    COLLECTING,
    FINISHED,
    MAIN,
    RULES,
    START,
    STOP,
    SUSPENDED,
    WASH,
    Column,
    Known,
    added,
    crossings,
    peak,
    reading,
    replayed,
)


@pytest.mark.parametrize("interval_s", [5, 20, 300])
@pytest.mark.parametrize(("height", "spike"), [(0.7, 0), (0.85, 0), (0.8, 0.4)])
def test_the_wash_after_a_peak_that_fell_short_is_left_to_an_operator(interval_s, height, spike):
    column = Column(added(peak(90, height, 9, 22), peak(90, spike, 2), WASH), interval_s=interval_s).scan(165)
    assert column.says == ("armed", False, True)
    assert "fell short" in column.worries["no_peak"]
    assert column.scan(186).says == SUSPENDED
    assert all(minute < 100 for minute in column.minutes("start"))
    assert column.give(Resume).says == COLLECTING


def test_a_broad_early_hump_counts_for_nothing_before_the_earliest_start():
    curve = added(peak(25, 0.9, 11), BATCH)
    assert replayed(curve).summary == "suspended"
    assert replayed(curve, rules=replace(RULES, earliest_start_min=50)).collected_min == (
        approx((START, STOP), abs=0.5),
    )


def test_a_high_sample_after_a_lost_one_that_hid_the_stop_is_not_collected():
    column = Column(added(MAIN, peak(136, 4, 2)), interval_s=300).scan(125).bubbles(130).scan(135)
    assert column.says == CLOSING
    assert (column.scan(200).says, len(column.collected_min)) == (FINISHED, 1)


def test_a_wash_on_the_heels_of_a_forecast_stop_is_not_taken_for_a_dip():
    outcome = replayed(added(MAIN, peak(135, 4, 2)), 300, first_min=3)
    assert outcome.collected_min == (approx((START, STOP), abs=1.5),)
    assert outcome.summary == "finished"


def test_one_misdiluted_sample_on_the_front_does_not_pass_for_the_end_of_the_peak():
    column = Column(lambda t: 0.1 if t == 85 else BATCH(t), interval_s=300).scan(90)
    assert column.says == COLLECTING
    assert column.scan(200).collected_min == replayed(BATCH, 300).collected_min


def test_a_sample_drawn_before_arming_belongs_to_the_batch_before():
    column = Column(interval_s=300).wait(2).give(Observe, reading(6), 240)
    assert column.says == ("armed", False, True)


@pytest.mark.parametrize(("curve", "worries"), [(added(peak(40, 2, 2), MAIN), ["early_finish"]), (BATCH, [])])
def test_a_higher_peak_after_the_finish_is_a_concern_only_if_the_pool_was_brief(curve, worries):
    column = Column(curve).scan(90 if worries else 185)
    assert column.says == ("finished", False, True)
    assert list(column.worries) == worries


@pytest.mark.parametrize(("from_min", "until_min"), [(80, 110), (70, 99)], ids=["its front", "its tail"])
def test_a_peak_of_which_only_a_flank_was_seen_is_not_followed_by_the_wash(from_min, until_min):
    column = Column(added(peak(90, 4, 5), WASH)).scan(from_min).bubbles(until_min).scan(186)
    assert (column.says, column.minutes("start")) == (SUSPENDED, [])


PACES_S = [2, 20, 300]
FEED = peak(35, 2.5, 4)


@pytest.mark.parametrize("interval_s", PACES_S)
@pytest.mark.parametrize("own", [peak(90, 0.2), peak(-50, 5)], ids=["a weak batch", "armed late"])
def test_a_rise_with_another_mixture_calls_for_an_operator_until_it_has_passed(interval_s, own):
    column = Column(Known(own), interval_s=interval_s).scan(176).scan(186 if interval_s < 300 else 190)
    if interval_s < 300:
        assert column.says == SUSPENDED
    assert (column.scan(215).says, column.collected_min, column.minutes("warning")) == (ARMED, (), [])


def test_an_operator_can_vouch_for_a_mixture_but_only_when_asked_about_it():
    column = Column(Known(peak(0, 0), peak(90, 5))).scan(60).give(Doubt, Why.UNKNOWN_GAP()).scan(85)
    assert column.give(Resume).scan(86).says == SUSPENDED
    assert "mixture" in column.worries["suspended"]
    assert column.give(Resume).scan(200).collected_min == (approx((86, crossings(peak(90, 5))[1]), abs=0.4),)


@pytest.mark.parametrize("interval_s", PACES_S)
def test_feed_that_breaks_through_does_not_take_the_pool(interval_s):
    outcome = replayed(Known(MAIN, added(FEED, WASH)), interval_s)
    assert outcome.collected_min == (approx((START, STOP), abs=0.5 + interval_s / 200),)


def test_a_front_that_begins_like_the_feed_and_gets_purer_calls_nobody():
    column = Column(Known(peak(90, 8, 5, 20), peak(80, 1.2, 3))).scan(200)
    assert (column.minutes("operator_needed"), column.minutes("start")) == ([], approx([82], abs=1.5))


@pytest.mark.parametrize("interval_s", PACES_S)
@pytest.mark.parametrize("kind", [Known, added])
def test_a_wash_on_the_tail_ends_the_pool_at_the_valley(interval_s, kind):
    curve, times = kind(MAIN, peak(130, 6, 4)), np.arange(100, 130, 0.01)
    outcome, valley_min = replayed(curve, interval_s, noise=0.02), times[curve(times).argmin()]
    assert outcome.summary == "finished"
    assert 0 < outcome.stop_min - valley_min < (2.5 if interval_s < 300 else 6)


@pytest.mark.parametrize("interval_s", PACES_S)
@pytest.mark.parametrize(("curve", "first_min"), [(BATCH, 100), (BATCH, 183), (Known(), 183)])
def test_a_first_reading_above_the_level_needs_the_mixtures_word_or_an_operators(interval_s, curve, first_min):
    column = Column(lambda t: 0, interval_s=interval_s)
    column.curve = curve
    for scan in range(1 if interval_s == 300 else 3):
        column.sample(0.1 + scan * interval_s / 60, of_min=first_min)
    assert (column.says, column.collected_min) == (SUSPENDED, ())
    assert column.give(Resume).says == COLLECTING


def test_a_start_is_withdrawn_when_what_rises_proves_to_be_something_else():
    column = Column(Known(peak(60, 1.2, 12), peak(66, 9, 2)), interval_s=5).scan(66)
    assert not column.says[1]
    assert column.collected_min[0][1] < 64


@pytest.mark.parametrize("interval_s", [1, 20])
@pytest.mark.parametrize("kind", [Known, added])
@pytest.mark.parametrize("from_min", [78, 90, 115])
def test_a_spell_of_solvent_neither_ends_the_pool_nor_turns_the_valve(interval_s, kind, from_min):
    curve = kind(lambda t: MAIN(t) * ((t < from_min) | (t > from_min + 1.9)), WASH)
    assert replayed(curve, interval_s, noise=0.02).collected_min == (approx((START, STOP), abs=0.6),)


def test_solvent_that_washes_slowly_through_the_cell_costs_only_its_own_time():
    curve = Known(lambda t: MAIN(t) * (1 - peak(95, 1, 0.4)(t)))
    (start, paused), (again, stop) = replayed(curve, 1).collected_min
    assert (start, stop) == approx((START, STOP), abs=0.5)
    assert again - paused < 1.5
