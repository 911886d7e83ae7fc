"""Knowing a model's training scans by their content, under any name and through any rounding."""

from typing import Self

import numpy as np
from pydantic import model_validator

from models.inference.parts import Matrix, Part, Vector
from models.resample import resample
from models.spectrum import Floats, SpectraTable

PIXELS = 16
MOST_SCANS = 200
SCANS_OF_A_BATCH = 3  # at least
ROUNDING = 1e-3  # of a scan's own range: more than a file loses, and less than noise or the next sample changes


class Fingerprints(Part):
    """A few pixels of some of the stronger scans."""

    axis: Vector
    absorbance: Matrix

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if self.absorbance.shape[1] != len(self.axis):
            raise ValueError("each fingerprint must have a value for every point of their axis")
        return self

    def found_in(self, table: SpectraTable) -> bool:
        scans = resample(table.axis, table.absorbance, self.axis, partly=True)
        return any((np.abs(scans - own) <= ROUNDING * np.ptp(own)).all(axis=1).any() for own in self.absorbance)


def take_fingerprints(axis: Floats, batches: list[Floats]) -> Fingerprints:
    """Of each batch's scans. The ends of the axis are left alone, since they are the first to be cropped."""
    pixels = np.unique(np.linspace(0, len(axis) - 1, PIXELS + 2).astype(int)[1:-1])
    chosen, count = [], max(MOST_SCANS // len(batches), SCANS_OF_A_BATCH)
    for scans in (batch[:, pixels] for batch in batches):
        scans = scans[np.isfinite(scans).all(axis=1)]
        if not len(scans):
            continue
        stronger = scans[np.ptp(scans, axis=1) >= np.median(np.ptp(scans, axis=1))]
        chosen.append(stronger[np.unique(np.arange(count) * len(stronger) // count)])
    return Fingerprints(axis=axis[pixels], absorbance=np.vstack(chosen or [0 * pixels]).round(7))
