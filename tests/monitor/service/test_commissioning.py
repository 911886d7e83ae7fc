import pytest

from monitor.embedded_broker import free_port
from tests.conftest import ROOT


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
