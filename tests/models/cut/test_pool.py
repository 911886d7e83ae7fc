"""The pool's totals and purity against integrals of the true curve, and the scoring against a laboratory."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import quad

from models.cut import concerns, eluent_purity, pool_so_far
from models.evaluation.profile import profile
from models.evaluation.scoring import Run, score, sweep
from tests.models.cut.scenes import BATCH, MAIN, RULES, START, STOP, Column, added, peak, reading, replayed

SOLIDS = added(MAIN, peak(75, 1.5), peak(135, 1.2, 15), lambda t: 0.1)


def true_purity(start, stop, solids=SOLIDS):
    return quad(MAIN, start, stop)[0] / quad(solids, start, stop)[0]


@pytest.mark.parametrize("interval_s", [2, 300])
@pytest.mark.parametrize("delay_s", [-120, 0, 400])
def test_the_pool_is_the_liquid_that_passed_the_open_valve(interval_s, delay_s):
    outcome = replayed(MAIN, interval_s, replace(RULES, delay_s=delay_s, flow_l_min=2.5), solids=SOLIDS)
    start, stop = np.subtract(outcome.collected_min[0], delay_s / 60)
    assert outcome.pool.volume_l == approx(2.5 * (stop - start))
    assert outcome.pool.mass == approx(2.5 * quad(MAIN, start, stop)[0], rel=0.005)
    assert outcome.pool.purity == approx(true_purity(start, stop), abs=0.003)


def test_without_a_flow_rate_or_solids_the_pool_has_only_minutes():
    column = Column().scan(100)
    found = pool_so_far(RULES, column.state)
    assert found.minutes == approx(100 - START, abs=0.4)
    assert (found.volume_l, found.mass, found.purity, eluent_purity(column.state)) == (None,) * 4


def test_the_eluent_has_a_purity_only_while_it_can_be_read():
    column = Column(solids=SOLIDS).scan(100)
    assert eluent_purity(column.state) == approx(MAIN(100) / SOLIDS(100), abs=0.002)
    assert eluent_purity(column.bubbles(101).state) is None


def test_a_start_purity_holds_back_the_impure_front():
    start = replayed(MAIN, rules=replace(RULES, start_purity=0.7), solids=SOLIDS).start_min
    assert MAIN(start - 0.4) / SOLIDS(start - 0.4) < 0.7 < MAIN(start) / SOLIDS(start)


@pytest.mark.parametrize("interval_s", [20, 300])
def test_a_stop_purity_ends_the_tail_just_in_time_and_ignores_the_impure_beginning(interval_s):
    outcome = replayed(MAIN, interval_s, replace(RULES, stop=0.2, stop_purity=0.8), solids=SOLIDS)
    assert true_purity(outcome.start_min, outcome.stop_min) == approx(0.8, abs=0.002)
    assert "purity of 80%" in outcome.events[-1].text


def test_a_pool_that_cannot_reach_the_stop_purity_is_stopped_at_its_purest():
    outcome = replayed(MAIN, rules=replace(RULES, stop_purity=0.95), solids=SOLIDS)
    best = max(true_purity(outcome.start_min, stop) for stop in range(95, 130))
    assert outcome.pool.purity == approx(best, abs=0.002)


@pytest.mark.parametrize(("impurity", "reported"), [(0.15, True), (0.6, False), (1.2, True)])
def test_a_pool_heading_too_high_or_too_low_is_reported_early(impurity, reported):
    column = Column(solids=lambda t: MAIN(t) + impurity).scan(STOP - 15)
    assert ("purity" in concerns(RULES, column.state, column.now_s)) is reported
    assert ("purity" in concerns(RULES, column.scan(150).state, column.now_s)) is reported
    assert len(column.minutes("purity")) == reported


def labelled_run(model_gain=1.0, labels_until=200, truth=MAIN):
    times = np.arange(0, 200, 1 / 3)
    sampled = np.arange(0, labels_until, 1.0)
    readings = [reading(model_gain * value) for value in truth(times)]
    return Run("B1", times, readings, profile(sampled, truth(sampled)), profile(sampled, SOLIDS(sampled)))


def test_a_model_that_reads_low_is_scored_as_starting_late_and_stopping_early():
    run = labelled_run(model_gain=0.7)
    outcome = run.replay(RULES)
    found = score(RULES, run, outcome)
    assert found.start_error_min == approx(outcome.start_min - START, abs=0.05)
    assert found.stop_error_min == approx(outcome.stop_min - STOP, abs=0.05)
    assert found.start_error_min > 1 > -1 > found.stop_error_min
    assert found.label_yield == approx(quad(MAIN, *outcome.collected_min[0])[0] / quad(MAIN, 0, 200)[0], abs=0.001)
    assert found.label_purity == approx(true_purity(*outcome.collected_min[0]), abs=0.001)


def test_neither_the_delay_nor_a_tall_wash_in_the_labels_counts_as_error():
    rules, run = replace(RULES, delay_s=180), labelled_run(truth=BATCH)
    found = score(rules, run, run.replay(rules))
    assert (found.start_error_min, found.stop_error_min) == approx((0, 0), abs=0.05)


def test_labels_that_end_within_the_pool_give_no_yield():
    run = labelled_run(labels_until=110)
    found = score(RULES, run, run.replay(RULES))
    assert (found.stop_error_min, found.label_yield, found.label_purity) == (None, None, None)


def test_higher_levels_trade_yield_for_purity():
    scores = [found for (found,) in sweep([labelled_run()]).values()]
    assert len(scores) > 5
    assert (np.diff([found.label_yield for found in scores]) < 0).all()
    assert (np.diff([found.label_purity for found in scores]) > 0).all()
