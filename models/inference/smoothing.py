"""Savitzky-Golay smoothing of degree 2: the one preprocessing path, for training and for the service.

Each pixel becomes the value of the least-squares parabola through the `span` pixels around it (Savitzky and Golay
1964). Near an end, the parabola through the last `span` pixels serves, as in MATLAB's `smooth` and in SciPy.
"""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from models.spectrum import Floats

DEGREE = 2


def smoothing_weights(pixels: int, centre: int, span: int) -> Floats:
    """The weight of each pixel in one smoothed pixel."""
    first, basis = min(max(centre - span // 2, 0), pixels - span), _parabolas(span)
    weights = np.zeros(pixels)
    weights[first : first + span] = basis @ basis[centre - first]
    return weights


def smooth(absorbance: Floats, span: int) -> Floats:
    """Every pixel of every row."""
    half, basis = span // 2, _parabolas(span)
    start = absorbance[:, :span] @ basis @ basis[:half].T
    middle = sliding_window_view(absorbance, span, axis=1) @ (basis @ basis[half])
    end = absorbance[:, -span:] @ basis @ basis[half + 1 :].T
    return np.hstack([start, middle, end])


@lru_cache(maxsize=16)
def _parabolas(span: int) -> Floats:
    """An orthonormal basis of them, so that fitting one is a projection."""
    return np.linalg.qr(np.vander(np.linspace(-1, 1, span), DEGREE + 1, increasing=True)).Q
