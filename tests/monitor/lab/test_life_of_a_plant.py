"""An at-line plant from its first day to its second model, driven only by commands and by files in a folder."""

import json

import numpy as np

from drivers.sources.simulator import simulate_batch
from tests.monitor.lab.conftest import run_here
from tests.plant import Service, until

LEVEL = 3.0
WORN_DILUTOR = 0.25  # of the response lost
GRABS = (6, 8, 10)  # the samples of a routine batch that go to the laboratory
SAMPLE_EVERY_S = 450
# Hours must pass in seconds, so the service's steady clock gains a second for each byte of a file.
FAST_FORWARD = """
from pathlib import Path
from monitor.service.clock import SteadyClock

real_s = SteadyClock.now_s
SteadyClock.now_s = lambda clock: real_s(clock) + Path(__file__).with_name("skipped").stat().st_size
"""


class Plant:
    def __init__(self, elucut, folder):
        self.elucut, self.folder, self.exports = elucut, folder, folder / "exports"
        self.service = Service(
            folder,
            mode="record",
            cut=None,
            optics={"sampling": "at-line", "path_mm": 10, "dilution": 200},
            source={"driver": "folder", "path": "exports", "interval_s": SAMPLE_EVERY_S, "settle_s": 0.01},
        )
        self.exports.mkdir()
        (folder / "sitecustomize.py").write_text(FAST_FORWARD)
        self.skip(0)

    def start(self):
        self.service.start(PYTHONPATH=str(self.folder))

    def skip(self, seconds):
        with (self.folder / "skipped").open("ab") as skipped:
            skipped.write(bytes(seconds))

    def command(self, *words):
        if words[0] == "ctl":  # there are dozens of these, and a process takes longer to start than they to run
            return run_here(self.folder, *words).stdout
        return self.elucut(*words, cwd=self.folder).stdout

    def run_batch(self, name, seed, drift=0.0, grabs=()):
        """Gives each sample's id and HPLC value, and whether the service said to collect once it had seen it."""
        batch, samples = simulate_batch(seed, SAMPLE_EVERY_S, drift=drift), []
        self.command("ctl", "start", name)
        for row in range(len(batch)):
            self.skip(SAMPLE_EVERY_S)
            sample = self.command("ctl", "sample").split()[-1] if row in grabs else f"{name}-vial{row}"
            draft = self.folder / "draft"
            np.savetxt(draft, np.c_[batch.axis, batch.absorbance[row]], "%g", ",", header="nm,Abs", comments="")
            draft.rename(self.exports / f"{sample}.csv")
            until(lambda sample=sample: self.service.status()["reading"]["sample"] == sample, f"the scan of {sample}")
            samples.append((sample, batch.references["salviol_b"][row], self.service.status()["collect"]))
        self.command("ctl", "end")
        return samples

    def analyse(self, samples):
        rows = "".join(f"{sample},{value}\n" for sample, value, _ in samples)
        (self.folder / "hplc.csv").write_text(f"Sample ID,Salviol B (g/L)\n{rows}")
        return self.command("batch", "import", "hplc.csv")

    def wait_for_alarm(self, active):
        until(lambda: ("retrain" in self.service.alarms()) == active, "the retrain alarm")


def product_poured_away(samples):
    return sum(value for _, value, collected in samples if value > LEVEL and not collected)


def test_a_plant_records_trains_drifts_retrains_and_cuts_better(elucut, tmp_path, cleanup):
    plant = Plant(elucut, tmp_path)
    service = plant.service
    cleanup.callback(service.kill)

    plant.start()
    first = [sample for seed in (1, 2, 3) for sample in plant.run_batch(f"R{seed}", seed)]
    assert not any(collected for _, _, collected in first)
    assert f"{len(first)} new" in plant.analyse(first)
    plant.command("train", "elucut.toml", "-o", "first.json")
    service.stop()

    service.configure(mode="control", model="first.json", cut={"start": LEVEL, "stop": LEVEL})
    plant.start()  # it would refuse a model that had not inherited the optical set-up
    old_model = service.status()["model"]
    healthy = plant.run_batch("B4", 4, grabs=GRABS)
    assert "no sustained bias" in plant.analyse(healthy[row] for row in GRABS)

    worn = []
    for seed in (5, 6, 7):
        assert "retrain" not in service.alarms()
        worn.append(plant.run_batch(f"B{seed}", seed, WORN_DILUTOR, GRABS))
        verdict = plant.analyse(worn[-1][row] for row in GRABS)
    assert "needs retraining: salviol_b has read low" in verdict
    plant.wait_for_alarm(active=True)
    assert "needs retraining" in plant.command("batch", "agreement", "-o", "agreement.html")

    plant.analyse(sample for batch in worn for sample in batch)  # the vials were kept
    plant.command("train", "elucut.toml", "--last", 3, "--test-batch", "B7", "-o", "second.json")
    comparison = json.loads(plant.command("compare", "current", "second.json", "elucut.toml", "--json"))
    assert comparison["old"] == {"model": old_model, "trained_on": ["R1", "R2", "R3"]}
    assert comparison["new"]["trained_on"] == ["B5", "B6"]
    unseen = comparison["batches"][-1]
    assert unseen["new"]["rmse"] < unseen["old"]["rmse"] / 3
    assert unseen["new"]["label_yield"] > unseen["old"]["label_yield"]

    plant.command("ctl", "load-model", "second.json")
    plant.wait_for_alarm(active=False)
    better = plant.run_batch("B8", 8, WORN_DILUTOR)
    assert "no sustained bias" in plant.analyse(better)
    assert product_poured_away(better) < min(map(product_poured_away, worn))
    hindsight = json.loads(plant.command("compare", "previous", "current", "elucut.toml", "--last", 1, "--json"))
    assert hindsight["better"] == "new"

    assert old_model in plant.command("ctl", "load-model", "previous")
    plant.wait_for_alarm(active=True)
    listed = json.loads(plant.command("batch", "list", "--json"))
    assert [batch["model"] for batch in listed] == [None] * 3 + [old_model] * 4 + [comparison["new"]["model"]]
    assert plant.command("batch", "verify").startswith("ok")
    service.stop()
