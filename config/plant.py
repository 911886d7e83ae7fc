"""The sections that wire the service to a plant: `[modbus]`, `[opcua]` and `[signals]`."""

from ipaddress import IPv4Network, IPv6Network
from typing import Literal

from pydantic import Field, IPvAnyNetwork

from config.fields import HOST, Section
from models.signals import Signal


class ServerSettings(Section):
    host: str = Field("127.0.0.1", pattern=HOST, max_length=253)
    rehearsal: bool = False  # whether a rehearsal may command the valve


class ModbusSettings(ServerSettings):
    port: int = Field(5020, ge=1, le=65535)
    writers: tuple[IPvAnyNetwork, ...] = (IPv4Network("127.0.0.1"), IPv6Network("::1"))


class SignalSettings(Section):
    route: Literal["modbus", "opcua", "mqtt"]
    wired: tuple[Signal, ...] | None = None  # None: the step, and each other signal once it has been heard
    timeout_s: float = Field(10.0, ge=0.5, le=600)  # of the PLC's heartbeat
    valve_travel_s: float = Field(10.0, gt=0, le=600)

    @property
    def has_step(self) -> bool:
        return self.wired is None or Signal.STEP in self.wired
