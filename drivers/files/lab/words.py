"""Names as their words and numbers, so that a sample's name can be found within a file's."""

import re
from functools import lru_cache
from typing import TypeAlias

from models.names import id_key, tidy

Words: TypeAlias = tuple[str, ...]


@lru_cache(maxsize=4096)
def words(name: str) -> Words:
    """`B12-S07` is b, 12, s and 7."""
    return tuple(map(id_key, re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", tidy(name))))


def numbers_in(name: str) -> Words:
    return tuple(word for word in words(name) if word[0].isdecimal())
