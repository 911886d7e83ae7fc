"""Batches from a spectra table, for a rehearsal."""

from pathlib import Path

import numpy as np

from drivers.files import TOLERANCE_MIN, read_labels, read_spectra
from drivers.files.lab.naming import knows_name
from drivers.files.lab.repeats import samples_only
from drivers.files.spectra.labelled import described_by, timed_only
from drivers.sources.playback import Recording
from drivers.sources.source import Scan
from models.errors import InputError
from models.spectrum import Floats, SpectraTable, Spectrum, first_interval_s


def checked_times_min(table: SpectraTable, origin: str) -> Floats:
    """Refuse a table that cannot be played, whether by `elucut replay` or by the service."""
    if table.time_min is None:
        remedy = "add a time_min column"
        if table.files:
            remedy = 'put it in the file names, as in S07_1435.txt, or give labels with "sample" and "time_min"'
        raise InputError(f"{origin}: a replay needs the time of each scan; {remedy}")
    if (untimed := np.flatnonzero(~np.isfinite(table.time_min))).size:
        raise InputError(f"{origin}: {table.row_name(untimed[0])} has no time; fill it in or remove the row")
    for batch, rows in table.batch_rows().items():
        times = table.time_min[rows]
        if (np.diff(times) < 0).any() and len(np.unique(times)) < 0.75 * len(times):
            raise InputError(f"{origin}: the times of batch {batch} start over; give each run its own batch name")
    return table.time_min


def recordings(path: Path, labels: Path | None = None) -> list[Recording]:
    """`labels` is the laboratory's table, which may have the samples' times."""
    table = samples_only(read_spectra([path], labels=labels))
    if labels:
        table = described_by(read_labels(labels, (), knows_name(table)), table, TOLERANCE_MIN)
    table = timed_only(table)
    times_s = 60 * checked_times_min(table, str(path))

    def scan(row: int) -> Scan:
        spectrum = Spectrum(table.axis, table.absorbance[row])
        return Scan(float(times_s[row]), spectrum, sample=(table.sample and table.sample[row]) or None)

    found = []
    for batch, rows in table.batch_rows().items():
        in_order = rows[np.argsort(times_s[rows], kind="stable")]
        found.append(Recording(batch, first_interval_s(times_s[rows]), list(map(scan, in_order))))
    return found
