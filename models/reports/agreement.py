"""The chart of a model's agreement with the laboratory, across batches."""

from collections.abc import Sequence

import numpy as np

from models.evaluation.drift import ALLOWANCE, LIMIT, Assessment, agreement_verdict
from models.inference.model import Model
from models.reports import charts
from models.reports.charts import Figure
from models.reports.document import render

MOST_TICKS = 12


def agreement_report(model: Model, assessments: Sequence[Assessment]) -> str:
    sections = [(found, _charts(found)) for found in assessments if found.stretches]
    return render(
        "agreement.html",
        model=model,
        verdict=agreement_verdict(assessments),
        sections=sections,
        allowance=ALLOWANCE,
        limit=LIMIT,
    )


def _charts(assessment: Assessment) -> dict[str, Figure]:
    target, stretches = assessment.target, assessment.stretches
    rows = [(at, stretch.name, pair) for at, stretch in enumerate(stretches) for pair in stretch.pairs]
    place, measured, predicted = np.array([(at, pair.measured, pair.predicted) for at, _, pair in rows]).T
    trusted = np.array([pair.trusted for _, _, pair in rows])
    names = np.array([f"{name}, sample {pair.sample}" for _, name, pair in rows])

    def errors_against(x: np.ndarray) -> list[charts.Trace]:
        kinds = (trusted, "Result", charts.BLUE, "circle-open"), (~trusted, "On an invalid scan", charts.RED, "x")
        return [
            charts.points(x[some], (predicted - measured)[some], name, colour, symbol=symbol, hovertext=names[some])
            for some, name, colour, symbol in kinds
            if some.any()
        ]

    order = np.arange(len(stretches))
    batches = charts.named_axis([stretch.name for stretch in stretches], MOST_TICKS)
    means = charts.line(order, [stretch.bias for stretch in stretches], "Mean", charts.INK, mode="lines+markers")
    sums = [
        charts.line(order, [stretch.high for stretch in stretches], "Reads high", charts.ORANGE, mode="lines+markers"),
        charts.line(order, [stretch.low for stretch in stretches], "Reads low", dash="dot", mode="lines+markers"),
    ]
    levels = np.linspace(min(measured.min(), 0), max(measured.max(), target.calibrated_range[1]), 50)
    reach = target.interval.reach(levels)
    expected = charts.band(levels, -reach, reach, "95 % interval")
    error, zero = charts.with_unit("Predicted − HPLC", target.unit), [charts.rule(0)]
    return {
        "by_batch": charts.figure([*errors_against(place), means], y=error, xaxis=batches, shapes=zero),
        "sums": charts.figure(
            sums, y="Sum", xaxis=batches, yaxis={"range": [-0.2, 1.6 * LIMIT]}, shapes=[charts.rule(LIMIT, "alarm")]
        ),
        "by_level": charts.figure(
            [expected, *errors_against(measured)], x=charts.with_unit("HPLC", target.unit), y=error, shapes=zero
        ),
    }
