import re
import subprocess

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.conftest import ROOT
from tests.plant import until

FOLDER = ROOT / "config" / "prometheus"


@pytest.fixture
def promtool(program):
    def run(*words, text=""):
        done = subprocess.run([program("promtool"), *words], cwd=FOLDER, input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def test_every_alert_has_a_test_and_passes_it(promtool):
    promtool("check", "rules", "alerts.yml")
    promtool("test", "rules", "alerts_test.yml")
    alerts, tested = (
        set(re.findall(r"Elucut\w+", (FOLDER / f).read_text())) for f in ("alerts.yml", "alerts_test.yml")
    )
    assert alerts == tested


def test_the_series_that_the_alerts_rest_on_are_really_exported(promtool, service):
    running = service(source={"driver": "simulator", "speed": 20}).start()
    metrics = until(lambda: "elucut_concentration{" in (text := running.get("metrics")) and text, "a valid reading")
    promtool("check", "metrics", text=metrics)

    exported = {s.name: set(s.labels) for family in text_string_to_metric_families(metrics) for s in family.samples}
    assert set(re.findall(r"elucut_\w+", (FOLDER / "alerts.yml").read_text())) <= exported.keys()
    for name, labels in re.findall(r"(elucut_\w+)\{(.*?)\}", (FOLDER / "alerts_test.yml").read_text()):
        assert set(re.findall(r"(\w+)=", labels)) - {"instance"} <= exported[name], name
