"""`elucut demo`: the real trainer, service and broker on a simulated column, seen by an MQTT subscriber."""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Annotated, Any, cast

import typer
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from rich.console import Console

from drivers.children import start_child
from drivers.durable import save
from monitor.cli.console import note
from monitor.cli.demo_plc import run_two_batches
from monitor.embedded_broker import embedded_broker, free_port
from monitor.simulated_plc import Plc, connect

ELUCUT = (sys.executable, "-P", "-m", "monitor")
TOPIC = "elucut-rehearsal/demo"
LINE_EVERY_MIN = 5
SETTINGS = """
column = "demo"
model = "model.json"
source = {{ driver = "simulator", {source} }}
cut = {{ start = 1.0, stop = 1.0, flow_l_min = 2.0 }}
mqtt = {{ port = {broker_port}, version = "3.1.1" }}
http = {{ port = {page_port}, password_env = "ELUCUT_DEMO_PASSWORD" }}
"""
WIRING = """
modbus = {{ port = {port}, rehearsal = true }}
signals = {{ route = "modbus" }}
"""


def command(
    keep: Annotated[bool, typer.Option("--keep", help="Go on with slower batches, to try the page's buttons.")] = False,
    plc: Annotated[bool, typer.Option("--plc", help="Let a simulated PLC run two batches over Modbus.")] = False,
) -> None:
    """Train on simulated batches, then run one at 600 times real time through a broker of its own."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the folder is removed
    with tempfile.TemporaryDirectory(prefix="elucut-demo-") as name, suppress(KeyboardInterrupt):
        folder, password = Path(name), secrets.token_hex(4)
        broker_port, page_port, modbus_port = free_port(), free_port(), free_port()
        note("Training on four simulated batches...")
        _elucut(folder, "simulate -o .")
        _elucut(
            folder,
            "train spectra.csv --labels hplc.csv --target salviol_b --target total_solids --unit g/L -o model.json",
        )
        print(f"Page:   http://127.0.0.1:{page_port}/ (any name, password {password})")
        print(f"Broker: mosquitto_sub -h 127.0.0.1 -p {broker_port} -t '{TOPIC}/#' -v")
        print(f"Modbus: mbpoll -0 -t 3 -r 0 -c 6 -p {modbus_port} 127.0.0.1\n" * plc, flush=True)

        def play(source: str, wired: bool = False) -> None:
            settings = SETTINGS.format(source=source, broker_port=broker_port, page_port=page_port)
            save(folder / "elucut.toml", settings + wired * WIRING.format(port=modbus_port))
            _watch_service(folder, password, messages, modbus_port if wired else None)

        with embedded_broker(broker_port), _subscription(broker_port) as messages:
            play("speed = 600", wired=plc)
            if keep:
                note("\nMore batches follow, at 30 times real time. Ctrl-C ends the demo.\n")
                play("speed = 30, seed = 102, batches = 1000")


def _elucut(folder: Path, words: str) -> None:
    done = subprocess.run([*ELUCUT, *words.split()], cwd=folder, capture_output=True, encoding="utf-8")
    if done.returncode:
        sys.exit(done.stderr)


@contextmanager
def _subscription(port: int) -> Iterator[SimpleQueue[MQTTMessage]]:
    messages: SimpleQueue[MQTTMessage] = SimpleQueue()
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = lambda _, __, message: messages.put(message)
    client.connect("127.0.0.1", port)
    client.subscribe([(f"{TOPIC}/event", 1), (f"{TOPIC}/reading", 0)])
    client.loop_start()
    try:
        yield messages
    finally:
        client.disconnect()
        client.loop_stop()


def _watch_service(folder: Path, password: str, messages: SimpleQueue[MQTTMessage], modbus_port: int | None) -> None:
    environment = os.environ | {"ELUCUT_DEMO_PASSWORD": password}
    with (folder / "log").open("wb") as log:
        service = start_child(
            "monitor", "run", "-c", "elucut.toml", "--as-child", cwd=folder, stderr=log, env=environment
        )
    if modbus_port:
        Thread(target=_play_plc, args=(modbus_port, service), daemon=True).start()
    display = Display()
    try:
        while service.poll() is None or not messages.empty():
            with suppress(Empty):
                message = messages.get(timeout=0.2)
                display.show(message.topic.removeprefix(f"{TOPIC}/"), json.loads(message.payload))
    finally:
        _dismiss(service)
        service.wait()
    if service.returncode:
        sys.exit((folder / "log").read_text("utf-8", "replace"))


def _play_plc(port: int, service: subprocess.Popen[bytes]) -> None:
    run_two_batches(Plc(connect("127.0.0.1", port)), goes_on=lambda: service.poll() is None)
    _dismiss(service)


def _dismiss(service: subprocess.Popen[bytes]) -> None:
    """`terminate` would kill it on Windows."""
    cast(IO[bytes], service.stdin).close()


class Display:
    """The elution curve on its side, a line every few minutes, with the cuts between the lines."""

    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, soft_wrap=True)
        self._state, self._slot = "idle", -1
        self._pool: dict[str, float] = {}

    def show(self, topic: str, message: dict[str, Any]) -> None:
        if topic == "reading" and message["valid"] and message["time_min"] is not None and self._state != "idle":
            self._reading(message)
        elif topic == "event" and message["kind"] == "decision":
            self._state = message["details"]["state"]
        elif topic == "event" and message["kind"] in ("start", "stop", "warning", "command", "alarm"):
            line = f"{message['time_min'] or 0:6.1f} min  {message['kind'].upper()}: {message['text']}"
            self._console.print(line, style="bold")
        elif topic == "event" and message["kind"] in ("signal", "armed"):
            self._console.print(f"{'':12}{message['text']}", style="cyan")
        elif topic == "event" and message["kind"] == "ended" and self._pool.get("purity"):
            pool = "{minutes:.0f} min, {volume_l:.0f} L, {mass:.0f} g of Salviol B, {purity:.1%} pure"
            self._console.print("\nThe pool: " + pool.format(**self._pool) + "\n", style="bold")

    def _reading(self, reading: dict[str, Any]) -> None:
        self._pool = reading["pool"] or {}
        slot, value = int(reading["time_min"] // LINE_EVERY_MIN), max(reading["value"], 0)
        if slot != self._slot:
            self._slot = slot
            line = f"{reading['time_min']:6.1f} min  {value:5.2f} {reading['unit']}  {self._state:<10}  "
            self._console.print(line + "#" * round(4 * value), style="green" if self._state == "collecting" else "")
