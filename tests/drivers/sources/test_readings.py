"""From the simulator's files to a model, and from there to readings."""

import subprocess
import time
import tomllib
from contextlib import closing

import numpy as np
import pytest
from pydantic import TypeAdapter

from config.sources import SimulatorSettings, SourceSettings
from drivers.emulator import Cell
from drivers.sources.registry import open_source
from drivers.sources.simulator import simulate_batch, simulate_truth
from drivers.sources.source import Action
from models.inference.predict import read, read_table
from monitor.model_file import load_model
from tests.conftest import ELUCUT


@pytest.fixture(scope="module")
def simulated_model(elucut, trained, tmp_path_factory):
    def train(*options):
        folder = tmp_path_factory.mktemp("simulated")
        elucut("simulate", "-o", folder, *options)
        return load_model(trained(folder / "spectra.csv", "--labels", folder / "hplc.csv"))

    return train


@pytest.fixture(scope="module")
def model(simulated_model):
    return simulated_model()


@pytest.mark.parametrize("driver", ["ocean-obp", "ocean-rs232", "seabreeze"])
def test_a_model_of_simulated_files_reads_the_emulator_rightly(rig, model, driver):
    rig = rig(driver, SimulatorSettings(speed=5)).zero()
    for from_min in range(10, 150, 20):
        rig.bench.fill(Cell.ELUENT, from_min)
        reading = read(model, rig.scan().spectrum)
        assert reading.valid, reading.reason
        assert reading.product.value == pytest.approx(rig.bench.salviol_b, rel=0.06, abs=0.35)


def test_drift_biases_an_old_model_unseen_by_its_guard_until_it_is_retrained(model, simulated_model):
    batch, truth = simulate_batch(50, drift=0.2), simulate_truth(50)["salviol_b"]
    for reader, recovery in ((model, 0.8), (simulated_model("--seed", 20, "--drift", 0.2), 1)):
        readings = read_table(reader, batch)
        assert all(reading.valid for reading in readings)
        values = np.array([reading.product.value for reading in readings])
        assert values[truth > 1].sum() / truth[truth > 1].sum() == pytest.approx(recovery, abs=0.04)


def test_the_emulate_command_prints_settings_that_reach_it_and_obeys_typed_words(tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([ELUCUT, "emulate", tmp_path / "port", "--speed", "100"], text=True, **pipes) as emulator:

        def type_in(word, answer):
            print(word, file=emulator.stdin, flush=True)
            assert any(line.startswith(answer) for line in emulator.stderr)

        try:
            printed = tomllib.loads("".join(emulator.stdout.readline() for _ in range(4)))
            settings = TypeAdapter(SourceSettings).validate_python(printed["source"])
            with closing(open_source(settings, tmp_path, time.monotonic)) as source:
                for action in (Action.DARK, Action.BLANK):
                    type_in(action, f"cell: {action}")
                    assert source.perform(action).code == f"{action}_taken"
            type_in("elute", "S101")
        finally:
            emulator.terminate()
    assert emulator.returncode == 0
    assert not (tmp_path / "port").is_symlink()


def test_the_emulator_never_replaces_a_file(elucut, tmp_path):
    (tmp_path / "port").write_text("precious")
    assert "already there" in elucut("emulate", tmp_path / "port", code=2).stderr
    assert (tmp_path / "port").read_text() == "precious"
