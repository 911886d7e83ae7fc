"""One target's trial, turned into the numbers and words that its report shows."""

from dataclasses import astuple

import numpy as np

from models.inference.predictor import Predictor
from models.reading import Reading
from models.spectrum import Floats
from models.training.calibration import Fit
from models.training.dataset import Dataset
from models.training.metrics import correlation, figures_of
from models.training.results import MethodResult, PaperTrial, TargetResult
from models.training.validation import Trial

IN_THE_POOL = "; within the pool it is instead the product plus a linear equation for the impurities"
LOW_SHARE = 1 / 3  # of the calibrated range: the cuts are made down there


def summarise(
    dataset: Dataset,
    number: int,
    trial: Trial,
    fitted_readings: list[Reading],
    left_out_readings: list[Reading],
    paper_comparison: tuple[PaperTrial, ...],
) -> TargetResult:
    reference, calibration, rows = dataset.references[:, number], trial.calibration, trial.rows
    fitted = _estimates(fitted_readings, trial.name)[0]
    left_out, low, high = _estimates(left_out_readings, trial.name)
    tested = dataset.is_test & np.isfinite(reference) & np.isfinite(fitted)
    scored = rows | tested
    by_batch = {name: found[scored[found]] for name, found in dataset.table.batch_rows().items()}
    low_level = float(calibration.values.min() + LOW_SHARE * np.ptp(calibration.values))
    at_low_level = rows & (reference <= low_level)
    return TargetResult(
        name=trial.name,
        unit=trial.unit,
        equation=_equation(trial.name, trial.own.final) + (IN_THE_POOL if trial.own.final.predictor.impurities else ""),
        bands=_bands(trial.own.final.predictor, calibration.axis),
        correlation=correlation(calibration.absorbance, calibration.values),
        reference=reference,
        fitted=fitted,
        left_out=left_out,
        fit=figures_of(fitted[rows], reference[rows]),
        validation=figures_of(trial.own.left_out, calibration.values),
        test=figures_of(fitted[tested], reference[tested]) if tested.any() else None,
        by_batch={
            name: figures_of(left_out[found], reference[found]) for name, found in by_batch.items() if len(found)
        },
        low_level=low_level,
        at_low_level=figures_of(left_out[at_low_level], reference[at_low_level]),
        coverage=float(np.mean((low <= reference) & (reference <= high), where=scored)),
        methods=tuple(
            MethodResult(
                name, tried.final.description, figures_of(tried.left_out, calibration.values), tried.final.curve
            )
            for name, tried in trial.methods.items()
        ),
        paper_comparison=paper_comparison,
    )


def _estimates(readings: list[Reading], name: str) -> Floats:
    """Values, lower ends and upper ends."""
    missing = (np.nan,) * 3
    return np.array([astuple(reading.estimates[name]) if reading.estimates else missing for reading in readings]).T


def _equation(name: str, fit: Fit) -> str:
    predictor = fit.predictor
    if predictor.weights is not None:
        return f"{name} comes from the whole window: {fit.description}"
    terms = (
        f" {'-' if term.coefficient < 0 else '+'} {abs(term.coefficient):.6g} A({term.position:g})"
        for term in predictor.terms
    )
    smoothing = f", where A is absorbance smoothed over {fit.span} pixels" if fit.span > 1 and predictor.terms else ""
    return f"{name} = {predictor.intercept:.6g}{''.join(terms)}{smoothing}"


def _bands(predictor: Predictor, axis: Floats) -> tuple[tuple[float, float], ...]:
    """The middle half of each term's span, which carries most of its weight."""
    pixels = np.arange(len(axis))
    ends = (term.centre(axis) + np.array([-0.25, 0.25]) * max(term.span, 2) for term in predictor.terms)
    return tuple((low, high) for low, high in (np.interp(pair, pixels, axis).tolist() for pair in ends))
