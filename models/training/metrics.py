"""How wrong predictions are, and how wrong the next ones may be."""

from math import log, sqrt

import numpy as np

from models.inference.model import Figures, Interval, Plateau
from models.spectrum import Floats

COVERAGE = 0.95
NEAR_COVERAGE = COVERAGE + np.linspace(-0.03, 0.03, 7)
PLATEAU_LEVEL = 0.1  # of the largest value
GROWTHS = np.geomspace(1, 30, 10)  # of an interval's width, from zero to the largest value


def rms(errors: Floats) -> Floats:
    """Down the rows."""
    mean_square: Floats = np.mean(errors**2, axis=0)
    return np.sqrt(mean_square)


def correlation(x: Floats, y: Floats) -> Floats:
    """Pearson's r of each column with y (equation 5 of Liu et al. 2019), and zero for one that does not vary."""
    x, y = x - x.mean(axis=0), y - y.mean()
    lengths: Floats = np.linalg.norm(x, axis=0) * np.linalg.norm(y)
    lengths[lengths == 0] = np.inf
    products: Floats = y @ x
    return products / lengths


def figures_of(predicted: Floats, reference: Floats) -> Figures:
    errors = predicted - reference
    rmse, mean, variance = float(rms(errors)), float(reference.mean()), float(reference.var())
    return Figures(
        rows=len(errors),
        rmse=rmse,
        mae=float(np.abs(errors).mean()),
        bias=float(errors.mean()),
        cv=rmse / mean if mean > 0 else None,
        r2=1 - rmse**2 / variance if np.ptp(reference) > 0 else None,
    )


def fit_interval(predicted: Floats, reference: Floats, margin: float = 1.0, whole_runs: bool = False) -> Interval:
    """From left-out errors: how they grow with the value, and then how far they reach.

    The growth is the likeliest for Laplace errors, whose heavy tails keep a few bad rows from deciding it. The errors'
    own quantile assumes nothing but rests on a handful of rows, and the Laplace quantile is the reverse: the reach is
    the geometric mean of the two. `whole_runs` of scans are enough to show that errors level off on the peak.
    """
    errors, largest = np.abs(predicted - reference), np.abs(reference).max() or 1
    # Over a tenfold range a laboratory's error always grows, even if these few batches happen not to show it.
    least = GROWTHS[0] if np.abs(reference).min() < largest / 10 else 0
    growths, level = np.append(least, GROWTHS) / largest, PLATEAU_LEVEL * largest
    shapes = [Interval(floor=1, relative=growth) for growth in growths]
    if whole_runs:
        shapes += [shape.but(plateau=Plateau(reach=reach, level=level)) for shape in shapes for reach in GROWTHS]
    widths = np.column_stack([shape.reach(predicted) for shape in shapes])
    best = int(((errors[:, None] / widths).mean(axis=0) * np.exp(np.log(widths).mean(axis=0))).argmin())
    scaled = errors / widths[:, best]
    return shapes[best].times(
        margin * sqrt(np.quantile(scaled, NEAR_COVERAGE).mean() * scaled.mean() * -log(1 - COVERAGE))
    )
