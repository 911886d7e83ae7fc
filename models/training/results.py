"""Everything that a training run found out, as plain data for the report to draw.

Arrays "by row" follow the rows of the table that was trained on, test batches included, with NaN where there is no
number. "Left out" means predicted by a model for which the row's batch took no part in any fit or choice.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from models.cut import CutRules
from models.evaluation.findings import Tone, Verdict
from models.evaluation.replay import Outcome
from models.evaluation.scoring import Run, Score
from models.evaluation.screening import Suspect
from models.inference.axis_shift import ShiftEvidence
from models.inference.model import Figures, Model
from models.reading import Reading
from models.spectrum import Floats, SpectraTable
from models.training.calibration import ErrorCurve
from models.training.odd_batch import BatchClusters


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
    scored: NDArray[np.bool_]  # by row: those that count in the figures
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
    DOUBTFUL = "doubtful"
    POOR = "poor"
    NO_SKILL = "no skill"

    @property
    def tone(self) -> Tone:
        return Tone.GOOD if self is Grade.SOUND else Tone.BAD if self in (Grade.POOR, Grade.NO_SKILL) else Tone.CAUTION


UNJUDGED = Verdict(Tone.BAD, "", ())


@dataclass(frozen=True, eq=False)
class Training:
    model: Model
    scheme: str  # how it was validated, in a sentence or two
    targets: tuple[TargetResult, ...]  # in the model's order
    table: SpectraTable  # the results, on the model's axis
    smoothed: Floats  # their spectra, as the first target's model smooths them, or else as `stepwise` would
    is_test: NDArray[np.bool_]  # by row
    left_out_readings: tuple[Reading, ...]  # by row
    runs: tuple[Run, ...]  # left out, and without suspect rows
    rules: CutRules | None
    cuts: tuple[tuple[Run, Outcome, Score], ...]  # of those runs, if there are rules
    clusters: BatchClusters | None
    suspects: tuple[Suspect, ...]
    shifts: Mapping[str, ShiftEvidence]  # of each batch's axis, when left out
    grade: Grade = Grade.NO_SKILL  # these two are given last, on all of the above
    verdict: Verdict = UNJUDGED
