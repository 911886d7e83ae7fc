"""The one interface behind which every output sits. The service's loop makes every call, and none may block."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from models.reasons import Reason
from monitor.core.messages import Reply
from monitor.core.state import State
from monitor.journal.checkpoint import Cursor
from monitor.journal.entries import EventEntry
from monitor.outputs.signal_board import SignalBoard
from monitor.outputs.snapshot import Snapshot


class Output(Protocol):
    """It tells the world what the core has decided, and changes nothing in the core."""

    @property
    def cursor(self) -> Cursor:
        """Kept for it across a restart, after which it is given the events that it had not delivered."""

    @property
    def troubles(self) -> dict[str, Reason]:
        """By the alarm that each should raise."""

    @property
    def busy(self) -> bool:
        """Whether the service should wait a moment for it, before it starts deciding or before it exits."""

    def update(self, snapshot: Snapshot, events: Sequence[EventEntry]) -> None:
        """At every turn of the loop, with the events that have reached the disk since the last."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Inlet:
    """How an output reaches the service, from any thread."""

    wake: Callable[[], None]  # the loop, for an early `update`
    command: Callable[[bytes, bool, Callable[[Reply], object]], None]  # a payload, whether retained, and where to reply
    signals: SignalBoard | None  # only for the one route by which the plant tells its state


OpenOutput: TypeAlias = Callable[[State, Cursor, Inlet], Output]
"""It raises InputError for what the user must mend, such as a port in use."""
