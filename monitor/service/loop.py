"""The loop: the one thread that decides. Other threads only post work to it and read its snapshots.

    source ──▶ feed ──┐                          ┌──▶ recorder ──▶ journal
    broker, ctl, page ┼──▶ inbox ──▶ column ─────┼──▶ announcer ──▶ broker
    ticks ────────────┘                          └──▶ status ──▶ page, metrics

Each turn does one piece of work, commits what it recorded, and only then announces it.
"""

import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from queue import Empty, SimpleQueue

import structlog

from config.settings import Settings
from drivers.source import BatchEnds, BatchStarts, Delivery, Exhausted, Notice, Scan, Source
from models.cut import Refused
from models.predict import read
from monitor import alarms
from monitor.clock import SteadyClock
from monitor.journal import history
from monitor.journal.checkpoint import Checkpoint
from monitor.service import systemd
from monitor.service.announcer import WILL, Announcer
from monitor.service.broker import Broker
from monitor.service.column import Column
from monitor.service.desk import Desk
from monitor.service.feed import Feed
from monitor.service.lookout import Lookout
from monitor.service.recorder import Recorder
from monitor.service.status import Status

TICK_S = 0.2
DISK_PATIENCE_S = 0.25
CHECKPOINT_EVERY_S = 10.0
WATCHDOG_EVERY_S = 1.0
REHEARSAL_LEAD = 200  # scans that a rehearsal may be ahead of the disk, so that a fast one commits many at a time
BROKER_PATIENCE_S = 1.5  # at the start and at the end

log = structlog.get_logger()


class Service:
    def __init__(
        self, settings: Settings, db: sqlite3.Connection, memory: Checkpoint, source: Source, clock: SteadyClock
    ) -> None:
        self.stopping = False
        self._memory, self._clock = memory, clock
        self._inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        post = self._inbox.put
        batch = history.find(db, memory.batch).batch if memory.batch else None
        names, known_ids = history.batch_names(db), Desk.known_ids(db)
        samples = history.sample_names(db, batch.name) if batch else []
        self._recorder = Recorder(db, settings.state_dir, memory, partial(post, lambda: None))
        self.column = Column(settings, memory, self._recorder, batch, names, samples)
        self._feed = Feed(source, post, self._take, self.report_bug)
        self.desk = Desk(self.column, self._feed, known_ids, self._inbox, self._snapshot)
        self._broker = Broker(settings.mqtt, settings.topic, WILL, post, self._commanded)
        self._broker.delivered_seq = memory.delivered_seq
        self._announcer = Announcer(self._broker, self.column)
        self._lookout = Lookout(self.column, self._feed, self._broker, self._recorder.writer)
        self._scans = self._invalid_scans = 0
        self._has_new_reading = False
        self._ticket = 0  # of the last write that changed the decision
        self._delivery_ticket: int | None = None  # of the write that the source is waiting for
        self._saved_at_s = self._watchdog_at_s = 0.0
        self.status = self._snapshot()

    def run(self, open_doors: Callable[[], None]) -> None:
        """`open_doors` is called once the status is worth showing."""
        try:
            # A fast rehearsal would be half over before the broker had answered.
            self._turn_until(lambda: not self._broker.connecting)
            open_doors()
            self._feed.start()
            systemd.notify("READY=1")
            while not self.stopping:
                self._turn()
            self._memory.stopped_cleanly = True
        finally:
            self._leave()

    def report_bug(self, error: BaseException) -> None:
        """For any thread: a failure there must not pass in silence."""
        log.error("internal failure", exc_info=error)
        self._inbox.put(partial(self._lookout.latch, "internal", f"{type(error).__name__}: {error}"))

    def _turn(self) -> None:
        try:
            work = self._inbox.get(timeout=TICK_S)
        except Empty:
            work = None
        if not self._memory.rehearsal:
            self.column.advance(self._clock.now_s())
        if work:
            work()
        self._conclude()

    def _conclude(self) -> None:
        self._lookout.review()
        self._commit()
        self._announce()
        self._broker.tend()
        if time.monotonic() - self._watchdog_at_s >= WATCHDOG_EVERY_S:
            self._watchdog_at_s = time.monotonic()
            systemd.notify("WATCHDOG=1")

    def _turn_until(self, done: Callable[[], bool]) -> None:
        deadline_s = time.monotonic() + BROKER_PATIENCE_S
        self._turn()
        while not done() and time.monotonic() < deadline_s:
            self._turn()

    def _take(self, delivery: Delivery) -> None:
        if self.stopping:  # nothing may be decided after the farewell
            return
        column = self.column
        # However fast a rehearsal plays, it announces every decision that a batch in real time would.
        if self._memory.rehearsal and not isinstance(delivery, BatchStarts):
            column.advance(delivery.time_s, after_each=self._conclude)
        match delivery:
            case Scan():
                if self._memory.rehearsal and column.model and not self._scans:
                    read(column.model, delivery.spectrum)  # a file on the wrong axis is bad input, not a blind spell
                self._scans += 1
                if column.observe(delivery, self._feed.interval_s):
                    self._has_new_reading = True
                    self._invalid_scans += (column.reading or delivery.spectrum).fault is not None
            case BatchStarts():
                with suppress(Refused):
                    column.end()
                self._memory.now_s = delivery.time_s
                column.start(delivery.batch, self._feed.interval_s)
            case BatchEnds():
                with suppress(Refused):  # an operator may have ended it early
                    column.end()
            case Notice():
                column.tell("notice", delivery.text)
                if delivery.needs_attention:
                    self._lookout.latch("misnamed_file" if delivery.misnamed else "source_notice", delivery.text)
            case Exhausted():
                self.stopping = True
        self._delivery_ticket = self._recorder.writer.submitted + self._recorder.pending

    def _commanded(self, payload: bytes, retained: bool) -> None:
        self.desk.post(payload, "mqtt", lambda reply: self._broker.tell("command/reply", asdict(reply)), retained)

    def _commit(self) -> None:
        memory, recorder = self._memory, self._recorder
        if recorder.pending or time.monotonic() - self._saved_at_s > CHECKPOINT_EVERY_S:
            memory.moment, memory.delivered_seq = self._clock.moment(), self._broker.delivered_seq
            self._saved_at_s = time.monotonic()
            ticket = recorder.commit()
            if self.column.decided_min is not None or self.desk.owes_replies:
                self._ticket = ticket
                recorder.writer.wait(ticket, DISK_PATIENCE_S)

    def _announce(self) -> None:
        recorder, writer = self._recorder, self._recorder.writer
        self._announcer.decision(recorded=writer.committed >= self._ticket)
        self.status = status = self._snapshot()
        self._announcer.plc(status)
        if self._has_new_reading:
            self._has_new_reading = False
            self._announcer.reading(status)
        self._announcer.alarms(status)
        self._pass_on_events()
        for event in recorder.unrecorded_events():
            self._broker.tell("event", event)
        self.desk.send_replies()
        # A source forgets a scan when asked for the next, so it is asked once the scan is safe, or never will be.
        ticket, lead = self._delivery_ticket, REHEARSAL_LEAD if self._memory.rehearsal else 0
        if ticket is not None and (writer.committed + lead >= ticket or writer.trouble):
            self._delivery_ticket = None
            self._feed.proceed()

    def _pass_on_events(self) -> None:
        for event in self._recorder.recorded_events():
            self._broker.deliver(event)

    def _snapshot(self) -> Status:
        column, memory = self.column, self._memory
        function_check = column.mode != "control" or memory.cut.force is not None or self._feed.performing
        return Status(
            taken_s=time.monotonic(),
            column=column.settings.column,
            mode=column.mode,
            rehearsal=memory.rehearsal,
            decision=column.decision,
            health=alarms.health(memory.alarms, function_check=function_check),
            alarms=dict(memory.alarms),
            batch=column.batch,
            summary=memory.summary,
            cut=memory.cut,
            now_s=memory.now_s,
            model=column.model,
            scan=column.scan,
            reading=None if self._lookout.silent_s else column.reading,
            broker_connected=self._broker.connected and not self._broker.trouble,
            scans=self._scans,
            invalid_scans=self._invalid_scans,
        )

    def _leave(self) -> None:
        """Say that nothing is to be obeyed, deliver what is pending, and go. Every wait is bounded: 4 s in all."""
        systemd.notify("STOPPING=1")
        self.stopping = True
        recorder, broker = self._recorder, self._broker
        self.desk.close()
        self.column.tell("service", "the service has stopped")
        recorded = recorder.writer.wait(recorder.commit(), DISK_PATIENCE_S)
        deadline_s = time.monotonic() + BROKER_PATIENCE_S
        broker.retry_now()  # it may be back by now, and still hold a decision from before it went
        while broker.connecting and time.monotonic() < deadline_s:
            self._work_briefly()
        self._announcer.farewell(recorded=recorded)
        while broker.connected and time.monotonic() < deadline_s:
            self._pass_on_events()
            if broker.drained and recorder.writer.settled:
                break
            self._work_briefly()
        broker.close()
        self._memory.moment, self._memory.delivered_seq = self._clock.moment(), broker.delivered_seq
        recorder.commit()
        recorder.writer.close(timeout_s=1.5)
        self._feed.close(timeout_s=0.5)

    def _work_briefly(self) -> None:
        with suppress(Empty):
            self._inbox.get(timeout=0.05)()
