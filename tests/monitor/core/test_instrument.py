from dataclasses import replace

import pytest

from drivers.sources.source import Scan
from models.inference.axis_shift import ShiftEvidence
from models.inference.sampling import SamplingPoint
from models.reading import Mixture, Stage
from models.reasons import Why
from monitor.core.messages import JobDone, ScanRead
from tests.models.cut.scenes import reading
from tests.monitor.core.scenes import MODEL, SPECTRUM, Core

FOR_A = replace(MODEL, digest="a" * 16, instruments=("A",), allowed_shift_nm=0.6)


def load(core, model):
    core.give(
        JobDone(core.ask("load-model", model="new.json").order, True, Why.MODEL_IN_USE(model=model.digest), model)
    )
    return core


def shifted(core, shift_nm, scans=5, value=0.5):
    for _ in range(scans):
        core.wait(5)
        front = replace(reading(value), mixture=Mixture(Stage.FRONT, 0.1))
        core.give(ScanRead(Scan(core.state.now_s, SPECTRUM), front, ShiftEvidence(20 * shift_nm, 20, 1)))


def test_another_unit_starts_no_batch_without_a_reason_and_the_reason_holds_for_one():
    core = load(Core(), FOR_A)
    core.flow(0, 0, instrument="B")
    assert "model_misfit" in core.alarms
    assert core.refusal("start", batch="B1") == "not_ready"
    core.do("start", batch="B1", reason="bridging batch")
    core.flow(0, 0, 4, 4, minutes=30, instrument="B")
    assert core.told == ("collecting", True, True)
    assert "spectrometer is B, but the model is for A" in core.events("overridden")[0].text
    core.do("end")
    assert core.refusal("start", batch="B2") == "not_ready"
    load(core, replace(FOR_A, digest="b" * 16, instruments=("B",))).do("start", batch="B2")
    assert "model_misfit" not in core.alarms


def test_the_liquid_that_stands_in_the_cell_during_a_pause_says_nothing_of_the_axis():
    core = load(Core(), FOR_A)
    core.do("start")
    core.do("pause")
    shifted(core, 0.9, scans=50)
    assert "model_misfit" not in core.alarms
    core.do("unpause")
    shifted(core, 0.9, scans=50)
    assert "model_misfit" in core.alarms


def test_a_model_that_names_no_unit_belongs_to_the_first_that_it_meets_even_after_a_restart():
    core = Core()
    core.flow(0, 0, instrument="A")
    core.restart()
    core.flow(0, 0, instrument="B")
    assert core.refusal("start") == "not_ready"
    core.flow(0, 0, instrument="A")
    core.do("start")


def test_another_unit_in_mid_batch_never_opens_the_valve_until_someone_gives_a_reason():
    core = load(Core(), FOR_A)
    core.do("start", batch="B1", reason="nothing is wrong yet, so this answers for nothing")
    core.flow(0, 0, 4, 4, minutes=10, instrument="B")
    assert not any(event.details["collect"] for event in core.events("decision"))
    assert core.told == ("suspended", False, False)
    assert core.refusal("resume") == "needs_override"
    core.do("force-collect", reason="by eye")
    core.flow(4, 4, instrument="B")
    assert core.state.decision.collect
    core.do("automatic")
    core.do("resume", reason="checked against the standard")
    core.restart()
    core.flow(4, 4, instrument="B")
    assert core.state.decision.valid


def test_a_moved_axis_suspends_the_cut_and_stands_until_a_later_batch_shows_otherwise():
    core = load(Core(), FOR_A)
    core.do("start", batch="B1")
    shifted(core, 0.3, scans=50)
    assert core.state.decision.valid
    core.do("end")
    core.do("start", batch="B2")
    shifted(core, 1.2, scans=1)
    assert core.state.decision.valid
    shifted(core, 1.2)
    assert (core.state.decision.valid, core.state.decision.reason.code) == (False, "axis_moved")
    core.do("end")
    core.restart()
    assert core.refusal("start", batch="B3") == "not_ready"
    core.do("start", batch="B3", reason="recalibrated")
    shifted(core, 0.1)
    assert (core.state.decision.valid, core.alarms) == (True, set())


@pytest.mark.parametrize("mode", ["shadow", "record"])
def test_a_bridging_batch_needs_no_reason_where_elucut_does_not_command(mode):
    core = load(Core(mode=mode), FOR_A)
    core.flow(0, 0, instrument="B")
    core.do("start", batch="B1")
    core.flow(0, 4, minutes=10, instrument="B")
    assert "model_misfit" in core.alarms
    assert not core.events("operator_needed")


@pytest.mark.parametrize("top", [5, 2])
def test_each_sample_is_asked_for_once_as_the_curve_passes_its_place(top):
    places = (Stage.FRONT, 0.5), (Stage.TOP, 1), (Stage.TAIL, 0.5)
    points = tuple(SamplingPoint(stage=stage, height=height) for stage, height in places)
    core = load(Core(), replace(FOR_A, sampling_points=points, top=5 / 0.85))
    core.do("start", batch="B1")
    core.flow(0, top, 0, 4, 0, minutes=80)
    asked = [(event.parameters["stage"], event.time_min) for event in core.events("sample_wanted")]
    expected = [("front", 10), ("top", 22), ("tail", 30)][top < 2.5 :]
    assert asked == [(stage, pytest.approx(minute, abs=1.5)) for stage, minute in expected]
    core.do("sample")
    assert core.state.sampling.wanted_s is None


def test_loading_another_model_and_then_the_first_again_lifts_no_doubt():
    core = Core()
    core.flow(0, 0, instrument="A")
    load(core, replace(FOR_A, instruments=())).flow(0, 0, instrument="B")
    load(core, MODEL).flow(0, 0, instrument="B")
    assert core.refusal("start") == "not_ready"


@pytest.mark.parametrize("more", [lambda core: core.flow(0, 0, instrument="C"), lambda core: shifted(core, 3)])
def test_a_reason_answers_only_for_the_doubt_that_was_shown(more):
    core = load(Core(), FOR_A)
    core.flow(0, 0, instrument="B")
    core.do("start", batch="B1", reason="the same make")
    more(core)
    assert not core.state.decision.valid
    core.do("resume", reason="so be it")
    more(core)
    assert core.state.decision.valid
