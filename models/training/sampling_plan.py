"""Where the next batch's samples would teach most, and whether more of them would help."""

from itertools import groupby

import numpy as np

from models.evaluation.findings import Finding, Tone, amount
from models.inference.model import Target
from models.inference.sampling import SamplingPoint
from models.reading import Stage
from models.training.lesson import Lesson

POINTS = 4
NEAR_THE_TOP = 0.85
LOWEST = 0.05  # of the top: the service could not tell when the curve passes a lower place
NEIGHBOURS = 0.15  # likewise: places on one flank that are nearer than this are one
WORTH_MORE = 0.5  # the curve's uncertainty against the model's error, from which results are what is short
# With results all along the curve, new ones serve to notice a drift, and these places show it best.
AGAINST_DRIFT = ((Stage.FRONT, 0.5), (Stage.TOP, 1.0), (Stage.TAIL, 0.5))


def sampling_points(lesson: Lesson) -> tuple[SamplingPoint, ...]:
    """Each in turn is the one at which a result would take most uncertainty out of the estimated curves."""
    chosen: list[tuple[Stage, float]] = []
    if lesson.curves:
        curve, places = lesson.curves[0], _places(lesson)
        covariance = curve.covariance * np.outer(curve.known, curve.known)
        while places and len(chosen) < POINTS:
            total = covariance.diagonal() + curve.laboratory_variance(curve.values) + np.finfo(float).tiny
            row = max(places, key=((covariance**2).sum(axis=0) / total).__getitem__)
            covariance = covariance - np.outer(covariance[row], covariance[row]) / total[row]
            stage, height = places[row]
            chosen.append((stage, height))
            places = {at: (s, h) for at, (s, h) in places.items() if s is not stage or abs(h - height) > NEIGHBOURS}
    in_order = sorted(chosen, key=lambda place: 2 - place[1] if place[0] is Stage.TAIL else place[1])
    return tuple(SamplingPoint(stage=stage, height=height) for stage, height in in_order or AGAINST_DRIFT)


def _places(lesson: Lesson) -> dict[int, tuple[Stage, float]]:
    """Where on its batch's peak each mean lies."""
    assert lesson.scans
    curve, batch, places = lesson.curves[0], lesson.scans.means.batch, {}
    for number in np.unique(batch[curve.known]):
        rows = np.flatnonzero((batch == number) & curve.known)
        top = rows[curve.values[rows].argmax()]
        for row in rows[curve.values[rows] > LOWEST * curve.values[top]].tolist():
            height = round(20 * float(curve.values[row] / curve.values[top])) / 20
            flank = Stage.FRONT if row < top else Stage.TAIL
            places[row] = (Stage.TOP, 1.0) if height >= NEAR_THE_TOP else (flank, height)
    return places


def _in_words(points: tuple[SamplingPoint, ...]) -> str:
    places = []
    for stage, group in groupby(points, lambda point: point.stage):
        heights = " and ".join(f"{point.height:.0%}" for point in group)
        places.append("the top" if stage is Stage.TOP else f"the {stage} at {heights} of the peak's height")
    return "; ".join(places)


def sampling_advice(lesson: Lesson, product: Target, points: tuple[SamplingPoint, ...], error: float) -> Finding:
    """`error` is the model's along the whole of the left-out batches."""
    where = f"In the next batch, sample {_in_words(points)}."
    if not lesson.curves:
        return Finding(Tone.GOOD, f"{where} That is enough to notice a drift; more batches would lower the error.")
    doubt = lesson.curves[0].uncertainty
    helps = (
        "More results a batch would help"
        if doubt > WORTH_MORE * error
        else "More batches would help, not more results a batch"
    )
    return Finding(
        Tone.GOOD, f"{where} {helps}: between the results, the curve is known to {amount(doubt, product.unit)}."
    )
