"""The recipe that the demo's PLC runs."""

import time
from collections.abc import Callable
from math import inf

from models.signals import Step
from monitor.simulated_plc import FINISHED, Plc, Registers

CYCLE_S = 0.01
STEP_S = 0.7  # of each step but the elution
SLOW_ABOVE_G_L = 5.0


def run_two_batches(plc: Plc, goes_on: Callable[[], bool]) -> None:
    """It elutes until elucut says that the pool is complete. On the second peak it slows the pump to half."""

    def hold(seconds: float = inf, until: Callable[[Registers], bool] = lambda _: False) -> None:
        ends_s = time.monotonic() + seconds
        while goes_on() and time.monotonic() < ends_s and not ((read := plc.cycle()) and until(read)):
            time.sleep(CYCLE_S)

    hold(until=lambda read: read.valid == 1)
    for name, peak_flow_l_min in ("PLC-1", 2.0), ("PLC-2", 1.0):
        plc.batch, plc.flow_l_min = name, 2.0
        for plc.step in Step.LOAD, Step.RINSE:
            hold(STEP_S)
        plc.step = Step.ELUTE
        hold(until=lambda read: read.concentration > SLOW_ABOVE_G_L)
        plc.flow_l_min = peak_flow_l_min
        hold(until=lambda read: read.state == FINISHED)
        plc.step = Step.REGENERATE
        hold(STEP_S)
