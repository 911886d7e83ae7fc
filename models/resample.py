"""Spectra moved onto another axis, by straight lines. A pixel that could not be measured marks its neighbours."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from models.errors import InputError
from models.rows import Floats

WIDEST_GAP = 0.05  # of the model's range: a wider hole in a scan's axis could hide a whole band


def resample(axis: Floats, absorbance: Floats, onto: Floats, *, partly: bool = False) -> Floats:
    """Refuse an axis that does not cover `onto`; or `partly`, give NaN beyond half a step past its ends."""
    source, wanted = (np.asarray(each, dtype=np.float64).tobytes() for each in (axis, onto))
    if source == wanted:
        return absorbance
    left, right, share = _mapping(source, wanted, partly)
    with np.errstate(invalid="ignore"):
        return absorbance[:, left] * (1 - share) + absorbance[:, right] * share


@lru_cache(maxsize=8)
def _mapping(source: bytes, wanted: bytes, partly: bool) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    axis, onto = np.frombuffer(source), np.frombuffer(wanted)
    place = np.interp(onto, axis, np.arange(len(axis)))
    left, right = np.floor(place).astype(np.intp), np.ceil(place).astype(np.intp)
    # Where a pixel is hit exactly, it takes half of each side: a share of zero would turn infinity into NaN.
    share = np.where(left == right, 0.5, place - left)
    if partly:
        margin = np.median(np.diff(axis)) / 2
        share[(onto < axis[0] - margin) | (onto > axis[-1] + margin)] = np.nan
    else:
        _check_cover(axis, onto, axis[left], axis[right])
    return left, right, share


def _check_cover(axis: Floats, onto: Floats, below: Floats, above: Floats) -> None:
    needed = f"the model needs {onto[0]:g} to {onto[-1]:g}"
    remedy = "record that whole range in the same unit, or train with a --range that the spectra cover"
    pixel = np.median(np.diff(onto))  # two instruments' ends seldom agree more closely
    if axis[0] > onto[0] + pixel or axis[-1] < onto[-1] - pixel:
        raise InputError(f"the spectra cover {axis[0]:g} to {axis[-1]:g} but {needed}: {remedy}")
    low, high = below[(widest := (above - below).argmax())], above[widest]
    if high - low > max(WIDEST_GAP * np.ptp(onto), 3 * pixel):
        raise InputError(f"the spectra have nothing between {low:g} and {high:g} but {needed}: {remedy}")
