"""A journalled batch as an elution chart, for the page and the batch record."""

from collections.abc import Sequence
from typing import TypeAlias

from models.inference.model import Model
from models.reading import Estimate, Reading
from models.reports.charts import Figure, with_unit
from models.reports.elution import elution_chart
from monitor.journal.entries import Batch, EventEntry, Result, ScanEntry
from monitor.journal.queries import Listed
from monitor.journal.samples import SampleLine

Point: TypeAlias = tuple[float, Reading]  # minutes into the batch

SIGNAL = "Mean absorbance"
OPERATOR_MARKS = {
    "marked_start": "operator starts",
    "marked_stop": "operator stops",
    "forced": "forced",
    "rejected": "sample rejected",
}


def point_of(batch: Batch, scan: ScanEntry) -> Point:
    """Without a model, the spectrum's mean absorbance still shows when the peak came."""
    level = {} if scan.signal is None else {SIGNAL: Estimate(scan.signal, scan.signal, scan.signal)}
    return batch.minutes(scan.drawn_s), scan.reading or Reading(level, scan.fault, scan.reason)


def batch_chart(
    listed: Listed,
    model: Model | None,
    points: Sequence[Point],
    events: Sequence[EventEntry],
    samples: Sequence[SampleLine],
    results: Sequence[Result] = (),
    height: int = 360,
) -> Figure:
    batch, summary = listed.batch, listed.summary
    product = model.targets[0] if model else None
    measured = [result for result in results if product and result.target == product.name]
    marks = [
        (event.time_min, event.details["sample"] if event.kind == "sample" else OPERATOR_MARKS[event.kind])
        for event in events
        if event.kind in ("sample", *OPERATOR_MARKS) and event.time_min is not None
    ]
    return elution_chart(
        [time_min for time_min, _ in points],
        [reading for _, reading in points],
        y=with_unit(product.name, product.unit) if product else SIGNAL,
        levels=(batch.rules.start, batch.rules.stop) if batch.rules else None,
        pools=summary.collected_min,
        hplc=[(*span, found.value) for found in measured for span in found.spans_min or [(found.time_min,) * 2]],
        marks=marks,
        height=height,
        legend=product is not None,
    )
