"""Whether a model may be used with these settings, and which model a starting service should use."""

import sqlite3

from config.settings import Settings
from config.sources import InstrumentSettings
from models.errors import InputError
from models.model import Model
from models.optics import Optics
from monitor.journal import history
from monitor.journal.checkpoint import Checkpoint
from monitor.model_file import load_model

HOW_TO_STATE = "State it when training (--sampling, --path-mm, --dilution) and in the settings' [optics]"


def check_fitness(model: Model, settings: Settings, origin: str) -> None:
    if settings.mode == "control" and model.unfit_to_cut:
        raise InputError(f"{origin} may not cut: {model.unfit_to_cut}")
    if settings.cut and settings.mode != "record":
        settings.cut.for_targets([target.name for target in model.targets])
    if mismatch := _optics_mismatch(model.optics, settings):
        raise InputError(f"{origin}: {mismatch}")


def _optics_mismatch(trained: Optics | None, settings: Settings) -> str:
    """No factor converts between set-ups: at 200 times the strength, stray light and the solutes behave otherwise."""
    here = settings.optics
    if trained and here:
        if trained == here:
            return ""
        return f"the model was trained {trained}, but [optics] says {here}. Train on spectra from this set-up"
    if settings.source.rehearsal:
        return ""
    if trained:
        return f"the model was trained {trained}, and the settings have no [optics]: add it, to confirm the set-up"
    if here or isinstance(settings.source, InstrumentSettings):
        return f"the model does not say which optical set-up it is for, so it could be far off. {HOW_TO_STATE}"
    return ""


def configured_model(settings: Settings) -> Model | None:
    if settings.model is None:
        return None
    model = load_model(settings.model)
    check_fitness(model, settings, str(settings.model))
    return model


def remembered_model(
    db: sqlite3.Connection, memory: Checkpoint, settings: Settings, configured: Model | None
) -> Model | None:
    """An open batch keeps its model, and one loaded by command stays until the settings name another."""
    superseded = (configured.digest if configured else None) != memory.configured_model
    if memory.model is None or (superseded and not memory.batch):
        return None
    kept = history.model(db, memory.model)
    check_fitness(kept, settings, f"model {kept.digest}, in use before the restart")
    return kept
