"""What a model makes of one scan."""

from dataclasses import dataclass
from enum import StrEnum

from models.reasons import Reason
from models.spectrum import Fault

SOLIDS = "total_solids"  # a model that also predicts this target can tell purity


@dataclass(frozen=True)
class Estimate:
    """A value with its 95 % interval."""

    value: float
    low: float
    high: float


class Stage(StrEnum):
    """The part of the product's peak that a mixture belongs to."""

    FRONT = "front"
    TOP = "top"
    TAIL = "tail"
    NONE = "none"


@dataclass(frozen=True)
class Mixture:
    stage: Stage
    distance: float  # from the mixtures of the front and the top; up to 1 it is one of them


@dataclass(frozen=True)
class Reading:
    """Finite estimates by target, the first of which drives the cut. Empty only when no number could be computed."""

    estimates: dict[str, Estimate]
    fault: Fault | None = None
    reason: Reason | None = None
    over_range: bool = False  # more product than the calibration saw, which is no fault
    mixture: Mixture | None = None  # None if the model has not learnt the course of an elution

    @property
    def valid(self) -> bool:
        return self.fault is None

    @property
    def may_be_product(self) -> bool:
        """It is valid, and nothing in its mixture says that it is not of the peak's front or top."""
        return self.valid and (self.mixture is None or self.mixture.distance <= 1)

    @property
    def product(self) -> Estimate | None:
        return next(iter(self.estimates.values()), None)
