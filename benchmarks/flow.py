"""Cuts and the pool's mass when the flow changes at the top of the peak, with the valve 4 L behind the cell.

A recorded run is a function of volume, so at another flow the instrument sees the same scans, but more or fewer of
them. The rival is the same rules without the flow signal.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.cuts import read_runs, reference_files, simulated_files
from benchmarks.harness import Row
from models.cut import Arm, CutRules, Observe, Signals
from models.evaluation.replay import Script, replay_script
from models.evaluation.scoring import Run

USUAL_L_MIN, DELAY_L = 2.0, 4.0
RULES = CutRules(start=1.0, stop=1.0, delay_l=DELAY_L, flow_l_min=USUAL_L_MIN)
FLOWS = {"steady": 1.0, "halved": 0.5, "doubled": 2.0}
STRIDES = {"a scan in 40 s": 2, "a sample in 280 s": 14}  # of the recorded scans, 20 s apart
CLEAN_RUNS = 4


def run(data: Path | None) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        spectra, labels, online = reference_files(data / "column", folder) if data else simulated_files(folder)
        runs = read_runs(folder, spectra, labels, online[:CLEAN_RUNS], "auto")
    return [row for pace, stride in STRIDES.items() for row in _rows(runs, pace, stride)]


def _rows(runs: list[Run], pace: str, stride: int) -> Iterator[Row]:
    def all_errors(rate: float, is_told: bool) -> np.ndarray:
        return np.array([errors(one, stride, first, rate, is_told) for one in runs for first in range(stride)])

    steady = all_errors(1.0, True)
    figures = {  # each with its unit and its target
        "mean error of the stop": (lambda found: abs(found[:, 1]).mean(), "L", "1.5 times the steady one"),
        "worst error of the mass": (lambda found: abs(found[:, 2]).max(), "%", "3"),
        "of that, beyond the model's own": (lambda found: abs(found - steady)[:, 2].max(), "%", ""),
    }
    for flow, rate in FLOWS.items():
        ours, theirs = all_errors(rate, True), all_errors(rate, False)
        for name, (figure, unit, target) in figures.items():
            yield Row(f"{pace}, {flow}: {name}", figure(ours), unit, figure(theirs), "without the signal", target)


def errors(one: Run, stride: int, first: int, rate: float, is_told: bool) -> tuple[float, float, float]:
    """Of the start and the stop in litres, and of the pool's mass in per cent. `rate` holds from the top on."""
    truth, peak = one.product, one.product.peak(RULES.start)
    top = int(np.argmax([reading.product.value for reading in one.readings]))
    before = range(first, top, stride)
    top_min = one.time_min[before[-1]]
    rows = [*before, *range(before[-1], len(one.time_min), round(stride * rate))[1:]]

    def clock_s(row: int) -> float:
        return 60 * min(one.time_min[row], top_min) + 60 * max(one.time_min[row] - top_min, 0) / rate

    def in_cell_min(clock_min: float) -> float:
        """When, at the usual flow, the liquid that is at the valve then would have passed the cell."""
        return min(clock_min, top_min) + max(clock_min - top_min, 0) * rate - DELAY_L / USUAL_L_MIN

    told = [(None, Signals(60 * top_min, flow_l_min=rate * USUAL_L_MIN))] if is_told else []
    scans = [(row, Observe(clock_s(row), one.readings[row])) for row in rows]
    arm = Arm(clock_s(first), one.batch, clock_s(first + stride) - clock_s(first))
    script: Script = [(None, arm), *scans[: len(before)], *told, *scans[len(before) :]]
    outcome = replay_script(RULES, one.batch, script, one.readings)
    opened_min, closed_min = in_cell_min(outcome.start_min), in_cell_min(outcome.stop_min)
    return (
        USUAL_L_MIN * (opened_min - truth.crossing_min(RULES.start, -1, peak)),
        USUAL_L_MIN * (closed_min - truth.crossing_min(RULES.stop, 1, peak)),
        100 * (outcome.pool.mass / (USUAL_L_MIN * truth.area(opened_min, closed_min)) - 1),
    )
