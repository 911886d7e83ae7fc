from dataclasses import replace

import pytest

from config.settings import load_settings
from monitor.embedded_broker import free_port
from tests.conftest import ROOT
from tests.plant import until


@pytest.mark.parametrize(
    ("optics", "cause"),
    [({"sampling": "at-line", "path_mm": 10, "dilution": 200}, "diluted 1:200"), (None, "no [optics]")],
)
def test_another_optical_set_up_is_refused(elucut, idle, optics, cause):
    assert cause in elucut("run", "--config", idle(optics=optics).config, code=2).stderr


def test_a_published_example_may_not_cut(elucut, service):
    (example,) = (ROOT / "config/examples").glob("*.json")
    config = service(model=example, optics=None, source={"driver": "simulator"}).config
    assert "may not cut" in elucut("run", "--config", config, code=2).stderr


def test_check_passes_a_sound_installation_whether_or_not_it_runs(elucut, live, broker_port, subscribe):
    service = live(mqtt={"port": broker_port}).service
    assert "running service" in elucut("check", "--config", service.config).stdout
    service.stop()
    listener = subscribe(broker_port)
    assert "covers the model's" in elucut("check", "--config", service.config).stdout
    assert not listener.heard("decision", valid=True)


def test_check_says_everything_that_needs_fixing_and_changes_nothing(elucut, service, tmp_path):
    source = {"driver": "ocean-obp", "port": tmp_path / "absent"}
    broken = service(model="absent.json", source=source, mqtt={"port": free_port()}, alarms={"disk_free_mb": 1e12})
    lines = elucut("check", "--config", broken.config, code=1).stdout.splitlines()
    assert {line.split()[1] for line in lines if line.startswith("FIX")} == {"model", "source", "broker", "state"}
    assert not broken.state_dir.exists()


def test_a_replaced_spectrometer_commands_nothing_until_the_model_is_adapted(elucut, live, simulated, tmp_path):
    plant = live()
    service, bench = plant.service, plant.emulator.bench
    service.stop()
    bench.detector = replace(bench.detector, serial_number="EMULATED-2")
    service.start()
    until(lambda: "model_misfit" in service.alarms(), "the alarm")
    service.do("dark")
    service.do("blank")
    assert "the spectrometer is EMULATED-2" in str(service.ask("start", batch="B1").reason)

    bridge = simulated / "online.csv", "--labels", simulated / "online_truth.csv", "--instrument", "EMULATED-2"
    elucut("adapt", load_settings(service.config).model, *bridge, "-o", tmp_path / "new.json")
    service.do("load-model", model=str(tmp_path / "new.json"))
    plant.collect()
    service.do("end")
    assert elucut("batch", "verify", "--config", service.config).stdout.startswith("ok")
    elucut("batch", "report", "--config", service.config, "-o", tmp_path / "record.html")
    assert "<dt>Spectrometer</dt><dd>EMULATED-2" in (tmp_path / "record.html").read_text()
