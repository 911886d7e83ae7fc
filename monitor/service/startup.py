"""Starting the service: what it remembers, and what it is wired to."""

import socket
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path

import filelock
import structlog

from config.settings import Settings
from config.sources import ReplaySettings, SimulatorSettings
from drivers.sources.registry import is_rehearsal, open_rehearsal, open_source
from models.errors import InputError
from models.inference.model import Model
from monitor.core.messages import ScansLost, Started, Surroundings
from monitor.core.plant import eluted
from monitor.journal import queries, store
from monitor.journal.checkpoint import Checkpoint, Cursor
from monitor.journal.reserve import Reserve
from monitor.outputs import http
from monitor.outputs.broker import new_client
from monitor.outputs.output import Inlet, OpenOutput
from monitor.service import control_socket
from monitor.service.clock import SteadyClock, carry_on
from monitor.service.logs import crashed
from monitor.service.loop import Service
from monitor.service.models import configured_model, facts
from monitor.service.recall import recall
from monitor.service.stop_signals import when_asked_to_stop

UNSAVED_MESSAGES = 100_000  # days of heartbeats: after a crash an output's count jumps by this, and never repeats


@contextmanager
def sole_use(state_dir: Path) -> Iterator[None]:
    """The kernel frees the lock when its process dies, however that happens."""
    state_dir.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(state_dir / "lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"another service is running on {state_dir}: each needs a state_dir of its own") from None
    with held:
        yield


def serve(settings: Settings) -> bool:
    """Run until told to stop, or until a playback has ended. Gives whether the journal took every record."""
    configured = configured_model(settings)
    # A bad certificate or password file stops us here, before anything is recorded or published.
    new_client(settings.mqtt)
    settings.http.password()
    with sole_use(settings.state_dir), http.bind(settings.http) as listener, store.explained(settings.state_dir):
        with closing(_open_journal(settings.state_dir)) as db:
            service = _assemble(db, settings, configured)
        threading.excepthook = lambda failure: service.inbox.post(crashed(failure.exc_value or failure.exc_type()))
        when_asked_to_stop(lambda: setattr(service, "stopping", True))
        return service.run(partial(_open_doors, service, listener))


def _open_journal(state_dir: Path) -> sqlite3.Connection:
    try:
        return store.connect(state_dir, create=True)
    except sqlite3.OperationalError:  # on a full disk it can still be read, and is written once there is room
        if not (state_dir / store.FILE_NAME).stat().st_size:
            raise
        return store.connect(state_dir, alone=True)


def _assemble(db: sqlite3.Connection, settings: Settings, configured: Model | None) -> Service:
    folder = settings.state_dir
    behind, reserve, saved = (folder / store.BEHIND_MARK).exists(), Reserve(folder), queries.checkpoint(db)
    left = reserve.left_over(saved.memory.event_seq) if saved else None
    if left:
        store.overlay(db, left.records, left.checkpoint)
        saved = queries.checkpoint(db)
    state, models = recall(db, settings, configured)
    offset_s, gap_known = carry_on(saved.moment, SteadyClock().moment()) if saved else (0.0, True)
    clock, bookmark = SteadyClock(offset_s), (state.batch.plant_name, state.scanned_s) if state.batch else None
    if isinstance(settings.source, SimulatorSettings | ReplaySettings):
        source = open_rehearsal(
            settings.source,
            clock.now_s,
            bookmark,
            cued_from_s=lambda: None if service.state.plays_itself else service.state.now_s,
            eluted=lambda time_s: eluted(service.state, time_s),
        )
    else:
        source = open_source(settings.source, folder, clock.now_s, bookmark)
    rehearsal = is_rehearsal(settings.source, source, known=state.rehearsal if state.batch_names else None)
    check_kept_apart(db, settings, rehearsal)
    state = state.but(rehearsal=rehearsal)
    cursors = _cursors(saved, settings.outputs)
    service: Service = Service(state, models, db, cursors, source, clock, reserve, left)
    for name in settings.outputs:  # each is imported only if it is on, so the service pays for no other
        open_output: OpenOutput = getattr(import_module(f"monitor.outputs.{name}"), f"open_{name}")
        signals = service.signals if settings.signals and settings.signals.route == name else None
        inlet = Inlet(service.inbox.wake, partial(service.inbox.receive, name), signals)
        service.outputs[name] = open_output(state, cursors[name], inlet)
    around = Surroundings(source.interval_s, unready=source.unready, roles=service.sign_in.roles)
    service.state = state.but(around=around)
    gap_known |= settings.source.playback
    service.give(Started(service.clocks(), facts(configured) if configured else None, gap_known, behind))
    service.give(ScansLost(tuple(left.scanned) if left else ()))
    return service


def _cursors(saved: Checkpoint | None, outputs: list[str]) -> dict[str, Cursor]:
    if saved is None:
        return dict.fromkeys(outputs, Cursor())
    jump = 0 if saved.memory.stopped_cleanly else UNSAVED_MESSAGES
    kept = dict.fromkeys(outputs, Cursor(event_seq=saved.memory.event_seq)) | saved.cursors
    return {name: Cursor(event_seq=old.event_seq, messages=old.messages + jump) for name, old in kept.items()}


def check_kept_apart(db: sqlite3.Connection, settings: Settings, rehearsal: bool) -> None:
    """A playback's clock is of no use to a live source, though that be an emulator. An archive suits neither."""
    store.refuse_archive(db)
    saved, latest, playback = queries.checkpoint(db), queries.batches(db, 1), settings.source.playback
    played = any(one.batch.settings["source"]["driver"] in ("simulator", "replay") for one in latest)
    if saved and ((saved.memory.rehearsal != rehearsal and (playback or latest)) or (played and not playback)):
        held = "rehearsals" if saved.memory.rehearsal else "real batches"
        raise InputError(f"{settings.state_dir} holds {held}, which are kept apart: name another state_dir")


def _open_doors(service: Service, listener: socket.socket) -> None:
    settings = service.state.settings
    control_socket.listen(settings.state_dir, service.sign_in, partial(service.inbox.submit, "ctl"))
    http.serve(listener, settings, lambda: service.snapshot, service.sign_in, partial(service.inbox.submit, "page"))
    structlog.get_logger().info("serving", page=http.address(listener), topic=settings.topic(service.state.rehearsal))
