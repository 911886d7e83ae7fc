"""The places along an elution at which a grab sample would teach a model most, and when a batch reaches them."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from models.inference.parts import Part
from models.reading import Reading, Stage

USUAL_TOP = 0.85  # of the calibration's, which is the highest of its batches
LEAST_TOP = 0.25  # likewise: under this, a fall is no peak's
PAST_THE_TOP = 0.95


class SamplingPoint(Part):
    stage: Stage
    height: float = Field(gt=0, le=1)  # as a share of the peak's top


@dataclass(frozen=True)
class SamplingProgress:
    highest: float = 0.0
    passed: int = 0  # of the points
    wanted_s: float | None = None  # when the last of those was reached, until a sample is marked

    def after(self, points: Sequence[SamplingPoint], top: float, reading: Reading, now_s: float) -> "SamplingProgress":
        """`top` is the calibration's. Of several points that one reading passes, only the last is asked for."""
        if not (reading.valid and (product := reading.product)):
            return self
        value, highest = product.value, max(self.highest, product.value * reading.may_be_product)
        beyond_noise = highest - value > (product.high - value) / 2
        falling = highest > LEAST_TOP * top and value < PAST_THE_TOP * highest and beyond_noise

        def is_reached(point: SamplingPoint) -> bool:
            if point.stage is Stage.FRONT:
                return highest >= point.height * USUAL_TOP * top
            return falling and value <= point.height * highest

        passed = max((number for number, point in enumerate(points, 1) if is_reached(point)), default=0)
        if passed <= self.passed:
            return SamplingProgress(highest, self.passed, self.wanted_s)
        return SamplingProgress(highest, passed, now_s)


NOT_BEGUN = SamplingProgress()
