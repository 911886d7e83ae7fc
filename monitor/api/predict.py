"""A model's reading of each spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass

from drivers.files import read_spectra
from models.errors import InputError
from models.inference.model import Model
from models.inference.predict import read_table
from models.reading import Reading
from monitor.api.inputs import Inputs


@dataclass(frozen=True)
class Predicted:
    columns: dict[str, Sequence[object]]  # by header, in input order
    numbers: Sequence[str]  # the headers of the estimates
    notes: Sequence[str]


def predict(model: Model, inputs: Inputs) -> Predicted:
    table = inputs.whole_table(lambda files: read_spectra(files, inputs.quantity, axis=model.axis), model.axis)
    try:
        readings = read_table(model, table)
    except InputError as error:
        raise InputError(f"{inputs.origin}: {error}") from None
    unfit = [f"The model may not be used to cut, as {model.unfit_to_cut}."] if model.unfit_to_cut else []
    numbers = _numbers(model, readings)
    columns: dict[str, Sequence[object]] = {
        **table.identifying_columns(),
        **numbers,
        "valid": [reading.valid for reading in readings],
        "reason": [str(reading.reason or "") for reading in readings],
    }
    return Predicted(columns, list(numbers), [*table.notes, *unfit])


def _numbers(model: Model, readings: list[Reading]) -> dict[str, list[float | None]]:
    columns: dict[str, list[float | None]] = {}
    for target in model.targets:
        estimates = [reading.estimates.get(target.name) for reading in readings]
        columns[target.name] = [estimate.value if estimate else None for estimate in estimates]
        columns[f"{target.name}_low"] = [estimate.low if estimate else None for estimate in estimates]
        columns[f"{target.name}_high"] = [estimate.high if estimate else None for estimate in estimates]
    return columns
