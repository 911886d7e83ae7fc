"""A real service on a real folder, used as people use one. A sample comes each second or so."""

import json
import os
import time

import numpy as np
import pytest
from pytest import approx

from drivers.sources.simulator import simulate_batch
from tests.plant import until

BASELINE, FRONT, TOP = (35, 40, 45), (50, 55, 60), (65, 70, 75)


class Bench:
    heading = ""

    def __init__(self, service, folder):
        self.service, self.folder, self._saved = service, folder, 0
        self._batch = simulate_batch(13, 60, ["wash:135-155"])

    def save(self, name, minute, times=1.0, age_s=0.0):
        self._saved += 1
        spectrum = times * self._batch.absorbance[minute] + 1e-5 * self._saved
        draft = self.folder.with_name("draft")
        np.savetxt(draft, np.c_[self._batch.axis, spectrum], "%.6f", ",", header=f"{self.heading}nm,Abs", comments="")
        os.utime(draft, (time.time() - age_s,) * 2)
        draft.rename(self.folder / f"{name}.csv")

    def scan(self, name, minute, times=1.0):
        """Save an export, and wait until the service has it."""
        before = self.scans
        self.save(name, minute, times)
        until(lambda: self.scans > before, name)
        return self.service.status()

    def elute(self, *minutes, prefix=""):
        return [self.scan(f"{prefix}S{minute}", minute) for minute in minutes][-1]

    @property
    def scans(self):
        lines = self.service.get("metrics").splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith("elucut_scans_total"))


@pytest.fixture
def bench(service, tmp_path):
    def make(pattern="*", **settings):
        (tmp_path / "exports").mkdir()
        source = {"driver": "folder", "path": tmp_path / "exports", "pattern": pattern}
        running = service(source=source | {"interval_s": 0.3, "settle_s": 0.2}, **settings).start()
        return Bench(running, tmp_path / "exports")

    return make


def test_a_slip_is_scanned_again_and_every_later_use_takes_the_new_scan(bench, elucut, simulated, tmp_path):
    plant = bench()
    service = plant.service
    service.do("start", batch="B1")
    assert plant.elute(*BASELINE, *FRONT, *TOP)["collect"]
    assert plant.scan("S80", 80, times=0)["collect"]
    until(lambda: "odd_sample" in service.alarms())
    assert plant.scan("s80 rescan", 80)["reading"]["value"] > 3
    assert plant.scan("S75", 75)["reading"]["sample"] == "S80"
    service.do("pause")
    service.do("resume")
    plant.elute(*range(85, 130, 5))
    service.wait(state="finished")
    service.do("end")

    def run(*words):
        return elucut(*words, cwd=service.config.parent).stdout

    (tmp_path / "hplc.csv").write_text("sample,salviol_b\nS80,5\n")
    run("batch", "import", tmp_path / "hplc.csv")
    header, row = run("batch", "export", "--rows", "labelled").splitlines()
    assert float(row.split(",")[header.split(",").index("286.22")]) > 0.1
    assert run("batch", "verify").startswith("ok")
    (served,), (replayed,) = (
        json.loads(run(*words, "--json"))
        for words in (("batch", "list"), ("replay", simulated / "model.json", service.config))
    )
    keys = "start_min", "stop_min", "pool_minutes", "pool_purity"
    assert [replayed[key] for key in keys] == approx([served[key] for key in keys])
    assert len(replayed["collected_min"]) == 2
    compared = json.loads(run("compare", "current", simulated / "model.json", service.config, "--json"))
    assert compared["batches"][0]["new"]["collected_min"] == replayed["collected_min"]


def test_a_sample_is_rejected_on_any_route_also_after_a_restart(bench, elucut, broker_port, subscribe, tmp_path):
    listener, plant = subscribe(broker_port), bench(mqtt={"port": broker_port, "commands": True})
    service = plant.service
    service.do("start", batch="B1")
    assert "no sample has a name" in str(service.ask("reject", reason="early").reason)
    assert plant.elute(70, 71)["collect"]
    service.kill()
    service.start()
    assert "needs a reason" in str(service.ask("reject").reason)
    assert "the latest are S71, S70" in str(service.ask("reject", sample="S7", reason="wrong vial").reason)
    assert "S71" in elucut("ctl", "reject", "--reason", "wrong vial", "--config", service.config).stdout
    assert listener.command("reject", sample="s70", reason="that too")["ok"]
    status = service.status()
    assert (status["collect"], status["state"], status["reading"]["value"]) == (False, "armed", None)
    (tmp_path / "hplc.csv").write_text("sample,salviol_b\nS70,5\n")
    assert "no sound scan" in elucut("batch", "import", tmp_path / "hplc.csv", "--config", service.config).stderr
    assert elucut("batch", "verify", "--config", service.config).stdout.startswith("ok")


def test_a_sample_is_rejected_while_only_recording(bench, elucut):
    plant = bench(mode="record", model=None, cut=None)
    plant.service.do("start", batch="B1")
    plant.elute(60, 65)
    plant.service.do("reject", reason="spilt")
    _, kept, rejected = elucut("batch", "export", "--config", plant.service.config).stdout.splitlines()
    assert not kept.endswith(",") and rejected.endswith(",,")


def test_samples_of_other_batches_and_columns_decide_nothing_and_a_misnamed_file_is_named(bench):
    plant = bench("{column}-{batch}_{sample}.csv")
    service = plant.service
    plant.elute(*TOP, prefix="c2-B9_")
    service.do("start", batch="27_01")
    status = plant.elute(76, 77, 78, prefix="c1-27_02_")
    assert (status["state"], status["reading"]["value"], service.alarms()) == ("armed", None, set())
    plant.save("S79", 79)
    until(lambda: service.alarms() == {"misnamed_file"})
    status = plant.elute(80, 81, prefix="C1-27_01_")
    assert (status["collect"], status["reading"]["sample"], status["reading"]["mixture"]) == (True, "S81", "top")


def test_an_overtaken_result_is_not_the_current_reading(bench):
    plant = bench()
    plant.service.do("start")
    plant.elute(*BASELINE)
    before = plant.scans
    plant.save("late", 70, age_s=0.7)
    until(lambda: plant.scans > before)
    assert plant.service.status()["reading"]["sample"] == "S45"


def test_a_backlog_flashes_no_collect_on_the_broker(bench, broker_port, subscribe):
    listener, plant = subscribe(broker_port), bench(mqtt={"port": broker_port})
    plant.service.do("start")
    plant.elute(*BASELINE)
    plant.service.kill()
    minutes, killed_s = range(50, 130, 5), time.time()
    until(lambda: time.time() - killed_s > 0.2 * len(minutes) + 0.2, "the time in which these were drawn")
    for number, minute in enumerate(minutes):
        plant.save(f"S{minute}", minute, age_s=time.time() - killed_s - 0.2 * (number + 1))
    plant.service.start()
    listener.wait("decision", state="finished")
    assert not listener.heard("decision", collect=True) and not listener.heard("event", kind="start")


def test_product_with_no_batch_raises_a_high_alarm_and_the_wash_does_not(bench):
    plant = bench()
    plant.elute(*range(135, 156, 2))
    assert plant.service.status()["alarms"] == []
    plant.elute(*BASELINE, *FRONT, *TOP)
    (alarm,) = until(lambda: plant.service.status()["alarms"])
    assert (alarm["name"], alarm["severity"]) == ("product_to_waste", "high")
