"""Logs on stderr: readable on a terminal, and a JSON object per line anywhere else."""

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler
from queue import Full, Queue

import structlog
from structlog import dev, processors, stdlib

from models.reasons import Why
from monitor.core.messages import Crashed

LINES_BUFFERED = 1000


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    """A thread does the writing and lines are dropped when it cannot, since a blocked or full log must stop nothing."""
    # Tracebacks stay plain: a richer form would show local variables, and so secrets.
    common: list[structlog.typing.Processor] = [
        processors.add_log_level,
        processors.TimeStamper(fmt="iso"),
        processors.format_exc_info,
    ]
    readable = dev.ConsoleRenderer(exception_formatter=dev.plain_traceback) if sys.stderr.isatty() else None
    structlog.configure([*common, stdlib.ProcessorFormatter.wrap_for_formatter], logger_factory=stdlib.LoggerFactory())
    lines: Queue[logging.LogRecord | None] = Queue(LINES_BUFFERED)
    handler = QueueHandler(lines)
    handler.setFormatter(stdlib.ProcessorFormatter(readable or processors.JSONRenderer(), foreign_pre_chain=common))
    logging.basicConfig(handlers=[handler], level=logging.INFO)
    logging.raiseExceptions = False

    def write() -> None:
        # With no buffer there is no lock to hold up our exit. Unlike `os.write`, this knows a Windows console.
        with open(sys.stderr.fileno(), "wb", buffering=0, closefd=False) as stream:
            while line := lines.get():
                with suppress(OSError):
                    stream.write(f"{line.getMessage()}\n".encode(errors="replace"))

    writer = threading.Thread(target=write, name="log", daemon=True)
    writer.start()
    try:
        yield
    finally:
        with suppress(Full):
            lines.put_nowait(None)
        writer.join(0.2)


def crashed(error: BaseException) -> Crashed:
    """For any thread: a failure there must not pass in silence."""
    structlog.get_logger().error("internal failure", exc_info=error)
    return Crashed(Why.QUOTED(text=f"{type(error).__name__}: {error}"))
