"""Short equations by stepwise selection, and the default method, which chooses their window and smoothing too."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from models.inference.predictor import Predictor, Term
from models.spectrum import Floats
from models.training.bands import FEWEST_PIXELS, baselines, odd_span, smoothed_bands
from models.training.calibration import Calibration, ErrorCurve, Fit, Mask
from models.training.metrics import rms
from models.training.options import Options
from models.training.selection import Direction, Path, stepwise

MOST_STEPS = 12  # a longer equation is no longer one to read
SPAN_SHARES = (0.045, 0.015, 0.09)  # of the axis; the first is the usual choice
NOISIEST = 5  # times the median band's noise: the window is what lies under it
NOISE_MARGIN = 1.5
BASELINE_DRIFT = np.array([0.04, 0.08])  # flat and scatter, as shares of the widest spread of any band
# Left-out errors from a few batches are themselves uncertain, so only a clear gain overrules the usual choice.
CLEARLY_BETTER = 1.05
CLEARLY_WORSE = 1.2
BARE_DEPARTURES = 6  # among so many candidates, luck alone gives a low error


@dataclass(frozen=True, eq=False)
class Candidates:
    """The smoothed pixels among which an equation is sought."""

    positions: Floats
    span: int
    x: Floats
    y: Floats
    weights: Floats
    disturbances: Floats | None = None  # each row is a change of the spectrum that should not change the result

    def path(self, rows: Mask, options: Options, most_steps: int) -> Path:
        x, y, weights = self.x[rows], self.y[rows], self.weights[rows]
        if self.disturbances is not None:
            # The mean spectrum, disturbed both ways, joins the data with the mean result. That is a ridge penalty on
            # the equation's response to each disturbance, in a form that the F tests take into account.
            total, count = weights.sum(), 2 * len(self.disturbances)
            x_mean, y_mean = weights @ x / total, weights @ y / total
            x = np.vstack([x, x_mean + self.disturbances, x_mean - self.disturbances])
            y, weights = np.append(y, [y_mean] * count), np.append(weights, [total / 2] * count)
        return stepwise(
            x,
            y,
            weights=weights,
            direction=options.direction,
            p_enter=options.p_enter,
            p_remove=options.p_remove,
            max_steps=None if options.direction == Direction.BACKWARD else most_steps,
        )

    def predictor(self, path: Path, step: int) -> Predictor:
        terms = tuple(
            Term(coefficient=path.coefficients[step, column], position=self.positions[column], span=self.span)
            for column in path.columns(step)
        )
        return Predictor(intercept=path.intercepts[step], terms=terms)


def stop_by_left_out_error(
    candidates: Candidates, folds: list[Mask], options: Options, most_steps: int, tolerance: float = 1.0
) -> Fit:
    """The last equation on the path whose left-out error is within `tolerance` times the least."""
    x, y = candidates.x, candidates.y
    path = candidates.path(np.ones(len(y), dtype=bool), options, most_steps)
    steps = np.arange(len(path.sse))
    left_out = np.empty((len(y), len(steps)))
    for out in folds:
        predicted = candidates.path(~out, options, most_steps).predict(x[out])
        last = predicted.shape[1] - 1
        # Backward paths start from different sizes, so they are lined up at their ends.
        shift = last - steps[-1] if options.direction == Direction.BACKWARD else 0
        left_out[out] = predicted[:, (steps + shift).clip(0, last)]
    errors = rms(left_out - y[:, None])
    chosen = int(errors.argmin() if tolerance == 1 else np.flatnonzero(errors <= tolerance * errors.min())[-1])
    moves = [f"{'add' if step.added else 'remove'} {candidates.positions[step.column]:g}" for step in path.steps]
    curve = ErrorCurve("step", ("start", *moves), rms(path.predict(x) - y[:, None]), errors, chosen)
    predictor = candidates.predictor(path, chosen)
    window = f"{candidates.positions[0]:g} to {candidates.positions[-1]:g}"
    description = f"{len(predictor.terms)} terms from {window}, {smoothing_text(candidates.span)}"
    return Fit(predictor, description, left_out[:, chosen], curve, candidates.span)


def smoothing_text(span: int) -> str:
    return f"smoothed over {span} pixels" if span > 1 else "not smoothed"


def fit_stepwise(calibration: Calibration, options: Options) -> Fit:
    folds = calibration.folds()
    scored = []
    for candidates, departures, remark in _recipes(calibration):
        fit = stop_by_left_out_error(candidates, folds, options, MOST_STEPS, CLEARLY_WORSE)
        error = calibration.error_of(fit) * CLEARLY_BETTER**departures
        scored.append((error, replace(fit, description=fit.description + remark)))
    return min(scored, key=lambda pair: pair[0])[1]


def _recipes(calibration: Calibration) -> Iterator[tuple[Candidates, int, str]]:
    """Each set of candidates, how far it departs from the usual choice, and what to say of it."""
    axis, y = calibration.axis, calibration.values
    # Bare pixels, for separate variables and for lines so sharp that they pass for noise.
    yield Candidates(axis, 1, calibration.absorbance, y, np.ones(len(y))), BARE_DEPARTURES, ""
    if len(axis) < FEWEST_PIXELS:
        return
    weights = 1 / (1 + (y / (np.abs(y).max() or 1)) ** 2)  # errors grow with concentration
    for place, span in enumerate(dict.fromkeys(odd_span(share, len(axis)) for share in SPAN_SHARES)):
        centres, bands = smoothed_bands(len(axis), span, most=256)
        window = calibration.window(bands, NOISIEST)
        positions, bands = axis[centres[window]], bands[:, window]
        x = calibration.absorbance @ bands
        # Overlapping bands share noise. The rows of R in a QR factorisation have just that covariance.
        noise = np.linalg.qr(bands * calibration.noise[:, None]).R * NOISE_MARGIN
        drift = (baselines(axis) * BASELINE_DRIFT).T @ bands * x.std(axis=0).max()
        steadied = Candidates(positions, span, x, y, weights, np.vstack([noise, drift]))
        yield steadied, min(place, 1), ", steadied against baseline drift"
        # Where turbidity is what is measured, the baseline must not be ignored.
        yield replace(steadied, disturbances=noise), min(place, 1) + 1, ""
