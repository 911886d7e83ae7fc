"""The report that sets two models side by side."""

from collections.abc import Iterable, Mapping, Sequence

from models.cut import CutRules
from models.evaluation.comparison import Compared, Preference, Side
from models.evaluation.scoring import Run
from models.inference.model import Model
from models.reports import charts
from models.reports.charts import Figure
from models.reports.document import render
from models.reports.elution import elution_chart


def comparison_report(
    models: Mapping[str, Model],
    preference: Preference,
    batches: Sequence[Compared],
    drawn: Iterable[tuple[Compared, Sequence[Run]]],
    rules: CutRules | None,
) -> str:
    """`models` are "old" and "new", and `drawn` some of the batches with each model's run."""
    product = models["old"].targets[0]
    y = charts.with_unit(product.name, product.unit)
    curves = []
    for batch, (old, new) in drawn:
        pair = _curve(old, batch.old, rules, y), _curve(new, batch.new, rules, y)
        pair[1]["layout"]["yaxis"]["range"] = pair[0]["layout"]["yaxis"]["range"] = _common_range(pair)
        curves.append((batch, dict(zip(models, pair, strict=True))))
    labelled = [batch for batch in batches if batch.results]
    bars = []
    for name, colour in zip(models, (charts.GREY, charts.BLUE), strict=True):
        sides = [getattr(batch, name) for batch in labelled]
        look = {"color": colour, "pattern": {"shape": ["/" * side.trained_on for side in sides]}}
        bars.append(charts.bars(range(len(labelled)), [side.rmse for side in sides], name, marker=look))
    names = charts.named_axis([batch.batch for batch in labelled])
    errors = charts.figure(bars, y=charts.with_unit("RMSE", product.unit), xaxis=names, height=260)
    return render(
        "comparison.html",
        models=models,
        preference=preference,
        batches=batches,
        errors=errors,
        curves=curves,
        rules=rules,
    )


def _curve(run: Run, side: Side, rules: CutRules | None, y: str) -> Figure:
    return elution_chart(
        run.time_min,
        run.readings,
        y=y,
        levels=(rules.start, rules.stop) if rules else None,
        pools=side.collected_min,
        hplc=run.results,
        height=280,
    )


def _common_range(figures: Sequence[Figure]) -> list[float]:
    """Charts that each found their own scale would hide a model that reads low."""
    values = [0, *(y for figure in figures for trace in figure["data"] for y in trace["y"] if y is not None)]
    margin = 0.05 * (max(values) - min(values)) or 1
    return [min(values) - margin, max(values) + margin]
