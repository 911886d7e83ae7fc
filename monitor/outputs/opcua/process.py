"""The server's process, as the service holds it."""

from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, cast

from drivers.children import received, send, start_child
from monitor.outputs.opcua.messages import Failed, Outlook, Report, Setup


class ServerProcess:
    def __init__(self, setup: Setup) -> None:
        self._child = start_child("monitor.outputs.opcua.child")
        self._input = cast(IO[bytes], self._child.stdin)
        self._reports: SimpleQueue[Report] = SimpleQueue()
        send(self._input, setup)
        Thread(target=self._listen, name="opcua reports", daemon=True).start()

    @property
    def is_running(self) -> bool:
        return self._child.returncode is None

    def tell(self, outlook: Outlook) -> None:
        """May block, until the process reads or is killed."""
        send(self._input, outlook)

    def hear(self, patience_s: int) -> Report:
        # Second by second, so that a spell in which the service itself stood still is not held against the server.
        for _ in range(patience_s):
            with suppress(Empty):
                return self._reports.get(timeout=1)
        return Failed(f"it has not answered for {patience_s} s")

    def dismiss(self) -> None:
        """The process ends with its input, which the system closes too when the service dies."""
        with suppress(OSError):
            self._input.close()

    def kill(self) -> None:
        self._child.kill()

    def _listen(self) -> None:
        with cast(IO[bytes], self._child.stdout) as output:
            for report in received(output):
                self._reports.put(report)
        self._reports.put(Failed(f"its process ended with code {self._child.wait()}"))
        self.dismiss()
