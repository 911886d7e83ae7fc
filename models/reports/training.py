"""The training report: what the model is, how well it predicts batches it never saw, and why it was chosen."""

import re

import numpy as np

from models.evaluation.scoring import Run
from models.reports import calibration
from models.reports.charts import Figure
from models.reports.document import render
from models.reports.elution import elution_chart
from models.reports.explore import dendrogram
from models.reports.replay import cut_section
from models.training.left_out import rows_of
from models.training.results import Training

BEFORE_A_TERM = re.compile(r" (?=[-+−] |where )")  # the only places where an equation's line should break


def training_report(training: Training) -> str:
    table, product, readings = training.table, training.targets[0], training.left_out_readings
    section = cut_section(training.runs, training.cuts, training.rules, product.unit)
    named = rows_of(training.suspects, len(table))
    refused = [row for row, reading in enumerate(readings) if not (reading.valid or named[row])]
    return render(
        "training.html",
        training=training,
        model=training.model,
        table=table,
        draw=calibration,
        terms_of=BEFORE_A_TERM.split,
        section=section,
        elutions=_elutions(training),
        dendrogram=training.clusters and dendrogram(training.clusters.tree),
        unsuspected=len(table) - named.sum(),
        refused=[(table.row_name(row), readings[row].reason) for row in refused],
    )


def _elutions(training: Training) -> dict[str, Figure]:
    table, product, rules = training.table, training.targets[0], training.rules
    if table.time_min is None and table.batch is None:
        return {}  # nothing says that the rows follow one another
    batches, runs = table.batch_rows(), {run.batch: run for run in training.runs}
    pools = {run.batch: outcome.collected_min for run, outcome, _ in training.cuts}
    figures = {}
    for name, rows in batches.items():
        spans = np.array([table.span_min(row) for row in rows])
        timed = np.isfinite(spans).all()
        spans = spans if timed else np.arange(1.0, len(rows) + 1)[:, None] * [1, 1]
        run = runs.get(name) or Run(name, spans.mean(axis=1), [training.left_out_readings[row] for row in rows])
        figures[name] = elution_chart(
            run.time_min,
            run.readings,
            x="Time (min)" if timed else "Row of the batch",
            y=product.unit,
            levels=(rules.start, rules.stop) if rules else None,
            pools=pools.get(name, ()),
            hplc=np.column_stack([spans, product.reference[rows]]).tolist(),
            height=320 if len(batches) == 1 else 220,
            legend=False,
        )
    return figures
