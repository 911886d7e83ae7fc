"""What a newcomer gets: the wheel, away from the checkout."""

import os
import re
import subprocess
import sys
import urllib.request

import pytest

from monitor.cli import COMMANDS
from tests.conftest import ELUCUT, ROOT
from tests.plant import PATIENCE_S


def test_the_demo_runs_from_a_built_wheel(tmp_path):
    def python(*words, **options):
        return subprocess.run([sys.executable, *words], check=True, capture_output=True, text=True, **options).stdout

    python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    site = tmp_path / "site"
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", site, *tmp_path.glob("*.whl"))
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert python("-c", "import monitor; print(monitor.__file__)", **elsewhere).startswith(str(site))
    shown = python(site / "bin/elucut", "demo", **elsewhere)
    assert re.findall(r"START|STOP", shown) == ["START", "STOP"]
    assert "collecting" in shown


def test_a_plc_runs_the_demo_with_no_command(elucut):
    shown = elucut("demo", "--plc").stdout
    assert re.findall(r"PLC-\d is armed|START|STOP|COMMAND|ALARM|The pool", shown) == [
        word for name in ("PLC-1", "PLC-2") for word in (f"{name} is armed", "START", "STOP", "The pool")
    ]


def test_the_kept_demo_serves_its_page_until_it_is_stopped():
    with subprocess.Popen([ELUCUT, "demo", "--keep"], stdout=subprocess.PIPE, text=True) as demo:
        try:
            address = re.search(r"http://\S+", demo.stdout.readline())[0]
            assert any("The pool" in line for line in demo.stdout)
            assert any("armed" in line for line in demo.stdout)
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
                assert b"<button" in page.read()
        finally:
            demo.terminate()
        assert demo.wait(PATIENCE_S) == 0


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_explains_itself(elucut, name):
    assert f"Usage: elucut {name}" in elucut(name, "--help").stdout
