import pytest

from models.reasons import Why
from monitor.core.batches import TAIL_S
from monitor.core.messages import JobDone, ModelFacts, ScansLost
from tests.monitor.core.scenes import MODEL, Core

OTHER = ModelFacts("fedcba9876543210", MODEL.targets)
COLLECTING, SUSPENDED = ("collecting", True, True), ("suspended", False, False)


def test_a_brief_restart_changes_nothing_of_the_cut():
    whole, broken = Core().collect(), Core().collect()
    whole.wait(1)
    broken.restart(down_s=1)
    for core in whole, broken:
        core.flow(4, 0, 0, minutes=60)
    assert broken.state.cut == whole.state.cut
    assert broken.told[0] == "finished"


@pytest.mark.parametrize("gap", [{"down_s": 1e6}, {"gap_known": False}, {"behind": True}])
def test_after_a_long_unknown_or_unrecorded_gap_an_operator_decides(gap):
    core = Core(cut={"start": 1.0, "stop": 1.0, "longest_collection_min": 1e5}).collect()
    core.restart(**gap)
    core.flow(4, 4)
    assert (core.told, "suspended" in core.alarms) == (SUSPENDED, True)
    assert bool(core.events("loss", "B1")) == ("behind" in gap)
    core.do("resume")
    assert core.told == COLLECTING


@pytest.mark.parametrize(("began", "now"), [("shadow", "control"), ("record", "control"), ("control", "shadow")])
def test_a_batch_keeps_its_mode(began, now):
    core = Core(mode=began)
    core.do("start", batch="B1")
    core.flow(0, 0, 4, 4, minutes=30)
    told = core.told
    core.restart(changes={"mode": now})
    core.flow(4, 4)
    assert (core.told, core.state.mode) == (told, began)
    assert core.events("notice")[-1].code == "keeps_settings"
    core.do("end")
    assert core.state.mode == now


def test_a_batch_keeps_its_rules_and_model_and_the_next_gets_the_new_ones():
    core = Core().collect()
    core.restart(model=OTHER, changes={"cut": {"start": 50.0, "stop": 50.0}})
    core.flow(4, 4)
    assert (core.told, core.state.model) == (COLLECTING, MODEL.digest)
    core.do("end")
    core.do("start")
    assert (core.state.batch.rules.start, core.state.batch.model) == (50, OTHER.digest)


def test_a_model_loaded_by_command_stays_while_the_settings_name_the_same_one():
    core = Core()
    core.give(JobDone(core.ask("load-model", model="other.json").order, True, Why.NO_BATCH(), OTHER))
    core.restart()
    assert (core.state.model, core.state.previous_model) == (OTHER.digest, MODEL.digest)


def test_a_finished_cut_stays_finished_and_is_ended_if_it_is_forgotten():
    core = Core().collect()
    core.flow(4, 0, 0, minutes=60)
    core.restart(cleanly=True, changes={"arm_on_start": True})
    core.flow(0, 8, minutes=10)
    assert core.told == ("finished", False, True)
    assert core.refusal("force-collect", reason="more") == "has_finished"
    core.restart(down_s=TAIL_S)
    assert core.state.batch is None


@pytest.mark.parametrize("cleanly", [True, False])
def test_arm_on_start_never_arms_after_a_crash(cleanly):
    core = Core(arm_on_start=True)
    assert core.told[0] == "armed"
    core.do("end")
    core.restart(cleanly=cleanly)
    assert core.told[0] == ("armed" if cleanly else "idle")


def test_arm_on_start_does_not_arm_without_a_blank():
    core = Core()
    core.surround(unready=Why.NO_REFERENCE(reference="blank"))
    core.restart(cleanly=True, changes={"arm_on_start": True})
    assert core.state.batch is None
    assert "there is no blank" in core.events("notice")[-1].text


def test_a_batch_that_the_journal_may_have_missed_is_not_passed_off_as_idle():
    core = Core()
    core.restart(behind=True)
    assert (core.told, core.alarms) == (SUSPENDED, {"lost_track"})
    core.do("resume")
    assert core.told == ("idle", False, True)


def test_lost_scans_are_owned_up_to_in_their_own_batchs_record():
    core = Core().collect("B1")
    core.do("end")
    core.do("start", batch="B2")
    core.give(ScansLost(("B1",)))
    assert (len(core.events("loss", "B1")), core.events("loss", "B2"), core.state.batch_name) == (1, [], "B2")
