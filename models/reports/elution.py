"""The elution curve, as every report and the operator's page draw it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from models.language import tr
from models.numerals import number
from models.reading import Estimate, Reading
from models.reports import charts
from models.reports.charts import Figure, Trace
from models.reports.labels import shortened
from models.spectrum import Floats

NO_ESTIMATE = Estimate(math.nan, math.nan, math.nan)
MOST_INVALID_MARKS = 300
LINE_HEIGHT = 14  # of the marks' words, in pixels
MARKS_SHARE = 0.2  # of the chart's height, at most


def elution_chart(
    time_min: ArrayLike,
    readings: Sequence[Reading],
    *,
    y: str,
    x: str = "",
    target: str | None = None,
    levels: tuple[float, float] | None = None,
    pools: Sequence[tuple[float, float | None]] = (),
    pool_name: str = "",
    hplc: Sequence[Sequence[float]] = (),
    samples: Sequence[tuple[float, float, str, bool]] = (),
    marks: Sequence[tuple[float, str]] = (),
    height: int = 320,
    legend: bool = True,
) -> Figure:
    """Draw one batch: `target`, or else the product, with its interval.

    `levels` are the start and stop levels, `pools` the stretches collected (None for one still open), `hplc` the
    laboratory's results as from, to and value, and `samples` at-line samples as minute, value, name and whether it is
    used. `marks` are moments with a word each; where two words would overprint, the one listed first is written.
    """
    times = np.asarray(time_min, dtype=float)
    order = np.argsort(times, kind="stable")
    times, readings = times[order], [readings[row] for row in order]
    estimates = [
        (reading.valid and (reading.estimates.get(target) if target else reading.product)) or NO_ESTIMATE
        for reading in readings
    ]
    value, low, high = np.array([(found.value, found.low, found.high) for found in estimates]).reshape(-1, 3).T

    traces = [charts.band(times, low, high, tr("95 % interval")), charts.line(times, value, tr("Predicted"))]
    traces += _lone_readings(times, value) + _invalid_scans(times, readings)
    if hplc:
        began, ended, measured = np.array(hplc).T
        traces.append(charts.points((began + ended) / 2, measured, "HPLC", charts.INK, symbol="circle-open"))
        if (ended > began).any():  # a fraction is drawn as wide as it was
            traces[-1]["error_x"] = {"array": ((ended - began) / 2).tolist(), "thickness": 1, "width": 0}
    traces += _samples(samples, scale=[0, *(levels or ()), *low, *high, *(result[2] for result in hplc)])

    latest = float(np.nanmax(times, initial=-np.inf))
    shapes = [
        charts.span(start, max(start, latest) if stop is None else stop, "" if place else pool_name or tr("Pool"))
        for place, (start, stop) in enumerate(pools)
    ]
    if levels and levels[0] == levels[1]:
        shapes.append(charts.rule(levels[0], tr("level {level:g}", level=levels[0])))
    elif levels:
        shapes.append(charts.rule(levels[0], tr("start {level:g}", level=levels[0])))
        shapes.append(charts.rule(levels[1], tr("stop {level:g}", level=levels[1]), side="right"))
    room = {"autorangeoptions": {"include": 1.25 * max(levels)}} if levels else {}  # for the level's label
    layout: dict[str, Any] = {"shapes": shapes, "showlegend": legend, "yaxis": room}
    if marks:
        lines = min(len(marks), max(int(MARKS_SHARE * height / LINE_HEIGHT), 1))
        traces.append(_pins(marks))
        shapes += _signposts(marks, lines)
        layout |= _room_above(lines)
    return charts.figure(traces, x=x or tr("Time (min)"), y=y, height=height, **layout)


def _room_above(lines: int) -> dict[str, Any]:
    """The top margin is the marks', so the legend moves to the foot of the chart."""
    return {
        "margin": {"t": LINE_HEIGHT * (lines + 1)},
        "legend": {"yref": "container", "y": 0, "yanchor": "bottom"},
        "yaxis2": {"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True},
    }


def _pins(marks: Sequence[tuple[float, str]]) -> Trace:
    """Every mark has a pin on the top edge, which names it on hover even if there is no room for its word."""
    moments_min, words = zip(*marks, strict=True)
    pins = charts.points(moments_min, np.ones(len(marks)), colour=charts.PURPLE, symbol="triangle-down", size=7)
    return pins | {"yaxis": "y2", "cliponaxis": False, "hovertext": words, "hoverinfo": "x+text"}


def _signposts(marks: Sequence[tuple[float, str]], lines: int) -> list[dict[str, Any]]:
    """Each word on a post above the plot, clear of the curve. Neighbours take turns among so many lines.

    Only the browser knows how wide the chart and the words are, so `charts.js` takes down those that still collide.
    """
    turns = np.argsort(np.argsort([moment_min for moment_min, _ in marks], kind="stable")) % lines
    # Tall posts are drawn first, to pass behind the lower words.
    tallest_first = sorted(zip(turns.tolist(), marks, strict=True), key=lambda post: -post[0])
    return [_signpost(moment_min, word, LINE_HEIGHT * (turn + 0.4)) for turn, (moment_min, word) in tallest_first]


def _signpost(moment_min: float, word: str, pixels: float) -> dict[str, Any]:
    across = {"type": "line", "x0": moment_min, "x1": moment_min, "layer": "below"}
    up = {"yref": "paper", "ysizemode": "pixel", "yanchor": 1, "y0": 0, "y1": pixels}
    on_top = {"textposition": "end", "textangle": 0, "xanchor": "center", "yanchor": "bottom", "padding": 0}
    label = on_top | {"text": shortened(word), "font": charts.SMALL_TYPE}
    return across | up | {"line": {"color": charts.PURPLE, "width": 1}, "label": label}


def _samples(samples: Sequence[tuple[float, float, str, bool]], scale: Sequence[float]) -> list[Trace]:
    """A sample that was set aside may not stretch the `scale`: beyond it, it is an arrow at the edge."""
    if not samples:
        return []
    minutes, values, _, used = (np.array(column) for column in zip(*samples, strict=True))
    believed = np.r_[scale, values[used]]
    drawn = np.clip(np.nan_to_num(values), np.nanmin(believed), np.nanmax(believed))
    aside = np.select([values > drawn, values < drawn], ["triangle-up-open", "triangle-down-open"], "square-open")
    texts = np.array([f"{name}: {number(value)}" for _, value, name, _ in samples])
    kinds = (used, tr("Sample"), charts.BLUE, "circle"), (~used, tr("Set aside"), charts.RED, aside[~used].tolist())
    return [
        charts.points(
            minutes[rows], drawn[rows], name, colour, symbol=symbol, hovertext=texts[rows], hoverinfo="x+text"
        )
        for rows, name, colour, symbol in kinds
        if rows.any()
    ]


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
    return [
        charts.points(times[rows], np.zeros(len(rows)), tr("Invalid scan"), charts.RED, symbol="x", hovertext=reasons)
    ]
