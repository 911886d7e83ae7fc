"""What the page shows, as HTML for its parts and figures for its charts.

The present comes from the service's snapshot alone, so a failing disk cannot hide the decision. The past comes from
the journal.
"""

import sqlite3
import time
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from models.cut import decision, eluent_purity
from models.errors import InputError
from models.inference.model import Model
from models.inference.predict import expected_spectrum
from models.reports import charts
from models.reports.charts import Figure
from models.reports.document import environment
from monitor.journal import queries
from monitor.journal.chart import Point, batch_chart, point_of
from monitor.journal.queries import Listed
from monitor.journal.store import opened
from monitor.outputs.snapshot import Snapshot, plant_in_words

PRESENT_PARTS = ("heading", "banner", "alarms", "buttons", "pool")
BATCHES_LISTED = 10
SCANS_PER_READ = 3000
POINTS_KEPT = 2000
CHART_HEIGHT = 300
SEVERITIES = ("high", "medium", "low")


def frame(column: str) -> str:
    return environment("monitor.outputs.web").get_template("page.html").render(column=column)


def present(status: Snapshot, *, signs: bool) -> dict[str, Any]:
    """`signs` says whether there is a password to sign commands with."""
    state = status.state
    alarms = sorted(status.alarms, key=lambda alarm: (not alarm["active"], SEVERITIES.index(alarm["severity"])))
    batch = state.plant_name
    advice, purity = decision(state.cut), eluent_purity(state.cut)
    parts = {
        name: _part(
            name,
            status=status,
            state=state,
            hindrance=state.hindrance,
            batch=batch,
            plant=status.plant and plant_in_words(status.plant),
            alarms=alarms,
            signs=signs,
            advice=advice,
            purity=purity,
        )
        for name in PRESENT_PARTS
    }
    return {"fresh": status.fresh, "time": time.time(), "batch": batch, "parts": parts}


class Past:
    """Follows the latest batch through the journal, reading each scan once."""

    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._batch, self._read_up_to = "", 0
        self._model: Model | None = None
        self._points: list[Point] = []

    def view(self, status: Snapshot) -> dict[str, Any]:
        parts, figures = {}, {"spectrum": _spectrum_chart(status)}
        try:
            with opened(self._state_dir) as db:
                listed = queries.batches(db, BATCHES_LISTED)
                if listed:
                    figures["elution"] = self._elution(db, listed[-1])
                    parts["charted"] = escape(f"of batch {listed[-1].batch.name}")
            parts["batches"] = _part("batches", ended=[found for found in reversed(listed) if found.summary.ended])
        except InputError:
            parts["batches"] = _part("batches", ended=None)
        return {"parts": parts, "figures": figures}

    def _elution(self, db: sqlite3.Connection, latest: Listed) -> Figure:
        batch = latest.batch
        if batch.name != self._batch:
            self._model = queries.model(db, batch.model) if batch.model else None
            self._batch, self._read_up_to, self._points = batch.name, 0, []
        for number, scan in queries.scans(db, batch.name, self._read_up_to, SCANS_PER_READ):
            self._points.append(point_of(batch, scan))
            self._read_up_to = number
        if len(self._points) > POINTS_KEPT:
            self._points = _spread_evenly(self._points)
        return batch_chart(latest, self._model, self._points, queries.events(db, batch.name), height=CHART_HEIGHT)


def _spread_evenly(points: list[Point]) -> list[Point]:
    """Keep a valid and an invalid point for about every pixel of the chart, however long the batch lasts."""
    times = [time_min for time_min, _ in points]
    slot_min = 3 * (max(times) - min(times)) / POINTS_KEPT or 1.0
    return list({(time_min // slot_min, reading.valid): (time_min, reading) for time_min, reading in points}.values())


def _spectrum_chart(status: Snapshot) -> Figure:
    if status.state.scan is None:
        return charts.figure([], height=CHART_HEIGHT, xaxis={"visible": False}, yaxis={"visible": False})
    spectrum = status.state.scan.spectrum
    traces = [charts.line(spectrum.axis, spectrum.absorbance, "Measured", width=1.5)]
    if status.model and status.reading and status.reading.estimates:
        expected = expected_spectrum(status.model, spectrum)
        traces.insert(
            0, charts.line(expected.axis, expected.absorbance, "Expected", charts.ORANGE, width=5, opacity=0.6)
        )
    scale = charts.absorbance_scale(np.concatenate([trace["y"] for trace in traces]))
    return charts.figure(
        traces, x=charts.axis_title(spectrum.axis), y="Absorbance", height=CHART_HEIGHT, yaxis=scale, showlegend=True
    )


def _part(name: str, **context: Any) -> str:
    return environment("monitor.outputs.web").get_template(f"{name}.html").render(context)
