"""One column of the campaign: a PLC works batch after batch while the faults strike."""

import subprocess
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from random import Random
from typing import NamedTuple, Self

import numpy as np

from benchmarks.campaign import oracle, registers
from benchmarks.campaign.faults import Fault, Saboteur, Strike
from benchmarks.campaign.oracle import Finding, Peak, Phase, Truth, Violation
from benchmarks.harness import ELUCUT
from benchmarks.rig import Rig
from config.sources import SimulatorSettings
from drivers.emulator import Cell
from drivers.sources.simulator.column import Elution
from models.errors import InputError
from models.signals import Step
from monitor.core.messages import Reply
from monitor.journal.store import FILE_NAME
from tests.plant import until

SPEED = 60
INTERVAL_S = 0.1
PLC_CYCLE_S = 0.05
EDGE_G_L = 1.2  # a batch is played from where its peak rises past this to where it falls under it
TOP_G_L = (6.5, 8.0)
INCOMPLETE = 3  # the exit status of `batch verify`


class Aim(NamedTuple):
    fault: Fault
    phase: Phase


@dataclass(frozen=True)
class Outcome:
    strikes: list[tuple[Strike, Phase]] = field(default_factory=list)  # each with where it really landed
    violations: list[Finding] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.strikes + other.strikes, self.violations + other.violations, self.counts + other.counts)


def work_column(folder: Path, model: Path, seed: int, batches: list[list[Aim]]) -> Outcome:
    cut = {"start": oracle.LEVEL_G_L, "stop": oracle.LEVEL_G_L, "grace_s": oracle.GRACE_S}
    with Rig(folder, model, registers.HEARTBEAT_S, cut=cut) as rig:
        column = Column(rig, seed)
        for number, aims in enumerate(batches):
            column.work_batch(f"B{number}", aims)
        return column.conclude()


class Column:
    def __init__(self, rig: Rig, seed: int) -> None:
        self._service, self._random = rig.service, Random(seed)
        timing = {"timeout_s": registers.PLC_TIMEOUT_S, "valve_travel_s": registers.VALVE_TRAVEL_S}
        self._plc, self._cycles = rig.wire(PLC_CYCLE_S, **timing)
        self._subscriber = rig.subscribe(session="historian")
        emulator = rig.start_on_instrument(SimulatorSettings(seed=1000 * seed, speed=SPEED), INTERVAL_S)
        self._subscriber.wait("decision", valid=True)
        self._bench, self._saboteur = emulator.bench, Saboteur(rig, emulator, self._subscriber, self._plc)
        self._seeds = count(1000 * seed)  # those of the bench's batches
        self._peaks: list[Peak] = []

    def work_batch(self, name: str, aims: list[Aim]) -> None:
        with ThreadPoolExecutor(len(aims) or 1) as pool:

            def aim_at(phase: Phase, span_s: tuple[float, float]) -> list[Future[None]]:
                faults = [aim.fault for aim in aims if aim.phase is phase]
                return [pool.submit(self._strike, f, phase, span_s, Random(self._random.random())) for f in faults]

            # Faults between batches may still last when the PLC starts the next.
            struck = aim_at(Phase.IDLE, (time.time(), time.time() + 1))
            time.sleep(1.5)
            self._begin(name)
            peak = self._elute()
            for phase in list(Phase)[1:]:
                struck += aim_at(phase, peak.span_s(phase))
            time.sleep(max(peak.times_s[-1] - time.time(), 0))
            self._bench.fill(Cell.BLANK)
            for fault in struck:
                fault.result()
        self._end(by_hand=self._random.random() < 0.5)

    def _begin(self, name: str) -> None:
        self._plc.batch = name
        self._plc.step = Step.ELUTE
        until(lambda: self._is_open(name), f"batch {name} to start")

    def _end(self, by_hand: bool) -> None:
        """A kill can swallow a command, or only its reply."""
        until(lambda: not by_hand or self._ask("end") or self._is_open(None), "the batch to be ended")
        self._plc.step = Step.REGENERATE
        until(lambda: self._is_open(None, Step.REGENERATE), "the batch to end")

    def _is_open(self, name: str | None, step: Step | None = None) -> bool:
        reply = self._ask("status")
        return bool(reply and reply.status["batch"] == name and step in (None, reply.status["plant"]["step"]))

    def _ask(self, action: str, **details: str) -> Reply | None:
        """None unless it was done."""
        with suppress(InputError, OSError):
            reply = self._service.ask(action, **details)
            return reply if reply.ok else None
        return None

    def _elute(self) -> Peak:
        """Run the next batch whose peak is well clear of the level, from the foot of that peak."""
        bench, times_min = self._bench, np.arange(0, 200, 0.1)
        while True:
            elution = Elution(next(self._seeds), np.ones(1))
            g_l = np.array([elution.concentrations_g_l(time_min)[0] for time_min in times_min])
            played = g_l > EDGE_G_L
            if TOP_G_L[0] < g_l.max() < TOP_G_L[1]:
                break
            # Pass over it and flush it out, or a scan during the next filling could see it at that batch's time.
            bench.fill(Cell.ELUENT)
            bench.fill(Cell.BLANK)
        bench.fill(Cell.ELUENT, from_min=times_min[played][0])
        self._peaks.append(Peak(time.time() + (times_min[played] - bench.time_min) * 60 / SPEED, g_l[played]))
        return self._peaks[-1]

    def _strike(self, fault: Fault, phase: Phase, span_s: tuple[float, float], random: Random) -> None:
        """At a random moment of the span or, if that comes first, on the very message that makes the cut."""
        time.sleep(max(span_s[0] - time.time(), 0))
        due_s, since = random.uniform(*span_s), len(self._subscriber.messages)
        cut = {Phase.START: "start", Phase.STOP: "stop"}.get(phase)
        until(lambda: time.time() >= due_s or (cut and self._subscriber.heard("event", since, kind=cut)))
        self._saboteur.strike(fault, random)

    def conclude(self) -> Outcome:
        service, subscriber, saboteur = self._service, self._subscriber, self._saboteur
        journal, truth = service.state_dir / FILE_NAME, Truth(self._peaks)
        with suppress(AssertionError):  # the oracle says what never came
            until(lambda: not any(oracle.missing_events(journal, subscriber.heard("event"))))
        since = len(subscriber.messages)
        until(lambda: any(decision["seq"] for decision in subscriber.heard("decision", since)), "a last decision")
        service.stop()
        subscriber.wait("event", since, text="the service has stopped")
        decisions, readings, events = (subscriber.heard(topic) for topic in ("decision", "reading", "event"))
        verified = subprocess.run([ELUCUT, "batch", "verify", "-c", service.config], capture_output=True, text=True)
        sound = verified.returncode == 0 or (verified.returncode == INCOMPLETE and saboteur.killed_unrecorded)
        violations = [
            *oracle.wrong_decisions(decisions, readings, truth),
            *oracle.stale_decisions(subscriber.messages),
            *oracle.wrong_readings(readings, truth),
            *registers.wrong_registers(self._cycles, readings, truth),
            *registers.trusted_silence(self._cycles),
            *registers.unreported_valves(self._cycles, events),
            *oracle.lost_records(journal, saboteur.committed, events, decisions),
            *oracle.missing_events(journal, events),
            *([] if sound else [(Violation.VERIFY, verified.stdout + verified.stderr)]),
            *((Violation.INTERNAL, log) for log in saboteur.logs if "Traceback" in log),
        ]
        valid = [decision for decision in decisions if decision["valid"]]
        counts = {
            "batches": len(self._peaks),
            "batches that collected": len({decision["batch"] for decision in valid if decision["collect"]}),
            "batches that finished by themselves": len({d["batch"] for d in valid if d["state"] == "finished"}),
            "valid decisions judged": len(valid),
            "decisions marked as unrecorded": sum(decision["recorded"] is False for decision in decisions),
            "valid readings judged": sum(reading["valid"] for reading in readings),
            "valid Modbus reads judged": sum(map(registers.is_valid, self._cycles)),
            "stuck valves that had to raise an alarm": len(registers.stuck_valves(self._cycles)),
            "events journalled": len(oracle.journalled_events(journal)),
        }
        return Outcome([(s, truth.phase(s.time_s)) for s in saboteur.strikes], violations, Counter(counts))
