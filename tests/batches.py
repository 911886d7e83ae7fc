"""Simulated batches, and models trained on them."""

import pytest

from drivers.sources.simulator import simulate_batch
from models.rows import stacked
from models.spectrum import Study
from models.training.options import Options
from models.training.train import train

BOTH = ("salviol_b", "total_solids")


def _batches(*seeds):
    """Simulated batches as one table, on every fourth pixel to keep the tests quick."""
    table = stacked([simulate_batch(seed) for seed in seeds])
    return table.on_axis(table.axis[::4])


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
    return train(Study(three), Options())


@pytest.fixture(scope="session")
def auto(three):
    return train(Study(three), Options(targets=BOTH, method="auto", compare_paper=False))
