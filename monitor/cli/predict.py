"""`elucut predict`: a model's reading of each spectrum, as CSV or, on a terminal, as a table."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from drivers.files import csv_output, write_rows
from monitor.api.inputs import sort_inputs
from monitor.api.predict import predict
from monitor.cli.console import check_outputs, note, print_table
from monitor.cli.options import ChosenBatches, LastBatches, SpectraQuantity
from monitor.model_file import load_model


def command(
    model: Annotated[Path, Argument(help="A model file from `elucut train`.")],
    spectra: Annotated[list[Path], Argument(help="Tables, exports or folders of spectra, or a journal's settings.")],
    quantity: SpectraQuantity = None,
    batch: ChosenBatches = None,
    last: LastBatches = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write CSV here.")] = None,
) -> None:
    """Predict each spectrum, with a 95 % interval and whether to believe it. Piped, the output is CSV."""
    loaded = load_model(model)
    given = sort_inputs(spectra, None, quantity, batch, last)
    check_outputs([output] if output else [], [model, *given.paths])
    found = predict(loaded, given)
    note(*found.notes)
    columns = found.columns
    rows = zip(*columns.values(), strict=True)
    if not output and sys.stdout.isatty():
        layout = [(name, name, "#.4g" if name in found.numbers else "") for name in columns]
        print_table(layout, [dict(zip(columns, row, strict=True)) for row in rows], always=len(layout))
    else:
        with csv_output(output) as stream:
            write_rows(list(columns), rows, stream)
