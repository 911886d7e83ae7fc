"""One scan to a reading, guard and interval included, beside a chemotools and scikit-learn pipeline with Q and T2."""

from pathlib import Path

import numpy as np
from chemotools.outliers import HotellingT2, QResiduals
from chemotools.smooth import SavitzkyGolayFilter
from sklearn.cross_decomposition import PLSRegression
from sklearn.pipeline import make_pipeline

from benchmarks.harness import Row, seconds
from benchmarks.rivals import simulated
from models.inference.predict import read
from models.resample import resample
from models.spectrum import SpectraTable, Spectrum, Study
from models.training.options import Options
from models.training.train import train

SCANS = 100


def run(data: Path | None) -> list[Row]:
    """The simulator serves either way: the time depends on the sizes and not on the values."""
    rows = []
    for batches, pixels in ((3, 1024), (24, 1024), (3, 10240)):
        table = with_pixels(simulated(range(1, batches + 1)), pixels)
        scans = with_pixels(simulated([99], interval_s=60), pixels).absorbance[:SCANS]
        theirs = _peer_us(table, scans)
        for method in ("stepwise", "auto"):
            model = train(Study(table), Options(method=method, compare_paper=False)).model
            work = f"one scan to a reading, {method}, {batches} batches, {pixels} pixels"
            rows.append(Row(work, _our_us(model, table.axis, scans), "us", theirs, "chemotools", "10 times faster"))
    return rows


def with_pixels(table, pixels):
    axis = np.linspace(table.axis[0], table.axis[-1], pixels)
    absorbance = resample(table.axis, table.absorbance, axis)
    noise = np.random.default_rng(len(table)).normal(0, 0.002, absorbance.shape)
    return SpectraTable(
        axis, absorbance + noise, batch=table.batch, time_min=table.time_min, references=table.references
    )


def _our_us(model, axis, scans):
    spectra = [Spectrum(axis, scan) for scan in scans]
    return 1e6 / SCANS * seconds(lambda: list(map(read, [model] * SCANS, spectra, [None, *spectra])), repeats=20)


def _peer_us(table, scans):
    x, y = table.absorbance, table.references["salviol_b"]
    pipeline = make_pipeline(SavitzkyGolayFilter(11, 2), PLSRegression(6, scale=False)).fit(x, y)
    checks = [QResiduals(pipeline, method="percentile").fit(x), HotellingT2(pipeline).fit(x)]

    def one(scan):
        return pipeline.predict(scan), all(check.predict(scan)[0] == 1 for check in checks)

    return 1e6 / SCANS * seconds(lambda: [one(scan[None]) for scan in scans])
