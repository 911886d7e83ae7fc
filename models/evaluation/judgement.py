"""All that one recorded batch says of a model: its cuts, its agreement with the laboratory, and its instrument."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.cut import CutRules
from models.errors import listed
from models.evaluation.findings import Finding, Tone, Verdict, gravest, gravest_first
from models.evaluation.pairs import Pair, on_agreement, pairs_of
from models.evaluation.replay import Outcome, Script
from models.evaluation.scoring import Run, Score, on_cuts, runs_of, score
from models.inference.axis_shift import allowed_shift_nm, shift_evidence
from models.inference.model import Model
from models.reading import Reading
from models.spectrum import SpectraTable

USUAL_LEVEL = 0.2  # of the calibrated top: where to cut a batch that must be judged without the plant's levels
SCANS_FOR_SHIFT = 120  # more tell no more, as a batch's own differences then outweigh the noise
RESULTS_IN_A_POOL = 6  # for straight lines between them to follow the peak


@dataclass(frozen=True, eq=False)
class Judged:
    run: Run
    outcome: Outcome
    scored: Score
    pairs: dict[int, Pair]  # of the product
    findings: tuple[Finding, ...]
    fits_instrument: bool


def judge(
    model: Model, batch: SpectraTable, readings: Sequence[Reading], rules: CutRules, script: Script | None = None
) -> Judged:
    """`batch` has been screened."""
    product, fractions = model.targets[0].name, batch.fractions
    (run,) = runs_of(batch, readings, product)
    values = fractions.references.get(product, ()) if fractions else ()
    collected = [(*fractions.span_min(row), value) for row, value in enumerate(values) if fractions]
    run = replace(run, script=script, fractions=collected)
    outcome = run.replay(rules)
    scored = score(rules, run, outcome)
    pairs = {target.name: pairs_of(batch, readings, target.name) for target in model.targets}
    misfits = list(_on_instrument(model, batch, run, outcome))
    findings = [*misfits, *on_cuts(rules, run, outcome, scored)]
    for target in model.targets:
        findings += on_agreement(target, list(pairs[target.name].values()), f"In batch {run.batch}")
    return Judged(run, outcome, scored, pairs[product], tuple(findings), not misfits)


def _on_instrument(model: Model, batch: SpectraTable, run: Run, outcome: Outcome) -> Iterator[Finding]:
    known, remedy = model.provenance.instruments, "The service would not command: use `elucut adapt`."
    if known and (others := sorted(set(batch.instrument or ()) - {*known, ""})):
        yield Finding(
            Tone.BAD, f"Batch {run.batch} is from spectrometer {listed(others)}, not {listed(known)}. {remedy}"
        )
    # A model that knows no mixtures could take the wash for a shift.
    first, last = (-np.inf, np.inf) if model.course else (outcome.start_min or np.inf, outcome.stop_min or np.inf)
    rows = np.flatnonzero((first <= run.time_min) & (run.time_min <= last))
    rows = rows[:: -(-len(rows) // SCANS_FOR_SHIFT) or 1]
    evidence = shift_evidence(model, batch.axis, batch.absorbance[rows], [run.readings[row] for row in rows.tolist()])
    if evidence.is_beyond(allowed_shift_nm(model)):
        yield Finding(Tone.BAD, f"In batch {run.batch} the axis has moved by {evidence.shift_nm:+z.1f} nm. {remedy}")


def on_pool(rules: CutRules, judged: Judged) -> Iterator[Finding]:
    outcome, product, (low, high) = judged.outcome, judged.run.product, rules.purity_limits
    spacing_min = product.spacing_min(outcome.start_min) if product and outcome.start_min is not None else 0
    if rough := spacing_min > outcome.pool.minutes / RESULTS_IN_A_POOL:
        yield Finding(
            Tone.GOOD, "Some results lie so far apart that the cuts' errors and the figures by HPLC are rough."
        )
    by_hplc = None if rough else judged.scored.label_purity
    if (purity := by_hplc or outcome.pool.purity) is not None and not low <= purity <= high:
        whose = "purity by HPLC" if by_hplc else "predicted purity"
        yield Finding(
            Tone.CAUTION, f"Batch {outcome.batch}: the pool's {whose} is {purity:.1%}, outside {low:.0%} to {high:.0%}."
        )


def replay_verdict(model: Model, by_batch: Sequence[Sequence[Finding]]) -> Verdict:
    unfit = [Finding(Tone.BAD, f"The service would refuse this model, as {model.unfit_to_cut}.")]
    findings = gravest_first([*(unfit if model.unfit_to_cut else ()), *(one for found in by_batch for one in found)])
    faultless = sum(gravest(found) is Tone.GOOD for found in by_batch)
    return Verdict(gravest(findings), f"{faultless} of {len(by_batch)} cut with nothing amiss", findings)
