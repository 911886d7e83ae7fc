"""The settings of the folder source."""

import re
from functools import cache
from typing import Literal

from pydantic import Field, field_validator

from config.fields import RelativePath, Section
from models.spectrum import Quantity

_FIELDS = {
    "{sample}": r"(?P<sample>.+?)",
    "{batch}": r"(?P<batch>.+?)",
    "{column}": r"(?P<column>.+?)",
    "{date}": r"(?P<date>\d{4}[-_.]?\d\d[-_.]?\d\d)",
    "{time}": r"(?P<time>\d\d[-_.:h]?\d\d(?:[-_.:]?\d\d)?)",
    "*": ".*?",
    "?": ".",
}


@cache
def compile_pattern(pattern: str, longest_batch: bool = False) -> re.Pattern[str]:
    """A file-name pattern as an expression. Case is ignored, as it is by the Windows computers that save exports."""
    fields = _FIELDS | {"{batch}": r"(?P<batch>.+)"} if longest_batch else _FIELDS
    parts = re.split(r"(\{\w*\}|[*?])", re.sub(r"\*+", "*", pattern))
    for part in parts:
        if part.startswith("{") and (part not in _FIELDS or parts.count(part) > 1):
            allowed = ", ".join(field for field in _FIELDS if field.startswith("{"))
            raise ValueError(f"cannot use {part} here: a pattern may hold {allowed}, once each")
    return re.compile("".join(fields.get(part, re.escape(part)) for part in parts), re.IGNORECASE)


class FolderSettings(Section):
    driver: Literal["folder"] = "folder"
    path: RelativePath
    pattern: str = "*"
    blanks: tuple[str, ...] = ("*blank*", "*baseline*", "*空白*", "*基线*")
    repeats: tuple[str, ...] = ("*repeat*", "*rescan*", "*重复*", "*复测*")
    quantity: Quantity | None = None
    interval_s: float = Field(300, gt=0)
    settle_s: float = Field(2, gt=0)  # how long a file must stay unchanged before it is read

    @field_validator("pattern", "blanks", "repeats")
    @classmethod
    def _compiles(cls, patterns: str | tuple[str, ...]) -> str | tuple[str, ...]:
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            compile_pattern(pattern)
        return patterns

    @property
    def playback(self) -> bool:
        return False
