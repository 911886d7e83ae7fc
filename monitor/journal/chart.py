"""A journalled batch as an elution chart, for the page and the batch record."""

from collections.abc import Sequence
from typing import TypeAlias

from models.inference.model import Model
from models.language import tr, translatable
from models.reading import Estimate, Reading
from models.reports.charts import Figure, with_unit
from models.reports.elution import elution_chart
from monitor.journal.entries import Batch, EventEntry, Result, ScanEntry
from monitor.journal.queries import Listed
from monitor.journal.samples import Fate, SampleLine

Point: TypeAlias = tuple[float, Reading]  # minutes into the batch

SIGNAL = translatable("Mean absorbance")
OPERATOR_MARKS = {"forced": translatable("forced"), "rejected": translatable("sample rejected")}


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
    cuts = (summary.marked_start_min, tr("operator starts")), (summary.marked_stop_min, tr("operator stops"))
    marks = [
        *cuts,
        *((event.time_min, tr(OPERATOR_MARKS[event.kind])) for event in events if event.kind in OPERATOR_MARKS),
        *((line.time_min, line.name) for line in samples if line.fate is Fate.GRABBED),
    ]
    scanned = [(line, point_of(batch, line.scan)[1]) for line in samples if line.scan]
    if scanned:  # the curve joins only the samples that count
        points = [(line.time_min, reading) for line, reading in scanned if line.fate in (Fate.USED, Fate.INVALID)]
    return elution_chart(
        [time_min for time_min, _ in points],
        [reading for _, reading in points],
        y=with_unit(product.name, product.unit) if product else tr(SIGNAL),
        levels=(batch.rules.start, batch.rules.stop) if batch.rules else None,
        pools=summary.collected_min,
        pool_name=tr("Advised pool") if batch.mode == "shadow" else "",
        hplc=[(*span, found.value) for found in measured for span in found.spans_min or [(found.time_min,) * 2]],
        samples=[
            (line.time_min, reading.product.value, line.name, line.fate is Fate.USED)
            for line, reading in scanned
            if reading.valid and reading.product and line.fate is not Fate.EARLY
        ],
        marks=[(time_min, word) for time_min, word in marks if time_min is not None],
        height=height,
        legend=product is not None,
    )
