"""The language that words are made in. Whoever makes them says which; the journal and the log are always English.

The catalogues are gettext's, in `locale/`. tests/test_language.py finds every sentence, and lists those that lack one.
"""

import gettext
import io
import string
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeAlias

from models.numerals import plain

Language: TypeAlias = Literal["en", "zh"]
OWN_NAMES: dict[Language, str] = {"en": "English", "zh": "中文"}
CATALOGUES = Path(__file__).with_name("locale")
# Parameters of these names hold our own words. Any other may be a user's, and is never translated.
TERMS = frozenset({"action", "alarm", "alarms", "mode", "reference", "role", "stage", "step", "valve", "wanted", "way"})

_spoken = ContextVar[Language]("language", default="en")


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    token = _spoken.set(language)
    try:
        yield
    finally:
        _spoken.reset(token)


def speak(language: Language) -> None:
    """For the rest of this thread's life, or until it is told another."""
    _spoken.set(language)


def spoken() -> Language:
    return _spoken.get()


def tr(sentence: str, /, **parameters: object) -> str:
    """The sentence in the language that is being spoken, with its parameters filled in."""
    filled = {name: term(str(value)) if name in TERMS else value for name, value in parameters.items()}
    return _FORMATTER.vformat(_catalogue(spoken()).gettext(sentence), (), filled)


def term(words: str) -> str:
    """One of our own words, such as a step or an alarm's name, or a list of them."""
    return ", ".join(_catalogue(spoken()).pgettext("term", word) for word in words.split(", "))


def translatable(sentence: str) -> str:
    """Marks a sentence for the catalogue, where `tr` is only called on it later."""
    return sentence


@cache
def _catalogue(language: Language) -> gettext.NullTranslations:
    """Compiled here, so that there is no build step, and no compiled copy to fall behind."""
    if language == "en":
        return gettext.NullTranslations()
    import polib

    return gettext.GNUTranslations(io.BytesIO(polib.pofile(str(CATALOGUES / f"{language}.po")).to_binary()))


class _Formatter(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> Any:
        """Python's `g` would write 1460 as 1.46e+03."""
        if format_spec.endswith("g"):
            return plain(value, format_spec)
        return format(value, format_spec)


_FORMATTER = _Formatter()
