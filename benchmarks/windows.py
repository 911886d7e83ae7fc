"""Every command in a Windows Python under Wine. A trial that goes wrong ends the run; the figures are only its time.

ELUCUT_WINDOWS_PYTHON names a script that starts that Python, which must have elucut's dependencies and the `opcua`
extra. WINEPREFIX names its prefix, where the emulated instrument becomes a COM port.
"""

import getpass
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.harness import Row
from config.sources import SimulatorSettings
from drivers.emulator import Cell, Emulator
from drivers.sources.simulator import simulate_batch
from monitor.cli import COMMANDS
from monitor.embedded_broker import embedded_broker, free_port
from tests.plant import toml, until

ROOT = Path(__file__).parent.parent
PORT = "COM12"  # above COM9, a port needs a prefix
BATCH, SUPERVISOR, PASSWORD = "丹参-1", "王芳", "正确的密码 horse"
OPTICS = {"sampling": "in-line", "path_mm": 0.05}
TRAINING = "--labels hplc.csv --target salviol_b --target total_solids --sampling in-line --path-mm 0.05"

# On Windows a serial read that times out succeeds with no bytes. Wine 8 reports ERROR_TIMEOUT, and pyserial gives up.
MEND_WINE = """
from serial import win32
result = win32.GetOverlappedResult
win32.GetOverlappedResult = lambda *given: result(*given) or win32.GetLastError() == 1460
"""


@dataclass(frozen=True)
class Laptop:
    """elucut installed from its wheel, and a folder to work in."""

    site: Path
    folder: Path

    def start(self, *words: str) -> subprocess.Popen:
        command = [os.environ["ELUCUT_WINDOWS_PYTHON"], "-P", "-m", "monitor", *words]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        environment |= {"PYTHONPATH": f"Z:{self.site}", "LC_ALL": "C.UTF-8"}  # how Wine reads the names of files
        return subprocess.Popen(command, cwd=self.folder, env=environment, **pipes)

    def run(self, line: str, code: int = 0, typed: str = "") -> str:
        """All that it printed, which must be UTF-8 with plain line ends."""
        with self.start(*line.split()) as process:
            output, errors = process.communicate(typed.encode(), timeout=300)
        shown = (output + errors).decode()
        assert process.returncode == code and "Traceback" not in shown and "\r" not in shown, f"{line}:\n{shown}"
        return shown

    def configure(self, file: str = "elucut.toml", **settings: object) -> None:
        (self.folder / file).write_text(toml(settings), "utf-8-sig", newline="\r\n")  # as Notepad saves it

    @contextmanager
    def serving(self, command: str = "run", ended_by: int = signal.SIGINT) -> Iterator[str]:
        """Gives the page's address. Wine hands SIGINT on as Ctrl-C."""
        with self.start(command) as process:
            try:
                lines = []
                for line in process.stderr:
                    lines.append(line)
                    if b'"serving"' in line:
                        break
                assert b'"serving"' in lines[-1], lines
                yield json.loads(lines[-1])["page"]
            finally:
                process.send_signal(ended_by)
                _, log = process.communicate(timeout=30)
        assert ended_by == signal.SIGKILL or (process.returncode == 0 and b"Traceback" not in log), log


def fetch(address: str) -> tuple[str, bytes]:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as answer:
        return answer.headers.get_content_type(), answer.read()


def state(page: str) -> str:
    return json.loads(fetch(f"{page}healthz")[1])["state"]


def scans(page: str) -> float:
    return float(re.findall(rb"^elucut_scans_total.* (\S+)$", fetch(f"{page}metrics")[1], re.MULTILINE)[0])


def column(source: dict, **others: object) -> dict:
    cut = {"start": 1.0, "stop": 1.0}
    usual = {"column": "c1", "model": "model.json", "optics": OPTICS, "cut": cut, "mqtt": {"enabled": False}}
    return usual | {"source": source, "http": {"port": free_port()}} | others


def help_of_every_command(laptop: Laptop) -> None:
    for name in COMMANDS:
        assert f"Usage: elucut {name}" in laptop.run(f"{name} --help")
    assert "needs Linux" in laptop.run("emulate port", code=2)


def demo(laptop: Laptop) -> None:
    assert re.findall("START|STOP", laptop.run("demo")) == ["START", "STOP"]


def demo_with_a_plc(laptop: Laptop) -> None:
    assert re.findall("START|STOP|ALARM", laptop.run("demo --plc")) == ["START", "STOP"] * 2


def work_at_the_desk(laptop: Laptop) -> None:
    laptop.run("simulate -o .")
    laptop.run(f"train spectra.csv {TRAINING} -o model.json --report 训练.html")
    assert "salviol_b" in laptop.run("predict model.json spectra.csv")
    laptop.run("replay model.json online.csv --start 1 --stop 1 --report replay.html")
    laptop.run("compare model.json model.json online.csv --start 1 --stop 1")
    laptop.run("adapt model.json spectra.csv --labels hplc.csv -o adapted.json")
    laptop.run("explore spectra.csv")
    for name in "样品一", "Größe":
        (laptop.folder / f"{name}.txt").write_text("nm\tAbs\n" + "".join(f"{nm}\t0.5\n" for nm in range(250, 300)))
    table = laptop.run(r"convert .\*.txt")
    assert "样品一" in table and "Größe" in table


def batch_from_a_folder(laptop: Laptop) -> None:
    """With Modbus and OPC UA on, and killed in mid-pool."""
    exports, batch = laptop.folder / "导出", simulate_batch(13, 60, [])
    exports.mkdir()
    path = "Z:" + str(exports).replace("/", "\\")
    source = {"driver": "folder", "path": path, "interval_s": 5, "settle_s": 0.2}
    laptop.configure(**column(source, modbus={"port": free_port()}, opcua={"port": free_port()}))

    def elute(page: str, *minutes: int) -> str:
        for minute in minutes:
            name, before, table = f"样品{minute}", scans(page), np.c_[batch.axis, batch.absorbance[minute]]
            np.savetxt(exports / f"{name}.csv", table, "%.6f", ",", "\r\n", "nm,Abs", comments="")
            until(lambda before=before: scans(page) > before, name)
        return state(page)

    laptop.run("check")
    with laptop.serving(ended_by=signal.SIGKILL) as page:
        assert "another service is running" in laptop.run("run", code=2)
        laptop.configure("twin.toml", **column(source, state_dir="twin", http={"port": int(page.split(":")[2][:-1])}))
        assert "cannot listen" in laptop.run("run -c twin.toml", code=2)
        assert fetch(f"{page}static/page.js")[0] == "text/javascript"
        laptop.run(f"ctl start {BATCH}")
        assert elute(page, *range(55, 80)) == "collecting"
    with laptop.serving() as page:
        assert state(page) == "collecting"
        assert elute(page, *range(80, 130)) == "finished"
        assert len(re.findall("(modbus|opcua) .* answers", laptop.run("check"))) == 2
        laptop.run("ctl end")
        assert BATCH.encode() in fetch(f"{page}record?batch={urllib.parse.quote(BATCH)}")[1]
    assert "no service is running" in laptop.run("ctl status", code=2)


def journal_and_archive(laptop: Laptop) -> None:
    (laptop.folder / "results.csv").write_text("sample,salviol_b\n样品80,5\n", "gb18030")
    with laptop.serving():
        laptop.run("batch import results.csv")
        laptop.run(r"batch backup -o 备份\copy.sqlite")
        laptop.run(rf"batch archive {BATCH} -o 存档\2025#1.sqlite")
    assert BATCH in laptop.run("batch list")
    assert laptop.run("batch verify --require-archives").startswith("ok")
    assert "样品80" in laptop.run(r"batch export --archive 存档\2025#1.sqlite")
    laptop.run(r"batch report --archive 存档\2025#1.sqlite -o 记录.html")


def users_and_audit(laptop: Laptop) -> None:
    force, login = "ctl force-divert --reason 试验", getpass.getuser()  # Wine passes the login on
    with laptop.serving():
        for name in SUPERVISOR, login:
            laptop.run(f"user add {name} --role supervisor", typed=PASSWORD)
        laptop.run("ctl start B2")
        assert "supervisor" in laptop.run(force, code=1)
        laptop.run(f"{force} --who {SUPERVISOR} --password", typed=PASSWORD)
        laptop.run("ctl end")
        laptop.run(f"user remove {login}")
    assert SUPERVISOR in laptop.run("user list")
    laptop.run("audit -o audit.json")
    acts = [act for act in json.loads((laptop.folder / "audit.json").read_bytes()) if "force-divert" in act["what"]]
    assert [(act["login"], act["verified"]) for act in acts] == [(login, False), (login, True)]


def watch(laptop: Laptop) -> None:
    with embedded_broker(port := free_port()):
        mqtt = {"port": port, "version": "3.1.1"}
        laptop.configure("watch.toml", mqtt=mqtt, http={"port": 0})
        laptop.configure(**column({"driver": "folder", "path": "导出"}, mqtt=mqtt))
        with laptop.serving("watch") as page, laptop.serving():
            until(lambda: b"c1" in fetch(f"{page}present")[1], "the column on the watch's page")


def batch_from_a_serial_port(laptop: Laptop) -> None:
    (laptop.site / "sitecustomize.py").write_text(MEND_WINE)
    source = {"driver": "ocean-obp", "port": PORT, "interval_s": 0.2, "average": 4, "light_switch": "shutter"}
    laptop.configure(**column(source, state_dir="serial"))
    assert f"{PORT}: it is not there" in laptop.run("check", code=1)
    link = Path(os.environ["WINEPREFIX"], "dosdevices", PORT.lower())
    with Emulator("ocean-obp", link, SimulatorSettings(speed=10)) as emulator, laptop.serving() as page:
        laptop.run("ctl dark")
        laptop.run("ctl blank")
        laptop.run("ctl start")
        emulator.bench.fill(Cell.ELUENT, from_min=48)
        until(lambda: state(page) == "collecting", "the start", timeout_s=300)
        until(lambda: state(page) == "finished", "the stop", timeout_s=900)
        laptop.run("ctl end")
    assert laptop.run("batch verify").startswith("ok")


TRIALS = (
    help_of_every_command,
    demo,
    demo_with_a_plc,
    work_at_the_desk,
    batch_from_a_folder,
    journal_and_archive,
    users_and_audit,
    watch,
    batch_from_a_serial_port,
)


def install(folder: Path) -> Laptop:
    build = sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    laptop = Laptop(folder / "site", folder / "实验室 1")
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(laptop.site)
    laptop.folder.mkdir()
    return laptop


@contextmanager
def wine_kept_up() -> Iterator[None]:
    """Or it would start anew for each command, and hold on to that command's pipes."""
    waiting = os.environ["ELUCUT_WINDOWS_PYTHON"], "-uc", "import sys; print(); sys.stdin.read()"
    with subprocess.Popen(waiting, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as idler:
        idler.stdout.readline()
        yield


def run(data: Path | None) -> Iterator[Row]:
    if not {"ELUCUT_WINDOWS_PYTHON", "WINEPREFIX"} <= os.environ.keys():
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(prefix="elucut-") as folder, wine_kept_up():
        laptop = install(Path(folder))
        for trial in TRIALS:
            began = time.perf_counter()
            trial(laptop)
            yield Row(trial.__name__.replace("_", " "), time.perf_counter() - began, "s")
