"""Spectra together with their laboratory results, ready to train on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from drivers.files.lab.export_names import FILE
from drivers.files.lab.identifying import by_known_names
from drivers.files.lab.labels import Labels, read_labels
from drivers.files.lab.lending import with_lent_times
from drivers.files.lab.matching import TOLERANCE_MIN, Match, match_labels
from drivers.files.lab.naming import knows_name, named_as_in
from drivers.files.lab.repeats import samples_only
from drivers.files.spectra.reader import Source, read_spectra
from drivers.files.text.sheet import Sheet
from models.errors import InputError, listed
from models.names import id_key
from models.rows import Rows
from models.spectrum import Quantity, SpectraTable, Study, mean_spectrum


def read_study(
    paths: Sequence[Source],
    labels: Path | Sheet | None,
    targets: Sequence[str],
    quantity: Quantity | None = None,
    tolerance_min: float = TOLERANCE_MIN,
) -> Study:
    """The results, from `labels` or else from the spectra's own columns, and the scans that they came with."""
    table = read_spectra(paths, quantity, targets=() if labels else targets, labels=labels).measured()
    if labels:
        table = samples_only(table)
        return _attach_labels(table, read_labels(labels, targets, knows_name(table)), tolerance_min)
    known = ~np.isnan(list(table.references.values())).all(axis=0)
    if not known.any():
        raise InputError(f"{paths[0]} has no value of {' or '.join(table.references)}. Give results with --labels.")
    notes = (*table.notes, *_without_result(table, np.flatnonzero(~known).tolist()))
    return Study(
        measured_range(replace(table.take(np.flatnonzero(known)), notes=notes)), None if known.all() else table
    )


def described_by(labels: Labels, table: SpectraTable, tolerance_min: float) -> SpectraTable:
    """The spectra with the names, batches and times that the laboratory's table has for them."""
    samples = labels.all_samples or labels
    names = set(map(id_key, samples.sample or ()))
    table = named_as_in(labels, by_known_names(table, lambda name: id_key(name) in names), tolerance_min)
    shared_batches = set(map(id_key, labels.batch or ())) & set(map(id_key, table.batch or ()))
    if table.batch_is_file_name and labels.batch and not shared_batches:
        table = replace(table, batch=None)
    table = with_lent_times(labels, table)
    if table.files and table.batch and any(table.batch):
        return _without(table, ~np.array(table.batch, dtype=bool), "batch")
    return table


def _attach_labels(table: SpectraTable, labels: Labels, tolerance_min: float) -> Study:
    """A row for each result that has a spectrum; where it has several scans, their average."""
    table = described_by(labels, table, tolerance_min)
    matches, notes = _matched(table, labels, tolerance_min)
    results = _at_their_scans(table, labels, matches)
    taken = {scan for match in matches if not labels.fraction_min(match.label) for scan in match.scans}
    if table.sample and results.duration_min is None:
        notes += _without_result(table, [row for row in range(len(table)) if row not in taken and table.sample[row]])
    absorbance = np.array([mean_spectrum(table.absorbance[list(match.scans)]) for match in matches])
    results = replace(results, notes=(*table.notes, *labels.notes, *notes))
    if not table.batch and len(set(results.batch or ())) == 1:
        table = replace(table, batch=(results.batch or ())[:1] * len(table))
    # Scans that do not say their batch could not be left out with it.
    are_of_use = len(taken) < len(table) and bool(table.batch) == bool(results.batch)
    return Study(measured_range(SpectraTable(table.axis, absorbance, **vars(results))), table if are_of_use else None)


def _at_their_scans(table: SpectraTable, labels: Labels, matches: Sequence[Match]) -> Rows:
    """The results under the scans' own batch names, and on their time axis."""
    results, scans = labels.take([match.label for match in matches]), table.take([match.scans[0] for match in matches])
    time_min = results.time_min if scans.time_min is None else scans.time_min.copy()
    # A fraction that was itself scanned is a sample like any other.
    duration_min = np.array([0 if match.time_min is None else labels.fraction_min(match.label) for match in matches])
    samples = list(scans.sample or results.sample or ())
    for row, match in enumerate(matches):
        if scans.time_min is not None and time_min is not None and match.time_min is not None:
            time_min[row] = round(match.time_min, 6)
        if samples and duration_min[row]:
            samples[row] = results.sample[row] if results.sample else ""
    return Rows(
        batch=scans.batch or results.batch,
        sample=tuple(samples) or None,
        time_min=time_min,
        clock_s=scans.clock_s,
        duration_min=duration_min if duration_min.any() else None,
        instrument=scans.instrument,
        references=results.references,
        units=labels.units,
    )


def with_labels(table: SpectraTable, labels: Labels) -> SpectraTable:
    """Every scan, with each result on the one nearest to it, and those of fractions beside them."""
    table = described_by(labels, table, TOLERANCE_MIN)
    matches, notes = _matched(table, labels, TOLERANCE_MIN)
    results = _at_their_scans(table, labels, matches)
    is_fraction = np.array([bool(results.fraction_min(row)) for row in range(len(matches))])
    nearest = np.array([match.scans[0] for match in matches])
    references = {name: np.full(len(table), np.nan) for name in labels.references}
    for name, values in results.references.items():
        references[name][nearest[~is_fraction]] = values[~is_fraction]
    return replace(
        table,
        references=references,
        fractions=results.take(np.flatnonzero(is_fraction)) if is_fraction.any() else None,
        units=labels.units,
        notes=(*table.notes, *labels.notes, *notes),
    )


def timed_only(table: SpectraTable) -> SpectraTable:
    """Without the exports that nothing gives a time. In a table of spectra, such a row is the user's to correct."""
    if table.time_min is None or not table.files or np.isnan(table.time_min).all():
        return table
    return _without(table, np.isnan(table.time_min), "time")


def _without(table: SpectraTable, is_unknown: NDArray[np.bool_], what: str) -> SpectraTable:
    left_out = is_unknown & np.array(table.files[FILE], dtype=bool)
    names = listed((table.files[FILE][row] for row in np.flatnonzero(left_out).tolist()), 5)
    notes = [f"left out, as nothing shows their {what}: {names}"] * bool(names)
    return replace(table.take(np.flatnonzero(~left_out)), notes=(*table.notes, *notes))


def _matched(table: SpectraTable, labels: Labels, tolerance_min: float) -> tuple[list[Match], list[str]]:
    matches, notes = match_labels(labels, table, tolerance_min)
    if not matches:
        raise InputError(
            f"No result in {labels.origin} belongs to any spectrum. Both need the same batch and sample names, "
            f"or times of one kind (minutes, or the clock) within {tolerance_min:g} min. "
            + ". ".join([notes[0], *table.notes[:2], *labels.notes[:2]])
        )
    return matches, notes


def _without_result(table: SpectraTable, rows: Sequence[int]) -> list[str]:
    names = listed(map(table.row_name, rows), 5)
    return [f"{len(rows)} of {len(table)} spectra have no result: {names}"] if rows else []


def measured_range(table: SpectraTable) -> SpectraTable:
    """Trim the ends of the axis that only some of the files cover."""
    covered = np.flatnonzero(~np.isnan(table.absorbance).any(axis=0))
    if covered.size < 2:
        return table
    kept = slice(covered[0], covered[-1] + 1)
    return replace(table, axis=table.axis[kept], absorbance=table.absorbance[:, kept])
