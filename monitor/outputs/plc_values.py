"""The decision as the bare numbers that a PLC reads, by any protocol. docs/plc.md is the contract."""

from dataclasses import dataclass, replace

from models.cut import Decision
from models.reasons import Why
from monitor.core.alarms import Health
from monitor.outputs.snapshot import Snapshot

BEATS_PER_S = 2
COUNTER_WRAPS_AT = 32768  # fits a PLC's INT
UNKNOWN = -1.0

STATES = (
    "offline", "idle", "armed", "collecting", "closing", "finished", "paused", "suspended", "forced", "shadow", "record"
)  # fmt: skip

# Plants program against these numbers, so none is ever given another meaning. Any other reason is 0.
REASONS = {
    1: (Why.NO_BATCH, Why.ENDED, Why.BOOKED),
    2: (Why.ARMED, Why.FALSE_START, Why.RISE_OVER, Why.RECOGNISED, Why.READINGS_BACK, Why.REARMED),
    10: (Why.ROSE_PAST, Why.ROSE_PAST_PURE, Why.ALREADY_ABOVE, Why.WILL_RISE, Why.EARLIEST_START),
    11: (Why.DIP, Why.CURVE_CONTINUES, Why.RESUMED),
    20: (Why.FELL_UNDER, Why.LOW_PEAK_FELL, Why.WILL_FALL),
    21: (Why.VALLEY,),
    22: (Why.IMPURE_TAIL,),
    23: (Why.LONGEST_COLLECTION, Why.PLANT_MOVED_ON),
    24: (Why.COMPLETE,),
    25: (Why.OVER_UNCOLLECTED, Why.LATEST_START),
    30: (Why.PUMP_STOPPED,),
    31: (Why.OTHER_STEP,),
    32: (Why.OPERATOR_FORCES,),
    40: (Why.BLIND, Why.START_UNWATCHED, Why.SATURATED_FOR),
    41: (Why.OTHER_MIXTURE, Why.FIRST_READING_HIGH, Why.LEAP, Why.SECOND_PEAK, Why.SECOND_DIP, Why.CURVE_BROKEN),
    42: (Why.TOO_SOON, Why.PEAK_MISSED, Why.SUSPENDED_LONG, Why.LOST_TRACK, Why.DOWN_UNRECORDED, Why.UNKNOWN_GAP),
    43: (Why.FLOW_WHILE_PAUSED,),
    44: (Why.NOT_ARMED, Why.MODEL_FOR_OTHER_UNIT, Why.AXIS_MOVED, Why.BOTH),
    45: (Why.PLC_AWAITED, Why.PLC_SILENT),
    46: (Why.SIGNAL_MISSING, Why.SIGNAL_RETAINED, Why.SIGNAL_OUT_OF_RANGE, Why.SIGNAL_MARKED_BAD),
    47: (Why.UNAPPROVED,),
    50: (Why.SHADOW, Why.ONLY_RECORDING),
    51: (Why.ONLY_REHEARSING,),
    52: (Why.SERVICE_STOPPED,),
    53: (Why.LOOP_STALLED,),
}
_REASON_CODES = {why: number for number, whys in REASONS.items() for why in whys}
STALLED = Decision(False, False, "offline", Why.LOOP_STALLED())


@dataclass(frozen=True)
class PlcValues:
    """In the order of the Modbus registers."""

    heartbeat: int
    collect: bool
    valid: bool
    health: int
    state: int
    reason: int
    concentration: float
    next_cut_s: float


def plc_decision(snapshot: Snapshot, commands_in_rehearsal: bool) -> Decision:
    """As it stands at this very moment, which may be long after a stalled loop took the snapshot."""
    state, decision = snapshot.state, snapshot.state.decision
    if snapshot.expired:
        return STALLED
    if state.rehearsal and not commands_in_rehearsal and decision.valid:
        return replace(decision, collect=False, valid=False, reason=Why.ONLY_REHEARSING())
    return decision


def plc_values(snapshot: Snapshot, decision: Decision) -> PlcValues:
    """The heartbeat counts the loop's own time, so it stops when the loop does."""
    is_alive = decision.state != "offline"
    reading, coming = (snapshot.reading, snapshot.next_cut) if is_alive else (None, None)
    product = reading.product if reading and reading.valid else None
    return PlcValues(
        heartbeat=int(snapshot.taken_s * BEATS_PER_S) % COUNTER_WRAPS_AT,
        collect=decision.collect,
        valid=decision.valid,
        health=int(snapshot.state.health if is_alive else Health.FAILURE),
        state=STATES.index(decision.state),
        reason=_REASON_CODES.get(decision.reason.why, 0),
        concentration=round(max(product.value, 0.0), 4) if product else UNKNOWN,
        next_cut_s=round(60 * coming["in_min"], 1) if coming and decision.valid else UNKNOWN,
    )
