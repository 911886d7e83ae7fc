"""Does a whole spectrum look like those the model was trained on?

A spectrum is averaged into a few dozen bands. A familiar one is a mixture of known shapes plus noise, which gives the
bands x a covariance C. It is taken about zero, not about the mean, so plain eluent is as familiar as the peak.

A lifted baseline or an absorption band at some wavelength is a template t, scored by the matched filter
t'C⁻¹x / √(t'C⁻¹t), which is the Mahalanobis distance along that one direction and so is not drowned by the noise of
all the others. The template that fits best is also the reason that the operator is given.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache, partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from models.inference.parts import Matrix, Vector
from models.reasons import Reason, Why
from models.spectrum import Floats

Indices: TypeAlias = NDArray[np.intp]

STRONGEST = 10.0  # times the strongest training spectrum that is still allowed for
FAR_STRONGER = 4.0  # from here on, a distorted spectrum is blamed on its strength
NOISIEST = 4.0  # times the training noise that is still allowed for
SCATTER_POWERS = (0, 1, 2, 4)  # of 1/wavelength: from a bubble's flat shadow to the haze of particles
BELL_WIDTHS = (0.3, 1.2, 2.5)  # standard deviations of foreign bands, counted in the guard's own bands
BASELINES = len(SCATTER_POWERS)
FLAT_BASELINES = 2  # the steeper ones resemble a solute's tail, so they get the looser limit of a band


class Departure(IntEnum):
    BASELINE = 0  # the highest score of a flat baseline
    BAND = 1  # the highest score of any other template
    WHOLE = 2  # the whole distance √(x'C⁻¹x), for what fits no template
    NEGATIVE = 3  # the depth below zero, since C cannot tell a spectrum from its mirror image


def band_edges(pixels: int, bands: int) -> Indices:
    return np.arange(bands + 1) * pixels // bands


def band_means(absorbance: Floats, edges: Indices) -> Floats:
    sums: Floats = np.add.reduceat(absorbance, edges[:-1], axis=-1)
    return sums / (edges[1:] - edges[:-1])


def strength_and_roughness(bands: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """How strong and how noisy spectra are. Both come from differences, so that a bubble cannot excuse itself."""
    slopes = bands[..., 1:] - bands[..., :-1]
    slopes[~np.isfinite(slopes)] = 0
    scaled = slopes / noise[1:]
    # Third differences leave little of an absorption band, and leaving out the largest quarter removes the rest.
    kinks = np.abs(slopes[..., 2:] - 2 * slopes[..., 1:-1] + slopes[..., :-2]) / noise[2:-1]
    kinks.sort()
    return np.sqrt(np.vecdot(scaled, scaled)), kinks[..., : 3 * len(noise) // 4].sum(axis=-1)


@dataclass(frozen=True, eq=False)
class _Filter:
    """What judging takes when only some bands are usable. The others have zero weight."""

    precision: Floats
    templates: Floats  # bands by templates, each scaled to a score of 1
    matched: Floats


@dataclass(frozen=True, eq=False)
class Guard:
    """Its methods take absorbance on the axis that it was fitted on."""

    pixels: int
    centres: Vector  # of the bands
    shapes: Matrix  # a row for each way that familiar spectra vary, scaled to one standard deviation
    noise: Vector
    floor: Vector  # the lowest believable absorbance
    ceiling: float  # a band above it is bent by stray light, and says nothing about shape
    strength: float  # of the strongest training spectrum
    roughness: float  # of the noisier training spectra
    limits: Vector  # one for each Departure
    outliers: tuple[int, ...] = ()  # training rows that were too odd to learn from

    def __post_init__(self) -> None:
        if not len(self.centres) == len(self.noise) == len(self.floor) == self.shapes.shape[1] <= self.pixels:
            raise ValueError("the guard's centres, shapes, noise and floor must have a value for each band")
        sizes = (*self.noise, *-self.floor, *self.limits, self.ceiling, self.strength, self.roughness)
        if len(self.limits) != len(Departure) or not all(size > 0 for size in sizes):
            raise ValueError("the guard needs four limits, a negative floor, and its other sizes positive")

    @np.errstate(all="ignore")
    def doubts(self, absorbance: Floats) -> list[Reason | None]:
        """For each row, why it is not recognised, or None if it is."""
        bands = band_means(absorbance, self._edges)
        departures = self._departures(bands)
        reasons: list[Reason | None] = [None] * len(bands)
        if not departures.max(initial=0) <= 1:  # most scans pass without the cost of their allowance
            departures /= self._allowance(bands)
            for row in np.flatnonzero(~(departures.max(axis=1) <= 1)):
                reasons[row] = self._reason(bands[row], departures[row])
        return reasons

    @np.errstate(all="ignore")
    def departures(self, bands: Floats) -> Floats:
        """Rows by the four departures, as multiples of their limits. Infinite where a row cannot be judged."""
        return self._departures(bands) / self._allowance(bands)

    @np.errstate(all="ignore")
    def distances(self, absorbance: Floats) -> Floats:
        """How unfamiliar each row is, with 1 at the limit."""
        worst: Floats = self.departures(band_means(absorbance, self._edges)).max(axis=1)
        return worst

    @np.errstate(all="ignore")
    def expected(self, absorbance: Floats) -> Floats:
        """One spectrum without what the guard cannot explain. NaN throughout if too little of it was measured."""
        bands = band_means(absorbance, self._edges)
        usable = np.abs(bands) <= self.ceiling
        found = self._filter(usable.tobytes())
        if found is None:
            return np.full(self.pixels, np.nan)
        cleaned = np.where(usable, bands, 0)
        if self.distances(absorbance[None])[0] > 1:  # left in, the fault would be partly mimicked by known shapes
            scores = cleaned @ found.matched
            cleaned -= scores[_culprit(scores)] * found.templates[:, _culprit(scores)]
        familiar = cleaned @ found.precision @ self.shapes.T @ self.shapes
        pixels, middles = np.arange(self.pixels), (self._edges[:-1] + self._edges[1:] - 1) / 2
        unexplained = np.interp(pixels, middles[usable], (bands - familiar)[usable])
        return np.where(np.isfinite(absorbance), absorbance - unexplained, np.interp(pixels, middles, familiar))

    @np.errstate(all="ignore")
    def shift_evidence(self, axis: Floats, absorbance: Floats) -> Floats:
        """Rows by two columns. The first over the second is how far along the axis a scan's bands have moved.

        A shift adds the spectrum's own slope, which is a template like any other. The second column is 1 over the
        estimate's variance, so that the columns of many scans may be summed.
        """
        bands, inner = band_means(absorbance, self._edges), self._edges[1:-1]
        # The slope of a band's mean is the difference between its edges, each averaged over a band's width.
        at_edges = band_means(absorbance, (self._edges[:-1] + self._edges[1:]) // 2)
        slopes = np.pad(-np.diff(at_edges) / np.diff(axis[inner]), ((0, 0), (1, 1)), constant_values=np.nan)
        usable = (np.abs(bands) <= self.ceiling) & np.isfinite(slopes)
        bands, slopes, evidence = np.where(usable, bands, 0), np.where(usable, slopes, 0), np.zeros((len(bands), 2))
        for pattern, rows in _by_pattern(usable).items():
            if found := self._filter(pattern):
                matched = slopes[rows] @ found.precision
                evidence[rows] = np.column_stack([np.vecdot(matched, bands[rows]), np.vecdot(matched, slopes[rows])])
        return evidence

    def _departures(self, bands: Floats) -> Floats:
        usable = np.abs(bands) <= self.ceiling
        measured = np.where(usable, bands, 0)
        departures = np.empty((len(bands), len(Departure)))
        for pattern, rows in _by_pattern(usable).items():
            if (found := self._filter(pattern)) is None:
                departures[rows] = np.inf
                continue
            some = measured[rows]
            scores = np.abs(some @ found.matched)
            departures[rows, : Departure.WHOLE] = np.maximum.reduceat(scores, (0, FLAT_BASELINES), axis=1)
            departures[rows, Departure.WHOLE] = np.sqrt(np.vecdot(some @ found.precision, some))
        departures[:, Departure.NEGATIVE] = (measured / self.floor).max(axis=1)
        return departures / self.limits

    def _allowance(self, bands: Floats) -> Floats:
        """Errors grow with a bigger peak and on a noisier instrument, and neither is a fault."""
        strength, roughness = strength_and_roughness(bands, self.noise)
        allowance = np.fmax(np.fmax(strength / self.strength, np.fmin(roughness / self.roughness, NOISIEST)), 1)
        return np.where(allowance > STRONGEST, 1, allowance)[:, None]

    def _reason(self, bands: Floats, departures: Floats) -> Reason:
        usable = np.abs(bands) <= self.ceiling
        found = self._filter(usable.tobytes())
        if strength_and_roughness(bands, self.noise)[0] > FAR_STRONGER * self.strength:
            return Why.FAR_STRONGER()
        if found is None or usable.mean() < 0.75:
            return Why.MUCH_UNMEASURED()
        if departures[: Departure.WHOLE].max() <= 1:
            if departures[Departure.NEGATIVE] > 1:
                return Why.BELOW_ZERO()
            return Why.UNFAMILIAR()
        scores = np.where(usable, bands, 0) @ found.matched
        culprit = _culprit(scores)
        if culprit < BASELINES:
            if scores[culprit] > 0:
                return Why.BASELINE_JUMPED()
            return Why.BASELINE_DROPPED()
        centre = self.centres[(culprit - BASELINES) % len(self.centres)]
        place = f"{centre:.0f} nm" if 150 < self.centres[0] < 800 else f"{centre:.4g}"  # no other axis is surely nm
        if scores[culprit] > 0:
            return Why.FOREIGN_BAND(place=place)
        return Why.MISSING_BAND(place=place)

    @cached_property
    def _edges(self) -> Indices:
        return band_edges(self.pixels, len(self.centres))

    @cached_property
    def _filter(self) -> Callable[[bytes], _Filter | None]:
        covariance = self.shapes.T @ self.shapes + np.diag(self.noise**2)
        return lru_cache(maxsize=32)(partial(_build_filter, covariance, _templates(self.centres)))


def _build_filter(covariance: Floats, templates: Floats, pattern: bytes) -> _Filter | None:
    usable = np.frombuffer(pattern, dtype=bool)
    if 2 * usable.sum() < len(usable):
        return None
    precision, both = np.zeros_like(covariance), np.ix_(usable, usable)
    precision[both] = np.linalg.inv(covariance[both])
    matched = precision @ templates
    lengths = np.sqrt((templates * matched).sum(axis=0))
    # A bell centred on an unusable band would put the blame on a place that nobody saw.
    lengths[BASELINES:][~np.tile(usable, len(BELL_WIDTHS))] = np.inf
    return _Filter(precision, templates / lengths, matched / lengths)


def _templates(centres: Floats) -> Floats:
    """Bands by templates: the baselines, then for each width a bell at every band."""
    wavelengths = centres if centres[0] > 0 else centres - centres[0] + 1
    baselines = (wavelengths[0] / wavelengths)[:, None] ** np.array(SCATTER_POWERS)
    apart = np.subtract.outer(np.arange(len(centres)), np.arange(len(centres)))
    return np.hstack([baselines, *(np.exp(-0.5 * (apart / width).clip(-9, 9) ** 2) for width in BELL_WIDTHS)])


def _culprit(scores: Floats) -> int:
    """The likeliest template. Most faults add absorbance, and the known shapes answer that with dips beside it."""
    return int(np.maximum(scores, -0.6 * scores).argmax())


def _by_pattern(usable: NDArray[np.bool_]) -> dict[bytes, slice] | dict[bytes, list[int]]:
    """Gather the rows that have the same usable bands, since they share a filter."""
    if len(usable) == 1 or (len(usable) and usable.all()):
        return {usable[0].tobytes(): slice(None)}
    rows: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(usable):
        rows.setdefault(pattern.tobytes(), []).append(row)
    return rows
