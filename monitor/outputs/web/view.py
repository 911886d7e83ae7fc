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

from models.cut import eluent_purity
from models.errors import InputError
from models.inference.model import Model
from models.inference.predict import expected_spectrum
from models.language import OWN_NAMES, tr
from models.reports import charts
from models.reports.charts import Figure
from models.reports.document import environment
from monitor.core.conditions import next_sample_s
from monitor.journal import queries
from monitor.journal.chart import Point, batch_chart, point_of
from monitor.journal.entries import EventEntry
from monitor.journal.queries import Listed
from monitor.journal.samples import SampleLine, sample_lines
from monitor.journal.store import opened
from monitor.outputs.snapshot import Snapshot
from monitor.outputs.web.buttons import offers

PRESENT_PARTS = ("heading", "banner", "alarms", "buttons", "upkeep", "pool", "due")
BATCHES_LISTED = 10
SCANS_PER_READ = 3000
POINTS_KEPT = 2000
CHART_HEIGHT = 340
SEVERITIES = ("high", "medium", "low")


def frame(column: str) -> str:
    return _part("page", column=column, languages=OWN_NAMES)


def present(status: Snapshot, *, signs: bool) -> dict[str, Any]:
    """`signs` says whether there is a password to sign commands with."""
    state = status.state
    due_s = next_sample_s(state)
    context = {
        "status": status,
        "state": state,
        "signs": signs,
        "offers": offers(state) if signs else {},
        "alarms": sorted(status.alarms, key=lambda alarm: (not alarm["active"], SEVERITIES.index(alarm["severity"]))),
        "purity": eluent_purity(state.cut),
        "due_in_s": due_s and due_s - state.now_s,
    }
    parts = {name: _part(name, **context) for name in PRESENT_PARTS}
    sounds = _sounds(status, due_s)
    return {"fresh": status.fresh, "time": time.time(), "batch": state.plant_name, "parts": parts, "sounds": sounds}


def _sounds(status: Snapshot, due_s: float | None) -> dict[str, object]:
    """The page sounds each of these when its value changes to anything but null, and repeats the alarm."""
    state = status.state
    is_due = due_s is not None and due_s <= state.now_s
    unheard = (alarm for alarm in status.alarms if alarm["state"] == "active" and alarm["severity"] == "high")
    return {
        "alarm": [alarm["name"] for alarm in unheard] or None,
        "cut": state.cut.collect,
        "warning": state.cut.warned,
        "sample": due_s if is_due else state.sampling.wanted_s if status.sample_wanted else None,
    }


class Past:
    """Follows the latest batch through the journal, reading each scan once."""

    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._batch, self._read_up_to = "", 0
        self._model: Model | None = None
        self._points: list[Point] = []

    def view(self, status: Snapshot, *, signs: bool) -> dict[str, Any]:
        parts, figures = {}, {"spectrum": _spectrum_chart(status)}
        try:
            with opened(self._state_dir) as db:
                listed = queries.batches(db, BATCHES_LISTED)
                if listed:
                    batch = listed[-1].batch
                    events = queries.events(db, batch.name)
                    samples = sample_lines(db, batch, events)
                    figures["elution"] = self._elution(db, listed[-1], events, samples)
                    parts["charted"] = escape(tr("of batch {batch}", batch=batch.name))
                    parts["samples"] = _part("samples", batch=batch, samples=samples, model=self._model)
                ended = [found for found in reversed(listed) if found.summary.ended]
                signed = {found.batch.name: queries.events_of_kind(db, "signed", found.batch.name) for found in ended}
                results = {found.batch.name: len(queries.results(db, found.batch.name)) for found in ended}
            parts["batches"] = _part(
                "batches", ended=ended, signed=signed, results=results, signs=signs, state=status.state
            )
        except InputError:
            parts["batches"] = _part("batches", ended=None)
        return {"parts": parts, "figures": figures}

    def _elution(
        self, db: sqlite3.Connection, latest: Listed, events: list[EventEntry], samples: list[SampleLine]
    ) -> Figure:
        batch = latest.batch
        if batch.name != self._batch:
            self._model = queries.model(db, batch.model) if batch.model else None
            self._batch, self._read_up_to, self._points = batch.name, 0, []
        for number, scan in queries.scans(db, batch.name, self._read_up_to, SCANS_PER_READ):
            self._points.append(point_of(batch, scan))
            self._read_up_to = number
        if len(self._points) > POINTS_KEPT:
            self._points = _spread_evenly(self._points)
        return batch_chart(latest, self._model, self._points, events, samples, height=CHART_HEIGHT)


def _spread_evenly(points: list[Point]) -> list[Point]:
    """Keep a valid and an invalid point for about every pixel of the chart, however long the batch lasts."""
    times = [time_min for time_min, _ in points]
    slot_min = 3 * (max(times) - min(times)) / POINTS_KEPT or 1.0
    return list({(time_min // slot_min, reading.valid): (time_min, reading) for time_min, reading in points}.values())


def _spectrum_chart(status: Snapshot) -> Figure:
    if status.state.scan is None:
        return charts.figure([], height=CHART_HEIGHT, xaxis={"visible": False}, yaxis={"visible": False})
    spectrum = status.state.scan.spectrum
    traces = [charts.line(spectrum.axis, spectrum.absorbance, tr("Measured"), width=1.5)]
    if status.model and status.reading and status.reading.estimates:
        expected = expected_spectrum(status.model, spectrum)
        traces.insert(
            0, charts.line(expected.axis, expected.absorbance, tr("Expected"), charts.ORANGE, width=5, opacity=0.6)
        )
    scale = charts.absorbance_scale(np.concatenate([trace["y"] for trace in traces]))
    return charts.figure(
        traces,
        x=charts.axis_title(spectrum.axis),
        y=tr("Absorbance"),
        height=CHART_HEIGHT,
        yaxis=scale,
        showlegend=True,
    )


def _part(name: str, **context: Any) -> str:
    return environment("monitor.outputs.web").get_template(f"{name}.html").render(context)
