"""What is said on each MQTT topic, and when. docs/mqtt.md is the contract."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

from config.settings import MqttSettings
from models.cut import Decision
from models.reasons import Reason, Why
from models.signals import Signal
from monitor.core.alarms import describe
from monitor.core.messages import Reply
from monitor.core.state import State
from monitor.journal.checkpoint import Cursor
from monitor.journal.entries import EventEntry, stamp
from monitor.outputs.broker import Broker, Listener
from monitor.outputs.output import Inlet, Output
from monitor.outputs.plc_values import COUNTER_WRAPS_AT, plc_values
from monitor.outputs.signal_board import SignalBoard
from monitor.outputs.snapshot import Snapshot

EVENTS_IN_FLIGHT = 20  # few, so that a decision never waits behind a backlog
SAY_AGAIN_S = 5.0
LONGEST_SIGNAL_BYTES = 400  # over that of any valid one

WILL = Decision(False, False, "offline", Why.SERVICE_LOST()).as_json() | dict.fromkeys(
    ("batch", "seq", "time", "time_min", "expires", "model", "recorded")
)


def open_mqtt(state: State, cursor: Cursor, inlet: Inlet) -> Output:
    return MqttOutput(state.settings.mqtt, state.settings.topic(state.rehearsal), cursor, inlet)


def _write_signal(board: SignalBoard, name: Signal, payload: bytes, retained: bool) -> None:
    """A bare number or word, with or without JSON's quotes."""
    text = payload[:LONGEST_SIGNAL_BYTES].decode(errors="replace").strip().strip('"')
    board.write({name: Why.SIGNAL_RETAINED(signal=name.value) if retained else text})


class MqttOutput:
    def __init__(self, settings: MqttSettings, topic: str, cursor: Cursor, inlet: Inlet) -> None:
        listeners: dict[str, Listener] = {
            "command": lambda payload, retained: inlet.command(payload, retained, self._reply)
        }
        if inlet.signals:
            listeners |= {f"signal/{name}": partial(_write_signal, inlet.signals, name) for name in Signal}
        self._broker = Broker(settings, topic, WILL, inlet.wake, listeners)
        self._settings, self._signals = settings, inlet.signals
        self._delivered_seq, self._decision_seq = cursor.event_seq, cursor.messages
        self._events: deque[EventEntry] = deque()
        self._events_sent: deque[int] = deque()  # message ids of the first few of those
        self._previewed_seq = self._connection = self._beats = 0
        self._last: State | None = None
        self._said: tuple[object, ...] = ()
        self._said_at_s = self._again_at_s = 0.0
        self._alarms_said: dict[str, tuple[bool, bool]] = {}
        self._decision_id: int | None = None

    @property
    def cursor(self) -> Cursor:
        return Cursor(event_seq=self._delivered_seq, messages=self._decision_seq)

    @property
    def troubles(self) -> dict[str, Reason]:
        return {"broker_away": trouble} if (trouble := self._broker.trouble) else {}

    @property
    def busy(self) -> bool:
        leaving = self._last is not None and self._last.stopping
        return self._broker.connecting or (leaving and self._broker.connected and not self._drained)

    @property
    def _drained(self) -> bool:
        return not self._events and self._broker.has_taken_all

    def update(self, snapshot: Snapshot, events: Sequence[EventEntry]) -> None:
        broker, state = self._broker, snapshot.state
        last, self._last = self._last or state, state
        if state.stopping and not last.stopping:
            broker.retry_now()  # it may be back by now, and still hold a decision from before it went
        broker.tend()
        self._events.extend(event for event in events if event.seq > self._delivered_seq)
        # On a new connection everything must be said again, and likewise now and then while the ACL drops some of it.
        if broker.connections != self._connection or (broker.forbids and time.monotonic() > self._again_at_s):
            self._connection, self._said, self._alarms_said = broker.connections, (), {}
            self._again_at_s = time.monotonic() + SAY_AGAIN_S
            self._events_sent.clear()
        if not broker.connected:
            if self._signals:
                self._signals.forget()
            return
        self._decision(snapshot, state.time_min if state.decided_min == last.decided_min else state.decided_min)
        self._plc(snapshot)
        if state.scan and state.scan is not last.scan:
            known_s = state.wall_s - (state.now_s - state.scan.time_s)
            origin = {"time": stamp(known_s), "batch": state.plant_name, "model": state.model}
            broker.mention("reading", origin | snapshot.measured)
        for name, alarm in state.alarms.items():
            if self._alarms_said.get(name) != (alarm.active, alarm.acknowledged):
                self._alarms_said[name] = alarm.active, alarm.acknowledged
                broker.tell(f"alarm/{name}", describe(name, alarm) | {"time": stamp(time.time())}, retain=True)
        self._deliver(snapshot.unrecorded)

    def close(self) -> None:
        """Leave politely only when the farewell has arrived: a polite leave cancels the will."""
        if self._broker.connected and self._broker.has_taken_all and not self._broker.trouble:
            self._broker.close()

    def _reply(self, reply: Reply) -> None:
        self._broker.tell("command/reply", reply.as_json())

    def _decision(self, snapshot: Snapshot, time_min: float | None) -> None:
        """Publish the decision if it is news or a heartbeat is due."""
        state, decision, wall_s = snapshot.state, snapshot.state.decision, time.time()
        news = (decision, state.plant_name, state.model)
        due = news != self._said or (
            time.monotonic() - self._said_at_s >= self._settings.heartbeat_s and not state.stopping
        )
        # A frozen broker passes on its backlog when it wakes, so all that may queue for it is a change to divert.
        if (
            not due
            or (snapshot.expired and decision.valid)
            or (self._broker.stalled and (news == self._said or decision.collect))
        ):
            return
        self._said, self._said_at_s, self._decision_seq = news, time.monotonic(), self._decision_seq + 1
        message = decision.as_json() | {
            "batch": state.plant_name,
            "seq": self._decision_seq,
            "time": stamp(wall_s),
            "time_min": time_min,
            "expires": stamp(wall_s + self._settings.expiry_s),
            "model": state.model,
            "recorded": snapshot.recorded,
        }
        self._decision_id = self._broker.tell("decision", message, retain=True)

    def _plc(self, snapshot: Snapshot) -> None:
        """Bare numbers bear no time, so they follow a decision only once the broker has shown that it is awake.

        The heartbeat goes last: a PLC that sees it change has the values that go with it.
        """
        if snapshot.expired or self._decision_id is None or not self._broker.has_taken(self._decision_id):
            return
        state, self._decision_id, self._beats = snapshot.state, None, (self._beats + 1) % COUNTER_WRAPS_AT
        values = asdict(plc_values(snapshot, state.decision))
        del values["heartbeat"]  # here it counts the messages
        values |= {} if state.stopping else {"heartbeat": self._beats}
        for name, value in values.items():
            self._broker.mention(f"plc/{name}", int(value) if value == int(value) else value)

    def _deliver(self, unrecorded: Sequence[EventEntry]) -> None:
        """In order and at least once. While the disk fails they go ahead without a number, and follow with one."""
        while self._events_sent and self._broker.has_taken(self._events_sent[0]):
            self._events_sent.popleft()
            self._delivered_seq = self._events.popleft().seq
        while len(self._events_sent) < min(len(self._events), EVENTS_IN_FLIGHT):
            self._events_sent.append(self._broker.tell("event", self._events[len(self._events_sent)].as_json()))
        for event in unrecorded:
            if event.seq > self._previewed_seq:
                self._previewed_seq = event.seq
                self._broker.tell("event", event.as_json() | {"seq": None})
