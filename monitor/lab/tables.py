"""The journal's batches as spectra tables, one at a time."""

import io
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import TextIO

import numpy as np

from drivers.files import write_rows, write_spectra
from drivers.files.lab.results import join_units
from drivers.files.spectra.joining import FileSpectra, join
from drivers.files.text.sheet import check_size
from models.cut import Arm, Input
from models.errors import InputError
from models.evaluation.replay import Script
from models.optics import Optics
from models.reading import Reading
from models.resample import resample
from models.rows import Rows
from models.spectrum import Floats, SpectraTable, first_interval_s
from monitor.journal import archives, queries
from monitor.journal.entries import Batch, Result, ScanEntry, decode, unpack_absorbance
from monitor.journal.rescans import scanned_samples, void_records
from monitor.journal.store import Kind

ROWS_AT_ONCE = 200  # as text, a batch of a scan a second would take hundreds of megabytes


def choose_batches(
    db: sqlite3.Connection, names: Sequence[str], last: int | None, labelled: bool = False
) -> list[Batch]:
    """Those named and the last few, or else all, oldest first. Only batches with scans, or with results, count."""
    named = {queries.find(db, name).batch.name for name in names}
    query = "SELECT DISTINCT batch FROM records WHERE kind = ?"
    having = {name for (name,) in db.execute(query, (Kind.RESULT,))} if labelled else None
    found = [
        listed.batch
        for listed in queries.batches(db)
        if (listed.summary.scans if having is None else listed.batch.name in having)
    ]
    lacking = "results: add them with `elucut batch import`" if labelled else "scans"
    if missing := named - {batch.name for batch in found}:
        raise InputError(f"batch {min(missing)} has no {lacking}")
    if not found:
        raise InputError(f"no batch in the journal has {lacking}")
    named |= {batch.name for batch in (found[-last:] if last else () if names else found)}
    return [batch for batch in found if batch.name in named]


def without_archived(
    db: sqlite3.Connection, batches: Sequence[Batch], named: Collection[str], needed: bool = True
) -> tuple[list[Batch], list[str]]:
    """Those whose scans can be read, and notes on the rest. A named one must be, and so must some if `needed`."""
    gone = [batch.name for batch in batches if archives.out_of_reach(db, batch.name)]
    nothing_left = needed and len(gone) == len(batches)
    archives.require_scans(db, *(name for name in gone if name in named or nothing_left))
    notes = [f"Left out: {text}" for text in archives.whereabouts(db, gone)]
    return [batch for batch in batches if batch.name not in gone], notes


def common_optics(batches: Sequence[Batch], stated: Optics | None = None) -> Optics | None:
    """No factor converts between optical set-ups, so their spectra never share a table."""
    setups = {Optics(**optics): f"batch {batch.name}" for batch in batches if (optics := batch.settings["optics"])}
    if len({*setups, *([stated] if stated else [])}) > 1:
        told = [f"{name} was recorded {optics}" for optics, name in setups.items()]
        remedy = "choose the batches of one" if len(setups) > 1 else "leave out --sampling, --path-mm and --dilution"
        raise InputError(f"the optical set-ups differ: {'; '.join(told)}. To go on, {remedy}")
    return stated or next(iter(setups), None)


def result_units(results: Mapping[str, Sequence[Result]]) -> dict[str, str]:
    """Each target's one unit over some batches, or "" where no table named it."""
    found = [(f"batch {name}", result) for name in results for result in results[name]]
    named = join_units((origin, {result.target: result.unit}) for origin, result in found if result.unit)
    return {result.target: named.get(result.target, "") for _, result in found}


def batch_tables(
    db: sqlite3.Connection,
    batches: Sequence[Batch],
    labelled: bool = False,
    with_rejected: bool = False,
    standing_only: bool = False,
) -> Iterator[SpectraTable]:
    """Each batch's scans, or only those with a result. Every table has the same columns of results."""
    results = {batch.name: queries.current_results(db, batch.name) for batch in batches}
    units, axes = result_units(results), queries.axes(db)
    select = "SELECT number, body, data FROM records WHERE"
    for batch in batches:
        samples = scanned_samples(db, batch)
        rejected = {record for sample in samples for record in sample.rejected}
        drawn_s = {record: sample.drawn_s for sample in samples for record in sample.records}
        moments = [result for result in results[batch.name] if not result.spans_min]
        placed = [result for result in moments if result.scan and result.scan not in rejected]
        if labelled:
            records = sorted({result.scan or 0 for result in placed})
            rows = [db.execute(f"{select} number = ?", (record,)).fetchone() for record in records]
        else:
            rows = db.execute(f"{select} batch = ? AND kind = ? ORDER BY number", (batch.name, Kind.SCAN)).fetchall()
        archives.require_scans(db, batch.name)
        if standing_only:
            void = void_records(samples) - {result.scan for result in placed}
            rows = [row for row in rows if row[0] not in void]
        if rows:
            table = _table(batch, rows, axes, placed, units, drawn_s, () if with_rejected else rejected)
            yield replace(table, fractions=_fractions(batch, results[batch.name], table.units))


def _fractions(batch: Batch, results: Sequence[Result], units: Mapping[str, str]) -> Rows | None:
    """Those that were collected in one piece."""
    found = [result for result in results if len(result.spans_min) == 1]
    spans = {result.sample: result.spans_min[0] for result in found}
    values = {(result.sample, result.target): result.value for result in found}
    if not found:
        return None
    return Rows(
        batch=(batch.name,) * len(spans),
        sample=tuple(spans),
        time_min=np.mean(list(spans.values()), axis=1),
        duration_min=np.ptp(list(spans.values()), axis=1),
        references={name: np.array([values.get((sample, name), np.nan) for sample in spans]) for _, name in values},
        units=units,
    )


def _table(
    batch: Batch,
    rows: Sequence[tuple[int, str, bytes]],
    axes: Mapping[str, Floats],
    results: Sequence[Result],
    units: Mapping[str, str],
    drawn_s: Mapping[int, float],
    rejected: Collection[int],
) -> SpectraTable:
    """A scan that was faulted or rejected keeps its row but not its numbers, so nothing takes it for a measurement."""
    scans = {record: decode(ScanEntry, body) for record, body, _ in rows}
    axis = axes[scans[rows[-1][0]].axis]
    absorbance = np.full((len(rows), len(axis)), np.nan)
    for spectrum, scan, (record, _, data) in zip(absorbance, scans.values(), rows, strict=True):
        if not (scan.fault or record in rejected):
            spectrum[:] = resample(axes[scan.axis], unpack_absorbance(data)[None], axis, partly=True)[0]
    values = {(result.scan, result.target): result.value for result in results}
    samples = {result.scan: result.sample for result in results}
    return SpectraTable(
        axis,
        absorbance,
        batch=(batch.name,) * len(rows),
        sample=tuple(samples.get(record, scan.sample or "") for record, scan in scans.items()),
        time_min=np.array([batch.minutes(drawn_s.get(record, scan.drawn_s)) for record, scan in scans.items()]),
        instrument=tuple(scan.instrument or "" for scan in scans.values()),
        references={name: np.array([values.get((record, name), np.nan) for record in scans]) for name in units},
        units={name: unit for name, unit in units.items() if unit},
    )


def batch_script(db: sqlite3.Connection, batch: Batch) -> Script:
    """What the service was told, with the rows of the batch's table. A recorded batch is armed at its start."""
    scans = queries.scans(db, batch.name)
    told: list[tuple[int, int | None, Input]] = [
        *((record, row, scan.observed(Reading({}))) for row, (record, scan) in enumerate(scans)),
        *((record, None, given) for record, given in queries.inputs(db, batch.name)),
    ]
    if not batch.rules:
        interval_s = first_interval_s(np.array([scan.drawn_s for _, scan in scans]))
        told.append((0, None, Arm(min(batch.origin_s, scans[0][1].time_s), batch.plant_name, interval_s)))
    return [
        (row, replace(given, time_s=given.time_s - batch.origin_s)) for _, row, given in sorted(told, key=itemgetter(0))
    ]


def one_table(tables: Iterable[tuple[Path, SpectraTable]], axis: Floats | None = None) -> SpectraTable:
    """Join tables, each given with where it came from, as the reader joins files."""
    parts, rows = [], 0
    for path, table in tables:
        rows += len(table)
        check_size("A table of all the chosen batches (see --batch and --last)", rows, len(table.axis))
        parts.append(FileSpectra(path, str(path), path.stem, table))
    return join(parts, (), axis)


def export_scans(db: sqlite3.Connection, batches: Sequence[Batch], labelled: bool, stream: TextIO) -> None:
    """One spectra table, on the first batch's axis."""
    common_optics(batches)
    axis = None
    for table in batch_tables(db, batches, labelled):
        for first in range(0, len(table), ROWS_AT_ONCE):
            part = table.take(np.arange(first, min(first + ROWS_AT_ONCE, len(table))))
            text, headed = io.StringIO(), axis is not None
            axis = part.axis if axis is None else axis
            write_spectra(part.on_axis(axis), text)
            stream.write(text.getvalue().partition("\n")[2] if headed else text.getvalue())


def export_results(db: sqlite3.Connection, batches: Sequence[Batch], stream: TextIO) -> None:
    """The current results as a laboratory's table, with a row for each sample."""
    results = {batch.name: queries.current_results(db, batch.name) for batch in batches}
    units = result_units(results)
    samples: dict[tuple[str, str], dict[str, float]] = {}
    for batch, found in results.items():
        for result in found:
            spans = result.spans_min
            when = {"from_min": spans[0][0], "to_min": spans[-1][1]} if spans else {"time_min": result.time_min}
            samples.setdefault((batch, result.sample), when)[result.target] = result.value
    times = ["time_min", *(("from_min", "to_min") if any("to_min" in row for row in samples.values()) else ())]
    header = ["batch", "sample", *times, *(f"{name} ({unit})" if unit else name for name, unit in units.items())]
    write_rows(header, ([*key, *map(row.get, (*times, *units))] for key, row in samples.items()), stream)
