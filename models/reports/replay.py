"""The replay report, and the section on cuts that other reports share with it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from models.cut import CutRules
from models.evaluation.findings import Verdict
from models.evaluation.replay import Outcome
from models.evaluation.scoring import Run, Score, sweep
from models.inference.model import Model
from models.numerals import stated
from models.reports import charts
from models.reports.charts import Figure
from models.reports.document import render
from models.reports.elution import elution_chart

MISSED_YIELD = 0.1


@dataclass(frozen=True)
class LevelTrial:
    """The labelled batches, all started and stopped at one level."""

    level: float
    missed: int  # batches whose pool holds next to none of their product
    mean_yield: float | None
    mean_purity: float | None
    lowest_purity: float | None


@dataclass(frozen=True)
class CutSection:
    """What the macros of `cuts.html` draw."""

    rules: CutRules | None
    batches: Sequence[tuple[Run, Outcome, Score]]  # empty without rules
    levels: list[LevelTrial]
    tradeoff: Figure | None


def cut_section(
    runs: Sequence[Run], batches: Sequence[tuple[Run, Outcome, Score]], rules: CutRules | None, unit: str
) -> CutSection:
    """The runs as they were cut by `rules`, if there are any, and the labelled ones cut at a range of levels."""
    levels = [_trial(level, scores) for level, scores in sweep(runs, rules).items()]
    return CutSection(rules, batches, levels, _tradeoff(levels, unit) if levels else None)


def replay_report(
    model: Model, cuts: Sequence[tuple[Run, Outcome, Score]], rules: CutRules, verdict: Verdict, seen: Collection[str]
) -> str:
    """`seen` are the batches that the model was trained on."""
    product = model.targets[0]
    section = cut_section([run for run, _, _ in cuts], cuts, rules, product.unit)
    curves = [
        elution_chart(
            run.time_min,
            run.readings,
            y=charts.with_unit(product.name, product.unit),
            levels=(rules.start, rules.stop),
            pools=outcome.collected_min,
            hplc=run.results,
        )
        for run, outcome, _ in section.batches
    ]
    return render("replay.html", model=model, rules=rules, section=section, curves=curves, verdict=verdict, seen=seen)


def _trial(level: float, scores: Sequence[Score]) -> LevelTrial:
    yields = [found.label_yield for found in scores if found.label_yield is not None]
    purities = [found.label_purity for found in scores if found.label_purity is not None]
    return LevelTrial(
        level,
        missed=sum(share < MISSED_YIELD for share in yields),
        mean_yield=fmean(yields) if yields else None,
        mean_purity=fmean(purities) if purities else None,
        lowest_purity=min(purities, default=None),
    )


def _tradeoff(trials: Sequence[LevelTrial], unit: str) -> Figure:
    """Purity against yield or, where the laboratory gave no total solids, yield against the level."""
    fewest = min(trial.missed for trial in trials)
    shown = [(trial.level, trial.mean_yield, trial.mean_purity) for trial in trials if trial.missed == fewest]
    levels, yields, purities = np.array(shown, dtype=float).T
    if np.isnan(purities).all():
        trace = charts.line(levels, 100 * yields, mode="lines+markers")
        return charts.figure([trace], x=charts.with_unit("Level", unit), y="Yield (%)")
    names = [stated(level) for level in levels]
    trace = charts.line(100 * yields, 100 * purities, mode="lines+markers+text")
    trace |= {"text": names, "textposition": "top right", "cliponaxis": False}
    return charts.figure([trace], x="Yield (%)", y="Purity (%)")
