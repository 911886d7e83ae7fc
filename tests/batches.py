"""Simulated batches, and models trained on them."""

from dataclasses import replace

import numpy as np
import pytest

from drivers.sources.simulator import simulate_batch
from models.training.options import Options
from models.training.train import train

BOTH = ("salviol_b", "total_solids")


def _batches(*seeds):
    """Simulated batches as one table, on every fourth pixel to keep the tests quick."""
    tables = [simulate_batch(seed) for seed in seeds]
    return replace(
        tables[0],
        axis=tables[0].axis[::4],
        absorbance=np.vstack([table.absorbance[:, ::4] for table in tables]),
        batch=tuple(name for table in tables for name in table.batch),
        sample=tuple(name for table in tables for name in table.sample),
        time_min=np.concatenate([table.time_min for table in tables]),
        references={name: np.concatenate([table.references[name] for table in tables]) for name in BOTH},
    )


@pytest.fixture(scope="session")
def batches():
    return _batches


@pytest.fixture(scope="session")
def three():
    return _batches(1, 2, 3)


@pytest.fixture(scope="session")
def unseen():
    return _batches(*range(11, 19))


@pytest.fixture(scope="session")
def default(three):
    return train(three, Options())


@pytest.fixture(scope="session")
def auto(three):
    return train(three, Options(targets=BOTH, method="auto", compare_paper=False))
