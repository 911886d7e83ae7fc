"""A model carried over to another spectrometer, or to a response that has drifted, by one bridging batch.

Only the transfer is fitted. All else stays the old model's, as a handful of results could only spoil it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np

from models.cut import CutRules
from models.errors import InputError
from models.evaluation.findings import Finding, Tone, Verdict, amount, gravest, gravest_first, tone_at
from models.evaluation.judgement import USUAL_LEVEL, judge
from models.evaluation.pairs import LARGE_ERROR
from models.evaluation.screening import Suspect, on_suspects, stray_rows
from models.inference.fingerprints import take_fingerprints
from models.inference.model import VERSION, Model, Provenance, Target
from models.inference.predict import read_table
from models.inference.transfer import Adjustment
from models.spectrum import Floats, SpectraTable, Study
from models.training.calibration import split
from models.training.left_out import rows_of
from models.training.methods.kriging import evenly
from models.training.metrics import rms
from models.training.options import Options
from models.training.transfer import NEAR_ZERO, Correction, fit_correction, fit_shift, predicted
from models.training.validation import LEAST_R2

MOST_SCANS = 200
MOST_UNCOVERED = 0.03  # of the model's axis, at either end
HIGH_ENOUGH = 0.25  # of the calibrated top
FEWEST_RESULTS = 3  # to check one another
LEAST_WIDENING = 1.2  # the bridging batch's own errors pass to every later one, and it cannot show them
WIDENING_UNCHECKED = 2.0
PLAUSIBLE_GAIN = 1.25
MANY_INVALID = 0.15


@dataclass(frozen=True, eq=False)
class Adaptation:
    old: Model
    model: Model
    results: SpectraTable
    measured: Floats  # rows by targets, without the suspects
    before: Floats  # as the old model reads them
    left_out: Floats  # as the new one does, when adapted without each
    scans: SpectraTable
    verdict: Verdict


def adapt(old: Model, study: Study, options: Options, later: SpectraTable | None = None) -> Adaptation:
    """Of the options, only the rulings, the instrument and the sources count. The study may have no results.

    `later` is a batch that has run since, which the new model should fit too.
    """
    everything = study.scans or study.results
    _check_can_adapt(old, everything)
    base, scans = _as_trained(old), everything.take(evenly(len(everything), MOST_SCANS))
    shifted = fit_shift(base, scans)
    results, measured = _usable_results(base.but(transfer=shifted), study.results, options)
    telling = measured if _tell_the_response(base, measured) else np.full_like(measured, np.nan)

    def adapted(values: Floats, widenings: Sequence[float] = (1.0,) * len(base.targets)) -> Model:
        return _adjusted(base, fit_correction(base, shifted, scans, results, values), widenings)

    suspects = _suspects(adapted(telling), results, telling, options)
    slips = rows_of(suspects, len(results))
    measured[slips] = telling[slips] = np.nan
    left_out, count = np.full_like(measured, np.nan), int(np.isfinite(telling).any(axis=1).sum())
    batch = np.unique(results.batch or np.zeros(len(results)), return_inverse=True)[1]
    for out in split(batch, fewest_batches=3) if count >= FEWEST_RESULTS else ():
        left_out[out] = predicted(adapted(np.where(out[:, None], np.nan, telling)), results)[out]
    model = adapted(telling, list(map(_widening, base.targets, telling.T, left_out.T)))
    model = model.but(provenance=_provenance(old, scans, options))
    findings = gravest_first(
        [*_findings(base, model, scans, count, len(results)), *on_suspects(suspects), *_on_later(model, later)]
    )
    before = predicted(old.but(transfer=old.transfer or shifted.but(shift_nm=0)), results)
    verdict = Verdict(gravest(findings), _headline(base, model, gravest(findings)), findings)
    return Adaptation(old, model, results, measured, before, left_out, scans, verdict)


def _usable_results(shifted: Model, results: SpectraTable, options: Options) -> tuple[SpectraTable, Floats]:
    """And their values, in rows by targets."""
    options.rulings.insist_on(options.rulings.found_in(results))
    nothing = np.full(len(results), np.nan)
    measured = np.column_stack([results.references.get(target.name, nothing) for target in shifted.targets])
    with np.errstate(invalid="ignore"):
        whole = np.isfinite(predicted(shifted, results)).all(axis=1)
    rows = np.flatnonzero(whole & ~options.rulings.dropped(results) & np.isfinite(measured).any(axis=1))
    return results.take(rows), measured[rows]


def _tell_the_response(model: Model, measured: Floats) -> bool:
    """Results near zero are the same whatever the gain, and would only lend it their noise."""
    lowest, highest = np.array([target.calibrated_range for target in model.targets]).T
    return bool((measured > np.where(np.abs(lowest) > NEAR_ZERO * highest, -np.inf, HIGH_ENOUGH * highest)).any())


def _check_can_adapt(old: Model, scans: SpectraTable) -> None:
    if old.provenance.published or not old.guard:
        raise InputError(f"the model cannot be adapted, as {old.unfit_to_cut or 'it has no guard'}")
    if max(scans.axis[0] - old.axis[0], old.axis[-1] - scans.axis[-1]) > MOST_UNCOVERED * np.ptp(old.axis):
        raise InputError(
            f"the spectra cover {scans.axis[0]:g} to {scans.axis[-1]:g} but the model needs {old.axis[0]:g} to "
            f"{old.axis[-1]:g}: train it again on its old batches with a --range that both cover, and adapt that"
        )
    if len(units := set(scans.instrument or ()) - {""}) > 1:
        raise InputError(f"the spectra are from {' and '.join(sorted(units))}: give only those of the new spectrometer")


def _suspects(model: Model, results: SpectraTable, measured: Floats, options: Options) -> list[Suspect]:
    read, kept = predicted(model, results), options.rulings.kept(results)
    reasons: dict[int, str] = {}
    for number, target in reversed(list(enumerate(model.targets))):  # so that the product's reason stands
        rows = np.flatnonzero(np.isfinite(measured[:, number]))
        reasons |= stray_rows(target, measured[:, number], read[:, number], rows, kept)
    return [Suspect(results.row_name(row), reason, (row,)) for row, reason in reasons.items()]


def _as_trained(model: Model) -> Model:
    if not (model.transfer and (adjustments := model.transfer.adjustments)):
        return model.but(transfer=None)
    targets = (
        _changed(target, -done.bias, 1 / done.widening).but(has_skill=done.had_skill)
        for target, done in zip(model.targets, adjustments, strict=True)
    )
    purity_reach = model.purity_reach and model.purity_reach / min(done.widening for done in adjustments)
    return model.but(targets=tuple(targets), purity_reach=purity_reach, transfer=None)


def _adjusted(model: Model, correction: Correction, widenings: Sequence[float]) -> Model:
    adjustments = tuple(
        Adjustment(bias=bias, widening=widening, had_skill=target.has_skill)
        for target, bias, widening in zip(model.targets, correction.biases.tolist(), widenings, strict=True)
    )
    return model.but(
        version=VERSION,
        targets=tuple(map(_changed, model.targets, correction.biases.tolist(), widenings)),
        purity_reach=model.purity_reach and model.purity_reach * min(widenings),
        transfer=correction.transfer.but(adjustments=adjustments),
    )


def _changed(target: Target, bias: float, widening: float) -> Target:
    figures = target.validation
    r2 = None if figures.r2 is None else 1 - widening**2 * (1 - figures.r2)
    rmse, mae, cv = widening * figures.rmse, widening * figures.mae, figures.cv and widening * figures.cv
    return target.but(
        predictor=target.predictor.but(intercept=target.predictor.intercept + bias),
        interval=target.interval.times(widening),
        validation=figures.but(rmse=rmse, mae=mae, cv=cv, r2=r2, bias=None),
        has_skill=target.has_skill and (r2 is None or r2 > LEAST_R2),
    )


def _widening(target: Target, measured: Floats, left_out: Floats) -> float:
    """How many times the old model's error the new one's may be."""
    checked = np.isfinite(measured + left_out)
    if not checked.any():
        return WIDENING_UNCHECKED
    reach = np.maximum(target.interval.reach(left_out[checked]), 1e-6 * np.ptp(target.calibrated_range))
    return max(float(rms((left_out - measured)[checked] * 1.96 / reach)), LEAST_WIDENING)


def _provenance(old: Model, scans: SpectraTable, options: Options) -> Provenance:
    if prints := old.provenance.fingerprints:
        on_axis = scans.on_axis(old.axis).absorbance
        own = take_fingerprints(old.axis, [on_axis[rows] for rows in scans.batch_rows().values()]).absorbance
        prints = prints.but(absorbance=np.vstack([prints.absorbance, own]))
    return old.provenance.but(
        software=f"elucut {version('elucut')}",
        sources=options.sources,
        batches=tuple(dict.fromkeys([*old.batches, *(scans.batch or ())])),
        instruments=tuple(filter(None, set(scans.instrument or ()) - {""} or [options.instrument])) or None,
        fingerprints=prints,
        adapted_from=old.digest,
    )


def _headline(old: Model, model: Model, tone: Tone) -> str:
    product, was = model.targets[0], old.targets[0].validation.rmse
    error = f"expect an error in {product.name} of about {amount(product.validation.rmse, product.unit)} (RMSE)"
    words = {Tone.GOOD: "Adapted", Tone.CAUTION: "Adapted, but something needs checking", Tone.BAD: "Not to be used"}
    return f"{words[tone]}: {error}, against {amount(was, product.unit)} before the change."


def _findings(base: Model, model: Model, scans: SpectraTable, used: int, given: int) -> Iterator[Finding]:
    """`used` of the `given` results told the response."""
    transfer, product = model.transfer, model.targets[0]
    assert transfer
    moved = f"is {transfer.shift_nm:+z.2f} nm off" if transfer.shift_nm else "has not moved"
    found = f"Against the training batches, the axis {moved}"
    if used:
        tone = tone_at(abs(np.log(transfer.gain)) / np.log(PLAUSIBLE_GAIN))
        cause = "" if tone is Tone.GOOD else " That is a lot: check the cell, the dilution and the results' unit."
        yield Finding(tone, f"{found}, and the response differs by {transfer.gain - 1:+z.1%}.{cause}")
    else:
        lack = "No result is near the top of the peak" if given else "There are no results"
        yield Finding(Tone.CAUTION, f"{found}. {lack}, so the response is unknown: give about five, with the top.")
    if 0 < used < FEWEST_RESULTS:
        yield Finding(Tone.CAUTION, "So few results cannot check one another: give about five, from flanks and top.")
    elif used:
        times = product.validation.rmse / (base.targets[0].validation.rmse or 1)
        share = product.validation.rmse / np.ptp(product.calibrated_range)
        text = f"That rests on {used} results, each checked by the rest. Expect an error of {share:.1%} of the range."
        # A widening that is just the unchecked one must not turn amber by rounding.
        yield Finding(tone_at(max(times / WIDENING_UNCHECKED - 1e-9, share / LARGE_ERROR)), text)
    doubts = [reading.reason for reading in read_table(model, scans) if not reading.valid]
    if (share := len(doubts) / len(scans)) > MANY_INVALID:
        yield Finding(tone_at(share / MANY_INVALID), f"{share:.0%} of the scans are still invalid: {doubts[0]}.")
    if model.unfit_to_cut:
        yield Finding(Tone.BAD, "`elucut run` will not cut with this model: check the results, or train a new one.")


def _on_later(model: Model, later: SpectraTable | None) -> Iterator[Finding]:
    if not (later and later.batch):
        return
    name, level = later.batch[0], USUAL_LEVEL * model.targets[0].calibrated_range[1]
    if not judge(model, later, read_table(model, later), CutRules(level, level)).fits_instrument:
        yield Finding(Tone.BAD, f"The later batch {name} has another axis or unit again: adapt with --batch {name}.")
