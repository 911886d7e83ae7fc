"""USB spectrometers through python-seabreeze, in a child process, since only a kill ends a read that hangs."""

import socket
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from config.sources import SeabreezeSettings
from drivers.ocean.unit import STALE_SPECTRA, UnitIdentity, mean_counts
from drivers.sources.source import SourceError
from models.reasons import Why
from models.spectrum import Floats

OPENING_S = 15.0
GRACE_S = 3.0


class UsbSpectrometer:
    def __init__(self, settings: SeabreezeSettings) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "drivers.ocean.usb_child", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C is for the service, which then closes the device properly
            )
        self._pipe = Connection(ours.detach())
        self._slowest_us = 0
        try:
            self.identity: UnitIdentity = self._call("open", settings, wait_s=OPENING_S)
        except SourceError:
            self.close()
            raise

    def expose(self, integration_us: int) -> None:
        self._call("expose", integration_us)
        self._slowest_us = max(self._slowest_us, integration_us)

    def switch_light(self, on: bool) -> None:
        self._call("switch_light", on)

    def counts(self, scans: int) -> Floats:
        for _ in range(STALE_SPECTRA):  # these units may have held a spectrum ever since the last read
            self._scan()
        return mean_counts(self._scan, scans, self.identity.max_count)

    def _scan(self) -> Floats:
        # The scan under way comes first, and may have an earlier setting's time.
        counts: Floats = self._call("scan", wait_s=GRACE_S + 2 * self._slowest_us / 1e6)
        return counts

    def _call(self, name: str, *arguments: object, wait_s: float = GRACE_S) -> Any:
        try:
            self._pipe.send((name, arguments, wait_s))
            if not self._pipe.poll(wait_s):
                self._child.kill()
                raise SourceError(Why.USB_HUNG(seconds=wait_s))
            answer = self._pipe.recv()
        except (OSError, EOFError) as error:
            raise SourceError(Why.USB_CRASHED()) from error
        if isinstance(answer, SourceError):
            raise answer
        return answer

    def close(self) -> None:
        self._pipe.close()  # which tells the child to close the device and leave
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(GRACE_S)
        self._child.kill()
        with suppress(subprocess.TimeoutExpired):  # a process stuck in the kernel outlives even a kill
            self._child.wait(GRACE_S)
