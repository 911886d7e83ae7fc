"""The Modbus server, through Debian's mbpoll, which is built on libmodbus, and through bare sockets."""

import json
import re
import socket
import struct
import subprocess
import threading

import pytest

from monitor.embedded_broker import free_port
from monitor.outputs.modbus import MOST_CLIENTS
from monitor.outputs.plc_values import REASONS, STATES
from tests.conftest import ROOT
from tests.plant import PATIENCE_S, until

NAMES = ("heartbeat", "collect", "valid", "health", "state", "reason")
READ_ALL = struct.pack(">3H2B2H", 7, 0, 6, 1, 4, 0, 10)
SIMULATOR = {"driver": "simulator", "speed": 2000}
WIRED = {"route": "modbus", "timeout_s": 2}


class Mbpoll:
    def __init__(self, program):
        self.port, self._program = free_port(), program
        self.beating = threading.Event()

    def __call__(self, kind, first, *values, count=1):
        words = ["-0", "-1", "-B", "-o", 10, "-p", self.port, "-t", kind, "-r", first]
        words += ["127.0.0.1", *values] if values else ["-c", count, "127.0.0.1"]
        done = subprocess.run([self._program, *map(str, words)], capture_output=True, text=True)
        return (
            done.stderr if done.returncode else [float(v) for v in re.findall(r"^\[\d+\]:\s+(\S+)", done.stdout, re.M)]
        )

    def read(self):
        found = dict(zip(NAMES, map(int, self("3", 0, count=6)), strict=True))
        return found | {"state": STATES[found["state"]]}

    def wait(self, **wanted):
        return until(
            lambda: wanted.items() <= (found := self.read()).items() and found, lambda: f"{wanted}: {self.read()}"
        )

    def beat(self, until_set):
        count = 0
        while not until_set.wait(0.1):
            count += self.beating.is_set()
            self("4", 103, count)


@pytest.fixture
def mbpoll(program, cleanup):
    client, done = Mbpoll(program("mbpoll")), threading.Event()
    heart = threading.Thread(target=client.beat, args=(done,))
    client.start_heart = lambda: (
        client.beating.set(),
        heart.start(),
        cleanup.callback(heart.join),
        cleanup.callback(done.set),
    )
    return client


@pytest.fixture
def connect(cleanup):
    return lambda port, source="127.0.0.1": cleanup.enter_context(
        socket.create_connection(("127.0.0.1", port), PATIENCE_S, (source, 0))
    )


def exchange(link, request):
    """The function code and the data of the answer."""
    link.sendall(request)
    header = link.recv(7, socket.MSG_WAITALL)
    return link.recv(header[5] - 1, socket.MSG_WAITALL)


def frame(*pdu):
    return struct.pack(">3HB", 1, 0, len(pdu) + 1, 1) + bytes(pdu)


def test_the_registers_hold_the_decision_until_the_loop_stalls_or_the_service_stops(live, mbpoll, connect, elucut):
    plant = live(modbus={"port": mbpoll.port, "rehearsal": True})
    assert mbpoll.wait(valid=1, collect=0, state="idle", reason=1)
    plant.collect()
    first = mbpoll.wait(collect=1, valid=1, health=0, state="collecting", reason=10)
    assert mbpoll("3:float", 6, count=2) == [pytest.approx(plant.emulator.bench.salviol_b, rel=0.1), -1]
    until(lambda: mbpoll.read()["heartbeat"] != first["heartbeat"], "a heartbeat")
    assert re.search("ok +modbus .* answers: valid 1", elucut("check", "-c", plant.service.config).stdout)

    with plant.service.frozen_loop():
        stalled = mbpoll.wait(collect=0, valid=0, health=4, state="offline", reason=53)
        assert (mbpoll("3:float", 6, count=2), mbpoll.read()) == ([-1, -1], stalled)
    mbpoll.wait(collect=1, valid=1)

    link = connect(mbpoll.port)
    assert exchange(link, READ_ALL)[4:8] == b"\0\1\0\1"
    plant.service.process.terminate()
    until(lambda: exchange(link, READ_ALL)[4:8] == bytes(4), "the farewell")
    plant.service.finish()


def test_a_rehearsal_commands_nothing_unless_asked_to(live, mbpoll):
    live(modbus={"port": mbpoll.port}).collect()
    assert mbpoll.wait(state="collecting").items() >= {"collect": 0, "valid": 0, "reason": 51}.items()


def test_a_plc_runs_two_batches_that_verify_and_replay(service, mbpoll, elucut):
    cut = {"start": 1, "stop": 1, "flow_l_min": 2, "delay_l": 3}
    plant = service(source=SIMULATOR, cut=cut, modbus={"port": mbpoll.port, "rehearsal": True}, signals=WIRED).start()
    mbpoll.wait(valid=0, reason=45)
    mbpoll("4", 100, 1, 1)
    mbpoll.start_heart()
    for name, flow_l_min in ("丹参-01", 2), ("B2", 3):
        mbpoll("4", 110, *struct.unpack(">16H", name.encode().ljust(32)))
        mbpoll("4:float", 104, flow_l_min)
        mbpoll("4", 100, 3)
        mbpoll.wait(collect=1)
        mbpoll("4", 101, 0)
        mbpoll.wait(collect=0, valid=1, state="paused", reason=30)
        mbpoll("4", 101, 1)
        mbpoll.wait(state="finished")
        mbpoll("4", 100, 4)
        mbpoll.wait(state="idle", valid=1)
    assert mbpoll("4", 100, count=2) == [4, 1]
    assert re.search("ok +signals .*step regenerate; pump running; 3 L/min", elucut("check", "-c", plant.config).stdout)

    mbpoll("4", 100, 9)
    mbpoll.wait(valid=0, reason=46)
    mbpoll.beating.clear()
    mbpoll.wait(valid=0, reason=45)
    until(lambda: "signal_unknown" in plant.alarms())
    assert re.search("FIX +signals .*heartbeat has not changed", elucut("check", "-c", plant.config, code=1).stdout)
    plant.stop()

    listed = json.loads(elucut("batch", "list", "--json", "-c", plant.config).stdout)
    replayed = json.loads(
        elucut("replay", plant.settings["model"], plant.config, "--config", plant.config, "--json").stdout
    )
    assert [batch["batch"] for batch in listed] == ["丹参-01", "B2"]
    for ours, again in zip(listed, replayed, strict=True):
        assert (again["start_min"], again["stop_min"]) == pytest.approx((ours["start_min"], ours["stop_min"]), abs=1e-3)
        assert again["pool_volume_l"] == pytest.approx(100, abs=30)
    elucut("batch", "verify", "-c", plant.config)


def test_only_listed_addresses_write_and_only_the_signals_registers(idle, mbpoll, connect):
    plant = idle(modbus={"port": mbpoll.port, "writers": ["127.0.0.8/31"]}, signals=WIRED).start()
    assert "Illegal function" in mbpoll("4", 100, 3)
    assert mbpoll("4", 100) == [0]
    until(lambda: "add it to [modbus] writers" in plant.log.read_text(), "a line in the log")
    link = connect(mbpoll.port, "127.0.0.9")
    assert exchange(link, frame(6, 0, 100, 0, 2)) == bytes([6, 0, 100, 0, 2])
    for register in 1, 99, 126:
        assert exchange(link, frame(6, 0, register, 0, 1)) == bytes([0x86, 2])
    assert exchange(link, frame(16, 0, 125, 0, 2, 4, 0, 1, 0, 1)) == bytes([0x90, 2])
    assert "Illegal data address" in mbpoll("3", 5, count=6)
    assert "Illegal function" in mbpoll("0", 1, 1)


def test_with_another_route_nothing_is_written(idle, mbpoll):
    idle(modbus={"port": mbpoll.port}).start()
    assert "Illegal function" in mbpoll("4", 100, 3)


def test_idle_deaf_and_garbled_clients_lock_nobody_out(idle, mbpoll, connect):
    plant = idle(modbus={"port": mbpoll.port, "writers": ["127.0.0.9"]}).start()
    plc = connect(mbpoll.port, "127.0.0.9")
    crowd = [connect(mbpoll.port) for _ in range(MOST_CLIENTS + 20)]
    assert crowd[0].recv(1) == b""
    crowd[-1].sendall(READ_ALL * 3000)  # and never listens
    crowd[-2].sendall(READ_ALL[:9])
    crowd[-3].sendall(b"GET / HTTP/1.1\r\n\r\n")
    for pdu in (3,), (4, 0, 0, 0, 0), (4, 0, 0, 1, 0), (16, 0, 100, 0, 2, 9, 0), (23, 1), (43, 14, 1, 0), (200,):
        assert exchange(plc, frame(*pdu))[0] == pdu[0] | 0x80
    assert len(exchange(plc, READ_ALL)) == 22
    assert mbpoll.read()["valid"] == 1
    plant.stop()
    assert "Traceback" not in plant.log.read_text()


def test_a_port_in_use_and_a_route_that_is_off_are_named(idle, elucut):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        plant = idle(modbus={"port": taken.getsockname()[1]})
        assert "[modbus] cannot listen on 127.0.0.1" in elucut("run", "-c", plant.config, code=2).stderr
        assert re.search("FIX +modbus .*cannot listen", elucut("check", "-c", plant.config, code=1).stdout)
    plant.configure(modbus=None, signals=WIRED)
    assert "add a section [modbus]" in elucut("run", "-c", plant.config, code=2).stderr


def test_the_manual_has_every_code():
    manual = (ROOT / "docs" / "plc.md").read_text()
    assert [state for number, state in enumerate(STATES) if f"{number} {state}" not in manual] == []
    assert list(map(int, re.findall(r"^\| (\d+) \|", manual.partition("| Reason |")[2], re.M))) == [0, *REASONS]
