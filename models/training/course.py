"""Learn how the mixture changes along an elution, from batches with times and results."""

from collections.abc import Iterator

import numpy as np

from models.evaluation.profile import profile
from models.inference.mixture import Course
from models.spectrum import Floats
from models.training.bands import band_noise, baselines, boxes, pixel_noise
from models.training.calibration import Indices
from models.training.components import blind
from models.training.guard import BANDS, LINEAR_AU

SCORES = 6
HEIGHTS = np.array([0.05, 0.1, 0.2, 0.3, 0.45, 0.6])  # of the top, at which the flanks of the batches are compared
FOOT = 0.1  # of the top
CLIMB = 1.5  # a flank ends where the results climb again by this factor

# The tolerance is a share of the way that the mixture moves between foot and top, unless the fronts scatter more.
SHARE_OF_THE_WAY = 0.25
SCATTERS = 3.0
LEAST_TOLERANCE = 0.1  # a wavelength scale that is 2 nm off moves a UV spectrum by over half of this
MOST_TOLERANCE = 0.5  # beyond this the batches have no course in common
STRONGER_TAILS = 4.0  # times the usual amount of what follows the product


def fit_course(axis: Floats, absorbance: Floats, product: Floats, time_min: Floats, batch: Indices) -> Course | None:
    """None unless some batch shows a front, and some a tail. Medians keep an odd batch from teaching anything."""
    projection = _projection(axis, absorbance)
    scores = absorbance @ projection
    fronts, tails = (list(_flanks(product, time_min, batch, side)) for side in (-1, 1))
    if not (fronts and tails):
        return None
    top = _unit(np.median([_unit(scores[rows[0]]) for rows in fronts], axis=0))

    def departure(vectors: Floats) -> Floats:
        return vectors - np.outer(vectors @ top, top)

    def usual_departures(flanks: list[Indices]) -> Floats:
        found = [departure(_unit(_at_heights(scores[rows], product[rows]))) for rows in flanks]
        return np.asarray(np.median(found, axis=0))

    front, tail = usual_departures(fronts), usual_departures(tails)
    way = max(_length(side[HEIGHTS == FOOT]).item() for side in (front, tail))
    tolerance = max(SHARE_OF_THE_WAY * way, LEAST_TOLERANCE)
    usual_tail = np.median([_length(departure(scores[rows])).max() for rows in tails])
    course = Course(
        projection=projection,
        top=top,
        front=_unit(front) * (_length(front) > tolerance),  # a shorter departure is noise, and points anywhere
        tail=_unit(tail) * (_length(tail) > tolerance),
        tolerance=tolerance,
        strongest_tail=STRONGER_TAILS * usual_tail or 1.0,
    )
    risen = (rows[product[rows] >= 2 * FOOT * product[rows[0]]] for rows in fronts)
    scatter = np.median([max(found.distance for found in course.mixtures(absorbance[rows])) for rows in risen])
    tolerance *= max(SCATTERS * float(scatter), 1)
    return course.but(tolerance=tolerance) if tolerance <= MOST_TOLERANCE else None


def _projection(axis: Floats, absorbance: Floats) -> Floats:
    """The main components of the bands, each weighted by its noise, with any baseline taken out."""
    bands = boxes(len(axis), BANDS)
    highest = (absorbance @ bands).max(axis=0)
    bands = bands[:, highest <= max(LINEAR_AU, np.percentile(highest, 75))]  # stray light bends a taller band
    weighted = blind(bands / band_noise(pixel_noise(absorbance), bands), baselines(axis))
    return np.asarray(weighted @ np.linalg.svd(absorbance @ weighted, full_matrices=False).Vh[:SCORES].T)


def _flanks(product: Floats, time_min: Floats, batch: Indices, side: int) -> Iterator[Indices]:
    """Each batch's rows from the top of its peak, back (-1) or on (1), if any is well down the flank."""
    for number in np.unique(batch):
        rows = np.flatnonzero((batch == number) & np.isfinite(product) & np.isfinite(time_min))
        curve = profile(time_min[rows], product[rows])
        if curve is None or curve.values.max() <= 0:
            continue
        rows = rows[np.unique(time_min[rows], return_index=True)[1]]
        top, *further = rows[curve.peak(2 * FOOT * curve.values.max()) :: side]
        flank = [top]
        for row in further:
            if not HEIGHTS[0] * product[top] <= product[row] <= CLIMB * product[flank[-1]]:
                break
            if product[row] < product[flank[-1]]:
                flank.append(row)
        if product[flank[-1]] < HEIGHTS[-1] * product[top]:
            yield np.array(flank)


def _at_heights(scores: Floats, product: Floats) -> Floats:
    return np.column_stack([np.interp(HEIGHTS * product[0], product[::-1], score[::-1]) for score in scores.T])


def _length(vectors: Floats) -> Floats:
    return np.asarray(np.linalg.norm(vectors, axis=-1, keepdims=True))


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(_length(vectors), np.finfo(float).tiny)
