"""What the methods are given to learn from: screened results, and where there are scans, the curve between them.

A lesson is prepared afresh for each fold, so the rows that are left out take no part in any choice.
"""

from collections.abc import Callable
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


def prepare(dataset: Dataset, out: Mask, options: Options) -> Lesson:
    """Without the rows that are `out` and, where those are whole batches, without their scans."""
    table, rows = dataset.table, dataset.usable & ~out
    suspects = dict.fromkeys(np.flatnonzero(dataset.training & ~out & ~dataset.usable).tolist(), _bad("it has gaps"))
    guard, scans, shares = None, None, np.zeros((len(table), 0))
    if dataset.scans:
        guard, scans, shares, spoilt = _sound_scans(dataset, rows)
        suspects |= {row: _bad(why) for row, why in spoilt.items() if rows[row]}
    on_curve = np.any(shares, axis=1)
    places = np.flatnonzero(rows & ~on_curve)
    odd = odd_spectra(table.axis, table.absorbance[places], dataset.batch[places])
    suspects |= {int(places[place]): _bad(why) for place, why in odd.items()}

    def sound() -> Mask:
        for row in np.flatnonzero(dataset.kept & dataset.usable).tolist():
            suspects.pop(row, None)
        return rows & ~np.isin(np.arange(len(rows)), list(suspects))

    scan_noise = pixel_noise(scans.singles.absorbance) if scans and (rows & on_curve).any() else None
    elutions = _elutions(table.axis, scans.means, scan_noise) if scans and (rows & on_curve).any() else None
    for target, name in enumerate(options.targets):
        judged = sound() & dataset.labelled(target)
        values = dataset.references[judged, target]
        if elutions and on_curve[judged].all():
            expect = _expect_from_curve(
                elutions.curve if target else elutions.product_curve, _observed(shares[judged], values)
            )
        else:
            expect = expect_from_spectra(dataset.calibration(target, judged))
        for place, expected in odd_values(values, expect).items():
            suspects[int(np.flatnonzero(judged)[place])] = slip(name, values[place], expected)

    rows = sound()
    plain = rows & ~on_curve
    spectra = dataset.timed.take(plain)
    guard = guard or fit_guard(table.axis, spectra.absorbance, spectra.batch)
    lesson = Lesson(spectra, dataset.references[plain], guard, suspects, scans, scan_noise=scan_noise)
    if not (elutions and (rows & on_curve).any()):
        return lesson
    curves = _curves(elutions, shares[rows & on_curve], dataset.references[rows & on_curve], options.targets)
    return _with_estimates(replace(lesson, curves=curves), elutions.means)


def _bad(why: str) -> str:
    return f"It is a bad spectrum: {why}."


def _sound_scans(dataset: Dataset, rows: Mask) -> tuple[Guard | None, Scans | None, Floats, dict[int, str]]:
    """The guard, the scans that it knows, each result's shares of their means, and the results that lack those."""
    assert dataset.scans
    without_results = np.arange(dataset.batch.max() + 1, len(dataset.names))
    scans = dataset.scans.of_batches(np.r_[dataset.batch[rows], without_results])
    singles, means = scans.singles, scans.means
    if not singles.batch.size:
        return None, None, np.zeros((len(dataset.batch), 0)), {}
    seen = singles.then(dataset.timed.take(rows & ~np.isin(dataset.batch, singles.batch)))
    guard = fit_guard(dataset.table.axis, seen.absorbance, seen.batch, seen.batch > dataset.batch.max())
    known = guard.distances(means.absorbance) <= OUTLIER
    sound = Scans(singles.take(~np.isin(np.arange(len(singles.batch)), guard.outliers)), means.take(known))
    unknown = means.shares(dataset.batch, dataset.spans_min) * ~known
    spoilt = {
        row: str(guard.doubts(means.absorbance[[unknown[row].argmax()]])[0])
        for row in np.flatnonzero(unknown.sum(axis=1) > 0.5).tolist()
    }
    return replace(guard, outliers=()), sound, sound.means.shares(dataset.batch, dataset.spans_min), spoilt


def _elutions(axis: Floats, means: Timed, scan_noise: Floats | None) -> Elutions:
    nothing = np.zeros((len(means.batch), 0))
    spectra = Calibration(axis, means.absorbance, nothing.sum(axis=1), means.batch, nothing, scan_noise)
    return Elutions(means, mixture_components(spectra))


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
