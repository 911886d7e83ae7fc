"""The service with a PLC on Modbus: what it costs, and how soon a decision is in the registers, also under a flood."""

import socket
import struct
import time
from collections.abc import Iterator
from contextlib import closing
from multiprocessing import get_context
from multiprocessing.queues import SimpleQueue
from pathlib import Path

import numpy as np

from benchmarks.harness import Row
from benchmarks.rig import Rig, workshop
from benchmarks.service import CUT_EVERY_S, PEAK_MIN, cost, scanned_before_s
from config.sources import SimulatorSettings
from drivers.emulator import Cell
from models.signals import Step
from monitor.embedded_broker import free_port
from monitor.journal import queries
from monitor.journal.store import opened
from monitor.simulated_plc import connect, read_registers

CUTS = 200
READ_ALL = struct.pack(">3H2B2H", 1, 0, 6, 1, 4, 0, 10)


def run(data: Path | None) -> list[Row]:
    with workshop() as folder:
        model = folder / "model.json"
        rows = _cost(folder / "cost", model)
        return [*rows, *(row for crowd in (0, 90) for row in _latency(folder / f"crowd-{crowd}", model, crowd))]


def _cost(folder: Path, model: Path) -> list[Row]:
    with Rig(folder, model) as rig:
        plc, _ = rig.wire(cycle_s=0.2)
        rig.start_on_instrument(SimulatorSettings(), interval_s=1).bench.fill(Cell.ELUENT, PEAK_MIN)
        plc.step = Step.ELUTE
        rig.service.wait(collect=True)
        return cost("At a scan a second, with a PLC that writes and reads five times a second", rig.service, "under 2")


def _latency(folder: Path, model: Path, crowd: int) -> Iterator[Row]:
    """Each batch is armed in mid-peak. The time includes the wait for the next read of a client that never rests."""
    with Rig(folder, model, modbus={"port": (port := free_port()), "rehearsal": True}) as rig:
        subscriber = rig.subscribe()
        rig.start_on_instrument(SimulatorSettings(speed=10), interval_s=0.05).bench.fill(Cell.ELUENT, PEAK_MIN)
        context = get_context("spawn")
        noticed = context.SimpleQueue()
        for other in (
            context.Process(target=_notice, args=(port, noticed)),
            context.Process(target=_flood, args=(port, crowd)),
        ):
            other.start()
            rig.callback(other.kill)
        noticed.get()
        seen_s = {}
        for name in map(str, range(CUTS)):
            rig.service.do("start", batch=name)
            seen_s[name] = noticed.get()
            subscriber.command("end")
            time.sleep(CUT_EVERY_S)
        with opened(rig.service.state_dir) as db:
            starts_min = {name: queries.find(db, name).summary.start_min for name in seen_s}
            late_ms = [1000 * (seen_s[name] - scanned_before_s(db, name, starts_min[name])) for name in seen_s]
    for rank in 50, 99:
        work = f"Scan read to `collect` at a client, with {crowd} others flooding, p{rank} of {CUTS}"
        yield Row(work, np.percentile(late_ms, rank), "ms", target="10")


def _notice(port: int, noticed: SimpleQueue) -> None:
    with closing(connect("127.0.0.1", port)) as link:
        was = read_registers(link).collect
        noticed.put(None)
        while True:
            if (collect := read_registers(link).collect) and not was:
                noticed.put(time.monotonic())
            was = collect


def _flood(port: int, crowd: int) -> None:
    """From an address that is not a writer's, with many requests outstanding on each connection."""
    links = [socket.create_connection(("127.0.0.1", port), source_address=("127.0.0.2", 0)) for _ in range(crowd)]
    while links:
        for link in links:
            link.sendall(READ_ALL * 20)
        for link in links:
            link.recv(29 * 20, socket.MSG_WAITALL)
