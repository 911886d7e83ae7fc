"""Random batches, ordinary and with each mishap, through the rules with default settings.

A run has gone wrong if over half a minute is collected outside the true pool and its slack, if more than the slack
and a minute of the pool is diverted, if the pool is in over two parts, or if an ordinary batch calls for an operator.
Where an operator may decide, a call no later than the pool's start and its slack excuses what is diverted.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.harness import Row
from config.sources import Mishap, TimedMishap
from drivers.parallel import spread
from drivers.sources.simulator import AXIS_NM, simulate_batch
from drivers.sources.simulator.batches import scans_of
from drivers.sources.simulator.column import Elution
from models.cut import CutRules, EventKind
from models.evaluation.replay import Outcome, replay_batch
from models.inference.model import Model
from models.inference.predict import read_table
from models.rows import stacked
from models.spectrum import SpectraTable, Study
from models.training.options import Options
from models.training.train import train

RULES = CutRules(start=1.0, stop=1.0)
ORDINARY = ("then_wash", "armed_early", "half_strength", "strong", "at_line")
MISHAPS = (
    "weak_then_wash",
    "wash_on_tail",
    "armed_late",
    "armed_in_wash",
    "breakthrough",
    "solvent_at_top",
    "at_line_triplicates",
    "at_line_water_at_top",
    "at_line_overdiluted",
    "at_line_stray_samples",
)
STRENGTHS = {"half_strength": (0.35, 0.6), "strong": (1.3, 2.0), "weak_then_wash": (0.03, 0.08)}
MODELS = 10  # each from three batches of its own


@dataclass(frozen=True)
class Expected:
    sort: str
    pool_min: tuple[float, float] | None
    ordinary: bool
    operator_may_decide: bool


def what_went_wrong(expected: Expected, outcome: Outcome) -> str:
    """Nothing, if the run came out right."""
    slack_min = 6 if expected.sort.startswith("at_line") else 3
    spans = [(opened, np.inf if closed is None else closed) for opened, closed in outcome.collected_min]
    calls_min = [event.time_s / 60 for event in outcome.events if event.kind is EventKind.OPERATOR_NEEDED]

    def collected_min(from_min: float, to_min: float) -> float:
        return sum(max(min(closed, to_min) - max(opened, from_min), 0) for opened, closed in spans)

    outside_min, diverted_min = collected_min(-np.inf, np.inf), 0.0
    if expected.pool_min:
        start_min, stop_min = expected.pool_min
        outside_min -= collected_min(start_min - slack_min, stop_min + slack_min)
        if not (expected.operator_may_decide and calls_min and calls_min[0] <= start_min + slack_min):
            diverted_min = stop_min - start_min - collected_min(start_min, stop_min)
    faults = {
        f"{outside_min:.1f} min collected outside the pool": outside_min > 0.5,
        f"{diverted_min:.1f} min of the pool diverted": diverted_min > slack_min + 1,
        f"{len(spans)} parts": len(spans) > 2,
        "an operator was called": expected.ordinary and calls_min,
    }
    return ", ".join(text for text, found in faults.items() if found)


def random_batch(sort: str, seed: int) -> tuple[SpectraTable, Expected]:
    """The mishap's time and size are drawn anew for each batch."""
    random = np.random.default_rng([seed, 4])
    strength = random.uniform(*STRENGTHS.get(sort, (0.8, 1.2)))
    plain = Elution(seed, AXIS_NM, strength=strength)
    fine_min = np.arange(0, plain.duration_min + 30, 0.1)
    product = np.array([plain.concentrations_g_l(time_min)[0] for time_min in fine_min])
    top_min, above_min = fine_min[product.argmax()], fine_min[product >= RULES.start]
    start_min, stop_min = above_min[[0, -1]] if len(above_min) else (top_min, top_min)

    wash_min = random.uniform(0.8, 0.95) * plain.duration_min
    if sort == "wash_on_tail":
        wash_min = fine_min[product >= random.uniform(1.8, 3)][-1]
    first_min = {
        "armed_early": -60,
        "armed_late": stop_min + 3 + random.uniform(0, 25),
        "armed_in_wash": wash_min + random.uniform(3, 8),
    }.get(sort, random.uniform(0, 10))
    times_min = np.arange(first_min, fine_min[-1], 5 if sort.startswith("at_line") else 1 / 3)
    if sort == "at_line_triplicates":
        times_min = (times_min[:, None] + np.arange(3) * random.uniform(0.15, 0.6)).ravel()

    def lasting(kind: Mishap, from_min: float, minutes: float) -> TimedMishap:
        return TimedMishap(kind=kind, from_min=from_min, to_min=from_min + minutes)

    special = {
        "breakthrough": lasting(Mishap.BREAKTHROUGH, random.uniform(10, 20), random.uniform(10, 22)),
        "solvent_at_top": lasting(Mishap.SOLVENT, top_min + random.uniform(-5, 5), random.uniform(0.5, 2.5)),
        "at_line_water_at_top": lasting(Mishap.SOLVENT, top_min + random.uniform(-7, 2), 5),
        "at_line_overdiluted": lasting(Mishap.DILUTED, random.uniform(start_min, max(stop_min - 5, start_min)), 5),
        "at_line_stray_samples": lasting(Mishap.STRAY, random.uniform(15, 25), 5 * random.integers(1, 4)),
    }
    faults = [lasting(Mishap.WASH, wash_min, random.uniform(14, 24)), *([special[sort]] if sort in special else [])]
    elution = Elution(seed, AXIS_NM, faults, strength=strength)
    if sort == "wash_on_tail":
        tail_min = fine_min[fine_min >= wash_min]
        climbs = np.diff([elution.leaving_g_l(time_min)[0] for time_min in tail_min]) > 0
        stop_min = min(stop_min, tail_min[climbs.argmax()])
    spectra = [scan.spectrum.absorbance for scan in scans_of(elution, 60 * times_min, random)]
    pool_min = (start_min, stop_min) if first_min < start_min < stop_min else None
    expected = Expected(sort, pool_min, sort in ORDINARY, sort in ("breakthrough", "at_line_stray_samples"))
    return SpectraTable(AXIS_NM, np.array(spectra), time_min=times_min), expected


def simulated_model(first_seed: int) -> Model:
    joined = stacked([simulate_batch(first_seed + number) for number in range(3)])
    return train(Study(joined), Options(compare_paper=False)).model


def trial(model: Model, sort: str, seed: int) -> str:
    table, expected = random_batch(sort, seed)
    readings = read_table(model, table, in_sequence=True)
    return what_went_wrong(expected, replay_batch(RULES, sort, table.time_min, readings))


def run(data: Path | None) -> list[Row]:
    batches = int(os.environ.get("ELUCUT_BATCHES", "1000"))
    first_seed = 10_000 * int(os.environ.get("ELUCUT_SEED", "1"))
    models = [simulated_model(first_seed + 5000 + 3 * number) for number in range(MODELS)]
    trials = [(models[n % MODELS], sort, first_seed + n) for sort in (*ORDINARY, *MISHAPS) for n in range(batches)]
    wrong = dict.fromkeys((*ORDINARY, *MISHAPS), 0)
    for (_, sort, _), found in zip(trials, spread(lambda one: trial(*one), trials, worthwhile=True), strict=True):
        wrong[sort] += bool(found)
    return [
        Row(f"Gone wrong: `{sort}`", count, f"of {batches:,}", target="0" if sort in ORDINARY else "5 %")
        for sort, count in wrong.items()
    ]
