"""The building blocks of the model file: frozen records and arrays that are checked as they are read."""

from functools import partial
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema
from pydantic_core import core_schema

from models.spectrum import Floats

LARGEST = 1e30  # so that no product of a stored number and a spectrum can overflow


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def but(self, **changes: object) -> Self:
        """A checked copy. pydantic's own would carry over what was cached, such as a model's digest."""
        return type(self)(**{name: getattr(self, name) for name in type(self).model_fields} | changes)


def _checked(dimensions: int, numbers: Any) -> Floats:
    try:
        array = np.array(numbers, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        raise ValueError("must hold only numbers, in rows of equal length") from None
    if array.ndim != dimensions or not array.size:
        raise ValueError("must be a list of numbers" if dimensions == 1 else "must be a list of lists of numbers")
    if not (np.abs(array) < LARGEST).all():
        raise ValueError(f"must hold only finite numbers under {LARGEST:g}")
    array.flags.writeable = False
    return array


def _stored_as_lists(dimensions: int) -> GetPydanticSchema:
    as_lists = core_schema.plain_serializer_function_ser_schema(lambda array: array.tolist())
    schema = core_schema.no_info_plain_validator_function(partial(_checked, dimensions), serialization=as_lists)
    return GetPydanticSchema(lambda *_: schema)


Number: TypeAlias = Annotated[float, Field(gt=-LARGEST, lt=LARGEST)]
Positive: TypeAlias = Annotated[float, Field(gt=1 / LARGEST, lt=LARGEST)]
Vector: TypeAlias = Annotated[Floats, _stored_as_lists(1)]
Matrix: TypeAlias = Annotated[Floats, _stored_as_lists(2)]
