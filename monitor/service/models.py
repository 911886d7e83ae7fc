"""The service's model: finding it, whether it may be used with these settings, and what it reads."""

import re
from dataclasses import replace
from pathlib import Path

from config.settings import Settings
from config.sources import InstrumentSettings
from drivers.sources.source import Scan
from models.errors import InputError
from models.inference.axis_shift import allowed_shift_nm, shift_evidence
from models.inference.model import Model
from models.inference.predict import read, read_or_blind
from models.optics import Optics
from models.reasons import Why
from models.spectrum import Spectrum
from monitor.core.messages import JobDone, ModelFacts, Order, ScanRead
from monitor.core.state import State
from monitor.journal import queries
from monitor.journal.entries import pack_absorbance, unpack_absorbance
from monitor.journal.store import opened
from monitor.model_file import load_model

LARGEST_LOADED_MB = 20  # parsing holds up every thread, and takes several times the file's size in memory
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
    if settings.source.playback:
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


def facts(model: Model) -> ModelFacts:
    return ModelFacts(
        digest=model.digest,
        targets=tuple(target.name for target in model.targets),
        instruments=model.provenance.instruments or (),
        allowed_shift_nm=allowed_shift_nm(model),
        sampling_points=model.sampling_points or (),
        top=model.targets[0].calibrated_range[1],
    )


def read_scan(model: Model | None, scan: Scan, previous: Spectrum | None) -> ScanRead:
    """The model reads what the journal keeps, to the last bit, so that every decision can be computed again."""
    spectrum = replace(scan.spectrum, absorbance=unpack_absorbance(pack_absorbance(scan.spectrum.absorbance)))
    if model is None:
        return ScanRead(replace(scan, spectrum=spectrum), None)
    reading = read_or_blind(model, spectrum, previous)
    shift = shift_evidence(model, spectrum.axis, spectrum.absorbance[None], [reading])
    return ScanRead(replace(scan, spectrum=spectrum), reading, shift)


def find_model(state: State, order: Order) -> tuple[JobDone, Model | None]:
    """The slow part of `load-model`, for a thread other than the loop's."""
    name = order.command.model or ""
    try:
        model = _named(state, name)
        check_fitness(model, state.settings, name)
        if state.scan:
            read(model, state.scan.spectrum)  # refuses a model whose range the instrument does not cover
    except (InputError, OSError) as error:
        return JobDone(order, False, Why.MODEL_STAYS(text=str(error))), None
    return JobDone(order, True, Why.MODEL_IN_USE(model=model.digest), facts(model)), model


def _named(state: State, name: str) -> Model:
    settings, digest = state.settings, state.previous_model if name == "previous" else name
    if digest is None:
        raise InputError("no model was in use before this one")
    if re.fullmatch(r"[0-9a-f]{16}", digest):
        with opened(settings.state_dir) as db:
            return queries.model(db, digest)
    path = (settings.model or settings.state_dir).parent / Path(name)
    if path.suffix.lower() != ".json" or not path.is_file():
        raise InputError(f"{path} is not a .json file that the service can see")
    if path.stat().st_size > LARGEST_LOADED_MB * 1e6:
        raise InputError(f"{path} is over {LARGEST_LOADED_MB} MB: name it as `model` in the settings, and restart")
    return load_model(path)
