"""Spectra, singly and in tables: what every source and reader hands on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from models.reasons import Reason
from models.resample import resample
from models.rows import Floats as Floats
from models.rows import Rows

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
    PER_ROW = (*Rows.PER_ROW, "absorbance")

    axis: Floats
    absorbance: Floats
    batch_is_file_name: bool = field(default=False, kw_only=True)  # so another table may know better

    def __len__(self) -> int:
        return len(self.absorbance)

    def on_axis(self, axis: Floats) -> Self:
        return replace(self, axis=axis, absorbance=resample(self.axis, self.absorbance, axis, partly=True))

    def identifying_columns(self) -> Mapping[str, tuple[str, ...]]:
        """The columns that tell rows apart, by header: the file's own, or else batch, sample and time_min."""
        if self.identifiers:
            return self.identifiers
        columns = {name: cells for name, cells in (("batch", self.batch), ("sample", self.sample)) if cells}
        if self.time_min is not None:
            columns["time_min"] = tuple("" if np.isnan(time) else f"{time:.10g}" for time in self.time_min)
        return columns

    def batch_rows(self) -> dict[str, NDArray[np.intp]]:
        """Each batch's row numbers, in order of first appearance. A table without batches is one batch, "1"."""
        rows: dict[str, list[int]] = {}
        for row, name in enumerate(self.batch or ("1",) * len(self)):
            rows.setdefault(name, []).append(row)
        return {name: np.array(found, dtype=np.intp) for name, found in rows.items()}

    def row_name(self, row: int) -> str:
        """What a chemist would call the row."""
        parts = [self.batch[row]] if self.batch else []
        if self.sample and self.sample[row]:
            parts.append(f"sample {self.sample[row]}")
        elif self.time_min is not None:
            parts.append(f"at {self.time_min[row]:g} min")
        else:
            parts.append(f"row {row + 1}")
        return " ".join(parts)


def sample_interval_s(spacings_s: Sequence[float]) -> float:
    """The longest spacing but one: the short ones may be replicates, and the longest an outage."""
    return sorted(spacings_s)[-2:][0] if spacings_s else SLOWEST_S


def first_interval_s(times_s: Floats) -> float:
    """What a recorded batch would have promised at its start. The rules follow any later change."""
    return sample_interval_s(np.diff(np.unique(times_s)[: SPACINGS + 1]).tolist())
