"""Listening to the broker, on a thread of its own.

MQTT 5 is spoken where the broker can. Only then does it keep events for us over a break, and withhold huge messages.
"""

import time
from collections.abc import Callable

import structlog
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from config.watch import WatchSettings
from monitor.outputs.broker import KEEPALIVE_S, new_client
from monitor.watch.core.column import CUT_KEEPS_S
from monitor.watch.core.link import Answered, Away
from monitor.watch.core.payloads import LARGEST_PAYLOAD_BYTES, PAYLOADS, one_line, read
from monitor.watch.core.plant import Input
from monitor.watch.core.words import Say

ASK_EVERY_S = 0.25
RETRY_S = 0.5
GREETING_S = 2.0  # some brokers that lack MQTT 5 meet it with silence


class Subscriber:
    def __init__(self, settings: WatchSettings, client_id: str, post: Callable[[Input], None]) -> None:
        self._mqtt, self._prefix, self._client_id, self._post = settings.mqtt, settings.prefix, client_id, post
        self._speaks_5 = self._doubt_5 = False
        self._refusal = ""
        self._ask_at_s: float | None = None  # None until subscribed, and while a question is unanswered

    def run(self) -> None:
        while True:
            try:
                self._listen(self._mqtt.version == "5" if self._mqtt.version else not self._doubt_5)
                cause = self._refusal or Say.BROKER_HUNG_UP()
            except Exception as error:  # paho lets out whatever a garbled packet raises
                cause = one_line(str(error))
            self._post(Away(cause))
            time.sleep(RETRY_S)

    def _listen(self, version_5: bool) -> None:
        """Until the connection ends. Each has a client of its own, which reads the password and certificates anew."""
        self._refusal, self._ask_at_s, self._doubt_5 = "", None, False
        client = new_client(self._mqtt, self._client_id, version_5)
        client.on_connect = lambda caller, _, __, code, ___: self._connected(caller, code, version_5)
        client.on_subscribe = lambda caller, _, __, codes, ___: self._subscribed(caller, codes)
        client.on_unsubscribe = lambda *_: self._answered()
        client.on_message = lambda _, __, message: self._received(message)
        if version_5:
            terms = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            terms.MaximumPacketSize, terms.SessionExpiryInterval = 2 * LARGEST_PAYLOAD_BYTES, int(CUT_KEEPS_S)
            client.connect(self._mqtt.host, self._mqtt.port, KEEPALIVE_S, clean_start=False, properties=terms)
            self._doubt_5 = not (self._speaks_5 or self._mqtt.version)
        else:
            client.connect(self._mqtt.host, self._mqtt.port, KEEPALIVE_S)
        began_s = time.monotonic()
        while client.loop(ASK_EVERY_S / 4) == MQTTErrorCode.MQTT_ERR_SUCCESS:
            if self._doubt_5 and time.monotonic() - began_s > GREETING_S:
                client.disconnect()
            if self._ask_at_s is not None and time.monotonic() >= self._ask_at_s:
                self._ask_at_s = None
                # Leaving a topic that we never took changes nothing, needs no right to publish, and must be answered.
                client.unsubscribe(f"{self._prefix}/watch")

    def _connected(self, client: Client, code: ReasonCode, version_5: bool) -> None:
        if version_5 and code != "Unsupported protocol version":
            self._speaks_5, self._doubt_5 = True, False
        if code.is_failure:
            self._refusal = Say.BROKER_REFUSED(code=str(code))
            return
        # The broker keeps only events for us. The rest tell of the present, and come anew with each subscription.
        client.subscribe([(f"{self._prefix}/+/{topic}", int(topic == "event")) for topic in PAYLOADS])

    def _subscribed(self, client: Client, codes: list[ReasonCode]) -> None:
        if refused := [code for code in codes if code.is_failure]:
            self._refusal = Say.BROKER_REFUSED(code=str(refused[0]))
            client.disconnect()
        else:
            self._ask_at_s = time.monotonic()
            structlog.get_logger().info("broker connected", protocol=client.protocol.name)

    def _answered(self) -> None:
        self._ask_at_s = time.monotonic() + ASK_EVERY_S
        self._post(Answered())

    def _received(self, message: MQTTMessage) -> None:
        self._post(read(self._prefix, message.topic, bytes(message.payload), bool(message.retain), time.time()))
