"""The `gp` method: Gaussian processes that each view the spectrum differently, averaged by how well they explain it.

Compounds with nearly the same spectrum cannot be told apart by any linear equation at the noise of a real instrument.
But a column makes only certain mixtures, so a spectrum's shape says how much of it is product.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from models.inference.predictor import Kernel, Predictor, shape_of
from models.spectrum import Floats
from models.training.bands import FEWEST_PIXELS, triangles
from models.training.calibration import Calibration, Fit, Indices
from models.training.components import blind, by_noise, by_spread, is_elution, mixture_components, quiet, typical
from models.training.methods.kriging import Design, evenly, solve
from models.training.metrics import correlation
from models.training.options import Options

MOST_ANCHORS = 1200
SHAPE_SCORES = 24
LEADING_SCORE = 2.5  # the other scores count this much more than the first, or all shapes would lie in one small patch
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


def fit_process(calibration: Calibration, options: Options) -> Fit:
    rows = evenly(len(calibration.values), MOST_ANCHORS)
    fits, surprises = zip(*(_fit(view, calibration, rows) for view in _views(calibration)), strict=True)
    return _average(fits, np.exp(CONFIDENCE * (min(surprises) - np.array(surprises))))


def fit_quickly(calibration: Calibration) -> Fit:
    """For screening. Held to the Beer-Lambert law, a fit cannot bend to take in a sample that was diluted wrongly."""
    view, rows = _mixture_view(calibration), evenly(len(calibration.values), MOST_ANCHORS)
    return _fit(view, calibration, rows, learn_metric=False)[0] if view else fit_process(calibration, Options())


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
            kernel.but(weights=share * kernel.weights) for share, fit in parts for kernel in fit.predictor.kernels
        ),
    )
    description = " + ".join(f"{share:.0%} ({fit.description})" for share, fit in parts)
    return Fit(predictor, description, np.sum([share * fit.left_out for share, fit in parts], axis=0))


def _fit(view: _View, calibration: Calibration, rows: Indices, learn_metric: bool = True) -> tuple[Fit, float]:
    absorbance, values = calibration.absorbance[rows], calibration.values[rows]
    scores, ones = absorbance @ view.projection, np.ones(len(values))
    shape = shape_of(scores) @ view.metric
    if view.proportional:
        x_origin, y_origin, size, noise = np.zeros(len(calibration.axis)), 0.0, scores[:, 0], [ones, scores[:, 0] ** 2]
    else:
        x_origin, y_origin, size, noise = absorbance.mean(axis=0), values.mean(), ones, [ones]
    scale = typical(values[:, None] - y_origin)
    maps = [bands / typical((absorbance - x_origin) @ bands) for bands in view.linear]
    # The last feature of each set is a constant, where an intercept is wanted.
    linear = tuple(np.column_stack([(absorbance - x_origin) @ bands, ones * (not view.proportional)]) for bands in maps)
    design = Design(linear, shape, size, np.array(noise), learn_metric=learn_metric and view.proportional)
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
    over_noise, over_spread = (partial(scaled, calibration=calibration) for scaled in (by_noise, by_spread))
    fine, medium, coarse = (quiet(triangles(pixels, count), calibration) for count in (100, 64, 50))
    if pixels < FEWEST_PIXELS:
        yield _shape_view("the variables", (fine, over_spread(fine)), over_spread(fine), calibration)
        return
    linear = (over_noise(medium),)
    yield _shape_view("curvature", (over_noise(fine), over_spread(fine)), over_noise(np.diff(coarse, 2)), calibration)
    yield _shape_view("slope", linear, over_spread(np.diff(coarse)), calibration, by_correlation=True)
    yield _shape_view("levelled shape", linear, blind(over_spread(medium), np.ones((pixels, 1))), calibration)
    if mixture := _mixture_view(calibration):
        yield mixture


def _shape_view(
    text: str, linear: tuple[Floats, ...], bands: Floats, calibration: Calibration, by_correlation: bool = False
) -> _View:
    bands = bands / typical(calibration.absorbance @ bands)
    x = calibration.absorbance @ bands
    directions = np.linalg.svd(x, full_matrices=False).Vh[:SHAPE_SCORES].T
    emphasis = np.abs(correlation(shape_of(x), calibration.values)) if by_correlation else np.ones(x.shape[1])
    metric = np.linalg.qr(directions * emphasis[:, None]).R.T
    shape = shape_of(x @ directions) @ metric
    return _View(text, linear, bands @ directions, metric / typical(shape - shape.mean(axis=0)))


def _mixture_view(calibration: Calibration) -> _View | None:
    """A few compounds and no intercept: twice the spectrum means twice the product. Only for an elution."""
    if not is_elution(calibration):
        return None
    linear = mixture_components(calibration)
    projection = linear * LEADING_SCORE
    projection[:, 0] = linear[:, 0]
    return _View("the mixture's composition", (linear,), projection, np.eye(linear.shape[1]), True)
