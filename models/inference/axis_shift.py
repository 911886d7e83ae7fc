"""Whether the scans show that the spectrometer's wavelength scale has moved since a model was trained.

The guard hardly notices a shift of a nanometre, though it triples the error. One scan says little, so the evidence of
many is added up. Only the product's own mixture counts: that of a wash or the feed can pass for a shift.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np

from models.inference.guard import Guard
from models.inference.model import Model
from models.reading import Reading
from models.spectrum import Floats

ALLOWED_NM = 0.6  # warmth moves a small spectrometer's scale by about a third of this
ALLOWED_SHARE = 0.001  # of the axis, for one that is not in nanometres
BEYOND_TRAINING = 1.3  # times the largest shift among the training batches, as far as that is a usual one
SURE = 2.0  # standard errors
CLEARLY_PRODUCT = 0.15  # of the calibrated top


@dataclass(frozen=True)
class ShiftEvidence:
    weighted_nm: float = 0.0
    weight: float = 0.0  # 1 over the variance
    scans: int = 0

    def __add__(self, other: "ShiftEvidence") -> "ShiftEvidence":
        return ShiftEvidence(self.weighted_nm + other.weighted_nm, self.weight + other.weight, self.scans + other.scans)

    @property
    def shift_nm(self) -> float:
        return self.weighted_nm / self.weight if self.weight else 0.0

    def is_beyond(self, limit_nm: float) -> bool | None:
        """None while it cannot tell. One odd sample never can."""
        if self.scans < 2 or abs(abs(self.shift_nm) - limit_nm) * sqrt(self.weight) < SURE:
            return None
        return abs(self.shift_nm) > limit_nm


NO_EVIDENCE = ShiftEvidence()


def usual_shift_nm(axis: Floats) -> float:
    return max(ALLOWED_NM, ALLOWED_SHARE * float(np.ptp(axis)))


def allowed_shift_nm(model: Model) -> float:
    usual_nm = usual_shift_nm(model.axis)
    return max(usual_nm, BEYOND_TRAINING * min(model.largest_shift_nm or 0, usual_nm))


def tells_shift(model: Model, reading: Reading) -> bool:
    least = CLEARLY_PRODUCT * model.targets[0].calibrated_range[1]
    return bool(model.guard and reading.may_be_product and reading.product and reading.product.value > least)


def shift_evidence(model: Model, axis: Floats, absorbance: Floats, readings: Sequence[Reading]) -> ShiftEvidence:
    rows = [row for row, reading in enumerate(readings) if tells_shift(model, reading)]
    if not (rows and model.guard):
        return NO_EVIDENCE
    return summed_evidence(model.guard, model.axis, model.as_trained(axis, absorbance[rows]))


def summed_evidence(guard: Guard, axis: Floats, absorbance: Floats) -> ShiftEvidence:
    """Of all these scans, whatever they hold."""
    weighted_nm, weight = guard.shift_evidence(axis, absorbance).sum(axis=0)
    return ShiftEvidence(float(weighted_nm), float(weight), len(absorbance))
