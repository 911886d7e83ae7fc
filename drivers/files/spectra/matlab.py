"""MATLAB files: a matrix of spectra, their wavelengths, and any vectors with a value for each spectrum."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivers.files.spectra.quantity import AXIS_WORDS, LEAST_WAVELENGTH, RawSpectra, is_ordered
from drivers.files.text.cells import Column, NotFoundError
from drivers.files.text.headers import role
from drivers.files.text.opening import opened
from drivers.files.text.sheet import MAX_PACKED_MB
from models.errors import InputError
from models.spectrum import Floats


def find_in_matlab(path: Path) -> RawSpectra:
    from scipy.io import loadmat

    file: Any
    with opened(path, MAX_PACKED_MB) as file:
        try:
            arrays = dict(_arrays(loadmat(file, simplify_cells=True)))
        except Exception as error:  # scipy raises whatever its parser trips over
            raise InputError(f"{path} cannot be read ({error}). In MATLAB, save it again with -v7.") from error
    numeric = {name: array.astype(float) for name, array in arrays.items() if array.dtype.kind in "fiu"}
    choices = _with_axis_beside(numeric) or _with_axis_within(numeric)
    if len(choices) != 1:
        held = ", ".join(f"{name} {array.shape}" for name, array in list(arrays.items())[:12])
        raise NotFoundError(f'{path} holds {held}. Save one matrix of spectra and a vector called "wavelength".')
    ((name, axis, values),) = choices
    places = [f"element {index + 1}" for index in range(len(values))]
    columns = [
        Column(str(path), header, list(map(_typed, cells)), places, ".")
        for header, cells in arrays.items()
        if cells.shape == (len(values),) and not np.array_equal(cells, axis)
    ]
    heading = name if len(name) > 1 else ""  # T is as likely a matrix as transmittance
    return RawSpectra(str(path), path.stem, axis, np.ascontiguousarray(values), columns, heading=heading, is_table=True)


def _with_axis_beside(numeric: Mapping[str, Floats]) -> list[tuple[str, Floats, Floats]]:
    """The name, axis and spectra of each matrix that fits a vector of wavelengths or, failing that, of each vector."""
    ordered = [name for name, array in numeric.items() if array.ndim == 1 and is_ordered(array) and not role(name)]
    named = [name for name in ordered if AXIS_WORDS.search(name) or re.search("axis|wv|wn", name, re.IGNORECASE)]
    longest = max((len(numeric[name]) for name in ordered), default=0)
    axes = named or [name for name in ordered if len(numeric[name]) == longest > 2]
    choices = [
        (name, axis, np.atleast_2d(array) if array.shape[-1] == len(axis) else array.T)
        for axis in map(numeric.__getitem__, axes)
        for name, array in numeric.items()
        if name not in axes and array.ndim <= 2 and len(axis) in array.shape
    ]
    return [choice for choice in choices if len(choice[2]) > 1] or choices


def _with_axis_within(numeric: Mapping[str, Floats]) -> list[tuple[str, Floats, Floats]]:
    """Likewise for a matrix whose first row or column is the wavelengths."""
    return [
        (name, rows[0], rows[1:])
        for name, array in numeric.items()
        for rows in (array, array.T)
        if array.ndim == 2 and rows.size and is_ordered(rows[0]) and rows[0].min() >= LEAST_WAVELENGTH
    ]


def _typed(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value).strip()


def _arrays(variables: Mapping[str, Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """Every variable, and every field of a struct."""
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _arrays(value)
        elif not name.startswith("__"):
            yield name, np.atleast_1d(value)
