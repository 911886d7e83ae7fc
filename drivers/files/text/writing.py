"""CSV that this package reads back, and that a spreadsheet opens without running anything."""

import csv
import io
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np

from drivers.durable import saving
from drivers.files.text.cells import is_number
from drivers.files.text.headers import name_and_unit
from models.spectrum import SpectraTable


@contextmanager
def csv_output(path: Path | None) -> Iterator[TextIO]:
    """The file, written whole or not at all, or else standard output."""
    with saving(path) if path else nullcontext(sys.stdout) as stream:
        if path:
            stream.write("\ufeff")  # without this mark, Excel takes UTF-8 for the computer's own code page
        yield stream


def write_rows(header: Sequence[str], rows: Iterable[Sequence[object]], stream: TextIO) -> None:
    """None and NaN become empty cells, booleans true or false, and floats keep ten digits."""
    text = io.StringIO()  # the stream may be unbuffered
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in chain([header], rows))
    stream.write(text.getvalue())


def write_spectra(table: SpectraTable, stream: TextIO) -> None:
    columns: dict[str, Iterable[object]] = {**table.identifying_columns()}
    for name, values in table.references.items():
        unit = table.units.get(name)
        columns[f"{name} ({unit})" if unit and not name_and_unit(name)[1] else name] = values
    write_rows([*columns, *map(_cell, table.axis)], [], stream)
    # One format for a whole spectrum is much faster than a cell at a time.
    text_writer = csv.writer(stream, lineterminator="")
    numbers = "," * bool(columns) + ",".join(["%.10g"] * len(table.axis)) + "\n"
    for *cells, spectrum in zip(*columns.values(), table.absorbance, strict=True):
        text_writer.writerow(map(_cell, cells))
        stream.write((numbers % tuple(spectrum.tolist())).replace("nan", ""))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    if isinstance(value, str):
        if not value or (value[0].isalnum() and value.isprintable()):
            return value
        value = " ".join(value.splitlines())
        # A spreadsheet would take it for a formula (https://owasp.org/www-community/attacks/CSV_Injection).
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) and not is_number(value) else value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return "" if value is None else _cell(str(value))
