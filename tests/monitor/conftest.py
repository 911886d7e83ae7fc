import pytest

from config.sources import SimulatorSettings
from drivers.emulator import Cell, Emulator

PEAK_MIN = 70


class Live:
    """A service on an emulated instrument that has its dark and blank, with solvent in the cell."""

    def __init__(self, service, emulator):
        self.service, self.emulator = service, emulator

    def begin(self, batch="B1"):
        """Arm in mid-peak, which at real speed lasts longer than any test."""
        self.emulator.bench.fill(Cell.ELUENT, from_min=PEAK_MIN)
        self.service.do("start", batch=batch)

    def collect(self, batch="B1"):
        self.begin(batch)
        self.service.wait(collect=True)


@pytest.fixture
def live(service, tmp_path, cleanup):
    def start(zeroed=True, **settings):
        emulator = cleanup.enter_context(Emulator("ocean-obp", tmp_path / "tty", SimulatorSettings()))
        source = {"driver": "ocean-obp", "port": tmp_path / "tty", "interval_s": 0.2, "average": 4}
        if "mqtt" in settings:  # an emulated instrument is a rehearsal
            settings["mqtt"] |= {"prefix": "elucut"}
        running = service(source=source | {"light_switch": "shutter", "integration_ms": 20}, **settings).start()
        if zeroed:
            running.do("dark")
            running.do("blank")
        return Live(running, emulator)

    return start


@pytest.fixture
def idle(service, tmp_path):
    """A service on an empty folder: no scan ever comes, so only commands and time move it."""
    (tmp_path / "exports").mkdir()
    return lambda **settings: service(source={"driver": "folder", "path": tmp_path / "exports"}, **settings)
