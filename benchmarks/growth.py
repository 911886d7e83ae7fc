"""Time and memory at a job's usual size and at ten times that, to show whatever grows faster than its input.

The simulator serves with or without reference data, as it can make any size. The peers do the core of each job and
none of the rest: no unlabelled scans, screening, guard, verdict or report.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.few_results import PRODUCT
from benchmarks.harness import ELUCUT, Row, process, seconds, side_by_side
from benchmarks.journal import FIRST_SEED, INTERVAL_S, SETTINGS, write_results
from benchmarks.reading import with_pixels
from benchmarks.rivals import simulated
from benchmarks.transfer import on_another_unit
from drivers.files import write_rows, write_spectra
from drivers.sources.simulator import simulate_batch
from models.cut import Arm, CutRules, Input, Observe, Reject
from models.evaluation.replay import replay_script
from models.inference.axis_shift import shift_evidence
from models.inference.model import Model
from models.inference.predict import read_table
from models.spectrum import SpectraTable, Study
from models.training.options import Options
from models.training.train import train
from monitor.journal.store import FILE_NAME, Record, append, opened

IN_LINE = ((3, 20), (3, 2), (30, 20))  # batches, and seconds between scans: as usual, and then ten times each way
AT_LINE_S = 300
SLIP_EVERY = 40  # results
LEVELS = ("--start", 1, "--stop", 1)
FORMAT_1 = Path(__file__).parents[1] / "tests/monitor/journal/version-1.sqlite"

PEER_TRAIN = """
import sys
import pandas as pd
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_predict
scans, results = pd.read_csv(sys.argv[1], index_col=["batch", "time_min"]).sort_index(), pd.read_csv(sys.argv[2])
spans = results.filter(like="_min").to_numpy()
x = [scans.loc[batch].loc[span[0] : span[-1]].mean() for batch, span in zip(results.batch, spans)]
x, folds, batch = savgol_filter(x, 11, 2), LeaveOneGroupOut(), results.batch
ranks = {"n_components": range(1, 6)}
search = GridSearchCV(PLSRegression(scale=False), ranks, cv=folds, scoring="neg_mean_squared_error")
print(cross_val_predict(search, x, results.salviol_b, groups=batch, cv=folds, params={"groups": batch}))
search.fit(x, results.salviol_b, groups=batch)
"""
PEER_ADAPT = """
import sys
import pandas as pd
from chemotools.adaptation import PiecewiseDirectStandardization
old, new = (pd.read_csv(path, index_col=["batch", "time_min"]) for path in sys.argv[1:3])
paired = new.loc[old.index].to_numpy()
print(PiecewiseDirectStandardization(25, 1).fit(paired, X_source=old.to_numpy()).transform(new.to_numpy()))
"""


@dataclass(frozen=True)
class Files:
    scans: Path
    samples: Path
    fractions: Path


def run(data: Path | None) -> Iterator[Row]:
    for measure in _in_line, _at_line, _adapting, _from_journal, _format_1:
        with tempfile.TemporaryDirectory() as folder:
            yield from measure(Path(folder))
    yield from _at_line_rules()
    yield from _watching()


def _in_line(folder: Path) -> Iterator[Row]:
    models = [_model(folder, method) for method in ("stepwise", "auto")]
    for batches, interval_s in IN_LINE:
        table = simulated(range(11, 11 + batches), interval_s)
        files = _write(folder, table, results=6)
        size = f"{batches} batches at a scan in {interval_s} s"
        yield from _train(f"six samples a batch, {size}", files.scans, files.samples)
        yield from _train(f"six fractions a batch, {size}", files.scans, files.fractions)
        judged = files.scans, "--labels", files.samples, *LEVELS, "--report", folder / "report.html"
        yield from side_by_side(f"`replay --labels --report`, {size}", (ELUCUT, "replay", models[1], *judged), {})
        yield from side_by_side(f"`compare --report`, {size}", (ELUCUT, "compare", *models, *judged), {})
        count = 120 // interval_s  # ten times the fractions on ten times the scans shows whatever costs their product
        fractions = _write(folder, table, results=count).fractions
        ours = ELUCUT, "replay", models[1], files.scans, "--labels", fractions, *LEVELS
        yield from side_by_side(f"`replay --labels`, {count} fractions a batch, {size}", ours, {})


def _at_line(folder: Path) -> Iterator[Row]:
    for batches in 3, 30:
        table = simulated(range(11, 11 + batches), AT_LINE_S)
        table.references[PRODUCT][SLIP_EVERY // 2 :: SLIP_EVERY] *= 10
        files = _write(folder, table, results=15)
        yield from _train(f"15 samples a batch, with slips, {batches} batches at-line", files.scans, files.samples)


def _train(size: str, scans: Path, labels: Path) -> list[Row]:
    outputs = "-o", scans.with_name("new.json"), "--report", scans.with_name("report.html")
    ours = ELUCUT, "train", scans, "--labels", labels, "--method", "auto", *LEVELS, *outputs
    peers = {"nested PLS on the results alone": (sys.executable, "-c", PEER_TRAIN, scans, labels)}
    return side_by_side(f"`train --report`, {size}", ours, peers, repeats=1)


def _adapting(folder: Path) -> Iterator[Row]:
    model, paired = _model(folder, "auto"), folder / "paired.csv"
    for interval_s in 20, 2:
        batch = simulated([11], interval_s)
        _write_scans(paired, batch.take(_across_the_peak(batch, 5)))
        files = _write(folder, on_another_unit(batch, 1.0, 1.06), results=5)
        outputs = "-o", folder / "new.json", "--report", folder / "report.html"
        ours = ELUCUT, "adapt", model, files.scans, "--labels", files.samples, *outputs
        peers = {"paired PDS": (sys.executable, "-c", PEER_ADAPT, paired, files.scans)}
        yield from side_by_side(f"`adapt --report`, a scan in {interval_s} s", ours, peers)


def _from_journal(folder: Path) -> Iterator[Row]:
    config = folder / "elucut.toml"
    _model(folder, "stepwise").rename(folder / "model.json")
    config.write_text(SETTINGS.format(batches=300, speed=1e9, interval_s=INTERVAL_S))
    process(ELUCUT, "run", "--config", config, repeats=1)
    results = write_results(folder / "results.csv", range(FIRST_SEED, FIRST_SEED + 300))
    process(ELUCUT, "batch", "import", results, "--config", config, repeats=1)
    for batches in 30, 300:
        ours = ELUCUT, "train", config, "--last", batches, "-o", folder / "new.json"
        yield from side_by_side(f"`train` from a journal, {batches} batches", ours, {}, repeats=1)


def _format_1(folder: Path) -> Iterator[Row]:
    """The journal that the tests keep, with copies of its finished batch under new names."""
    for batches in 36, 360:
        shutil.copy(FORMAT_1, folder / FILE_NAME)
        with opened(folder) as db:
            query = "SELECT time, kind, body, data FROM records WHERE batch = 'B1' ORDER BY number"
            first = db.execute(query).fetchall()
            for name in (f"B{number + 1}" for number in range(2, batches)):
                append(
                    db, [Record(time, name, kind, body.replace("B1", name), data) for time, kind, body, data in first]
                )
        for command in "list", "export":
            ours = ELUCUT, "batch", command, "--config", folder
            yield from side_by_side(f"`batch {command}`, a format 1 journal of {batches} batches", ours, {})


def _at_line_rules() -> Iterator[Row]:
    """No command takes `reject` from a file. The longer batch is the same elution, run ten times as slowly."""
    model, rules = _trained(simulated(range(1, 4))), CutRules(1, 1)
    for interval_s in AT_LINE_S, AT_LINE_S / 10:
        readings = read_table(model, simulate_batch(11, interval_s))
        script: list[tuple[int | None, Input]] = [(None, Arm(0, "B", AT_LINE_S))]
        for row, reading in enumerate(readings):
            drawn_s, names = row * AT_LINE_S, [f"{row}{letter}" for letter in "abc"]
            script += [(row, Observe(drawn_s + 10 * n, reading, sample=name)) for n, name in enumerate(names)]
            script.append((row, Observe(drawn_s + 60, reading, sample=names[0], repeat=True)))
            script.append((None, Reject(drawn_s + 90, (names[1],))))
        taken_s = seconds(lambda script=script, readings=readings: replay_script(rules, "B", script, readings))
        work = f"The rules per sample, of {len(readings)} in triplicate, each with a new scan and a `reject`"
        yield Row(work, 1e6 * taken_s / len(readings), "µs")


def _watching() -> Iterator[Row]:
    for pixels in 1024, 10240:
        model, batch = _trained(with_pixels(simulated(range(1, 4)), pixels)), with_pixels(simulated([11], 60), pixels)
        yield from _per_scan(model, batch.take(_across_the_peak(batch, 40)))


def _per_scan(model: Model, peak: SpectraTable) -> Iterator[Row]:
    """One at a time, as in the service."""
    scans = list(zip(peak.absorbance[:, None], read_table(model, peak), strict=True))
    for work, watch in {
        "The mixture": lambda: [model.course.mixtures(scan) for scan, _ in scans],
        "The axis watch": lambda: [shift_evidence(model, peak.axis, scan, [reading]) for scan, reading in scans],
    }.items():
        yield Row(f"{work} per scan, {len(peak.axis):,} pixels", 1e6 * seconds(watch, repeats=20) / len(scans), "µs")


def _trained(table: SpectraTable) -> Model:
    return train(Study(table), Options(compare_paper=False)).model


def _model(folder: Path, method: str) -> Path:
    path, targets = folder / f"{method}.json", ("--target", PRODUCT, "--target", "total_solids")
    process(ELUCUT, "simulate", "-o", folder / method, repeats=1)
    words = folder / method / "spectra.csv", "--labels", folder / method / "hplc.csv", *targets, "--method", method
    process(ELUCUT, "train", *words, "-o", path, repeats=1)
    return path


def _across_the_peak(batch: SpectraTable, count: int) -> np.ndarray:
    peak = np.flatnonzero(batch.references[PRODUCT] > 0.2)
    return np.unique(peak[np.linspace(0, len(peak) - 1, count).astype(int)])


def _write(folder: Path, table: SpectraTable, results: int) -> Files:
    files, samples, fractions = Files(*(folder / f"{name}.csv" for name in ("scans", "samples", "fractions"))), [], []
    for name, rows in table.batch_rows().items():
        batch = table.take(rows)
        time_min, values, edges = batch.time_min, batch.references[PRODUCT], _across_the_peak(batch, results + 1)
        samples += [(name, f"{time_min[row]:.10g}", values[row]) for row in _across_the_peak(batch, results)]
        fractions += [(name, *time_min[[first, last]], values[first:last].mean()) for first, last in pairwise(edges)]
    _write_scans(files.scans, table)
    with files.samples.open("w") as stream:
        write_rows(["batch", "time_min", PRODUCT], samples, stream)
    with files.fractions.open("w") as stream:
        write_rows(["batch", "from_min", "to_min", PRODUCT], fractions, stream)
    return files


def _write_scans(path: Path, table: SpectraTable) -> None:
    with path.open("w") as stream:
        write_spectra(replace(table, absorbance=table.absorbance.round(5), references={}), stream)
