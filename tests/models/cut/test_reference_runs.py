"""The cuts' targets on the reference data: synthetic column runs, and measured diode-array runs."""

import csv
import gzip
import json

import numpy as np
import pytest

from benchmarks.mishaps import MISHAPS, ORDINARY, Expected, what_went_wrong
from models.evaluation.scoring import runs_of
from models.spectrum import SpectraTable
from monitor.api.replay import load_batches, read_batch
from monitor.model_file import load_model
from tests.models.cut.scenes import RULES

CLEAN = ["B25", "B26", "B27", "B28"]


@pytest.fixture(scope="module")
def truth(shared):
    with (shared / "data/column/online_cuts.csv").open() as stream:
        return {row["batch"]: row for row in csv.DictReader(stream)}


@pytest.fixture(scope="module")
def runs(shared, trained):
    column, found = shared / "data/column", {}
    data = (column / "three_batches_spectra.csv", "--labels", column / "three_batches_hplc.csv")
    for method in "stepwise", "auto":
        model = load_model(trained(*data, "--target", "salviol_b", "--target", "total_solids", "--method", method))
        table = load_batches(model, sorted(column.glob("online/*.csv")), None, None)
        found[method] = {run.batch: run for run in runs_of(table, read_batch(model, table), "salviol_b")}
    return found


def errors_min(outcome, truth):
    known = truth[outcome.batch]
    return np.abs([outcome.start_min - float(known["start_min"]), outcome.stop_min - float(known["stop_min"])])


@pytest.mark.parametrize("method", ["stepwise", "auto"])
def test_bubbles_and_the_look_alike_leave_one_start_and_one_stop(runs, method):
    outcomes = {batch: run.replay(RULES) for batch, run in runs[method].items()}
    assert [outcome.summary for outcome in outcomes.values()] == ["finished"] * 6
    assert outcomes["B29"].stop_min > 135
    assert outcomes["B30"].start_min > 105


def test_auto_cuts_on_time(runs, truth):
    outcomes = {batch: run.replay(RULES) for batch, run in runs["auto"].items()}
    assert np.mean([errors_min(outcomes[batch], truth) for batch in CLEAN]) <= 0.4
    assert np.max([errors_min(outcome, truth) for outcome in outcomes.values()]) <= 2


def test_auto_knows_the_purity_of_the_pool(runs, truth):
    errors = [run.replay(RULES).pool.purity - float(truth[batch]["pool_purity"]) for batch, run in runs["auto"].items()]
    assert np.abs(errors).mean() <= 0.02


def test_a_scan_every_five_minutes_is_enough(runs, truth):
    clean = [runs["auto"][batch] for batch in CLEAN]
    thinned = [run.take(range(first, len(run.readings), 15)) for run in clean for first in range(15)]
    assert np.mean([errors_min(run.replay(RULES), truth) for run in thinned]) <= 1.25


def test_measured_runs_with_an_eight_minute_peak_need_only_their_levels(shared, trained, elucut):
    folder = shared / "data/hplc_dad"
    labels = ("--labels", folder / "labels.csv")
    model = trained(folder / "calibration.csv", *labels, "--target", "ome")
    replayed = elucut("replay", model, folder / "runs.csv", *labels, "--start", 10, "--stop", 10, "--json")
    results = json.loads(replayed.stdout)
    assert [result["outcome"] for result in results] == ["finished"] * 7
    assert np.abs([(result["start_error_min"], result["stop_error_min"]) for result in results]).max() <= 2


@pytest.mark.parametrize("method", ["stepwise", "auto"])
def test_every_mishap_comes_out_right(shared, trained, method):
    column = shared / "data/column"
    data = (column / "three_batches_spectra.csv", "--labels", column / "three_batches_hplc.csv")
    model = load_model(trained(*data, "--method", method))
    wrong = {}
    for row in csv.DictReader((column / "mishaps/expected.csv").read_text().splitlines()):
        with gzip.open(column / f"mishaps/{row['batch']}.csv.gz", "rt") as stream:
            axis = np.array(next(stream).split(",")[2:], dtype=float)
            numbers = np.loadtxt(stream, delimiter=",", usecols=range(1, len(axis) + 2))
        table = SpectraTable(axis, numbers[:, 1:], time_min=numbers[:, 0])
        (run,) = runs_of(table, read_batch(model, table), "salviol_b")
        pool_min = (float(row["pool_from_min"]), float(row["pool_to_min"])) if row["pool_from_min"] else None
        expected = Expected(row["batch"], pool_min, row["ordinary"] == "true", row["operator_may_decide"] == "true")
        wrong[row["batch"]] = what_went_wrong(expected, run.replay(RULES))
    assert wrong == dict.fromkeys((*ORDINARY, *MISHAPS), "")
