"""A serial line on which nothing waits for ever and every failure is a SourceError."""

import errno
import termios
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import serial

from drivers.sources.source import SourceError

Reply = TypeVar("Reply")

POWER_UP_BAUD = 9600
BITS_PER_BYTE = 10  # 8N1
QUIET_S = 0.04  # longer than the 16 ms for which a USB adapter may sit on what it has received
GRACE_S = 1.0
PROBE_S = 0.4
LONGEST_REPLY_BYTES = 4200

REMEDIES = {
    errno.ENOENT: "it is not there; check the cable and `port`, best given as a /dev/serial/by-id/ path",
    errno.EACCES: "permission denied; add this user to the dialout group",
    errno.EAGAIN: "another program has it open, perhaps a running elucut",
}


class Line:
    def __init__(self, path: Path, baud: int) -> None:
        self._path = path
        with self._failures():
            self._port = serial.Serial(str(path), baud, timeout=QUIET_S, write_timeout=GRACE_S, exclusive=True)

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (OSError, termios.error) as error:  # unplugging raises either: pyserial issue 417
            cause = REMEDIES.get(getattr(error, "errno", 0), f"{error}; check the cable")
            raise SourceError(f"cannot use {self._path}: {cause}") from error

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
        raise SourceError(f"nothing answers on {self._path} at any baud rate; check the power, the cable and `driver`")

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
        what = f"{len(received)} bytes but no whole reply" if received else "no reply"
        raise SourceError(f"the spectrometer sent {what} within {allowed_s:.1f} s; check its power and cable")

    def read_until_quiet(self) -> bytes:
        deadline = time.monotonic() + self._transfer_s(LONGEST_REPLY_BYTES) + GRACE_S
        received = b""
        while more := self._read():
            received = (received + more)[:LONGEST_REPLY_BYTES]
            if time.monotonic() > deadline:
                raise SourceError(f"{self._path} never falls silent; check that it is the spectrometer's port")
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
