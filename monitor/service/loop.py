"""The loop: the one thread that steps the core. Other threads only post messages to it and read its snapshots.

    source thread ──────┐                       ┌──▶ recorder ──▶ journal
    broker, ctl, page ──┼──▶ inbox ──▶ core ────┼──▶ outputs
    clocks, signals ────┘                       └──▶ snapshot ──▶ page, metrics

Each turn takes one message, commits what the core recorded, and only then announces it.
"""

import sqlite3
import time
from collections.abc import Callable
from dataclasses import replace
from threading import Thread

from drivers.sources.source import BatchStarts, Delivery, Exhausted, Scan, Source, Waiting
from models.inference.model import Model
from models.inference.predict import read
from models.language import speaking
from models.reasons import Why
from monitor.core.batches import next_deadline_s
from monitor.core.commands import COMMANDS
from monitor.core.messages import (
    Clocks,
    Crashed,
    Entry,
    Input,
    Job,
    JobDone,
    Order,
    PlantTold,
    Reply,
    ScansLost,
    Stopping,
    Surroundings,
    Verb,
)
from monitor.core.state import State
from monitor.core.step import step
from monitor.journal import queries
from monitor.journal.checkpoint import Cursor
from monitor.journal.reserve import Reserve, Unwritten
from monitor.journal.users import users
from monitor.journal.writer import Writer
from monitor.outputs.output import Output
from monitor.outputs.sign_in import SignIn
from monitor.outputs.signal_board import SignalBoard
from monitor.outputs.snapshot import Snapshot
from monitor.service import systemd
from monitor.service.clock import SteadyClock
from monitor.service.disk_watch import DiskWatch
from monitor.service.gate import IDS_REMEMBERED, Gate, reply_to
from monitor.service.inbox import Arrival, Inbox
from monitor.service.models import find_model, read_scan
from monitor.service.recorder import Recorder
from monitor.service.source_thread import SourceThread

TICK_S = 0.2
DISK_PATIENCE_S = 0.25
OUTPUT_PATIENCE_S = 1.5  # at the start and at the end
CHECKPOINT_EVERY_S = 10.0
WATCHDOG_EVERY_S = 1.0
PLAYBACK_LEAD = 200  # scans that a playback may be ahead of the disk, so that a fast one commits many at a time


class Service:
    def __init__(
        self,
        state: State,
        models: dict[str, Model],
        db: sqlite3.Connection,
        cursors: dict[str, Cursor],
        source: Source,
        clock: SteadyClock,
        reserve: Reserve,
        left: Unwritten | None,
    ) -> None:
        settings, wiring = state.settings, state.settings.signals
        self.state, self.snapshot = state, Snapshot(state, time.monotonic())
        self.stopping, self.inbox = False, Inbox()
        self.outputs: dict[str, Output] = {}
        self.signals = SignalBoard(wiring.timeout_s, time.monotonic, self.inbox.wake) if wiring else None
        self._plant_told: PlantTold | None = None
        self._models, self._cursors, self._source, self._clock = models, cursors, source, clock
        self._writer = Writer(settings.state_dir, self.inbox.wake, reserve, left)
        undelivered = max((state.event_seq - one.event_seq for one in cursors.values()), default=0)
        self._recorder = Recorder(db, self._writer, undelivered)
        # A command that is repeated just after a restart is still a repeat.
        answered = [reply_to(event) for event in queries.latest_events(db, IDS_REMEMBERED) if event.kind == "command"]
        self._gate = Gate(answered, closed_routes=() if settings.mqtt.commands else ("mqtt",))
        self._source_thread = SourceThread(source, self.inbox.post)
        self.sign_in = SignIn(settings.state_dir, users(db), settings.http.password())
        self._disk = DiskWatch(settings, lambda: self.state.model, self.sign_in.refresh)
        self._asked: dict[str | None, tuple[Arrival, Verb]] = {}
        self._held: list[Order] | None = None  # while a model loads, so that commands keep their order
        self._replies: list[Reply] = []
        self._ticket = 0  # of the last write that changed the decision
        self._delivery_ticket: int | None = None  # of the write that the source is waiting for
        self._turned_at_s = self._saved_at_s = self._watchdog_at_s = 0.0

    def clocks(self) -> Clocks:
        """A playback's time moves only with its deliveries."""
        return Clocks(self.state.now_s if self.state.settings.source.playback else self._clock.now_s(), time.time())

    def give(self, given: Input) -> None:
        self.state, effects = step(self.state, given)
        for effect in effects:
            match effect:
                case Entry():
                    self._recorder.add(effect, self.state.wall_s, self._models)
                case Reply():
                    self._replies.append(effect)
                case Job() if effect.order.command.action is Verb.LOAD_MODEL:
                    self._held = []
                    Thread(target=self._load_model, args=(self.state, effect.order), name="model", daemon=True).start()
                case Job():
                    self._source_thread.perform(effect.order)

    def run(self, open_doors: Callable[[], None]) -> bool:
        """`open_doors` is called once there is something to show. Gives whether the journal took every record."""
        cleanly = False
        try:
            self._disk.start()
            self._wait_for_outputs()  # a fast playback would be half over before the broker had answered
            open_doors()
            self._source_thread.start()
            systemd.notify("READY=1")
            while not self.stopping:
                self._turn(TICK_S)
            cleanly = True
        finally:
            self._leave(cleanly)
        return self._writer.has_saved_all

    def _turn(self, patience_s: float) -> None:
        message = self.inbox.take(patience_s)
        self._turned_at_s = time.monotonic()  # a turn that is held up must not pass off its decision as new
        self.give(self.clocks())
        self._look_around()
        match message:
            case Arrival():
                self._admit(message)
            case JobDone() if message.order.command.action is Verb.LOAD_MODEL:
                held, self._held = self._held or [], None
                self.give(message)
                for order in held:
                    self._obey(order)
            case JobDone() | Crashed():
                self.give(message)
            case _ if message and not self.state.stopping:
                self._take(message)
        self._conclude()

    def _wait_for_outputs(self) -> None:
        deadline_s = time.monotonic() + OUTPUT_PATIENCE_S
        self._turn(0)
        while time.monotonic() < deadline_s and (
            self._recorder.is_writing or any(one.busy for one in self.outputs.values())
        ):
            self._turn(0.05)

    def _look_around(self) -> None:
        troubles = dict(self._disk.troubles)
        for output in self.outputs.values():
            troubles |= output.troubles
        if trouble := self._writer.trouble:
            troubles["journal_failing"] = trouble
        elif lost := self._writer.take_losses():
            self.give(ScansLost(lost))
        source, failure = self._source, self._source_thread.failure
        around = Surroundings(source.interval_s, failure, source.unready, troubles, self.sign_in.roles)
        if around != self.state.around:
            self.give(around)
        if self.signals and (told := self.signals.read()) is not self._plant_told:
            self._plant_told = told
            self.give(told)

    def _admit(self, arrival: Arrival) -> None:
        command = self._gate.admit(arrival.payload, arrival.route, time.time(), time.monotonic(), arrival.retained)
        if isinstance(command, Reply):
            arrival.answer(command)
        else:
            sender = arrival.sender
            command = command.model_copy(update={"who": sender.user or command.who})
            self._asked[command.id] = arrival, command.action
            verified = command.who in (sender.user, sender.login)
            self._obey(Order(command, arrival.route, verified, sender.login or sender.reported_login))

    def _obey(self, order: Order) -> None:
        if self._held is None or COMMANDS[order.command.action].is_query:
            self.give(order)
        else:
            self._held.append(order)

    def _load_model(self, state: State, order: Order) -> None:
        done = JobDone(order, False, Why.MODEL_STAYS(text="loading failed; see the log"))
        try:
            done, model = find_model(state, order)
            self._models |= {model.digest: model} if model else {}
        finally:
            self.inbox.post(done)

    def _take(self, delivery: Delivery) -> None:
        # However far a playback runs ahead, it announces every decision that a batch in real time would.
        while not isinstance(delivery, BatchStarts) and self.state.now_s < delivery.time_s:
            due_s = next_deadline_s(self.state)
            self.give(Clocks(min(due_s, delivery.time_s), time.time()))
            if due_s <= delivery.time_s:
                self._conclude()
        if isinstance(delivery, Scan):
            state, model = self.state, self._models.get(self.state.model or "")
            if model and state.settings.source.playback and not state.scans:
                read(model, delivery.spectrum)  # a file on the wrong axis is bad input, not a blind spell
            self.give(read_scan(model, delivery, state.previous))
        elif isinstance(delivery, Exhausted):
            self.stopping = True
        elif not isinstance(delivery, Waiting):
            self.give(delivery)
        self._delivery_ticket = self._writer.submitted + self._recorder.pending

    def _conclude(self) -> None:
        recorder, writer, state = self._recorder, self._writer, self.state
        if recorder.pending or time.monotonic() - self._saved_at_s > CHECKPOINT_EVERY_S:
            ticket = self._commit()
            if self._replies or state.decision != self.snapshot.state.decision:
                self._ticket = ticket
                writer.wait(ticket, DISK_PATIENCE_S)
        events, model = recorder.recorded_events(), self._models.get(state.model or "")
        recorded = writer.committed >= self._ticket
        self.snapshot = Snapshot(state, self._turned_at_s, model, recorded, recorder.unrecorded_events())
        with speaking(state.settings.language):
            for output in self.outputs.values():
                output.update(self.snapshot, events)
            while self._replies:
                self._reply(self._replies.pop(0))
        # A source forgets a scan when asked for the next, so it is asked once the scan is safe, or never will be.
        awaited, lead = self._delivery_ticket, PLAYBACK_LEAD * state.settings.source.playback
        if awaited is not None and (writer.committed + lead >= awaited or writer.trouble):
            self._delivery_ticket = None
            self._source_thread.proceed()
        if time.monotonic() - self._watchdog_at_s >= WATCHDOG_EVERY_S:
            self._watchdog_at_s = time.monotonic()
            systemd.notify("WATCHDOG=1")

    def _reply(self, reply: Reply) -> None:
        arrival, action = self._asked.pop(reply.id)
        self._gate.note(reply)
        arrival.answer(replace(reply, status=self.snapshot.as_json()) if reply.ok and action is Verb.STATUS else reply)

    def _commit(self) -> int:
        """An output that is switched off owes no events, but keeps its count of messages."""
        self._saved_at_s, seq = time.monotonic(), self.state.event_seq
        cursors = {
            name: self.outputs[name].cursor if name in self.outputs else Cursor(event_seq=seq, messages=old.messages)
            for name, old in self._cursors.items()
        }
        return self._recorder.commit(self.state, self._clock.moment(), cursors)

    def _leave(self, cleanly: bool) -> None:
        """Say that nothing is to be obeyed, deliver what is pending, and go. Every wait is bounded: 4.25 s in all."""
        systemd.notify("STOPPING=1")
        self._turned_at_s = time.monotonic()
        self.give(Stopping(cleanly))
        self._conclude()
        writer = self._writer
        if writer.trouble and not writer.insist(DISK_PATIENCE_S):
            writer.drop_scans()
            self.give(ScansLost(writer.take_losses()))
            self._commit()
            writer.insist(DISK_PATIENCE_S)
        self._wait_for_outputs()
        for output in self.outputs.values():
            output.close()
        self._commit()
        writer.close(timeout_s=1.5)
        self._source_thread.close(timeout_s=0.5)
