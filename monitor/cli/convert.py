"""`elucut convert`: any spectra that elucut can read, as one spectra table."""

from pathlib import Path
from typing import Annotated

import typer

from drivers.files import csv_output, read_spectra, write_spectra
from monitor.cli.console import check_outputs, note
from monitor.cli.options import SpectraQuantity


def command(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Exports, tables, or folders of them.")],
    quantity: SpectraQuantity = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write here, and not to standard output.")
    ] = None,
) -> None:
    """Write a CSV table of absorbance: a row for each spectrum, on an ascending axis."""
    check_outputs([output] if output else [], files)
    table = read_spectra(files, quantity, every_point=True)
    note(*table.notes)
    with csv_output(output) as stream:
        write_spectra(table, stream)
