"""Files that are written whole or not at all."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

PAUSES_S = (0.01, 0.05, 0.2, 0.7)


@contextmanager
def saving(path: Path) -> Iterator[TextIO]:
    """Whenever the program or the power fails, the file holds either the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("w", encoding="utf-8", newline="") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def saving_privately(path: Path) -> Iterator[TextIO]:
    """For its owner and the machine's administrators alone.

    Windows ignores a file's mode. But from Python 3.12.4 a temporary folder is private there too, and a file keeps the
    permissions of the folder in which it was made.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=path.parent) as private:
        draft = Path(private, path.name)
        with saving(draft) as stream:
            Path(stream.name).chmod(0o600)
            yield stream
        _replace(draft, path)


def save(path: Path, text: str) -> None:
    with saving(path) as stream:
        stream.write(text)


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses while either file is open. A virus scanner or the service soon lets go, but Excel does not."""
    for pause_s in 0, *PAUSES_S:
        time.sleep(pause_s)
        try:
            draft.replace(path)
        except PermissionError as error:
            refusal = error
        else:
            return
    raise PermissionError(refusal.errno, f"{refusal.strerror}. If a program has it open, close it there", str(path))
