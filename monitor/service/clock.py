"""A steady clock that carries on across restarts, and which no step of the wall clock can move."""

import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from monitor.journal.checkpoint import Moment

AGREEMENT_S = 2.0  # two clocks that measure a gap this nearly alike are both right


@cache
def _boot() -> str:
    """Empty where the system does not name its boots, as on Windows."""
    identity = Path("/proc/sys/kernel/random/boot_id")
    return identity.read_text("ascii").strip() if identity.exists() else ""


@dataclass(frozen=True)
class SteadyClock:
    offset_s: float = 0.0  # from the machine's uptime

    def now_s(self) -> float:
        return time.monotonic() + self.offset_s

    def moment(self) -> Moment:
        return Moment(steady_s=self.now_s(), boot=_boot(), uptime_s=time.monotonic(), wall_s=time.time())


def carry_on(last: Moment, now: Moment) -> tuple[float, bool]:
    """The offset from uptime to steady time that counts the gap since `last`, and whether that gap is known.

    Within one boot the uptime measures it. Across a reboot only the wall clock can, and one that claims less than
    the machine has been up for is wrong.
    """
    if _is_same_boot(last, now):
        return last.steady_s - last.uptime_s, True
    gap_s = now.wall_s - last.wall_s
    return last.steady_s + max(gap_s, now.uptime_s) - now.uptime_s, gap_s >= now.uptime_s


def _is_same_boot(last: Moment, now: Moment) -> bool:
    """Boots without a name are told apart by the uptime, which begins anew while the wall clock goes on."""
    if now.boot:
        return now.boot == last.boot
    up_for_s = now.uptime_s - last.uptime_s
    return up_for_s >= 0 and abs(now.wall_s - last.wall_s - up_for_s) < AGREEMENT_S
