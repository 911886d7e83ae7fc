"""What a training run comes to, in words for a chemist."""

from collections.abc import Iterator, Sequence

import numpy as np

from models.errors import listed
from models.inference.mixture import NO_COURSE
from models.inference.model import Model
from models.reading import Reading
from models.training.dataset import Dataset
from models.training.metrics import rms
from models.training.options import Method
from models.training.results import Grade, Suspect, TargetResult, Verdict

CLEARLY_BETTER = 0.85  # of the model's own error
TOO_MANY_INVALID = 0.05
ODD_BATCH = 2.5  # times the median batch's error


def verdict_on(
    model: Model, dataset: Dataset, targets: Sequence[TargetResult], left_out: list[Reading], suspects: list[Suspect]
) -> Verdict:
    product = targets[0]
    grade = Grade.NO_SKILL if model.unfit_to_cut else Grade.PROVISIONAL if model.provisional else Grade.SOUND
    unseen = "batches" if dataset.by_batch else "samples"
    error = f"{_amount(product.validation.rmse, product)} (RMSE) on {unseen} that the model had not seen"
    headline = {
        Grade.SOUND: f"Sound: the error in {product.name} is {error}.",
        Grade.PROVISIONAL: f"Provisional: the error in {product.name} is {error}.",
        Grade.NO_SKILL: f"No skill: the error in {product.name} is {error}, which is little better than guessing.",
    }[grade]
    remarks = (
        *_on_trust(grade, product),
        *([] if model.course or model.unfit_to_cut or dataset.table.time_min is None else [NO_COURSE]),
        *_on_methods(product),
        *_on_other_targets(model, targets),
        *_on_data(dataset, product, left_out, suspects),
    )
    return Verdict(grade, headline, remarks)


def scheme_of(dataset: Dataset) -> str:
    batches = len(dataset.batch_names(dataset.usable))
    if not dataset.by_batch:
        left_out = f"With no whole batch to spare, the rows were left out in {len(dataset.folds)} groups"
    elif batches > len(dataset.folds):
        left_out = f"The {batches} batches were left out in {len(dataset.folds)} groups"
    else:
        left_out = f"Each of the {batches} batches was left out in turn"
    return f"{left_out}. Window, smoothing and size were chosen afresh each time, without the rows left out."


def _amount(value: float, target: TargetResult) -> str:
    return f"{value:.3g} {target.unit}".strip()


def _on_trust(grade: Grade, product: TargetResult) -> Iterator[str]:
    if grade == Grade.NO_SKILL:
        yield "`elucut run` will not cut with this model. Check that each result belongs to its spectrum."
        return
    if grade == Grade.PROVISIONAL:
        yield "Fewer than three batches cannot show how batches differ. Train again when you have a third."
    low, error = (_amount(value, product) for value in (product.low_level, product.at_low_level.rmse))
    yield f"Up to {low}, the lowest third of the range, the error is {error}."
    if product.test:
        yield f"On the test batches, held out altogether, the error is {_amount(product.test.rmse, product)}."


def _on_methods(product: TargetResult) -> Iterator[str]:
    own, *others = product.methods
    best = min(others, key=lambda result: (result.left_out.rmse, result.method != Method.AUTO))
    if best.left_out.rmse < CLEARLY_BETTER * own.left_out.rmse and (best.left_out.r2 or 0) > 0.5:
        error = _amount(best.left_out.rmse, product)
        yield f"--method {best.method} would do clearly better, with an error of {error}."


def _on_other_targets(model: Model, targets: Sequence[TargetResult]) -> Iterator[str]:
    for stored, target in zip(model.targets[1:], targets[1:], strict=True):
        doubt = "" if stored.has_skill else ", which shows no skill: do not rely on it"
        yield f"The error in {target.name} is {_amount(target.validation.rmse, target)}{doubt}."


def _on_data(
    dataset: Dataset, product: TargetResult, left_out: list[Reading], suspects: list[Suspect]
) -> Iterator[str]:
    named = {suspect.row for suspect in suspects}
    if named:
        errors = (product.left_out - product.reference)[dataset.training]
        counted = _amount(float(rms(errors[np.isfinite(errors)])), product)
        yield f"Suspect rows left out: {len(named)}. If they are right, the error in {product.name} is {counted}."
    worst = max(product.by_batch, key=lambda batch: product.by_batch[batch].rmse)
    if product.by_batch[worst].rmse > ODD_BATCH * np.median([figures.rmse for figures in product.by_batch.values()]):
        yield f"Batch {worst} is predicted far worse than most, to {_amount(product.by_batch[worst].rmse, product)}."
    unusual = [row for row, reading in enumerate(left_out) if not reading.valid and row not in named]
    if (share := len(unusual) / len(left_out)) > TOO_MANY_INVALID:
        yield f"{share:.0%} of the left-out spectra were not recognised, so expect invalid readings in new batches."
    elif unusual:
        names = listed([dataset.table.row_name(row) for row in unusual])
        yield f"Unusual spectra, which were kept although the other rows' guard does not know them: {names}."
    if dataset.copies:
        pairs = [f"{copy} (of {original})" for copy, original in dataset.copies.items()]
        yield f"Batches left out as copies: {listed(pairs)}."
    if len(dropped := dataset.dropped_pixels):
        yield f"Pixels left out for their gaps: {len(dropped)}, between {dropped[0]:g} and {dropped[-1]:g}."
