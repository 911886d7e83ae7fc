"""From what a Python caller passes to what the commands' functions take."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any, Protocol, TypeAlias, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from drivers.files import Source
from drivers.files.in_memory import Columns, sheet_of, spectra_in_array, spectra_in_table
from drivers.files.lab.results import target_name
from drivers.files.text.sheet import Sheet
from models.errors import InputError
from models.inference.model import Model
from models.spectrum import Quantity
from monitor.api.inputs import Inputs, sort_inputs
from monitor.model_file import load_model
from monitor.python.results import File, NewModel, Spectra


@runtime_checkable
class Frame(Protocol):
    """A pandas DataFrame, or a dict of columns."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


Data: TypeAlias = File | Sequence[File] | Spectra | Frame | ArrayLike
Results: TypeAlias = File | Frame | ArrayLike
Names: TypeAlias = str | Iterable[str]
Kind = TypeVar("Kind", bound=StrEnum)


def names(given: Names) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(map(str, given))


def chosen(kind: type[Kind], word: str) -> Kind:
    try:
        return kind(word.lower())
    except ValueError:
        raise InputError(f"there is no {kind.__name__.lower()} {word!r}: choose from {', '.join(kind)}") from None


def model_of(given: Model | NewModel | File) -> Model:
    if isinstance(given, NewModel):
        return given.model
    try:
        return given if isinstance(given, Model) else load_model(Path(given))
    except OSError as error:
        raise InputError(f"{given}: {error.strerror}") from error


def inputs_of(
    spectra: Data,
    axis: ArrayLike | None,
    quantity: str | None,
    labels: Results | None = None,
    product: str = "",
    batches: Names = (),
    last: int | None = None,
) -> Inputs:
    """`labels` that are only numbers are the values of `product`, one for each spectrum."""
    beside: dict[str, Collection[object]] = {}
    table: Path | Sheet | None = None
    if isinstance(labels, str | os.PathLike):
        table = Path(labels)
    elif _is_table(labels):
        table = sheet_of("the table of labels", _columns(labels))
    elif labels is not None:
        beside = {target_name(product): np.ravel(np.asarray(labels))}
    stated = None if quantity is None else chosen(Quantity, quantity)
    return sort_inputs(sources_of(spectra, axis, beside), table, stated, names(batches), last)


def sources_of(spectra: Data, axis: ArrayLike | None, beside: Mapping[str, Collection[object]]) -> list[Source]:
    """`beside` are further columns, with a cell for each spectrum."""
    if paths := _paths(spectra):
        if beside or axis is not None:
            raise InputError("an axis and plain lists of values go with an array: for files, give a table of results")
        return [*paths]
    if isinstance(spectra, Spectra):
        known = {**spectra.columns, **beside}
        return [spectra_in_array("the table of spectra", spectra.absorbance, spectra.axis, known, heading="AU")]
    if axis is not None:
        return [spectra_in_array("the array", np.asarray(spectra), axis, beside)]
    if _is_table(spectra):
        own = [(header, cells) for header, cells in _columns(spectra) if header not in beside]
        return [spectra_in_table("the table", [*beside.items(), *own])]
    raise InputError("an array does not hold its wavelengths: give them as `axis`")


def is_array(given: object) -> bool:
    return not (isinstance(given, Spectra) or _is_table(given) or _paths(given))


def _paths(given: Any) -> list[Path]:
    several = given if isinstance(given, list | tuple) else [given]
    return [Path(path) for path in several] if all(isinstance(path, str | os.PathLike) for path in several) else []


def _is_table(given: object) -> bool:
    return isinstance(given, Frame) and getattr(given, "ndim", 2) == 2  # a pandas Series has items too


def _columns(table: Any) -> Columns:
    """A DataFrame's index comes first, unless it only counts the rows."""
    index = getattr(table, "index", None)
    levels = [index.get_level_values(level) for level in range(index.nlevels)] if index is not None else []
    named = [(level.name or "", level) for level in levels if level.name or level.dtype.kind not in "iu"]
    return [*named, *table.items()]
