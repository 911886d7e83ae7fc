"""Whether a model keeps disagreeing with the laboratory in one direction.

The errors of one batch share its blank, its dilution and its HPLC calibration, so a batch is one piece of evidence
however many samples it has. Each gives a score, and the scores go into a two-sided tabular CUSUM (Page 1954;
NIST/SEMATECH e-Handbook of Statistical Methods, 6.3.2.3): S = max(0, S + score - k), with a signal at S >= h.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from models.evaluation.findings import Finding, Tone, Verdict, amount, gravest, gravest_first
from models.evaluation.pairs import Pair, believed, columns
from models.evaluation.screening import on_results
from models.inference.model import Target
from models.reasons import Reason, Why
from models.spectrum import Floats

STRETCH_MIN = 240  # an elution lasts up to four hours; a longer run gives a piece of evidence for each such stretch
LATEST_STRETCHES = 6

# In standard errors of one prediction, as validation on left-out batches found them.
ALLOWANCE = 0.75  # k: above the usual 0.5, as a model of a few batches inherits their mean error for good
LIMIT = 4.0  # h
LARGEST_SCORE = 2.5  # so that it takes three stretches to reach the limit
LARGEST_SUM = 1.5 * LIMIT  # so that the verdict recovers within a few batches of a repair


@dataclass(frozen=True)
class Stretch:
    name: str
    pairs: tuple[Pair, ...]
    bias: float  # the mean of predicted minus measured
    score: float
    high: float  # the sums so far, of reading high and of reading low
    low: float


@dataclass(frozen=True)
class Assessment:
    target: Target
    stretches: tuple[Stretch, ...]

    @property
    def biased(self) -> bool:
        return bool(self.stretches) and max(self.stretches[-1].high, self.stretches[-1].low) >= LIMIT

    @property
    def enough(self) -> bool:
        """Whether even a gross bias could have shown by now."""
        return len(self.stretches) * (LARGEST_SCORE - ALLOWANCE) >= LIMIT

    @property
    def findings(self) -> list[Finding]:
        """The sums see only a bias that keeps its direction, so each of the latest batches is also judged alone."""
        latest = self.stretches[-LATEST_STRETCHES:]
        found = [one for part in latest for one in on_results(self.target, part.pairs, f"In batch {part.name}")]
        return [Finding(Tone.BAD if self.biased else Tone.GOOD, f"{self.text}."), *found]

    @property
    def text(self) -> str:
        if not self.biased:
            results = sum(len(stretch.pairs) for stretch in self.stretches)
            early = "" if self.enough else ", but of too few batches to tell"
            return f"{self.target.name} shows no sustained bias in {results} result{'s' * (results != 1)}{early}"
        return str(self.bias)

    @property
    def bias(self) -> Reason:
        """Of one that is `biased`."""
        side = "high" if self.stretches[-1].high >= LIMIT else "low"
        onset = max((at + 1 for at, stretch in enumerate(self.stretches) if not getattr(stretch, side)), default=0)
        pairs = [pair for stretch in self.stretches[onset:] for pair in stretch.pairs]
        higher = sorted(pairs, key=lambda pair: pair.measured)[len(pairs) // 2 :]
        error = np.median([pair.predicted - pair.measured for pair in higher])
        level = amount(float(np.median([pair.measured for pair in higher])), self.target.unit)
        why, since = Why.READS_HIGH if side == "high" else Why.READS_LOW, self.stretches[onset].name
        return why(target=self.target.name, batch=since, error=float(abs(error)), level=level, results=len(pairs))


def assess(target: Target, batches: Mapping[str, Sequence[Pair]]) -> Assessment:
    """Judge a target on batches given oldest first."""
    stretches = []
    high = low = (0.0, 0.0)
    for batch, pairs in batches.items():
        for name, found in _stretches(batch, pairs).items():
            measured, predicted = columns(found)
            score, without_one = _scores(target, measured, predicted)
            high, low = _accumulate(high, score, without_one), _accumulate(low, -score, -without_one)
            stretches.append(Stretch(name, found, float(np.mean(predicted - measured)), score, high[1], low[1]))
    return Assessment(target, tuple(stretches))


def agreement_verdict(assessments: Sequence[Assessment]) -> Verdict:
    findings = gravest_first(finding for assessment in assessments for finding in assessment.findings)
    if any(assessment.biased for assessment in assessments):
        return Verdict(Tone.BAD, "The model needs retraining", findings)
    if (tone := gravest(findings)) is not Tone.GOOD:
        return Verdict(tone, "The model and the laboratory disagree", findings)
    if not assessments[0].enough:
        return Verdict(Tone.CAUTION, "Too few batches to tell", findings)
    return Verdict(Tone.GOOD, "No sustained bias", findings)


def _stretches(batch: str, pairs: Sequence[Pair]) -> dict[str, tuple[Pair, ...]]:
    used = sorted(believed(pairs), key=lambda pair: pair.time_min)
    parts = groupby(used, lambda pair: int((pair.time_min - used[0].time_min) // STRETCH_MIN))
    return {f"{batch} +{part * STRETCH_MIN // 60} h" if part else batch: tuple(found) for part, found in parts}


def _scores(target: Target, measured: Floats, predicted: Floats) -> tuple[float, Floats]:
    """The mean standardised error, and what it would be without each result in turn."""
    deviation = np.maximum(target.interval.reach(predicted) / 1.96, 1e-6 * np.ptp(target.calibrated_range))
    errors = np.clip((predicted - measured) / deviation, -LARGEST_SCORE, LARGEST_SCORE)
    # A lost response shows only where there is product, and a long baseline would otherwise water it down.
    weights = np.clip(np.maximum(measured, predicted) / target.calibrated_range[1], 0.02, 0.5)
    total, weight = weights @ errors, weights.sum()
    without_one = (total - weights * errors) / (weight - weights) if len(errors) > 1 else np.zeros(1)
    return float(total / weight), without_one


def _accumulate(sums: tuple[float, float], score: float, without_one: Floats) -> tuple[float, float]:
    """Carry on the plain sum, and the least that leaving out any one result so far would make it.

    The verdict rests on the second, so no single mistyped value can bring it about.
    """

    def add(total: float, more: float) -> float:
        return min(max(total + more - ALLOWANCE, 0.0), LARGEST_SUM)

    plain, least = sums
    return add(plain, score), min(add(least, score), add(plain, float(without_one.min())))
