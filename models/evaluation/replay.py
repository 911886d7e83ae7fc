"""A recorded batch through the same `step` that the service runs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import starmap
from typing import TypeAlias

import numpy as np

from models.cut import (
    Arm,
    CutRules,
    CutState,
    End,
    Event,
    EventKind,
    Input,
    Observe,
    Phase,
    Pool,
    Refused,
    Signals,
    Tick,
    collected_min,
    decision,
    pool_so_far,
    step,
)
from models.cut.pool import Collected
from models.reading import Reading
from models.spectrum import Floats, first_interval_s

Script: TypeAlias = Sequence[tuple[int | None, Input]]
"""All that a service was told, in order, on the batch's own axis. Each scan has its row among the readings."""

STOPPED = ("closing", "finished")


@dataclass(frozen=True)
class Outcome(Collected):
    """Times are on the batch's own axis."""

    batch: str
    state: str  # at the last scan
    invalid_scans: int
    pool: Pool
    events: tuple[Event, ...]

    @property
    def clean(self) -> bool:
        return len(self.collected_min) == 1 and self.state in STOPPED

    @property
    def summary(self) -> str:
        called = any(event.kind is EventKind.OPERATOR_NEEDED for event in self.events)
        if self.state == "suspended" or (called and not self.collected_min):
            return "suspended"
        if not self.collected_min:
            return "never started"
        if self.state in STOPPED:
            return "finished" if self.clean else f"finished in {len(self.collected_min)} parts"
        return "false start" if self.state == "armed" else "never stopped"


def replay_batch(
    rules: CutRules, batch: str, time_min: Floats, readings: Sequence[Reading], samples: Sequence[str] | None = None
) -> Outcome:
    """Arm at the first scan and feed them in order of time."""

    def inputs() -> Iterator[Input]:
        times_s = 60 * time_min
        yield Arm(float(times_s.min()), batch, first_interval_s(times_s))
        order = np.argsort(times_s, kind="stable")
        for row, time_s in zip(order.tolist(), times_s[order].tolist(), strict=True):
            yield Observe(time_s, readings[row], sample=(samples and samples[row]) or None)

    return _play(rules, batch, inputs(), readings)


def replay_script(rules: CutRules, batch: str, script: Script, readings: Sequence[Reading]) -> Outcome:
    """Do what the service did, with these readings in place of its own, and a valve that follows the new decisions."""

    def anew(row: int | None, given: Input) -> Input:
        if isinstance(given, Signals):
            return replace(given, valve=None)
        return replace(given, reading=readings[row]) if row is not None and isinstance(given, Observe) else given

    return _play(rules, batch, starmap(anew, script), readings)


def _play(rules: CutRules, batch: str, inputs: Iterator[Input], readings: Sequence[Reading]) -> Outcome:
    state = last = CutState()
    events: list[Event] = []
    for given in inputs:
        if isinstance(given, End):  # the outcome is how the batch stood just before
            last, _ = step(rules, state, Tick(given.time_s))
        with suppress(Refused):  # with another model or other levels, an operator's command may make no sense
            state, happened = step(rules, state, given)
            events += happened
        last = last if state.phase is Phase.IDLE else state
        if state.phase is Phase.FINISHED and state.tally.complete:
            break
    invalid = sum(not reading.valid for reading in readings)
    pool, spans = pool_so_far(rules, state), collected_min(state)
    return Outcome(batch, decision(last).state, invalid, pool, tuple(events), collected_min=spans)
