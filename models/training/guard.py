"""Fit the whole-spectrum guard, with limits taken from batches that it had not seen."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from models.inference.guard import STRONGEST, Departure, Guard, band_edges, band_means, strength_and_roughness
from models.spectrum import Floats
from models.training.bands import DIFFERENCE_ORDER, only_noise
from models.training.calibration import Mask

BANDS = 64
MOST_SHAPES = 20
FOLDS = 5
LINEAR_AU = 1.5  # where stray light starts to bend an ordinary photometer's response

# Each Departure's limit is a multiple of its left-out 95th percentile, and no less than a few batches could undercut by
# luck. The whole distance sums all bands, so it is steadier than the others and needs less margin.
MARGINS = np.array([2.0, 2.0, 1.3, 2.0])
LEAST_LIMITS = np.array([6.0, 12.5, 15.0, 1.0])
MANY_BATCHES = np.array([1.0, 1.0, 2 / 3, 1.0])  # with more batches than folds, luck has less room
ONE_BATCH = np.array([1.5, 1.75, 2.0, 1.0])  # rows left out of their own batch understate what the next one brings
SOUND_SCANS = 75  # per cent, at least
OUTLIER = 1.5  # times the limit; nearer than that, a training spectrum is a rare kind and not a bad one

# A few batches cannot show all that an instrument does from day to day, so this much is taken as normal from the start.
DRIFT = 0.01  # of the baseline, as a share of peak absorbance
RIPPLE = 0.0003  # in any one band, likewise
BEND = 0.02  # of the response at peak absorbance, likewise
DEPTH = 0.25  # below zero, likewise
SHIFT = 0.001  # of the wavelength scale, as a share of the axis
MIXTURE = 3.0  # times the variation seen in the solutes, which is what stands above a spectrum's baseline


def fit_guard(axis: Floats, absorbance: Floats, groups: ArrayLike | None = None, doubtful: Mask | None = None) -> Guard:
    """Learn from raw, finite spectra and their batches. Those that fail the guard are named and left out.

    Scans that nobody chose may hold many faults. They come in order of time, and with a mask. Its
    `doubtful` ones are of batches that no result vouches for, and are learnt only if they are like the rest.
    """
    edges = band_edges(len(axis), min(BANDS, len(axis)))
    centres, bands = band_means(axis, edges), band_means(absorbance, edges)
    variances = _noise_variances(absorbance, edges)
    batch = np.zeros(len(bands), dtype=int) if groups is None else np.unique(groups, return_inverse=True)[1]
    vouched = np.ones(len(bands), dtype=bool) if doubtful is None else ~doubtful
    batches = len(np.unique(batch[vouched]))
    # A single batch is dealt out row by row, since a stretch of it would take a whole solute with it.
    fold = (batch if batches > 1 else np.arange(len(bands))) % FOLDS
    least_limits = LEAST_LIMITS * (MANY_BATCHES if batches > FOLDS else 1)

    def learn(rows: Mask) -> Guard:
        return _learn(len(axis), centres, bands[rows], variances[rows])

    def left_out(trusted: Mask) -> Floats:
        departures = np.zeros((len(bands), len(Departure)))
        for number in np.unique(fold):
            if (others := trusted & (fold != number)).any():
                departures[fold == number] = learn(others).departures(bands[fold == number])
        return departures

    # Two bubbles would vouch for each other, so start without the oddest rows and let back those that prove normal.
    oddness = (left_out(vouched) / LEAST_LIMITS).max(axis=1)
    trusted = vouched & (oddness <= _usual(oddness[vouched], 95 if doubtful is None else SOUND_SCANS))
    for _ in range(4):
        departures = left_out(trusted)
        usual = _usual(np.nan_to_num(departures if doubtful is None else departures[trusted], posinf=0))
        limits = np.maximum(least_limits, MARGINS * usual)
        worst = (departures / limits).max(axis=1)
        normal = worst <= OUTLIER if doubtful is None else ~_episodes(worst, _usual(worst[trusted]))
        if (normal == trusted).all() or not normal.any():
            break
        trusted = normal
    if batches == 1:
        limits *= ONE_BATCH
    return replace(learn(trusted), limits=limits, outliers=tuple(np.flatnonzero(~trusted).tolist()))


def _episodes(worst: Floats, usual: Floats) -> Mask:
    """Scans past the limit, with those around them that are above the usual: a look-alike's flanks would teach it."""
    raised = ~(worst <= np.minimum(usual, 1))
    episode = np.cumsum(~raised)
    return raised & np.isin(episode, episode[~(worst <= 1)])


def _usual(values: Floats, percentile: float = 95) -> Floats:
    """Never interpolated towards the highest value, which may be a fault."""
    return np.percentile(values, percentile, axis=0, method="lower")


def _noise_variances(absorbance: Floats, edges: NDArray[np.intp]) -> Floats:
    """Of each band's mean."""
    if absorbance.shape[1] < BANDS:
        return np.zeros_like(absorbance)
    squares = np.pad(only_noise(absorbance) ** 2, ((0, 0), (DIFFERENCE_ORDER // 2,) * 2), mode="edge")
    return band_means(squares, edges) / np.diff(edges)


def _learn(pixels: int, centres: Floats, bands: Floats, variances: Floats) -> Guard:
    """A factor model of the bands, with limits of 1."""
    rows, count = bands.shape
    highest = np.abs(bands).max(axis=0)
    peak = float(np.median(highest[highest >= 0.1 * highest.max()])) or 1.0
    # Values that are widely past the linear range are not plain absorbance, and have no such ceiling.
    ceiling = LINEAR_AU if np.percentile(highest, 75) < LINEAR_AU else STRONGEST * float(highest.max())
    noise = np.sqrt(variances.mean(axis=0) + (RIPPLE * peak) ** 2)

    shifts = SHIFT * count * np.gradient(bands, axis=1) if count > 1 else 0 * bands
    solutes = bands - np.percentile(bands, 25, axis=1, keepdims=True)
    seen = np.vstack([bands, MIXTURE * solutes, shifts, BEND * bands**2 / peak]) / np.sqrt(rows)
    drifts = DRIFT * peak * np.linspace(1, 0, count) ** np.array([[0], [1], [4]])
    scaled = np.vstack([seen, drifts]) / noise
    spreads, directions = np.linalg.eigh(scaled.T @ scaled)
    # Noise alone reaches the Marchenko-Pastur edge, (1 + √(bands/rows))².
    kept = np.clip(np.count_nonzero(spreads > (1 + np.sqrt(count / rows)) ** 2), 1, MOST_SHAPES)
    shapes = (directions[:, -kept:] * np.sqrt(spreads[-kept:])).T * noise
    noise *= np.sqrt(np.maximum(directions[:, :-kept] ** 2 @ spreads[:-kept], 1))

    strength, roughness = strength_and_roughness(bands, noise)
    sizes = max(float(strength.max()), 1.0), max(float(np.percentile(roughness, 80)), 1.0)
    floor = np.minimum(bands.min(axis=0), -DEPTH * peak) - 6 * noise
    return Guard(pixels, centres, shapes, noise, floor, ceiling, *sizes, limits=np.ones(len(Departure)))
