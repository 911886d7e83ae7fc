"""Nested validation: each method makes all its choices without the batches on which it is then scored."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.inference.model import Target
from models.spectrum import Floats
from models.training.calibration import Calibration, Fit, Mask
from models.training.dataset import Dataset
from models.training.methods.auto import fit_methods
from models.training.metrics import figures_of, fit_interval
from models.training.options import Method, Options

# Errors within a batch leave out how batches differ, so an interval that rests on them is widened.
ONE_BATCH = 1.5
MIXED_ROWS = 1.25  # rows that may come from several batches show some of those differences
LEAST_R2 = 0.25
LUCKY_R2_ROWS = 6.6  # chance explains this many rows' share of the variance once in a hundred: chi-squared, 1 degree


@dataclass(frozen=True, eq=False)
class Validated:
    """One method on one target."""

    final: Fit
    by_fold: tuple[Fit, ...]
    left_out: Floats  # for each row of the calibration


@dataclass(frozen=True, eq=False)
class Trial:
    """Every method that was tried on one target."""

    name: str
    unit: str
    rows: Mask  # of the table
    calibration: Calibration
    folds: list[Mask]  # of the calibration
    margin: float  # on the interval
    methods: dict[str, Validated]  # the one asked for comes first

    @property
    def own(self) -> Validated:
        return next(iter(self.methods.values()))

    def target(self, fold: int | None = None) -> Target:
        """As it goes into the model, or into the model that never saw a fold. Even its interval is the others'."""
        rows = np.ones(len(self.own.left_out), dtype=bool) if fold is None else ~self.folds[fold]
        predicted, values = self.own.left_out[rows], self.calibration.values[rows]
        figures = figures_of(predicted, values)
        return Target(
            name=self.name,
            unit=self.unit,
            predictor=(self.own.final if fold is None else self.own.by_fold[fold]).predictor,
            calibrated_range=(values.min(), values.max()),
            interval=fit_interval(predicted, values, self.margin),
            validation=figures,
            has_skill=(figures.r2 or 0) > max(LEAST_R2, LUCKY_R2_ROWS / len(values)),
        )


def validate(dataset: Dataset, target: int, rows: Mask, options: Options, fitted: Callable[[], None]) -> Trial:
    """Fit without each fold in turn, then on everything, and call `fitted` each time.

    The target that drives the cut is tried with every method.
    """
    calibration, folds = dataset.calibration(target, rows), [out[rows] for out in dataset.folds]
    wanted = dict.fromkeys([options.method, *(Method if target == 0 else ())])
    rounds = []
    for part in (*(calibration.take(~out) for out in folds), calibration):
        rounds.append(fit_methods(wanted, part, options))
        fitted()
    methods = {}
    for method in wanted:
        *by_fold, final = (fits[method] for fits in rounds)
        left_out = np.empty(len(calibration.values))
        for fit, out in zip(by_fold, folds, strict=True):
            left_out[out] = fit.predictor.on(calibration.axis)(calibration.absorbance[out])
        methods[str(method)] = Validated(final, tuple(by_fold), left_out)
    name = options.targets[target]
    unit = dataset.table.units.get(name) or options.unit or ""
    margin = 1 if dataset.by_batch else ONE_BATCH if len(dataset.batch_names(rows)) == 1 else MIXED_ROWS
    return Trial(name, unit, rows, calibration, folds, margin, methods)
