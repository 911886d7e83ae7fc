"""Child processes that are spoken to over standard input and output.

A child leaves when its input ends. That is a polite request on Windows too, which has no signal for one, and it is
made as well when the parent dies.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any


def start_child(module: str, *words: str, **options: Any) -> subprocess.Popen[bytes]:
    """Out of the reach of Ctrl-C, which is for the parent. Linux heeds the one option and Windows the other."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *words],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        **options,
    )


def pipes_to_parent() -> tuple[IO[bytes], IO[bytes]]:
    """The child's input and output, taken out of the way of its libraries.

    What they print would garble a message. And on Windows, one that so much as looks at standard input while it loads
    would hang for as long as another thread is reading there.
    """
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in 0, 1:
        os.dup2(nowhere, standard)
    os.close(nowhere)
    return pipes


def send(pipe: IO[bytes], message: object) -> None:
    """That the other process has gone is learnt by reading, so it is no error here."""
    with suppress(OSError, ValueError):
        pipe.write(pickle.dumps(message))
        pipe.flush()


def received(pipe: IO[bytes]) -> Iterator[Any]:
    """Until the other process has gone, which may be in mid-message."""
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)
