"""What leaves the simulated column, and how much light it absorbs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from config.sources import Mishap, TimedMishap
from models.spectrum import Floats

Bands: TypeAlias = tuple[tuple[float, float, float], ...]
"""Gaussian bands: centre in nm, standard deviation in nm, and height in AU for 1 g/L of eluent."""


@dataclass(frozen=True)
class Solute:
    name: str
    peak_at: float  # as a fraction of the batch
    width: float  # of a log-normal peak, which tails as those from a resin do
    height_g_l: float
    bands: Bands


# The depsides are all built from caffeic acid, so their spectra differ only in how the same few bands are weighted.
SOLUTES = (
    Solute("salviol B", 0.45, 0.16, 7.4,
           ((203, 17, 0.115), (254, 13, 0.036), (286, 13, 0.046), (316, 21, 0.046))),
    Solute("sugars", 0.09, 0.45, 3.0,
           ((190, 12, 0.010),)),
    Solute("danshensu", 0.13, 0.28, 1.3,
           ((202, 12, 0.150), (224, 9, 0.040), (280, 10, 0.030))),
    Solute("protocatechualdehyde", 0.21, 0.20, 0.5,
           ((205, 11, 0.120), (231, 11, 0.140), (295, 22, 0.110))),
    Solute("rosmarinic acid", 0.32, 0.16, 0.85,
           ((202, 18, 0.105), (247, 13, 0.030), (290, 14, 0.040), (329, 19, 0.080))),
    Solute("lithospermic acid", 0.39, 0.15, 0.50,
           ((203, 17, 0.110), (252, 12, 0.048), (289, 14, 0.040), (312, 20, 0.044))),
    Solute("salvianolic acid A", 0.63, 0.13, 0.80,
           ((204, 18, 0.110), (262, 15, 0.030), (287, 14, 0.058), (335, 22, 0.036))),
    Solute("tannins", 0.55, 0.45, 0.22,
           ((200, 45, 0.090), (280, 25, 0.030), (340, 90, 0.018))),
)  # fmt: skip
SURGES_G_L = {  # of each solute, at their height
    Mishap.WASH: np.array([3.2, 0.0, 0.0, 0.0, 0.05, 0.1, 1.6, 1.2]),
    Mishap.BREAKTHROUGH: np.array([2.4, 4.0, 1.4, 0.45, 0.35, 0.2, 0.15, 0.2]),
}
ETHANOL: Bands = ((188, 14, 0.05),)  # at the end of the gradient
FLAVONOID: Bands = ((204, 17, 0.30), (256, 13, 0.13), (290, 16, 0.12), (318, 20, 0.12), (375, 20, 0.09))


def band_spectrum(bands: Bands, axis_nm: Floats) -> Floats:
    centre_nm, deviation_nm, height = np.array(bands, dtype=float).T
    spectrum: Floats = np.exp(-0.5 * ((axis_nm[:, None] - centre_nm) / deviation_nm) ** 2) @ height
    return spectrum


def batch_name(seed: int) -> str:
    return f"S{seed:03d}"


class Elution:
    """One batch, fixed by its seed, seen on one axis.

    `drift` is the fraction of the response that has been lost, as to a worn dilutor. Every spectrum keeps its shape,
    so no guard can see it: only HPLC can. `strength` scales all that was loaded.
    """

    def __init__(
        self, seed: int, axis_nm: Floats, faults: Sequence[TimedMishap] = (), drift: float = 0.0, strength: float = 1.0
    ) -> None:
        random = np.random.default_rng(seed)
        self.name = batch_name(seed)
        self.duration_min = 5.0 * random.integers(30, 43)
        self._faults = faults
        self._random = random

        def varied(typical: list[float], spread: float) -> Floats:
            factors: Floats = np.exp(spread * random.normal(size=len(typical)).clip(-2, 2))
            return factors * typical

        self._peak_min = self.duration_min * varied([solute.peak_at for solute in SOLUTES], 0.025)
        self._widths = varied([solute.width for solute in SOLUTES], 0.05)
        load = strength * random.uniform(0.85, 1.15)
        self._heights_g_l = load * varied([solute.height_g_l for solute in SOLUTES], 0.08)
        surges = np.random.default_rng([seed, 3])  # apart, so that a batch is the same with or without them
        self._surges_g_l = {
            kind: surges.uniform(0.7, 1.4) * np.exp(0.2 * surges.normal(size=len(SOLUTES))) * usual
            for kind, usual in SURGES_G_L.items()
        }

        seen_nm = axis_nm + random.normal(0, 0.08)  # the spectrometer's calibration moves with room temperature
        self._spectra = (1 - drift) * np.array([band_spectrum(solute.bands, seen_nm) for solute in SOLUTES])
        self._ethanol = band_spectrum(ETHANOL, seen_nm)
        self._foreign = band_spectrum(FLAVONOID, seen_nm)
        self._scatter = (300 / axis_nm) ** 2

    def concentrations_g_l(self, time_min: float) -> Floats:
        """Of each solute, the product first, without any wash or breakthrough."""
        distance = np.log(max(time_min, 1e-6) / self._peak_min) / self._widths
        concentrations: Floats = self._heights_g_l * np.exp(-0.5 * distance**2)
        return concentrations

    def leaving_g_l(self, time_min: float) -> Floats:
        """With the wash and the breakthrough, which each come quickly and go slowly."""
        leaving = self.concentrations_g_l(time_min)
        for kind, highest in self._surges_g_l.items():
            if surge := self.suffers(kind, time_min):
                through = (time_min - surge.from_min) / (surge.to_min - surge.from_min)
                leaving += highest * np.sin(np.pi * through**0.8) ** 2
        return leaving

    def in_cell_g_l(self, time_min: float) -> Floats:
        if self.suffers(Mishap.STRAY, time_min):
            return self.concentrations_g_l(self._peak_min[0] * self._random.uniform(0.95, 1.1))
        share = 0.0 if self.suffers(Mishap.SOLVENT, time_min) else 0.5 if self.suffers(Mishap.DILUTED, time_min) else 1
        return share * self.leaving_g_l(time_min)

    def suffers(self, kind: Mishap, time_min: float) -> TimedMishap | None:
        return next((f for f in self._faults if f.kind is kind and f.from_min <= time_min < f.to_min), None)

    def absorbance(self, time_min: float) -> Floats:
        """What a perfect photometer would see."""
        offset, haze = self._random.normal(0, 0.0005, size=2)
        absorbance: Floats = self.in_cell_g_l(time_min) @ self._spectra + offset + haze * self._scatter
        absorbance += self._ethanol * min(time_min / self.duration_min, 1)
        if self.suffers(Mishap.BUBBLES, time_min):
            absorbance += self._random.uniform(0.1, 0.7) * (1 + self._random.uniform(0, 0.3) * self._scatter)
        if self.suffers(Mishap.FOREIGN, time_min):
            absorbance += self._foreign
        if fouling := self.suffers(Mishap.DRIFT, time_min):
            absorbance += 0.004 * (time_min - fouling.from_min) * self._scatter
        return absorbance
