"""Two models on the same recorded batches: their errors against the laboratory, and their cuts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import fsum, sqrt

import numpy as np

from models.cut import CutRules
from models.evaluation.scoring import Run, score
from models.inference.model import Model
from models.spectrum import Floats

ALIKE = 0.9  # errors within a tenth of each other say nothing about which model is better


@dataclass(frozen=True)
class Side:
    """What one model made of one batch. What takes results or levels is None without them."""

    trained_on: bool
    invalid_scans: int
    rmse: float | None
    bias: float | None
    outcome: str | None = None
    collected_min: tuple[tuple[float, float | None], ...] = ()
    start_min: float | None = None
    stop_min: float | None = None
    pool_purity: float | None = None
    start_error_min: float | None = None
    stop_error_min: float | None = None
    label_yield: float | None = None
    label_purity: float | None = None


@dataclass(frozen=True)
class Compared:
    batch: str
    results: int
    old: Side
    new: Side


@dataclass(frozen=True)
class Preference:
    better: str | None  # "old", "new", or None where the batches cannot tell
    text: str


def compare_batch(models: Sequence[Model], runs: Sequence[Run], measured: Floats, rules: CutRules | None) -> Compared:
    """`measured` has a value or NaN for each scan. Both models answer for the same samples."""
    labelled = np.flatnonzero(np.isfinite(measured)).tolist()
    rows = [row for row in labelled if all(run.readings[row].product for run in runs)]
    # A scan that both distrust is most likely a bubble, whose error would drown all the others.
    rows = [row for row in rows if any(run.readings[row].valid for run in runs)] or rows
    old, new = (_side(model, run, rows, measured, rules) for model, run in zip(models, runs, strict=True))
    return Compared(runs[0].batch, len(rows), old, new)


def _side(model: Model, run: Run, rows: Sequence[int], measured: Floats, rules: CutRules | None) -> Side:
    errors = np.array([found.value - measured[row] for row in rows if (found := run.readings[row].product)])
    rmse, bias = (sqrt(np.mean(errors**2)), float(errors.mean())) if rows else (None, None)
    side = Side(run.batch in model.batches, sum(not reading.valid for reading in run.readings), rmse, bias)
    if rules is None:
        return side
    outcome = run.replay(rules)
    return replace(
        side,
        outcome=outcome.summary,
        collected_min=outcome.collected_min,
        start_min=outcome.start_min,
        stop_min=outcome.stop_min,
        pool_purity=outcome.pool.purity,
        **vars(score(rules, run, outcome)),
    )


def prefer(old: Model, new: Model, batches: Sequence[Compared]) -> Preference:
    """Only batches that neither model was trained on can tell which is better."""
    labelled = [batch for batch in batches if batch.results]
    fair = [batch for batch in labelled if not (batch.old.trained_on or batch.new.trained_on)]
    if not labelled:
        return Preference(None, "No batch has results from the laboratory, so nothing tells which model is better.")
    if not fair:
        left_out = " and ".join(f"{model.targets[0].validation.rmse:.3g}" for model in (old, new))
        return Preference(
            None,
            "Every batch with results trained one of the models, which flatters it: train with --test-batch to keep "
            f"one out. On their own left-out batches the old and the new model had an RMSE of {left_out}.",
        )
    count = sum(batch.results for batch in fair)
    before = sqrt(fsum(batch.results * (batch.old.rmse or 0) ** 2 for batch in fair) / count)
    after = sqrt(fsum(batch.results * (batch.new.rmse or 0) ** 2 for batch in fair) / count)
    better = "new" if after < ALIKE * before else "old" if before < ALIKE * after else None
    return Preference(
        better,
        f"{f'The {better} model is closer to the laboratory' if better else 'The models are about as close'}: "
        f"an RMSE of {before:.3g} (old) and {after:.3g} (new) over {count} results of the "
        f"{'one batch' if len(fair) == 1 else f'{len(fair)} batches'} that neither was trained on.",
    )
