"""What the methods are given to learn from: screened results, and where there are scans, the curve between them.

A lesson is prepared afresh for each fold, so the rows that are left out take no part in any choice.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from models.evaluation.screening import slip
from models.inference.guard import Guard
from models.reading import SOLIDS
from models.spectrum import Floats
from models.training.bands import pixel_noise
from models.training.calibration import Calibration, Mask
from models.training.components import mixture_components
from models.training.dataset import Dataset
from models.training.elution_curve import Curve, Elutions, Observed
from models.training.guard import OUTLIER, fit_guard
from models.training.methods.kriging import evenly
from models.training.options import Options
from models.training.outliers import Expect, expect_from_spectra, odd_spectra, odd_values
from models.training.scans import Scans, Timed

MOST_ESTIMATES = 240  # rows: neighbours in time are near copies, so more would only cost time


@dataclass(frozen=True, eq=False)
class Lesson:
    spectra: Timed
    references: Floats  # rows by targets
    guard: Guard
    suspects: dict[int, str]  # rows of the dataset, and what is wrong with each
    scans: Scans | None = None  # the sound ones
    curves: tuple[Curve, ...] = ()  # for each target, along the means of those
    scan_noise: Floats | None = None

    def estimates(self, spectra: Timed) -> Floats:
        """Rows by targets: the curves at the times of other spectra, and NaN where they are not known."""
        estimates = np.full((len(spectra.batch), self.references.shape[1]), np.nan)
        for target, curve in enumerate(self.curves):
            assert self.scans
            means, values = self.scans.means, np.where(curve.known, curve.values, np.nan)
            for number in np.unique(means.batch):
                rows, own = spectra.batch == number, means.batch == number
                estimates[rows, target] = np.interp(spectra.time_min[rows], means.time_min[own], values[own])
        return estimates

    def calibration(self, axis: Floats, target: int) -> Calibration:
        values, companions = self.references[:, target], np.delete(self.references, target, axis=1)
        whole = Calibration(axis, self.spectra.absorbance, values, self.spectra.batch, companions, self.scan_noise)
        return replace(whole, from_elutions=bool(self.curves)).take(np.isfinite(values))


@dataclass(frozen=True, eq=False)
class _Scanned:
    """What the scans of some batches come to, before any result is looked at."""

    shares: Floats  # results by the sound means: how much each counts in each
    spoilt: Mapping[int, str]  # the results whose scans the guard does not know, and why
    guard: Guard | None = None
    sound: Scans | None = None
    scan_noise: Floats | None = None
    elutions: Elutions | None = None  # only if some result lies on one

    @property
    def on_curve(self) -> Mask:
        return np.asarray(self.shares.any(axis=1))


def prepare(dataset: Dataset, out: Mask, options: Options) -> Lesson:
    """Without the rows that are `out` and, where those are whole batches, without their scans."""
    rows = dataset.usable & ~out
    scanned = _scanned(dataset, rows)
    suspects = _screen(dataset, rows, scanned, options.targets)
    rows[list(suspects)] = False
    suspects |= dict.fromkeys(np.flatnonzero(dataset.training & ~out & ~dataset.usable).tolist(), _bad("it has gaps"))

    plain, on_curve = rows & ~scanned.on_curve, rows & scanned.on_curve
    spectra = dataset.timed.take(plain)
    guard = scanned.guard or fit_guard(dataset.table.axis, spectra.absorbance, spectra.batch)
    lesson = Lesson(spectra, dataset.references[plain], guard, suspects, scanned.sound, scan_noise=scanned.scan_noise)
    if not (scanned.elutions and on_curve.any()):
        return lesson
    curves = _curves(scanned.elutions, scanned.shares[on_curve], dataset.references[on_curve], options.targets)
    return _with_estimates(replace(lesson, curves=curves), scanned.elutions.means)


def _screen(dataset: Dataset, rows: Mask, scanned: _Scanned, targets: tuple[str, ...]) -> dict[int, str]:
    """A row that is suspect for any reason is left out for every target, unless the user keeps it."""
    suspects: dict[int, str] = {}

    def accuse(reasons: Mapping[int, str]) -> None:
        suspects.update({row: reason for row, reason in reasons.items() if rows[row] and not dataset.kept[row]})

    accuse({row: _bad(why) for row, why in scanned.spoilt.items()})
    places = np.flatnonzero(rows & ~scanned.on_curve)
    odd = odd_spectra(dataset.table.axis, dataset.table.absorbance[places], dataset.batch[places])
    accuse({int(places[place]): _bad(why) for place, why in odd.items()})
    for target, name in enumerate(targets):
        judged = rows & dataset.labelled(target) & ~np.isin(np.arange(len(rows)), list(suspects))
        values, places, elutions = dataset.references[judged, target], np.flatnonzero(judged), scanned.elutions
        if elutions and scanned.on_curve[judged].all():
            estimate = elutions.curve if target else elutions.product_curve
            expect = _expect_from_curve(estimate, _observed(scanned.shares[judged], values))
        else:
            expect = expect_from_spectra(dataset.calibration(target, judged))
        doubted = odd_values(values, expect)
        accuse({int(places[place]): slip(name, values[place], expected) for place, expected in doubted.items()})
    return suspects


def _bad(why: str) -> str:
    return f"It is a bad spectrum: {why}."


def _scanned(dataset: Dataset, rows: Mask) -> _Scanned:
    last_labelled, axis = dataset.batch.max(), dataset.table.axis
    scans = dataset.scans and dataset.scans.of_batches(
        np.r_[dataset.batch[rows], last_labelled + 1 : len(dataset.names)]
    )
    if not (scans and scans.singles.batch.size):
        return _Scanned(np.zeros((len(rows), 0)), {})
    singles, means = scans.singles, scans.means
    seen = singles.then(dataset.timed.take(rows & ~np.isin(dataset.batch, singles.batch)))
    guard = fit_guard(axis, seen.absorbance, seen.batch, doubtful=seen.batch > last_labelled)
    known = guard.distances(means.absorbance) <= OUTLIER
    sound = Scans(singles.take(~np.isin(np.arange(len(singles.batch)), guard.outliers)), means.take(known))
    unknown = means.shares(dataset.batch, dataset.spans_min) * ~known
    spoilt = {
        row: str(guard.doubts(means.absorbance[[unknown[row].argmax()]])[0])
        for row in np.flatnonzero(unknown.sum(axis=1) > 0.5).tolist()
    }
    scanned = _Scanned(sound.means.shares(dataset.batch, dataset.spans_min), spoilt, replace(guard, outliers=()), sound)
    if not (rows & scanned.on_curve).any():
        return scanned
    noise, no_values = pixel_noise(sound.singles.absorbance), np.zeros((len(sound.means.batch), 0))
    spectra = Calibration(axis, sound.means.absorbance, no_values.sum(axis=1), sound.means.batch, no_values, noise)
    return replace(scanned, scan_noise=noise, elutions=Elutions(sound.means, mixture_components(spectra)))


def _observed(shares: Floats, values: Floats, sizes: Floats | None = None) -> Observed:
    known = np.isfinite(values)
    return Observed(shares, values, values if sizes is None else sizes, np.zeros(len(values))).take(known)


def _expect_from_curve(estimate: Callable[[Observed], Curve], results: Observed) -> Expect:
    def expect(aside: Mask) -> tuple[Floats, Floats]:
        curve = estimate(results.take(~aside))
        expected = results.shares @ curve.values
        variances = np.vecdot(results.shares @ curve.covariance, results.shares) + curve.laboratory_variance(expected)
        expected[~aside] = curve.left_out.clip(0)
        deviations = np.sqrt(np.abs(variances))
        deviations[~aside] = curve.left_out_deviations
        return expected, deviations

    return expect


def _curves(elutions: Elutions, shares: Floats, references: Floats, names: tuple[str, ...]) -> tuple[Curve, ...]:
    """Total solids are the product and its impurities: two curves that erred apart would give a wild purity."""
    product, curves = references[:, 0], []
    for name, values in zip(names, references.T, strict=True):
        if not np.isfinite(values).any():
            nowhere = np.zeros(shares.shape[1])
            curves.append(Curve(nowhere, np.diag(nowhere), (0, 0), values[:0], values[:0], nowhere > 0))
        elif not curves:
            curves.append(elutions.product_curve(_observed(shares, values)))
        elif name == SOLIDS and np.nansum(values - product) > 0:
            rest = elutions.curve(_observed(shares, values - product, np.hypot(values, product)))
            curves.append(replace(rest, values=curves[0].values + rest.values.clip(0)))
        else:
            curves.append(elutions.curve(_observed(shares, values)))
    return tuple(curves)


def _with_estimates(lesson: Lesson, means: Timed) -> Lesson:
    estimates = lesson.estimates(means)
    rows = np.flatnonzero(np.isfinite(estimates).any(axis=1))
    rows = rows[evenly(len(rows), MOST_ESTIMATES)]
    references = np.vstack([lesson.references, estimates[rows]])
    return replace(lesson, spectra=lesson.spectra.then(means.take(rows)), references=references)
