"""Thousands of scans, brought down to what training needs of them.

Single scans, spread evenly, show the noise and all that the guard should know. Means over short stretches of time use
every scan, and show the mixture's weaker compounds, which the noise of one scan hides.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from models.evaluation.profile import share_of_scans
from models.spectrum import Floats, SpectraTable, mean_spectrum
from models.training.bands import FEWEST_PIXELS, strengths
from models.training.calibration import Indices, Mask
from models.training.components import is_nearly_blank

SINGLES = 300  # of a batch
MEANS = 60  # likewise
FEWEST_SCANS = 12  # for a curve
SMOOTH = 0.7  # the correlation of each scan's strength with the next one's, for scans to follow one another


@dataclass(frozen=True, eq=False)
class Timed:
    """Spectra by batch, and within each in order of time."""

    absorbance: Floats
    batch: Indices
    time_min: Floats

    def take(self, rows: Mask | Indices) -> "Timed":
        return Timed(self.absorbance[rows], self.batch[rows], self.time_min[rows])

    def then(self, other: "Timed") -> "Timed":
        return Timed(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def shares(self, batch: Indices, spans_min: Floats) -> Floats:
        """Results by spectra: how much each counts in each. A result of a batch that has none gets a row of zeros."""
        shares = np.zeros((len(batch), len(self.batch)))
        for row in np.flatnonzero(np.isin(batch, self.batch) & np.isfinite(spans_min[:, 0])):
            own = self.batch == batch[row]
            shares[row, own] = share_of_scans(self.time_min[own], spans_min[[row]].tolist())
        return shares


@dataclass(frozen=True, eq=False)
class Scans:
    singles: Timed
    means: Timed  # only of the batches that are elutions

    def of_batches(self, batches: Indices) -> "Scans":
        return Scans(*(part.take(np.isin(part.batch, batches)) for part in (self.singles, self.means)))


def condense(table: SpectraTable, numbers: Mapping[str, int], axis: Floats) -> Scans:
    """The scans of the batches that have a number, on `axis`."""
    singles, means = [], []
    time_min = np.full(len(table), np.nan) if table.time_min is None else table.time_min
    for name, found in table.batch_rows().items():
        if name not in numbers:
            continue
        rows = found[np.argsort(time_min[found], kind="stable")]
        singles += [(table.absorbance[row], numbers[name], time_min[row]) for row in rows[:: -(-len(rows) // SINGLES)]]
        for part in _stretches(table.absorbance, rows) if np.isfinite(time_min[rows]).all() else ():
            means.append((mean_spectrum(table.absorbance[part]), numbers[name], time_min[part].mean()))

    def timed(rows: list[tuple[Floats, int, float]]) -> Timed:
        spectra = SpectraTable(table.axis, np.reshape([row[0] for row in rows], (len(rows), len(table.axis))))
        batch, times = np.array([row[1] for row in rows], dtype=np.intp), np.array([row[2] for row in rows])
        return Timed(spectra.on_axis(axis).absorbance, batch, times)

    return Scans(timed(singles), timed(means))


def _stretches(absorbance: Floats, rows: Indices) -> list[Indices]:
    """Shorter where the eluent absorbs more, so a long wait for the peak does not blur it. Empty if no elution."""
    if absorbance.shape[1] < FEWEST_PIXELS:
        return []
    rows = rows[[np.isfinite(absorbance[row]).mean() > 0.5 for row in rows]]
    if len(rows) < FEWEST_SCANS:
        return []
    strength = strengths(absorbance[rows])
    centred = strength - strength.mean()
    if not is_nearly_blank(strength) or centred[1:] @ centred[:-1] <= SMOOTH * centred @ centred:
        return []
    way = np.cumsum(1 + 0.5 * strength / strength.mean())
    return [
        part for part in np.split(rows, np.searchsorted(way, np.linspace(0, way[-1], MEANS + 1)[1:-1])) if part.size
    ]
