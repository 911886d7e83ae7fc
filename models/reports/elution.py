"""The elution curve, as every report and the operator's page draw it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from models.reading import Estimate, Reading
from models.reports import charts
from models.reports.charts import Figure, Trace
from models.spectrum import Floats

NO_ESTIMATE = Estimate(math.nan, math.nan, math.nan)
MOST_INVALID_MARKS = 300
CLOSE_MARKS_MIN = 3


def elution_chart(
    time_min: ArrayLike,
    readings: Sequence[Reading],
    *,
    y: str,
    x: str = "Time (min)",
    target: str | None = None,
    levels: tuple[float, float] | None = None,
    pools: Sequence[tuple[float, float | None]] = (),
    hplc: Sequence[Sequence[float]] = (),
    marks: Sequence[tuple[float, str]] = (),
    height: int = 320,
    legend: bool = True,
) -> Figure:
    """Draw one batch: `target`, or else the product, with its interval.

    `levels` are the start and stop levels, `pools` the stretches collected (None for one still open), `hplc` the
    laboratory's results as from, to and value, and `marks` moments with a word each.
    """
    times = np.asarray(time_min, dtype=float)
    order = np.argsort(times, kind="stable")
    times, readings = times[order], [readings[row] for row in order]
    estimates = [
        (reading.valid and (reading.estimates.get(target) if target else reading.product)) or NO_ESTIMATE
        for reading in readings
    ]
    value, low, high = np.array([(found.value, found.low, found.high) for found in estimates]).reshape(-1, 3).T

    traces = [charts.band(times, low, high, "95 % interval"), charts.line(times, value, "Predicted")]
    traces += _lone_readings(times, value) + _invalid_scans(times, readings)
    if hplc:
        began, ended, measured = np.array(hplc).T
        traces.append(charts.points((began + ended) / 2, measured, "HPLC", charts.INK, symbol="circle-open"))
        if (ended > began).any():  # a fraction is drawn as wide as it was
            traces[-1]["error_x"] = {"array": ((ended - began) / 2).tolist(), "thickness": 1, "width": 0}

    latest = float(np.nanmax(times, initial=-np.inf))
    shapes = [
        charts.span(start, max(start, latest) if stop is None else stop, "" if number else "Pool")
        for number, (start, stop) in enumerate(pools)
    ]
    if levels and levels[0] == levels[1]:
        shapes.append(charts.rule(f"level {levels[0]:g}", y=levels[0]))
    elif levels:
        stop_level = charts.rule(f"stop {levels[1]:g}", y=levels[1])
        stop_level["label"] |= {"textposition": "end", "xanchor": "right"}
        shapes += [charts.rule(f"start {levels[0]:g}", y=levels[0]), stop_level]
    shapes += _marks(marks)
    room = {"autorangeoptions": {"include": 1.25 * max(levels)}} if levels else {}  # for the level's label
    return charts.figure(traces, x=x, y=y, height=height, shapes=shapes, showlegend=legend, yaxis=room)


def _marks(marks: Sequence[tuple[float, str]]) -> list[dict[str, Any]]:
    """Samples are often drawn right at a cut, so a mark that closely follows another is labelled on its far side."""
    shapes, previous_min = [], -math.inf
    for moment_min, word in sorted(marks):
        shapes.append(charts.rule(word, x=moment_min, colour=charts.PURPLE))
        if moment_min - previous_min < CLOSE_MARKS_MIN:
            shapes[-1]["label"]["yanchor"] = "top"
        previous_min = moment_min
    return shapes


def _lone_readings(times: Floats, value: Floats) -> list[Trace]:
    """A reading with no valid neighbour has no line to show it."""
    known = np.pad(np.isfinite(value), 1)
    rows = np.flatnonzero(known[1:-1] & ~known[:-2] & ~known[2:])
    rows = rows[charts.thinned(value[rows])]
    return [charts.points(times[rows], value[rows], size=4)] if len(rows) else []


def _invalid_scans(times: Floats, readings: Sequence[Reading]) -> list[Trace]:
    """Crosses on the zero line: an invalid scan's number can be wild, and would flatten the curve."""
    rows = np.flatnonzero([not reading.valid for reading in readings])
    if not len(rows):
        return []
    if len(rows) > MOST_INVALID_MARKS:
        rows = rows[np.unique(rows * MOST_INVALID_MARKS // len(readings), return_index=True)[1]]
    reasons = [str(readings[row].reason) for row in rows.tolist()]
    return [charts.points(times[rows], np.zeros(len(rows)), "Invalid scan", charts.RED, symbol="x", hovertext=reasons)]
