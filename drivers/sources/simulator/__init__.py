"""An imaginary plant: a resin column, and the photometer that watches it. Its constants are plausible, not measured."""

from drivers.sources.simulator.batches import AXIS_NM, simulate_batch, simulate_truth

__all__ = ["AXIS_NM", "simulate_batch", "simulate_truth"]
