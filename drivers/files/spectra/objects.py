"""Any table of objects by variables, whether or not it holds spectra."""

from collections.abc import Sequence

import numpy as np

from drivers.files.lab.identifying import identify
from drivers.files.lab.results import holds_results, read_results
from drivers.files.spectra.plates import PlateError
from drivers.files.spectra.quantity import NOT_APPLIED, RawSpectra
from drivers.files.spectra.reader import Source, read_spectra
from drivers.files.text.cells import Column, NotFoundError
from drivers.files.text.headers import Role, role
from drivers.files.text.opening import from_each, is_folder, read_sheets
from drivers.files.text.plain_table import plain_columns
from drivers.files.text.sheet import Sheet
from models.explore.objects import Objects
from models.spectrum import Quantity

_NAMING = ("object", "case", "compound", "item")


def read_objects(source: Source, quantity: Quantity | None = None) -> tuple[Objects, list[str]]:
    """Spectra if there are any, and otherwise every column of numbers that does not identify the rows; and notes."""
    try:
        spectra = read_spectra([source], quantity or Quantity.ABSORBANCE)
    except NotFoundError as error:
        if is_folder(source) or isinstance(source, RawSpectra) or isinstance(error, PlateError):
            raise
        return from_each(read_sheets(source), _plain_table)[0][0][1]
    first = next((cells for header, cells in spectra.identifiers.items() if role(header) is not Role.TIME), ())
    names = spectra.sample or (first if _all_differ(first) else tuple(map(spectra.row_name, range(len(spectra)))))
    variables = tuple(f"{position:.10g}" for position in spectra.axis)
    notes = [f"Only the spectra are used, not {', '.join(spectra.references)}."] if spectra.references else []
    notes += [note for note in spectra.notes if quantity or not note.endswith(NOT_APPLIED)]
    return Objects(_apart(names, spectra.batch), variables, spectra.absorbance, spectra.axis, spectra.batch), notes


def _plain_table(sheet: Sheet) -> tuple[Objects, list[str]]:
    columns = plain_columns(sheet)
    first = columns[0]
    first_names = not first.header or role(first.header) or first.header.lower() in _NAMING
    variables = [column for column in columns[bool(first_names) :] if _is_variable(column)]
    if not variables:
        raise NotFoundError(f"{sheet.origin} has no column of numbers.")
    others = [column for column in columns if column not in variables]
    rows = identify([column for column in columns if column in others or not role(column.header)])
    names = rows.sample or tuple(first.cells if first_names else ())
    if not rows.sample and not _all_differ(names):
        labels = (rows.batch if role(first.header) is Role.BATCH else names) or [""] * len(first.cells)
        names = tuple(f"{label} {row}".strip() for row, label in enumerate(labels, 1))
    results = [read_results(column) for column in variables]
    headers, values = tuple(column.header for column in variables), np.column_stack([one.values for one in results])
    notes = [note for one in results for note in one.notes]
    unused = [column for column in others if any(column.cells) and tuple(column.cells) != names]
    if numeric := [column.header for column in unused if column is not first and holds_results(column)]:
        notes.append(f"Not used as variables, as their names say that they identify the rows: {', '.join(numeric)}.")
    if text := [column.header for column in unused if not role(column.header) and not holds_results(column)]:
        notes.append(f"Not used as variables, as they hold text: {', '.join(text)}.")
    return Objects(_apart(names, rows.batch), headers, values, batch=rows.batch), notes


def _is_variable(column: Column) -> bool:
    """A `time` is a measurement like any other, unless it is elucut's own word for the moment of a sample."""
    may_vary = role(column.header) in (None, Role.TIME) and column.header != "time_min"
    return may_vary and holds_results(column)


def _all_differ(names: Sequence[str]) -> bool:
    return bool(names) and all(names) and len(set(names)) == len(names)


def _apart(names: tuple[str, ...], batch: tuple[str, ...] | None) -> tuple[str, ...]:
    """Sample numbers may start again in each batch."""
    return tuple(map(" ".join, zip(batch, names, strict=True))) if batch and len(set(names)) < len(names) else names
