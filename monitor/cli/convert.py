"""`elucut convert`: any spectra that elucut can read, as one spectra table."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from drivers.files import read_spectra, write_spectra
from models.spectrum import Quantity
from monitor.cli.console import note


def command(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Exports, tables, or folders of them.")],
    quantity: Annotated[Quantity | None, typer.Option(help="What the numbers are, in files that do not say.")] = None,
) -> None:
    """Write a CSV table of absorbance to standard output: a row for each spectrum, on an ascending axis."""
    table = read_spectra(files, quantity, every_point=True)
    note(*table.notes)
    write_spectra(table, sys.stdout)
