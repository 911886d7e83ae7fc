"""Judges what the PLC read over Modbus."""

from collections.abc import Callable, Iterator
from itertools import groupby

from benchmarks.campaign.oracle import SLACK_S, Finding, Payload, Truth, Violation, posix, wrong_decisions
from benchmarks.rig import Seen
from models.signals import Valve
from monitor.journal.entries import stamp
from monitor.outputs.plc_values import STATES

HEARTBEAT_S = 0.5
EXPIRY_S = 5 * HEARTBEAT_S
PLC_TIMEOUT_S = 1.5
VALVE_TRAVEL_S = 1.0


def is_valid(seen: Seen) -> bool:
    return bool(seen.registers and seen.registers.valid)


def stretches(cycles: list[Seen], alike: Callable[[Seen], object]) -> list[list[Seen]]:
    """Of cycles in a row that read a valid decision, and for which `alike` gives one true value."""
    return [list(run) for key, run in groupby(cycles, lambda seen: is_valid(seen) and alike(seen)) if key]


def wrong_registers(cycles: list[Seen], readings: list[Payload], truth: Truth) -> Iterator[Finding]:
    """A decision is judged when it is first read, and may then stand no longer than its expiry."""
    for seen in cycles:
        read = seen.registers
        if read and read.collect != (read.valid and STATES[read.state] == "collecting"):
            yield Violation.REGISTERS, f"torn: {seen}"
    for first, *later in stretches(cycles, lambda seen: seen.registers[:3]):
        decision = {"time": stamp(first.time_s), "valid": True, "collect": first.registers.collect}
        for _, what in wrong_decisions([decision | {"batch": None, "state": ""}], readings, truth):
            yield Violation.REGISTERS, what
        if later and later[-1].time_s - first.time_s > EXPIRY_S:
            yield Violation.REGISTERS, f"still valid {later[-1].time_s - first.time_s:.1f} s after {first}"


def trusted_silence(cycles: list[Seen]) -> Iterator[Finding]:
    """A loop that freezes just before the PLC's timeout cannot say so until its own decision expires."""
    for _, run in groupby(cycles, lambda seen: seen.is_silent):
        first, *later = run
        late = [seen for seen in later if first.is_silent and seen.time_s - first.time_s > PLC_TIMEOUT_S + SLACK_S / 2]
        if len({seen.registers.heartbeat for seen in late if is_valid(seen)}) > 1:
            yield Violation.SILENCE, f"silent since {first.time_s}, and yet {late}"


def stuck_valves(cycles: list[Seen]) -> list[Seen]:
    """The last cycle of each stretch in which a live service was told for too long that the valve was astray."""
    astray = stretches(
        cycles, lambda seen: seen.valve is not (Valve.PRODUCT if seen.registers.collect else Valve.WASTE)
    )
    beats = (len({seen.registers.heartbeat for seen in run}) for run in astray)
    return [run[-1] for run, count in zip(astray, beats, strict=True) if count > 2 * VALVE_TRAVEL_S + 2]


def unreported_valves(cycles: list[Seen], events: list[Payload]) -> Iterator[Finding]:
    alarms = [event for event in events if event["kind"] == "alarm" and event["details"]["name"] == "valve_stuck"]
    for seen in stuck_valves(cycles):
        so_far = sorted((event for event in alarms if posix(event) <= seen.time_s + SLACK_S), key=posix)
        if not (so_far and so_far[-1]["details"]["active"]):
            yield Violation.VALVE, str(seen)
