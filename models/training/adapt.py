"""A model carried over to another spectrometer, or to a response that has drifted, by one bridging batch.

Only the transfer is fitted. All else stays the old model's, as a handful of results could only spoil it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np

from models.errors import InputError
from models.evaluation.findings import Finding, Tone, Verdict, amount, gravest, gravest_first, tone_at
from models.evaluation.pairs import LARGE_ERROR
from models.evaluation.screening import Suspect, on_suspects, slip, strays
from models.inference.fingerprints import take_fingerprints
from models.inference.model import VERSION, Model, Target
from models.inference.predict import read_table
from models.spectrum import Floats, SpectraTable, Study
from models.training.calibration import split
from models.training.methods.kriging import evenly
from models.training.metrics import rms
from models.training.options import Options
from models.training.transfer import fit_correction, fit_shift, predicted
from models.training.validation import LEAST_R2

MOST_SCANS = 200
MOST_UNCOVERED = 0.03  # of the model's axis, at either end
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


def adapt(old: Model, study: Study, options: Options) -> Adaptation:
    """Of the options, only the rulings, the instrument and the sources count. The study may have no results."""
    results, everything = study.results, study.scans or study.results
    _check_can_adapt(old, everything)
    base, scans = old.but(transfer=None), everything.take(evenly(len(everything), MOST_SCANS))
    shifted = fit_shift(base, scans)
    options.rulings.insist_on(options.rulings.found_in(results))
    measured = np.column_stack([results.references.get(one.name, np.full(len(results), np.nan)) for one in old.targets])
    with np.errstate(invalid="ignore"):
        whole = np.isfinite(predicted(base.but(transfer=shifted), results)).all(axis=1)
    rows = np.flatnonzero(whole & ~options.rulings.dropped(results) & np.isfinite(measured).any(axis=1))
    results, measured = results.take(rows), measured[rows]

    def adapted(values: Floats) -> Model:
        return fit_correction(base, shifted, scans, results, values).applied_to(base)

    suspects = _suspects(adapted(measured), results, measured, options)
    measured[[row for suspect in suspects for row in suspect.rows]] = np.nan
    left_out, count = np.full_like(measured, np.nan), int(np.isfinite(measured[:, 0]).sum())
    for out in (
        split(np.unique(results.batch or rows * 0, return_inverse=True)[1], 3) if count >= FEWEST_RESULTS else ()
    ):
        left_out[out] = predicted(adapted(np.where(out[:, None], np.nan, measured)), results)[out]
    model = _completed(old, adapted(measured), measured, left_out, scans, options)
    findings = gravest_first([*_findings(old, model, scans, count), *on_suspects(suspects)])
    before = predicted(old.but(transfer=old.transfer or shifted.but(shift_nm=0)), results)
    verdict = Verdict(gravest(findings), _headline(old, model, gravest(findings)), findings)
    return Adaptation(old, model, results, measured, before, left_out, scans, verdict)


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
    suspects, read, kept = {}, predicted(model, results), options.rulings.kept(results)
    for number, target in reversed(list(enumerate(model.targets))):
        rows = np.flatnonzero(np.isfinite(measured[:, number]))
        for row in rows[strays(target, measured[rows, number], read[rows, number]) & ~kept[rows]].tolist():
            suspects[row] = Suspect(
                results.row_name(row), slip(target.name, measured[row, number], read[row, number]), (row,)
            )
    return list(suspects.values())


def _completed(
    old: Model, model: Model, measured: Floats, left_out: Floats, scans: SpectraTable, options: Options
) -> Model:
    """With intervals that say how far to trust it, and its provenance."""
    pairs = zip(model.targets, measured.T, left_out.T, strict=True)
    widenings = [_widening(target, values, read, bool(old.transfer)) for target, values, read in pairs]
    prints, serial_numbers = (
        old.provenance.fingerprints,
        set(scans.instrument or ()) - {""} or {options.instrument or ""},
    )
    if prints:
        on_axis = scans.on_axis(model.axis).absorbance
        own = take_fingerprints(model.axis, [on_axis[rows] for rows in scans.batch_rows().values()]).absorbance
        prints = prints.but(absorbance=np.vstack([prints.absorbance, own]))
    provenance = old.provenance.but(
        software=f"elucut {version('elucut')}",
        sources=options.sources,
        batches=tuple(dict.fromkeys([*old.batches, *(scans.batch or ())])),
        instruments=tuple(filter(None, serial_numbers)) or None,
        fingerprints=prints,
        adapted_from=old.digest,
    )
    return model.but(
        version=VERSION,
        targets=tuple(map(_widened, model.targets, widenings)),
        purity_reach=old.purity_reach and old.purity_reach * min(widenings),
        provenance=provenance,
    )


def _widening(target: Target, measured: Floats, left_out: Floats, was_adapted: bool) -> float:
    """How many times the old model's error the new one's may be."""
    checked = np.isfinite(measured + left_out)
    if not checked.any():
        return WIDENING_UNCHECKED
    reach = np.maximum(target.interval.reach(left_out[checked]), 1e-6 * np.ptp(target.calibrated_range))
    return max(float(rms((left_out - measured)[checked] * 1.96 / reach)), 1 if was_adapted else LEAST_WIDENING)


def _widened(target: Target, widening: float) -> Target:
    figures = target.validation
    r2 = None if figures.r2 is None else 1 - widening**2 * (1 - figures.r2)
    rmse, mae, cv = widening * figures.rmse, widening * figures.mae, figures.cv and widening * figures.cv
    return target.but(
        interval=target.interval.times(widening),
        validation=figures.but(rmse=rmse, mae=mae, cv=cv, r2=r2, bias=None),
        has_skill=target.has_skill and (r2 is None or r2 > LEAST_R2),
    )


def _headline(old: Model, model: Model, tone: Tone) -> str:
    product, was = model.targets[0], old.targets[0].validation.rmse
    error = f"expect an error in {product.name} of about {amount(product.validation.rmse, product.unit)} (RMSE)"
    word = {Tone.GOOD: "Adapted", Tone.CAUTION: "Adapted, but something needs checking", Tone.BAD: "Not to be used"}[
        tone
    ]
    return f"{word}: {error}, against {amount(was, product.unit)} before the change."


def _findings(old: Model, model: Model, scans: SpectraTable, results: int) -> Iterator[Finding]:
    transfer, product = model.transfer, model.targets[0]
    assert transfer
    moved = f"is {transfer.shift_nm:+.2f} nm off" if transfer.shift_nm else "has not moved"
    found = f"Against the training batches, the axis {moved}"
    if not results:
        yield Finding(Tone.CAUTION, f"{found}. With no results its response is unknown: give about five with --labels.")
    else:
        tone = tone_at(abs(np.log(transfer.gain)) / np.log(PLAUSIBLE_GAIN))
        cause = "" if tone is Tone.GOOD else " That is a lot: check the cell, the dilution and the results' unit."
        yield Finding(tone, f"{found}, and the response differs by {transfer.gain - 1:+.1%}.{cause}")
    if 0 < results < FEWEST_RESULTS:
        yield Finding(Tone.CAUTION, "So few results cannot check one another: give about five, from flanks and top.")
    elif results:
        times = product.validation.rmse / (old.targets[0].validation.rmse or 1)
        share = product.validation.rmse / np.ptp(product.calibrated_range)
        text = f"Each of the {results} results was predicted without itself. The error is {share:.1%} of the range."
        yield Finding(tone_at(max(times / WIDENING_UNCHECKED, share / LARGE_ERROR)), text)
    if model.unfit_to_cut:
        yield Finding(Tone.BAD, "`elucut run` will not cut with this model: train a new one on this spectrometer.")
    doubts = [reading.reason for reading in read_table(model, scans) if not reading.valid]
    if (share := len(doubts) / len(scans)) > MANY_INVALID:
        yield Finding(tone_at(share / MANY_INVALID), f"{share:.0%} of the scans are still invalid: {doubts[0]}.")
    yield Finding(
        Tone.GOOD, "Keep marking grab samples, and train afresh once this spectrometer has run three batches."
    )
