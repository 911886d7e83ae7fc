"""What each command does."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from drivers.source import Action
from models.cut import Automatic, Force, Input, Pause, Phase, Refused, Resume
from models.errors import InputError
from models.model import Model
from models.predict import read
from monitor.alarms import acknowledge
from monitor.journal import history
from monitor.journal.store import opened
from monitor.model_file import load_model
from monitor.service.column import Column
from monitor.service.commands import Command, Verb
from monitor.service.fitness import check_fitness

FOR_THE_SOURCE = {Verb(action.value): action for action in Action}
FOR_THE_RULES: dict[Verb, Callable[[float], Input]] = {
    Verb.PAUSE: Pause,
    Verb.RESUME: Resume,
    Verb.AUTOMATIC: Automatic,
}


def carry_out(column: Column, command: Command, interval_s: float) -> str:
    """Say what was done, or raise Refused with nothing changed."""
    if command.action in ORDERS:
        return ORDERS[command.action](column, command)
    if command.action is Verb.START:
        if column.settings.source.rehearsal:
            raise Refused("a rehearsal starts its own batches")
        column.start(command.batch, interval_s)
        return f"batch {column.batch_name} has started"
    if command.action is Verb.RESUME and column.memory.lost_track:
        column.memory.lost_track = False
        return column.decision.reason
    _check_batch(column, command)
    column.apply(FOR_THE_RULES[command.action](column.memory.now_s))
    return column.decision.reason


def check_cell_is_free(column: Column) -> None:
    """Dark, blank and standard need something else than eluent in the cell, and change every later reading."""
    cut = column.memory.cut
    if cut.collect or (cut.started_s is not None and cut.phase is not Phase.FINISHED):
        raise Refused("not in mid-collection: wait for the stop, or end the batch")


def _check_batch(column: Column, command: Command) -> None:
    if not column.batch:
        raise Refused("no batch is running")
    if command.batch not in (None, column.batch_name):
        raise Refused(f"the running batch is {column.batch_name}, not {command.batch}")


def _end(column: Column, command: Command) -> str:
    _check_batch(column, command)
    name = column.batch_name
    column.end()
    return f"batch {name} has ended"


def _force(column: Column, command: Command) -> str:
    _check_batch(column, command)
    if column.mode != "control":
        raise Refused(f"in {column.mode} mode elucut does not command the valve")
    collect = command.action is Verb.FORCE_COLLECT
    column.apply(Force(column.memory.now_s, collect, min(command.minutes, 24 * 60) * 60, command.reason or ""))
    force = column.memory.cut.force
    return f"forced to {'collect' if collect else 'divert'} for {force.duration_s / 60 if force else 0:.3g} min"


def _sample(column: Column, command: Command) -> str:
    _check_batch(column, command)
    column.memory.samples += 1
    sample = command.sample or f"{column.memory.batch}-{column.memory.samples:02}"
    column.tell("sample", f"grab sample {sample}", sample=sample, who=command.who)
    return f"label the sample {sample}"


def _reject(column: Column, command: Command) -> str:
    _check_batch(column, command)
    names = column.reject(command.sample)
    text = f"sample {', '.join(names)} is rejected"
    column.tell("rejected", f"{text}: {command.reason}", samples=names, who=command.who)
    return text


def _mark_cut(column: Column, command: Command) -> str:
    _check_batch(column, command)
    if column.mode == "control":
        raise Refused("cuts are marked only in shadow or record mode; to overrule elucut, force the valve")
    memory, starts = column.memory, command.action is Verb.MARK_START
    if starts:
        memory.summary = replace(memory.summary, marked_start_min=column.time_min)
    else:
        memory.summary = replace(memory.summary, marked_stop_min=column.time_min)
    text = f"the operator {'started' if starts else 'stopped'} collecting"
    column.tell("marked_start" if starts else "marked_stop", text, who=command.who)
    return text


def _acknowledge(column: Column, command: Command) -> str:
    alarms = column.memory.alarms
    if command.alarm and command.alarm not in alarms:
        raise Refused(f"there is no alarm {command.alarm}; the alarms are {', '.join(alarms)}")
    names = [name for name, alarm in alarms.items() if not alarm.acknowledged and command.alarm in (None, name)]
    for name in names:
        alarms[name] = acknowledge(name, alarms[name])
        column.tell("alarm", f"{name} acknowledged by {command.who}", name=name, state="acknowledged")
    return f"acknowledged {', '.join(names) or 'nothing: no alarm was waiting'}"


def _load_model(column: Column, command: Command) -> str:
    if column.batch:
        raise Refused(f"models are loaded between batches: end batch {column.batch_name} first")
    try:
        model = _find_model(column, command.model or "")
        check_fitness(model, column.settings, command.model or "")
        if column.scan:
            read(model, column.scan.spectrum)  # refuses a model whose range the instrument does not cover
    except (InputError, OSError) as error:
        raise Refused(f"{error}. The model in use stays") from None
    column.use_model(model)
    return f"model {model.digest} is in use"


def _find_model(column: Column, name: str) -> Model:
    settings = column.settings
    digest = column.memory.previous_model if name == "previous" else name
    if digest is None:
        raise InputError("no model was in use before this one")
    if re.fullmatch(r"[0-9a-f]{16}", digest):
        with opened(settings.state_dir) as db:
            return history.model(db, digest)
    path = (settings.model or settings.state_dir).parent / Path(name)
    if path.suffix.lower() != ".json" or not path.is_file():
        raise InputError(f"{path} is not a .json file that the service can see")
    return load_model(path)


ORDERS: dict[Verb, Callable[[Column, Command], str]] = {
    Verb.END: _end,
    Verb.SAMPLE: _sample,
    Verb.REJECT: _reject,
    Verb.MARK_START: _mark_cut,
    Verb.MARK_STOP: _mark_cut,
    Verb.ACKNOWLEDGE: _acknowledge,
    Verb.FORCE_COLLECT: _force,
    Verb.FORCE_DIVERT: _force,
    Verb.LOAD_MODEL: _load_model,
}
