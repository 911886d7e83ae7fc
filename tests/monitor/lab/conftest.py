"""Journals written by the service's own code, on a clock that the test moves."""

from contextlib import chdir, closing
from dataclasses import replace
from datetime import datetime

import pytest
from typer.testing import CliRunner

from config.settings import load_settings
from drivers.sources.simulator import simulate_batch
from drivers.sources.source import Scan
from models.errors import InputError
from models.reasons import Why
from models.spectrum import Fault, Spectrum
from monitor.cli import build_app
from monitor.core.messages import Clocks, Command, Entry, Order, Started, Surroundings
from monitor.core.step import step
from monitor.journal import queries, store
from monitor.journal.reserve import Reserve
from monitor.journal.writer import Writer
from monitor.service.clock import SteadyClock
from monitor.service.gate import request
from monitor.service.models import configured_model, facts, read_scan
from monitor.service.recall import recall
from monitor.service.recorder import Recorder
from tests.plant import Service

IN_LINE = {"sampling": "in-line", "path_mm": 0.05}
FLOW_CELL = {"driver": "ocean-obp", "port": "unused"}


def run_here(folder, *words):
    """A command in this process, which saves the second that a new one takes."""
    with chdir(folder):
        done = CliRunner().invoke(build_app(words[0]), list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


class Journal:
    """Batch n starts at 08:00 on day n of March 2031."""

    def __init__(self, folder):
        self.folder, self.service, self._days = folder, Service(folder, optics=IN_LINE, source=FLOW_CELL), 0
        self.service.configure(mode="record")

    def record(
        self,
        name,
        seed=101,
        marks=(),
        *,
        table=None,
        ids=(),
        dark_min=(),
        interval_s=60,
        repeats_ids=False,
        **simulation,
    ):
        """`marks` maps minutes to ids; `ids` names the scans. Gives the HPLC value at each minute.

        With `repeats_ids` an id is accepted twice, as journals of format 1 may have it.
        """
        table = table or simulate_batch(seed, interval_s, **simulation)
        settings, marks = load_settings(self.service.config), dict(marks)
        settings.state_dir.mkdir(exist_ok=True)
        self._days += 1
        began_s = datetime(2031, 3, self._days, 8).timestamp()
        with closing(store.connect(settings.state_dir, create=True)) as db:
            state, models = recall(db, settings, configured := configured_model(settings))
            writer = Writer(settings.state_dir, lambda: None, Reserve(settings.state_dir))
            recorder, origin_s, model = Recorder(db, writer, 0), state.now_s, configured

        def give(given):
            nonlocal state
            state, records = step(state, given)
            for entry in records:
                if isinstance(entry, Entry):
                    recorder.add(entry, state.wall_s, models)

        def order(action, **details):
            give(Order(Command.model_validate_json(request(action, "ann", **details)), "ctl"))

        give(Surroundings(interval_s))
        give(Started(Clocks(origin_s, began_s), model and facts(model)))
        order("start", batch=name)
        for row, minute in enumerate(table.time_min):
            spectrum = Spectrum(table.axis, table.absorbance[row])
            if minute in dark_min:
                spectrum = replace(spectrum, fault=Fault.DARK, reason=Why.NO_LIGHT())
            give(Clocks(origin_s + 60 * minute, began_s + 60 * minute))
            give(read_scan(model, Scan(state.now_s, spectrum, sample=ids[row] if ids else None), state.previous))
            if minute in marks:
                order("sample", sample=marks[minute])
                if repeats_ids:
                    state = state.but(grab_samples=frozenset())
        order("end")
        assert writer.wait(recorder.commit(state, SteadyClock().moment(), {}), 60)
        writer.close(60)
        return dict(zip(table.time_min.tolist(), table.references.get("salviol_b", ()), strict=False))

    def run(self, *words):
        return run_here(self.folder, *words)

    def refusal(self, *words):
        with pytest.raises(InputError) as refused:
            self.run(*words)
        return str(refused.value)

    def table(self, text, name="hplc.csv"):
        (self.folder / name).write_text(text, encoding="utf-8")
        return name

    def take(self, text, *options):
        return self.run("batch", "import", self.table(text), *options)

    def label(self, name, hplc, every_min=5, unit="g/L"):
        rows = "".join(f"{name},{minute},{value}\n" for minute, value in hplc.items() if minute % every_min == 0)
        return self.take(f"batch,time_min,salviol_b ({unit})\n{rows}")

    def ask(self, question, *details):
        with closing(store.connect(self.service.state_dir)) as db:
            return question(db, *details)

    def results(self, batch):
        return self.ask(queries.current_results, batch)

    @property
    def head(self):
        return self.ask(lambda db: db.execute("SELECT number, hash FROM head").fetchone())


@pytest.fixture
def journal(tmp_path):
    """In record mode, with no model."""
    return Journal(tmp_path / "plant")


@pytest.fixture(scope="session")
def model(trained, simulated):
    optics = "--sampling", "in-line", "--path-mm", 0.05
    return trained(simulated / "spectra.csv", "--labels", simulated / "hplc.csv", "--unit", "g/L", *optics)


@pytest.fixture
def deciding(journal, model):
    journal.service.configure(mode="control", model=model)
    return journal
