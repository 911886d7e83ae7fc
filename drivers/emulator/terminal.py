"""The emulated instrument's cable: a pseudo-terminal behind a path that stays the same when it is replugged."""

import os
import select
import sys
import threading
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Self

from config.sources import SimulatorSettings
from drivers.emulator.bench import Bench
from drivers.emulator.firmware import FIRMWARE, Glitch
from drivers.ocean.unit import EMULATED
from models.errors import InputError

POLL_S = 0.05
OUTPUT_SPEED = 5  # its place among the terminal's attributes
NEEDS_LINUX = (
    "the emulator needs Linux, since Windows has no pseudo-terminals. "
    'To rehearse here, use `elucut demo`, or driver = "simulator" in [source]'
)


class Emulator:
    """Plugged in for the length of a `with` block. What is in the cell, and the truth about it, are on `bench`."""

    def __init__(self, protocol: str, link: Path, plant: SimulatorSettings, serial_number: str = "") -> None:
        self.link = link
        detector = FIRMWARE[protocol].detector
        self.bench = Bench(
            replace(detector, serial_number=EMULATED + serial_number) if serial_number else detector, plant
        )
        self.glitches: deque[Glitch] = deque()  # append one to spoil the next spectrum
        self._firmware = FIRMWARE[protocol](self.bench, self.glitches)
        self._unplugging = threading.Event()
        self._thread: threading.Thread | None = None

    def __enter__(self) -> Self:
        self.plug()
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()

    def plug(self) -> None:
        if sys.platform == "win32":
            raise InputError(NEEDS_LINUX)
        import tty

        if self._thread:
            return
        if self.link.exists():
            raise InputError(f"{self.link} is already there; remove it or choose another path")
        self.link.parent.mkdir(parents=True, exist_ok=True)
        self.link.unlink(missing_ok=True)  # the dangling link of an emulator that was killed
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        os.set_blocking(ours, False)
        self.link.symlink_to(os.ttyname(theirs))
        self._unplugging.clear()
        self._thread = threading.Thread(target=self._serve, args=(ours, theirs), name="emulator", daemon=True)
        self._thread.start()

    def unplug(self) -> None:
        if self._thread:
            self.link.unlink(missing_ok=True)
            self._unplugging.set()
            self._thread.join()
            self._thread = None

    def power_cycle(self) -> None:
        """The port stays open, as with a separate serial adapter, but the settings and the baud rate are lost."""
        self._firmware = type(self._firmware)(self.bench, self.glitches)

    def _serve(self, ours: int, theirs: int) -> None:
        unsent = b""
        try:
            while not self._unplugging.is_set():
                readable, writable, _ = select.select([ours], [ours] if unsent else [], [], POLL_S)
                if writable:
                    unsent = unsent[os.write(ours, unsent) :]
                if readable:
                    received = os.read(ours, 4096)
                    if _runs_at(theirs, self._firmware.baud):  # at any other rate, a unit understands nothing
                        unsent += self._firmware.answer(received)
        finally:
            os.close(ours)
            os.close(theirs)


def _runs_at(terminal: int, baud: int) -> bool:
    if sys.platform == "win32":
        raise InputError(NEEDS_LINUX)
    import termios

    return bool(termios.tcgetattr(terminal)[OUTPUT_SPEED] == getattr(termios, f"B{baud}", None))
