from dataclasses import replace

import numpy as np
import pytest

from models.errors import InputError
from models.inference.axis_shift import allowed_shift_nm, shift_evidence
from models.inference.model import dump_model, parse_model
from models.inference.predict import read_table
from models.reports.adaptation import adaptation_report
from models.spectrum import SpectraTable, Study
from models.training.adapt import adapt
from models.training.metrics import rms
from models.training.options import Options
from models.training.transfer import predicted
from tests.conftest import ROOT
from tests.models.training.scenes import PRODUCT, few_results, judged, new_runs, on_another_unit, quick, scans


def bridge(shift_nm=0.0, gain=1.0, count=5):
    batch = on_another_unit(scans(9), shift_nm, gain)
    return Study(few_results(batch, count, laboratory_error=0.005), batch)


@pytest.mark.parametrize(("shift_nm", "gain"), [(1, 1.06), (2, 0.92), (-4, 1.0), (0, 0.8)])
def test_five_results_bring_back_the_old_error(auto, shift_nm, gain):
    done, runs = adapt(auto.model, bridge(shift_nm, gain), Options()), on_another_unit(new_runs(), shift_nm, gain)
    model = parse_model(dump_model(done.model), "the file")
    error, inside, invalid = judged(model, runs)
    assert (model.transfer.shift_nm, model.transfer.gain) == (
        pytest.approx(shift_nm, abs=0.3),
        pytest.approx(gain, rel=0.04),
    )
    assert error < min(1.4 * judged(auto.model, new_runs())[0], judged(auto.model, runs)[0])
    assert (inside >= 0.9, invalid, done.verdict.tone) == (True, 0, "good")
    assert model.provenance.adapted_from == auto.model.digest != model.digest


@pytest.mark.parametrize("shift_nm", [0, 1, -1])
def test_the_scans_show_a_moved_axis_until_the_model_is_adapted(auto, shift_nm):
    def has_moved(model, batch):
        evidence = shift_evidence(model, batch.axis, batch.absorbance, read_table(model, batch))
        return evidence.is_beyond(allowed_shift_nm(model))

    adapted = adapt(auto.model, bridge(shift_nm), Options()).model
    for seed in range(21, 25):
        batch = on_another_unit(scans(seed, "wash:140-165", "breakthrough:0-25"), shift_nm)
        assert (has_moved(auto.model, batch), has_moved(adapted, batch)) == (bool(shift_nm), False)


def test_adapting_again_starts_from_the_first_spectrometer(auto):
    second = adapt(auto.model, bridge(2, 0.9), Options()).model
    third = adapt(second, bridge(-1, 1.1), Options(instrument="C")).model
    assert (third.transfer.shift_nm, third.transfer.gain) == pytest.approx((-1, 1.1), abs=0.25)
    assert third.provenance.instruments == ("C",)
    assert third.was_trained_on("renamed", on_another_unit(scans(9), -1, 1.1))


def test_a_typo_among_the_five_is_named_and_does_no_harm(auto):
    given = bridge(1, 1.06)
    given.results.references[PRODUCT][2] *= 10
    done = adapt(auto.model, given, Options())
    assert done.model.transfer.gain == pytest.approx(1.06, rel=0.05)
    assert given.results.row_name(2) in done.verdict.findings[0].text


def test_results_that_fit_no_gain_give_a_model_that_may_not_cut(auto):
    given = bridge(1, count=6)
    for values in given.results.references.values():
        values[:] = values[[3, 5, 0, 4, 1, 2]]
    done = adapt(auto.model, given, Options())
    assert done.verdict.tone == "bad"
    assert done.model.unfit_to_cut


def test_without_results_the_shift_is_still_found_and_the_doubt_is_said(auto):
    given = bridge(2)
    done = adapt(auto.model, Study(given.results.take([]), given.scans), Options())
    assert (done.model.transfer.shift_nm, done.model.transfer.gain) == pytest.approx((2, 1), abs=0.3)
    assert done.verdict.tone == "caution"
    assert "Elution" in adaptation_report(done)


def test_a_unit_whose_axis_ends_a_little_sooner_is_taken_and_a_far_shorter_one_is_refused(auto):
    def cropped(table, lowest_nm):
        return table.on_axis(np.arange(lowest_nm, 795, 1.9))

    given = bridge(1)
    done = adapt(auto.model, Study(cropped(given.results, 206), cropped(given.scans, 206)), Options())
    assert judged(done.model, cropped(on_another_unit(new_runs(), 1), 206))[0] < 0.15
    with pytest.raises(InputError, match="--range that both cover"):
        adapt(auto.model, Study(cropped(given.results, 250)), Options())


def test_a_unit_that_adds_a_curve_of_its_own_is_recognised_and_unbiased_after_five_samples():
    random, axis = np.random.default_rng(0), np.arange(1100.0, 2500, 8)
    pure = np.exp(-0.5 * ((axis - random.uniform(1100, 2500, (4, 5, 1))) / 60) ** 2).sum(axis=1) / 5

    def samples(count, added=0.0):
        amounts = random.uniform(0.8, 1.2, (count, 4))
        spectra = amounts @ pure + added + random.normal(0, 2e-4, (count, len(axis)))
        return SpectraTable(axis, spectra, references={PRODUCT: 10 * amounts[:, 0]})

    model, added = quick(Study(samples(40)), method="pls").model, 0.05 * np.sin(axis / 70)
    adapted, unseen = adapt(model, Study(samples(5, added)), Options()).model, samples(50, added)
    assert judged(model, unseen)[2] > 0.9
    assert judged(adapted, unseen)[2] < 0.05
    assert judged(adapted, unseen)[0] < 0.2 * rms(predicted(model, unseen)[:, 0] - unseen.references[PRODUCT])


def test_a_version_1_model_can_be_adapted():
    old = parse_model((ROOT / "tests/models/inference/version-1.json").read_text(), "the file")
    given = bridge(2, 0.9)
    model = adapt(old, given, Options()).model
    assert (model.version, model.provenance.fingerprints) == (2, None)
    assert (model.transfer.shift_nm, model.transfer.gain) == (pytest.approx(2, abs=0.4), pytest.approx(0.9, rel=0.05))


def test_the_report_draws_and_keeps_names_as_text(auto, browser):
    given = bridge(1, 1.06)
    named = (replace(table, batch=("<b>B",) * len(table)) for table in (given.results, given.scans))
    done = adapt(auto.model, Study(*named), Options())
    page = browser.show(adaptation_report(done))
    assert page.inner_text(".verdict h2") == done.verdict.headline
    assert page.locator(".js-plotly-plot").count() == 2
    assert page.get_by_role("heading", name="Batch <b>B").count() == 1


def test_results_near_zero_say_nothing_of_the_response(auto):
    given = bridge(1, 0.6)
    done = adapt(auto.model, Study(given.results.take([0, 4]), given.scans), Options())
    assert (done.model.transfer.gain, done.verdict.tone) == (1, "caution")
    assert "No result is near the top" in str(done.verdict)


def test_a_failed_adaptation_leaves_no_trace_in_the_next(auto):
    given = bridge(1, 1.06)
    failed = adapt(auto.model, Study(on_another_unit(given.results, gain=50), given.scans), Options()).model
    again, direct = (adapt(old, given, Options()).model for old in (failed, auto.model))
    assert again.targets[0].validation.rmse == pytest.approx(direct.targets[0].validation.rmse)
    assert predicted(again, given.scans) == pytest.approx(predicted(direct, given.scans), abs=1e-6)
