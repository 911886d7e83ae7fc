"""Batches with many scans and few results, and spectrometers that differ."""

from dataclasses import replace
from functools import cache

import numpy as np

from config.sources import TimedMishap
from drivers.sources.simulator import simulate_batch, simulate_truth
from models.inference.predict import read_table
from models.rows import stacked
from models.spectrum import Study
from models.training.metrics import rms
from models.training.options import Options
from models.training.train import train

PRODUCT = "salviol_b"
BOTH = (PRODUCT, "total_solids")


@cache
def scans(seed, *faults, interval_s=60):
    """On every fourth pixel, with the true values."""
    table = simulate_batch(seed, interval_s, faults)
    truth = simulate_truth(seed, interval_s, [TimedMishap.model_validate(fault) for fault in faults])
    return replace(table.on_axis(table.axis[::4]), sample=None, references=truth)


def few_results(batch, count=6, fractions=False, laboratory_error=0.015):
    """From foot to foot of the product's own peak, with a laboratory's error."""
    seed = int(batch.batch[0][1:])
    peak, random = np.flatnonzero(scans(seed).references[PRODUCT] > 0.2), np.random.default_rng(seed)
    moments = peak[np.linspace(0, len(peak) - 1, count).astype(int), None]
    parts = np.array_split(peak, count) if fractions else moments

    def means(column):
        return np.array([column[part].mean(axis=0) for part in parts])

    return replace(
        batch.take([part[0] for part in parts]),
        absorbance=means(batch.absorbance),
        time_min=means(batch.time_min),
        duration_min=np.array([np.ptp(batch.time_min[part]) for part in parts]),
        references={
            name: means(values) * random.normal(1, laboratory_error, count) for name, values in batch.references.items()
        },
    )


def study(*batches, unlabelled=(), **how):
    return Study(stacked([few_results(batch, **how) for batch in batches]), stacked([*batches, *unlabelled]))


def quick(given, **options):
    return train(given, Options(compare_paper=False, **options))


def judged(model, table):
    """The error, the share of true values inside the interval, and the share of invalid readings."""
    readings, truth = read_table(model, table), table.references[PRODUCT]
    value, low, high = np.array([(one.product.value, one.product.low, one.product.high) for one in readings]).T
    return rms(value - truth), np.mean((low <= truth) & (truth <= high)), np.mean([not one.valid for one in readings])


def on_another_unit(table, shift_nm=0.0, gain=1.0):
    moved = np.array([np.interp(table.axis - shift_nm, table.axis, spectrum) for spectrum in table.absorbance])
    return replace(table, absorbance=gain * moved)


def new_runs():
    return stacked([scans(seed, interval_s=180) for seed in range(21, 27)])
