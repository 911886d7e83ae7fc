"""From absorbance to a number. Every method of training ends in this one form, which needs only numpy.

A prediction is the sum of an intercept, the terms of a short equation, a weight for each pixel, and kernels.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from models.inference.parts import Matrix, Number, Part, Positive, Vector
from models.inference.smoothing import smoothing_weights
from models.spectrum import Floats

SOFTENING = 1e-4  # on the square of a spectrum's size, typically 1, so that a blank's shape is not just its noise


class Term(Part):
    """A coefficient times the absorbance at one position on the axis, smoothed over `span` pixels."""

    coefficient: Number
    position: Number
    span: int = Field(ge=1)

    def centre(self, axis: Floats) -> int:
        return int(np.abs(axis - self.position).argmin())


def shape_of(scores: Floats) -> Floats:
    sizes: Floats = np.sqrt(np.vecdot(scores, scores) + SOFTENING)
    return scores / sizes[:, None]


def distances(points: Floats, anchors: Floats, anchors_squared: Floats) -> Floats:
    squares: Floats = np.vecdot(points, points)[:, None] + anchors_squared - 2 * (points @ anchors.T)
    return np.sqrt(np.abs(squares))  # rounding can leave a zero just negative


def likeness(distance: Floats) -> Floats:
    """Matérn 3/2 (Rasmussen and Williams 2006, equation 4.17), with its length scale folded into the distance."""
    return (1 + distance) * np.exp(-distance)


class Kernel(Part):
    """A correction by how much a spectrum's shape resembles each of the calibration's shapes, the anchors."""

    projection: Matrix  # pixels by scores
    metric: Matrix  # scores by coordinates
    anchors: Matrix  # anchors by coordinates
    weights: Vector  # one for each anchor
    proportional: bool  # grows with the first score, as the Beer-Lambert law has it

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if self.metric.shape != (self.projection.shape[1], self.anchors.shape[1]):
            raise ValueError("the metric must have a row for each score and a column for each coordinate")
        if len(self.weights) != len(self.anchors):
            raise ValueError("there must be one weight for each anchor")
        return self

    @cached_property
    def _anchors_squared(self) -> Floats:
        squares: Floats = np.vecdot(self.anchors, self.anchors)
        return squares

    def correction(self, absorbance: Floats) -> Floats:
        scores = absorbance @ self.projection
        near = likeness(distances(shape_of(scores) @ self.metric, self.anchors, self._anchors_squared))
        return near @ self.weights * scores[:, 0] if self.proportional else near @ self.weights


class Impurities(Part):
    """What the pool holds besides the product. There, total solids are the sum of the two."""

    level: Positive  # of product: the sum begins to count here, and has taken over at three times this
    weights: Vector  # one for each pixel

    def solids(self, absorbance: Floats, product: Floats, elsewhere: Floats) -> Floats:
        share = np.minimum(np.maximum(product / self.level - 1, 0) / 2, 1)
        return elsewhere + share * (product + absorbance @ self.weights - elsewhere)


class Predictor(Part):
    intercept: Number = 0.0
    terms: tuple[Term, ...] = Field(default=(), max_length=2000)
    weights: Vector | None = None  # one for each pixel, with any preprocessing folded in
    kernels: tuple[Kernel, ...] = ()
    impurities: Impurities | None = None

    def by_pixel(self) -> list[Floats]:
        """The stored arrays that run along the axis."""
        arrays = [
            self.weights,
            self.impurities and self.impurities.weights,
            *(part.projection for part in self.kernels),
        ]
        return [array for array in arrays if isinstance(array, np.ndarray)]

    def check_against(self, axis: Floats) -> None:
        for term in self.terms:
            if not (axis[0] <= term.position <= axis[-1] and term.span <= len(axis) and term.span % 2):
                raise ValueError(f"the term at {term.position:g} must lie on the axis, with an odd span that fits it")
        if any(len(numbers) != len(axis) for numbers in self.by_pixel()):
            raise ValueError(f"weights and projections must have an entry for each of the axis's {len(axis)} pixels")

    def on(self, axis: Floats) -> "Formula":
        weights = np.zeros(len(axis)) if self.weights is None else self.weights.copy()
        for term in self.terms:
            weights += term.coefficient * smoothing_weights(len(axis), term.centre(axis), term.span)
        return Formula(self, weights)


@dataclass(frozen=True, eq=False)
class Formula:
    """A predictor laid out on its axis, ready for rows of absorbance."""

    predictor: Predictor
    weights: Floats  # its own and its terms'

    def __call__(self, absorbance: Floats, product: Floats | None = None) -> Floats:
        """`product` is the first target's value in each row, which total solids may build on."""
        values = absorbance @ self.weights + self.predictor.intercept
        for kernel in self.predictor.kernels:
            values += kernel.correction(absorbance)
        if self.predictor.impurities and product is not None:
            return self.predictor.impurities.solids(absorbance, product, values)
        return values

    def footprint(self) -> NDArray[np.bool_]:
        """Which pixels it reads."""
        return np.asarray(np.column_stack([self.weights, *self.predictor.by_pixel()]).any(axis=1))
