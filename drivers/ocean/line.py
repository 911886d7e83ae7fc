"""A serial line on which nothing waits for ever and every failure is a SourceError."""

import errno
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import serial

from drivers.sources.source import SourceError
from models.reasons import Why

Reply = TypeVar("Reply")

POWER_UP_BAUD = 9600
BITS_PER_BYTE = 10  # 8N1
QUIET_S = 0.04  # longer than the 16 ms for which a USB adapter may sit on what it has received
GRACE_S = 1.0
PROBE_S = 0.4
LONGEST_REPLY_BYTES = 4200

REMEDIES = {errno.ENOENT: Why.PORT_MISSING, errno.EACCES: Why.PORT_FORBIDDEN, errno.EAGAIN: Why.PORT_TAKEN}
# On Windows pyserial gives the cause only in its text, and a port that is in use is "denied".
WINDOWS_REMEDIES = {"FileNotFoundError": Why.PORT_MISSING, "PermissionError": Why.PORT_TAKEN}


class Line:
    def __init__(self, path: Path, baud: int) -> None:
        self._path = path
        with self._failures():
            self._port = serial.Serial(str(path), baud, timeout=QUIET_S, write_timeout=GRACE_S, exclusive=True)

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # unplugging may raise the error of termios, a Unix module: pyserial issue 417
            by_text = (why for cause, why in WINDOWS_REMEDIES.items() if cause in str(error))
            why = REMEDIES.get(getattr(error, "errno", 0)) or next(by_text, Why.PORT_FAILED)
            raise SourceError(why(port=str(self._path), text=str(error))) from error

    def use_baud(self, baud: int) -> None:
        with self._failures():
            self._port.baudrate = baud

    def find_baud(self, wanted: int, others: Iterable[int], probe: Callable[[], object]) -> int:
        """The rate at which `probe` succeeds: a unit keeps the last one it was given, until its power is cut."""
        for baud in dict.fromkeys([wanted, POWER_UP_BAUD, *others]):
            self.use_baud(baud)
            self.read_until_quiet()  # it may still be answering a program that has gone: python-seabreeze issue 284
            with suppress(SourceError):
                probe()
                return baud
        raise SourceError(Why.NO_BAUD_RATE(port=str(self._path)))

    def send(self, request: bytes) -> None:
        with self._failures():
            self._port.reset_input_buffer()  # what came unasked is no answer to this
            self._port.write(request)

    def receive(self, parse: Callable[[bytes], Reply | None], size: int, wait_s: float = GRACE_S) -> Reply:
        """Read until `parse` finds a whole reply, allowing for the wait and for `size` bytes to cross the line."""
        allowed_s = wait_s + self._transfer_s(size)
        deadline = time.monotonic() + allowed_s
        received = b""
        while time.monotonic() < deadline and len(received) < 4 * max(size, LONGEST_REPLY_BYTES):
            received += self._read()
            if (reply := parse(received)) is not None:
                return reply
        why = Why.PARTIAL_ANSWER if received else Why.NO_ANSWER
        raise SourceError(why(bytes=len(received), seconds=allowed_s))

    def read_until_quiet(self) -> bytes:
        deadline = time.monotonic() + self._transfer_s(LONGEST_REPLY_BYTES) + GRACE_S
        received = b""
        while more := self._read():
            received = (received + more)[:LONGEST_REPLY_BYTES]
            if time.monotonic() > deadline:
                raise SourceError(Why.NEVER_SILENT(port=str(self._path)))
        return received

    def _read(self) -> bytes:
        with self._failures():
            return self._port.read(self._port.in_waiting or 1)

    def _transfer_s(self, size: int) -> float:
        return size * BITS_PER_BYTE / self._port.baudrate

    def close(self) -> None:
        """At once, or a replugged adapter comes back under another name: pyserial issue 36."""
        with suppress(OSError):
            self._port.close()
