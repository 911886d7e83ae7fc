"""Cut errors against the true curve, and the speed of `elucut replay`.

The rivals cut at three readings in a row past the level, or at the first when samples are five minutes apart. One is
the paper's recipe, the other scikit-learn's PLS on 260-380 nm, smoothed over 11 points, with its rank chosen by leaving
out one batch at a time.
"""

import pickle
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut

from benchmarks.harness import ELUCUT, Row, seconds, side_by_side
from drivers.files import read_study, write_spectra
from drivers.sources.simulator import simulate_batch, simulate_truth
from models.cut import CutRules
from models.evaluation.replay import Outcome
from models.evaluation.scoring import Run, runs_of, score
from models.spectrum import SpectraTable
from monitor.api.replay import load_batches, read_batch
from monitor.model_file import load_model

RULES = CutRules(start=1.0, stop=1.0)
STRIDE = 15  # scans 20 s apart, thinned to one in five minutes
SIMULATED_FAULTS = ([], [], [], [], ["bubbles:70-71"], ["foreign:30-40"])

PEERS = {
    "guarded": "pandas and scikit-learn, with a PCA check of the whole spectrum",
    "unguarded": "pandas and scikit-learn, reading only 260-380 nm",
}
PEER_REPLAY = """
import pickle, sys
import pandas as pd
from scipy.signal import savgol_filter
pls, pca, limit = pickle.load(open(sys.argv[1], "rb"))
looked_at = lambda name: name not in ("batch", "time_min") and 260 <= float(name) <= 380
if sys.argv[3] == "unguarded":
    scans = pd.read_csv(sys.argv[2], usecols=lambda name: name in ("batch", "time_min") or looked_at(name))
else:
    scans = pd.read_csv(sys.argv[2])
    spectra = scans.iloc[:, 2:].to_numpy()
    scans = scans[((spectra - pca.inverse_transform(pca.transform(spectra))) ** 2).sum(axis=1) <= limit]
window = scans[list(filter(looked_at, scans.columns))].to_numpy()
above = pd.Series(pls.predict(savgol_filter(window, 11, 2)) >= 1, index=scans.index)
for batch, count in above.groupby(scans.batch):
    count = count.rolling(3).sum()
    start = (count == 3).idxmax()
    print(batch, scans.time_min[start], scans.time_min[(count.loc[start:] == 0).idxmax()])
"""


def run(data: Path | None) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        spectra, labels, online = reference_files(data / "column", folder) if data else simulated_files(folder)
        ours = {method: read_runs(folder, spectra, labels, online, method) for method in ("auto", "stepwise")}
        paper = read_runs(folder, spectra, labels, online, "paper", "--range", "260:380")
        pls = _pls(read_study([spectra], labels, ["salviol_b"]).results)
        rivals = {
            "the paper's recipe": [np.array([found.product.value for found in one.readings]) for one in paper],
            "PLS": [pls.predict(_smoothed(table)) for table in online],
        }
        return _accuracy(ours, rivals) + _speed(folder, pls, online[0], ours["auto"][0])


def reference_files(column: Path, folder: Path) -> tuple[Path, Path, list[SpectraTable]]:
    spectra, labels = column / "three_batches_spectra.csv", column / "three_batches_hplc.csv"
    model = _train(folder, spectra, labels, "stepwise")
    table = load_batches(load_model(model), sorted(column.glob("online/*.csv")), column / "online_truth.csv", None)
    return spectra, labels, [table.take(rows) for rows in table.batch_rows().values()]


def simulated_files(folder: Path) -> tuple[Path, Path, list[SpectraTable]]:
    subprocess.run([ELUCUT, "simulate", "--batches", "3", "-o", folder], check=True, capture_output=True)
    online = [
        replace(simulate_batch(seed, 20, faults), references=simulate_truth(seed, 20))
        for seed, faults in enumerate(SIMULATED_FAULTS, start=50)
    ]
    return folder / "spectra.csv", folder / "hplc.csv", online


def _train(folder: Path, spectra: Path, labels: Path, method: str, *options: str) -> Path:
    model = folder / f"{method}.json"
    words = [spectra, "--labels", labels, "--target", "salviol_b", "--target", "total_solids", "--method", method]
    if not model.exists():
        subprocess.run([ELUCUT, "train", *words, *options, "-o", model], check=True, capture_output=True)
    return model


def read_runs(folder: Path, spectra: Path, labels: Path, online: list[SpectraTable], *method: str) -> list[Run]:
    model = load_model(_train(folder, spectra, labels, *method))
    return [runs_of(table, read_batch(model, table), "salviol_b")[0] for table in online]


def _smoothed(table: SpectraTable) -> np.ndarray:
    return savgol_filter(table.absorbance[:, (table.axis >= 260) & (table.axis <= 380)], 11, 2)


def _pls(table: SpectraTable) -> PLSRegression:
    ranks = {"n_components": range(1, 16)}
    search = GridSearchCV(PLSRegression(scale=False), ranks, cv=LeaveOneGroupOut(), scoring="neg_mean_squared_error")
    return search.fit(_smoothed(table), table.references["salviol_b"], groups=table.batch).best_estimator_


def _threshold(batch: Run, values: np.ndarray, in_a_row: int) -> Outcome:
    above = pd.Series(values >= RULES.start).rolling(in_a_row).sum()
    start = (above == in_a_row).idxmax()
    stop = (above.loc[start:] == 0).idxmax()
    return replace(batch.take([0]).replay(RULES), collected_min=((batch.time_min[start], batch.time_min[stop]),))


def _errors_min(batches: list[Run], rival: list[np.ndarray] | None, stride: int) -> np.ndarray:
    """The absolute error of both cuts of every batch, at every offset. A cut that never came counts as infinite."""
    errors, in_a_row = [], 3 if stride == 1 else 1
    for number, batch in enumerate(batches):
        for first in range(stride):
            thinned = batch.take(range(first, len(batch.readings), stride))
            outcome = _threshold(thinned, rival[number][first::stride], in_a_row) if rival else thinned.replay(RULES)
            found = score(RULES, thinned, outcome)
            errors += [np.inf if error is None else error for error in (found.start_error_min, found.stop_error_min)]
    return np.abs(errors)


def _accuracy(ours: dict[str, list[Run]], rivals: dict[str, list[np.ndarray]]) -> list[Row]:
    rows = []
    for work, batches, stride, summary, target in (
        ("Mean cut error, four clean runs", 4, 1, np.mean, "0.4 min"),
        ("Worst cut error, with bubbles and a look-alike", 6, 1, np.max, "2 min"),
        ("Mean cut error, a scan in five minutes", 4, STRIDE, np.mean, "1.25 min"),
    ):
        for method, runs in ours.items():
            error = summary(_errors_min(runs[:batches], None, stride))
            for name, values in rivals.items():
                peer = summary(_errors_min(runs[:batches], values, stride))
                rows.append(Row(f"{work}, `{method}`", error, "min", peer, name, target if method == "auto" else ""))
    for method, runs in ours.items():
        outcomes = [(one, one.replay(RULES)) for one in runs]
        unclean = sum(not outcome.clean for _, outcome in outcomes)
        purity = [outcome.pool.purity - score(RULES, one, outcome).label_purity for one, outcome in outcomes]
        target = "1.2 points" if method == "auto" else ""
        rows.append(Row(f"Runs without one start and one stop, `{method}`", unclean, "of 6", target="0"))
        rows.append(Row(f"Mean error of pool purity, `{method}`", 100 * np.abs(purity).mean(), "points", target=target))
    return rows


def _speed(folder: Path, pls: PLSRegression, table: SpectraTable, batch: Run) -> list[Row]:
    rows = [Row("The rules, per scan", 1e6 * seconds(lambda: batch.replay(RULES)) / len(batch.readings), "µs")]
    pca = PCA(10).fit(table.absorbance)
    residuals = table.absorbance - pca.inverse_transform(pca.transform(table.absorbance))
    (folder / "peer.pickle").write_bytes(pickle.dumps((pls, pca, 2 * (residuals**2).sum(axis=1).max())))
    path = folder / "scans.csv"
    ours = ELUCUT, "replay", folder / "auto.json", path, "--start", 1, "--stop", 1, "--json"
    peers = {
        name: (sys.executable, "-c", PEER_REPLAY, folder / "peer.pickle", path, kind) for kind, name in PEERS.items()
    }
    for batches, times_as_often in (1, 1), (10, 1), (100, 1), (1, 10), (1, 100):
        _write_scans(path, _scanned_more_often(table, times_as_often), batches)
        work = f"`replay`, {batches} x {times_as_often * len(table):,} scans"
        rows += side_by_side(work, ours, peers, target="2 times faster")
    return rows


def _scanned_more_often(table: SpectraTable, times: int) -> SpectraTable:
    """The same elution, with noise of its own on each new scan so that none passes for a frozen detector."""
    if times == 1:
        return table
    time_min = np.linspace(table.time_min[0], table.time_min[-1], times * len(table))
    between = np.column_stack([np.interp(time_min, table.time_min, pixel) for pixel in table.absorbance.T])
    return SpectraTable(table.axis, np.random.default_rng(0).normal(between, 3e-4), time_min=time_min)


def _write_scans(path: Path, table: SpectraTable, batches: int) -> None:
    plain = SpectraTable(table.axis, table.absorbance.round(4), batch=("B",) * len(table), time_min=table.time_min)
    with path.open("w", newline="") as stream:
        write_spectra(plain, stream)
    header, *lines = path.read_text().splitlines(keepends=True)
    with path.open("w") as stream:
        stream.write(header)
        stream.writelines(f"{number}{line}" for number in range(batches) for line in lines)
