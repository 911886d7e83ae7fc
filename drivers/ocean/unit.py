"""What the photometry needs of a spectrometer, whichever cable it is on."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.polynomial.polynomial import polyval

from drivers.sources.source import SourceError
from models.reasons import Why
from models.spectrum import Floats

EMULATED = "EMULATED-"  # how the serial number of an emulated unit begins
STALE_SPECTRA = 2  # a free-running detector hands over old light first: python-seabreeze issues 18 and 110


@dataclass(frozen=True, eq=False)
class UnitIdentity:
    serial_number: str
    wavelengths_nm: tuple[float, ...]
    nonlinearity: tuple[float, ...]  # a polynomial in counts, constant first
    max_count: int
    shortest_us: int
    longest_us: int

    def __post_init__(self) -> None:
        axis = self.axis_nm
        if len(axis) < 16 or not (np.isfinite(axis).all() and axis[0] > 0 and (np.diff(axis) > 0).all()):
            raise SourceError(Why.BAD_CALIBRATION())

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the unit and with its calibration."""
        numbers = np.array([*self.wavelengths_nm, *self.nonlinearity, self.max_count], np.float32)
        return f"{self.serial_number} {hashlib.sha256(numbers.tobytes()).hexdigest()[:16]}"

    @property
    def emulated(self) -> bool:
        return self.serial_number.startswith(EMULATED)

    @cached_property
    def axis_nm(self) -> Floats:
        return np.array(self.wavelengths_nm)

    @cached_property
    def corrects_nonlinearity(self) -> bool:
        """A unit that was never calibrated for it holds zeros or blank memory instead."""
        if not self.nonlinearity or not np.isfinite(self.nonlinearity).all():
            return False
        response = polyval(np.linspace(0, 0.9 * self.max_count, 32), self.nonlinearity)
        return bool((abs(response - 1) < 0.5).all())

    def linear(self, net_counts: Floats) -> Floats:
        """x / (k0 + k1 x + ...), as in the maker's SeaBreeze library."""
        return net_counts / polyval(net_counts, self.nonlinearity) if self.corrects_nonlinearity else net_counts


class Spectrometer(Protocol):
    """Every call has a deadline. After a SourceError the connection is good only for closing."""

    identity: UnitIdentity

    def expose(self, integration_us: int) -> None: ...

    def switch_light(self, on: bool) -> None: ...

    def counts(self, scans: int) -> Floats:
        """The mean of some scans, with no correction."""

    def close(self) -> None: ...


def wavelengths_nm(coefficients: Sequence[float], pixels: int) -> tuple[float, ...]:
    return tuple(polyval(np.arange(pixels), coefficients or [0]).tolist())


def mean_counts(scan: Callable[[], Floats], scans: int, max_count: int) -> Floats:
    """Average on the host. A pixel that clipped in any scan stays clipped, or the mean would hide it."""
    total = scan()
    clipped = total >= max_count
    for _ in range(scans - 1):
        counts = scan()
        total = total + counts
        clipped |= counts >= max_count
    return np.where(clipped, max_count, total / scans)
