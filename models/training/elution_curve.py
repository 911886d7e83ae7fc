"""The concentration at every moment of the training batches, estimated from a few results and all of the scans.

Afterwards a whole batch is known, so this can use what a reading of one scan cannot: time. It is a Gaussian process
(Rasmussen and Williams 2006) in which a result is the curve's value at a moment, or its mean over a fraction. The curve
is the sum of

- a linear equation in the mixture's components, and a share of the spectrum's size that depends on its shape, both
  common to all batches;
- within each batch, another such equation, and a share that changes smoothly in time.

The peak rises and falls once. So beyond its feet the product dies away, unless the spectra there say otherwise.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from models.inference.predictor import likeness
from models.spectrum import Floats
from models.training.bands import boxes
from models.training.calibration import Indices, Mask
from models.training.components import typical
from models.training.methods.kriging import invert
from models.training.scans import Timed

# The logs of the variances, as far as they are known beforehand: of the four parts of the curve in the order above,
# of the spectrum's size itself, and of the laboratory's error at zero and in proportion. The top of the peak is 1.
USUAL_LOGS = np.array([-4.0, -3.0, -9.0, -6.0, 0.0, -12.0, -7.5])
MOST_ABOVE_USUAL = (8, 8, 8, 8, 4, 4, 2)
VAGUE = 0.5  # the prior precision of each
SHAPE_SCALE = 10.0  # in typical departures from the mean shape
TIME_SCALE = 0.3  # in widths of the peak
FAINT = 0.03  # of the strongest spectrum: a weaker one's shape is mostly noise

FOOT = 0.1  # of the top
HIGHEST_FOOT = 0.35  # a curve that turns up again above this has no foot
DIES_AWAY = 0.1  # in widths of the peak, to fall by a factor of e
SURELY_ZERO = 0.003  # of the top


@dataclass(frozen=True, eq=False)
class Observed:
    """Results, or what is assumed of the curve."""

    shares: Floats  # of each of the means, a row for each value
    values: Floats
    sizes: Floats  # to which the laboratory's error is proportional
    variances: Floats  # beyond the laboratory's

    def take(self, rows: Mask) -> "Observed":
        return Observed(self.shares[rows], self.values[rows], self.sizes[rows], self.variances[rows])


@dataclass(frozen=True, eq=False)
class Curve:
    """At each of the means."""

    values: Floats
    covariance: Floats
    laboratory: tuple[float, float]  # its error's variance at zero, and that in proportion to the value
    left_out: Floats  # for each result, what the others made of it
    left_out_deviations: Floats
    known: Mask  # where it rests on results, and not on a guess beyond them

    @cached_property
    def deviations(self) -> Floats:
        return np.sqrt(np.abs(self.covariance.diagonal()))

    @property
    def uncertainty(self) -> float:
        """Over all of it that is known."""
        return float(np.sqrt(np.mean(self.deviations[self.known] ** 2))) if self.known.any() else 0.0

    def laboratory_variance(self, values: Floats) -> Floats:
        return self.laboratory[0] + self.laboratory[1] * values**2


class Elutions:
    """The batches' mean spectra, and how alike any two of them are."""

    def __init__(self, means: Timed, components: Floats) -> None:
        self.means, scores = means, means.absorbance @ components
        scores /= scores[np.abs(scores[:, 0]).argmax(), 0]
        size, others = scores[:, 0], scores[:, 1:] / (typical(scores[:, 1:2]) if scores.shape[1] > 1 else 1)
        shape = others / np.hypot(size, FAINT)[:, None]
        shape *= typical(size[:, None]) / typical(shape * size[:, None])
        self.batches = [np.flatnonzero(means.batch == number) for number in dict.fromkeys(means.batch.tolist())]
        self.widths = np.empty(len(size))  # each mean's time, in widths of its batch's peak
        for rows in self.batches:
            time_min, height = means.time_min[rows], size[rows].clip(0)
            self.widths[rows] = time_min * height.max() / (np.trapezoid(height, time_min) or 1)
        sizes, linear, together = np.outer(size, size), others @ others.T, np.equal.outer(means.batch, means.batch)
        in_time = likeness(np.abs(np.subtract.outer(self.widths, self.widths)) / TIME_SCALE)
        in_shape = likeness(cdist(shape, shape) / SHAPE_SCALE)
        self.parts = np.array([linear, sizes * in_shape, together * linear, together * sizes * in_time, sizes])

    def curve(self, observed: Observed) -> Curve:
        """Known between each batch's first result and its last."""
        top = float(np.abs(observed.values).max()) or 1.0
        y, measured = observed.values / top, observed.variances == 0
        noises = [np.diag(measured * 1.0), np.diag(measured * (observed.sizes / top) ** 2)]
        parts = np.array([*(observed.shares @ self.parts @ observed.shares.T), *noises])
        assumed = np.diag(observed.variances / top**2)

        of_all, of_assumed = (_surprise(parts, assumed, y, rows) for rows in (np.ones_like(measured), ~measured))

        def cost(logs: Floats) -> tuple[float, Floats]:
            """Of the results, given what is assumed. The many assumed zeros would be best fitted by no peak at all."""
            whole, given = of_all(logs), (0.0, 0 * logs) if measured.all() else of_assumed(logs)
            pull = VAGUE * (logs - USUAL_LOGS)
            return whole[0] - given[0] + float(pull @ (logs - USUAL_LOGS)) / 2, whole[1] - given[1] + pull

        bounds = [(usual - 10, usual + most) for usual, most in zip(USUAL_LOGS, MOST_ABOVE_USUAL, strict=True)]
        variances = np.exp(minimize(cost, USUAL_LOGS, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-4).x)
        inverse, _ = invert(np.tensordot(variances, parts, 1) + assumed)
        prior = np.tensordot(variances[:-2], self.parts, 1)
        towards, weights = prior @ observed.shares.T, inverse @ y
        reached: Mask = np.any(observed.shares, axis=0)
        known = np.zeros(len(reached), dtype=bool)
        for rows in self.batches:
            known[rows] = np.maximum.accumulate(reached[rows]) & np.maximum.accumulate(reached[rows][::-1])[::-1]
        return Curve(
            values=top * towards @ weights,
            covariance=top**2 * (prior - towards @ inverse @ towards.T),
            laboratory=(top**2 * variances[-2], variances[-1]),
            left_out=top * (y - weights / inverse.diagonal())[measured],
            left_out_deviations=top / np.sqrt(inverse.diagonal()[measured]),
            known=known,
        )

    def product_curve(self, results: Observed) -> Curve:
        """With the product dying away to either side of each batch's peak."""
        first = self.curve(results)
        top, rows, bounds = results.values.max(), [], []
        for batch in (batch for batch in self.batches if first.known[batch].any()):
            inside = np.flatnonzero(first.known[batch])
            peak = inside[first.values[batch[inside]].argmax()]
            room = first.values[batch[peak]] * _share_that_fits(self.means.absorbance, batch[peak])
            for flank in batch[peak::-1], batch[peak:]:
                beyond = _beyond_the_foot(first, flank, room, top)
                if beyond.size:
                    distance = np.abs(self.widths[beyond[1:]] - self.widths[beyond[0]])
                    rows += beyond[1:].tolist()
                    bounds += (max(first.values[beyond[0]], 0) * np.exp(-distance / DIES_AWAY)).tolist()
        bound = np.array(bounds)
        assumed = Observed(np.eye(len(first.values))[rows], bound / 2, 0 * bound, bound**2 + (SURELY_ZERO * top) ** 2)
        both = Observed(*map(np.concatenate, zip(vars(results).values(), vars(assumed).values(), strict=True)))
        curve = self.curve(both)
        return replace(curve, values=curve.values.clip(0))


def _surprise(parts: Floats, assumed: Floats, y: Floats, rows: Mask) -> Callable[[Floats], tuple[float, Floats]]:
    """Equations 5.8 and 5.9 for some of the rows, as a function of the logs of the parts' variances."""
    parts, assumed, y = np.ascontiguousarray(parts[:, rows][:, :, rows]), assumed[rows][:, rows], y[rows]

    def at(logs: Floats) -> tuple[float, Floats]:
        inverse, half_log_determinant = invert(np.tensordot(np.exp(logs), parts, 1) + assumed)
        weights = inverse @ y
        gradient = np.exp(logs) * np.tensordot(parts, inverse - np.outer(weights, weights)) / 2
        return float(weights @ y / 2 + half_log_determinant), gradient

    return at


def _share_that_fits(absorbance: Floats, row: int) -> Floats:
    """The most of one spectrum that each can contain, since no compound absorbs less than nothing."""
    bands = absorbance @ boxes(absorbance.shape[1], 64)
    bands -= np.quantile(bands, 0.15, axis=1, keepdims=True)
    telling = bands[row] >= np.quantile(bands[row], 0.9) / 3
    return np.asarray((bands[:, telling] / np.maximum(bands[row, telling], np.finfo(float).eps)).min(axis=1))


def _beyond_the_foot(curve: Curve, flank: Indices, room: Floats, top: float) -> Indices:
    """A flank's foot and what lies past it, up to the valley before any feed or wash, which hold product too."""
    values, outer = curve.values[flank], int(curve.known[flank].sum()) - 1
    has_ended = (values < FOOT * values[0]) | (np.append(np.diff(values), 0) > 0) & (values < HIGHEST_FOOT * values[0])
    if not has_ended[outer:].any():
        return flank[:0]
    flank = flank[outer + has_ended[outer:].argmax() :]
    room, most = room[flank], np.abs(curve.values[flank]) + 2 * curve.deviations[flank]
    may_hold_product = np.minimum(room - np.minimum.accumulate(room), most) > 1.5 * FOOT * top
    return flank[: room[: may_hold_product.argmax()].argmin() + 1] if may_hold_product.any() else flank
