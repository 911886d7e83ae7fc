"""The `[source]` section: one shape for each driver."""

import re
from enum import StrEnum
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from config.fields import RelativePath, Section, SerialPort
from config.folder import FolderSettings

MAX_DRIFT = 0.9


class Mishap(StrEnum):
    """What can go wrong in the simulator."""

    BUBBLES = "bubbles"
    DRIFT = "drift"  # the baseline creeps up, as when the cell's windows foul
    FOREIGN = "foreign"
    FROZEN = "frozen"
    DEAD = "dead"
    WASH = "wash"  # regeneration strips what is left on the resin, product included
    BREAKTHROUGH = "breakthrough"  # feed leaves the column during loading
    SOLVENT = "solvent"  # in the cell, or water in place of a sample
    DILUTED = "diluted"  # twice over
    STRAY = "stray"  # samples from the top of another batch


class TimedMishap(Section):
    """Written as `bubbles:40-45`, in minutes from the start of each batch."""

    kind: Mishap
    from_min: float
    to_min: float

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        parts = re.fullmatch(r"(\w+):([\d.]+)-([\d.]+)", given.replace(" ", ""))
        if not parts:
            raise ValueError(f"write KIND:FROM-TO in minutes, such as bubbles:40-45; the kinds are {', '.join(Mishap)}")
        return dict(zip(("kind", "from_min", "to_min"), parts.groups(), strict=True))

    @model_validator(mode="after")
    def _ends_after_it_begins(self) -> Self:
        if self.to_min <= self.from_min:
            raise ValueError("a fault must end after it begins")
        return self


class PlaybackSettings(Section):
    """A source that keeps its own time, and starts and ends its own batches."""

    playback: ClassVar[bool] = True

    speed: float = Field(1.0, gt=0)


class SimulatorSettings(PlaybackSettings):
    driver: Literal["simulator"] = "simulator"
    seed: int = Field(101, ge=0)  # well clear of the batches that `elucut simulate` writes for training
    batches: int = Field(1, ge=0, le=10_000)  # that it starts by itself; with 0 it waits for an operator
    interval_s: float = Field(20.0, ge=0.1, le=1800)
    faults: tuple[TimedMishap, ...] = ()
    drift: float = Field(0.0, ge=0, le=MAX_DRIFT)
    drift_per_batch: float = Field(0.0, ge=0, le=MAX_DRIFT)

    def drift_in(self, batch_index: int) -> float:
        return min(self.drift + batch_index * self.drift_per_batch, MAX_DRIFT)


class ReplaySettings(PlaybackSettings):
    driver: Literal["replay"] = "replay"
    path: RelativePath
    labels: RelativePath | None = None  # the laboratory's table, if only that has the times


class InstrumentSettings(Section):
    playback: ClassVar[bool] = False

    interval_s: float = Field(5.0, ge=0.05, le=3600)
    integration_ms: float | None = Field(None, gt=0, le=60_000)  # None: found anew with each blank
    average: int = Field(10, ge=1, le=5000)
    light_switch: Literal["hand", "shutter", "lamp-line"] = "hand"


class SerialSettings(InstrumentSettings):
    port: SerialPort


class OceanObpSettings(SerialSettings):
    driver: Literal["ocean-obp"] = "ocean-obp"
    baud: Literal[9600, 19200, 38400, 57600, 115200] = 115200
    max_count: int = Field(16383, ge=255, le=65535)


class OceanRs232Settings(SerialSettings):
    driver: Literal["ocean-rs232"] = "ocean-rs232"
    baud: Literal[2400, 4800, 9600, 19200, 38400, 115200] = 115200
    max_count: int = Field(65535, ge=255, le=65535)
    average: int = Field(4, ge=1, le=5000)  # each scan takes 0.4 s to cross the line
    light_switch: Literal["hand", "lamp-line"] = "hand"


class SeabreezeSettings(InstrumentSettings):
    driver: Literal["seabreeze"] = "seabreeze"
    serial_number: str | None = None
    backend: Literal["cseabreeze", "pyseabreeze"] = "cseabreeze"
    port: SerialPort | None = None  # an STS on a serial line, or the emulator, through the maker's library


OceanSettings = OceanObpSettings | OceanRs232Settings | SeabreezeSettings
SourceSettings = Annotated[
    SimulatorSettings | ReplaySettings | FolderSettings | OceanSettings,
    Field(discriminator="driver"),
]
