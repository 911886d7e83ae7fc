"""`elucut watch` with 200 columns on one Mosquitto: how soon an alarm reaches a webhook, and in how much memory.

One client speaks for all columns, as often as 200 in-line services would. The page is open throughout.
"""

import json
import random
import re
import shutil
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import Row
from benchmarks.rig import peak_memory_mb
from monitor.core.alarms import ALARMS
from tests.monitor.watch.rig import Watch, Webhook, alarm, decision, reading
from tests.plant import Mosquitto, Subscriber, until

COLUMNS = [f"c{number}" for number in range(1, 201)]
HEARTBEAT_S = 2.0
FLOODS = ("blind", "suspended", "product_to_waste")
FLOOD_EVERY_S = 12  # two notifications each, which a chat robot's allowance just bears
STREAM_S = 40
RECIPIENTS = {"robot": {"per_minute": 18}, "webhook": {}}


class Columns:
    def __init__(self, port: int) -> None:
        self._speaker, self.raised_s, self.done = Subscriber(port, "unused"), {}, threading.Event()
        for column in COLUMNS:
            for name in ALARMS:
                sent = self._say(f"{column}/alarm/{name}", alarm(name, active=False, acknowledged=True), retain=True)
            sent.wait_for_publish()

    def _say(self, topic: str, payload: object, retain: bool = False):
        return self._speaker.client.publish(f"elucut/{topic}", json.dumps(payload), int(retain), retain)

    def beat(self) -> None:
        while not self.done.is_set():
            for column in COLUMNS:
                self._say(f"{column}/decision", decision(time.time(), "collecting"), retain=True)
                self._say(f"{column}/reading", reading())
                time.sleep(HEARTBEAT_S / len(COLUMNS))

    def alarm(self, column: str, name: str) -> None:
        self.raised_s[column, name] = time.monotonic()
        self._say(f"{column}/alarm/{name}", alarm(name), retain=True)

    def close(self) -> None:
        self._speaker.close()


def run(data: Path | None) -> list[Row]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="elucut-")))
        broker = Mosquitto(shutil.which("mosquitto") or "/usr/sbin/mosquitto", folder / "broker").start()
        stack.callback(broker.stop)
        columns = stack.enter_context(closing(Columns(broker.port)))
        hooks = {name: stack.enter_context(Webhook()) for name in RECIPIENTS}
        notify = {name: settings | {"url": hooks[name].url} for name, settings in RECIPIENTS.items()}
        watch = stack.enter_context(Watch(folder / "watch", broker.port, notify, columns=COLUMNS))

        def view() -> None:
            while not columns.done.wait(1):
                watch.get("present")

        for work in columns.beat, view:
            (thread := threading.Thread(target=work)).start()
            stack.callback(thread.join)
        stack.callback(columns.done.set)
        watch.shows(f"Collecting: {len(COLUMNS)}")
        running, chance = psutil.Process(watch.process.pid), random.Random(1)
        running.cpu_percent()

        for name in FLOODS:
            for column in COLUMNS:
                columns.alarm(column, name)
            time.sleep(FLOOD_EVERY_S + chance.random())
        rows = _latency("all alarming at once", columns, hooks)
        for column in COLUMNS:
            columns.alarm(column, "no_spectra")
            time.sleep(chance.expovariate(len(COLUMNS) / STREAM_S))
        return [
            *rows,
            *_latency(f"{len(COLUMNS) / STREAM_S:g} alarms a second for {STREAM_S} s", columns, hooks),
            Row("Notifications for all of those, at the default rate", len(hooks["robot"].taken), ""),
            Row("Processor", running.cpu_percent(), "% of a core"),
            Row("Peak memory", peak_memory_mb(running.pid), "MB", target="under 150"),
        ]


def _latency(situation: str, columns: Columns, hooks: dict[str, Webhook]) -> list[Row]:
    """From publishing each alarm to the first notification that names it. One that never comes ends the run."""
    raised_s, columns.raised_s, rows = columns.raised_s, {}, []
    for name, hook in hooks.items():
        until(lambda hook=hook: raised_s.keys() <= _arrivals_s(hook).keys(), "every alarm")
        arrived_s = _arrivals_s(hook)
        took_s = [arrived_s[key] - at_s for key, at_s in raised_s.items()]
        pace = ", ".join(f"{key} = {value}" for key, value in RECIPIENTS[name].items()) or "the default rate"
        work = f"{len(COLUMNS)} columns, {situation}, {pace}: alarm to webhook, p99 of {len(took_s)}"
        rows.append(Row(work, np.percentile(took_s, 99), "s", target="under 2"))
    return rows


def _arrivals_s(hook: Webhook) -> dict[tuple[str, str], float]:
    names = {definition.meaning: name for name, definition in ALARMS.items()}
    return {
        (column, names.get(meaning)): letter["arrived"]
        for letter in reversed(hook.taken)
        for listed, meaning in re.findall(r"^(.*): High alarm: (.*)$", letter["message"], re.MULTILINE)
        for column in listed.split(", ")
    }
