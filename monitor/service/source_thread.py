"""Works the source from a thread of its own, so that a slow instrument cannot stop the heartbeat or the rules."""

import threading
import time
from collections.abc import Callable
from queue import SimpleQueue

import structlog

from drivers.sources.source import Action, CheckFailed, Exhausted, Scan, Source, SourceError
from models.reasons import Reason, Why
from monitor.core.messages import JobDone, Order
from monitor.service.inbox import Message
from monitor.service.logs import crashed

PAUSE_AFTER_FAILURE_S = 0.1
PAUSE_AFTER_BUG_S = 1.0
TROUBLE_LASTS_S = 30.0  # without another failure, or until the next scan

log = structlog.get_logger()


class SourceThread:
    """One delivery at a time: the next is read only after `proceed`, so nothing queues up and goes stale."""

    def __init__(self, source: Source, post: Callable[[Message], None]) -> None:
        self._source, self._post = source, post
        self._failure: Reason | None = None
        self._failed_at_s = 0.0
        self._orders: SimpleQueue[Order] = SimpleQueue()
        self._turn = threading.Semaphore(0)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name="source", daemon=True)

    @property
    def failure(self) -> Reason | None:
        return self._failure if time.monotonic() - self._failed_at_s < TROUBLE_LASTS_S else None

    def start(self) -> None:
        self._thread.start()

    def proceed(self) -> None:
        self._turn.release()

    def perform(self, order: Order) -> None:
        self._orders.put(order)

    def close(self, timeout_s: float) -> None:
        self._stopping.set()
        self._turn.release()
        if self._thread.is_alive():
            self._thread.join(timeout_s)

    def _work(self) -> None:
        while not self._stopping.is_set():
            try:
                if not self._orders.empty():
                    self._perform(self._orders.get())
                delivery = self._source.read()
            except SourceError as error:
                if not self.failure:
                    log.warning("source failed", why=str(error))
                self._failure, self._failed_at_s = error.reason, time.monotonic()
                self._stopping.wait(PAUSE_AFTER_FAILURE_S)
            except Exception as error:  # a driver's bug must leave the service blind and saying so, not dead
                self._post(crashed(error))
                self._stopping.wait(PAUSE_AFTER_BUG_S)
            else:
                if isinstance(delivery, Scan):
                    self._failure = None
                self._post(delivery)
                self._turn.acquire()
                if isinstance(delivery, Exhausted):
                    break
        self._source.close()

    def _perform(self, order: Order) -> None:
        done = JobDone(order, False, Why.DRIVER_FAILED())
        try:
            done = JobDone(order, True, self._source.perform(Action(order.command.action)))
        except SourceError as error:
            done = JobDone(order, False, error.reason, check_failed=isinstance(error, CheckFailed))
        finally:
            self._post(done)
