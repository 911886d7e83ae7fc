"""The recipe of Liu, Wang and Luo (2019), and their comparison of its variants, on the user's own batches."""

from itertools import product

import numpy as np

from models.inference.smoothing import smooth
from models.training.calibration import Calibration, Fit, Mask, split
from models.training.methods.stepwise import Candidates, stop_by_left_out_error
from models.training.metrics import figures_of
from models.training.options import Options
from models.training.results import PaperTrial

WINDOW_NM = (260, 380)
SPAN = 5
SPANS_COMPARED = (1, 5, 7)
MOST_STEPS = 60  # the paper's longest path ended with 42 terms


def fit_paper(calibration: Calibration, options: Options) -> Fit:
    """On an axis that lacks the paper's window, the whole axis serves."""
    span = SPAN if len(calibration.axis) > 2 * SPAN else 1
    return _least_sse(_candidates(calibration, _windows(calibration)[-1], span), calibration, options)


def compare_variants(calibration: Calibration, folds: list[Mask], options: Options) -> tuple[PaperTrial, ...]:
    """Window by smoothing by stopping rule, as in the paper's table 1, but scored on rows that chose nothing."""
    trials, y = [], calibration.values
    spans = [span for span in SPANS_COMPARED if span == 1 or len(calibration.axis) > 2 * span]
    for window, span in product(_windows(calibration), spans):
        everything = _candidates(calibration, window, span)
        by_p, by_sse = np.empty(len(y)), np.empty(len(y))
        for out in folds:
            by_p[out] = everything.path(~out, options, MOST_STEPS).predict(everything.x[out])[:, -1]
            part = Candidates(everything.positions, span, everything.x[~out], y[~out], everything.weights[~out])
            fit = _least_sse(part, calibration.take(~out), options)
            by_sse[out] = fit.predictor.on(calibration.axis)(calibration.absorbance[out])
        name = f"{everything.positions[0]:.0f} to {everything.positions[-1]:.0f}"
        terms_by_p = len(everything.path(np.ones(len(y), dtype=bool), options, MOST_STEPS).columns())
        terms_by_sse = len(_least_sse(everything, calibration, options).predictor.terms)
        trials.append(PaperTrial(name, span, "p-values", terms_by_p, figures_of(by_p, y)))
        trials.append(PaperTrial(name, span, "least left-out SSE", terms_by_sse, figures_of(by_sse, y)))
    return tuple(trials)


def _windows(calibration: Calibration) -> list[Mask]:
    """The whole axis, and then the paper's window if that is a part of it."""
    whole, own = np.ones(len(calibration.axis), dtype=bool), calibration.axis.clip(*WINDOW_NM) == calibration.axis
    return [whole, own] if own.any() and not own.all() else [whole]


def _candidates(calibration: Calibration, window: Mask, span: int) -> Candidates:
    x, y = smooth(calibration.absorbance, span)[:, window], calibration.values
    return Candidates(calibration.axis[window], span, x, y, np.ones(len(y)))


def _least_sse(candidates: Candidates, calibration: Calibration, options: Options) -> Fit:
    return stop_by_left_out_error(candidates, split(calibration.batch, fewest_batches=2), options, MOST_STEPS)
