"""A PLC for the demo and the benchmarks. It knows only what docs/plc.md says, and runs that page's few lines."""

import logging
import struct
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from pymodbus import ModbusException
from pymodbus.client import ModbusTcpClient

from models.signals import Step, Valve

SILENCE_S = 3.0
FINISHED = 5  # a state code


class Registers(NamedTuple):
    heartbeat: int
    collect: int
    valid: int
    health: int
    state: int
    reason: int
    concentration: float
    next_cut_s: float


def read_registers(link: ModbusTcpClient) -> Registers:
    """Raises ModbusException or OSError if there is no such answer."""
    answer = link.read_input_registers(0, count=10)
    if answer.isError():
        raise ModbusException(f"the server answered {answer}")
    return Registers(*struct.unpack(">6H2f", struct.pack(">10H", *answer.registers)))


def connect(host: str, port: int, timeout_s: float = 1.0) -> ModbusTcpClient:
    """It connects when first used, and again after a failure."""
    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # a failure is raised as well
    return ModbusTcpClient(host, port=port, timeout=timeout_s, retries=0)


@dataclass
class Plc:
    """Set how the plant stands, and call `cycle` many times a second."""

    link: ModbusTcpClient
    step: Step = Step.IDLE
    pump: bool = True
    flow_l_min: float = 2.0
    batch: str = ""
    valve: Valve = Valve.WASTE
    is_silent: bool = False  # it goes on writing, as a gateway would, but its heartbeat stands
    is_stuck: bool = False

    _beat: int = field(default=0, init=False)
    _last: Registers | None = field(default=None, init=False)
    _changes: int = field(default=0, init=False)  # of elucut's heartbeat, since it was last silent
    _changed_s: float = field(default=0.0, init=False)

    def cycle(self) -> Registers | None:
        """Gives what it read, if elucut answered."""
        self._beat = (self._beat + (not self.is_silent)) % 32768
        values = list(Step).index(self.step), self.pump, list(Valve).index(self.valve), self._beat, self.flow_l_min
        block = struct.pack(">4Hf8x32s", *values, self.batch.encode())
        try:
            self.link.write_registers(100, struct.unpack(">26H", block))
            read = read_registers(self.link)
        except (ModbusException, OSError):
            self.link.close()
            read = None
        self._follow(read)
        return read

    def _follow(self, read: Registers | None) -> None:
        if read and self._last and read.heartbeat != self._last.heartbeat:
            self._changes, self._changed_s = self._changes + 1, time.monotonic()
        if time.monotonic() - self._changed_s > SILENCE_S:
            self._changes = 0
        self._last = read or self._last
        trusted = read is not None and self._changes >= 2 and read.valid == 1
        wanted = Valve.PRODUCT if read and trusted and read.collect and self.step is Step.ELUTE else Valve.WASTE
        if not self.is_stuck and self.valve is not wanted:
            self.valve = wanted if self.valve is Valve.MOVING else Valve.MOVING
