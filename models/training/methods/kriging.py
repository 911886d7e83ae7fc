"""Gaussian process regression, tuned by its marginal likelihood (Rasmussen and Williams 2006, chapters 2 and 5).

The covariance of two rows is a weighted sum of linear kernels, plus size x size x Matérn(distance between shapes),
plus, for a row with itself, a weighted sum of noise variances.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from models.inference.predictor import distances, likeness
from models.spectrum import Floats
from models.training.calibration import Indices, Mask

TUNING_ROWS = 320  # each step of the search costs their cube, and a handful of settings needs no more
VAGUE = 0.02  # the prior precision of each log weight: enough to keep one that does not matter from wandering
STEADY = 80.0  # the prior precision of each entry of the metric about the identity


@dataclass(frozen=True, eq=False)
class Design:
    """What the process sees of each row, everything scaled to about 1."""

    linear: tuple[Floats, ...]
    shape: Floats
    size: Floats
    noise: Floats  # a row for each source of error: its variance in each row of the data
    learn_metric: bool

    def take(self, rows: Indices) -> "Design":
        linear = tuple(features[rows] for features in self.linear)
        return Design(linear, self.shape[rows], self.size[rows], self.noise[:, rows], self.learn_metric)


@dataclass(frozen=True, eq=False)
class Posterior:
    slopes: tuple[Floats, ...]  # for each set of linear features
    metric: Floats
    weights: Floats  # for each row as an anchor
    left_out: Floats
    surprise: float  # minus the log marginal likelihood, per row


def solve(design: Design, y: Floats, folds: list[Mask]) -> Posterior:
    rows = evenly(len(y), TUNING_ROWS)
    evidence = Evidence(design.take(rows), y[rows])
    bounds = [(-20, 16)] * len(evidence.start)
    best = minimize(evidence.cost, evidence.start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-5)
    whole = Evidence(design, y)
    linear, bend, metric, _ = whole.settings(best.x)
    inverse, _ = invert(whole.covariance(best.x)[0])
    weights = inverse @ y
    left_out = y.copy()
    for out in folds:  # equation 5.12, for a block of rows
        left_out[out] -= np.linalg.solve(inverse[np.ix_(out, out)], weights[out])
    slopes = tuple(share * weights @ features for share, features in zip(linear, design.linear, strict=True))
    return Posterior(slopes, metric, bend * weights * design.size, left_out, best.fun / len(rows))


def evenly(count: int, most: int) -> Indices:
    return np.arange(min(count, most)) * count // min(count, most)


def invert(covariance: Floats) -> tuple[Floats, float]:
    """The inverse and half the log determinant. The ridge is what rounding needs when rows repeat exactly."""
    ridge = 1e-15 * len(covariance) * covariance.trace()
    factor, _ = lapack.dpotrf(covariance + ridge * np.eye(len(covariance)), lower=1)
    lower, _ = lapack.dpotri(factor, lower=1)
    return lower + np.tril(lower, -1).T, float(np.log(factor.diagonal()).sum())


class Evidence:
    """A point is the logs of the linear, Matérn, distance and noise weights, then any change to the metric."""

    def __init__(self, design: Design, y: Floats) -> None:
        self.design, self.y = design, y
        self.grams = np.array([features @ features.T for features in design.linear])
        self.sizes = np.outer(design.size, design.size)
        logs = [*[0.0] * len(design.linear), -1.0, 0.0, *[-6.0] * len(design.noise)]
        entries = design.shape.shape[1] ** 2 if design.learn_metric else 0
        self.logs, self.start = len(logs), np.pad(logs, (0, entries))
        self.precision = np.repeat([VAGUE, STEADY], [len(logs), entries])

    def settings(self, point: Floats) -> tuple[Floats, float, Floats, Floats]:
        """The linear kernels' weights, the Matérn kernel's, the metric, and the noises' weights."""
        count, metric = len(self.grams), np.eye(self.design.shape.shape[1])
        if self.design.learn_metric:
            metric += point[self.logs :].reshape(metric.shape)
        weights = np.exp(point[: self.logs])
        return weights[:count], weights[count], metric * np.sqrt(weights[count + 1]), weights[count + 2 :]

    def covariance(self, point: Floats) -> tuple[Floats, Floats, Floats]:
        """The covariance, its Matérn part and the distances in that."""
        linear, bend, metric, noise = self.settings(point)
        places = self.design.shape @ metric
        distance = distances(places, places, np.vecdot(places, places))
        np.fill_diagonal(distance, 0)
        bent = bend * self.sizes * likeness(distance)
        return np.tensordot(linear, self.grams, 1) + bent + np.diag(noise @ self.design.noise), bent, distance

    def cost(self, point: Floats) -> tuple[float, Floats]:
        """Minus the log posterior (equation 5.8) and its gradient (5.9)."""
        linear, _, metric, noise = self.settings(point)
        covariance, bent, distance = self.covariance(point)
        inverse, half_log_determinant = invert(covariance)
        weights = inverse @ self.y
        by_covariance = (inverse - np.outer(weights, weights)) / 2
        by_squared_distance = by_covariance * bent / (-2 - 2 * distance)
        gradient = [
            linear * np.tensordot(self.grams, by_covariance),
            [np.vdot(by_covariance, bent), np.vdot(by_squared_distance, distance**2)],
            noise * (self.design.noise @ by_covariance.diagonal()),
        ]
        if self.design.learn_metric:
            places, scale = self.design.shape @ metric, np.exp(point[len(linear) + 1] / 2)
            by_place = 4 * (by_squared_distance.sum(axis=1)[:, None] * places - by_squared_distance @ places)
            gradient.append((scale * self.design.shape.T @ by_place).ravel())
        pull = self.precision * (point - self.start)
        cost = weights @ self.y / 2 + half_log_determinant + pull @ (point - self.start) / 2
        return float(cost), np.concatenate(gradient) + pull
