"""Total solids as the product plus its impurities, which is what makes their ratio, the purity, come out right.

Two models that each minimise their own error both shrink an unusual batch towards the usual one, and their ratio
shrinks with them. Within the pool few compounds are present, so a linear equation for the impurities holds there.

What counts is that equation's mean over a pool, in which the noise of single scans cancels. So it is fitted to spectra
that were smoothed in time, and is held back by little except what does not cancel: a shift of the wavelength scale,
and an error that all the results of a batch share.
"""

import numpy as np
from scipy.linalg import block_diag
from scipy.ndimage import gaussian_filter1d
from scipy.special import stdtrit

from models.inference.predictor import Impurities
from models.spectrum import Floats
from models.training.bands import band_noise, baselines, boxes
from models.training.calibration import Calibration, Mask
from models.training.components import blind, is_elution
from models.training.lesson import Lesson

POOL_LEVEL = 0.1  # of the top of the peak
FITTED_FROM = 0.025  # likewise
FEWEST_POOL_ROWS = 10
NOISIEST = 1.5  # times the median band's noise, for a band in which the pool hardly absorbs
SMOOTHING = 4  # bands
NEIGHBOURS = 6  # in time, through which a parabola is laid

LABORATORY_FLOOR = 0.04  # of the top of the peak
LABORATORY_ERROR = 0.02  # of a value
BATCH_ERROR = 0.02  # of the top of the peak
RIDGE = 0.1  # times the variance of one scan's noise
SHIFT = 0.0001  # of the axis

USUAL_PURITY_ERROR = 0.025  # which counts as much as two batches do, since three alone may agree by luck


def fit_impurities(lesson: Lesson, axis: Floats, solids: int) -> Impurities | None:
    rows = np.all(np.isfinite(lesson.references[:, [0, solids]]), axis=1)
    if rows.sum() < FEWEST_POOL_ROWS:
        return None
    spectra, both = lesson.spectra.take(rows), lesson.references[rows][:, [0, solids]]
    calibration = Calibration(axis, spectra.absorbance, both[:, 0], spectra.batch, both[:, 1:], lesson.scan_noise)
    top = float(np.quantile(both[:, 0], 0.95))
    pool = both[:, 0] > FITTED_FROM * top
    # Solids that do not exceed the product are in some other unit.
    if top <= 0 or pool.sum() < FEWEST_POOL_ROWS or np.diff(both[pool]).sum() <= 0 or not is_elution(calibration):
        return None
    bands = _smooth_bands(calibration, pool)
    columns = np.column_stack([both, spectra.absorbance @ bands])
    for number in np.unique(spectra.batch):
        own = np.flatnonzero(spectra.batch == number)
        if pool[own].sum() >= 2 * NEIGHBOURS and np.isfinite(spectra.time_min[own]).all():
            columns[own] = _smoothed_in_time(columns[own], spectra.time_min[own])
    product, total, x = columns[pool, 0], columns[pool, 1], columns[pool, 2:]

    weights = 1 / ((LABORATORY_FLOOR * top) ** 2 + LABORATORY_ERROR**2 * (product**2 + total**2))
    members = np.equal.outer(spectra.batch[pool], np.unique(spectra.batch[pool]))
    slope = np.gradient(spectra.absorbance[pool].mean(axis=0)) @ bands * SHIFT * len(axis)
    against_x = weights.sum() * (RIDGE * np.eye(len(slope)) + np.outer(slope, slope))
    penalty = block_diag(against_x, np.eye(members.shape[1]) / (BATCH_ERROR * top) ** 2)
    design = np.hstack([x, members])
    coefficients = np.linalg.solve(design.T * weights @ design + penalty, design.T * weights @ (total - product))
    return Impurities(level=POOL_LEVEL * top, weights=bands @ coefficients[: len(slope)])


def purity_reach(errors: Floats) -> float:
    """How far off a pool's purity may be, 19 times in 20, from its errors in batches that were left out."""
    count = len(errors) + 2
    return float(stdtrit(count, 0.975) * np.sqrt((errors @ errors + 2 * USUAL_PURITY_ERROR**2) / count))


def _smooth_bands(calibration: Calibration, pool: Mask) -> Floats:
    """Broad, each with a noise of 1, and blind to the baseline."""
    bands = boxes(len(calibration.axis), 256)
    noise, height = band_noise(calibration.noise, bands), calibration.absorbance[pool].mean(axis=0) @ bands
    useful = calibration.window(bands, 8) & ((noise <= NOISIEST * np.median(noise)) | (height > 10 * noise))
    bells = gaussian_filter1d(np.eye(useful.sum()), SMOOTHING, axis=0)[:, ::SMOOTHING]
    bands = bands[:, useful] / noise[useful] ** 2 @ bells
    return blind(bands / band_noise(calibration.noise, bands), baselines(calibration.axis))


def _smoothed_in_time(columns: Floats, time_min: Floats) -> Floats:
    smoothed = np.empty_like(columns)
    for row, moment_min in enumerate(time_min):
        near = np.argsort(np.abs(time_min - moment_min), kind="stable")[:NEIGHBOURS]
        smoothed[row] = np.linalg.lstsq(np.vander(time_min[near] - moment_min, 3), columns[near])[0][-1]
    return smoothed
