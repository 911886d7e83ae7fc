"""The OPC UA server: what it costs, how soon a decision reaches its nodes, and what a flood of reads does."""

import asyncio
import logging
import time
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil
from asyncua import Client, sync

from benchmarks.harness import Row
from benchmarks.rig import Rig, peak_memory_mb, workshop
from benchmarks.service import CUT_EVERY_S, PEAK_MIN, WATCHED_S
from config.sources import SimulatorSettings
from drivers.emulator import Cell
from monitor.embedded_broker import free_port
from monitor.outputs.opcua.messages import url
from monitor.outputs.opcua.nodes import OUTPUTS, node_id
from tests.plant import Service, until

DECISIONS = 100
FLOODERS = 40

logging.getLogger("asyncua").setLevel(logging.ERROR)  # each client would remark on its session's timeout


def run(data: Path | None) -> list[Row]:
    port, spawn = free_port(), get_context("spawn")
    address = url("127.0.0.1", port)
    with (
        workshop() as folder,
        Rig(folder / "rig", folder / "model.json", opcua={"port": port, "rehearsal": True}) as rig,
    ):
        rig.start_on_instrument(SimulatorSettings(), interval_s=1).bench.fill(Cell.ELUENT, PEAK_MIN)
        rig.service.do("start")
        rig.service.wait(collect=True)
        rows = [*_cost(rig.service), *_delays("With one client", rig.service, address)]
        reads = spawn.Value("q")
        flood = spawn.Process(target=_flood, args=(address, reads))
        flood.start()
        rig.callback(flood.kill)
        until(lambda: reads.value > 10 * FLOODERS, "the flood")
        began_s, before = time.monotonic(), reads.value
        rows += _delays(f"With {FLOODERS} more that read without pause", rig.service, address)
        each_ms = 1000 * (time.monotonic() - began_s) / (reads.value - before)
        return [*rows, Row("In that flood, from one read of all outputs to the next", each_ms, "ms")]


def _cost(service: Service) -> list[Row]:
    parent = psutil.Process(service.process.pid)
    processes = {"the service": parent, "its OPC UA server": parent.children()[0]}
    for process in processes.values():
        process.cpu_percent()
    time.sleep(WATCHED_S)
    return [
        row
        for name, process in processes.items()
        for row in (
            Row(f"At a scan a second, {name}: processor", process.cpu_percent(), "% of a core"),
            Row(f"At a scan a second, {name}: peak memory", peak_memory_mb(process.pid), "MB"),
        )
    ]


def _delays(situation: str, service: Service, address: str) -> list[Row]:
    """The loop answers a command in the turn in which it announces the decision."""
    answered_ms, read_ms = [], []
    with sync.Client(address) as client:
        collect = client.get_node(node_id("c1", "collect"))
        for number in range(DECISIONS):
            time.sleep(CUT_EVERY_S)
            began_s = time.monotonic()
            service.do("force-collect" if number % 2 else "force-divert", reason="a benchmark")
            answered_s = time.monotonic()
            while collect.read_value() != number % 2:
                pass
            answered_ms.append(1000 * (answered_s - began_s))
            read_ms.append(1000 * (time.monotonic() - answered_s))
    spans = {"a command to the loop's journalled answer": answered_ms, "that answer to a read that shows it": read_ms}
    return [
        Row(f"{situation}: from {span}, p{rank} of {DECISIONS}", np.percentile(times_ms, rank), "ms")
        for span, times_ms in spans.items()
        for rank in (50, 99)
    ]


def _flood(address: str, reads) -> None:
    async def read() -> None:
        async with Client(address) as client:
            nodes = [client.get_node(node_id("c1", name)) for name in OUTPUTS]
            while await client.read_values(nodes):
                reads.value += 1

    async def together() -> None:
        await asyncio.gather(*(read() for _ in range(FLOODERS)))

    asyncio.run(together())
