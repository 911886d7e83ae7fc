"""What a training run comes to, in words for a chemist. The grade is as low as the gravest finding."""

from collections.abc import Iterator

import numpy as np

from models.errors import listed
from models.evaluation.findings import Finding, Tone, Verdict, amount, gravest, gravest_first, tone_at
from models.evaluation.pairs import LARGE_ERROR, Pair, on_agreement
from models.evaluation.scoring import on_cuts
from models.evaluation.screening import on_suspects
from models.inference.mixture import NO_COURSE
from models.training.calibration import Mask
from models.training.left_out import rows_of
from models.training.metrics import rms
from models.training.options import Method
from models.training.results import Grade, TargetResult, Training
from models.training.sampling_plan import sampling_advice
from models.training.validation import Validation

CLEARLY_BETTER = 0.85  # of the model's own error
LARGE_AT_LEVEL = 0.4  # the standard error at a cut level, as a share of that level
ODD_BATCH = 2.5  # times the median batch's error
LEAST_COVERAGE = 0.8
TOO_MANY_INVALID = 0.05


def verdict_on(training: Training, validation: Validation) -> tuple[Grade, Verdict]:
    model, product = training.model, training.targets[0]
    findings = gravest_first(
        (
            *_on_error(training),
            *on_suspects(training.suspects),
            *_on_batches(training),
            *(found for cut in training.cuts if training.rules for found in on_cuts(training.rules, *cut)),
            *_on_other_targets(training),
            *_on_guard(training),
            *_on_data(training, validation),
            *_advice(training, validation),
        )
    )
    grades = {Tone.GOOD: Grade.PROVISIONAL if model.provisional else Grade.SOUND, Tone.CAUTION: Grade.DOUBTFUL}
    grade = Grade.NO_SKILL if model.unfit_to_cut else grades.get(gravest(findings), Grade.POOR)
    unseen = "batches" if validation.dataset.by_batch else "samples"
    error = f"{amount(product.validation.rmse, product.unit)} (RMSE) on {unseen} that the model had not seen"
    ending = {
        Grade.DOUBTFUL: ", but something needs checking",
        Grade.POOR: ", and the model should not be used as it is",
        Grade.NO_SKILL: ", which is little better than guessing",
    }.get(grade, "")
    return grade, Verdict(
        grade.tone, f"{grade.capitalize()}: the error in {product.name} is {error}{ending}.", findings
    )


def scheme_of(validation: Validation) -> str:
    dataset = validation.dataset
    batches = len(dataset.batch_names(dataset.usable))
    if not dataset.by_batch:
        left_out = f"With no whole batch to spare, the results were left out in {len(dataset.folds)} groups"
    elif batches > len(dataset.folds):
        left_out = f"The {batches} batches were left out in {len(dataset.folds)} groups"
    else:
        left_out = f"Each of the {batches} batches was left out in turn"
    scans = ", scans and all" if dataset.by_batch and dataset.scans else ""
    return f"{left_out}{scans}. Screening, window, smoothing and size were settled afresh each time, from the rest."


def _note(text: str) -> Finding:
    return Finding(Tone.GOOD, text)


def _on_error(training: Training) -> Iterator[Finding]:
    model, product, rules = training.model, training.targets[0], training.rules
    target = model.targets[0]
    if model.unfit_to_cut:
        yield Finding(
            Tone.BAD, "`elucut run` will not cut with this model. Check that each result belongs to its spectrum."
        )
        return
    if model.provisional:
        yield _note("Fewer than three batches cannot show how batches differ. Train again when you have a third.")
    share = product.validation.rmse / np.ptp(target.calibrated_range)
    low, error = (amount(value, product.unit) for value in (product.low_level, product.at_low_level.rmse))
    text = f"The error is {share:.1%} of the range. Up to {low}, the lowest third of the range, it is {error}."
    yield Finding(tone_at(share / LARGE_ERROR), text)
    for level in dict.fromkeys((rules.start, rules.stop) if rules else ()):
        deviation = target.interval.reach(level) / 1.96
        text = f"At the cut level {level:g}, a reading's standard error is {amount(deviation, product.unit)}."
        yield Finding(tone_at(deviation / level / LARGE_AT_LEVEL), text)
    if product.test:
        text = f"On the test batches, held out altogether, the error is {amount(product.test.rmse, product.unit)}"
        r2 = "" if product.test.r2 is None else f", and R² is {product.test.r2:.2f}"
        yield Finding(tone_at(product.test.rmse / np.ptp(target.calibrated_range) / LARGE_ERROR), f"{text}{r2}.")
        yield from on_agreement(target, _pairs(product, training.is_test), "In the test batches")
    # Errors go together within a batch, so only a clear shortfall counts.
    if product.coverage < LEAST_COVERAGE - 0.5 / np.sqrt(product.scored.sum()):
        yield Finding(Tone.CAUTION, f"Only {product.coverage:.0%} of the results lie inside their 95 % interval.")


def _pairs(target: TargetResult, rows: Mask) -> list[Pair]:
    scored = np.flatnonzero(rows & target.scored)
    return [Pair("", 0, target.reference[row], target.left_out[row]) for row in scored]


def _on_batches(training: Training) -> Iterator[Finding]:
    product, target = training.targets[0], training.model.targets[0]
    usual = np.median([figures.rmse for figures in product.by_batch.values()])
    for name, rows in training.table.batch_rows().items() if len(product.by_batch) > 1 else ():
        pairs = _pairs(product, np.isin(np.arange(len(product.scored)), rows))
        for found in on_agreement(target, pairs, f"In batch {name}"):
            if found.tone is Tone.BAD or product.by_batch[name].rmse > ODD_BATCH * usual:
                yield found
    if training.clusters and training.clusters.odd:
        yield Finding(Tone.CAUTION, f"Batch {training.clusters.odd} {training.clusters.reason}.")


def _on_other_targets(training: Training) -> Iterator[Finding]:
    for target in training.model.targets[1:]:
        text = f"The error in {target.name} is {amount(target.validation.rmse, target.unit)}"
        share = target.validation.rmse / np.ptp(target.calibrated_range)
        if target.has_skill and share <= 2 * LARGE_ERROR:
            yield _note(f"{text}.")
        else:
            yield Finding(Tone.CAUTION, f"{text}, which is {share:.0%} of its range: do not rely on it.")
    if reach := training.model.purity_reach:
        yield _note(f"A pool's purity is good to {100 * reach:.1f} points either way, 19 times in 20.")


def _on_guard(training: Training) -> Iterator[Finding]:
    named = rows_of(training.suspects, len(training.table))
    unusual = [row for row, reading in enumerate(training.left_out_readings) if not (reading.valid or named[row])]
    if len(unusual) > 1 and (share := len(unusual) / len(named)) > TOO_MANY_INVALID:
        text = f"{share:.0%} of the left-out spectra were not recognised, so expect invalid readings in new batches."
        yield Finding(Tone.CAUTION, text)
    elif unusual:
        names = listed(map(training.table.row_name, unusual))
        yield _note(f"Unusual spectra, which were kept although the other rows' guard does not know them: {names}.")


def _on_data(training: Training, validation: Validation) -> Iterator[Finding]:
    dataset, product, lesson = validation.dataset, training.targets[0], validation.lesson
    if training.suspects:
        errors = (product.left_out - product.reference)[rows_of(training.suspects, len(dataset.batch)) | product.scored]
        counted = amount(float(rms(errors[np.isfinite(errors)])), product.unit)
        yield _note(f"If what was left out is right, the error in {product.name} is {counted}.")
    if dataset.scans and lesson.scans:
        taught = "the guard, the noise and the curve between the results" if lesson.curves else "the guard"
        offered = dataset.scans.singles.batch[np.isin(dataset.scans.singles.batch, lesson.scans.singles.batch)]
        faults = (
            f", without the {share:.0%} that were unlike the rest"
            if (share := 1 - len(lesson.scans.singles.batch) / len(offered)) >= 0.005
            else ""
        )
        yield _note(f"The scans of {len(np.unique(offered))} batches taught {taught}{faults}.")
    if not training.model.course and not training.model.unfit_to_cut and dataset.table.time_min is not None:
        yield _note(NO_COURSE)
    if len(units := training.model.provenance.instruments or ()) > 1:
        yield Finding(
            Tone.CAUTION, f"The spectra are from {len(units)} spectrometers, {listed(units)}: one may do better."
        )
    if dataset.copies:
        pairs = [f"{copy} (of {original})" for copy, original in dataset.copies.items()]
        yield _note(f"Batches left out as copies: {listed(pairs)}.")
    if len(dropped := dataset.dropped_pixels):
        yield _note(f"Pixels left out for their gaps: {len(dropped)}, between {dropped[0]:g} and {dropped[-1]:g}.")


def _advice(training: Training, validation: Validation) -> Iterator[Finding]:
    model, (own, *others) = training.model, training.targets[0].methods
    best = min(others, key=lambda result: (result.left_out.rmse, result.method != Method.AUTO))
    if best.left_out.rmse < CLEARLY_BETTER * own.left_out.rmse and (best.left_out.r2 or 0) > 0.5:
        error = amount(best.left_out.rmse, model.targets[0].unit)
        yield _note(f"--method {best.method} would do clearly better, with an error of {error}.")
    if model.sampling_points and not model.unfit_to_cut:
        errors = validation.checks.predicted[:, 0] - validation.checks.reference[:, 0]
        overall = float(rms(errors[np.isfinite(errors)]))
        yield sampling_advice(validation.lesson, model.targets[0], model.sampling_points, overall)
