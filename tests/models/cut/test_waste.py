"""Product that goes to waste is never silent, and an ordinary batch wakes nobody."""

from dataclasses import replace

import pytest

from models.cut import End, Force, Pause, Resume, idle
from tests.models.cut.scenes import (
    BATCH,
    COLLECTING,
    FINISHED,
    MAIN,
    RULES,
    STOP,
    SUSPENDED,
    WASH,
    Column,
    Known,
    added,
    peak,
)

both_models = pytest.mark.parametrize("kind", [Known, added], ids=["knowing the mixture", "not knowing it"])
paces = pytest.mark.parametrize("interval_s", [5, 300])


@both_models
@paces
@pytest.mark.parametrize("ended_min", [145, 220])
@pytest.mark.parametrize("setting", [{}, {"delay_s": 400}, {"delay_s": -200}, {"stop": 2.0}, {"start": 2.0}])
def test_an_ordinary_batch_and_its_wash_raise_nothing(kind, interval_s, ended_min, setting):
    column = Column(kind(MAIN, WASH), replace(RULES, **setting), interval_s)
    for minute in range(5, 221, 5):
        assert column.scan(minute).worries == {}
        if minute == ended_min:
            column.give(End)


def test_what_the_purity_settings_hold_back_is_not_waste():
    rules = replace(RULES, start_purity=0.6, stop_purity=0.8, purity_low=0.5)
    column = Column(Known(), rules, solids=added(MAIN, peak(75, 1.5), peak(135, 3, 15)))
    for minute in range(1, 200):
        assert column.scan(minute).worries == {}
    assert column.collected_min[0][1] < STOP - 3


@both_models
@paces
def test_a_peak_with_no_batch_is_waste_down_to_its_tail(kind, interval_s):
    column = Column(kind(MAIN, WASH), interval_s=interval_s)
    column.state = idle(interval_s)
    assert [list(column.scan(minute).worries) for minute in (70, 80, 125, 140)] == [[], *[["product_to_waste"]] * 2, []]


@both_models
@paces
@pytest.mark.parametrize("command", [(End,), (Force, False, 1800, "the tank is full")])
def test_so_is_the_rest_of_a_peak_that_an_operator_diverts(kind, interval_s, command):
    column = Column(kind(MAIN, WASH), interval_s=interval_s).scan(100).give(*command)
    assert list(column.scan(110).worries) == ["product_to_waste"]


@both_models
def test_so_is_a_second_product_peak_after_the_finish(kind):
    column = Column(kind(added(MAIN, peak(200, 5, 9, 22)), peak(0, 0))).scan(215)
    assert (column.says, list(column.worries)) == (FINISHED, ["product_to_waste"])


def test_so_is_a_peak_after_the_latest_start_or_before_the_earliest():
    assert "product_to_waste" in Column(Known(), replace(RULES, latest_start_min=30)).scan(90).worries
    assert "product_to_waste" in Column(Known(), replace(RULES, earliest_start_min=120)).scan(90).worries


def test_an_old_reading_raises_nothing():
    assert Column(Known()).scan(100).give(End).wait(110).worries == {}


@both_models
@paces
def test_liquid_that_stands_in_the_cell_during_a_pause_is_no_concern(kind, interval_s):
    column = Column(kind(lambda t: MAIN(min(t, 110)), peak(0, 0)), interval_s=interval_s).scan(110).give(Pause)
    assert column.scan(170).worries == {}
    assert column.give(Resume).says == COLLECTING


@both_models
@paces
def test_readings_that_move_during_a_pause_raise_an_alarm_and_hold_the_cut(kind, interval_s):
    column = Column(kind(MAIN, WASH), interval_s=interval_s).scan(105).give(Pause).scan(120)
    assert {"flow_while_paused", "product_to_waste"} <= set(column.worries)
    assert column.give(Resume).scan(125).says == SUSPENDED
    assert column.give(Resume).says == COLLECTING


@both_models
@paces
def test_no_resume_leads_from_a_pause_on_the_tail_into_the_wash(kind, interval_s):
    column = Column(kind(MAIN, WASH), interval_s=interval_s).scan(120).give(Pause).scan(185)
    assert column.give(Resume).says == SUSPENDED
    assert (column.give(Resume).says, column.collected_min[-1][1]) == (FINISHED, 120)


def test_one_odd_scan_during_a_pause_proves_nothing():
    column = Column(lambda t: 0 if t == 111 else BATCH(min(t, 110))).scan(110).give(Pause).scan(115)
    assert column.give(Resume).says == COLLECTING
