"""Where the plant's signals land, by whichever route, and how long each stays true.

A link writes here from its own thread and the loop reads the latest, so no rate of writes can crowd out a scan.
"""

import threading
from collections.abc import Callable, Mapping
from enum import StrEnum
from functools import partial
from math import inf
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from models.reasons import Reason, Why
from models.signals import Signal, Step, Valve
from monitor.core.messages import Name, PlantTold

SETTLE_S = 0.5  # the elute step must last this long, so that a batch's name sent just behind it is not missed
FLOW_ERROR_S = 0.05  # a change of flow is passed on once its share times the time since the last is this much
WAKE_EVERY_S = 0.05

_whole_number = TypeAdapter(int).validate_python
_name = TypeAdapter(Name).validate_python


def _one_of(choices: type[StrEnum], raw: Any) -> StrEnum:
    """By its word or its number."""
    return (
        choices(raw.lower()) if isinstance(raw, str) and raw.isalpha() else dict(enumerate(choices))[_whole_number(raw)]
    )


READERS: dict[Signal, Callable[[Any], object]] = {
    Signal.STEP: partial(_one_of, Step),
    Signal.PUMP: TypeAdapter(bool).validate_python,
    Signal.VALVE: partial(_one_of, Valve),
    Signal.HEARTBEAT: lambda raw: raw,
    Signal.FLOW: TypeAdapter(Annotated[float, Field(ge=0, le=1e5, allow_inf_nan=False)]).validate_python,
    Signal.BATCH: lambda raw: _name(raw) if raw else "",
}


def _value(name: Signal, raw: object) -> object:
    try:
        return raw if isinstance(raw, Reason) else READERS[name](raw)
    except (ValueError, KeyError):
        return Why.SIGNAL_OUT_OF_RANGE(signal=name.value, value=f"{raw!r:.40}")


class SignalBoard:
    def __init__(self, timeout_s: float, clock: Callable[[], float], wake: Callable[[], None]) -> None:
        self._timeout_s, self._clock, self._wake = timeout_s, clock, wake
        self._turn = threading.Lock()
        self._values: dict[Signal, Any] = {}
        self._heard_s: dict[Signal, float] = {}
        self._beat: object = None
        self._opened_s, self._beat_s = clock(), -inf
        self._step_changed_s = self._flow_told_s = self._woke_s = -inf
        self._told = PlantTold(silence=Why.PLC_AWAITED())

    def write(self, signals: Mapping[Signal, object]) -> None:
        """Each as a number or as text, or as a Reason why the link does not believe it. They land together."""
        values = {name: _value(name, raw) for name, raw in signals.items()}
        with self._turn:
            now_s = self._clock()
            if Signal.HEARTBEAT in values:
                self._take_beat(values.pop(Signal.HEARTBEAT), now_s)
            changed = {name for name, value in values.items() if value != self._values.get(name)}
            self._values |= values
            self._heard_s |= dict.fromkeys(values, now_s)
            if Signal.STEP in changed:
                self._step_changed_s = now_s
            if changed - {Signal.FLOW} and now_s - self._woke_s > WAKE_EVERY_S:
                self._woke_s = now_s
                self._wake()

    def forget(self) -> None:
        """The link has been down, and may have missed a change."""
        with self._turn:
            self._values.clear()

    def read(self) -> PlantTold:
        """The very same object for as long as there is no news."""
        with self._turn:
            now_s = self._clock()
            if now_s - self._beat_s < self._timeout_s:
                told = self._steadied(dict(self._values), now_s)
            elif now_s - self._opened_s < self._timeout_s:
                told = PlantTold(silence=Why.PLC_AWAITED())
            else:
                told = PlantTold(silence=Why.PLC_SILENT(seconds=self._timeout_s))
            self._told = self._told if told == self._told else told
            return self._told

    def _take_beat(self, beat: object, now_s: float) -> None:
        """Only a change is a sign of life: a gateway may go on repeating what a dead PLC last said."""
        if isinstance(beat, Reason):
            return
        if self._beat is not None and beat != self._beat:
            if now_s - self._beat_s >= self._timeout_s:
                recent_s = now_s - self._timeout_s
                self._values = {name: value for name, value in self._values.items() if self._heard_s[name] > recent_s}
            self._beat_s = now_s
        self._beat = beat

    def _steadied(self, values: dict[Signal, Any], now_s: float) -> PlantTold:
        old = self._told.values
        settling = values.get(Signal.STEP) is Step.ELUTE and now_s - self._step_changed_s < SETTLE_S
        if settling and old.get(Signal.STEP) is not Step.ELUTE:
            return self._told
        flow, old_flow = values.get(Signal.FLOW), old.get(Signal.FLOW)
        if isinstance(flow, float) and isinstance(old_flow, float):
            error_s = abs(flow / old_flow - 1) * (now_s - self._flow_told_s) if flow and old_flow else inf
            if error_s < FLOW_ERROR_S:
                return PlantTold(values | {Signal.FLOW: old_flow})
        self._flow_told_s = now_s
        return PlantTold(values)
