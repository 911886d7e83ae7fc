"""The training report: what the model is, how well it predicts batches it never saw, and why it was chosen."""

import re
from dataclasses import replace

import numpy as np

from models.cut import CutRules
from models.evaluation.scoring import runs_of
from models.reports import calibration
from models.reports.charts import Figure
from models.reports.document import render
from models.reports.elution import elution_chart
from models.reports.explore import dendrogram
from models.reports.replay import CutSection, cut_section
from models.spectrum import SpectraTable
from models.training.odd_batch import cluster_batches
from models.training.results import Training

BEFORE_A_TERM = re.compile(r" (?=[-+−] |where )")  # the only places where an equation's line should break


def training_report(training: Training, table: SpectraTable, rules: CutRules | None = None) -> str:
    """Write the report on `table`, the rows that were trained on. With `rules`, left-out batches are also cut."""
    product, readings = training.targets[0], training.left_out_readings
    section = cut_section(runs_of(table, readings, product.name), rules, product.unit)
    clusters = cluster_batches(replace(table, axis=training.model.axis, absorbance=training.absorbance))
    suspects = {suspect.row for suspect in training.suspects}
    refused = [row for row, reading in enumerate(readings) if not reading.valid and row not in suspects]
    return render(
        "training.html",
        training=training,
        model=training.model,
        table=table,
        draw=calibration,
        terms_of=BEFORE_A_TERM.split,
        section=section,
        elutions=_elutions(training, table, section),
        clusters=clusters,
        dendrogram=clusters and dendrogram(clusters.tree),
        refused=[(table.row_name(row), readings[row].reason) for row in refused],
    )


def _elutions(training: Training, table: SpectraTable, section: CutSection) -> dict[str, Figure]:
    if table.time_min is None and table.batch is None:
        return {}  # nothing says that the rows follow one another
    product, batches = training.targets[0], table.batch_rows()
    time_min = np.full(len(table), np.nan) if table.time_min is None else table.time_min
    pools = {run.batch: outcome.collected_min for run, outcome, _ in section.batches}
    figures = {}
    for name, rows in batches.items():
        timed = np.isfinite(time_min[rows]).all()
        places = time_min[rows] if timed else np.arange(1.0, len(rows) + 1)
        figures[name] = elution_chart(
            places,
            [training.left_out_readings[row] for row in rows],
            x="Time (min)" if timed else "Row of the batch",
            y=product.unit,
            levels=(section.rules.start, section.rules.stop) if section.rules else None,
            pools=pools.get(name, ()),
            hplc=(places, product.reference[rows]),
            height=320 if len(batches) == 1 else 220,
            legend=False,
        )
    return figures
