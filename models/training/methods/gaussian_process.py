"""The `gp` method: Gaussian processes that each view the spectrum differently, averaged by how well they explain it.

Compounds with nearly the same spectrum cannot be told apart by any linear equation at the noise of a real instrument.
But a column makes only certain mixtures, so a spectrum's shape says how much of it is product.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from models.inference.predictor import Kernel, Predictor, shape_of
from models.spectrum import Floats
from models.training.bands import FEWEST_PIXELS, band_noise, baselines, boxes, triangles
from models.training.calibration import Calibration, Fit, Indices, Mask
from models.training.methods.kriging import Design, evenly, solve
from models.training.metrics import correlation, rms
from models.training.options import Options

MOST_ANCHORS = 1200
NOISIEST = 8  # times the median band's noise; a band above it adds nothing, and is the first to saturate
MIXTURE_SCORES = 12
SHAPE_SCORES = 24
LEADING_SCORE = 2.5  # the other scores count this much more than the first, or all shapes would lie in one small patch
NEARLY_BLANK = 0.15  # the weakest spectrum against the typical one, for the rows to count as an elution
CONFIDENCE = 2.5  # rows are not independent, so the evidence counts as that of this many
LEAST_SHARE = 0.1  # under this a view is not worth its place in the model file


@dataclass(frozen=True, eq=False)
class _View:
    """Matrices from pixels, for the linear kernels and for the shape."""

    text: str
    linear: tuple[Floats, ...]
    projection: Floats
    metric: Floats
    proportional: bool = False
    bends: bool = True  # False leaves only the linear part


def fit_process(calibration: Calibration, options: Options) -> Fit:
    rows = evenly(len(calibration.values), MOST_ANCHORS)
    fits, surprises = zip(*(_fit(view, calibration, rows) for view in _views(calibration)), strict=True)
    return _average(fits, np.exp(CONFIDENCE * (min(surprises) - np.array(surprises))))


def proportional_weights(calibration: Calibration, rows: Mask) -> Floats | None:
    """A linear equation without intercept for some rows of an elution, whose compounds are learnt from all of them."""
    view = _mixture_view(calibration)
    if view is None:
        return None
    part = calibration.take(rows)
    fit, _ = _fit(replace(view, bends=False), part, evenly(len(part.values), MOST_ANCHORS))
    return fit.predictor.weights


def _average(fits: Sequence[Fit], merits: Floats) -> Fit:
    ranked: list[int] = np.argsort(-merits, kind="stable").tolist()
    kept = [place for place in ranked if merits[place] >= LEAST_SHARE * merits.sum()]
    if len(kept) == 1:
        return fits[kept[0]]
    parts = [(float(merits[place] / merits[kept].sum()), fits[place]) for place in kept]
    predictor = Predictor(
        intercept=sum(share * fit.predictor.intercept for share, fit in parts),
        weights=np.sum([share * np.asarray(fit.predictor.weights) for share, fit in parts], axis=0),
        kernels=tuple(
            Kernel(**dict(kernel, weights=share * kernel.weights))
            for share, fit in parts
            for kernel in fit.predictor.kernels
        ),
    )
    description = " + ".join(f"{share:.0%} ({fit.description})" for share, fit in parts)
    return Fit(predictor, description, np.sum([share * fit.left_out for share, fit in parts], axis=0))


def _fit(view: _View, calibration: Calibration, rows: Indices) -> tuple[Fit, float]:
    absorbance, values = calibration.absorbance[rows], calibration.values[rows]
    scores, ones = absorbance @ view.projection, np.ones(len(values))
    shape = shape_of(scores) @ view.metric
    if view.proportional:
        x_origin, y_origin, size, noise = np.zeros(len(calibration.axis)), 0.0, scores[:, 0], [ones, scores[:, 0] ** 2]
    else:
        x_origin, y_origin, size, noise = absorbance.mean(axis=0), values.mean(), ones, [ones]
    scale = _typical(values[:, None] - y_origin)
    maps = [bands / _typical((absorbance - x_origin) @ bands) for bands in view.linear]
    # The last feature of each set is a constant, where an intercept is wanted.
    linear = tuple(np.column_stack([(absorbance - x_origin) @ bands, ones * (not view.proportional)]) for bands in maps)
    design = Design(linear, shape, size * view.bends, np.array(noise), learn_metric=view.proportional)
    folds = calibration.take(rows).folds()
    posterior = solve(design, (values - y_origin) / scale, folds)
    weights = scale * sum(bands @ slopes[:-1] for bands, slopes in zip(maps, posterior.slopes, strict=True))
    kernel = Kernel(
        projection=view.projection,
        metric=view.metric @ posterior.metric,
        anchors=shape @ posterior.metric,
        weights=scale * posterior.weights,
        proportional=view.proportional,
    )
    intercept = y_origin - x_origin @ weights + scale * sum(slopes[-1] for slopes in posterior.slopes)
    predictor = Predictor(intercept=intercept, weights=weights, kernels=(kernel,))
    left_out = predictor.on(calibration.axis)(calibration.absorbance)  # rows that are no anchors were left out already
    left_out[rows] = y_origin + scale * posterior.left_out
    return Fit(predictor, f"Gaussian process on {view.text}", left_out), posterior.surprise + np.log(scale)


def _views(calibration: Calibration) -> Iterator[_View]:
    pixels = len(calibration.axis)
    by_noise, by_spread = (partial(scaled, calibration=calibration) for scaled in (_by_noise, _by_spread))
    fine, medium, coarse = (_quiet(triangles(pixels, count), calibration) for count in (100, 64, 50))
    if pixels < FEWEST_PIXELS:
        yield _shape_view("the variables", (fine, by_spread(fine)), by_spread(fine), calibration)
        return
    linear = (by_noise(medium),)
    yield _shape_view("curvature", (by_noise(fine), by_spread(fine)), by_noise(np.diff(coarse, 2)), calibration)
    yield _shape_view("slope", linear, by_spread(np.diff(coarse)), calibration, by_correlation=True)
    yield _shape_view("levelled shape", linear, _blind(by_spread(medium), np.ones((pixels, 1))), calibration)
    if mixture := _mixture_view(calibration):
        yield mixture


def _shape_view(
    text: str, linear: tuple[Floats, ...], bands: Floats, calibration: Calibration, by_correlation: bool = False
) -> _View:
    bands = bands / _typical(calibration.absorbance @ bands)
    x = calibration.absorbance @ bands
    directions = np.linalg.svd(x, full_matrices=False).Vh[:SHAPE_SCORES].T
    emphasis = np.abs(correlation(shape_of(x), calibration.values)) if by_correlation else np.ones(x.shape[1])
    metric = np.linalg.qr(directions * emphasis[:, None]).R.T
    shape = shape_of(x @ directions) @ metric
    return _View(text, linear, bands @ directions, metric / _typical(shape - shape.mean(axis=0)))


def _mixture_view(calibration: Calibration) -> _View | None:
    """A few compounds and no intercept: twice the spectrum means twice the product. Only for an elution."""
    absorbance, pixels = calibration.absorbance, len(calibration.axis)
    heights = (absorbance @ _quiet(triangles(pixels, 64), calibration)).std(axis=1)
    if pixels < FEWEST_PIXELS or heights.min() >= NEARLY_BLANK * rms(heights):
        return None
    bands = _blind(_by_noise(_quiet(boxes(pixels, 256), calibration), calibration), baselines(calibration.axis))
    x = absorbance @ bands
    smoothed = x[:, :-2] + 2 * x[:, 1:-1] + x[:, 2:]
    loadings = x.T @ np.linalg.svd(smoothed, full_matrices=False).U[:, :MIXTURE_SCORES]
    loadings /= np.linalg.norm(loadings, axis=0) + np.finfo(float).tiny
    # Noise frozen into each batch's blank also makes components, which would only tell the training batches apart.
    # Unlike a compound's, their loadings are rough: neighbouring bands do not agree.
    smoothness = (loadings[1:] * loadings[:-1]).sum(axis=0).clip(0)
    linear = bands @ loadings * smoothness**2
    linear /= _typical(absorbance @ linear[:, :1])
    projection = linear * LEADING_SCORE
    projection[:, 0] = linear[:, 0]
    return _View("the mixture's composition", (linear,), projection, np.eye(linear.shape[1]), True)


def _quiet(bands: Floats, calibration: Calibration) -> Floats:
    return bands[:, calibration.window(bands, NOISIEST)]


def _by_noise(bands: Floats, calibration: Calibration) -> Floats:
    return bands / band_noise(calibration.noise, bands)


def _by_spread(bands: Floats, calibration: Calibration) -> Floats:
    spread: Floats = (calibration.absorbance @ bands).std(axis=0)
    return bands / np.maximum(spread, band_noise(calibration.noise, bands))


def _blind(bands: Floats, shapes: Floats) -> Floats:
    """Bands that do not respond to the given shapes, a column each."""
    basis: Floats = np.linalg.qr(bands.T @ shapes).Q
    return bands - bands @ basis @ basis.T


def _typical(rows: Floats) -> float:
    """The root mean square length of the rows."""
    return float(np.sqrt(np.vdot(rows, rows) / len(rows))) or 1.0
