"""The rows that a method learns from, how they are split into folds, and what a method hands back."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from models.inference.predictor import Predictor
from models.spectrum import Floats
from models.training.bands import band_noise, pixel_noise
from models.training.metrics import rms

Mask: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]

BY_ROW = ("absorbance", "values", "batch", "companions")
FOLDS = 5
STRETCHES_PER_FOLD = 4
TALL_AU = 2.0
FEW = 0.15  # of the axis


def split(batch: Indices, fewest_batches: int) -> list[Mask]:
    """The rows that each fold leaves out: whole batches, if there are enough of them.

    Otherwise short stretches of rows are dealt out in turn. Neighbours are often near copies, so single rows would
    flatter the model, and one long stretch would leave it without the top of the peak.
    """
    names, place = np.unique(batch, return_inverse=True)
    if len(names) < fewest_batches:
        stretches = min(len(batch), FOLDS * STRETCHES_PER_FOLD)
        place = np.arange(len(batch)) * stretches // len(batch)
    return [place % FOLDS == fold for fold in np.unique(place % FOLDS)]


@dataclass(frozen=True, eq=False)
class Calibration:
    axis: Floats
    absorbance: Floats
    values: Floats
    batch: Indices
    companions: Floats  # the other targets' values, a column each, NaN where there is none
    scan_noise: Floats | None = None  # of each pixel in one scan, where the rows are means of several
    from_elutions: bool = False  # known from their scans, though no row be nearly blank

    def take(self, rows: Mask | Indices) -> "Calibration":
        return replace(self, **{name: getattr(self, name)[rows] for name in BY_ROW})

    @cached_property
    def noise(self) -> Floats:
        return pixel_noise(self.absorbance) if self.scan_noise is None else self.scan_noise

    @cached_property
    def as_single_scans(self) -> "Calibration":
        """Means with a scan's noise put back, for a method that would otherwise count on quieter scans than it gets."""
        if not self.from_elutions:
            return self
        noise = np.random.default_rng(0).standard_normal(self.absorbance.shape) * self.noise
        return replace(self, absorbance=self.absorbance + noise)

    def window(self, bands: Floats, noisiest: float) -> Mask:
        """The bands worth reading: those within `noisiest` times the median noise that will not saturate first.

        A few pixels that are tall and already noisy, as in the far UV, would spoil the reading of any bigger peak.
        """
        noise = band_noise(self.noise, bands)
        quiet = noise <= noisiest * np.median(noise)
        strained = (self.absorbance.max(axis=0) > TALL_AU) & (self.noise > np.median(self.noise))
        roomy = quiet & ~bands[strained].any(axis=0)
        return roomy if strained.mean() < FEW and roomy.mean() > 0.5 else quiet

    def error_of(self, fit: "Fit") -> float:
        return float(rms(fit.left_out - self.values))

    def folds(self) -> list[Mask]:
        """For making choices. Halving two batches would favour too small a model, so they are split by rows."""
        return split(self.batch, fewest_batches=3)


@dataclass(frozen=True, eq=False)
class ErrorCurve:
    """Error against the size of a model: a selection path, or a PRESS curve as root mean square."""

    counted: str  # what the steps are: "step" or "components", numbered from 1
    labels: tuple[str, ...]  # such as "add 333.6"
    fit_rmse: Floats
    left_out_rmse: Floats  # from the inner folds, which chose the size
    chosen: int  # an index into the above


@dataclass(frozen=True, eq=False)
class Fit:
    predictor: Predictor
    description: str
    left_out: Floats  # each row as the inner folds predicted it: good for choosing, too kind for reporting
    curve: ErrorCurve | None = None
    span: int = 1  # the smoothing, in pixels
