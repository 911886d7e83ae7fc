"""The times in the laboratory's table, lent to the spectra of the same samples."""

from dataclasses import replace
from statistics import mode

import numpy as np
from numpy.typing import NDArray

from drivers.files.lab.export_names import FILE, UNTIMED
from drivers.files.lab.labels import Labels
from drivers.files.lab.matching import namesakes
from drivers.files.lab.times import minutes_into_batch
from drivers.files.lab.words import numbers_in
from models.errors import counted
from models.spectrum import Floats, SpectraTable


def with_lent_times(labels: Labels, table: SpectraTable) -> SpectraTable:
    """A table of spectra keeps its own times. The clock in an export only says when the sample was scanned."""
    samples = labels.all_samples or labels
    keeps_its_own = table.time_min is not None and not all(table.files.get(FILE, [""]))
    if keeps_its_own or (samples.time_min is None and (samples.clock_s is None or UNTIMED in table.files)):
        return table
    given = samples.clock_s if samples.time_min is None else samples.time_min
    assert given is not None
    claims = [(scan, row) for row, scans in namesakes(samples, table).items() for scan in scans]
    owners = dict(claims)
    runs = {(row, table.batch[scan]) for scan, row in claims} if table.batch else ()
    if len(owners) < len(claims) or len(runs) > len(set(owners.values())):  # names that recur settle nothing
        return table
    lent = np.array([given[owners[scan]] if scan in owners else np.nan for scan in range(len(table))])
    if np.isnan(lent).all():
        return table
    if samples.batch and not table.batch and len(owners) == len(table):
        table = replace(table, batch=tuple(samples.batch[owners[scan]] for scan in range(len(table))))
    times = lent.copy()
    for rows in table.batch_rows().values():
        times[rows] = _completed(lent[rows], _order(table, rows))
    notes = [f"the times of {np.isfinite(lent).sum()} spectra are taken from {labels.origin}"]
    if table.time_min is None and (estimated := int(np.isfinite(times).sum() - np.isfinite(lent).sum())):
        notes.append(f"the times of {counted(estimated, 'other sample')} are estimated from their numbers")
    if samples.time_min is None:
        table, times = replace(table, clock_s=times), minutes_into_batch(times, table.batch or ("",) * len(table))
    if table.time_min is not None:  # a batch that the laboratory has no times for keeps its own
        for rows in table.batch_rows().values():
            times[rows] = table.time_min[rows] if np.isnan(times[rows]).all() else times[rows]
    return replace(table, time_min=times, notes=(*table.notes, *notes))


def _order(table: SpectraTable, rows: NDArray[np.intp]) -> Floats:
    """A batch's own times or else, of the numbers in its names, the one that changes most."""
    if table.time_min is not None:
        return table.time_min[rows]
    names = table.files[FILE] if all(table.files.get(FILE, [""])) else table.sample or ()
    numbers = [list(map(float, numbers_in(names[row]))) for row in rows]
    usual = mode(map(len, numbers))
    columns = np.array([found if len(found) == usual else [np.nan] * usual for found in numbers]).T
    return max(columns, key=lambda column: len(np.unique(column)), default=np.full(len(rows), np.nan))


def _completed(times: Floats, order: Floats) -> Floats:
    """The others lie between the known ones, or go on at their pace. That needs the times to rise with the order."""
    known = ~np.isnan(times + order)
    steps, first = np.unique(order[known], return_index=True)
    at = times[known][first]
    is_ambiguous = (np.interp(order[known], steps, at) != times[known]).any() if steps.size else True
    if len(steps) < 2 or is_ambiguous or (np.diff(at) < 0).any():
        return times
    beyond = order - order.clip(steps[0], steps[-1])
    estimates = np.interp(order, steps, at) + beyond * np.median(np.diff(at) / np.diff(steps))
    return np.where(np.isnan(times), estimates, times)
