"""Flow time: how long the liquid so far would have taken at the usual flow.

An elution is a function of volume, so on this clock a peak keeps its shape whatever the pump does, and so do the
forecast, the pipe from cell to valve and the pool's sums. Without a live flow it is the time that the pump has run.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

MARKS_KEPT = 16

Mark: TypeAlias = tuple[float, float]
"""One moment, as the time that the pump has run and as flow time."""


@dataclass(frozen=True)
class Pace:
    usual_l_min: float | None = None  # once a live flow has been told
    rate: float = 1.0  # the present flow over the usual
    marks: tuple[Mark, ...] = ()  # where the rate changed, since a result may come long after its sample

    def flow_s(self, running_s: float) -> float:
        return _convert(running_s, self.marks, 0, self.rate) if self.marks else running_s

    def running_s(self, flow_s: float) -> float:
        return _convert(flow_s, self.marks, 1, 1 / self.rate) if self.marks else flow_s

    def changed(self, running_s: float, usual_l_min: float | None, rate: float) -> "Pace":
        marks = self.marks
        if rate != self.rate and not (marks and marks[-1][0] >= running_s):
            marks = _thinned((*marks, (running_s, self.flow_s(running_s))))
        return Pace(usual_l_min, rate, marks)


def _convert(time_s: float, marks: tuple[Mark, ...], given: int, slope: float) -> float:
    """From one side of the marks to the other. Before the first, the two clocks are the same."""
    if time_s >= marks[-1][given]:
        return marks[-1][1 - given] + slope * (time_s - marks[-1][given])
    if time_s <= marks[0][given]:
        return time_s
    sides = np.transpose(marks)
    return float(np.interp(time_s, sides[given], sides[1 - given]))


def _thinned(marks: tuple[Mark, ...]) -> tuple[Mark, ...]:
    """Without the mark that matters least, which is a flow meter's jitter or else a change long past."""
    if len(marks) <= MARKS_KEPT:
        return marks

    def weight(number: int) -> float:
        before, (running_s, flow_s), after = marks[number - 1 : number + 2]
        return abs(flow_s - _convert(running_s, (before, after), 0, 1)) / (marks[-1][0] - running_s)

    least = min(range(1, len(marks) - 1), key=weight)
    return marks[:least] + marks[least + 1 :]
