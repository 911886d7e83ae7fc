"""A broker, a subscriber and a service, each the real thing, for tests to put together."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from monitor.embedded_broker import embedded_broker, free_port
from monitor.service.control_socket import ask
from monitor.service.gate import request

ELUCUT = str(Path(sys.executable).with_name("elucut"))
PATIENCE_S = 90


def until(condition, what="the condition", timeout_s=PATIENCE_S):
    """Wait for a condition and give its value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.01)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Mosquitto:
    """Keeps its sessions and retained messages across `stop` and `start`."""

    def __init__(self, program, folder, extra="allow_anonymous true"):
        self.port, self.process = free_port(), None
        folder.mkdir(exist_ok=True)
        self._command = [program, "-c", folder / "mosquitto.conf"]
        self._command[-1].write_text(
            f"user {getpass.getuser()}\npersistence true\npersistence_location {folder}/\nset_tcp_nodelay true\n"
            f"max_queued_messages 0\nlog_dest file {folder}/log\nlistener {self.port} 127.0.0.1\n{extra}\n"
        )

    def start(self):
        self.process = subprocess.Popen(self._command)
        until(lambda: listening(self.port), "Mosquitto")
        return self

    def stop(self):
        if self.process:
            self.thaw()
            self.process.terminate()
            self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class Message(NamedTuple):
    topic: str
    payload: object
    retained: bool
    arrived: float


class Subscriber:
    """Hears everything under one column's topic. With a `session` name, the broker keeps its messages for it."""

    def __init__(self, port, topic, session="", prepare=lambda client: None):
        self.topic, self.messages = topic, []
        subscribed = []
        self.client = Client(CallbackAPIVersion.VERSION2, session, clean_session=not session)
        self.client.on_connect = lambda client, *_: client.subscribe(f"{topic}/#", qos=1)
        self.client.on_subscribe = lambda *_: subscribed.append(True)
        self.client.on_message = self._hear
        self.client.reconnect_delay_set(0.1, 0.2)
        prepare(self.client)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        until(lambda: subscribed, "the subscription")

    def _hear(self, client, userdata, message):
        with suppress(ValueError):  # tests publish garbage too
            topic = message.topic.removeprefix(f"{self.topic}/")
            self.messages.append(Message(topic, json.loads(message.payload), bool(message.retain), time.time()))

    def heard(self, topic, since=0, **fields):
        found = [message.payload for message in self.messages[since:] if message.topic == topic]
        return [payload for payload in found if all(payload.get(key) == value for key, value in fields.items())]

    def wait(self, topic, since=0, **fields):
        """The first message on a topic with these fields. `since` is a `len(messages)` noted earlier."""
        return until(
            lambda: self.heard(topic, since, **fields),
            lambda: f"{topic} {fields}; the last was {self.heard(topic)[-1:]}",
        )[0]

    def send(self, payload, retain=False):
        self.client.publish(f"{self.topic}/command", payload, qos=1, retain=retain).wait_for_publish(PATIENCE_S)

    def command(self, action, **details):
        payload = request(action, "test", **details)
        self.send(payload)
        return self.wait("command/reply", id=json.loads(payload)["id"])

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()
        del self.client  # paho closes its last sockets only when it is freed, which a cycle would put off


def toml(settings):
    """Top-level values and one level of sections. None leaves a key out."""

    def lines(section):
        plain = {key: value for key, value in section.items() if value is not None and not isinstance(value, dict)}
        return "".join(f"{key} = {json.dumps(value, default=str)}\n" for key, value in plain.items())

    sections = {name: section for name, section in settings.items() if isinstance(section, dict)}
    return lines(settings) + "".join(f"[{name}]\n{lines(section)}" for name, section in sections.items())


# Python runs a signal's handler in the main thread, which is the loop, so every other thread lives on.
FREEZABLE = """
import pathlib, signal, sys, time
from monitor.cli import main

def freeze(*_):
    while pathlib.Path(sys.argv[-1]).with_name("frozen").exists():
        time.sleep(0.01)

signal.signal(signal.SIGUSR1, freeze)
main()
"""


class Service:
    """`elucut run` in a process of its own. Without an [mqtt] section it talks to no broker."""

    def __init__(self, folder, **settings):
        folder.mkdir(exist_ok=True)
        self.config, self.state_dir, self.log = folder / "elucut.toml", folder / "state", folder / "log"
        self.process = None
        self.settings = {"column": "c1", "cut": {"start": 1.0, "stop": 1.0}, "mqtt": {"enabled": False}}
        self.configure(**settings | {"http": {"port": 0} | settings.get("http", {})})

    def configure(self, **settings):
        self.settings |= settings
        self.config.write_text(toml(self.settings))

    def start(self, **environment):
        with self.log.open("w") as log:
            command = [sys.executable, "-P", "-c", FREEZABLE, "run", "--config", self.config]
            self.process = subprocess.Popen(command, stderr=log, env=os.environ | environment)
        until(lambda: '"serving"' in self.log.read_text() or self.process.poll() is not None, "the service")
        assert '"serving"' in self.log.read_text(), self.log.read_text()
        return self

    @property
    def url(self):
        return next(json.loads(line)["page"] for line in self.log.read_text().splitlines() if '"serving"' in line)

    def get(self, path, **headers):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(urllib.request.Request(self.url + path, headers=headers)) as response:
            return response.read().decode()

    def ask(self, action, **details):
        """What `elucut ctl` does, without the time that a process takes to start."""
        return ask(self.state_dir, request(action, "test", **details))

    def do(self, action, **details):
        reply = self.ask(action, **details)
        assert reply.ok, str(reply.reason)
        return reply

    def status(self):
        return self.do("status").status

    def wait(self, **fields):
        def reached():
            status = self.status()
            return status if all(status[key] == value for key, value in fields.items()) else None

        return until(reached, lambda: f"{fields}; the status is {self.status()}")

    def alarms(self):
        return {alarm["name"] for alarm in self.status()["alarms"] if alarm["active"]}

    @contextmanager
    def frozen_loop(self):
        self.config.with_name("frozen").touch()
        self.process.send_signal(signal.SIGUSR1)
        try:
            yield
        finally:
            self.config.with_name("frozen").unlink()

    def finish(self):
        assert self.process.wait(PATIENCE_S) == 0, self.log.read_text()
        assert "internal failure" not in self.log.read_text(), self.log.read_text()

    def stop(self):
        self.process.terminate()
        self.finish()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def mosquitto(program, tmp_path, cleanup):
    """For faults, which the embedded broker does not handle as a plant's broker would."""
    broker = Mosquitto(program("mosquitto"), tmp_path / "broker")
    cleanup.callback(broker.stop)
    return broker.start()


@pytest.fixture
def broker_port(request, cleanup):
    """Mosquitto where there is one, and the embedded broker otherwise."""
    if shutil.which("mosquitto") or os.environ.get("CI"):
        return request.getfixturevalue("mosquitto").port
    port = free_port()
    cleanup.enter_context(embedded_broker(port))
    return port


@pytest.fixture
def subscribe(cleanup):
    def make(port, topic="elucut/c1", **options):
        subscriber = Subscriber(port, topic, **options)
        cleanup.callback(subscriber.close)
        return subscriber

    return make


@pytest.fixture(scope="session")
def simulated(elucut, tmp_path_factory):
    """A folder with spectra.csv, hplc.csv, online.csv and a model.json of both targets, for an in-line cell."""
    folder = tmp_path_factory.mktemp("simulated")
    elucut("simulate", "-o", folder)
    targets = "--target", "salviol_b", "--target", "total_solids"
    optics = "--sampling", "in-line", "--path-mm", 0.05
    elucut("train", "spectra.csv", "--labels", "hplc.csv", *targets, *optics, "-o", "model.json", cwd=folder)
    return folder


@pytest.fixture
def service(tmp_path, cleanup, simulated):
    """Make a service with the simulated model; `start` it yourself."""

    def make(folder="plant", **settings):
        defaults = {"model": simulated / "model.json", "optics": {"sampling": "in-line", "path_mm": 0.05}}
        made = Service(tmp_path / folder, **defaults | settings)
        cleanup.callback(made.kill)
        return made

    return make


@pytest.fixture
def recorder(tmp_path, cleanup):
    """Make a service that needs no model and gets no scans."""

    def make(**settings):
        (tmp_path / "exports").mkdir(exist_ok=True)
        source = {"driver": "folder", "path": tmp_path / "exports"}
        made = Service(tmp_path / "plant", **{"mode": "record", "source": source} | settings)
        cleanup.callback(made.kill)
        return made

    return make


@pytest.fixture
def guarded_broker(program, tmp_path, cleanup):
    """Start a Mosquitto that admits only these users, each with its password."""

    def start(passwords, *lines):
        accounts = tmp_path / "accounts"
        accounts.touch(0o600)
        for user, password in passwords.items():
            subprocess.run([program("mosquitto_passwd"), "-b", accounts, user, password], check=True)
        extra = "\n".join(("allow_anonymous false", f"password_file {accounts}", *lines))
        broker = Mosquitto(program("mosquitto"), tmp_path / "broker", extra)
        cleanup.callback(broker.stop)
        return broker.start()

    return start
