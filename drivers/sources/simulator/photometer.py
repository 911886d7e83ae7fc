"""The simulated lamp and detector. Light is in fractions of the detector's full scale."""

import numpy as np

from drivers.sources.simulator.column import band_spectrum
from models.spectrum import Floats

STRAY_LIGHT = 0.0004
READ_NOISE = 0.0003
FULL_WELL_ELECTRONS = 150_000


def lamp_spectrum(axis_nm: Floats) -> Floats:
    """Deuterium with its Balmer line, and halogen, at a good exposure."""
    return 0.06 + band_spectrum(((245, 48, 0.70), (400, 90, 0.16), (620, 120, 0.36), (656, 1.5, 0.25)), axis_nm)


def transmitted(lamp: Floats, absorbance: Floats) -> Floats:
    return lamp * (10.0**-absorbance + STRAY_LIGHT) / (1 + STRAY_LIGHT)


def with_noise(light: Floats, scans: int, random: np.random.Generator) -> Floats:
    """The mean of some scans, each with read noise and shot noise."""
    variance = (READ_NOISE**2 + light / FULL_WELL_ELECTRONS) / scans
    return light + np.sqrt(variance) * random.standard_normal(len(light))
