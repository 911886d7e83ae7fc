"""The broker holds only the present, whatever befalls it or the service."""

import signal
import subprocess
from itertools import pairwise
from urllib.error import HTTPError

import pytest

from benchmarks.rig import peak_memory_mb
from config.sources import SimulatorSettings
from drivers.emulator import Emulator
from monitor.embedded_broker import embedded_broker, free_port
from tests.plant import until


def retained(subscribe, port):
    listener = subscribe(port)
    listener.wait("decision")
    assert next(message for message in listener.messages if message.topic == "decision").retained
    return listener


def test_the_will_withdraws_a_collect_when_the_service_is_killed(live, mosquitto, subscribe):
    listener, plant = subscribe(mosquitto.port), live(mqtt={"port": mosquitto.port})
    plant.collect()
    listener.wait("decision", collect=True, valid=True, batch="B1")
    plant.service.kill()
    listener.wait("decision", state="offline")
    (will,) = retained(subscribe, mosquitto.port).heard("decision")
    assert [will[key] for key in ("collect", "valid", "seq", "time", "expires")] == [False, False, None, None, None]
    assert will.keys() == listener.heard("decision")[0].keys()


def test_after_an_outage_only_the_present_is_decided_and_every_event_arrives(idle, mosquitto, subscribe):
    listener = subscribe(mosquitto.port, session="historian")
    service = idle(mqtt={"port": mosquitto.port}).start()
    service.do("start", batch="B1")
    listener.wait("decision", state="armed")
    mosquitto.stop()
    until(lambda: "broker_away" in service.alarms())
    service.do("force-collect", reason="during the outage")
    service.do("end")
    mosquitto.start()
    ended = listener.wait("event", kind="ended")
    listener.wait("alarm/broker_away", active=True)
    assert not listener.heard("decision", collect=True)
    assert retained(subscribe, mosquitto.port).heard("decision")[0]["state"] == "idle"
    assert {event["seq"] for event in listener.heard("event")} >= set(range(1, ended["seq"]))


def test_it_decides_with_no_broker_and_delivers_the_events_after_a_restart(service, mosquitto, subscribe):
    listener = subscribe(mosquitto.port, "elucut-rehearsal/c1")
    source = {"driver": "simulator", "speed": 1e6}
    running = service(source=source, mqtt={"port": free_port()}).start()
    running.finish()
    running.configure(source=source | {"speed": 1, "seed": 7}, mqtt={"port": mosquitto.port})
    running.start()
    listener.wait("event", kind="stop", batch="S101")
    assert not listener.heard("decision", batch="S101")


def test_a_frozen_broker_is_noticed_and_holds_up_nothing(idle, mosquitto, subscribe):
    listener = subscribe(mosquitto.port, session="historian")
    service = idle(mqtt={"port": mosquitto.port, "heartbeat_s": 0.1}).start()
    listener.wait("decision", state="idle")
    mosquitto.freeze()
    until(lambda: "broker_away" in service.alarms())
    service.do("start", batch="B1")
    mosquitto.thaw()
    listener.wait("decision", state="armed")
    listener.wait("event", kind="armed")


def test_no_collect_waits_in_front_of_a_frozen_broker(idle, mosquitto, subscribe):
    listener = subscribe(mosquitto.port, session="historian")
    service = idle(mqtt={"port": mosquitto.port, "heartbeat_s": 0.1}).start()
    listener.wait("decision", state="idle")
    mosquitto.freeze()
    until(lambda: 'elucut_broker_connected{column="c1"} 0' in service.get("metrics"))
    service.do("start")
    service.do("force-collect", reason="over before the broker wakes")
    service.do("end")
    mosquitto.thaw()
    listener.wait("event", kind="ended")
    assert not listener.heard("decision", collect=True)


def test_a_plc_gets_bare_numbers_that_are_never_retained(live, mosquitto, subscribe):
    listener, plant = subscribe(mosquitto.port), live(mqtt={"port": mosquitto.port, "heartbeat_s": 0.1})
    plant.collect()
    until(lambda: listener.heard("plc/collect")[-2:] == [1, 1])
    assert listener.heard("plc/valid")[-1] == 1
    assert listener.heard("plc/health")[-1] == 0
    assert abs(listener.heard("plc/concentration")[-1] - plant.emulator.bench.salviol_b) < 1
    assert all(after == before + 1 for before, after in pairwise(listener.heard("plc/heartbeat")))
    plant.service.stop()
    until(lambda: listener.heard("plc/collect")[-1] == listener.heard("plc/valid")[-1] == 0)
    late = retained(subscribe, mosquitto.port)
    assert late.wait("alarm/blind")["remedy"]
    assert not [message for message in late.messages if message.retained and message.topic.startswith("plc/")]


def test_metrics_and_health_follow_the_decision(live):
    plant = live()
    assert 'elucut_collect{column="c1"} 0.0' in plant.service.get("metrics")
    plant.collect()
    metrics = plant.service.get("metrics")
    assert 'elucut_collect{column="c1"} 1.0' in metrics
    assert 'elucut_concentration{column="c1",target="salviol_b"}' in metrics
    assert all(line.startswith(("#", "elucut_")) for line in metrics.splitlines())
    assert '"alive": true' in plant.service.get("healthz")


def test_a_command_typed_at_mosquitto_pub_is_obeyed(program, idle, mosquitto, subscribe):
    listener = subscribe(mosquitto.port)
    idle(mqtt={"port": mosquitto.port, "commands": True}).start()
    now = listener.wait("decision")["time"]
    message = f'{{"id": 7, "time": "{now}", "who": "plc", "action": "start", "batch": "B7"}}'
    address = "-h", "127.0.0.1", "-p", str(mosquitto.port)
    subprocess.run([program("mosquitto_pub"), *address, "-t", "elucut/c1/command", "-m", message], check=True)
    assert listener.wait("command/reply", id="7")["ok"]
    assert listener.heard("decision")[-1]["batch"] == "B7"


def test_a_broker_that_is_back_just_before_the_exit_gets_the_farewell_and_the_events(idle, mosquitto, subscribe):
    listener = subscribe(mosquitto.port, session="historian")
    mosquitto.stop()
    service = idle(mqtt={"port": mosquitto.port}).start()
    service.do("start")
    service.process.send_signal(signal.SIGSTOP)
    mosquitto.start()
    service.process.terminate()
    service.process.send_signal(signal.SIGCONT)
    service.finish()
    listener.wait("decision", reason="the service has stopped")
    listener.wait("event", kind="armed")


@pytest.mark.parametrize("path", ["metrics", "healthz"])
def test_on_loopback_another_sites_name_is_not_answered(idle, path):
    with pytest.raises(HTTPError, match="421") as refusal:
        idle().start().get(path, Host="rebound.example")
    refusal.value.close()


def test_commands_over_mqtt_are_off_unless_the_settings_turn_them_on(idle, mosquitto, subscribe):
    listener, service = subscribe(mosquitto.port), idle(mqtt={"port": mosquitto.port}).start()
    service.do("start")
    listener.wait("decision", state="armed")
    reply = listener.command("force-collect", reason="anyone could")
    assert (reply["ok"], reply["code"], service.status()["collect"]) == (False, "route_closed", False)


def test_a_huge_command_never_reaches_the_service(idle, mosquitto, subscribe):
    listener, service = subscribe(mosquitto.port), idle(mqtt={"port": mosquitto.port, "commands": True}).start()
    listener.wait("decision")
    before_mb = peak_memory_mb(service.process.pid)
    subscribe(mosquitto.port, "unused").client.publish("elucut/c1/command", bytes(30_000_000), 1).wait_for_publish()
    listener.send(bytes(10_000))
    listener.wait("command/reply", code="too_large")
    assert listener.command("start")["ok"]
    assert peak_memory_mb(service.process.pid) < before_mb + 10


def test_a_broker_without_mqtt_5_is_spoken_to_in_3_1_1(idle, subscribe, cleanup):
    port = free_port()
    cleanup.enter_context(embedded_broker(port))
    listener = subscribe(port)
    idle(mqtt={"port": port}).start()
    listener.wait("decision", state="idle")


def test_reasons_are_published_as_codes_with_parameters_beside_their_words(idle, mosquitto, subscribe):
    listener = subscribe(mosquitto.port)
    idle(mqtt={"port": mosquitto.port}).start().do("start", batch="B1")
    decision, event = listener.wait("decision", state="armed"), listener.wait("event", kind="armed")
    assert decision["reason"] == event["text"] == "batch B1 is armed; waiting for the peak"
    assert (decision["code"], decision["parameters"]) == (event["code"], event["parameters"])
    assert (event["code"], event["parameters"]) == ("armed", {"batch": "B1"})


@pytest.mark.parametrize("protocol", ["ocean-obp", "ocean-rs232"])
def test_an_emulated_instrument_is_a_rehearsal(elucut, recorder, mosquitto, subscribe, cleanup, tmp_path, protocol):
    real, rehearsal = subscribe(mosquitto.port), subscribe(mosquitto.port, "elucut-rehearsal/c1")
    emulator = cleanup.enter_context(Emulator(protocol, tmp_path / "tty", SimulatorSettings()))
    service = recorder(source={"driver": protocol, "port": emulator.link}, mqtt={"port": mosquitto.port}).start()
    service.do("start", batch="B1")
    rehearsal.wait("decision", batch="B1")
    service.stop()
    assert not real.messages
    assert "rehearsal" in elucut("batch", "report", "--config", service.config).stdout
