"""Training rows that would mislead every method: a bad spectrum, a slip in one sample, or a batch on another scale."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from models.evaluation.screening import FAR, MATERIAL, MOST_SUSPECT, ROWS_FOR_A_PAIR, TYPICAL, Suspect, most_suspects
from models.inference.axis_shift import summed_evidence, usual_shift_nm
from models.spectrum import Floats
from models.training.bands import strengths
from models.training.calibration import Calibration, Indices, Mask, split
from models.training.dataset import FEWEST_ROWS_IN_FOLD, Dataset
from models.training.guard import fit_guard
from models.training.methods.gaussian_process import fit_quickly
from models.training.metrics import fit_interval

FEWEST_VALUES = 10  # to tell a wrong one from a hard one
STRANGE = 3.0  # times the guard's limit: a spectrum that is merely unusual widens the calibration
SPIKE = 10.0  # times as far from the median as the other spectra go
ROUNDS = 5
PARTNER = 0.6  # a slip drags the fit towards itself, so rows this near the limit are judged without themselves
OTHER_SCALE = 1.3  # a batch's readings against its results, either way
STANDS_OUT = 3.0  # times as far off as any other batch

Expect = Callable[[Mask], tuple[Floats, Floats]]
"""Given the rows to set aside, what the others say of each row's value, and any standard deviation that it has."""


def odd_spectra(axis: Floats, absorbance: Floats, batch: Indices) -> dict[int, str]:
    """Those far beyond what the guard learnt, and those with a spike, which its bands would average away."""
    if len(batch) < ROWS_FOR_A_PAIR:
        return {}
    guard = fit_guard(axis, absorbance, batch)
    strange = [row for row in guard.outliers if guard.distances(absorbance[[row]])[0] > STRANGE]
    reasons = {row: str(guard.doubts(absorbance[[row]])[0]) for row in strange}
    departures = np.abs(absorbance - np.median(absorbance, axis=0))
    usual = np.quantile(departures, 1 - MOST_SUSPECT, axis=0, method="lower")
    spikes = departures > SPIKE * np.maximum(usual, usual.mean())
    for row in np.flatnonzero(spikes.any(axis=1)).tolist():
        reasons.setdefault(row, f"it is far from all the others at {axis[spikes[row].argmax()]:g}")
    return reasons if len(reasons) <= most_suspects(len(batch)) else {}


def expect_from_spectra(calibration: Calibration) -> Expect:
    by_row = replace(calibration, batch=np.arange(len(calibration.values)))

    def expect(aside: Mask) -> tuple[Floats, Floats]:
        fit = fit_quickly(by_row.take(~aside))
        expected = fit.predictor.on(calibration.axis)(calibration.absorbance)
        expected[~aside] = fit.left_out
        return expected, 0 * expected

    return expect


def odd_values(values: Floats, expect: Expect) -> dict[int, float]:
    """Each with what was expected. The worst are set aside until the rest agree; any that they dragged come back."""
    if len(values) < FEWEST_VALUES:
        return {}
    aside = np.zeros(len(values), dtype=bool)
    for turn in range(ROUNDS):
        expected, deviations = expect(aside)
        errors = np.abs(values - expected)
        reach = fit_interval(expected[~aside], values[~aside]).reach(np.minimum(expected, values)) + np.finfo(float).eps
        typical = reach * np.quantile(errors / reach, TYPICAL)
        harmless = max(MATERIAL * np.ptp(values[~aside]), np.quantile(errors, TYPICAL) * FAR)
        excess = errors / np.maximum(FAR * typical, harmless or np.inf)
        worst = excess[~aside].max()
        material = errors > MATERIAL * np.ptp(values)
        if not turn and deviations.all() and material.any():
            # Along a curve, a slip spoils its neighbours' predictions as much as its own. They are the less sure.
            aside = np.arange(len(values)) == (material * errors / deviations).argmax()
        elif worst > PARTNER:
            aside = (aside & (excess > PARTNER)) | (excess > max(PARTNER, worst / 2))
        else:
            break
    doubted = np.flatnonzero(aside & (excess > 1) & (errors > FAR * deviations)).tolist()
    believable = len(doubted) <= most_suspects(len(values)) and np.ptp(np.delete(values, doubted))
    return {row: float(expected[row]) for row in doubted} if believable else {}


def batch_on_another_scale(dataset: Dataset) -> Suspect | None:
    """One whose spectra are all too strong or too weak for its results, while the others agree among themselves."""
    rows = dataset.labelled(0)
    calibration = dataset.calibration(0, rows)
    numbers = np.unique(calibration.batch)
    if len(numbers) < 3 or len(calibration.values) < FEWEST_VALUES:
        return None
    # Such a batch also puts the others off, so the two worst are each tried.
    found, off = [], _how_far_off(calibration)
    for number in sorted(off, key=off.__getitem__)[-2:]:
        own = calibration.batch == number
        if off[number] < np.log(OTHER_SCALE) / 2 or (~own).sum() < FEWEST_ROWS_IN_FOLD:
            continue
        rest = calibration.take(~own)
        rest = rest.take(
            np.delete(np.arange(len(rest.values)), list(odd_values(rest.values, expect_from_spectra(rest))))
        )
        predicted = fit_quickly(rest).predictor.on(calibration.axis)(calibration.absorbance[own])
        logs = _log_factors(calibration.values[own], predicted)
        if len(logs) > 1 and np.quantile(logs * np.sign(logs.sum()), 1 / 3, method="lower") > np.log(OTHER_SCALE):
            factor = float(np.exp(np.median(logs)))
            others = float(np.quantile(list(_how_far_off(rest).values()), 0.9))
            found.append((others / abs(np.log(factor)), number, factor))
    if not found or min(found)[0] > 1 / STANDS_OUT:
        return None
    _, number, factor = min(found)
    own = dataset.batch == number
    reason = (
        f"Its spectra read {factor:.2f} times its results, while the other batches agree: "
        "check its dilution, its cell, the unit of its results and its HPLC standard."
    )
    name = dataset.names[number]
    return Suspect(f"batch {name}", reason, tuple(np.flatnonzero(own).tolist()), name)


def batches_on_another_axis(dataset: Dataset) -> Iterator[Suspect]:
    """Among those without results. They would teach the guard that a shift is normal, and so blind the watch on it."""
    scans, axis = dataset.scans and dataset.scans.singles, dataset.table.axis
    if not scans or not (unlabelled := np.unique(scans.batch[scans.batch > dataset.batch.max()])).size:
        return
    known = scans.take(np.isin(scans.batch, dataset.batch[dataset.usable]))
    known = known.then(dataset.timed.take(dataset.usable & ~np.isin(dataset.batch, known.batch)))
    guard = fit_guard(axis, known.absorbance, known.batch, doubtful=known.batch < 0)
    for number in unlabelled:
        own = scans.absorbance[scans.batch == number]
        strongest = own[np.argsort(strengths(own))[-len(own) // 5 :]]
        if (evidence := summed_evidence(guard, axis, strongest)).is_beyond(usual_shift_nm(axis)):
            reason = f"It has no results, and its axis is {evidence.shift_nm:+z.1f} nm from that of the others."
            yield Suspect(f"batch {dataset.names[number]}", reason, (), dataset.names[number])


def _how_far_off(calibration: Calibration) -> dict[int, float]:
    """For each batch, the mean size of the log factor between its higher results and their left-out predictions."""
    values, predicted = calibration.values, np.empty(len(calibration.values))
    for out in split(calibration.batch, fewest_batches=2):
        predicted[out] = fit_quickly(calibration.take(~out)).predictor.on(calibration.axis)(calibration.absorbance[out])
    members = {number: calibration.batch == number for number in np.unique(calibration.batch).tolist()}
    logs = {number: _log_factors(values[own], predicted[own]) for number, own in members.items()}
    return {number: float(np.abs(found).mean()) if found.size else 0.0 for number, found in logs.items()}


def _log_factors(measured: Floats, predicted: Floats) -> Floats:
    higher = (predicted >= predicted.max() / 3) & (np.minimum(measured, predicted) > 0)
    return np.asarray(np.log(predicted[higher] / measured[higher]))
