"""What a command has to tell the user beside its result."""

from collections.abc import Iterator
from contextlib import contextmanager

from models.errors import InputError


@contextmanager
def taking_notes() -> Iterator[list[str]]:
    """What was assumed or left out often explains a refusal, so the notes go with one."""
    notes: list[str] = []
    try:
        yield notes
    except InputError as error:
        for text in notes:
            error.add_note(text)
        raise
