"""Any table of objects by variables, whether or not it holds spectra."""

from pathlib import Path

import numpy as np

from drivers.files.lab.identifying import identify
from drivers.files.lab.results import holds_results, read_results
from drivers.files.spectra.reader import read_spectra
from drivers.files.text.cells import NotFoundError
from drivers.files.text.headers import role
from drivers.files.text.opening import from_each, read_sheets
from drivers.files.text.plain_table import plain_columns
from drivers.files.text.sheet import Sheet
from models.errors import listed
from models.explore.objects import Objects
from models.spectrum import Quantity


def read_objects(path: Path, quantity: Quantity | None = None) -> tuple[Objects, list[str]]:
    """Spectra if there are any, and otherwise every column of numbers that does not identify the rows; and notes."""
    try:
        spectra = read_spectra([path], quantity or Quantity.ABSORBANCE)
    except NotFoundError:
        if Path(path).is_dir():
            raise
        return from_each(read_sheets(Path(path)), _plain_table)[0][0][1]
    names = spectra.sample or tuple(spectra.row_name(row) for row in range(len(spectra)))
    variables = tuple(f"{position:.10g}" for position in spectra.axis)
    notes = [f"Only the spectra are used, not {listed(list(spectra.references))}."] if spectra.references else []
    notes += spectra.notes if quantity else ()
    return Objects(_apart(names, spectra.batch), variables, spectra.absorbance, spectra.axis, spectra.batch), notes


def _plain_table(sheet: Sheet) -> tuple[Objects, list[str]]:
    columns = plain_columns(sheet)
    rows = identify(columns)
    first = columns[0]
    named_by_first = not first.header or first.header.lower() in ("object", "case", "compound", "item")
    variables = [column for column in columns[named_by_first:] if not role(column.header) and holds_results(column)]
    if not variables:
        raise NotFoundError(f"{sheet.origin} has no column of numbers.")
    results = [read_results(column) for column in variables]
    numbered = [str(row + 1) for row in range(len(first.cells))]
    names = _apart(rows.sample or tuple(first.cells if named_by_first else numbered), rows.batch)
    headers, values = tuple(column.header for column in variables), np.column_stack([one.values for one in results])
    return Objects(names, headers, values, batch=rows.batch), [note for one in results for note in one.notes]


def _apart(names: tuple[str, ...], batch: tuple[str, ...] | None) -> tuple[str, ...]:
    """Sample numbers may start again in each batch."""
    return tuple(map(" ".join, zip(batch, names, strict=True))) if batch and len(set(names)) < len(names) else names
