"""The real service with a simulated model, on an emulated instrument: what the service's benchmarks share."""

import re
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import ELUCUT
from config.sources import SimulatorSettings
from drivers.emulator import Emulator
from models.signals import Valve
from monitor.embedded_broker import free_port
from monitor.simulated_plc import Plc, Registers, connect
from tests.plant import Mosquitto, Service, Subscriber

OPTICS = {"sampling": "in-line", "path_mm": 0.05}


@contextmanager
def workshop() -> Iterator[Path]:
    """A temporary folder with the simulator's files and a model.json."""
    with tempfile.TemporaryDirectory(prefix="elucut-") as folder:
        targets = "--target", "salviol_b", "--target", "total_solids"
        optics = "--sampling", OPTICS["sampling"], "--path-mm", str(OPTICS["path_mm"])
        train = "train", "spectra.csv", "--labels", "hplc.csv", *targets, *optics, "-o", "model.json"
        for words in ("simulate", "-o", "."), train:
            subprocess.run([ELUCUT, *words], cwd=folder, check=True, capture_output=True)
        yield Path(folder)


def peak_memory_mb(pid: int) -> float:
    """The kernel's high-water mark, which no short spike escapes."""
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


class Seen(NamedTuple):
    """One cycle of the PLC."""

    time_s: float
    registers: Registers | None
    valve: Valve
    is_silent: bool


class Rig(ExitStack):
    """Mosquitto and a service that is yet to be started. Leaving the `with` block takes everything down."""

    def __init__(self, folder: Path, model: Path, heartbeat_s: float | None = None, **settings: object) -> None:
        super().__init__()
        folder.mkdir()
        self.folder = folder
        self.broker = Mosquitto(shutil.which("mosquitto") or "/usr/sbin/mosquitto", folder / "broker").start()
        self.callback(self.broker.stop)
        mqtt = {"port": self.broker.port, "prefix": "elucut", "commands": True, "heartbeat_s": heartbeat_s}
        self.service = Service(folder / "service", model=model, optics=OPTICS, mqtt=mqtt, **settings)
        self.callback(self.service.kill)

    def subscribe(self, session: str = "") -> Subscriber:
        subscriber = Subscriber(self.broker.port, "elucut/c1", session)
        self.callback(subscriber.close)
        return subscriber

    def wire(self, cycle_s: float, **signals: float) -> tuple[Plc, list[Seen]]:
        """Add a PLC on Modbus, before the service starts. Gives it, and the growing list of what it has read."""
        port, seen, done = free_port(), list[Seen](), threading.Event()
        self.service.configure(modbus={"port": port, "rehearsal": True}, signals={"route": "modbus"} | signals)
        plc = Plc(self.enter_context(closing(connect("127.0.0.1", port))))

        def work() -> None:
            while not done.wait(cycle_s):
                asked_s, valve, is_silent = time.time(), plc.valve, plc.is_silent
                seen.append(Seen(asked_s, plc.cycle(), valve, is_silent))

        thread = threading.Thread(target=work)
        thread.start()
        self.callback(thread.join)
        self.callback(done.set)
        return plc, seen

    def start_on_instrument(self, plant: SimulatorSettings, interval_s: float) -> Emulator:
        """Start the service on a serial spectrometer, and take its dark and blank."""
        emulator = self.enter_context(Emulator("ocean-obp", self.folder / "port", plant))
        source = {"driver": "ocean-obp", "port": emulator.link, "interval_s": interval_s, "light_switch": "shutter"}
        self.service.configure(source=source)
        self.service.start()
        self.service.do("dark")
        self.service.do("blank")
        return emulator
