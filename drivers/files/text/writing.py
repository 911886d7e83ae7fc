"""CSV that this package reads back, and that a spreadsheet opens without running anything."""

import csv
import io
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain, repeat
from pathlib import Path
from typing import TextIO

import numpy as np

from drivers.durable import saving
from drivers.files.text.cells import is_number
from drivers.files.text.headers import name_and_unit
from models.spectrum import Floats, SpectraTable

_ROWS_AT_ONCE = 16
_EXACT_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])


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
    names = zip(*columns.values(), strict=True) if columns else repeat(())
    for first in range(0, len(table), _ROWS_AT_ONCE):
        text = io.StringIO()  # the stream may be unbuffered
        name_writer = csv.writer(text, lineterminator="," * bool(columns))
        for line, cells in zip(_lines(table.absorbance[first : first + _ROWS_AT_ONCE]), names, strict=False):
            name_writer.writerow(map(_cell, cells))
            text.write(line)
        stream.write(text.getvalue())


def _lines(spectra: Floats) -> Iterator[str]:
    """The cells of each, to ten digits. They are a JSON array, which orjson writes four times as fast as `%` does."""
    import orjson

    with np.errstate(all="ignore"):
        decimals = np.nan_to_num(9 - np.floor(np.log10(np.abs(spectra))), posinf=0, neginf=-1).astype(np.intp)
        scale = _EXACT_POWERS_OF_TEN.take(decimals, mode="clip")
        rounded = np.ascontiguousarray(np.rint(spectra * scale) / scale)
    are_usual = ((decimals >= 0) & (decimals < len(_EXACT_POWERS_OF_TEN))).all(axis=1)
    for spectrum, digits, is_usual in zip(spectra, rounded, are_usual, strict=True):
        if is_usual:
            cells = orjson.dumps(digits, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] + b","
            yield cells.replace(b".0,", b",").replace(b"null", b"")[:-1].decode() + "\n"
        else:
            yield (",".join(["%.10g"] * len(spectrum)) % tuple(spectrum.tolist())).replace("nan", "") + "\n"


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
