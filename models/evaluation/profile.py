"""The laboratory's results along one batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.spectrum import Floats


@dataclass(frozen=True, eq=False)
class Profile:
    """The laboratory's values through one batch, joined by straight lines."""

    time_min: Floats
    values: Floats

    def area(self, from_min: float, to_min: float) -> float:
        inside = self.time_min[(self.time_min > from_min) & (self.time_min < to_min)]
        times = np.r_[from_min, inside, to_min]
        return float(np.trapezoid(np.interp(times, self.time_min, self.values), times))

    def spacing_min(self, time_min: float) -> float:
        """Between the results to either side of a moment: a straight line tells nothing finer."""
        return float(np.diff(self.time_min)[np.searchsorted(self.time_min[1:-1], time_min)])

    def covers(self, spans: Sequence[tuple[float, float]]) -> bool:
        return all(self.time_min[0] <= opened and closed <= self.time_min[-1] for opened, closed in spans)

    def crossing_min(self, level: float, side: int, peak: int) -> float | None:
        """Where the values fall under `level`, walking back (-1) or on (1) from the row `peak`."""
        times, values = self.time_min[peak::side], self.values[peak::side]
        under = int(np.argmax(values < level))
        return float(np.interp(level, values[[under, under - 1]], times[[under, under - 1]])) if under else None

    def peak(self, level: float) -> int:
        """The top of the stretch above `level` that holds the most product, which a tall, narrow wash does not."""
        stretch = np.cumsum(self.values < level)
        held = np.where(self.values < level, 0, self.values * np.gradient(self.time_min))
        return int(np.argmax(np.where(stretch == np.bincount(stretch, held).argmax(), self.values, -np.inf)))


def profile(time_min: Floats, values: Floats) -> Profile | None:
    """Put values in order of time, without the missing ones and with replicates averaged."""
    known = np.isfinite(time_min) & np.isfinite(values)
    times, group = np.unique(time_min[known], return_inverse=True)
    return Profile(times, np.bincount(group, values[known]) / np.bincount(group)) if len(times) > 1 else None


def share_of_scans(time_min: Floats, spans_min: Sequence[tuple[float, float]]) -> Floats:
    """How much each scan, in order of time, counts in the mean over some spans, or in the value at one moment."""
    lengths = np.ptp(spans_min, axis=1)
    shares, steps = np.zeros(len(time_min) + 1), 4 * len(time_min)
    for (from_min, to_min), weight in zip(spans_min, lengths / lengths.sum() if lengths.any() else [1.0], strict=True):
        moments = from_min + (to_min - from_min) * (np.arange(steps) + 0.5) / steps
        onward, before = np.modf(np.interp(moments, time_min, np.arange(len(time_min))))
        for neighbour, share in (before, 1 - onward), (before + 1, onward):
            shares += np.bincount(neighbour.astype(int), share, len(shares)) * weight / steps
    return shares[:-1]
