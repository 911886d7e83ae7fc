"""What a plant can say of itself."""

from enum import StrEnum


class Step(StrEnum):
    """A PLC counts them from 0, in this order."""

    IDLE = "idle"
    LOAD = "load"
    RINSE = "rinse"
    ELUTE = "elute"
    REGENERATE = "regenerate"

    @property
    def ends_elution(self) -> bool:
        """Loading does too, so that a regeneration that was missed cannot join two batches."""
        return self in (Step.REGENERATE, Step.LOAD)


class Valve(StrEnum):
    """A PLC counts them from 0, in this order."""

    WASTE = "waste"
    PRODUCT = "product"
    MOVING = "moving"


class Signal(StrEnum):
    STEP = "step"
    PUMP = "pump"
    VALVE = "valve"
    HEARTBEAT = "plc_heartbeat"
    FLOW = "flow_l_min"
    BATCH = "batch"
