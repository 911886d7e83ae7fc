"""The one thread that changes anything. The broker, each letter and the page have threads that may block."""

import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from math import inf
from queue import Empty, Queue

import structlog

from config.watch import WatchSettings
from monitor.outputs import http
from monitor.outputs.broker import new_client
from monitor.service import systemd
from monitor.service.stop_signals import when_asked_to_stop
from monitor.watch.core.letters import Letter
from monitor.watch.core.notices import Notice
from monitor.watch.core.outbox import Outbox, conclude, lasting_troubles, post, take
from monitor.watch.core.plant import Input, Tick, begin, step
from monitor.watch.courier import Courier
from monitor.watch.page.app import create_app
from monitor.watch.page.view import Snapshot
from monitor.watch.subscriber import Subscriber

TICK_S = 0.25
WATCHDOG_EVERY_S = 1.0
INBOX_SIZE = 1000  # beyond this the subscriber waits, and the backlog is the broker's

log = structlog.get_logger()


@dataclass(frozen=True)
class Returned:
    recipient: str
    failure: str


def watch(settings: WatchSettings, couriers: Mapping[str, Courier]) -> None:
    """Run until told to stop."""
    new_client(settings.mqtt)  # a bad certificate or password file stops us here
    loop = Loop(settings, couriers)
    when_asked_to_stop(lambda: setattr(loop, "stopping", True))
    with http.bind(settings.http) as listener:
        # The same after a restart, so that the broker has kept our events, and unlike that of any other watch.
        client_id = f"elucut-watch-{socket.gethostname()}-{listener.getsockname()[1]}"
        _in_background("broker", Subscriber(settings, client_id, loop.inbox.put).run)
        http.serve_app(listener, create_app(settings, lambda: loop.snapshot))
        log.info("serving", page=http.address(listener), prefix=settings.prefix, notify=list(couriers))
        systemd.notify("READY=1")
        loop.run()
        systemd.notify("STOPPING=1")


def _in_background(name: str, work: Callable[[], None]) -> None:
    """In the same language."""
    threading.Thread(target=copy_context().run, args=(work,), name=name, daemon=True).start()


class Loop:
    def __init__(self, settings: WatchSettings, couriers: Mapping[str, Courier]) -> None:
        self.stopping = False
        self.inbox: Queue[Input | Returned] = Queue(INBOX_SIZE)
        self._couriers, self._plant = couriers, begin(settings, time.monotonic())
        self._outboxes = {name: Outbox(name, one.paced_for_its_url()) for name, one in settings.notify.items()}
        self._notices: list[Notice] = []
        self._watchdog_s = -inf
        self.snapshot = Snapshot(self._plant, (), time.monotonic())

    def run(self) -> None:
        while not self.stopping:
            with suppress(Empty):
                while (left_s := self.snapshot.taken_s + TICK_S - time.monotonic()) > 0:
                    self._take_in(self.inbox.get(timeout=left_s), time.monotonic())
            self._tick(time.monotonic())

    def _take_in(self, given: Input | Returned, now_s: float) -> None:
        if isinstance(given, Returned):
            self._outboxes[given.recipient] = conclude(self._outboxes[given.recipient], given.failure, now_s)
            if given.failure:
                log.warning("not delivered", to=given.recipient, why=given.failure)
        else:
            self._plant, notices = step(self._plant, given, now_s)
            self._notices += notices

    def _tick(self, now_s: float) -> None:
        self._take_in(Tick(lasting_troubles(self._outboxes.values(), now_s)), now_s)
        notices, self._notices = self._notices, []
        for notice in notices:
            log.info("notice", column=notice.column, text=notice.headline, detail=notice.detail)
        for name, outbox in self._outboxes.items():
            self._outboxes[name], letter = take(post(outbox, notices), now_s, self._plant.settings.rehearsal)
            if letter:
                _in_background(f"notify-{name}", partial(self._deliver, name, letter))
        self.snapshot = Snapshot(self._plant, tuple(self._outboxes.values()), time.monotonic())
        if now_s - self._watchdog_s >= WATCHDOG_EVERY_S:
            self._watchdog_s = now_s
            systemd.notify("WATCHDOG=1")

    def _deliver(self, name: str, letter: Letter) -> None:
        self.inbox.put(Returned(name, self._couriers[name].deliver(letter)))
