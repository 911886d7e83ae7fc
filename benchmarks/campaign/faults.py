"""What can be done to a running rig. Each fault strikes, lasts a while, and is mended."""

import resource
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from math import inf
from random import Random

from benchmarks.rig import Rig
from drivers.emulator import Emulator, Glitch
from monitor.journal.store import opened
from monitor.simulated_plc import Plc
from tests.plant import Subscriber, until

PAST_KEEPALIVE_S = 12.0  # by then both ends of a frozen connection have given it up
PAST_GRACE_S = 5.0
CATCHING_UP_S = 1.5


class Fault(StrEnum):
    KILL = "kill -9"
    BROKER_RESTART = "broker restarted"
    BROKER_FREEZE = "broker frozen"
    CABLE = "cable pulled"
    GARBAGE = "garbage on the line"
    DISK_FULL = "disk full"
    FROZEN_LOOP = "loop frozen"
    SILENT_PLC = "PLC silent"
    STUCK_VALVE = "valve stuck"


@dataclass(frozen=True)
class Strike:
    fault: Fault
    time_s: float
    overlaps: bool


class Saboteur:
    """Call `strike` from a thread for each fault. Two faults of one part take turns, and all others may overlap."""

    def __init__(self, rig: Rig, emulator: Emulator, subscriber: Subscriber, plc: Plc) -> None:
        self.strikes: list[Strike] = []
        self.committed: dict[int, bytes] = {}  # the hash of each record that was the journal's last before a kill
        self.logs: list[str] = []
        self.killed_unrecorded = False  # so that the journal is right to call itself incomplete
        self._disk_full_until_s = 0.0
        self._rig, self._emulator, self._subscriber, self._plc = rig, emulator, subscriber, plc
        self._lasting: list[Fault] = []
        broker = threading.Lock()
        self._process = threading.Lock()
        self._ways = {
            Fault.KILL: (self._process, self._killed),
            Fault.BROKER_RESTART: (broker, self._broker_stopped),
            Fault.BROKER_FREEZE: (broker, self._broker_frozen),
            Fault.CABLE: (threading.Lock(), self._unplugged),
            Fault.GARBAGE: (threading.Lock(), self._garbled),
            Fault.DISK_FULL: (threading.Lock(), self._disk_full),
            Fault.FROZEN_LOOP: (self._process, self._loop_frozen),
            Fault.SILENT_PLC: (threading.Lock(), partial(self._at_plc, "is_silent")),
            Fault.STUCK_VALVE: (threading.Lock(), partial(self._at_plc, "is_stuck")),
        }

    def strike(self, fault: Fault, random: Random) -> None:
        part, faulty = self._ways[fault]
        with part, faulty(random) as lasts_s:
            self.strikes.append(Strike(fault, time.time(), bool(self._lasting)))
            self._lasting.append(fault)
            time.sleep(lasts_s)
        self._lasting.remove(fault)

    @contextmanager
    def _killed(self, random: Random) -> Iterator[float]:
        service = self._rig.service
        assert service.process.poll() is None, f"the service died by itself: {service.log.read_text()}"
        with opened(service.state_dir) as db:
            self.committed.update(db.execute("SELECT number, hash FROM head"))
        service.kill()
        self.killed_unrecorded |= time.time() < self._disk_full_until_s + CATCHING_UP_S
        self.logs.append(service.log.read_text())
        yield _brief_or(PAST_GRACE_S, random) / 2
        until(lambda: not self._subscriber.heard("decision")[-1]["valid"], "the will to replace a dead one's decision")
        service.start()

    @contextmanager
    def _broker_stopped(self, random: Random) -> Iterator[float]:
        self._rig.broker.stop()
        yield _brief_or(PAST_GRACE_S, random)
        self._rig.broker.start()

    @contextmanager
    def _broker_frozen(self, random: Random) -> Iterator[float]:
        self._rig.broker.freeze()
        yield 1 + _brief_or(PAST_KEEPALIVE_S, random)
        self._rig.broker.thaw()

    @contextmanager
    def _unplugged(self, random: Random) -> Iterator[float]:
        self._emulator.unplug()
        if random.random() < 0.5:  # the same cable may carry the power
            self._emulator.power_cycle()
        yield _brief_or(PAST_GRACE_S, random)
        self._emulator.plug()

    @contextmanager
    def _garbled(self, random: Random) -> Iterator[float]:
        self._emulator.glitches.extend(random.choices(list(Glitch), k=random.randint(1, 3)))
        yield 0.0
        until(lambda: not self._emulator.glitches, "the service to read the spoilt spectra")

    @contextmanager
    def _disk_full(self, random: Random) -> Iterator[float]:
        """No file takes another byte, the log included, until a restart. Unlike a tmpfs, this needs no root."""
        self._disk_full_until_s = inf
        self._limit_files(0)
        yield 1 + _brief_or(PAST_GRACE_S, random)
        self._limit_files(resource.RLIM_INFINITY)
        self._disk_full_until_s = time.time()

    @contextmanager
    def _loop_frozen(self, random: Random) -> Iterator[float]:
        with self._rig.service.frozen_loop():
            yield 2 + _brief_or(PAST_GRACE_S, random)

    @contextmanager
    def _at_plc(self, fault: str, random: Random) -> Iterator[float]:
        setattr(self._plc, fault, True)
        yield 3 + _brief_or(PAST_GRACE_S, random)
        setattr(self._plc, fault, False)

    def _limit_files(self, size: int) -> None:
        with self._process:
            resource.prlimit(self._rig.service.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def _brief_or(long_s: float, random: Random) -> float:
    return long_s if random.random() < 0.25 else random.uniform(0, 2)
