"""USB spectrometers through python-seabreeze, in a child process, since only a kill ends a read that hangs."""

import subprocess
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any, cast

from config.sources import SeabreezeSettings
from drivers.children import received, send, start_child
from drivers.ocean.unit import STALE_SPECTRA, UnitIdentity, mean_counts
from drivers.sources.source import SourceError
from models.reasons import Why
from models.spectrum import Floats

OPENING_S = 15.0
GRACE_S = 3.0


class UsbSpectrometer:
    def __init__(self, settings: SeabreezeSettings) -> None:
        self._child = start_child("drivers.ocean.usb_child")
        self._calls = cast(IO[bytes], self._child.stdin)
        self._answers: SimpleQueue[Any] = SimpleQueue()
        Thread(target=self._listen, name="usb answers", daemon=True).start()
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
        send(self._calls, (name, arguments, wait_s))
        try:
            answer = self._answers.get(timeout=wait_s)
        except Empty:
            self._child.kill()
            raise SourceError(Why.USB_HUNG(seconds=wait_s)) from None
        if isinstance(answer, SourceError):
            raise answer
        return answer

    def _listen(self) -> None:
        with cast(IO[bytes], self._child.stdout) as output:
            for answer in received(output):
                self._answers.put(answer)
        self._answers.put(SourceError(Why.USB_CRASHED()))

    def close(self) -> None:
        with suppress(OSError):
            self._calls.close()  # which tells the child to close the device and leave
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(GRACE_S)
        self._child.kill()
        with suppress(subprocess.TimeoutExpired):  # a process stuck in the kernel outlives even a kill
            self._child.wait(GRACE_S)
