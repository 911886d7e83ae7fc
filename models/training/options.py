"""What the user asks of a training run."""

from dataclasses import dataclass
from enum import StrEnum

from models.cut import CutRules
from models.errors import InputError
from models.evaluation.screening import NO_RULINGS, Rulings
from models.optics import Optics
from models.training.selection import Direction


class Method(StrEnum):
    STEPWISE = "stepwise"
    PAPER = "paper"
    PLS = "pls"
    PCR = "pcr"
    MLR = "mlr"
    GP = "gp"
    AUTO = "auto"


AS_PUBLISHED = (Method.PAPER, Method.PLS, Method.PCR, Method.MLR)  # with no model of the noise, and none of purity


@dataclass(frozen=True)
class Options:
    targets: tuple[str, ...] = ("salviol_b",)
    method: str = Method.STEPWISE
    test_batches: tuple[str, ...] = ()
    axis_range: tuple[float, float] | None = None
    optics: Optics | None = None
    unit: str | None = None  # for targets whose table gives none
    direction: Direction = Direction.BOTH
    p_enter: float = 0.05
    p_remove: float = 0.10
    rulings: Rulings = NO_RULINGS
    rules: CutRules | None = None  # by which to cut the left-out batches
    instrument: str | None = None  # its serial number, for spectra that do not give it
    compare_paper: bool = True  # the report's table of the paper's variants, which takes a while
    sources: tuple[str, ...] = ()  # the names of the files, for the record

    def __post_init__(self) -> None:
        if self.method not in tuple(Method):
            raise InputError(f"there is no method {self.method!r}: choose from {', '.join(Method)}")
        if not (0 < self.p_enter <= 1 and 0 < self.p_remove <= 1):
            raise InputError(f"--p-enter is {self.p_enter} and --p-remove {self.p_remove}: give each between 0 and 1")
