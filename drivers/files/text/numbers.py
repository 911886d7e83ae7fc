"""A stretch of plain numbers, read at once.

Numbers with commas between are a JSON array, and simdjson reads those twice as fast as msgspec, and three times as
fast as numpy or the CSV readers of polars and pyarrow read a wide table, with almost nothing to import.
"""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from models.spectrum import Floats


def number_reader(delimiter: str, decimal: str) -> Callable[[str], Floats | None]:
    """A function that gives the numbers in a text, or None if they must be read cell by cell."""
    if find_spec("simdjson") is None:  # its wheels lag behind new versions of Python
        return lambda text: None
    from simdjson import Parser

    parser = Parser()
    mark = delimiter if delimiter.isascii() else "\t"
    comma = "?" if decimal == "." else "."  # among decimal points, a comma may be a thousand
    swaps = {",": comma, mark: ",", '"': " "}
    as_json = bytes.maketrans("".join(swaps).encode(), "".join(swaps.values()).encode())

    def read(text: str) -> Floats | None:
        if "[" in text:
            return None
        array = f"[{text if mark == delimiter else text.replace(delimiter, mark)}]".encode()
        if delimiter != "," or '"' in text:
            array = array.translate(as_json)
        try:
            return np.frombuffer(parser.parse(array).as_buffer(of_type="d"))  # type: ignore[union-attr]
        except (ValueError, TypeError, RuntimeError, OverflowError):
            return None

    return read
