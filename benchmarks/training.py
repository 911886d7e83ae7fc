"""The time to train: nested validation of PLS beside GridSearchCV, and `elucut train` as a whole process."""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV

from benchmarks.harness import ELUCUT, Row, process, seconds
from benchmarks.rivals import product_window, simulated
from drivers.files import write_spectra
from models.training.calibration import split
from models.training.methods.linear import MOST_COMPONENTS, cross_predict, pls, predict_sizes


def run(data: Path | None) -> list[Row]:
    return [*(_nested_pls(batches) for batches in (3, 30, 300)), *_commands(data)]


def _nested_pls(batches):
    """The same search on both sides: the same folds and ranks, and so the same predictions."""
    table = simulated(range(1, batches + 1))
    x, y, batch = product_window(table), table.references["salviol_b"], np.unique(table.batch, return_inverse=True)[1]
    results = []

    def nested(tune_and_predict):
        left_out = np.empty(len(y))
        for out in split(batch, 2):
            left_out[out] = tune_and_predict(x[~out], y[~out], split(batch[~out], 2), x[out])
        results.append(left_out)

    ours, theirs = seconds(lambda: nested(_ours)), seconds(lambda: nested(_theirs))
    np.testing.assert_allclose(results[0], results[-1], atol=1e-6)
    return Row(
        f"tuning and nested validation of PLS, {len(y)} rows", ours, "s", theirs, "GridSearchCV", "10 times faster"
    )


def _ours(x, y, folds, new):
    squares = (cross_predict(pls, x, y[:, None], folds, MOST_COMPONENTS) - y[:, None]) ** 2
    rank = np.mean([squares[out].mean(axis=0) for out in folds], axis=0).argmin() + 1
    return predict_sizes(pls, x, y[:, None], new, rank)[:, -1]


def _theirs(x, y, folds, new):
    pairs = [(np.flatnonzero(~out), np.flatnonzero(out)) for out in folds]
    ranks = {"n_components": range(1, MOST_COMPONENTS + 1)}
    return (
        GridSearchCV(PLSRegression(scale=False), ranks, cv=pairs, scoring="neg_mean_squared_error")
        .fit(x, y)
        .predict(new)
    )


def _commands(data):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for batches, prefix, limit_s in ((3, "three_batches_", 5), (24, "", 60)):
            if data:
                inputs = [data / f"column/{prefix}spectra.csv", "--labels", data / f"column/{prefix}hplc.csv"]
            else:
                inputs = [folder / "spectra.csv"]
                with inputs[0].open("w") as stream:
                    write_spectra(simulated(range(1, batches + 1)), stream)
            for method, allowed_s in (("stepwise", limit_s), ("auto", 3 * limit_s)):
                outputs = ["--method", method, "-o", folder / "model.json", "--report", folder / "report.html"]
                taken_s, _ = process(ELUCUT, "train", *inputs, *outputs, repeats=2 if batches == 3 else 1)
                yield Row(f"train with report, {method}, {batches} batches", taken_s, "s", target=f"{allowed_s} s")
