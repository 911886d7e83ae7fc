"""What has gone into the product tank.

The valve and the cell see the same liquid at different times, and either may be first. So the tally keeps the
points whose liquid has yet to reach the valve, and the openings whose liquid has yet to be read, both on the cell's
time, and adds up whatever is known from both sides.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

from models.cut.filter import Point

POINTS_IN_TRANSIT = 16


@dataclass(frozen=True, kw_only=True)
class Collected:
    collected_min: tuple[tuple[float, float | None], ...] = ()  # each opening of the valve, and its closing if any

    @property
    def start_min(self) -> float | None:
        return self.collected_min[0][0] if self.collected_min else None

    @property
    def stop_min(self) -> float | None:
        return self.collected_min[-1][1] if self.collected_min else None


@dataclass(frozen=True)
class Pool:
    minutes: float
    volume_l: float | None  # needs a flow rate
    mass: float | None  # litres times the product's unit: grams if that is g/L or mg/mL
    purity: float | None  # needs a model of total solids


@dataclass(frozen=True)
class Tally:
    seconds: float = 0.0
    product: float = 0.0  # concentration times seconds, as is `solids`
    solids: float = 0.0
    points: tuple[Point, ...] = ()
    switches_s: tuple[float, ...] = ()  # opened, closed, opened...

    @property
    def complete(self) -> bool:
        """The valve is closed, and all that went through it has been read."""
        return not self.switches_s

    def switch(self, collect: bool, cell_s: float) -> "Tally":
        is_open = len(self.switches_s) % 2 == 1
        return self if collect == is_open else replace(self, switches_s=(*self.switches_s, cell_s))

    def until(self, time_s: float) -> "Tally":
        """Without the points from `time_s` on, which must not have been settled."""
        return replace(self, points=tuple(point for point in self.points if point.time_s < time_s))

    def add(self, point: Point, settle_s: float) -> "Tally":
        """Take in a point, and settle the liquid up to `settle_s`, which has passed the valve and is read for good."""
        if self.complete and point.time_s <= settle_s:
            return Tally(self.seconds, self.product, self.solids, (point,))
        points = self.points
        if len(points) > 1 and points[-1].time_s - points[-2].time_s < (point.time_s - settle_s) / POINTS_IN_TRANSIT:
            points = points[:-1]
        points = (*points, point)
        passed = sum(old.time_s <= settle_s for old in points) - 1
        if passed < 1:
            return replace(self, points=points)
        settled_s = points[passed].time_s
        sums = self._sums(points[: passed + 1], settled_s)
        later = tuple(time_s for time_s in self.switches_s if time_s > settled_s)
        was_open = (len(self.switches_s) - len(later)) % 2 == 1
        return Tally(*sums, points[passed:], (settled_s, *later) if was_open else later)

    def totals(self, until_s: float) -> tuple[float, float, float]:
        """Seconds, product and solids. Liquid that has not been read yet counts as the last that was."""
        last = self.points[-1] if self.points else Point(until_s, 0.0, 0.0)
        return self._sums((*self.points, last._replace(time_s=max(until_s, last.time_s) + 1)), until_s)

    def _sums(self, points: tuple[Point, ...], until_s: float) -> tuple[float, float, float]:
        seconds, product, solids = self.seconds, self.product, self.solids
        for opened_s, closed_s in zip(self.switches_s[::2], (*self.switches_s[1::2], until_s), strict=False):
            closed_s = min(closed_s, until_s)
            seconds += max(closed_s - opened_s, 0)
            for old, new in pairwise(points):
                from_s, to_s = max(opened_s, old.time_s), min(closed_s, new.time_s)
                if to_s > from_s:
                    middle = ((from_s + to_s) / 2 - old.time_s) / (new.time_s - old.time_s)
                    product += (to_s - from_s) * (old.product + middle * (new.product - old.product))
                    solids += (to_s - from_s) * (old.solids + middle * (new.solids - old.solids))
        return seconds, product, solids


def purity(product: float, solids: float) -> float | None:
    """The two come from separate regressions, so their ratio can stray outside what is possible."""
    return min(max(product / solids, 0.0), 1.0) if solids > 0 else None
