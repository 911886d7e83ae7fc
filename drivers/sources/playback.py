"""Play recorded or simulated batches to the service, on their own time."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from drivers.sources.source import (
    Action,
    BatchEnds,
    BatchStarts,
    Clock,
    Delivery,
    Exhausted,
    Scan,
    SourceError,
    Waiting,
)
from models.reasons import Reason, Why

LONGEST_WAIT_S = 0.1

Bookmark: TypeAlias = tuple[str, float]
"""A batch, and the time of its last scan that was delivered."""


@dataclass(frozen=True)
class Recording:
    batch: str
    interval_s: float
    scans: Iterable[Scan]  # at least one, in order of time


class Playback:
    """A source that never drops a scan: when the service cannot keep up with the speed, the batch just takes longer."""

    def __init__(self, recordings: Sequence[Recording], speed: float, clock: Clock, resume: Bookmark | None) -> None:
        self.interval_s, self.unready = 0.0, None
        self._speed = speed
        self._clock = clock
        names = [recording.batch for recording in recordings]
        if resume and resume[0] in names:
            self._deliveries = self._play(recordings[names.index(resume[0]) :])
            self._first_s = resume[1]
            self._next = next(due for due in self._deliveries if due.time_s > resume[1] or isinstance(due, BatchEnds))
        else:
            self._deliveries = self._play(recordings)
            self._next = next(self._deliveries)
        self._began_at = clock()  # the moment on the service's clock that is `_first_s` in the batch's own time

    def _play(self, recordings: Iterable[Recording]) -> Iterator[Delivery]:
        time_s = 0.0
        for recording in recordings:
            self.interval_s = recording.interval_s
            for number, scan in enumerate(recording.scans):
                time_s = scan.time_s
                if number == 0:
                    yield BatchStarts(time_s, recording.batch)
                yield scan
            yield BatchEnds(time_s)
        while True:
            yield Exhausted(time_s)

    def read(self) -> Delivery:
        due = self._next
        if isinstance(due, BatchStarts):
            self._began_at, self._first_s = self._clock(), due.time_s
        wait_s = (due.time_s - self._own_time_s()) / self._speed
        if wait_s > 0:
            time.sleep(min(wait_s, LONGEST_WAIT_S))
        if wait_s > LONGEST_WAIT_S:
            return Waiting(min(self._own_time_s(), due.time_s))
        self._next = next(self._deliveries)
        return due

    def _own_time_s(self) -> float:
        return self._first_s + (self._clock() - self._began_at) * self._speed

    def perform(self, action: Action) -> Reason:
        raise SourceError(Why.NO_INSTRUMENT())

    def close(self) -> None:
        """Nothing is held open."""
