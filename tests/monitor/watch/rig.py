"""A real `elucut watch`, a webhook for it to call, and what columns would publish."""

import json
import os
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from models.cut import Decision
from models.reasons import Why
from monitor.core.alarms import Alarm, describe
from monitor.journal.entries import stamp
from tests.plant import ELUCUT, Service, toml, until

SECRET = "s3cr3t-t0ken"


def decision(wall_s, state="armed", life_s=10, batch="B1", why=None):
    valid = state not in ("shadow", "record", "suspended", "offline")
    said = Decision(state == "collecting", valid, state, why or Why.READINGS_BACK()).as_json()
    return said | {"batch": batch, "seq": 1, "time": stamp(wall_s), "expires": stamp(wall_s + life_s)}


def alarm(name, active=True, acknowledged=False, detail="none for 20 s"):
    return describe(name, Alarm(active, acknowledged, Why.QUOTED(text=detail)))


def reading(value=2.5, cut="stop", in_min=12):
    return {"valid": True, "value": value, "unit": "mg/mL", "next_cut": {"cut": cut, "in_min": in_min}}


class Webhook(ThreadingHTTPServer):
    """Answers with `status`, once `open` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.status, self.taken, self.open = 200, [], threading.Event()
        self.open.set()
        self.url = f"json://127.0.0.1:{self.server_port}/{SECRET}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def text(self):
        return "\n".join(f"{letter['title']}\n{letter['message']}" for letter in self.taken)

    def wait(self, words):
        until(lambda: words in self.text, lambda: f"{words!r} in {self.text!r}")

    def handle_error(self, *_):
        """A caller that has given up is what some tests are about."""

    def __exit__(self, *_):
        self.open.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        letter = json.loads(self.rfile.read(int(self.headers["Content-Length"]))) | {"arrived": time.monotonic()}
        self.server.open.wait()
        if (status := self.server.status) == 200:
            self.server.taken.append(letter)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        """The path is the secret."""


class Watch:
    """Runs while it is entered. `notify` gives each recipient's settings, with its `url` in place of a file."""

    url, get, finish, stop = Service.url, Service.get, Service.finish, Service.stop

    def __init__(self, folder, port, notify=None, environment=None, **settings):
        folder.mkdir(exist_ok=True)
        self.config, self.log, self.environment = folder / "watch.toml", folder / "log", environment or {}
        settings |= {"mqtt": {"port": port} | settings.get("mqtt", {}), "http": {"port": 0} | settings.get("http", {})}
        for name, recipient in (notify or {}).items():
            (folder / name).write_text(f"{recipient['url']}\n")
            settings[f"notify.{name}"] = recipient | {"url": None, "url_file": name}
        self.config.write_text(toml(settings))

    def __enter__(self):
        with self.log.open("w") as log:
            command = [ELUCUT, "watch", "--config", self.config]
            self.process = subprocess.Popen(command, stderr=log, env=os.environ | self.environment)
        until(lambda: '"serving"' in self.log.read_text() or self.process.poll() is not None, "watch")
        assert self.process.poll() is None, self.log.read_text()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def shows(self, words):
        until(lambda: words in json.loads(self.get("present"))["html"], lambda: f"{words!r} in {self.get('present')}")
