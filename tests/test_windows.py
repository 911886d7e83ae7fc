"""The kinds of fault that only Windows shows, provoked on Linux. benchmarks/windows.py tries a real Windows Python."""

import getpass
import json
import os
import re
import socket
import stat
import subprocess
import sys
import threading
import urllib.request
from pathlib import Path

import pytest
import serial

from drivers.children import start_child
from drivers.durable import save
from drivers.ocean.line import Line
from drivers.sources.source import SourceError
from models.reasons import Why
from monitor.service import control_loopback
from tests.conftest import ROOT
from tests.plant import PATIENCE_S, until

PASSWORD = "正确的密码 horse"
LIKE_WINDOWS = {
    "PYTHONPATH": os.pathsep.join(map(str, (ROOT / "tests/like_windows", ROOT))),
    "PYTHONIOENCODING": "cp1252",
    "PYTHONWARNDEFAULTENCODING": "1",
}
ON_WINDOWS = {"env": os.environ | LIKE_WINDOWS, "encoding": "utf-8"}


def test_every_module_imports_without_those_of_unix():
    files = [path for name in ("config", "drivers", "models", "monitor") for path in (ROOT / name).rglob("*.py")]
    wanted = [path.relative_to(ROOT).with_suffix("") for path in files if path.stem not in ("__main__", "control_unix")]
    script = "import " + ", ".join(".".join(path.parts).removesuffix(".__init__") for path in wanted)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, **ON_WINDOWS)
    assert done.returncode == 0, done.stderr


def test_the_emulator_says_that_it_needs_linux(elucut, tmp_path):
    assert "needs Linux" in elucut("emulate", tmp_path / "port", code=2, **ON_WINDOWS).stderr


@pytest.mark.parametrize(
    ("system", "login", "proven"),
    [(LIKE_WINDOWS, "chemist", False), ({}, getpass.getuser(), True)],
    ids=["windows", "linux"],
)
def test_a_login_is_always_recorded_but_makes_a_supervisor_only_where_it_is_proven(
    elucut, recorder, system, login, proven
):
    service = recorder()

    def run(line, **options):
        environment = os.environ | system | {"SUDO_USER": "mallory", "USERNAME": "mallory"}
        return elucut(*line.split(), cwd=service.config.parent, env=environment, encoding="utf-8", **options)

    run(f"user add {login} --role supervisor", input=f"\ufeff{PASSWORD}\r\n")
    assert stat.S_IMODE((service.state_dir / "passwords.json").stat().st_mode) == 0o600
    service.start(**system)
    run("ctl start B1")
    run("ctl end")
    sign = f"ctl sign B1 --reason 试验 --who {login}"
    run(sign, code=0 if proven else 1)
    run(f"{sign} --password", input=PASSWORD)
    run("audit -o audit.json")
    acts = [act for act in json.loads(service.config.with_name("audit.json").read_bytes()) if act["route"]][-2:]
    assert [(act["login"], act["verified"]) for act in acts] == [(login, proven), (login, True)]
    service.stop()


def test_the_port_serves_only_those_who_can_read_the_state_folder(recorder):
    service = recorder().start(**LIKE_WINDOWS)
    control_loopback.connect(service.state_dir, PATIENCE_S).close()
    port, *_ = control_loopback.ADDRESS.unpack((service.state_dir / "control.key").read_bytes())
    with socket.create_connection(("127.0.0.1", port), PATIENCE_S) as stranger:
        stranger.sendall(bytes(control_loopback.KEY_BYTES))
        assert stranger.recv(100) == b""

    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{service.url}static/page.js") as script:
        assert script.headers.get_content_type() == "text/javascript"


def test_no_command_goes_to_a_program_that_has_the_port_of_a_stopped_service(tmp_path):
    def echo():
        with other.accept()[0] as link:
            link.sendall(link.recv(100))

    with socket.create_server(("127.0.0.1", 0)) as other:
        (tmp_path / "control.key").write_bytes(control_loopback.ADDRESS.pack(other.getsockname()[1], b"a", b"b"))
        threading.Thread(target=echo).start()
        with pytest.raises(ConnectionRefusedError):
            control_loopback.connect(tmp_path, PATIENCE_S)


def test_a_service_that_is_a_child_stops_cleanly_without_a_signal(recorder):
    service = recorder()
    with service.log.open("wb") as log:
        service.process = start_child("monitor", "run", "-c", str(service.config), "--as-child", stderr=log)
    until(lambda: '"serving"' in service.log.read_text(), service.log.read_text)
    service.process.communicate(timeout=PATIENCE_S)
    service.finish()


@pytest.mark.parametrize(
    ("cause", "why"), [(FileNotFoundError(2), Why.PORT_MISSING), (PermissionError(13), Why.PORT_TAKEN)]
)
def test_a_com_port_that_cannot_be_opened_is_explained(monkeypatch, cause, why):
    def refuse(port, *_, **__):
        raise serial.SerialException(f"could not open port {port!r}: {cause!r}")

    monkeypatch.setattr(serial, "Serial", refuse)
    with pytest.raises(SourceError, match=re.escape(str(why(port="COM3")))):
        Line(Path("COM3"), 9600)


def test_saving_waits_for_a_file_that_is_open_but_not_for_ever(monkeypatch, tmp_path):
    def replace(draft, path, real=Path.replace):
        if refusals and refusals.pop():
            raise PermissionError(13, "Access is denied", str(draft))
        real(draft, path)

    monkeypatch.setattr(Path, "replace", replace)
    file, refusals = tmp_path / "a.csv", [True] * 2
    save(file, "old")
    refusals += [True] * 100
    with pytest.raises(PermissionError, match=r"close it there: '.*/a\.csv'"):
        save(file, "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
