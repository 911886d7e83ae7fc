"""The charts that show what a calibration rests on and how well it predicts."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from models.numerals import number
from models.reports import charts
from models.reports.charts import Figure, Trace
from models.spectrum import Floats, SpectraTable
from models.training.calibration import ErrorCurve
from models.training.results import TargetResult, Training

SPECTRA_DRAWN = 9
BATCHES_TOLD_APART = 7  # a longer legend would crowd out the chart; hovering still names each point
# From light to dark, so that the order survives a black-and-white printer.
SHADES = ("#e0b400", "#a5b532", "#62ad5c", "#2a9d78", "#1f8583", "#2a6b84", "#375083", "#423178", "#440154")


def spectra_chart(training: Training, table: SpectraTable, absorbance: Floats) -> Figure:
    """Spectra spread evenly over the range of the product."""
    axis, target = training.model.axis, training.targets[0]
    known = np.flatnonzero(target.scored)
    values = target.reference[known]
    wanted = np.linspace(values.min(), values.max(), SPECTRA_DRAWN)
    rows = known[np.abs(values[:, None] - wanted).argmin(axis=0)]
    traces = []
    for place, (row, shade) in enumerate(zip(rows, SHADES, strict=True)):
        name = f"{number(target.reference[row])} {target.unit}" if place % 4 == 0 else ""
        traces.append(charts.line(axis, absorbance[row], name, shade, width=1, hovertext=table.row_name(row)))
    scale = charts.absorbance_scale(absorbance[rows])
    return charts.figure(traces, x=charts.axis_title(axis), y="Absorbance", height=290, yaxis=scale)


def correlation_chart(axis: Floats, target: TargetResult) -> Figure:
    least_width = np.ptp(axis) / 250  # a single wavelength would be too thin to see
    shapes = [
        charts.span(low - pad, high + pad, "" if place else "Read by the equation", charts.ORANGE, opacity=0.3)
        for place, (low, high) in enumerate(target.bands)
        for pad in [max(0, least_width - (high - low)) / 2]
    ]
    curve = charts.line(axis, target.correlation, "Correlation", width=1.5)
    return charts.figure([curve], x=charts.axis_title(axis), y="r", height=290, shapes=shapes)


def size_chart(curve: ErrorCurve, height: int) -> Figure:
    """Fit and prediction error as the model grows."""
    steps = np.arange(1, len(curve.labels) + 1)
    chosen = [curve.chosen]
    traces = [
        charts.line(steps, curve.fit_rmse, "Fit", charts.GREY, dash="dot", hovertext=curve.labels),
        charts.line(steps, curve.left_out_rmse, "Left out", hovertext=curve.labels),
        charts.points(steps[chosen], curve.left_out_rmse[chosen], "Chosen", charts.RED, symbol="diamond", size=10),
    ]
    # The first steps' errors are so large that they would hide the minimum on a linear scale.
    top = 4 * curve.left_out_rmse[curve.chosen]
    scale = {"range": [0, top]} if 0 < top < np.max(curve.left_out_rmse) else {"rangemode": "tozero"}
    whole_steps = {"dtick": 1} if len(steps) < 10 else {}
    return charts.figure(traces, x=curve.counted.capitalize(), y="RMSE", height=height, xaxis=whole_steps, yaxis=scale)


def agreement_chart(training: Training, table: SpectraTable, target: TargetResult) -> Figure:
    ends = np.array([np.nanmin(target.reference), np.nanmax(target.reference)])
    traces = [charts.line(ends, ends, colour=charts.GREY, width=1)]
    traces += _samples(training, table, target.reference, target.left_out)
    return charts.figure(
        traces, x=charts.with_unit("HPLC", target.unit), y=charts.with_unit("Predicted", target.unit), height=350
    )


def residual_chart(training: Training, table: SpectraTable, target: TargetResult) -> Figure:
    """Against the prediction, since errors plotted against the reference slope even for a sound model."""
    interval = next(found.interval for found in training.model.targets if found.name == target.name)
    value = np.linspace(np.nanmin(target.left_out), np.nanmax(target.left_out), 50)
    reach = interval.reach(value)
    traces = [charts.band(value, -reach, reach, "95 % interval", charts.GREY)]
    traces += _samples(training, table, target.left_out, target.left_out - target.reference)
    return charts.figure(
        traces,
        x=charts.with_unit("Predicted", target.unit),
        y="Predicted − HPLC",
        height=350,
        shapes=[charts.rule(0)],
    )


def _samples(training: Training, table: SpectraTable, x: Floats, y: Floats) -> list[Trace]:
    groups: Mapping[str, NDArray[np.intp]] = table.batch_rows()
    if not 1 < len(groups) <= BATCHES_TOLD_APART:
        groups = {"Left out": np.flatnonzero(~training.is_test), "Test batch": np.flatnonzero(training.is_test)}
    traces = []
    for place, (name, rows) in enumerate(groups.items()):
        drawn = rows[np.isfinite(x[rows] + y[rows])]
        names = [table.row_name(row) for row in drawn]
        traces.append(
            charts.points(x[drawn], y[drawn], name, hovertext=names, opacity=0.8, **charts.group_style(place))
        )
    if suspects := [row for suspect in training.suspects for row in suspect.rows]:
        ring = charts.points(x[suspects], y[suspects], "Suspect", charts.RED, symbol="circle-open", size=15)
        traces.append(ring | {"hoverinfo": "skip"})
    return traces
