"""`elucut predict`: a model's reading of each spectrum, as CSV or, on a terminal, as a table."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from drivers.files import Quantity, read_spectra, write_rows
from models.errors import InputError
from models.inference.model import Model
from models.inference.predict import read_table
from models.reading import Reading
from monitor.cli.console import note, print_table
from monitor.cli.journals import ChosenBatches, LastBatches, sort_inputs
from monitor.model_file import load_model


def command(
    model: Annotated[Path, Argument(help="A model file from `elucut train`.")],
    spectra: Annotated[list[Path], Argument(help="Tables, exports or folders of spectra, or a journal's settings.")],
    quantity: Annotated[Quantity | None, Option(help="What the spectra hold, where they do not say.")] = None,
    batch: ChosenBatches = None,
    last: LastBatches = None,
) -> None:
    """Predict each spectrum, with a 95 % interval and whether to believe it. Piped, the output is CSV."""
    loaded = load_model(model)
    given = sort_inputs(spectra, None, batch, last)
    table = given.whole_table(lambda files: read_spectra(files, quantity, axis=loaded.axis), loaded.axis)
    try:
        readings = read_table(loaded, table)
    except InputError as error:
        raise InputError(f"{', '.join(map(str, spectra[:3]))}: {error}") from None
    for text in table.notes:
        note(text)
    if loaded.unfit_to_cut:
        note(f"{model} may not be used to cut, as {loaded.unfit_to_cut}.")
    numbers = _numbers(loaded, readings)
    columns: dict[str, Sequence[object]] = {
        **table.identifying_columns(),
        **numbers,
        "valid": ["true" if reading.valid else "false" for reading in readings],
        "reason": [str(reading.reason or "") for reading in readings],
    }
    rows = zip(*columns.values(), strict=True)
    if sys.stdout.isatty():
        layout = [(name, name, "#.4g" if name in numbers else "") for name in columns]
        print_table(layout, [dict(zip(columns, row, strict=True)) for row in rows], always=len(layout))
    else:
        write_rows(list(columns), rows, sys.stdout)


def _numbers(model: Model, readings: list[Reading]) -> dict[str, list[float | None]]:
    columns: dict[str, list[float | None]] = {}
    for target in model.targets:
        estimates = [reading.estimates.get(target.name) for reading in readings]
        columns[target.name] = [estimate.value if estimate else None for estimate in estimates]
        columns[f"{target.name}_low"] = [estimate.low if estimate else None for estimate in estimates]
        columns[f"{target.name}_high"] = [estimate.high if estimate else None for estimate in estimates]
    return columns
