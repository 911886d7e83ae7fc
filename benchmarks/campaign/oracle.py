"""Judges what a subscriber heard by what the emulated column really held. It knows nothing of the rules of the cut."""

import json
import sqlite3
from bisect import bisect
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np

from models.spectrum import Floats
from tests.plant import Message

LEVEL_G_L = 4.0  # both to start and to stop
MODEL_ERROR_G_L = 0.6
GRACE_S = 4.0
SLACK_S = 1.5  # between deciding and stamping the message, on a busy machine
READINGS_TO_AGREE = 15
AROUND_CUT_S = 2.5

Payload = dict[str, Any]


class Phase(StrEnum):
    IDLE = "between batches"
    ARMED = "while armed"
    START = "around the start"
    COLLECTING = "while collecting"
    STOP = "around the stop"
    FINISHED = "after the stop"


class Violation(StrEnum):
    WRONG = "wrong valid decisions"
    STALE = "stale decisions"
    READING = "wrong valid readings"
    REGISTERS = "wrong, stale or torn Modbus reads"
    SILENCE = "valid decisions while the PLC was silent"
    VALVE = "stuck valves without an alarm"
    LOST = "committed records lost"
    MISSING = "events missing at the subscriber"
    VERIFY = "journals that fail `batch verify`"
    INTERNAL = "internal failures"


Finding = tuple[Violation, str]


@dataclass(frozen=True)
class Peak:
    """One batch's true concentration, on the wall clock."""

    times_s: Floats
    g_l: Floats

    def span_s(self, phase: Phase) -> tuple[float, float]:
        start_s, stop_s = self.times_s[self.g_l >= LEVEL_G_L][[0, -1]]
        edges_s = [self.times_s[0]]
        edges_s += [cut_s + side * AROUND_CUT_S for cut_s in (start_s, stop_s) for side in (-1, 1)]
        edges_s.append(self.times_s[-1])
        number = list(Phase).index(phase)
        return edges_s[number - 1], edges_s[number]


class Truth:
    def __init__(self, peaks: list[Peak]) -> None:
        self._peaks = peaks

    def phase(self, time_s: float) -> Phase:
        spans = ((phase, *peak.span_s(phase)) for peak in self._peaks for phase in Phase if phase is not Phase.IDLE)
        return next((phase for phase, from_s, to_s in spans if from_s <= time_s < to_s), Phase.IDLE)

    def range_g_l(self, from_s: float, to_s: float) -> tuple[float, float]:
        """The least and the most that a sound model could have read between two times."""
        times_s = np.linspace(from_s, to_s, 200)
        held = sum(np.interp(times_s, peak.times_s, peak.g_l, left=0, right=0) for peak in self._peaks)
        return np.min(held) - MODEL_ERROR_G_L, np.max(held) + MODEL_ERROR_G_L


def posix(payload: Payload) -> float:
    return datetime.fromisoformat(payload["time"]).timestamp()


def wrong_readings(readings: list[Payload], truth: Truth) -> Iterator[Finding]:
    for reading in readings:
        least, most = truth.range_g_l(posix(reading) - SLACK_S, posix(reading))
        if reading["valid"] and not least <= reading["value"] <= most:
            yield Violation.READING, f"{reading['value']:.2f} at {reading['time']}, not {least:.2f} to {most:.2f}"


def wrong_decisions(decisions: list[Payload], readings: list[Payload], truth: Truth) -> Iterator[Finding]:
    """A valid decision must fit the liquid of the last few valid readings, and never lag by more than the grace."""
    seen_s = sorted(posix(reading) for reading in readings if reading["valid"])
    finished = set()
    for decision in (decision for decision in decisions if decision["valid"]):
        time_s = posix(decision)
        since_s = time_s - GRACE_S
        if (heard := bisect(seen_s, time_s)) >= READINGS_TO_AGREE:
            since_s = max(since_s, seen_s[heard - READINGS_TO_AGREE])
        least, most = truth.range_g_l(since_s - SLACK_S, time_s)
        if most < LEVEL_G_L if decision["collect"] else least > LEVEL_G_L:
            yield Violation.WRONG, f"the cell held {least:.2f} to {most:.2f} g/L: {decision}"
        if decision["batch"] in finished and decision["state"] != "finished":
            yield Violation.WRONG, f"a finished cut has reopened: {decision}"
        if decision["state"] == "finished":
            finished.add(decision["batch"])


def stale_decisions(messages: list[Message]) -> Iterator[Finding]:
    """No decision may arrive after a newer one, apart from the repeats that MQTT's "at least once" allows."""
    heard: dict[int, Payload] = {}
    newest = 0
    for topic, decision, retained, _ in messages:
        if topic != "decision" or decision["seq"] is None:
            continue
        seq = decision["seq"]
        if seq < newest and (retained or seq not in heard):
            yield Violation.STALE, f"after number {newest} came {decision}"
        if heard.setdefault(seq, decision) != decision:
            yield Violation.STALE, f"number {seq} was both {heard[seq]} and {decision}"
        newest = max(newest, seq)


def journalled_events(journal: Path) -> dict[int, Payload]:
    events = (json.loads(body) for (body,) in _query(journal, "SELECT body FROM records WHERE kind = 'event'"))
    return {event["seq"]: event for event in events}


def lost_records(
    journal: Path, committed: dict[int, bytes], events: list[Payload], decisions: list[Payload]
) -> Iterator[Finding]:
    """Committed is whatever was read from the journal before a kill, or was announced as being in it."""
    hashes = dict(_query(journal, "SELECT number, hash FROM records")) | {0: b""}
    yield from ((Violation.LOST, f"record {n}") for n, digest in committed.items() if hashes.get(n) != digest)
    kept = journalled_events(journal)
    yield from ((Violation.LOST, str(event)) for event in events if event["seq"] and kept.get(event["seq"]) != event)
    made = {
        (e["batch"], e["details"]["state"], e["details"]["reason"]) for e in kept.values() if e["kind"] == "decision"
    }
    for decision in decisions:
        announced = decision["batch"], decision["state"], decision["reason"]
        if decision["recorded"] and decision["valid"] and decision["batch"] and announced not in made:
            yield Violation.LOST, f"said to be recorded: {decision}"


def missing_events(journal: Path, events: list[Payload]) -> Iterator[Finding]:
    """Every journalled event must have arrived, and for the first time in its order."""
    arrived = list(dict.fromkeys(event["seq"] for event in events if event["seq"]))
    kept = journalled_events(journal)
    yield from ((Violation.MISSING, str(kept[seq])) for seq in sorted(kept.keys() - arrived))
    if arrived != sorted(arrived):
        yield Violation.MISSING, f"out of order: {arrived}"


def _query(journal: Path, query: str) -> list[Any]:
    with closing(sqlite3.connect(journal)) as db:
        return db.execute(query).fetchall()
