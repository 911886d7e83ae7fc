"""A rehearsal for a PLC or a trainee: a column that elutes when a batch is started, and stands when it is paused."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from drivers.sources.playback import LONGEST_WAIT_S, Playback, Recording
from drivers.sources.source import Action, Delivery, Scan, SourceError, Waiting
from models.reasons import Reason, Why
from models.spectrum import Spectrum

DITHER = 1e-5  # AU: liquid that stands in the cell must not read as a frozen detector

Eluted: TypeAlias = Callable[[float], tuple[int, float]]
"""For a time, the number of the batch that is on the column, and how many seconds of it have been eluted."""


class CuedPlayback:
    """It scans without end, as an instrument does. Between batches the cell holds the start of the next."""

    def __init__(self, recording: Callable[[int], Recording], speed: float, time_s: float, eluted: Eluted) -> None:
        self.interval_s, self.unready = recording(0).interval_s, None
        self._recording, self._speed, self._eluted = recording, speed, eluted
        self._time_s = self._due_s = time_s
        self._woke_at_s = time.monotonic()
        self._random = np.random.default_rng(0)
        self._number, self._first_s = -1, 0.0
        self._scans: Iterator[Scan] = iter(())
        self._around: list[Scan] = []  # the recorded scans just before and after the liquid in the cell

    def read(self) -> Delivery:
        step_s = min(self._due_s - self._time_s, LONGEST_WAIT_S * self._speed)
        time.sleep(max(self._woke_at_s + step_s / self._speed - time.monotonic(), 0))
        self._woke_at_s, self._time_s = time.monotonic(), min(self._time_s + step_s, self._due_s)
        if self._time_s < self._due_s:
            return Waiting(self._time_s)
        self._due_s += self.interval_s
        return Scan(self._time_s, self._spectrum(*self._eluted(self._time_s)))

    def _spectrum(self, number: int, eluted_s: float) -> Spectrum:
        if number != self._number:
            self._number, self._scans = number, iter(self._recording(number).scans)
            self._around = 2 * [next(self._scans)]
            self._first_s = self._around[0].time_s
        time_s = self._first_s + eluted_s
        while self._around[1].time_s <= time_s and (following := next(self._scans, None)):
            self._around = [self._around[1], following]
        before, after = self._around
        if time_s >= after.time_s or before.spectrum.fault or after.spectrum.fault:
            absorbance = after.spectrum.absorbance
        else:
            share = (time_s - before.time_s) / (after.time_s - before.time_s)
            absorbance = (1 - share) * before.spectrum.absorbance + share * after.spectrum.absorbance
        return replace(after.spectrum, absorbance=absorbance + self._random.normal(0, DITHER, len(absorbance)))

    def perform(self, action: Action) -> Reason:
        raise SourceError(Why.NO_INSTRUMENT())

    def close(self) -> None:
        """Nothing is held open."""


class Rehearsal:
    """Plays its own batches until someone starts one, and waits for its cues from then on."""

    def __init__(
        self, own: Playback, cued: Callable[[float], CuedPlayback], cued_from_s: Callable[[], float | None]
    ) -> None:
        self.unready = None
        self._source: Playback | CuedPlayback = own
        self._cued, self._cued_from_s = cued, cued_from_s

    @property
    def interval_s(self) -> float:
        return self._source.interval_s

    def read(self) -> Delivery:
        self._heed()
        delivery = self._source.read()
        return self._source.read() if self._heed() else delivery

    def _heed(self) -> bool:
        """Whether it has been taken over just now."""
        if isinstance(self._source, CuedPlayback) or (time_s := self._cued_from_s()) is None:
            return False
        self._source = self._cued(time_s)
        return True

    def perform(self, action: Action) -> Reason:
        return self._source.perform(action)

    def close(self) -> None:
        self._source.close()
