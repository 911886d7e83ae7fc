"""The stored form of all that a service remembers across a restart. It is committed together with the records.

These fields are the format, and are filled from the core's state by name. If one is renamed there, it keeps its name
here, with the new one as its alias. `models/cut/state.py` and `monitor/core/state.py` say what each means.
"""

from typing import TypeAlias

from pydantic import BaseModel, ConfigDict

from models.reasons import Reason
from monitor.journal.entries import Summary

# Time, product, solids, the mixture's distance, and whether it is the front's
StoredPoint: TypeAlias = tuple[float, float, float, float | None, bool]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, from_attributes=True, populate_by_name=True, defer_build=True)


class StoredCurve(Stored):
    points: tuple[StoredPoint, ...]
    filter: tuple[float, float, float, float, float]
    noise: tuple[float, int, StoredPoint, float, float]
    abrupt: bool
    leapt: bool = False
    odd: tuple[StoredPoint, ...] = ()


class StoredCut(Stored):
    basis: int
    due_s: float
    reason: Reason


class StoredPeak(Stored):
    foot_s: float | None = None
    over_s: float | None = None
    top: float = 0.0
    valley: StoredPoint | None = None
    suspicion: Reason | None = None
    vouched: bool = False
    start: StoredCut | None = None
    stop: StoredCut | None = None


class StoredSample(Stored):
    time_s: float
    scans: tuple[tuple[str | None, StoredPoint | None], ...]
    curve: StoredCurve | None
    peak: StoredPeak


class StoredForce(Stored):
    time_s: float
    collect: bool
    duration_s: float
    reason: str


class StoredPause(Stored):
    since_s: float
    resting: float | None = None
    moves: int = 0
    flowing: bool = False
    by_plant: bool = False


class StoredTally(Stored):
    seconds: float = 0.0
    product: float = 0.0
    solids: float = 0.0
    points: tuple[StoredPoint, ...] = ()
    switches_s: tuple[float, ...] = ()


class StoredPace(Stored):
    usual_l_min: float | None = None
    rate: float = 1.0
    marks: tuple[tuple[float, float], ...] = ()


class StoredRules(Stored):
    phase: str
    reason: Reason
    batch: str | None
    force: StoredForce | None
    interlock: Reason | None = None
    valve_open: bool | None = None
    pump_stopped: bool = False
    pace: StoredPace = StoredPace()
    flow_unknown: bool = False
    unmetered: bool = False
    time_s: float | None
    armed_s: float
    pause: StoredPause | None
    pauses_s: tuple[tuple[float, float], ...] = ()
    paused_for_s: float
    turns_s: tuple[float, ...]
    entered_s: float
    started_s: float | None
    scanned_s: float | None
    seen_s: float
    saturated_s: float | None
    promised_s: float
    spacings_s: tuple[float, ...]
    interval_s: float
    latency_s: float | None = None
    result_age_s: float = 0.0
    behind: bool = False
    trouble: Reason | None
    model_error: float
    curve: StoredCurve | None
    peak: StoredPeak
    samples: tuple[StoredSample, ...] = ()
    overturned: bool
    purity_warning: Reason | None
    warned: str | None
    tally: StoredTally


class StoredAlarm(Stored):
    active: bool
    acknowledged: bool
    detail: Reason | None
    disputed_since_s: float | None


class StoredCycle(Stored):
    served: bool = False
    eluted_s: float | None = None
    plc_batch: str | None = None
    booked: str | None = None


class StoredMemory(Stored):
    rehearsal: bool
    stopped_cleanly: bool
    lost_track: bool
    failed_check: Reason | None = None
    instrument: str | None = None
    model_instruments: dict[str, str] = {}
    moved_axes: dict[str, Reason] = {}
    overridden: tuple[Reason, ...] = ()
    heard: tuple[str, ...] = ()
    cycle: StoredCycle = StoredCycle()
    batch_name: str | None
    cut: StoredRules
    summary: Summary
    taken_over: bool = False
    now_s: float
    scanned_s: float
    newest_s: float | None = None
    model: str | None
    previous_model: str | None
    configured_model: str | None
    approved: tuple[str, ...] = ()
    known_settings: dict[str, str] = {}
    alarms: dict[str, StoredAlarm]
    event_seq: int


class Moment(Stored):
    """One instant on every clock there is."""

    steady_s: float
    boot: str
    uptime_s: float
    wall_s: float


class Cursor(Stored):
    """How far one output has got."""

    event_seq: int = 0  # of the last event that it has delivered
    messages: int = 0


class Checkpoint(Stored):
    memory: StoredMemory
    moment: Moment
    cursors: dict[str, Cursor]
