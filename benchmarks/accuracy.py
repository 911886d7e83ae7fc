"""Error on batches never seen, beside the paper's recipe and self-tuned PLS. Each figure is a geometric mean RMSE."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from benchmarks.harness import Row
from benchmarks.rivals import product_window, simulated, tuned_pls
from drivers.files import read_study
from drivers.sources.simulator import simulate_truth
from models.inference.predict import read_table
from models.spectrum import Study
from models.training.options import Options
from models.training.train import train

PRODUCT = "salviol_b"
TARGETS = {("stepwise", 2): 0.160, ("stepwise", 6): 0.135, ("auto", 2): 0.105, ("auto", 6): 0.075}


def run(data: Path | None) -> list[Row]:
    if data is None:
        seeds = range(201, 213)
        truth = np.concatenate([simulate_truth(seed)[PRODUCT] for seed in seeds])
        return _column("simulator", simulated(seeds), truth, {})
    spectra = [data / "column/spectra.csv"]
    table, truth = (read_study(spectra, data / f"column/{name}.csv", [PRODUCT]).results for name in ("hplc", "truth"))
    return _column("synthetic column", table, truth.references[PRODUCT], TARGETS) + _measured(data)


def _column(name, table, truth, targets):
    batch, rows = _batch_numbers(table), []
    for size in (2, 6):
        splits = [batch // size == group for group in range((batch.max() + 1) // size)]
        rivals = {"PLS": _pls(table, PRODUCT, truth, splits, product_window(table))}
        rivals["the paper's recipe"], _ = _ours(table, PRODUCT, truth, splits, "paper")
        for method in ("stepwise", "auto"):
            error, coverage = _ours(table, PRODUCT, truth, splits, method)
            work, target = f"{method}, {size} batches, {name}", targets.get((method, size))
            goal = f"at most {target:.3f}" if target else ""
            rows += [Row(work, error, "RMSE", theirs, rival, goal) for rival, theirs in rivals.items()]
            rows.append(Row(f"{work}: laboratory values inside the interval", 100 * coverage, "%", target="90 to 99"))
    return rows


def _measured(data):
    cases, random = [], np.random.default_rng(7)
    for target in ("TFe_mgL", "TMn_mgL", "SFe_mgL", "SMn_mgL"):
        days = read_study([data / "reservoir/spectra.csv"], None, [target, "depth_m"]).results
        known = np.flatnonzero(np.isfinite(days.references[target]))
        cases.append(("reservoir, alternate days", days.take(known), target, [(_batch_numbers(days) % 2 == 0)[known]]))
    for name, path, target, size in (
        ("gasoline", "gasoline/spectra.csv", "octane", 45),
        ("fermentation", "fermentation/train.csv", "glucose", 16),
    ):
        table = replace(read_study([data / path], None, [target]).results, batch=None)
        cases.append((f"{name}, 8 splits", table, target, [random.permutation(len(table)) < size for _ in range(8)]))
    rows = []
    for name, table, target, splits in cases:
        truth = table.references[target]
        error, _ = _ours(table, target, truth, splits, "auto")
        rival = _pls(table, target, truth, splits, table.absorbance)
        rows.append(Row(f"auto, {target}, measured {name}", error, "RMSE", rival, "PLS", "at least match"))
    return rows


def _batch_numbers(table):
    return np.unique(table.batch, return_inverse=True)[1]


def _rmse(predicted, truth):
    return np.sqrt(np.mean((predicted - truth) ** 2))


def _ours(table, target, truth, splits, method):
    errors, inside = [], []
    for training in splits:
        options = Options((target,), method, compare_paper=False)
        model = train(Study(table.take(np.flatnonzero(training))), options).model
        readings = read_table(model, table.take(np.flatnonzero(~training)))
        value, low, high = np.array([(r.product.value, r.product.low, r.product.high) for r in readings]).T
        laboratory = table.references[target][~training]
        errors.append(_rmse(value, truth[~training]))
        inside.append(np.mean((low <= laboratory) & (laboratory <= high)))
    return gmean(errors), np.mean(inside)


def _pls(table, target, truth, splits, x):
    errors = []
    for training in splits:
        part = table.take(np.flatnonzero(training))
        search = tuned_pls(x[training], part.references[target], part.batch)
        errors.append(_rmse(search.predict(x[~training]), truth[~training]))
    return gmean(errors)
