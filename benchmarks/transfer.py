"""The error on another spectrometer after `adapt` with five results, as a multiple of the error on the first.

The rival is chemotools' piecewise direct standardisation, which is given more: the five samples measured on both
spectrometers. Its window and rank are the best of a few on the test spectra themselves.
"""

import warnings
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from chemotools.adaptation import PiecewiseDirectStandardization
from scipy.stats import gmean

from benchmarks.few_results import PRODUCT, clean_runs, simulated_truth
from benchmarks.harness import Row
from benchmarks.rivals import simulated
from drivers.files import read_study
from models.spectrum import Study
from models.training.adapt import adapt
from models.training.metrics import rms
from models.training.options import Options
from models.training.train import train
from models.training.transfer import predicted

BOTH = (PRODUCT, "total_solids")
UNITS = ((1.0, 1.06), (2.0, 0.92))  # the shift in nm, and the response
TRAINING_BATCHES, BRIDGING_BATCHES = 6, 9


def run(data: Path | None) -> list[Row]:
    if data:
        table = read_study([data / "column/spectra.csv"], data / "column/hplc.csv", BOTH).results
        unseen = clean_runs(data / "column")
    else:
        table, unseen = simulated(range(1, 16)), simulated_truth(range(25, 29))
    batches = [table.take(rows) for rows in table.batch_rows().values()]
    training = table.take(np.concatenate(list(table.batch_rows().values())[:TRAINING_BATCHES]))
    bridges, rows = batches[TRAINING_BATCHES:][:BRIDGING_BATCHES], []
    for targets in BOTH, BOTH[:1]:
        model = train(Study(training), Options(targets, "auto", compare_paper=False)).model
        for shift_nm, gain in UNITS:
            rows += _compare(model, bridges, unseen, shift_nm, gain)
    return rows


def on_another_unit(table, shift_nm, gain):
    moved = np.array([np.interp(table.axis - shift_nm, table.axis, spectrum) for spectrum in table.absorbance])
    return replace(table, absorbance=gain * moved)


def _compare(model, bridges, unseen, shift_nm, gain):
    truth, new = unseen.references[PRODUCT], on_another_unit(unseen, shift_nm, gain)
    before, ours, theirs = rms(predicted(model, unseen)[:, 0] - truth), [], []
    for batch in bridges:
        peak = np.flatnonzero(batch.references[PRODUCT] > 0.5)
        five, seen = peak[np.linspace(0, len(peak) - 1, 5).round().astype(int)], on_another_unit(batch, shift_nm, gain)
        ours.append(rms(predicted(adapt(model, Study(seen.take(five), seen), Options()).model, new)[:, 0] - truth))
        rivals = (
            PiecewiseDirectStandardization(window, rank).fit(seen.absorbance[five], X_source=batch.absorbance[five])
            for window, rank in product((3, 25), (1, 2))
        )
        with warnings.catch_warnings(action="ignore"):  # five spectra of one elution hardly have a second rank
            theirs.append(min(rms(model.formulas[0](rival.transform(new.absorbance)) - truth) for rival in rivals))
    work = f"{shift_nm:+g} nm, {gain - 1:+.0%}, results for {' and '.join(target.name for target in model.targets)}"
    return [
        Row(f"{work}: not adapted", rms(predicted(model, new)[:, 0] - truth) / before, "times"),
        Row(f"{work}: adapted", gmean(ours) / before, "times", gmean(theirs) / before, "paired PDS", "at most 1.4"),
        Row(f"{work}: the worst of {len(bridges)} bridging batches", max(ours) / before, "times"),
    ]
