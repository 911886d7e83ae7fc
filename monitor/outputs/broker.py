"""The link to the MQTT broker, which is only ever told the present.

paho queues what is published offline and resends what was not acknowledged, and either would put an old decision
on top of a new one. So each connection has a client of its own, which is handed messages only while connected and
is thrown away with whatever it still holds. Everything here runs in the service's loop: paho's thread only posts to it.

MQTT 5 is spoken where the broker can. Only then does it say that its ACL has dropped a message, and only then can it
be told to send nothing over a size.
"""

import json
import socket
import ssl
import sys
import time
from collections.abc import Callable, Mapping
from queue import SimpleQueue
from typing import Any, TypeAlias

import structlog
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from config.settings import MqttSettings
from models.errors import InputError
from models.reasons import Reason, Why

KEEPALIVE_S = 5  # the broker sends the will after one and a half of these in silence
RETRY_S = (0.2, 0.5, 1.0, 2.0)
STALLED_AFTER_S = 2.0
SETTLED_AFTER_S = 3.0  # a connection that ends sooner was cut short
MOST_CUT_SHORT = 2  # in a row
MOST_IN_FLIGHT = 10  # paho cannot change this once the broker has named its limit: a lower one holds from the next try
LARGEST_PACKET_BYTES = 65_536  # well over any command, so that one which is merely too long is still told so

log = structlog.get_logger()

Listener: TypeAlias = Callable[[bytes, bool], None]
"""Takes a message's payload, and whether that was retained. It is called in paho's thread."""


def new_client(settings: MqttSettings, client_id: str = "", version_5: bool = False) -> Client:
    """A client with the settings' credentials, which always verifies the broker's certificate and name."""
    protocol = MQTTProtocolVersion.MQTTv5 if version_5 else MQTTProtocolVersion.MQTTv311
    client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False)
    if settings.username:
        client.username_pw_set(settings.username, settings.password())
    if settings.uses_tls:
        try:
            context = ssl.create_default_context(cafile=settings.ca_file)
            # From Python 3.13 this would reject a CA without a key usage, which is how mosquitto-tls(7) makes one.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            if settings.cert_file:
                context.load_cert_chain(settings.cert_file, settings.key_file, password="")
        except OSError as error:
            keys = ", ".join(key for key in ("ca_file", "cert_file", "key_file") if getattr(settings, key))
            raise InputError(
                f"[mqtt] cannot load {keys}: {error.strerror}. Name readable, unencrypted PEM files"
            ) from None
        client.tls_set_context(context)
    return client


def _send_at_once(client: Client, userdata: object, link: Any) -> None:
    """Without this a decision can wait 40 ms behind the message before it."""
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


class Broker:
    def __init__(
        self,
        settings: MqttSettings,
        topic: str,
        will: dict[str, Any],
        wake: Callable[[], None],
        listeners: Mapping[str, Listener],
    ) -> None:
        self.connected = False
        self.connections = 0
        self._settings, self._topic, self._will = settings, topic, json.dumps(will)
        self._wake, self._listeners = wake, listeners
        self._subscribing: dict[int | None, str] = {}  # each subtopic, by the id of its request
        self._heard: SimpleQueue[tuple[Client, Callable[..., None], tuple[Any, ...]]] = SimpleQueue()
        self._why_away = "not connected yet"
        self._unacknowledged: dict[int, tuple[str, float]] = {}  # each message's topic, and when it went
        self._forbidden: set[str] = set()  # topics
        self._refused: set[int] = set()  # message ids
        self._retry_at: float | None = None
        self._accepted_at: float | None = None
        self._failures = self._cut_short = 0
        self._in_flight = MOST_IN_FLIGHT
        self._version_5, self._speaks_5 = settings.version != "3.1.1", settings.version == "5"
        self._client: Client | None = self._connect()

    @property
    def trouble(self) -> Reason | None:
        if self._forbidden:
            return Why.BROKER_FORBIDS(topic=f"{self._topic}/{min(self._forbidden)}")
        if not self.connected or (self._cut_short and not self._has_settled):
            return Why.BROKER_AWAY(address=f"{self._settings.host}:{self._settings.port}", text=self._why_away)
        return Why.BROKER_SILENT() if self.stalled else None

    @property
    def forbids(self) -> bool:
        return bool(self._forbidden)

    @property
    def stalled(self) -> bool:
        """Judged by acknowledgements, since a frozen broker still looks connected."""
        oldest = next(iter(self._unacknowledged.values()), None)
        return oldest is not None and time.monotonic() - oldest[1] > STALLED_AFTER_S

    @property
    def connecting(self) -> bool:
        return self._client is not None and not self.connected

    @property
    def has_taken_all(self) -> bool:
        return not self._unacknowledged

    def has_taken(self, message_id: int) -> bool:
        return self.connected and message_id not in self._unacknowledged and message_id not in self._refused

    def tell(self, subtopic: str, payload: object, *, retain: bool = False) -> int:
        """Publish with an acknowledgement, now or never. Gives the message id."""
        if not (self._client and self.connected):
            return 0
        message_id = self._client.publish(f"{self._topic}/{subtopic}", json.dumps(payload), qos=1, retain=retain).mid
        self._unacknowledged[message_id] = subtopic, time.monotonic()
        return message_id

    def mention(self, subtopic: str, payload: object) -> None:
        """Publish what the next message will outdate, and only if it can arrive promptly."""
        if self._client and self.connected and not self.stalled:
            self._client.publish(f"{self._topic}/{subtopic}", json.dumps(payload))

    def tend(self) -> None:
        """Take in what paho's thread has heard, unless that client has been thrown away since."""
        while not self._heard.empty():
            caller, handler, arguments = self._heard.get()
            if caller is self._client:
                handler(*arguments)
        if self._client and not self.connected and self._has_settled:
            self._begin(self._client)
        if self._retry_at is not None and time.monotonic() >= self._retry_at:
            self.retry_now()

    def retry_now(self) -> None:
        if self._retry_at is not None:
            self._retry_at = time.monotonic() + RETRY_S[-1]
            try:
                self._client, self._retry_at = self._connect(), None
            except (InputError, OSError) as error:  # a certificate or password is being replaced
                self._why_away = str(error)

    def close(self) -> None:
        if self._client:
            self._client.disconnect()
            self._client.loop_stop()

    def _connect(self) -> Client:
        client = new_client(self._settings, self._topic.replace("/", "-"), self._version_5)
        client.will_set(f"{self._topic}/decision", self._will, qos=1, retain=True)
        client.max_inflight_messages_set(self._in_flight)

        client.on_socket_open = _send_at_once
        client.on_connect = lambda caller, _, __, code, terms: self._relay(caller, self._answered, caller, code, terms)
        # paho gives no cause, but calls this while handling it.
        client.on_connect_fail = lambda caller, _: self._give_up(caller, f"no connection: {sys.exception()}", False)
        client.on_disconnect = lambda caller, *_: self._give_up(caller, "the connection was lost", True)
        client.on_publish = lambda caller, _, number, code, __: self._relay(caller, self._acknowledged, number, code)
        client.on_subscribe = lambda caller, _, number, codes, __: self._relay(
            caller, self._subscribed, number, codes[0]
        )
        client.on_message = lambda _, __, message: self._received(message)
        limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize = LARGEST_PACKET_BYTES
        host, port = self._settings.host, self._settings.port
        client.connect_async(host, port, KEEPALIVE_S, properties=limits if self._version_5 else None)
        client.loop_start()
        return client

    def _relay(self, caller: Client, handler: Callable[..., None], *arguments: object) -> None:
        self._heard.put((caller, handler, arguments))
        self._wake()

    def _give_up(self, caller: Client, why: str, reached: bool) -> None:
        caller.loop_stop()  # from paho's own thread this only asks it to end
        self._relay(caller, self._lost, why, reached)

    def _answered(self, client: Client, code: ReasonCode, terms: Properties) -> None:
        self._in_flight = min(MOST_IN_FLIGHT, getattr(terms, "ReceiveMaximum", MOST_IN_FLIGHT))
        if code.is_failure:
            self._speaks_5 |= self._version_5 and code != "Unsupported protocol version"
            self._lost(f"the broker refused us: {code}", True)
            return
        self._accepted_at, self._failures, self._speaks_5 = time.monotonic(), 0, self._version_5
        # Two services of one name throw each other off the broker, and would swing the valve between their decisions.
        # So both keep silent, which leaves the will standing, until a connection lasts.
        if self._cut_short < MOST_CUT_SHORT:
            self._begin(client)

    @property
    def _has_settled(self) -> bool:
        return self._accepted_at is not None and time.monotonic() - self._accepted_at > SETTLED_AFTER_S

    def _begin(self, client: Client) -> None:
        # With commands off they are still refused in words, unless the broker could send them at any size.
        subtopics = (
            name for name in self._listeners if name != "command" or self._settings.commands or self._version_5
        )
        self._subscribing = {client.subscribe(f"{self._topic}/{name}", qos=1)[1]: name for name in subtopics}
        self.connected, self._accepted_at = True, time.monotonic()  # a broker may hang up on what we say next
        self.connections += 1
        log.info("broker connected", topic=self._topic, mqtt="5" if self._version_5 else "3.1.1")

    def _lost(self, why: str, reached: bool) -> None:
        if self._accepted_at is not None:
            self._cut_short, self._accepted_at = 0 if self._has_settled else self._cut_short + 1, None
            if self._cut_short >= MOST_CUT_SHORT:
                why = "the broker keeps hanging up: does another service have this column's name, or the ACL forbid it?"
            self._version_5 = self._settings.version != "3.1.1"  # it may only have been slow to answer that before
        elif reached and not self._speaks_5 and self._settings.version is None:
            self._version_5 = not self._version_5
        if self.connected or why != self._why_away:
            log.warning("broker away", why=why)
        self._client, self.connected, self._why_away = None, False, why
        self._unacknowledged.clear()
        self._refused.clear()
        self._retry_at = time.monotonic() + RETRY_S[min(self._failures, len(RETRY_S) - 1)]
        self._failures += 1

    def _acknowledged(self, message_id: int, code: ReasonCode) -> None:
        if message_id in self._unacknowledged:
            self._note(self._unacknowledged.pop(message_id)[0], code)
            (self._refused.add if code.is_failure else self._refused.discard)(message_id)

    def _subscribed(self, message_id: int, code: ReasonCode) -> None:
        self._note(self._subscribing.pop(message_id), code)

    def _note(self, subtopic: str, code: ReasonCode) -> None:
        if code.is_failure and (self._settings.commands or not subtopic.startswith("command")):
            self._forbidden.add(subtopic)
        else:
            self._forbidden.discard(subtopic)

    def _received(self, message: MQTTMessage) -> None:
        # Some brokers deliver what was not asked for.
        if listener := self._listeners.get(message.topic.removeprefix(f"{self._topic}/")):
            listener(bytes(message.payload), bool(message.retain))
