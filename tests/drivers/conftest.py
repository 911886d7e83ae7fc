import time
from contextlib import ExitStack

import pytest
from pydantic import TypeAdapter

from config.sources import SimulatorSettings, SourceSettings
from drivers.emulator import Cell, Emulator
from drivers.sources.registry import open_source
from drivers.sources.source import Action, Scan, SourceError


class Rig:
    """A driver wired to an emulated instrument."""

    def __init__(self, emulator, settings, state_dir):
        self.emulator, self.bench, self.settings, self.state_dir = emulator, emulator.bench, settings, state_dir
        self.source = open_source(settings, state_dir, time.monotonic)
        self.errors = []

    def restart(self, **changes):
        self.source.close()
        self.source = open_source(self.settings.model_copy(update=changes), self.state_dir, time.monotonic)

    def perform(self, action, cell):
        self.bench.fill(cell)
        return str(self.source.perform(action))

    def zero(self):
        self.perform(Action.DARK, Cell.DARK)
        self.perform(Action.BLANK, Cell.BLANK)
        return self

    def scan(self):
        """The next scan, however many failures come first."""
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            try:
                if isinstance(delivery := self.source.read(), Scan):
                    return delivery
            except SourceError as error:
                self.errors.append(str(error))
        pytest.fail(f"no scan came: {self.errors}")


@pytest.fixture
def rig(tmp_path):
    with ExitStack() as stack:

        def build(driver="ocean-obp", plant=None, **settings):
            protocol = "ocean-obp" if driver == "seabreeze" else driver
            emulator = stack.enter_context(Emulator(protocol, tmp_path / "port", plant or SimulatorSettings(speed=10)))
            if driver == "ocean-obp":
                settings.setdefault("baud", 9600)  # changing it takes a second
            given = {"driver": driver, "port": emulator.link, "interval_s": 0.05, **settings}
            built = Rig(emulator, TypeAdapter(SourceSettings).validate_python(given), tmp_path / "state")
            stack.callback(lambda: built.source.close())
            return built

        yield build
