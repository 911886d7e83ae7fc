"""A wired column, batch after batch with nobody there."""

import pytest

from models.reasons import Why
from models.signals import Step, Valve
from monitor.core.messages import Entry, PlantTold
from monitor.journal.entries import Batch, Summary
from tests.monitor.core.scenes import Core

SILENCE = PlantTold(silence=Why.PLC_SILENT(seconds=10))
IDLE, ARMED, COLLECTING = ("idle", False, True), ("armed", False, True), ("collecting", True, True)


def wired(signals=None, **changes):
    return Core(modbus={}, signals={"route": "modbus"} | (signals or {}), **changes)


def collecting(core=None, **signals):
    core = (core or wired()).signal(step=Step.ELUTE, **signals)
    core.flow(0, 0, 4, 4, minutes=30)
    assert core.state.cut.collect
    return core


def recorded(core, kind):
    return [effect.body for effect in core.effects if isinstance(effect, Entry) and isinstance(effect.body, kind)]


def names(core):
    return [batch.plant_name for batch in recorded(core, Batch)]


def go_round(core, **signals):
    for step, levels in (Step.LOAD, (0, 3, 3, 0)), (Step.RINSE, (0, 0)):
        core.signal(step=step, **signals).flow(*levels, minutes=50)
    collecting(core).flow(4, 0, 0, minutes=30)
    core.signal(step=Step.REGENERATE).flow(0, 6, 6, 0, minutes=50)


def test_each_elution_gets_a_batch_and_neither_feed_nor_wash_troubles_anyone():
    core = wired()
    for name in "B1", "B2", "B2", "":
        go_round(core, batch=name)
    assert names(core)[:3] == ["B1", "B2", "B2.2"] and names(core)[3].startswith("2033")
    assert [len(summary.collected_min) for summary in recorded(core, Summary)] == [1] * 4
    assert (core.told, core.events("alarm"), core.events("command")) == (IDLE, [], [])


def test_nothing_is_valid_before_the_plc_is_heard_and_only_a_lasting_silence_is_an_alarm():
    core = wired()
    core.flow(0, 0)
    assert (core.told, core.alarms) == (("idle", False, False), set())
    core.give(SILENCE)
    core.flow(0, 0)
    assert core.alarms == {"signal_unknown"}
    assert core.signal(step=Step.IDLE).told == IDLE


def test_a_silent_plc_suspends_the_cut_which_goes_on_when_it_is_back():
    core = collecting(batch="B1")
    core.give(SILENCE)
    assert (core.told, core.state.plant.step) == (("suspended", False, False), None)
    core.flow(4, 4)
    assert core.alarms == {"signal_unknown", "product_to_waste"}
    assert (core.signal().told, names(core)) == (COLLECTING, ["B1"])


def test_a_signal_that_was_once_heard_is_missed_also_after_a_restart():
    core = collecting(pump=True, batch="B1")
    core.restart()
    assert core.told == ("suspended", False, False)
    core.signals.clear()
    assert str(core.signal(step=Step.ELUTE).state.decision.reason).startswith("the PLC has not told pump")
    assert (core.signal(pump=True).told, names(core)) == (COLLECTING, ["B1"])


def test_unwiring_in_mid_batch_lifts_what_the_signals_held():
    core = collecting().signal(pump=False)
    core.restart(changes={})
    assert (core.told, core.state.heard) == (COLLECTING, ())


def test_only_the_signals_that_are_listed_count_and_an_empty_flow_register_is_no_meter():
    assert collecting(wired({"wired": ["step"]}), pump=False, valve=Valve.WASTE).alarms == set()
    assert collecting(flow_l_min=0.0).state.plant.unknown == {}
    by_hand = wired({"wired": ["pump"]}).signal(step=Step.LOAD, pump=True).collect()
    assert by_hand.signal(pump=False).told == ("paused", False, True)


def test_a_flow_in_another_unit_is_unknown():
    core = collecting(wired(cut={"start": 1, "stop": 1, "flow_l_min": 2, "delay_l": 1}), flow_l_min=2.0)
    assert str(core.signal(flow_l_min=2000.0).state.decision.reason) == "flow_l_min is 2000, which is out of range"


def test_regenerating_too_early_ends_the_pool_with_an_alarm_that_stays():
    core = collecting().signal(step=Step.REGENERATE)
    core.flow(4, 0, minutes=10)
    assert (core.told, core.alarms) == (IDLE, {"unfinished"})
    assert [event.code for event in core.events("stop")] == ["plant_moved_on"]


@pytest.mark.parametrize("between", [Step.IDLE, None])
def test_a_batch_that_an_operator_ended_is_not_started_again_in_the_same_elution(between):
    core = collecting(batch="B1")
    core.do("end")
    core.signal(step=between) if between else core.give(SILENCE)
    core.signal(step=Step.ELUTE).flow(4, 4)
    assert (core.told, names(core), core.alarms) == (IDLE, ["B1"], {"product_to_waste"})


def test_a_name_that_changes_in_mid_elution_splits_no_pool_but_one_that_changed_unseen_is_a_new_batch():
    core = collecting(batch="B1").signal(batch="B2")
    core.give(SILENCE)
    assert (core.signal().told, names(core)) == (COLLECTING, ["B1"])
    core.give(SILENCE)
    assert (core.signal(batch="B3").told, names(core)) == (ARMED, ["B1", "B3"])


def test_after_a_long_absence_elute_is_the_next_elution():
    core = collecting()
    core.flow(4, 0, 0, minutes=30)
    core.restart(down_s=4 * 3600)
    assert (core.signal().told, len(names(core))) == (ARMED, 2)


def test_an_operator_can_name_the_next_batch_but_not_start_it_in_another_step():
    core = wired().signal(step=Step.LOAD, batch="from the PLC")
    assert core.refusal("start") == "starts_itself"
    assert core.do("start", batch="B7").reason.code == core.state.decision.reason.code == "booked"
    core.restart()
    go_round(core)
    go_round(core)
    assert names(core) == ["B7", "from the PLC"]


def test_an_instrument_that_is_not_ready_holds_the_batch_back_loudly_until_it_is():
    core = wired()
    core.surround(unready=Why.NO_REFERENCE(reference="blank"))
    core.signal(step=Step.ELUTE).wait(5)
    assert (core.told, "not_armed" in core.alarms) == (("idle", False, False), True)
    core.surround(unready=None)
    assert core.told == ARMED


@pytest.mark.parametrize("stuck", [Valve.WASTE, Valve.MOVING])
def test_a_valve_that_does_not_open_is_an_alarm_and_an_empty_pool(stuck):
    core = collecting(valve=stuck)
    assert (core.alarms, core.state.summary.pool.minutes) == ({"valve_stuck"}, 0)
    core.signal(valve=Valve.PRODUCT).flow(4, 4)
    assert (core.alarms, core.state.summary.pool.minutes) == (set(), pytest.approx(1))


def test_what_a_valve_that_stays_open_lets_through_is_in_the_batchs_pool():
    core = collecting(valve=Valve.WASTE).signal(valve=Valve.PRODUCT)
    core.do("acknowledge")
    core.signal(step=Step.REGENERATE).wait(9)
    assert "valve_stuck" not in core.state.alarms or core.state.alarms["valve_stuck"].acknowledged
    core.flow(4, 4, minutes=5)
    assert "valve_stuck" in core.alarms
    assert core.signal(valve=Valve.WASTE).told == IDLE
    assert recorded(core, Summary)[0].pool.minutes == pytest.approx(5.15)


@pytest.mark.parametrize("mode", ["shadow", "record"])
def test_the_plants_own_cuts_are_marked_from_its_valve(mode):
    core = wired(mode=mode).signal(step=Step.ELUTE, valve=Valve.WASTE)
    for valve in Valve.PRODUCT, Valve.WASTE, Valve.PRODUCT, Valve.MOVING:
        core.flow(0, 0, minutes=10)
        core.signal(valve=valve)
    core.signal(step=Step.REGENERATE).flow(0, 0)
    core.signal(valve=Valve.WASTE)
    (summary,) = recorded(core, Summary)
    assert (summary.marked_start_min, summary.marked_stop_min, summary.collected_min) == (10, 41, ())
    assert "valve_stuck" not in {event.details["name"] for event in core.events("alarm")}


@pytest.mark.parametrize(("down_s", "after"), [(5, COLLECTING), (5 * 3600, ("suspended", False, False))])
def test_a_stopped_pump_does_not_excuse_the_time_in_which_the_service_was_down(down_s, after):
    core = collecting(pump=True).signal(pump=False)
    core.restart(down_s)
    assert core.signal(pump=True).told == after


@pytest.mark.parametrize("glitch", [{"step": Step.IDLE, "batch": "default"}, {"step": Step.LOAD}])
def test_a_glitch_that_starts_a_batch_in_mid_peak_collects_nothing_until_an_operator_says_so(glitch):
    core = collecting(batch="B1")
    core.do("force-divert", reason="contaminated")
    core.signal(**glitch).signal(step=Step.ELUTE).flow(4, 4, minutes=5)
    assert (len(names(core)), core.state.decision.reason.code) == (2, "too_soon")
    assert core.alarms >= {"unfinished", "suspended"}
    core.do("vouch")
    core.flow(4, 4)
    assert core.told == COLLECTING


def test_a_quick_cycle_that_begins_on_the_baseline_needs_nobody():
    core = collecting().signal(step=Step.REGENERATE)
    assert collecting(core).told == COLLECTING


@pytest.mark.parametrize("pump", [False, None])
def test_a_plc_that_says_nothing_flows_is_believed_only_while_the_readings_stand(pump):
    core = collecting(**({} if pump is None else {"pump": True}))
    core.signal(step=Step.IDLE).wait(1)
    core.signal(**({} if pump is None else {"pump": pump})).flow(4, 4, minutes=10)
    assert core.events("alarm") == []
    core.do("end")
    core.flow(4, 7, minutes=10)
    assert core.alarms == {"product_to_waste"}


def test_a_peak_that_passes_in_the_wrong_step_is_no_complete_pool():
    core = wired().signal(step=Step.ELUTE).signal(step=Step.RINSE)
    core.flow(0, 0, 4, 4, 0, 0, minutes=80)
    assert core.state.decision.reason.code == "over_uncollected"
    assert {event.details["name"] for event in core.events("alarm")} == {"product_to_waste", "no_peak"}
    assert core.events("start")[0].details["interlock"]


def test_no_alarm_for_a_plant_that_cuts_sooner_than_advised_or_a_valve_worked_by_hand():
    assert collecting(wired(mode="shadow")).signal(step=Step.REGENERATE).events("alarm") == []
    core = collecting(valve=Valve.WASTE).signal(valve=Valve.PRODUCT)
    core.wait(600)
    assert (core.told[2], "valve_stuck" in core.alarms) == (False, False)


def test_a_spike_of_the_flow_is_unknown_without_a_usual_flow_too():
    assert "flow_l_min" in collecting(flow_l_min=2.0).signal(flow_l_min=9999.0).state.plant.unknown
