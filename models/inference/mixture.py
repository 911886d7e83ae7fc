"""Where along an elution a spectrum's mixture belongs.

Spectra are reduced to a few scores, in which a mixture is a direction whatever its strength. The top of the peak is
one direction. The front is the top plus any amount of what comes off just before the product, and the tail is the top
plus a little of what follows it. The wash holds far more of that, and the feed holds what comes off first of all.
"""

from functools import cached_property
from math import sqrt
from typing import Self

import numpy as np
from pydantic import model_validator

from models.inference.parts import Matrix, Part, Positive, Vector
from models.reading import Mixture, Stage
from models.spectrum import Floats

NOTHING = 1e-6  # scores are in units of noise; those of a bare baseline are rounding errors, with no direction
NO_COURSE = (
    "This model cannot tell the product's peak from the wash or the feed by their mixtures. "
    "Retraining on batches with times, and with results on both flanks of the peak, would add that."
)


class Course(Part):
    """How the mixture changes along an elution. Directions have length 1, or 0 where the mixture is like the top's."""

    projection: Matrix  # pixels by scores
    top: Vector
    front: Matrix  # a row for each direction in which the front departs from the top, at right angles to it
    tail: Matrix  # likewise
    tolerance: Positive  # the share of a spectrum that may fit none of these
    strongest_tail: Positive  # how far, in scores, a tail may depart from the top

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if not self.projection.shape[1] == len(self.top) == self.front.shape[1] == self.tail.shape[1]:
            raise ValueError("the top, the front and the tail must each have a value for every score")
        return self

    @cached_property
    def _directions(self) -> tuple[Floats, tuple[int, int, int]]:
        """All of them as columns, and the column at which each stage begins."""
        return np.vstack([self.top, self.front, self.tail]).T, (0, 1, 1 + len(self.front))

    def mixtures(self, absorbance: Floats) -> list[Mixture]:
        """One for each row, which must be finite."""
        scores, (directions, firsts) = absorbance @ self.projection, self._directions
        parts = np.maximum(np.maximum.reduceat(scores @ directions, firsts, axis=1), 0).tolist()
        return list(map(self._mixture, np.vecdot(scores, scores).tolist(), parts))

    def _mixture(self, square: float, parts: list[float]) -> Mixture:
        top, front, tail = parts
        allowed = self.tolerance * sqrt(square)
        if not top or square < NOTHING**2:
            return Mixture(Stage.NONE, 1 / self.tolerance)
        distance = sqrt(abs(square - top**2 - front**2)) / allowed
        if distance <= 1:
            return Mixture(Stage.FRONT if front > allowed else Stage.TOP, distance)
        is_tail = square - top**2 - tail**2 <= allowed**2 and tail <= self.strongest_tail
        return Mixture(Stage.TAIL if is_tail else Stage.NONE, distance)
