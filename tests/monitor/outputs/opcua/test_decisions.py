"""What a client reads, while all is well and when the loop, the server or the service fails."""

import socket

import psutil
import pytest

from config.settings import load_settings
from monitor.embedded_broker import free_port
from monitor.journal.checkpoint import Cursor
from monitor.outputs.opcua.nodes import INPUTS, OUTPUTS
from monitor.outputs.opcua.output import OpcuaOutput
from monitor.outputs.plc_values import STATES
from tests.monitor.outputs.opcua.stock import node
from tests.plant import until

PLAYBACK = {"driver": "simulator", "speed": 3000, "batches": 1000}


def server_of(service):
    (child,) = psutil.Process(service.process.pid).children()
    return child


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def collecting(idle):
    """By force, which needs no scans."""
    service = idle(opcua={"port": free_port()}).start()
    service.do("start")
    service.do("force-collect", reason="a test")
    return service


def test_the_nodes_hold_the_decision_until_the_farewell(live, connect):
    plant = live(opcua={"port": free_port(), "rehearsal": True})
    plant.collect()
    collecting = plant.service
    client = connect(collecting).begin()
    assert "ns=2;s=c1" in client.ask("browse", "ObjectsFolder")
    assert set(client.ask("browse", "ns=2;s=c1")) >= set(map(node, OUTPUTS | INPUTS))
    client.wait(collect=True, valid=True, health=0, state=3, state_text="collecting", reason=10)
    nodes = client.read(*OUTPUTS)
    assert {name: (data["type"], data["status"]) for name, data in nodes.items()} == {
        name: (kind.name, "Good") for name, (kind, _) in OUTPUTS.items()
    }
    status = collecting.status()
    assert nodes["reason_text"]["value"] == status["reason"]
    assert nodes["concentration"]["value"] == pytest.approx(status["reading"]["value"], rel=0.1)
    until(lambda: client.read("heartbeat")["heartbeat"] != nodes["heartbeat"], "the heartbeat")

    client.subscribe("collect", "reason")
    client.hears("collect", True)
    server = server_of(collecting)
    collecting.stop()
    client.hears("collect", False)
    client.hears("reason", 52)
    until(lambda: has_ended(server), "the server to end")


def test_a_stalled_loop_is_bad_and_never_collect_until_it_turns_again(collecting, connect):
    client, coarse = connect(collecting).begin(), connect(collecting).begin()
    client.subscribe("collect")
    coarse.subscribe("concentration", deadband=1e6)
    client.hears("collect", True)
    coarse.hears("concentration", -1)

    with collecting.frozen_loop():
        client.hears("collect", False, "BadNoCommunication")
        coarse.hears("concentration", -1, "BadNoCommunication")
        assert {data["status"] for data in client.read(*OUTPUTS).values()} == {"BadNoCommunication"}
        client.wait(collect=False, valid=False, health=4, state=0, state_text="offline", reason=53, next_cut_s=-1)
    client.hears("collect", True)


def test_a_killed_service_takes_back_its_decision_and_its_server(collecting, connect):
    client, server = connect(collecting).begin(), server_of(collecting)
    client.subscribe("collect")
    client.hears("collect", True)
    collecting.kill()
    client.hears("collect", False, "BadNoCommunication")
    until(lambda: has_ended(server), "the server to end")


def test_a_rehearsal_commands_nothing_unless_asked_to(service, connect):
    playback = service(source=PLAYBACK, opcua={"port": free_port()})
    connect(playback.start()).begin().wait(state_text="collecting", collect=False, valid=False, reason=51)


def test_one_read_is_of_one_moment(service, connect):
    playback = service(source=PLAYBACK, opcua={"port": free_port(), "rehearsal": True})
    client, seen = connect(playback.start()).begin(), set()

    def has_seen_a_pool():
        seen.add(tuple(client.values("collect", "state", "state_text").values()))
        return {"armed", "collecting", "finished"} <= {text for *_, text in seen}

    until(has_seen_a_pool, lambda: f"a whole pool, after {seen}")
    assert seen == {(text == "collecting", STATES.index(text), text) for *_, text in seen}


def test_a_server_that_hangs_is_replaced_once_its_port_is_free(recorder, connect, cleanup, monkeypatch):
    monkeypatch.setattr("monitor.outputs.opcua.output.SILENT_S", 1)
    monkeypatch.setattr("monitor.outputs.opcua.output.RETRY_S", 0.5)
    port, others = free_port(), set(psutil.Process().children())
    service = recorder(opcua={"port": port})
    output = OpcuaOutput(load_settings(service.config), Cursor(), None)
    cleanup.callback(output.close)
    until(lambda: not output.busy, "the server")
    (server,) = set(psutil.Process().children()) - others
    server.suspend()
    assert "has not answered" in str(until(lambda: output.troubles)["opcua_failing"])
    until(lambda: not server.is_running(), "the server to be killed")
    with socket.create_server(("127.0.0.1", port)):
        until(lambda: "cannot listen" in str(output.troubles), "the trouble to name the port")
    until(lambda: not output.troubles, "the next server")
    assert connect(service).begin().read("collect")["collect"] == {
        "value": False,
        "type": "Boolean",
        "status": "BadWaitingForInitialData",
    }
