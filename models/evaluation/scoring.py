"""Cuts scored as decisions: how far from where the laboratory would have put them, and what the pool then holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.cut import CutRules, EventKind
from models.evaluation.findings import Finding, Tone, tone_at
from models.evaluation.profile import Profile, profile
from models.evaluation.replay import Outcome, Script, replay_batch, replay_script
from models.reading import SOLIDS, Reading
from models.spectrum import Floats, SpectraTable

SWEEP_HEIGHTS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6)  # of the typical peak
SWEEP_SCANS = 200  # a batch with more is thinned, since each level replays it
LARGE_CUT_ERROR = 0.15  # of the time that the pool should take
LARGE_LOSS = 0.25
MANY_INVALID = 0.2


@dataclass(frozen=True, eq=False)
class Run:
    """A recorded batch: its readings, and what the laboratory found if anything."""

    batch: str
    time_min: Floats
    readings: Sequence[Reading]
    product: Profile | None = None
    solids: Profile | None = None
    samples: Sequence[str] | None = None
    script: Script | None = None  # of a batch from a journal
    fractions: Sequence[tuple[float, float, float]] = ()  # as in `results`

    @property
    def results(self) -> list[tuple[float, float, float]]:
        """The product's: from when, to when, and the value."""
        moments = zip(self.product.time_min.tolist(), self.product.values.tolist(), strict=True) if self.product else ()
        return [*((time_min, time_min, value) for time_min, value in moments), *self.fractions]

    def take(self, rows: Sequence[int]) -> "Run":
        places: dict[int | None, int | None] = {None: None, **{row: place for place, row in enumerate(rows)}}
        return replace(
            self,
            time_min=self.time_min[list(rows)],
            readings=[self.readings[row] for row in rows],
            samples=self.samples and [self.samples[row] for row in rows],
            script=self.script and [(places[row], given) for row, given in self.script if row in places],
        )

    def replay(self, rules: CutRules) -> Outcome:
        if self.script:
            return replay_script(rules, self.batch, self.script, self.readings)
        return replay_batch(rules, self.batch, self.time_min, self.readings, self.samples)


@dataclass(frozen=True)
class Score:
    """None is what the laboratory's values cannot tell. A positive error is a late cut."""

    start_error_min: float | None = None
    stop_error_min: float | None = None
    label_yield: float | None = None  # of all the product in the labelled part of the batch
    label_purity: float | None = None


def runs_of(table: SpectraTable, readings: Sequence[Reading], target: str) -> list[Run]:
    """The batches that have a time for every row, with the table's reference values."""
    if table.time_min is None:
        return []
    runs = []
    for batch, rows in table.batch_rows().items():
        times = table.time_min[rows]
        if np.isfinite(times).all():
            moments = rows[[not table.fraction_min(row) for row in rows]] if table.duration_min is not None else rows
            product, solids = (
                profile(table.time_min[moments], table.references[name][moments]) if name in table.references else None
                for name in (target, SOLIDS)
            )
            samples = table.sample and [table.sample[row] for row in rows]
            runs.append(Run(batch, times, [readings[row] for row in rows], product, solids, samples))
    return runs


def score(rules: CutRules, run: Run, outcome: Outcome) -> Score:
    product, solids, delay_min = run.product, run.solids, rules.delay_at_s() / 60
    if product is None:
        return Score()
    peak = product.peak(min(rules.start, rules.stop))

    def error(made_min: float | None, level: float, side: int) -> float | None:
        due_min = product.crossing_min(level, side, peak)
        return None if made_min is None or due_min is None else made_min - delay_min - due_min

    errors = error(outcome.start_min, rules.start, -1), error(outcome.stop_min, rules.stop, 1)
    last_min = float(run.time_min.max()) + min(delay_min, 0)
    spans = [
        (opened - delay_min, max(opened - delay_min, last_min) if closed is None else closed - delay_min)
        for opened, closed in outcome.collected_min
    ]
    whole = product.area(*product.time_min[[0, -1]])
    if not product.covers(spans) or whole <= 0:
        return Score(*errors)
    pooled = sum(product.area(*span) for span in spans)
    pooled_solids = sum(solids.area(*span) for span in spans) if solids and solids.covers(spans) else 0
    return Score(*errors, pooled / whole, pooled / pooled_solids if pooled_solids > 0 else None)


def on_cuts(rules: CutRules, run: Run, outcome: Outcome, scored: Score) -> Iterator[Finding]:
    """Whatever says that a batch was not cut as it should be, with or without the laboratory's values."""
    batch = f"Batch {run.batch}"
    if not outcome.clean:
        yield Finding(Tone.CAUTION if outcome.collected_min else Tone.BAD, f"{batch}: {outcome.summary}.")
    elif calls := [event for event in outcome.events if event.kind is EventKind.OPERATOR_NEEDED]:
        yield Finding(Tone.CAUTION, f"{batch} called for an operator: {calls[0].text.rstrip('?')}.")
    errors_min = scored.start_error_min or 0.0, scored.stop_error_min or 0.0
    due_min = max(outcome.pool.minutes + errors_min[0] - errors_min[1], 1e-9)
    for cut, made_min, error_min in zip(
        ("starts", "stops"), (outcome.start_min, outcome.stop_min), errors_min, strict=True
    ):
        doubt_min = run.product.spacing_min(made_min - error_min) / 3 if run.product and made_min else 0
        if (tone := tone_at((abs(error_min) - doubt_min) / (LARGE_CUT_ERROR * due_min))) is not Tone.GOOD:
            way = "after" if error_min > 0 else "before"
            yield Finding(
                tone, f"{batch} {cut} {abs(error_min):.0f} min {way} the laboratory's values cross the level."
            )
    if outcome.collected_min and (lost := _share_lost(rules, run, outcome)) > LARGE_LOSS:
        text = f"{batch}: {lost:.0%} of what was read as product above the levels passed outside the pool."
        yield Finding(tone_at(lost / LARGE_LOSS), text)
    if (invalid := outcome.invalid_scans / len(run.readings)) > MANY_INVALID:
        yield Finding(Tone.CAUTION, f"{batch}: {invalid:.0%} of the scans are invalid.")


def _share_lost(rules: CutRules, run: Run, outcome: Outcome) -> float:
    level, at_valve_min = max(rules.start, rules.stop), run.time_min + rules.delay_at_s() / 60
    values = np.array([found.value if one.may_be_product and (found := one.product) else 0 for one in run.readings])
    values[values < level] = 0
    lost = values.copy()
    for opened_min, closed_min in outcome.collected_min:
        lost[(opened_min <= at_valve_min) & (at_valve_min <= (np.inf if closed_min is None else closed_min))] = 0
    return float(lost.sum() / (values.sum() or 1))


def sweep(runs: Sequence[Run], rules: CutRules | None = None) -> dict[float, list[Score]]:
    """Each labelled run's score when it is started and stopped at one level, for levels from low to high."""
    tops = [run.product.values.max() for run in runs if run.product]
    height = float(np.median(tops)) if tops else 0
    if height <= 0:
        return {}
    thinned = [_thin(run) for run in runs if run.product]
    scores = {}
    for level in (float(f"{share * height:.2g}") for share in SWEEP_HEIGHTS):
        tried = replace(rules, start=level, stop=level) if rules else CutRules(level, level)
        scores[level] = [score(tried, run, run.replay(tried)) for run in thinned]
    return scores


def _thin(run: Run) -> Run:
    """Keep two scans a minute or more, and valid ones by preference, so that thinning adds no blind time."""
    if len(run.readings) <= SWEEP_SCANS:
        return run
    valid_first = np.argsort([not reading.valid for reading in run.readings], kind="stable")
    slot_min = min(np.ptp(run.time_min) / SWEEP_SCANS, 0.5) or 0.5
    firsts = np.unique(run.time_min[valid_first] // slot_min, return_index=True)[1]
    return run.take(valid_first[firsts].tolist())
