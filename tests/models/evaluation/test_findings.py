"""No report has a green top line over something that it shows to be wrong."""

from dataclasses import replace

import numpy as np
import pytest

from drivers.files import write_spectra
from models.cut import CutRules
from models.evaluation.comparison import compare_batch, prefer
from models.evaluation.drift import agreement_verdict, assess
from models.evaluation.findings import gravest
from models.evaluation.judgement import judge
from models.evaluation.pairs import Pair
from models.evaluation.screening import NO_RULINGS, Rulings, screen
from models.inference.predict import read_table
from models.reading import Estimate, Reading
from monitor.api.replay import load_batches
from tests.models.training.scenes import PRODUCT, few_results, on_another_unit, scans

RULES = CutRules(1, 1)


def findings(model, batch):
    return judge(model, batch, read_table(model, batch), RULES).findings


def fooled(model, batch):
    """Readings that take a look-alike before the peak for the product."""
    readings, top = read_table(model, batch), scans(21).references[PRODUCT].argmax()
    for row, value in enumerate(2.5 * np.hanning(19), 15):
        readings[row] = Reading({PRODUCT: Estimate(value, value - 0.1, value + 0.1)}, mixture=readings[top].mixture)
    return readings


def test_an_ordinary_batch_has_no_finding_with_or_without_results(default):
    batch = scans(21, "wash:140-165")
    assert findings(default.model, replace(batch, references={})) == findings(default.model, scans(21)) == ()


@pytest.mark.parametrize("references", [{}, scans(21).references])
def test_one_start_and_one_stop_on_the_wrong_peak_is_bad(default, references):
    batch = replace(scans(21), references=references)
    done = judge(default.model, batch, fooled(default.model, batch), RULES)
    assert done.outcome.clean
    assert gravest(done.findings) == "bad"


def test_a_model_that_loses_a_batch_is_the_worse_though_it_is_closer(default, auto):
    models, batch = {"old": default.model, "new": auto.model}, replace(scans(21), references={})
    readings = read_table(default.model, batch), fooled(auto.model, batch)
    judged = [judge(model, batch, read, RULES) for model, read in zip(models.values(), readings, strict=True)]
    preference = prefer(models, [compare_batch(list(models.values()), batch, judged, with_cuts=False)], [])
    assert (preference.better, preference.verdict.tone) == ("old", "bad")
    assert "New model: Batch S021" in preference.text


def test_a_replay_names_a_moved_axis_and_another_unit(default):
    model = default.model.but(provenance=default.model.provenance.but(instruments=("A1",)))
    batch = replace(on_another_unit(scans(21), 1.5), references={}, instrument=("B2",) * len(scans(21)))
    unit, axis = (finding.text for finding in findings(model, batch) if "elucut adapt" in finding.text)
    assert "spectrometer B2, not A1" in unit
    assert "moved by +1." in axis


def test_a_typo_is_screened_out_but_a_stretch_that_the_model_misreads_is_not(default):
    def screened(rows, rulings=NO_RULINGS):
        values = scans(21).references[PRODUCT].copy()
        values[rows] *= 10
        batch = replace(scans(21), references={PRODUCT: values})
        table, suspects = screen(batch, [(default.model, read_table(default.model, batch))], rulings)
        return np.flatnonzero(np.isnan(table.references[PRODUCT])).tolist(), [suspect.name for suspect in suspects]

    assert screened([80]) == ([80], ["S021 at 80 min"])
    assert screened([80], Rulings(keep=("s021 at 80 min",))) == screened([80, 81, 82]) == ([], [])
    assert screened([80], Rulings(drop=("S021 at 80.2 min",))) == ([80], [])


def test_fractions_are_set_against_the_mean_reading(default):
    fractions = few_results(scans(21), 3, fractions=True)
    batch = replace(scans(21), references={}, fractions=fractions)
    pairs = judge(default.model, batch, read_table(default.model, batch), RULES).pairs.values()
    assert [pair.predicted for pair in pairs] == pytest.approx(fractions.references[PRODUCT], rel=0.06)


def test_training_scans_are_known_under_any_name_and_after_rounding(default, three, batches, tmp_path):
    with (tmp_path / "a.csv").open("w") as stream:
        write_spectra(
            replace(three, batch=None, sample=None, absorbance=three.absorbance.round(4)).take(
                three.batch_rows()["S002"]
            ),
            stream,
        )
    assert default.model.was_trained_on("other", load_batches(default.model, [tmp_path / "a.csv"], None, None))
    assert not any(default.model.was_trained_on("S002", scans(seed)) for seed in range(21, 27))


@pytest.mark.parametrize(("factors", "tone"), [((1.01, 0.99), "good"), ((1.5, 0.6), "bad")])
def test_errors_that_change_their_direction_are_no_agreement(default, factors, tone):
    batches = {
        f"B{number}": [Pair(str(read), read, read * factors[number % 2], read) for read in (2.0, 6.0, 3.0)]
        for number in range(6)
    }
    assessment = assess(default.model.targets[0], batches)
    assert not assessment.biased
    assert agreement_verdict([assessment]).tone == tone
