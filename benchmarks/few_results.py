"""Models from a handful of results a batch and all the scans, beside the same results alone; and their cost."""

import gzip
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from benchmarks.harness import ELUCUT, Row, process
from benchmarks.rivals import product_window, simulated, tuned_pls
from drivers.files import read_study, write_rows, write_spectra
from drivers.sources.simulator import simulate_batch, simulate_truth
from models.inference.predict import read_table
from models.spectrum import Study
from models.training.metrics import rms
from models.training.options import Options
from models.training.train import train

PRODUCT = "salviol_b"
TARGETS = {("auto", "six results"): 0.12, ("auto", "six fractions"): 0.12, ("auto", "four results"): 0.16}
TARGETS["stepwise", "six results"] = 0.19


def run(data: Path | None) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        studies, unseen = _reference(data / "column", Path(name)) if data else _simulated()
        return [*(row for kind in studies for row in _accuracy(kind, studies[kind], unseen, data)), *_cost(Path(name))]


def unpacked(column: Path, folder: Path, numbers) -> list[Path]:
    paths = [folder / f"B{number:02}.csv" for number in numbers]
    for path in paths:
        with gzip.open(column / f"inline/{path.name}.gz") as packed, path.open("wb") as plain:
            shutil.copyfileobj(packed, plain)
    return paths


def clean_runs(column: Path):
    paths = [column / f"online/B{number}.csv" for number in range(25, 29)]
    return read_study(paths, column / "online_truth.csv", [PRODUCT]).results


def _reference(column, folder):
    paths = unpacked(column, folder, range(1, 10))
    labels = {"six results": "hplc_6", "six fractions": "fractions", "four results": "hplc_4"}
    return {
        kind: [read_study(paths[first : first + 3], column / f"inline/{name}.csv", [PRODUCT]) for first in (0, 3, 6)]
        for kind, name in labels.items()
    }, clean_runs(column)


def sparse(seeds, count, interval_s=20):
    """Results spread evenly from foot to foot of each simulated peak."""
    scans, rows = simulated(seeds, interval_s), []
    for batch in scans.batch_rows().values():
        peak = batch[scans.references[PRODUCT][batch] > 0.2]
        rows += peak[np.linspace(0, len(peak) - 1, count).astype(int)].tolist()
    return Study(scans.take(rows), scans)


def simulated_truth(seeds, interval_s=60):
    truth = np.concatenate([simulate_truth(seed, interval_s)[PRODUCT] for seed in seeds])
    return replace(simulated(seeds, interval_s), references={PRODUCT: truth})


def _simulated():
    counts = {"six results": 6, "four results": 4}
    studies = {kind: [sparse(range(first, first + 3), count) for first in (1, 4, 7)] for kind, count in counts.items()}
    return studies, simulated_truth(range(25, 29))


def _accuracy(kind, studies, unseen, with_targets):
    truth, window = unseen.references[PRODUCT], product_window(unseen)
    rivals = (
        tuned_pls(product_window(one), one.references[PRODUCT], one.batch) for one in (s.results for s in studies)
    )
    rival = gmean([rms(pls.predict(window) - truth) for pls in rivals])
    for method in "auto", "stepwise":
        errors, inside, invalid = [], [], []
        for study in studies:
            readings = read_table(train(study, Options(method=method, compare_paper=False)).model, unseen)
            value, low, high = np.array([(r.product.value, r.product.low, r.product.high) for r in readings]).T
            errors.append(rms(value - truth))
            inside.append(np.mean((low <= truth) & (truth <= high)))
            invalid.append(np.mean([not reading.valid for reading in readings]))
        work, target = f"{method}, {kind} a batch", with_targets and TARGETS.get((method, kind))
        yield Row(work, gmean(errors), "RMSE", rival, "PLS on the results", f"at most {target}" if target else "")
        yield Row(f"{work}: true values inside the interval", 100 * np.mean(inside), "%", target="90 to 99")
        yield Row(f"{work}: clean scans invalid", 100 * np.mean(invalid), "%", target="at most 1")


def _cost(folder):
    paths, rows = [folder / f"quick{seed}.csv" for seed in (1, 2, 3)], []
    for seed, path in enumerate(paths, 1):
        batch = simulate_batch(seed, 1)
        peak = np.flatnonzero(batch.references[PRODUCT] > 0.2)
        chosen = peak[np.linspace(0, len(peak) - 1, 6).astype(int)]
        rows += [(batch.batch[0], batch.time_min[row], batch.references[PRODUCT][row]) for row in chosen]
        with path.open("w") as stream:
            write_spectra(replace(batch, sample=None, references={}), stream)
    with (folder / "hplc.csv").open("w") as stream:
        write_rows(["batch", "time_min", PRODUCT], rows, stream)
    words = *paths, "--labels", folder / "hplc.csv", "--method", "auto", "--report", folder / "report.html"
    taken_s, peak_mb = process(ELUCUT, "train", *words, "-o", folder / "model.json", repeats=1)
    work = "train with report, three batches at a scan a second"
    return [Row(work, taken_s, "s", target="30 s"), Row(f"{work}, memory", peak_mb, "MB", target="1000 MB")]
