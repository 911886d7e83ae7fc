from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers.sources.source import Notice
from models.reasons import Why
from monitor.core.alarms import ALARMS, Health, acknowledge, update, worst_health
from monitor.core.messages import Crashed
from tests.monitor.core.scenes import AT_LINE, Core

DETAIL = Why.QUOTED(text="detail")


def walk(name, holds_each_second):
    alarms, seen = {}, []
    for second, holds in enumerate(holds_each_second):
        alarms = update(alarms, {name: DETAIL} if holds else {}, second)
        seen.append(alarms[name])
    return seen


def test_an_alarm_waits_out_its_delays_and_is_still_shown_if_nobody_saw_it():
    seen = walk("broker_away", [True] * 3 + [False] + [True] * 6 + [False] * 6)
    assert [second for second, alarm in enumerate(seen) if alarm.active] == list(range(9, 15))
    assert seen[-1].needs_showing
    assert not acknowledge("broker_away", seen[-1]).needs_showing


def test_acknowledging_clears_only_a_latched_alarm():
    assert acknowledge("blind", walk("blind", [True])[-1]).state == "acknowledged"
    assert acknowledge("internal", walk("internal", [True] + [False] * 100)[-1]).state == "cleared"
    assert walk("internal", [True] + [False] * 100)[-1].active


@given(st.lists(st.booleans(), max_size=100))
def test_a_flickering_condition_makes_no_flood(holds):
    raised = [second for second, (a, b) in enumerate(pairwise(walk("blind", holds))) if b.active and not a.active]
    assert all(later - earlier > ALARMS["blind"].clear_after_s for earlier, later in pairwise(raised))


def test_health_is_the_worst_of_the_active_alarms():
    assert worst_health(update({}, {}, 0), function_check=False) is Health.GOOD
    assert worst_health(update({}, {"old_blank": DETAIL}, 0), function_check=True) is Health.FUNCTION_CHECK
    assert (
        worst_health(update({}, {"old_blank": DETAIL, "no_spectra": DETAIL}, 0), function_check=True) is Health.FAILURE
    )


def test_a_silent_instrument_suspends_the_cut_with_alarms_until_it_is_back():
    core = Core().collect()
    core.surround(source_failure=Why.QUOTED(text="the port has gone"))
    core.wait(900)
    assert core.alarms == {"suspended", "blind", "no_spectra"}
    assert str(core.state.alarms["no_spectra"].detail) == "the port has gone"
    assert (core.told, core.state.health) == (("suspended", False, False), Health.FAILURE)
    core.surround(source_failure=None)
    core.flow(4, 4)
    assert (core.alarms, core.told, core.state.health) == (set(), ("collecting", True, True), Health.GOOD)


def test_maintenance_alarms_are_raised_and_outlive_a_restart():
    core = Core()
    core.surround(troubles={"disk_low": DETAIL})
    core.flow(0, 0, lamp_fraction=0.4, blank_age_s=1e6)
    assert core.alarms == {"old_blank", "disk_low", "lamp_fading"}
    assert core.state.health is Health.MAINTENANCE_REQUIRED
    core.do("acknowledge", alarm="disk_low")
    core.restart()
    assert [core.state.alarms[name].state for name in ("disk_low", "old_blank")] == ["acknowledged", "active"]
    assert core.refusal("acknowledge", alarm="disk-low") == "unknown_alarm"


def test_an_alarm_is_an_event_with_its_code_and_parameters():
    core = Core()
    core.flow(0, 0, lamp_fraction=0.4)
    (event,) = core.events("alarm")
    assert event.text == "lamp_fading: the lamp gives 40% of the light that it gave when new"
    assert (event.details["code"], event.details["parameters"]) == ("lamp_fading", {"fraction": 0.4})


@pytest.mark.parametrize(
    ("happening", "alarm"),
    [
        (Crashed(DETAIL), "internal"),
        (Notice(0, DETAIL, needs_attention=True), "source_notice"),
        (Notice(0, Why.MISNAMED(file="a.csv", pattern="S*.csv"), needs_attention=True), "misnamed_file"),
    ],
)
def test_what_happened_once_stays_until_it_is_acknowledged(happening, alarm):
    core = Core(300, source=AT_LINE)
    core.give(happening)
    core.wait(600)
    assert core.alarms == {alarm}
    core.do("acknowledge")
    assert not core.alarms


def test_a_late_sample_is_told_as_that_but_none_is_awaited_between_batches_or_in_a_pause():
    core = Core(300, source=AT_LINE)
    core.wait(900)
    assert not core.alarms
    core.do("start")
    core.flow(0, 0, minutes=15)
    core.do("pause")
    core.wait(900)
    core.do("resume")
    core.wait(400)
    assert not core.alarms
    core.wait(100)
    assert core.alarms == {"sample_overdue"}


def test_a_recorded_batch_awaits_no_sample_after_its_stop_is_marked():
    core = Core(300, source=AT_LINE, mode="record")
    for action in "start", "mark-start", "mark-stop":
        core.do(action)
    core.wait(1800)
    assert not core.alarms


def test_product_that_passes_between_batches_is_an_alarm():
    core = Core()
    core.flow(0, 0, 4, minutes=20)
    assert (core.told, core.alarms) == (("idle", False, True), {"product_to_waste"})


def test_the_next_batchs_samples_are_an_alarm_if_nobody_has_started_it():
    core = Core(300, source=AT_LINE)
    core.do("start", batch="B1")
    core.flow(0, 0, 5, 0.1, 0, 0, minutes=250)
    assert (core.told[0], core.alarms) == ("finished", set())
    core.scan(3.0, sample="S09", batches={"B2": "S09"})
    assert core.alarms == {"product_to_waste"}
