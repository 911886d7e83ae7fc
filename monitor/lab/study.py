"""The journal's batches as something to train on: their results, and the scans that lie between those."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from drivers.files.lab.matching import TOLERANCE_MIN, within_fraction
from drivers.files.spectra.labelled import measured_range
from models.rows import Rows, stacked
from models.spectrum import MOST_BATCHES_SCANNED, SpectraTable, Study, mean_spectrum
from monitor.journal import queries
from monitor.journal.entries import Batch
from monitor.lab.tables import batch_tables, choose_batches, one_table, result_units

MOST_SCANS = 1200  # of a batch: by then the noise that is left is the blank's, which no more scans lessen


def choose_for_training(
    db: sqlite3.Connection, names: Sequence[str], last: int | None, only_chosen: bool
) -> tuple[list[Batch], list[Batch]]:
    """The batches with results, and then those without: the named ones, or else all since the first of the former."""
    everything, named = choose_batches(db, (), None), {queries.find(db, name).batch.name for name in names}
    having = {batch.name for batch in everything if batch.name in named and queries.results(db, batch.name)}
    if only_chosen and named and not (having or last):
        return [], [batch for batch in everything if batch.name in named]
    labelled = choose_batches(db, sorted(having or (() if last else named)), last, labelled=True)
    since_s = labelled[0].started if not only_chosen and (last or not names) else inf
    others = [
        batch
        for batch in everything
        if (batch.name in named or batch.started >= since_s)
        and batch.settings["optics"] == labelled[-1].settings["optics"]
        and not queries.results(db, batch.name)
    ]
    return labelled, others


def batch_studies(
    db: sqlite3.Connection, labelled: Sequence[Batch], others: Sequence[Batch], targets: Sequence[str]
) -> Iterator[Study]:
    results = {batch.name: queries.current_results(db, batch.name) for batch in labelled}
    result_units(results)  # refuses a mixture of units
    scanned = {batch.name for batch in (*others, *labelled)[-MOST_BATCHES_SCANNED:]}
    for batch in *labelled, *(batch for batch in others if batch.name in scanned):
        whole = batch.name in scanned or any(result.spans_min for result in results[batch.name])
        for table in batch_tables(db, [batch], labelled=not whole, standing_only=True):
            rows = _result_rows(table, targets)
            unlabelled = batch.name in scanned and len(table) > sum(
                not rows.fraction_min(row) for row in range(len(rows))
            )
            yield Study(
                rows, table.take(np.arange(0, len(table), -(-len(table) // MOST_SCANS))) if unlabelled else None
            )


def _result_rows(table: SpectraTable, targets: Sequence[str]) -> SpectraTable:
    parts = [replace(table, duration_min=np.full(len(table), np.nan)).take(_known(table, targets))]
    if fractions := table.fractions and table.fractions.take(_known(table.fractions, targets)):
        assert table.time_min is not None
        sound = np.flatnonzero(np.isfinite(table.absorbance).any(axis=1))
        for row in range(len(fractions)):
            middle_min = sum(fractions.span_min(row)) / 2
            inside = sound[
                within_fraction(table.time_min[sound], middle_min, fractions.fraction_min(row), TOLERANCE_MIN)
            ]
            if inside.size:
                spectrum, fraction = mean_spectrum(table.absorbance[inside])[None], fractions.take([row])
                parts.append(
                    SpectraTable(
                        table.axis, spectrum, **vars(replace(fraction, instrument=table.take(inside[:1]).instrument))
                    )
                )
    joined = stacked([part for part in parts if len(part)] or parts)
    references = {name: joined.references.get(name, np.full(len(joined), np.nan)) for name in targets}
    return replace(joined, references=references, fractions=None)


def _known(rows: Rows, targets: Sequence[str]) -> NDArray[np.intp]:
    known = [np.isfinite(rows.references[name]) for name in targets if name in rows.references]
    return np.flatnonzero(np.any(known, axis=0))


def one_study(studies: Sequence[tuple[Path, Study]], notes: Sequence[str]) -> Study:
    found = [(path, study.results) for path, study in studies if len(study.results)]
    results = measured_range(one_table(found)) if found else studies[0][1].results
    scans = [(path, replace(study.scans, references={}, units={})) for path, study in studies if study.scans]
    return Study(replace(results, notes=(*notes, *results.notes)), one_table(scans) if scans else None)
