"""The model file: versioned JSON that holds plain numbers and is checked once, as it is read."""

import hashlib
from functools import cached_property, reduce
from typing import Final, Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, ValidationError, model_validator
from pydantic_core import from_json

from models.errors import InputError
from models.inference.fingerprints import Fingerprints
from models.inference.guard import Guard
from models.inference.mixture import Course
from models.inference.parts import Number, Part, Positive, Vector
from models.inference.predictor import Formula, Predictor
from models.inference.sampling import SamplingPoint
from models.inference.transfer import Transfer
from models.optics import Optics
from models.resample import resample
from models.spectrum import Floats, SpectraTable

FORMAT: Final = "elucut-model"
VERSION: Final = 2
OFF_SCALE = 1e12  # no instrument writes such a number except to say that it has none

Values = TypeVar("Values", float, Floats)


class Figures(Part):
    """Errors against the reference method, as Liu et al. (2019) define them in equations 2 to 4."""

    rmse: float = Field(ge=0)
    mae: float = Field(ge=0)
    cv: float | None  # None where the references' mean is not above zero
    r2: float | None = None  # None where the references do not vary
    bias: float | None = None  # predicted minus reference; this and the rows are None only for a published equation
    rows: int | None = None


class Plateau(Part):
    """An error that comes with the peak's other compounds, and grows no further: `reach`, half of it at `level`."""

    reach: Number = Field(ge=0)
    level: Positive


class Interval(Part):
    """A 95 % interval reaches sqrt(floor² + (relative * value)² + plateau²) to either side."""

    floor: Number = Field(ge=0)
    relative: Number = Field(ge=0)
    plateau: Plateau | None = None

    def reach(self, value: Values) -> Values:
        square = self.floor**2 + (self.relative * value) ** 2
        if plateau := self.plateau:
            square = square + (plateau.reach * value / (abs(value) + plateau.level)) ** 2
        reach: Values = square**0.5
        return reach

    def times(self, factor: float) -> "Interval":
        plateau = self.plateau and self.plateau.but(reach=factor * self.plateau.reach)
        return Interval(floor=factor * self.floor, relative=factor * self.relative, plateau=plateau)


class Target(Part):
    name: str = Field(min_length=1)
    unit: str
    predictor: Predictor
    calibrated_range: tuple[float, float]
    interval: Interval
    validation: Figures  # on batches that took no part in any choice
    has_skill: bool


class Provenance(Part):
    software: str = ""
    sources: tuple[str, ...] = ()
    data_digest: str = ""
    rows: int = Field(default=0, ge=0)
    batches: tuple[str, ...] = ()
    test_batches: tuple[str, ...] = ()
    published: str | None = None  # the citation, for an equation that was not trained here
    instruments: tuple[str, ...] | None = None  # the serial numbers of those that it is for, where they are known
    fingerprints: Fingerprints | None = None
    adapted_from: str | None = None  # the digest of the model that it was made from


class Model(Part):
    format: Literal["elucut-model"]
    version: Literal[1, 2]
    method: str
    provisional: bool  # validated on fewer than three batches
    optics: Optics | None
    provenance: Provenance
    targets: tuple[Target, ...] = Field(min_length=1)
    axis: Vector
    ceiling: Vector  # for each pixel, the absorbance above which a scan is checked for saturation
    guard: Guard | None
    course: Course | None = None  # not in version 1, nor where the training rows showed no peak in time
    purity_reach: Positive | None = None  # a pool's purity is within this of what is predicted, 19 times in 20
    sampling_points: tuple[SamplingPoint, ...] | None = None
    largest_shift_nm: Number | None = None  # of the axis, that the training batches showed among themselves
    transfer: Transfer | None = None  # only in an adapted model

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if not (np.diff(self.axis) > 0).all():
            raise ValueError("the axis must ascend")
        if len(self.ceiling) != len(self.axis) or self.ceiling.min() <= 0:
            raise ValueError(f"the ceiling must be above zero at each of the axis's {len(self.axis)} pixels")
        if self.guard and self.guard.pixels != len(self.axis):
            raise ValueError(f"the guard is for {self.guard.pixels} pixels but the axis has {len(self.axis)}")
        if self.course and len(self.course.projection) != len(self.axis):
            raise ValueError(f"the course's projection must have a row for each of the axis's {len(self.axis)} pixels")
        if self.transfer and len(self.transfer.offset) != len(self.axis):
            raise ValueError(f"the transfer's offset must have a value for each of the axis's {len(self.axis)} pixels")
        if self.transfer and len(self.transfer.adjustments) not in (0, len(self.targets)):
            raise ValueError("the transfer must have an adjustment for each target")
        if len({target.name for target in self.targets}) < len(self.targets):
            raise ValueError("each target must have a name of its own")
        for target in self.targets:
            target.predictor.check_against(self.axis)
        return self

    @cached_property
    def digest(self) -> str:
        """Names the content, however the file is laid out."""
        return hashlib.sha256(self.model_dump_json(exclude_none=True).encode()).hexdigest()[:16]

    @cached_property
    def formulas(self) -> tuple[Formula, ...]:
        return tuple(target.predictor.on(self.axis) for target in self.targets)

    @cached_property
    def footprint(self) -> NDArray[np.bool_]:
        """The pixels that any target reads."""
        return reduce(np.logical_or, (formula.footprint() for formula in self.formulas))

    @cached_property
    def ordinary_limits(self) -> Floats:
        """A scan within these, pixel by pixel, needs no closer look."""
        return np.where(self.footprint, self.ceiling, OFF_SCALE)

    @property
    def batches(self) -> tuple[str, ...]:
        return self.provenance.batches

    @property
    def units(self) -> dict[str, str]:
        return {target.name: target.unit for target in self.targets if target.unit}

    def values(self, absorbance: Floats) -> list[Floats]:
        """Each target's, for spectra that are as the model was trained. The later ones may build on the product's."""
        product = self.formulas[0](absorbance)
        return [product, *(formula(absorbance, product) for formula in self.formulas[1:])]

    def purity_interval(self, purity: float | None) -> tuple[float | None, float | None]:
        if purity is None or self.purity_reach is None:
            return None, None
        return max(purity - self.purity_reach, 0.0), min(purity + self.purity_reach, 1.0)

    def was_trained_on(self, name: str, batch: SpectraTable) -> bool:
        """A version 1 model knows its batches only by name."""
        fingerprints = self.provenance.fingerprints
        return fingerprints.found_in(batch) if fingerprints else name in self.batches

    def as_trained(self, axis: Floats, absorbance: Floats) -> Floats:
        """Scans on the model's axis, and as the spectrometer of its training would have seen them."""
        return (self.transfer.apply if self.transfer else resample)(axis, absorbance, self.axis)

    @property
    def unfit_to_cut(self) -> str | None:
        """Why no valve may be turned on this model's word."""
        if self.provenance.published:
            return "it is a published example from another instrument, for `predict` only: train on your own batches"
        if not self.targets[0].has_skill:
            return f"it showed no skill at predicting {self.targets[0].name} in validation: see its training report"
        return None


def parse_model(text: str | bytes, origin: str) -> Model:
    remedy = "use a file that `elucut train` wrote, unedited"
    try:
        content = from_json(text)
    except ValueError as error:
        raise InputError(f"{origin} is not a model file, as it is not JSON ({error}): {remedy}") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{origin} is not an elucut model: {remedy}")
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(f"{origin} is a version {version} model and this elucut reads up to {VERSION}: upgrade it")
    try:
        return Model.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "model"
        raise InputError(f"{origin}: {place}: {first['msg'].removeprefix('Value error, ')}; {remedy}") from None
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def dump_model(model: Model) -> str:
    return model.model_dump_json() + "\n"
