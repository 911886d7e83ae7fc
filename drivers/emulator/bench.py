"""The emulated optical bench: lamp, flow cell on the simulated column, and detector."""

import time
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from config.sources import Mishap, SimulatorSettings
from drivers.ocean.unit import wavelengths_nm
from drivers.sources.simulator.column import Bands, Elution, band_spectrum
from drivers.sources.simulator.photometer import lamp_spectrum, transmitted, with_noise
from models.spectrum import Floats

GOOD_EXPOSURE_US = 20_000
DARK_OFFSET, DARK_PER_S = 0.06, 0.02  # of full scale
DROOP_AT_FULL_SCALE = 0.06
HOLMIUM: Bands = ((241, 2.5, 0.6), (287, 2.5, 0.4), (361, 3, 0.5), (451, 3, 0.9), (537, 3.5, 0.7), (641, 4, 0.4))


@dataclass(frozen=True)
class Detector:
    serial_number: str
    pixels: int
    max_count: int
    wavelength_terms: tuple[float, ...]

    @property
    def nonlinearity(self) -> tuple[float, float]:
        return 1.0, -DROOP_AT_FULL_SCALE / self.max_count


class Cell(StrEnum):
    """What stands in the light path."""

    DARK = "dark"
    BLANK = "blank"
    STANDARD = "standard"
    ELUENT = "elute"


class Bench:
    def __init__(self, detector: Detector, plant: SimulatorSettings) -> None:
        self.detector = detector
        self.cell = Cell.BLANK
        self.lamp = 1.0  # its output against a new one's
        self.path = 1.0  # the cell's length against the one that the simulator's files assume
        self.shift_nm = 0.0  # how far too high the calibration reads
        self.frozen = False
        self.binning = 0  # an STS joins 2 ** binning pixels, as another program may have left it
        self.elution: Elution | None = None
        self._plant = plant
        self._batches = 0
        self._began_at = 0.0
        self._random = np.random.default_rng(plant.seed)
        self._dark_pattern = self._random.normal(1, 0.03, detector.pixels)
        self._last: Floats | None = None

    @property
    def _axis_nm(self) -> Floats:
        axis: Floats = np.subtract(wavelengths_nm(self.detector.wavelength_terms, self.detector.pixels), self.shift_nm)
        return axis

    def fill(self, cell: Cell, from_min: float = 0.0) -> None:
        """Each filling with eluent starts the next batch."""
        if cell is Cell.ELUENT:
            plant, index = self._plant, self._batches
            self._began_at = time.monotonic() - 60 * from_min / plant.speed
            self.elution = Elution(plant.seed + index, self._axis_nm, plant.faults, plant.drift_in(index))
            self._batches += 1
        else:
            self.elution = None
        self.cell = cell

    @property
    def time_min(self) -> float:
        return (time.monotonic() - self._began_at) * self._plant.speed / 60

    @property
    def salviol_b(self) -> float:
        """The true concentration in the cell now, in g/L."""
        return float(elution.concentrations_g_l(self.time_min)[0]) if (elution := self.elution) else 0.0

    def _suffers(self, kind: Mishap) -> bool:
        return bool((elution := self.elution) and elution.suffers(kind, self.time_min))

    def _absorbance(self) -> Floats:
        if elution := self.elution:
            return elution.absorbance(self.time_min)
        return band_spectrum(HOLMIUM, self._axis_nm) * (self.cell is Cell.STANDARD)

    def counts(self, integration_us: int, scans: int, light_on: bool) -> Floats:
        time.sleep(scans * integration_us / 1e6 / self._plant.speed)
        if self._last is not None and (self.frozen or self._suffers(Mishap.FROZEN)):
            return self._last
        lit = light_on and self.cell is not Cell.DARK and not self._suffers(Mishap.DEAD)
        lamp = lit * self.lamp * integration_us / GOOD_EXPOSURE_US * lamp_spectrum(self._axis_nm)
        light = with_noise(transmitted(lamp, self.path * self._absorbance()), scans, self._random)
        dark = self._dark_pattern * (DARK_OFFSET + DARK_PER_S * integration_us / 1e6)
        level = dark + light / (1 + DROOP_AT_FULL_SCALE * light)
        counts: Floats = (self.detector.max_count * level.clip(0, 1)).round()
        self._last = counts
        return counts
