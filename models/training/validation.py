"""Nested validation: everything is screened, chosen and fitted without the batches on which it is then scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import hypot, sqrt

import numpy as np

from models.inference.guard import Guard
from models.inference.mixture import Course
from models.inference.model import Interval, Target
from models.reading import SOLIDS
from models.spectrum import Floats
from models.training.calibration import Fit, Indices, Mask
from models.training.course import fit_course
from models.training.dataset import Dataset
from models.training.guard import OUTLIER
from models.training.lesson import Lesson
from models.training.methods.auto import fit_methods
from models.training.metrics import figures_of, fit_interval, rms
from models.training.options import AS_PUBLISHED, Method, Options
from models.training.purity import fit_impurities
from models.training.scans import Timed

BATCHES_TO_BE_SURE = 3
# Errors within a batch leave out how batches differ, so an interval that rests on them is widened.
ONE_BATCH = 1.5
MIXED_ROWS = 1.25  # rows that may come from several batches show some of those differences
LEAST_R2, ENOUGH_R2 = 0.25, 0.9
LUCKY_R2_ROWS = 6.6  # chance explains this many rows' share of the variance once in a hundred: chi-squared, 1 degree


@dataclass(frozen=True, eq=False)
class Learnt:
    """From one lesson."""

    axis: Floats
    fits: tuple[dict[str, Fit], ...]  # for each target by method, and the one asked for first
    ranges: tuple[tuple[float, float], ...]
    ceiling: Floats
    guard: Guard
    course: Course | None

    def fit(self, target: int, method: str | None = None) -> Fit:
        return self.fits[target][method or next(iter(self.fits[target]))]

    def formula(self, target: int, method: str | None = None) -> Callable[[Floats], Floats]:
        own, product = (self.fit(*which).predictor.on(self.axis) for which in ((target, method), (0, None)))
        return lambda absorbance: own(absorbance, product(absorbance) if own.predictor.impurities else None)


def learn(lesson: Lesson, axis: Floats, options: Options) -> Learnt:
    """The target that drives the cut is tried with every method."""
    fits, ranges, spectra = [], [], lesson.spectra
    for target, name in enumerate(options.targets):
        calibration, wanted = lesson.calibration(axis, target), [options.method, *(() if target else Method)]
        found = fit_methods(dict.fromkeys(wanted), calibration, options)
        fits.append({str(method): found[method] for method in wanted})
        ranges.append((calibration.values.min(), calibration.values.max()))
        if target and name == SOLIDS and options.method not in AS_PUBLISHED:
            own, impurities = found[options.method], fit_impurities(lesson, axis, target)
            fits[-1][options.method] = replace(own, predictor=own.predictor.but(impurities=impurities))
    course = fit_course(axis, spectra.absorbance, lesson.references[:, 0], spectra.time_min, spectra.batch)
    highest = (spectra.then(lesson.scans.singles) if lesson.scans else spectra).absorbance.max(axis=0)
    return Learnt(axis, tuple(fits), tuple(ranges), highest, lesson.guard, course)


@dataclass(frozen=True, eq=False)
class Validation:
    dataset: Dataset
    options: Options
    lesson: Lesson  # of all the training rows
    final: Learnt
    by_fold: Sequence[Learnt]

    @cached_property
    def scans(self) -> Timed:
        """The single scans that are no faults, those of test batches too."""
        singles = self.dataset.scans.singles if self.dataset.scans else self.dataset.timed.take(np.arange(0))
        return singles.take(self.final.guard.distances(singles.absorbance) <= OUTLIER)

    @cached_property
    def _shares(self) -> Floats:
        """The service reads single scans, so a result is set against those: for a fraction, against their mean."""
        dataset = self.dataset
        elutions = np.isin(dataset.batch, dataset.scans.means.batch if dataset.scans else ())
        return self.scans.shares(np.where(elutions, dataset.batch, -1), dataset.spans_min)

    @cached_property
    def fold_of_row(self) -> Indices:
        """-1 for a row that no fold leaves out, and that the final model therefore predicts."""
        return np.asarray(np.argmax([np.zeros_like(self.dataset.training), *self.dataset.folds], axis=0) - 1)

    def fold_of_scans(self, scans: Timed) -> Indices:
        folds = np.full(len(self.dataset.names), -1)
        np.maximum.at(folds, self.dataset.batch, self.fold_of_row)
        return folds[scans.batch] if self.dataset.by_batch else np.full(len(scans.batch), -1)

    def scored(self, target: int) -> Mask:
        return self.dataset.labelled(target) & ~np.isin(np.arange(len(self.dataset.batch)), list(self.lesson.suspects))

    def predicted(self, target: int, method: str | None = None, *, left_out: bool = True) -> Floats:
        """For each result."""
        folds = self.fold_of_row if left_out else np.full_like(self.fold_of_row, -1)
        predicted = np.empty(len(folds))
        for fold in np.unique(folds):
            formula, rows = self.learnt(fold).formula(target, method), folds == fold
            shares = self._shares[rows]
            used = shares.any(axis=0)
            with np.errstate(all="ignore"):
                alone = formula(self.dataset.table.absorbance[rows])
            predicted[rows] = np.where(
                shares.any(axis=1), shares[:, used] @ formula(self.scans.absorbance[used]), alone
            )
        return np.where(np.isfinite(predicted), predicted, np.nan)

    def learnt(self, fold: int) -> Learnt:
        return self.final if fold < 0 else self.by_fold[fold]

    @cached_property
    def checks(self) -> "Checks":
        """A few results say little of the errors between them, so the curve stands in for them where there is one."""
        dataset, targets = self.dataset, range(len(self.options.targets))
        scans, estimates = self.scans, self.lesson.estimates(self.scans)
        along = np.isfinite(estimates).any(axis=1) & ((folds := self.fold_of_scans(scans)) >= 0)
        predicted = np.empty_like(estimates)
        for fold in np.unique(folds[along]):
            rows = along & (folds == fold)
            predicted[rows] = np.transpose([self.learnt(fold).formula(one)(scans.absorbance[rows]) for one in targets])
        plain = np.any([self.scored(one) for one in targets], axis=0) & ~np.isin(dataset.batch, scans.batch[along])
        return Checks(
            np.vstack([np.transpose(self.left_out)[plain], predicted[along]]),
            np.vstack([dataset.references[plain], estimates[along]]),
            np.r_[dataset.batch[plain], scans.batch[along]],
            np.r_[self.fold_of_row[plain], folds[along]],
            bool(along.any()),
        )

    def targets(self, fold: int = -1) -> tuple[Target, ...]:
        """As they go into the model, or into the model that never saw a fold. Even its intervals are the others'."""
        learnt, targets = self.learnt(fold), []
        for number, name in enumerate(self.options.targets):
            rows = self.scored(number) & (self.fold_of_row != fold)
            figures = figures_of(self.left_out[number][rows], self.dataset.references[rows, number])
            target = Target(
                name=name,
                unit=self.dataset.table.units.get(name) or self.options.unit or "",
                predictor=learnt.fit(number).predictor,
                calibrated_range=learnt.ranges[number],
                interval=self._interval(number, fold),
                validation=figures,
                has_skill=(figures.r2 or 0) > np.clip(LUCKY_R2_ROWS / rows.sum(), LEAST_R2, ENOUGH_R2),
            )
            targets.append(target)
        return tuple(targets)

    @cached_property
    def left_out(self) -> list[Floats]:
        """Each target's predictions by the chosen method."""
        return [self.predicted(target) for target in range(len(self.options.targets))]

    def _interval(self, target: int, fold: int) -> Interval:
        checks, dataset = self.checks, self.dataset
        rows = np.isfinite(checks.reference[:, target]) & (checks.fold != fold)
        batches = len(dataset.batch_names(self.scored(target)))
        margin = 1 if dataset.by_batch else ONE_BATCH if batches == 1 else MIXED_ROWS
        interval = fit_interval(
            checks.predicted[rows, target], checks.reference[rows, target], margin, checks.estimated
        )
        if not checks.estimated:
            return interval
        # A model can agree with a curve that is wrong, so one that is less sure than the model widens the interval.
        curve, error = self.lesson.curves[target], rms(checks.predicted[rows, target] - checks.reference[rows, target])
        interval = interval.times(max(1, curve.uncertainty / (float(error) or np.inf)))
        # About half of the variance falls with the number of batches, and each fold had fewer than the model.
        interval = interval.times(sqrt(1 - 0.5 / len(dataset.folds)))
        # On the peak the curve errs about as much as the laboratory does, but on the baseline it is simply zero.
        return interval.but(floor=hypot(interval.floor, 1.96 * sqrt(curve.laboratory[0])))


@dataclass(frozen=True, eq=False)
class Checks:
    """Left-out predictions beside what they should have been, in rows by targets."""

    predicted: Floats
    reference: Floats
    batch: Indices
    fold: Indices
    estimated: bool  # whether some are of the curve

    def purity_errors(self, solids: int, level: float) -> Floats:
        """Of each batch's pool, taken as all that is above a level."""
        pool = (self.reference[:, 0] > level) & np.isfinite(self.reference[:, solids])
        errors = []
        for rows in (pool & (self.batch == number) for number in np.unique(self.batch[pool])):
            read, true = (side[rows, 0].sum() / side[rows, solids].sum() for side in (self.predicted, self.reference))
            errors.append(np.clip(read, 0, 1) - true)
        return np.array([error for error in errors if np.isfinite(error)])
