"""Two models on the same recorded batches: their errors against the laboratory, and their cuts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import fsum, sqrt

import numpy as np

from models.evaluation.findings import Finding, Tone, Verdict, gravest, gravest_first
from models.evaluation.judgement import Judged
from models.evaluation.pairs import columns
from models.inference.model import Model
from models.numerals import rounded
from models.spectrum import SpectraTable

ALIKE = 0.9  # errors within a tenth of each other say nothing about which model is better


@dataclass(frozen=True)
class Side:
    """What one model made of one batch. What takes results or levels is None without them."""

    trained_on: bool
    invalid_scans: int
    rmse: float | None
    bias: float | None
    findings: tuple[Finding, ...]
    fits_instrument: bool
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
    verdict: Verdict

    @property
    def text(self) -> str:
        return " ".join(finding.text for finding in self.verdict.findings)


def compare_batch(models: Sequence[Model], batch: SpectraTable, judged: Sequence[Judged], with_cuts: bool) -> Compared:
    """Both models answer for the same samples."""
    name = judged[0].run.batch
    rows = [row for row in judged[0].pairs if all(row in one.pairs for one in judged)]
    # A scan that both distrust is most likely a bubble, whose error would drown all the others.
    rows = [row for row in rows if any(one.pairs[row].trusted for one in judged)] or rows
    sides = zip(models, judged, strict=True)
    old, new = (_side(model.was_trained_on(name, batch), one, rows, with_cuts) for model, one in sides)
    return Compared(name, len(rows), old, new)


def _side(trained_on: bool, judged: Judged, rows: Sequence[int], with_cuts: bool) -> Side:
    outcome, (measured, predicted) = judged.outcome, columns([judged.pairs[row] for row in rows])
    errors = predicted - measured
    rmse, bias = (sqrt(np.mean(errors**2)), float(errors.mean())) if rows else (None, None)
    side = Side(trained_on, outcome.invalid_scans, rmse, bias, judged.findings, judged.fits_instrument)
    if not with_cuts:
        return side
    return replace(
        side,
        outcome=outcome.summary,
        collected_min=outcome.collected_min,
        start_min=outcome.start_min,
        stop_min=outcome.stop_min,
        pool_purity=outcome.pool.purity,
        **vars(judged.scored),
    )


def prefer(models: Mapping[str, Model], batches: Sequence[Compared], others: Sequence[Finding]) -> Preference:
    """A model that spoils a batch which the other cuts well is the worse one, however small its usual error."""
    closer, on_errors = _closer(models, batches)
    failing = [
        name
        for name, other in (("old", "new"), ("new", "old"))
        if models[name].unfit_to_cut
        or any(_alone_spoils(getattr(batch, name), getattr(batch, other)) for batch in batches)
    ]
    better = next((name for name in ("old", "new") if name not in failing), None) if failing else closer
    findings = [
        Finding(finding.tone, f"{name.capitalize()} model: {finding.text}")
        for batch in batches
        for name in models
        for finding in getattr(batch, name).findings
    ]
    own = gravest([*others, *(finding for batch in batches for finding in batch.new.findings)])
    if better == "new":
        tone, headline = own, "The new model is better" + ("" if own is Tone.GOOD else ", but something needs checking")
    elif better == "old":
        tone, headline = Tone.BAD, "The old model is better"
    else:
        tone, headline = Tone.BAD if own is Tone.BAD else Tone.CAUTION, "These batches do not show which is better"
    return Preference(
        better, Verdict(tone, headline, (Finding(Tone.GOOD, on_errors), *gravest_first([*others, *findings])))
    )


def _alone_spoils(side: Side, other: Side) -> bool:
    """Where the other had no unfair advantage."""
    fair = side.trained_on or not other.trained_on or not side.fits_instrument
    return fair and gravest(side.findings) is Tone.BAD and gravest(other.findings) is not Tone.BAD


def _closer(models: Mapping[str, Model], batches: Sequence[Compared]) -> tuple[str | None, str]:
    """Only batches that neither model was trained on can tell which is closer to the laboratory."""
    labelled = [batch for batch in batches if batch.results]
    fair = [batch for batch in labelled if not (batch.old.trained_on or batch.new.trained_on)]
    if not labelled:
        return None, "No batch has results from the laboratory, so nothing tells which model is closer to it."
    if not fair:
        left_out = " and ".join(rounded(model.targets[0].validation.rmse) for model in models.values())
        return None, (
            "Every batch with results trained one of the models, which flatters it: compare on a later batch, or "
            "train with --test-batch. On their own left-out batches, "
            f"the old and the new model had an RMSE of {left_out}."
        )
    count = sum(batch.results for batch in fair)
    before = sqrt(fsum(batch.results * (batch.old.rmse or 0) ** 2 for batch in fair) / count)
    after = sqrt(fsum(batch.results * (batch.new.rmse or 0) ** 2 for batch in fair) / count)
    closer = "new" if after < ALIKE * before else "old" if before < ALIKE * after else None
    return closer, (
        f"{f'The {closer} model is closer to the laboratory' if closer else 'The models are about as close'}: "
        f"an RMSE of {rounded(before)} (old) and {rounded(after)} (new) over {count} results of the "
        f"{'one batch' if len(fair) == 1 else f'{len(fair)} batches'} that neither was trained on."
    )
