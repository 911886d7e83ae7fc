"""A 20-step stepwise path over 1024 wavelengths, beside abess's path of the same sizes."""

from functools import partial
from pathlib import Path

import numpy as np
from abess import LinearRegression

from benchmarks.harness import Row, seconds
from drivers.sources.simulator.batches import simulate_batch
from models.spectrum import Floats
from models.training.selection import stepwise

STEPS = 20


def ours(x: Floats, y: Floats) -> None:
    # Limits that never stop the path early, so that both sides do all twenty steps.
    path = stepwise(x, y, p_enter=1, p_remove=1, max_steps=STEPS)
    assert len(path.steps) == STEPS


def peer(x: Floats, y: Floats) -> None:
    LinearRegression(support_size=list(range(1, STEPS + 1))).fit(x, y)


def run(data: Path | None) -> list[Row]:
    batches = [simulate_batch(seed, interval_s=60) for seed in range(54)]
    spectra = np.vstack([batch.absorbance for batch in batches])
    values = np.concatenate([batch.references["salviol_b"] for batch in batches])
    rows = []
    for count in 80, 800, 8000:
        chosen = np.random.default_rng(0).choice(len(values), count, replace=False)
        ours_ms, peer_ms = (1000 * seconds(partial(side, spectra[chosen], values[chosen])) for side in (ours, peer))
        rows.append(Row(f"Stepwise path, {count} rows", ours_ms, "ms", peer_ms, "abess", "4 times faster"))
    return rows
