"""A stretch of plain numbers, read at once.

Numbers with commas between are a JSON array, which msgspec reads faster than numpy or the CSV readers of polars and
pyarrow read a wide table, with almost nothing to import.
"""

import struct
from collections.abc import Callable

import numpy as np
from msgspec import DecodeError
from msgspec.json import Decoder

from models.spectrum import Floats

_NUMBERS = Decoder(list[float])


def number_reader(delimiter: str, decimal: str) -> Callable[[str], Floats | None]:
    """A function that gives the numbers in a text, or None if anything in it needs a closer look."""
    comma = "?" if decimal == "." else "."  # among decimal points, a comma may be a thousand
    as_json = str.maketrans({",": comma, delimiter: ",", '"': " "})

    def read(text: str) -> Floats | None:
        if delimiter != "," or '"' in text:
            text = text.translate(as_json)
        try:
            numbers = _NUMBERS.decode(f"[{text}]")
        except DecodeError:
            return None
        return np.frombuffer(bytearray(struct.pack(f"{len(numbers)}d", *numbers)))  # twice as fast as np.array

    return read
