"""The one error that is the user's to fix, and how a message names several things."""

from collections.abc import Iterable


class InputError(Exception):
    """A file, setting or argument cannot be used. The message names the file, the place, the value and the remedy."""


def listed(names: Iterable[str], most: int = 12) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "es" if noun.endswith("ch") else "s")
