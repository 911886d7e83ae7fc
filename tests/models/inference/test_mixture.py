"""What a model learns of the course of an elution, and what the rules make of it, on the simulator."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.mishaps import MISHAPS, ORDINARY, Expected, trial, what_went_wrong
from drivers.sources.simulator import simulate_batch
from models.cut import CutRules
from models.evaluation.replay import replay_batch
from models.inference.mixture import NO_COURSE
from models.inference.predict import read_table
from models.spectrum import Study
from models.training.options import Options
from models.training.train import train

SURGES = ["breakthrough:10-28", "wash:135-150"]


def stages(model, table):
    readings = read_table(model, table)
    return np.array([found.mixture.stage if found.valid and found.product.value > 1 else "" for found in readings])


def in_turn(found):
    return "".join(
        stage[:2] + " " for stage, before in zip(found, ["", *found], strict=False) if stage and stage != before
    )


def test_a_batch_goes_from_front_to_top_to_tail(default):
    assert in_turn(stages(default.model, simulate_batch(12, 120))) == "fr to ta "


@pytest.mark.parametrize("with_surges", [False, True], ids=["plain training batches", "with wash and feed in them"])
def test_neither_feed_nor_wash_passes_for_the_front_or_the_top(three, with_surges):
    if with_surges:
        tables = [simulate_batch(seed, faults=SURGES) for seed in (1, 2, 3)]
        values = np.concatenate([table.references["salviol_b"] for table in tables])
        spectra = np.vstack([table.absorbance[:, ::4] for table in tables])
        three = replace(three, absorbance=spectra, references={"salviol_b": values})
    table = simulate_batch(12, 60, SURGES)
    found = stages(train(Study(three), Options(compare_paper=False)).model, table)
    assert set(found[table.time_min < 30]) == {"", "none"}
    assert {""} < set(found[table.time_min > 136]) <= {"", "none", "tail"}


def test_a_mixture_is_the_same_at_any_strength_and_on_any_baseline(default):
    spectra = simulate_batch(12).absorbance[12:22, ::4]
    plain, altered = (default.model.course.mixtures(rows) for rows in (spectra, 0.4 * spectra + 0.1))
    assert [found.stage for found in altered] == [found.stage for found in plain]
    assert [found.distance for found in altered] == pytest.approx([found.distance for found in plain], abs=1e-4)


def test_rows_with_no_times_teach_no_course(three):
    model = train(Study(replace(three, time_min=None)), Options(compare_paper=False)).model
    assert model.course is None
    assert {found.mixture for found in read_table(model, three)} == {None}


def test_results_that_miss_the_front_teach_none_either_and_the_verdict_says_so(three):
    values = three.references["salviol_b"]
    on_front = (np.gradient(values) > 0) & (values > 0.2) & (values < 5.5)
    training = train(Study(three.take(np.flatnonzero(~on_front))), Options(compare_paper=False))
    assert training.model.course is None
    assert NO_COURSE in str(training.verdict)


@pytest.mark.parametrize("sort", [*ORDINARY, *MISHAPS])
def test_simulated_mishaps_come_out_right(default, sort):
    assert [trial(default.model, sort, seed) for seed in (21, 22, 23)] == [""] * 3


def test_the_judge_of_mishaps_faults_a_model_that_knows_no_mixture(default):
    table = simulate_batch(12, 60, SURGES)
    readings = read_table(default.model.model_copy(update={"course": None}), table)
    outcome = replay_batch(CutRules(1, 1), "B", table.time_min, readings)
    said = what_went_wrong(Expected("breakthrough", (55, 105), False, True), outcome)
    assert "collected outside the pool" in said and "of the pool diverted" in said
