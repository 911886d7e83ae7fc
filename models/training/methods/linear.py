"""Regressions on the whole window at once: PLS, PCR and plain multiple regression, each sized by its PRESS curve.

Each gives the coefficients of every size from one pass over centred, unscaled data. A library's estimator would be
refitted for each size, which is where a grid search spends its time.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from scipy.linalg import eigh

from models.inference.predictor import Predictor
from models.spectrum import Floats
from models.training.bands import odd_span, smoothed_bands
from models.training.calibration import Calibration, ErrorCurve, Fit, Mask
from models.training.methods.stepwise import smoothing_text
from models.training.metrics import correlation, rms
from models.training.options import Options

MOST_COMPONENTS = 15
MANY_VECTORS = 150  # beyond this, finding only the eigenvectors that are wanted halves the time
SPAN_SHARES = (0.0, 0.02)
NOISIEST = 2  # times the median band's noise, for the quiet window
EXHAUSTED = 1e-20  # the share of the variation at which nothing is left to explain

Regression: TypeAlias = Callable[[Floats, Floats, int], Floats]
"""Centred x, centred y with the target in its first column, and a size: coefficients as columns by sizes."""


def pls(x: Floats, y: Floats, components: int) -> Floats:
    """PLS1, or PLS2 if y has several columns: the improved kernel algorithm 1 of Dayal and MacGregor (1997)."""
    covariance, floor = x.T @ y, EXHAUSTED * np.vdot(x, x)
    rotations, loadings, steps = np.zeros((3, x.shape[1], components))
    for component in range(components):
        weight = covariance[:, 0] if y.shape[1] == 1 else np.linalg.svd(covariance, full_matrices=False).U[:, 0]
        rotation = weight - rotations @ (weight @ loadings)
        scores = x @ rotation
        spread = scores @ scores
        if spread <= floor * (weight @ weight):
            break
        loading, slopes = scores @ x / spread, rotation @ covariance / spread
        covariance = covariance - np.outer(loading, slopes * spread)
        rotations[:, component], loadings[:, component], steps[:, component] = rotation, loading, rotation * slopes[0]
    return steps.cumsum(axis=1)


def pcr(x: Floats, y: Floats, components: int) -> Floats:
    wide = x.shape[1] > len(x)
    products = x @ x.T if wide else x.T @ x
    if (order := len(products)) > MANY_VECTORS:
        _, ascending = eigh(products, subset_by_index=(order - components, order - 1))
    else:
        _, ascending = np.linalg.eigh(products)
    vectors = ascending[:, ::-1][:, :components]
    directions = x.T @ vectors if wide else vectors
    scores = x @ directions
    spreads = (scores**2).sum(axis=0)
    spreads[spreads <= EXHAUSTED**0.5 * spreads[0]] = np.inf  # rounding, and no component
    steps: Floats = directions * (y[:, 0] @ scores) / spreads
    return steps.cumsum(axis=1)


def spaced_least_squares(x: Floats, y: Floats, sizes: int) -> Floats:
    """Ordinary least squares on 1, 2, ... evenly spaced columns."""
    coefficients = np.zeros((x.shape[1], sizes))
    for size in range(1, sizes + 1):
        columns = ((np.arange(size) + 0.5) * x.shape[1] / size).astype(int)
        coefficients[columns, size - 1] = np.linalg.lstsq(x[:, columns], y[:, 0])[0]
    return coefficients


def fit_pls(calibration: Calibration, options: Options) -> Fit:
    """With several targets PLS2 is tried as well, and kept for a target that it predicts better."""
    y, companions = calibration.values[:, None], calibration.companions
    fits = [_tune(pls, "components", calibration, y)]
    if companions.size and np.isfinite(companions).all() and np.ptp(companions, axis=0).all():
        joint = _tune(pls, "components", calibration, np.hstack([y, companions * y.std() / companions.std(axis=0)]))
        fits.append(replace(joint, description=f"PLS2, {joint.description}"))
    return min(fits, key=calibration.error_of)


def fit_pcr(calibration: Calibration, options: Options) -> Fit:
    return _tune(pcr, "components", calibration, calibration.values[:, None])


def fit_mlr(calibration: Calibration, options: Options) -> Fit:
    """A few variables all go in, as a textbook has it. A spectrum has too many, so it is sampled evenly."""
    y, variables = calibration.values[:, None], len(calibration.axis)
    if variables > min(MOST_COMPONENTS, len(y) - 2):
        return _tune(spaced_least_squares, "wavelengths", calibration, y)
    everything = _View(calibration.absorbance, np.eye(variables), 1, "all variables")
    fit = _fit_sizes(lambda x, y, _: np.linalg.pinv(x) @ y, "", everything, y, calibration.folds(), sizes=1)
    return replace(fit, description=f"all {variables} variables", curve=None)


def predict_sizes(regression: Regression, x: Floats, y: Floats, new: Floats, sizes: int) -> Floats:
    """Rows of `new` by sizes."""
    x_mean, y_mean = x.mean(axis=0), y.mean(axis=0)
    centred: Floats = (new - x_mean) @ regression(x - x_mean, y - y_mean, sizes)
    return centred + float(y_mean[0])


def cross_predict(regression: Regression, x: Floats, y: Floats, folds: list[Mask], sizes: int) -> Floats:
    """Rows by sizes, each row from the fit that left it out."""
    left_out = np.empty((len(y), sizes))
    for out in folds:
        left_out[out] = predict_sizes(regression, x[~out], y[~out], x[out], sizes)
    return left_out


@dataclass(frozen=True, eq=False)
class _View:
    x: Floats
    bands: Floats  # pixels by the columns of x
    span: int
    text: str


@lru_cache(maxsize=1)  # all three methods ask for the same in turn
def _views(calibration: Calibration) -> list[_View]:
    """Each smoothing of the whole axis, of its quiet part, and of the stretch that follows the target best."""
    axis, views = calibration.axis, []
    for span in dict.fromkeys(odd_span(share, len(axis)) for share in SPAN_SHARES):
        centres, bands = smoothed_bands(len(axis), span, most=1024 if span == 1 else 256)
        x, quiet = calibration.absorbance @ bands, calibration.window(bands, NOISIEST)
        strength = np.abs(correlation(x, calibration.values)) * quiet
        first, last = np.flatnonzero(strength >= strength.max() / 2)[[0, -1]]
        following = quiet & (centres >= centres[first]) & (centres <= centres[last])
        windows = {window.tobytes(): window for window in (np.ones_like(quiet), quiet, following) if window.any()}
        for window in windows.values():
            text = f"{axis[centres[window][0]]:g} to {axis[centres[window][-1]]:g}, {smoothing_text(span)}"
            views.append(_View(x[:, window], bands[:, window], span, text))
    return views


def _tune(regression: Regression, counted: str, calibration: Calibration, y: Floats) -> Fit:
    folds = calibration.folds()
    most = max(1, min(MOST_COMPONENTS, len(y) - max(out.sum() for out in folds) - 2))
    fits = (_fit_sizes(regression, counted, view, y, folds, min(most, view.x.shape[1])) for view in _views(calibration))
    return min(fits, key=calibration.error_of)


def _fit_sizes(regression: Regression, counted: str, view: _View, y: Floats, folds: list[Mask], sizes: int) -> Fit:
    left_out = cross_predict(regression, view.x, y, folds, sizes)
    errors = rms(left_out - y[:, :1])
    best = int(errors.argmin())
    x_mean, y_mean = view.x.mean(axis=0), y.mean(axis=0)
    coefficients = regression(view.x - x_mean, y - y_mean, sizes)
    fit_errors = rms((view.x - x_mean) @ coefficients + y_mean[0] - y[:, :1])
    chosen = coefficients[:, best]
    predictor = Predictor(intercept=y_mean[0] - x_mean @ chosen, weights=view.bands @ chosen)
    curve = ErrorCurve(counted, tuple(str(size + 1) for size in range(sizes)), fit_errors, errors, best)
    return Fit(predictor, f"{best + 1} {counted} from {view.text}", left_out[:, best], curve, view.span)
