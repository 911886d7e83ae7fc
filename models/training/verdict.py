"""What a training run comes to, in words for a chemist. The grade is as low as the gravest finding."""

from collections.abc import Iterator

import numpy as np

from models.errors import counted, listed
from models.evaluation.findings import Finding, Tone, Verdict, amount, gravest, gravest_first, tone_at
from models.evaluation.pairs import LARGE_ERROR, Pair, factor_between, on_agreement
from models.evaluation.scoring import on_cuts
from models.evaluation.screening import on_suspects
from models.inference.axis_shift import usual_shift_nm
from models.inference.mixture import NO_COURSE
from models.numerals import stated
from models.reading import SOLIDS
from models.training.calibration import Mask
from models.training.left_out import rows_of
from models.training.metrics import rms
from models.training.options import Method
from models.training.results import Grade, TargetResult, Training
from models.training.sampling_plan import sampling_advice
from models.training.validation import BATCHES_TO_BE_SURE, Validation

CLEARLY_BETTER = 0.85  # of the model's own error
LARGE_AT_LEVEL = 0.4  # the standard error at a cut level, as a share of that level
ODD_BATCH = 2.5  # times the median batch's error
LEAST_COVERAGE = 0.8
TOO_MANY_INVALID = 0.05
UNSURE_CURVE = 0.025  # of the range
UNSURE_PURITY = 0.12
OVER_PURE = 1.05  # more than a laboratory's error


def verdict_on(training: Training, validation: Validation) -> tuple[Grade, Verdict]:
    model, product = training.model, training.targets[0]
    findings = gravest_first(
        (
            *_on_error(training),
            *on_suspects(training.suspects),
            *_on_batches(training),
            *_on_curve(training, validation),
            *(found for cut in training.cuts if training.rules for found in on_cuts(training.rules, *cut)),
            *_on_other_targets(training),
            *_on_purity(training),
            *_on_instrument(training),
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
    share = product.validation.rmse / np.ptp(target.calibrated_range)
    low, error = (amount(value, product.unit) for value in (product.low_level, product.at_low_level.rmse))
    text = f"The error is {share:.1%} of the range. Up to {low}, the lowest third of the results, it is {error}."
    if share > LARGE_ERROR:
        text += _worst(training, product)
    yield Finding(tone_at(share / LARGE_ERROR), text)
    for level in dict.fromkeys((rules.start, rules.stop) if rules else ()):
        deviation = target.interval.reach(level) / 1.96
        text = f"At the cut level {stated(level)}, a reading's standard error is {amount(deviation, product.unit)}."
        yield Finding(tone_at(deviation / level / LARGE_AT_LEVEL), text)
    if product.test:
        text = f"On the test batches, held out altogether, the error is {amount(product.test.rmse, product.unit)}"
        r2 = "" if product.test.r2 is None else f", and R² is {product.test.r2:.2f}"
        yield Finding(tone_at(product.test.rmse / np.ptp(target.calibrated_range) / LARGE_ERROR), f"{text}{r2}.")
        yield from on_agreement(target, _pairs(product, training.is_test), "In the test batches")
    # Errors go together within a batch, so only a clear shortfall counts.
    if product.coverage < LEAST_COVERAGE - 0.5 / np.sqrt(product.scored.sum()):
        yield Finding(Tone.CAUTION, f"Only {product.coverage:.0%} of the results lie inside their 95 % interval.")


def _worst(training: Training, target: TargetResult) -> str:
    """Where to look first."""
    rows = np.flatnonzero(target.scored)
    furthest = rows[np.argsort(-np.abs(target.left_out - target.reference)[rows], kind="stable")[:3]].tolist()
    text = f" The furthest off are {listed(map(training.table.row_name, furthest))}."
    if len(target.by_batch) < 2:
        return text
    name = max(target.by_batch, key=lambda batch: target.by_batch[batch].rmse)
    rows = np.intersect1d(rows, training.table.batch_rows()[name])
    factor = factor_between(target.reference[rows], target.left_out[rows])
    return f"{text} The worst batch is {name}" + (f", which reads {factor:.2f} times its results." if factor else ".")


def _on_curve(training: Training, validation: Validation) -> Iterator[Finding]:
    """The error above is only that at the results, and they may have missed the hard part of the peak."""
    product, lesson, dataset = training.model.targets[0], validation.lesson, validation.dataset
    if not (lesson.curves and lesson.scans):
        return
    curve, means = lesson.curves[0], lesson.scans.means
    tops_min = np.full(len(dataset.names), np.nan)
    for number in np.unique(means.batch[curve.known]):
        own = (means.batch == number) & curve.known
        tops_min[number] = means.time_min[own][curve.values[own].argmax()]
    after_top_min = (dataset.spans_min - tops_min[dataset.batch, None])[validation.scored(0)]
    one_sided = not ((after_top_min < 0).any() and (after_top_min > 0).any())
    excess = curve.uncertainty / np.ptp(product.calibrated_range) / UNSURE_CURVE
    if one_sided or excess > 1:
        text = (
            "The results leave part of the peak unknown: between them the curve is uncertain by at least "
            f"{amount(curve.uncertainty, product.unit)}, so the real error is larger. Sample both flanks and the top."
        )
        yield Finding(Tone.BAD if excess > 2 else Tone.CAUTION, text)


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
    for target, result in zip(training.model.targets[1:], training.targets[1:], strict=True):
        text = f"The error in {target.name} is {amount(target.validation.rmse, target.unit)}"
        share = target.validation.rmse / np.ptp(target.calibrated_range)
        if target.has_skill and share <= 2 * LARGE_ERROR:
            yield _note(f"{text}.")
        else:
            yield Finding(
                Tone.CAUTION, f"{text}, which is {share:.0%} of its range: do not rely on it.{_worst(training, result)}"
            )


def _on_purity(training: Training) -> Iterator[Finding]:
    if not (reach := training.model.purity_reach):
        return
    product, solids = training.targets[0], next(target for target in training.targets if target.name == SOLIDS)
    pool = product.scored & solids.scored & (product.reference > product.low_level)
    if pool.any() and np.median(product.reference[pool] - solids.reference[pool] * OVER_PURE) > 0:
        yield Finding(Tone.BAD, f"{product.name} exceeds {SOLIDS} on the peak: check the columns and their units.")
    text = f"A pool's purity is good to {100 * reach:.1f} points either way, 19 times in 20."
    yield Finding(Tone.GOOD, text) if reach <= UNSURE_PURITY else Finding(Tone.CAUTION, text + _worst(training, solids))


def _on_instrument(training: Training) -> Iterator[Finding]:
    if len(units := training.model.provenance.instruments or ()) > 1:
        yield Finding(
            Tone.CAUTION, f"The spectra are from {len(units)} spectrometers, {listed(units)}: one may do better."
        )
    moved = {
        name: found.shift_nm
        for name, found in training.shifts.items()
        if found.is_beyond(usual_shift_nm(training.model.axis))
    }
    if name := max(moved, key=lambda name: abs(moved[name]), default=None):
        text = f"The axis of batch {name} is {moved[name]:+z.1f} nm from the others', which hides a later shift."
        yield Finding(Tone.CAUTION, f"{text} Use --drop {name}.")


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
    dataset, product, model = validation.dataset, training.targets[0], training.model
    if len(model.batches) >= BATCHES_TO_BE_SURE and not dataset.by_batch:
        text = "No whole batch could be left out, as some target would have too few results. That flatters the error."
        yield Finding(Tone.CAUTION, text)
    elif model.provisional:
        yield _note("Fewer than three batches cannot show how batches differ. Train again when you have a third.")
    if (named := rows_of(training.suspects, len(dataset.batch))).any():
        errors = (product.left_out - product.reference)[named | product.scored]
        error = amount(float(rms(errors[np.isfinite(errors)])), product.unit)
        yield _note(f"If what was left out is right, the error in {product.name} is {error}.")
    if dropped := validation.options.rulings.drop:
        yield _note(f"Dropped at your word: {listed(dropped)}.")
    yield from _on_scans(validation)
    if not model.course and not model.unfit_to_cut and dataset.table.time_min is not None:
        yield _note(NO_COURSE)
    if dataset.copies:
        pairs = [f"{copy} (of {original})" for copy, original in dataset.copies.items()]
        yield _note(f"Batches left out as copies: {listed(pairs)}.")
    if len(pixels := dataset.dropped_pixels):
        yield _note(f"Pixels left out for their gaps: {len(pixels)}, between {pixels[0]:g} and {pixels[-1]:g}.")


def _on_scans(validation: Validation) -> Iterator[Finding]:
    offered, lesson = validation.dataset.scans, validation.lesson
    if offered and lesson.scans and len(used := lesson.scans.singles.batch):
        taught = "the guard, the noise and the curve between the results" if lesson.curves else "the guard"
        share = 1 - len(used) / np.isin(offered.singles.batch, used).sum()
        faults = f", without the {share:.0%} that were unlike the rest" if share >= 0.005 else ""
        yield _note(f"The scans of {counted(len(np.unique(used)), 'batch')} taught {taught}{faults}.")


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
