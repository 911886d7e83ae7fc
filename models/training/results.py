"""Everything that a training run found out, as plain data for the report to draw.

Arrays "by row" follow the rows of the table that was trained on, test batches included, with NaN where there is no
number. "Left out" means predicted by a model for which the row's batch took no part in any fit or choice.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from models.inference.model import Figures, Model
from models.reading import Reading
from models.spectrum import Floats


@dataclass(frozen=True, eq=False)
class ErrorCurve:
    """Error against the size of a model: a selection path, or a PRESS curve as root mean square."""

    counted: str  # what the steps are: "step" or "components", numbered from 1
    labels: tuple[str, ...]  # such as "add 333.6"
    fit_rmse: Floats
    left_out_rmse: Floats  # from the inner folds, which chose the size
    chosen: int  # an index into the above


@dataclass(frozen=True)
class MethodResult:
    method: str
    description: str  # what it chose on all the training rows
    left_out: Figures
    curve: ErrorCurve | None


@dataclass(frozen=True)
class PaperTrial:
    """One cell of the paper's comparison of window, smoothing and stopping rule."""

    window: str
    span: int  # 1 is no smoothing
    stopping: str
    terms: int
    left_out: Figures


@dataclass(frozen=True)
class Suspect:
    row: int
    name: str
    reason: str  # says too what was done about it


@dataclass(frozen=True, eq=False)
class TargetResult:
    name: str
    unit: str
    equation: str  # the equation itself, or a sentence where the model has no short one
    bands: tuple[tuple[float, float], ...]  # the stretches of the axis that a short equation reads
    correlation: Floats  # with the reference, along the model's axis
    reference: Floats  # by row
    fitted: Floats  # by row, from the final model
    left_out: Floats  # by row; for a test batch this is the final model's value
    fit: Figures
    validation: Figures  # of the left-out training rows
    test: Figures | None
    by_batch: dict[str, Figures]  # left out, test batches included
    low_level: float  # "low" concentrations are those up to this
    at_low_level: Figures
    coverage: float  # the share of reference values inside their left-out intervals
    methods: tuple[MethodResult, ...]  # the model's own method first
    paper_comparison: tuple[PaperTrial, ...]  # for the first target only


class Grade(StrEnum):
    SOUND = "sound"
    PROVISIONAL = "provisional"
    NO_SKILL = "no skill"


@dataclass(frozen=True)
class Verdict:
    grade: Grade
    headline: str
    remarks: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Training:
    model: Model
    verdict: Verdict
    scheme: str  # how it was validated, in a sentence
    targets: tuple[TargetResult, ...]  # in the model's order
    absorbance: Floats  # by row, on the model's axis
    smoothed: Floats  # the same, as the first target's model smooths it, or else as `stepwise` would
    is_test: NDArray[np.bool_]  # by row
    left_out_readings: tuple[Reading, ...]  # by row
    suspects: tuple[Suspect, ...]
