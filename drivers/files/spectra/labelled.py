"""Spectra together with their laboratory results, ready to train on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from drivers.files.lab.labels import Labels, read_labels
from drivers.files.lab.matching import TOLERANCE_MIN, Match, match_labels
from drivers.files.spectra.reader import read_spectra
from models.errors import InputError, listed
from models.names import id_key
from models.spectrum import Floats, Quantity, SpectraTable

_STRAY = 4  # times the usual distance from the median spectrum


def read_labelled(
    paths: Sequence[Path],
    labels: Path | None,
    targets: Sequence[str],
    quantity: Quantity | None = None,
    tolerance_min: float = TOLERANCE_MIN,
) -> SpectraTable:
    """The spectra that have a result, from `labels` or else from their own columns."""
    table = read_spectra(paths, quantity, targets=() if labels else targets)
    if labels:
        return _attach_labels(table, read_labels(labels, targets), tolerance_min)
    known = ~np.isnan(list(table.references.values())).all(axis=0)
    if not known.any():
        raise InputError(f"{paths[0]} has no value of {' or '.join(table.references)}. Give results with --labels.")
    notes = (*table.notes, *_left_out(table, np.flatnonzero(~known).tolist()))
    return measured_range(replace(table.take(np.flatnonzero(known)), notes=notes))


def _attach_labels(table: SpectraTable, labels: Labels, tolerance_min: float) -> SpectraTable:
    """A row for each result that has a spectrum; where it has several scans, their average."""
    shared_batches = set(map(id_key, labels.batch or ())) & set(map(id_key, table.batch or ()))
    if table.batch_is_file_name and labels.batch and not shared_batches:
        table = replace(table, batch=None)
    matches, notes = _matched(table, labels, tolerance_min)
    results = labels.take([match.label for match in matches])
    joined = table.take(np.array([match.scans[0] for match in matches]))
    if table.sample:
        taken = {scan for match in matches for scan in match.scans}
        notes += _left_out(table, [row for row in range(len(table)) if row not in taken and table.sample[row]])
    joined = replace(
        joined,
        absorbance=np.array([_average_scans(table.absorbance[list(match.scans)]) for match in matches]),
        batch=joined.batch or results.batch,
        sample=joined.sample or results.sample,
        time_min=results.time_min if joined.time_min is None else joined.time_min,
        references=results.references,
        units=labels.units,
        identifiers={},
        notes=(*table.notes, *labels.notes, *notes),
    )
    return measured_range(joined)


def with_labels(table: SpectraTable, labels: Labels) -> SpectraTable:
    """Every scan, with each result on the one nearest to it."""
    matches, notes = _matched(table, labels, TOLERANCE_MIN)
    references = {name: np.full(len(table), np.nan) for name in labels.references}
    for name, values in labels.take([match.label for match in matches]).references.items():
        references[name][[match.scans[0] for match in matches]] = values
    return replace(table, references=references, units=labels.units, notes=(*table.notes, *labels.notes, *notes))


def _matched(table: SpectraTable, labels: Labels, tolerance_min: float) -> tuple[list[Match], list[str]]:
    matches, notes = match_labels(labels, table, tolerance_min)
    if not matches:
        raise InputError(
            f"No result in {labels.origin} belongs to any spectrum. Both need the same batch and sample names, "
            f"or times of one kind (minutes, or the clock) within {tolerance_min:g} min. "
            + ". ".join([notes[0], *table.notes[:2], *labels.notes[:2]])
        )
    return matches, notes


def _average_scans(scans: Floats) -> Floats:
    """The mean spectrum, without any scan that a bubble has thrown far from the others."""
    measured = scans[:, np.isfinite(scans).all(axis=0)]
    if len(scans) > 2 and measured.size:
        distance = np.linalg.norm(measured - np.median(measured, axis=0), axis=1)
        scans = scans[distance <= _STRAY * np.median(distance)]
    with np.errstate(invalid="ignore"):
        return np.asarray(scans.mean(axis=0))


def _left_out(table: SpectraTable, rows: Sequence[int]) -> list[str]:
    names = listed(map(table.row_name, rows), 5)
    return [f"{len(rows)} of {len(table)} spectra have no result and are left out: {names}"] if rows else []


def measured_range(table: SpectraTable) -> SpectraTable:
    """Trim the ends of the axis that only some of the files cover."""
    covered = np.flatnonzero(~np.isnan(table.absorbance).any(axis=0))
    if covered.size < 2:
        return table
    kept = slice(covered[0], covered[-1] + 1)
    return replace(table, axis=table.axis[kept], absorbance=table.absorbance[:, kept])
