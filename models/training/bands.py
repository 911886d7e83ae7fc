"""What the spectra themselves say about noise, and linear maps from pixels to bands: `absorbance @ matrix`.

Widths are shares of the axis, never nanometres, so that every method works on any instrument.
"""

from functools import lru_cache
from math import comb, sqrt

import numpy as np
from numpy.typing import NDArray

from models.inference.smoothing import smoothing_weights
from models.spectrum import Floats

FEWEST_PIXELS = 32  # with fewer, neighbours are separate variables rather than a curve
DIFFERENCE_ORDER = 4


def only_noise(absorbance: Floats) -> Floats:
    """Differences of so high an order that little of any band is left, scaled so that white noise keeps its size."""
    differences: Floats = np.diff(absorbance, DIFFERENCE_ORDER)
    return differences / sqrt(comb(2 * DIFFERENCE_ORDER, DIFFERENCE_ORDER))


def pixel_noise(absorbance: Floats) -> Floats:
    """Each pixel's standard deviation."""
    pixels = absorbance.shape[1]
    least = 1e-6 * float(absorbance.std(axis=0).max()) or 1.0
    if pixels < FEWEST_PIXELS:
        return np.full(pixels, least)
    variance = only_noise(absorbance).var(axis=0)
    # A pixel that never varies is padding or a dead one, and must not pass for the best of all.
    alive = np.flatnonzero(variance > least**2)
    if not len(alive):
        return np.full(pixels, least)
    logarithm = np.interp(np.arange(pixels), alive + DIFFERENCE_ORDER // 2, np.log(variance[alive]))
    window = np.hanning(2 * max(pixels // 80, 3) + 1)
    smoothed: Floats = np.convolve(np.pad(logarithm, len(window) // 2, "edge"), window / window.sum(), "valid")
    return np.exp(smoothed / 2)


def band_noise(noise: Floats, bands: Floats) -> Floats:
    return np.sqrt(noise**2 @ bands**2)


def odd_span(share: float, pixels: int) -> int:
    span = int(share * pixels) | 1
    return span if span >= 5 and pixels >= FEWEST_PIXELS else 1


@lru_cache(maxsize=8)
def smoothed_bands(pixels: int, span: int, most: int) -> tuple[NDArray[np.intp], Floats]:
    """Evenly spaced smoothed pixels, no closer than tells them apart: their centres and their matrix."""
    centres = np.arange(0, pixels, max(span // 9, -(-pixels // most)))
    return centres, np.column_stack([smoothing_weights(pixels, centre, span) for centre in centres.tolist()])


def triangles(pixels: int, count: int) -> Floats:
    """Overlapping weighted means."""
    centres = np.linspace(0, pixels - 1, min(count, pixels))
    reach = max((pixels - 1) / max(count - 1, 1), 1)
    return _means(np.clip(1 - np.abs(np.arange(pixels)[:, None] - centres) / reach, 0, None))


def boxes(pixels: int, count: int) -> Floats:
    """Plain means that share no pixel, so that their noise is independent."""
    count = min(count, pixels)
    return _means(np.eye(count)[np.arange(pixels) * count // pixels])


def _means(weights: Floats) -> Floats:
    totals: Floats = weights.sum(axis=0)
    return weights / totals


def baselines(axis: Floats) -> Floats:
    """A column each for a flat shadow and for scatter, which falls with wavelength. Both peak at 1."""
    wavelength = axis if axis[0] > 0 else axis - axis[0] + np.ptp(axis) + 1
    return np.column_stack([np.ones(len(axis)), (wavelength[0] / wavelength) ** 2])


def strengths(absorbance: Floats) -> Floats:
    """Of each row, whatever its baseline and its far ultraviolet, where the solvent absorbs and bands saturate."""
    bands = np.nan_to_num(absorbance, posinf=0, neginf=0) @ boxes(absorbance.shape[1], 64)
    return np.asarray(np.subtract(*np.quantile(bands, [0.85, 0.15], axis=1)))
