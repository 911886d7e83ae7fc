"""Bands prepared for a regression, and the few components that the mixtures of an elution are made of."""

import numpy as np

from models.spectrum import Floats
from models.training.bands import FEWEST_PIXELS, band_noise, baselines, boxes, triangles
from models.training.calibration import Calibration
from models.training.metrics import rms

NOISIEST = 8  # times the median band's noise; a band above it adds nothing, and is the first to saturate
COMPONENTS = 12
NEARLY_BLANK = 0.15  # the weakest spectrum against the typical one


def is_nearly_blank(strengths: Floats) -> bool:
    """Whether any of the spectra is, as some of every elution are."""
    return bool(strengths.min() < NEARLY_BLANK * rms(strengths))


def is_elution(calibration: Calibration) -> bool:
    pixels = len(calibration.axis)
    strengths = (calibration.absorbance @ quiet(triangles(pixels, 64), calibration)).std(axis=1)
    return pixels >= FEWEST_PIXELS and (calibration.from_elutions or is_nearly_blank(strengths))


def mixture_components(calibration: Calibration) -> Floats:
    """Pixels by scores, blind to the baseline. The first score is a spectrum's size, and is typically 1."""
    absorbance = calibration.absorbance
    bands = blind(
        by_noise(quiet(boxes(len(calibration.axis), 256), calibration), calibration), baselines(calibration.axis)
    )
    x = absorbance @ bands
    smoothed = x[:, :-2] + 2 * x[:, 1:-1] + x[:, 2:]
    loadings = x.T @ np.linalg.svd(smoothed, full_matrices=False).U[:, :COMPONENTS]
    loadings /= np.linalg.norm(loadings, axis=0) + np.finfo(float).tiny
    # Noise frozen into each batch's blank also makes components, which would only tell the training batches apart.
    # Unlike a compound's, their loadings are rough: neighbouring bands do not agree.
    smoothness = (loadings[1:] * loadings[:-1]).sum(axis=0).clip(0)
    components: Floats = bands @ loadings * smoothness**2
    return components / typical(absorbance @ components[:, :1])


def quiet(bands: Floats, calibration: Calibration) -> Floats:
    return bands[:, calibration.window(bands, NOISIEST)]


def by_noise(bands: Floats, calibration: Calibration) -> Floats:
    return bands / band_noise(calibration.noise, bands)


def by_spread(bands: Floats, calibration: Calibration) -> Floats:
    spread: Floats = (calibration.absorbance @ bands).std(axis=0)
    return bands / np.maximum(spread, band_noise(calibration.noise, bands))


def blind(bands: Floats, shapes: Floats) -> Floats:
    """Bands that do not respond to the given shapes, a column each."""
    basis: Floats = np.linalg.qr(bands.T @ shapes).Q
    return bands - bands @ basis @ basis.T


def typical(rows: Floats) -> float:
    """The root mean square length of the rows."""
    return float(np.sqrt(np.vdot(rows, rows) / len(rows))) or 1.0
