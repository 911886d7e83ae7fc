"""Spectra, singly and in tables: what every source and reader hands on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

import numpy as np

from models.reasons import Reason
from models.resample import resample
from models.rows import Floats as Floats
from models.rows import Rows

MOST_BATCHES_SCANNED = 12  # in a study: with more, results are no longer scarce, and earlier batches give only those
STRAY = 4  # times the usual distance from the median spectrum
SPACINGS = 10  # between scans: enough to hold two gaps between samples that are each scanned five times
SLOWEST_S = 300.0  # scans that keep coming further apart than this, and than was promised, are an outage


class Fault(StrEnum):
    """Why a scan cannot be believed."""

    NO_BLANK = "no_blank"
    DARK = "dark"  # no light at any wavelength
    CLIPPED = "clipped"  # more light than the detector can count
    SATURATED = "saturated"  # the eluent absorbs more than can be measured
    FROZEN = "frozen"
    UNRECOGNISED = "unrecognised"


class Quantity(StrEnum):
    """What the numbers in a file are."""

    ABSORBANCE = "absorbance"
    MAU = "mau"  # thousandths of an absorbance unit
    TRANSMITTANCE = "transmittance"  # 0 to 1
    PERCENT_T = "percent-t"


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Absorbance on an ascending axis, which is in nm for UV and in the file's own unit otherwise.

    A pixel that could not be measured says why in its value: +inf where the eluent let too little light through,
    -inf where the detector clipped, NaN where the blank had no light or the file no number. Whether that matters
    depends on where the model looks, so `fault` is only for what spoils the whole scan.
    """

    axis: Floats
    absorbance: Floats
    fault: Fault | None = None
    reason: Reason | None = None


@dataclass(frozen=True, eq=False)
class SpectraTable(Rows):
    PER_ROW = (*Rows.PER_ROW, "absorbance", "files")

    axis: Floats
    absorbance: Floats
    batch_is_file_name: bool = field(default=False, kw_only=True)  # so another table may know better
    files: Mapping[str, tuple[str, ...]] = field(default_factory=dict, kw_only=True)  # names of single exports
    fractions: Rows | None = field(default=None, kw_only=True)  # results that belong to no one row

    def __len__(self) -> int:
        return len(self.absorbance)

    def on_axis(self, axis: Floats) -> Self:
        return replace(self, axis=axis, absorbance=resample(self.axis, self.absorbance, axis, partly=True))

    def measured(self) -> Self:
        """Without the rows that have no value at all, such as the scans that an instrument marks as failed."""
        empty = np.isnan(self.absorbance).all(axis=1)
        return self.take(np.flatnonzero(~empty)) if empty.any() and not empty.all() else self

    def identifying_columns(self) -> Mapping[str, tuple[str, ...]]:
        """The columns that tell rows apart, by header: the file's own, or else batch, sample and time_min."""
        if self.identifiers:
            return self.identifiers
        columns = {name: cells for name, cells in (("batch", self.batch), ("sample", self.sample)) if cells}
        if self.time_min is not None:
            columns["time_min"] = tuple("" if np.isnan(time) else f"{time:.10g}" for time in self.time_min)
        return columns


@dataclass(frozen=True, eq=False)
class Study:
    """What a model learns from."""

    results: SpectraTable  # a row for each, with the mean of its scans
    scans: SpectraTable | None = None  # all of them, if there are any besides those


def mean_spectrum(scans: Floats) -> Floats:
    """Without any scan that a bubble has thrown far from the others."""
    measured = scans[:, np.isfinite(scans).all(axis=0)]
    if len(scans) > 2 and measured.size:
        distance = np.linalg.norm(measured - np.median(measured, axis=0), axis=1)
        scans = scans[distance <= STRAY * np.median(distance)]
    with np.errstate(invalid="ignore"):
        return np.asarray(scans.mean(axis=0))


def sample_interval_s(spacings_s: Sequence[float]) -> float:
    """The longest spacing but one: the short ones may be replicates, and the longest an outage."""
    return sorted(spacings_s)[-2:][0] if spacings_s else SLOWEST_S


def first_interval_s(times_s: Floats) -> float:
    """What a recorded batch would have promised at its start. The rules follow any later change."""
    return sample_interval_s(np.diff(np.unique(times_s)[: SPACINGS + 1]).tolist())
