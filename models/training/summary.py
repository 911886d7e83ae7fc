"""One target's trial, turned into the numbers and words that its report shows."""

from collections.abc import Mapping, Sequence

import numpy as np

from models.evaluation.screening import Suspect
from models.inference.model import Model
from models.inference.predictor import Predictor
from models.numerals import rounded
from models.spectrum import Floats
from models.training.calibration import Fit
from models.training.left_out import rows_of
from models.training.metrics import correlation, figures_of
from models.training.results import MethodResult, PaperTrial, TargetResult
from models.training.validation import Validation

IN_THE_POOL = "; within the pool it is instead the product plus a linear equation for the impurities"
LOW_SHARE = 1 / 3  # of the calibrated range: the cuts are made down there

TERM_DIGITS = 6  # the terms nearly cancel, so a sum by hand needs more digits than its result has


def summarise(
    validation: Validation,
    number: int,
    models: Mapping[int, Model],
    suspects: Sequence[Suspect],
    paper_comparison: tuple[PaperTrial, ...],
) -> TargetResult:
    dataset, target, fit = validation.dataset, models[-1].targets[number], validation.final.fit(number)
    reference, rows = dataset.references[:, number], validation.scored(number)
    fitted, left_out = validation.predicted(number, left_out=False), validation.left_out[number]
    tested = dataset.is_test & np.isfinite(reference + fitted) & ~rows_of(suspects, len(rows))
    scored = rows | tested
    by_batch = {name: found[scored[found]] for name, found in dataset.table.batch_rows().items()}
    reach = np.empty(len(rows))
    for fold, model in models.items():
        own = validation.fold_of_row == fold
        reach[own] = model.targets[number].interval.reach(left_out[own])
    low_level = float(reference[rows].min() + LOW_SHARE * np.ptp(reference[rows]))
    at_low_level = rows & (reference <= low_level)
    return TargetResult(
        name=target.name,
        unit=target.unit,
        equation=_equation(target.name, fit) + (IN_THE_POOL if fit.predictor.impurities else ""),
        bands=_bands(fit.predictor, dataset.table.axis),
        correlation=correlation(dataset.table.absorbance[rows], reference[rows]),
        reference=reference,
        fitted=fitted,
        left_out=left_out,
        scored=scored,
        fit=figures_of(fitted[rows], reference[rows]),
        validation=target.validation,
        test=figures_of(fitted[tested], reference[tested]) if tested.any() else None,
        by_batch={
            name: figures_of(left_out[found], reference[found]) for name, found in by_batch.items() if len(found)
        },
        low_level=low_level,
        at_low_level=figures_of(left_out[at_low_level], reference[at_low_level]),
        coverage=float(np.mean(np.abs(left_out - reference) <= reach, where=scored)),
        methods=tuple(
            MethodResult(
                method,
                tried.description,
                figures_of(validation.predicted(number, method)[rows], reference[rows]),
                tried.curve,
            )
            for method, tried in validation.final.fits[number].items()
        ),
        paper_comparison=paper_comparison,
    )


def _equation(name: str, fit: Fit) -> str:
    predictor = fit.predictor
    if predictor.weights is not None:
        return f"{name} comes from the whole window: {fit.description}"
    terms = (
        f" {'-' if term.coefficient < 0 else '+'} {rounded(abs(term.coefficient), TERM_DIGITS)} A({term.position:g})"
        for term in predictor.terms
    )
    smoothing = f", where A is absorbance smoothed over {fit.span} pixels" if fit.span > 1 and predictor.terms else ""
    return f"{name} = {rounded(predictor.intercept, TERM_DIGITS)}{''.join(terms)}{smoothing}"


def _bands(predictor: Predictor, axis: Floats) -> tuple[tuple[float, float], ...]:
    """The middle half of each term's span, which carries most of its weight."""
    pixels = np.arange(len(axis))
    ends = (term.centre(axis) + np.array([-0.25, 0.25]) * max(term.span, 2) for term in predictor.terms)
    return tuple((low, high) for low, high in (np.interp(pair, pixels, axis).tolist() for pair in ends))
