"""The core as the last service left it, from the journal."""

import sqlite3
from contextlib import suppress
from importlib.metadata import version

from config.settings import Settings
from drivers.sources.source import Scan
from models.inference.model import Model
from models.names import id_key
from models.spectrum import Spectrum
from monitor.core.messages import Surroundings
from monitor.core.settings_changes import by_key
from monitor.core.state import Memory, State
from monitor.journal import queries
from monitor.journal.entries import ScanEntry, decode, unpack_absorbance
from monitor.journal.store import Kind
from monitor.service.models import check_fitness, facts

SCAN_AT = """
SELECT body, data FROM (
    SELECT number, body, data FROM records WHERE kind = ? AND batch = (
        SELECT batch FROM records WHERE kind = ? ORDER BY number DESC LIMIT 1
    )
    UNION ALL SELECT number, body, data FROM idle_scans
) WHERE abs(json_extract(body, '$.time_s') - ?) < 1e-6 ORDER BY number DESC LIMIT 1
"""


def recall(db: sqlite3.Connection, settings: Settings, configured: Model | None) -> tuple[State, dict[str, Model]]:
    """Also gives the models that it may use, by digest."""
    saved = queries.checkpoint(db)
    memory = decode(Memory, saved.memory.model_dump_json(by_alias=True)) if saved else Memory()
    batch = queries.find(db, memory.batch_name).batch if memory.batch_name else None
    models = {configured.digest: configured} if configured else {}
    # An open batch keeps its model, and one loaded by command stays until the settings name another.
    stays = (configured and configured.digest) == memory.configured_model
    if memory.model and (batch or stays):
        kept = models[memory.model] = queries.model(db, memory.model)
        of_batch = [settings.model_copy(update={"mode": batch.mode, "cut": batch.rules})] if batch else []
        for in_force in *of_batch, *([settings] if stays else []):
            check_fitness(kept, in_force, f"model {kept.digest}, in use before the restart")
    grab_samples = queries.events_of_kind(db, "sample", batch.name) if batch else []
    state = State(
        **vars(memory),
        settings=settings,
        software=version("elucut"),
        around=Surroundings(0.0),
        batch=batch,
        batch_names=frozenset(queries.batch_names(db)),
        sample_names={id_key(name): name for name in queries.sample_names(db, batch.name)} if batch else {},
        grab_samples=frozenset(id_key(event.details["sample"]) for event in grab_samples),
        in_use=facts(models[memory.model]) if memory.model in models else None,
    )
    state = state.but(known_settings=memory.known_settings or _settings_of_last_batch(db))
    return _with_last_result(db, state) if state.at_line else state, models


def _settings_of_last_batch(db: sqlite3.Connection) -> dict[str, str]:
    """Format 1 kept them nowhere else. Keys that are newer get their defaults, and so show as no change."""
    for found in queries.batches(db, 1):
        with suppress(ValueError):
            return by_key(Settings.model_validate(found.batch.settings).model_dump(mode="json"), found.batch.software)
    return {}


def _with_last_result(db: sqlite3.Connection, state: State) -> State:
    """The next sample may be minutes away."""
    for body, data in db.execute(SCAN_AT, (Kind.SCAN, Kind.BATCH, state.newest_s)):
        entry = decode(ScanEntry, body)
        spectrum = Spectrum(queries.axes(db)[entry.axis], unpack_absorbance(data), entry.fault, entry.reason)
        return state.but(scan=Scan(entry.time_s, spectrum, entry.age_s, entry.sample), reading=entry.reading)
    return state
