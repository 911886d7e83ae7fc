"""What the plant's step, pump, valve and flow do to the rules."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from models.cut import Force, Observe, Pause, Refused, Resume, Signals, forecast, pool_so_far, step
from models.cut.pace import MARKS_KEPT, Pace
from models.errors import InputError
from models.reasons import Why
from models.signals import Step, Valve
from tests.models.cut.scenes import COLLECTING, FINISHED, MAIN, RULES, START, STOP, SUSPENDED, Column, reading

PAUSED = "paused", False, True
SILENT = dict.fromkeys(("step", "plc_heartbeat"), Why.PLC_SILENT(seconds=10))
NO_FLOW = {"flow_l_min": Why.SIGNAL_OUT_OF_RANGE(signal="flow_l_min", value="nan")}
PIPED = replace(RULES, flow_l_min=2.0, delay_l=6.0)


class Wired(Column):
    """Its curve is a function of volume, given in minutes at 2 L/min."""

    def __init__(self, rules=RULES, interval_s=20):
        super().__init__(MAIN, rules, interval_s)
        self.flow_l_min, self.log = 2.0, [(0.0, 0.0)]

    def tell(self, **signals):
        self.state, events = step(self.rules, self.state, Signals(self.now_s, **signals))
        self.events += events
        return self

    def pump(self, flow_l_min, until_l, jitter=0.0, age_s=0.0):
        random = np.random.default_rng(1)
        while self.litres() < until_l:
            for _ in range(4):
                self.tell(flow_l_min=flow_l_min * (1 + jitter * random.normal()))
                self.now_s += self.interval_s / 4
                self.log.append((self.now_s, self.log[-1][1] + flow_l_min * self.interval_s / 240))
            self.give(Observe, reading(MAIN(self.litres(self.now_s - age_s) / 2)), age_s)
        return self

    def litres(self, time_s=None):
        return float(np.interp(self.now_s if time_s is None else time_s, *np.transpose(self.log)))

    @property
    def cuts_l(self):
        return [self.litres(60 * time_min) for time_min in self.collected_min[0]]

    @property
    def pool(self):
        return pool_so_far(self.rules, self.state)


def true_mass(from_l, to_l):
    litres = np.linspace(from_l, to_l, 2000)
    return np.trapezoid(MAIN(litres / 2), litres)


@pytest.mark.parametrize(("interval_s", "age_s", "allowed_l"), [(10, 0, 0.2), (60, 0, 0.3), (300, 100, 2.5)])
@pytest.mark.parametrize("flows", [(2, 2), (1, 1), (4, 4), (1, 4), (4, 1), (0.3, 2)])
def test_cuts_volume_and_mass_follow_a_flow_that_changes_in_mid_peak(flows, interval_s, age_s, allowed_l):
    column = Wired(PIPED, interval_s)
    for flow_l_min, until_l in (2, 170), (flows[0], 215), (flows[1], 330):
        column.pump(flow_l_min, until_l, jitter=0.01, age_s=age_s)
    start_l, stop_l = column.cuts_l
    assert (column.says, len(column.collected_min)) == (FINISHED, 1)
    assert (start_l - 6, stop_l - 6) == approx((2 * START, 2 * STOP), abs=allowed_l)
    assert column.pool.volume_l == approx(stop_l - start_l, rel=0.005)
    assert column.pool.mass == approx(true_mass(start_l - 6, stop_l - 6), rel=0.02)
    assert column.pool.minutes == approx(np.ptp(column.collected_min[0]))


def test_without_a_usual_flow_the_one_at_the_peaks_arrival_serves():
    column = Wired().pump(0.2, 5).pump(2, 170).pump(1, 330)
    assert column.cuts_l == approx([2 * START, 2 * STOP], abs=0.8)
    assert column.pool.mass == approx(true_mass(*column.cuts_l), rel=0.005)


def test_the_forecast_and_the_warning_follow_the_flow_at_once():
    column = Wired(PIPED).pump(2, 240)
    left_s = forecast(column.state).time_s - column.now_s
    assert forecast(column.tell(flow_l_min=1).state).time_s - column.now_s == approx(2 * left_s)
    column.pump(1, 330)
    assert column.minutes("stop")[0] - column.minutes("warning")[-1] == approx(RULES.warning_min, abs=1)


def test_a_delay_in_seconds_stays_one():
    column = Wired(replace(RULES, flow_l_min=2, delay_s=120)).pump(2, 170).pump(1, 330)
    assert column.cuts_l == approx([2 * START + 4, 2 * STOP + 2], abs=0.2)


@pytest.mark.parametrize("flow_l_min", [0.25, 2, 8])
def test_blindness_is_timed_by_the_clock_at_any_flow(flow_l_min):
    column = Wired(PIPED).pump(2, 170)
    blind_min = column.now_s / 60
    column.wait(blind_min + 1).tell(flow_l_min=flow_l_min).wait(blind_min + 10)
    assert column.minutes("suspended") == approx([blind_min + 170 / 60])


def test_a_volume_needs_the_usual_flow():
    with pytest.raises(InputError, match="delay_l needs flow_l_min"):
        replace(RULES, delay_l=3)


def test_an_unknown_flow_stops_a_cut_that_is_timed_by_volume_and_leaves_others_without_a_mass():
    assert Wired(PIPED).pump(2, 170).tell(unknown=NO_FLOW).says == SUSPENDED
    column = Wired().pump(2, 170).tell(unknown=NO_FLOW)
    assert column.says == COLLECTING
    assert (column.pump(2, 330).pool.volume_l, column.pool.mass) == (None, None)


@pytest.mark.parametrize("stopped", [{"pump": False}, {"flow_l_min": 0.0}, {"pump": True, "flow_l_min": 0.03}])
def test_a_stopped_pump_pauses_until_the_plant_says_that_it_runs(stopped):
    column = Wired(PIPED).pump(2, 170).tell(**stopped).wait(200)
    assert column.says == PAUSED
    with pytest.raises(Refused, match="the plant says that the pump has stopped"):
        column.give(Resume)
    assert column.tell(unknown=NO_FLOW).state.pause
    assert column.tell(pump=True, flow_l_min=2).says == COLLECTING


def test_a_running_pump_neither_ends_an_operators_pause_nor_vouches_for_a_suspended_cut():
    column = Wired().pump(2, 170).give(Pause).tell(pump=True, flow_l_min=2.1).tell(pump=False).tell(pump=True)
    assert column.says == PAUSED
    column.give(Resume).wait(150).tell(pump=False).tell(pump=True)
    assert column.says == SUSPENDED


@pytest.mark.parametrize("other", [Step.IDLE, Step.RINSE])
def test_nothing_is_collected_in_another_step_not_even_by_force(other):
    column = Wired().scan(90).give(Force, True, 600, "trial").tell(step=other)
    assert column.says == PAUSED
    with pytest.raises(Refused, match="in which nothing is collected"):
        column.give(Force, True, 600, "trial")
    assert column.tell(unknown=SILENT).says == SUSPENDED
    assert column.scan(101).tell(step=Step.ELUTE).says == COLLECTING
    assert np.ravel(column.collected_min)[1:3] == approx([90, 101])


@pytest.mark.parametrize("ending", [Step.REGENERATE, Step.LOAD])
@pytest.mark.parametrize(
    "scene",
    [lambda c: c.scan(30), lambda c: c.scan(90), lambda c: c.scan(90).give(Pause), lambda c: c.scan(90).wait(150)],
)
def test_the_next_step_ends_the_pool_for_good(scene, ending):
    column = scene(Wired()).tell(step=ending)
    assert column.says == FINISHED
    assert column.tell(step=Step.ELUTE).scan(200).says == FINISHED


def test_an_unknown_step_is_not_valid_until_it_is_known_but_an_operator_may_force():
    column = Wired().scan(90).tell(unknown=SILENT)
    assert (column.says, forecast(column.state)) == (SUSPENDED, None)
    assert "product_to_waste" in column.scan(92).worries
    assert column.give(Force, True, 60, "seen at the column").says == ("forced", True, True)
    assert column.scan(95).says == SUSPENDED
    assert column.tell(step=Step.ELUTE).says == COLLECTING


def test_the_pool_is_what_the_valve_let_through():
    column = Wired(replace(RULES, flow_l_min=2)).tell(valve=Valve.WASTE)
    for minute, valve in (85, Valve.MOVING), (86, Valve.PRODUCT), (149, Valve.MOVING), (150, Valve.WASTE):
        column.scan(minute).tell(valve=valve)
    assert column.scan(170).collected_min == ((86, 150),)
    assert column.pool.mass == approx(true_mass(172, 300), rel=0.002)


@given(st.lists(st.tuples(st.floats(0, 600), st.floats(0.1, 10)), max_size=60), st.floats(-100, 40_000))
def test_flow_time_is_the_integral_of_the_rate_and_converts_both_ways(changes, time_s):
    pace, now_s, flow_s = Pace(), 0.0, 0.0
    for later_s, rate in changes:
        now_s, flow_s = now_s + later_s, flow_s + pace.rate * later_s
        pace = pace.changed(now_s, 1.0, rate)
    assert pace.flow_s(now_s) == approx(flow_s)
    assert pace.running_s(pace.flow_s(time_s)) == approx(time_s, abs=1e-6)
    assert len(pace.marks) <= MARKS_KEPT
