"""The running service: how soon a decision arrives, what it costs, and how quickly it starts and stops."""

import os
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.harness import ELUCUT, Row, process
from benchmarks.rig import Rig, peak_memory_mb, workshop
from config.sources import SimulatorSettings
from drivers.emulator import Cell, Glitch
from drivers.sources.simulator import simulate_batch
from monitor.journal import queries
from monitor.journal.store import opened
from tests.plant import Service, until

CUTS = 300
CUT_EVERY_S = 0.21  # the service takes five commands a second by each route
PEAK_MIN = 70
WATCHED_S = 30
# The second shows what this disk alone costs anything that records before it speaks.
PEERS = {"bare": "a bare paho publish", "synced": "the same after one fdatasync"}


def run(data: Path | None) -> list[Row]:
    with workshop() as folder:
        model = folder / "model.json"
        rows = [*_latency(folder / "latency", model), *_on_instrument(folder / "instrument", model)]
        rows += _on_folder(folder / "folder", model)
    return [*rows, Row("`elucut --help`", process(ELUCUT, "--help", repeats=5)[0], "s", target="0.3")]


def _latency(folder: Path, model: Path) -> list[Row]:
    """Each batch is armed in mid-peak, so that one of its first scans starts the cut, which must be journalled."""
    with Rig(folder, model) as rig:
        subscriber = rig.subscribe()
        rig.start_on_instrument(SimulatorSettings(speed=10), interval_s=0.05).bench.fill(Cell.ELUENT, PEAK_MIN)
        peer = get_context("spawn").Process(target=_publish_as_peers, args=(rig.broker.port, folder / "scratch"))
        peer.start()
        rig.callback(peer.kill)
        subscriber.wait("bare")
        for number in range(CUTS):
            since, next_s = len(subscriber.messages), time.monotonic() + CUT_EVERY_S
            rig.service.do("start", batch=str(number))
            assert subscriber.wait("decision", since, collect=True)["recorded"]
            subscriber.command("end")
            time.sleep(max(next_s - time.monotonic(), 0))
        messages = subscriber.messages[:]
        cuts = {m.payload["batch"]: m for m in reversed(messages) if m.topic == "decision" and m.payload["collect"]}
        wall_less_steady_s = time.time() - time.monotonic()  # a service's first run keeps time by the latter
        with opened(rig.service.state_dir) as db:
            ours_ms = []
            for name, cut in cuts.items():
                read_s = scanned_before_s(db, name, cut.payload["time_min"])
                ours_ms.append(1000 * (cut.arrived - wall_less_steady_s - read_s))
    peers_ms = {topic: [1000 * (m.arrived - m.payload) for m in messages if m.topic == topic] for topic in PEERS}
    return [
        Row(
            f"Scan read to journalled decision at a subscriber, p{rank} of {len(ours_ms)}",
            np.percentile(ours_ms, rank),
            "ms",
            np.percentile(peers_ms[topic], rank),
            PEERS[topic],
            "within 10 ms of it" if (topic, rank) == ("bare", 99) else "",
        )
        for topic, rank in product(PEERS, (50, 99))
    ]


def scanned_before_s(db: sqlite3.Connection, batch: str, cut_min: float) -> float:
    """When the scan that made a cut was read from the instrument."""
    cut_s = queries.find(db, batch).batch.origin_s + 60 * cut_min + 1e-6
    return max(scan.drawn_s for _, scan in queries.scans(db, batch) if scan.time_s <= cut_s)


def _publish_as_peers(port: int, scratch: Path) -> None:
    client = Client(CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", port)
    client.loop_start()
    with scratch.open("wb", buffering=0) as file:
        for topic in cycle(PEERS):
            time.sleep(CUT_EVERY_S / len(PEERS))
            began = time.time()
            if topic == "synced":
                os.pwrite(file.fileno(), bytes(4096), 0)
                os.fdatasync(file.fileno())
            client.publish(f"elucut/c1/{topic}", began, qos=1, retain=True)


def _on_instrument(folder: Path, model: Path) -> list[Row]:
    with Rig(folder, model) as rig:
        service = rig.service
        emulator = rig.start_on_instrument(SimulatorSettings(), interval_s=1)
        emulator.bench.fill(Cell.ELUENT, PEAK_MIN)
        service.do("start")
        service.wait(collect=True)
        rows = cost("At a scan a second on a serial instrument", service, target="under 2")
        stops_s, starts_s = zip(*((_stop_s(service), _ready_s(service)) for _ in range(3)), strict=True)
        service.wait(collect=True)
        rig.broker.freeze()
        emulator.glitches.extend([Glitch.SILENCE] * 100)
        until(lambda: len(emulator.glitches) < 100, "a read that gets no answer")
        return [
            *rows,
            Row("From starting to READY=1, in mid-batch", min(starts_s), "s", target="2"),
            Row("From SIGTERM to a clean exit", max(stops_s), "s", target="under 5"),
            Row("The same with a frozen broker and a silent instrument", _stop_s(service), "s", target="under 5"),
        ]


def _on_folder(folder: Path, model: Path) -> list[Row]:
    batch = simulate_batch(seed=101, interval_s=10)
    exports = folder / "exports"
    with Rig(folder, model, source={"driver": "folder", "path": exports, "interval_s": 1}) as rig:
        exports.mkdir()
        service = rig.service.start()
        service.do("start")
        for path in "", "plotly.js":
            service.get(path)
        with ThreadPoolExecutor() as pool:
            watched = pool.submit(cost, "At an exported file a second, with the page open", service)
            for half_second in range(2 * WATCHED_S):  # as often as the page's script asks
                if half_second % 2 == 0:
                    columns = np.c_[batch.axis, batch.absorbance[6 * PEAK_MIN + half_second // 2]]
                    np.savetxt(exports / f"{half_second}.csv", columns, "%.5f", ",", header="nm,Abs", comments="")
                for path in ("present",) if half_second % 3 else ("present", "past"):
                    service.get(path)
                time.sleep(0.5)
        service.wait(collect=True)
        return watched.result()


def cost(situation: str, service: Service, target: str = "") -> list[Row]:
    running = psutil.Process(service.process.pid)
    running.cpu_percent()
    time.sleep(WATCHED_S)
    return [
        Row(f"{situation}: processor", running.cpu_percent(), "% of a core", target=target),
        Row(f"{situation}: peak memory", peak_memory_mb(running.pid), "MB", target="under 120"),
    ]


def _stop_s(service: Service) -> float:
    began_s = time.monotonic()
    service.stop()
    return time.monotonic() - began_s


def _ready_s(service: Service) -> float:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("")  # Linux picks an abstract name
        began_s = time.monotonic()
        service.start(NOTIFY_SOCKET="@" + manager.getsockname()[1:].decode())
        until(lambda: manager.recv(100) == b"READY=1")
        return time.monotonic() - began_s
