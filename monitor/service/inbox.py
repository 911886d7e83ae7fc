"""How other threads reach the loop. The inbox carries only data."""

from collections.abc import Callable
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import TypeAlias

from drivers.sources.source import Delivery
from models.reasons import Why
from monitor.core.messages import MAX_COMMAND_BYTES, Crashed, JobDone, Reply
from monitor.outputs.sign_in import NOBODY, Sender

REPLY_TIMEOUT_S = 180.0  # finding an integration time over a slow line takes many spectra
LONGEST_QUEUE = 200  # beyond this a flood from an output is dropped unanswered, so that it cannot delay a scan


@dataclass(frozen=True)
class Arrival:
    """A command as it came, and where its reply goes."""

    payload: bytes
    route: str
    answer: Callable[[Reply], object]
    retained: bool = False
    sender: Sender = NOBODY


Message: TypeAlias = Delivery | Arrival | JobDone | Crashed


class Inbox:
    def __init__(self) -> None:
        self._messages: SimpleQueue[Message | None] = SimpleQueue()

    def post(self, message: Message) -> None:
        self._messages.put(message)

    def wake(self) -> None:
        self._messages.put(None)

    def take(self, patience_s: float) -> Message | None:
        try:
            return self._messages.get(timeout=patience_s)
        except Empty:
            return None

    def receive(self, route: str, payload: bytes, retained: bool, answer: Callable[[Reply], object]) -> None:
        if self._messages.qsize() < LONGEST_QUEUE:
            self.post(Arrival(payload[: MAX_COMMAND_BYTES + 1], route, answer, retained))

    def submit(self, route: str, payload: bytes, sender: Sender) -> Reply:
        """Hand over a command, and wait for its reply."""
        replies: SimpleQueue[Reply] = SimpleQueue()
        self.post(Arrival(payload, route, replies.put, sender=sender))
        try:
            return replies.get(timeout=REPLY_TIMEOUT_S)
        except Empty:
            return Reply(None, False, Why.NO_REPLY())
