"""The plant's signals through a real broker."""

import threading

import pytest

from monitor.embedded_broker import free_port
from tests.plant import until


@pytest.fixture
def plc(mosquitto, subscribe, cleanup):
    client, done = subscribe(mosquitto.port), threading.Event()
    client.tell = lambda name, value, **how: client.client.publish(f"elucut/c1/signal/{name}", value, **how)

    def beat():
        count = 0
        while not done.wait(0.1):
            client.tell("plc_heartbeat", count := count + 1)

    heart = threading.Thread(target=beat)
    heart.start()
    cleanup.callback(heart.join)
    cleanup.callback(done.set)
    return client


def test_a_retained_step_starts_nothing_a_live_one_does_and_a_lost_broker_makes_it_unknown(idle, mosquitto, plc):
    plc.tell("step", "elute", retain=True, qos=1).wait_for_publish()
    plant = idle(mqtt={"port": mosquitto.port}, signals={"route": "mqtt"}).start()
    plant.wait(valid=False, code="signal_retained", batch=None)

    plc.tell("step", '"elute"')
    plc.tell("batch", "007")
    plant.wait(valid=True, state="armed", batch="007")
    until(lambda: plc.heard("plc/state")[-1:] == [2] and plc.heard("plc/reason")[-1:] == [2])
    assert plc.heard("plc/next_cut_s")[-1] == -1

    mosquitto.stop()
    plant.wait(valid=False, state="suspended")
    mosquitto.start()
    until(lambda: plc.tell("step", 4) and plant.status()["state"] == "idle")
    assert plant.alarms() >= {"unfinished"}


def test_signals_by_another_route_are_not_heard(idle, mosquitto, plc):
    plant = idle(
        mqtt={"port": mosquitto.port}, modbus={"port": free_port()}, signals={"route": "modbus", "timeout_s": 1}
    )
    plant.start()
    until(lambda: plc.tell("step", 3) and plant.status()["code"] == "plc_silent")
    assert plant.status()["batch"] is None
