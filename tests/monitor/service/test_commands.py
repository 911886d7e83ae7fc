import json
import os
import signal
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers.emulator import Cell
from drivers.files import read_spectra
from monitor.core.messages import Command, Reply
from monitor.journal import queries
from monitor.journal.store import opened
from monitor.service.gate import MAX_PER_10_S, Gate, request
from tests.plant import until


def admit(gate, payload, route="mqtt", steady_s=0.0):
    return gate.admit(payload, route, time.time(), steady_s, retained=False)


def typed(**fields):
    return json.dumps({"id": "a", "time": time.time(), "who": "me", "action": "pause"} | fields).encode()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"time": 1e9}, "stale"),
        ({"time": "2999-01-01T00:00:00Z"}, "stale"),
        ({"time": "2027-01-01T00:00:00"}, "timezone"),
        ({"who": " "}, "who"),
        ({"action": "collect"}, "action"),
        ({"action": "force-collect"}, "needs a reason"),
        ({"minuts": 3}, "minuts"),
        ({"batch": "two\nlines"}, "batch"),
    ],
)
def test_a_bad_command_is_refused_with_its_id_and_the_cause(fields, cause):
    reply = admit(Gate([]), typed(**fields))
    assert (reply.id, reply.ok) == ("a", False)
    assert cause in str(reply.reason)


@given(st.binary(max_size=200) | st.sampled_from([b"[" * 4000, b"null", b"x" * 5000]))
def test_garbage_is_refused(payload):
    assert not admit(Gate([]), payload).ok


def test_a_flood_on_one_route_is_refused_and_leaves_the_others_open():
    gate = Gate([])
    admitted = [admit(gate, request("pause", "me")) for _ in range(MAX_PER_10_S + 1)]
    assert [type(outcome) for outcome in admitted] == [Command] * MAX_PER_10_S + [Reply]
    assert isinstance(admit(gate, request("pause", "me"), route="page"), Command)
    assert isinstance(admit(gate, request("pause", "me"), steady_s=11), Command)


def test_retained_and_repeated_commands_are_refused_even_across_a_restart(idle, mosquitto, subscribe):
    listener = subscribe(mosquitto.port)
    listener.send(typed(id="old", action="start"), retain=True)
    service = idle(mqtt={"port": mosquitto.port, "commands": True}).start()
    assert "retained" in listener.wait("command/reply", id="old", ok=False)["message"]
    listener.send(b"", retain=True)
    command = typed(id="once", action="acknowledge")
    listener.send(command)
    listener.wait("command/reply", id="once", ok=True)
    service.kill()
    since = len(listener.messages)
    service.start()
    listener.wait("decision", since, state="idle")
    listener.send(command)
    assert "repeated" in listener.wait("command/reply", id="once", ok=False)["message"]


def test_an_operator_takes_a_batch_through_ctl(elucut, live):
    plant = live()

    def ctl(*words, code=0):
        return elucut("ctl", *words, "--config", plant.service.config, "--who", "operator", code=code)

    assert "no batch" in ctl("force-collect", "--reason", "early", code=1).stderr
    plant.collect("B 7/a")
    assert "COLLECT" in ctl("status").stdout
    assert "mid-collection" in str(plant.service.ask("blank").reason)
    assert "still open" in str(plant.service.ask("start").reason)
    assert "not B8" in str(plant.service.ask("end", batch="B8").reason)
    assert "G1" in ctl("sample", "G1").stdout
    assert "30 min" in ctl("force-divert", "--reason", "tank full", "--minutes", 999).stdout
    assert (plant.service.status()["collect"], plant.service.status()["health"]) == (False, "function_check")
    for action, state in ("automatic", "collecting"), ("pause", "paused"), ("resume", "collecting"), ("end", "idle"):
        plant.service.do(action)
        assert plant.service.status()["state"] == state
    assert "already has" in str(plant.service.ask("start", batch="B 7/a").reason)

    with opened(plant.service.state_dir) as db:
        forced = next(e.details for e in queries.events(db, "B 7/a") if e.details.get("action") == "force-divert")
    assert (forced["who"], forced["reason"], forced["route"]) == ("operator", "tank full", "ctl")
    assert elucut("batch", "verify", "--config", plant.service.config).stdout.startswith("ok")


def test_ctl_says_when_no_service_runs(elucut, idle):
    assert "no service is running" in elucut("ctl", "status", "--config", idle().config, code=2).stderr


def test_a_model_is_loaded_between_batches_outlives_a_restart_and_can_be_taken_back(idle, simulated, trained, tmp_path):
    files = simulated / "spectra.csv", "--labels", simulated / "hplc.csv", "--method", "pls"
    other, unstated = trained(*files, "--sampling", "in-line", "--path-mm", 0.05), trained(*files)
    (tmp_path / "bad.json").write_text("{}")
    service = idle().start()
    first = service.status()["model"]
    for bad in tmp_path / "bad.json", tmp_path / "absent.json", unstated, "previous":
        assert not service.ask("load-model", model=str(bad)).ok
    service.do("start")
    assert "between batches" in str(service.ask("load-model", model=str(other)).reason)
    service.do("end")
    assert service.status()["model"] == first
    service.do("load-model", model=str(other))
    second = service.status()["model"]
    service.kill()
    assert service.start().status()["model"] == second != first
    service.do("load-model", model="previous")
    assert service.status()["model"] == first


def test_recording_needs_no_model_and_commands_nothing(elucut, live):
    plant = live(mode="record", model=None, cut=None)
    plant.service.do("start", batch="R1")
    assert "R1-01" in str(plant.service.do("sample").reason)
    assert not plant.service.ask("force-collect", reason="no").ok
    plant.service.wait(state="record", collect=False, valid=False, batch="R1")
    until(lambda: json.loads(elucut("batch", "list", "--json", "--config", plant.service.config).stdout)[0]["scans"])


def test_in_shadow_mode_the_advice_is_only_in_the_events(elucut, live, broker_port, subscribe):
    listener, plant = subscribe(broker_port), live(mode="shadow", mqtt={"port": broker_port, "commands": True})
    plant.begin()
    listener.wait("event", kind="start")
    assert listener.command("mark-start")["ok"]
    assert listener.command("end")["ok"]
    assert {(decision["collect"], decision["valid"]) for decision in listener.heard("decision")} == {(False, False)}
    assert set(listener.heard("plc/collect")) == {0}
    (batch,) = json.loads(elucut("batch", "list", "--json", "--config", plant.service.config).stdout)
    assert batch["start_min"] <= batch["marked_start_min"]


def test_an_export_from_before_the_batch_is_named_and_opens_no_valve(idle, simulated, tmp_path):
    service = idle().start()
    service.do("start", batch="B1")
    scans = read_spectra([simulated / "online.csv"])
    draft, strongest = tmp_path / "draft", scans.absorbance[np.abs(scans.time_min - 70).argmin()]
    np.savetxt(draft, np.c_[scans.axis, strongest], "%g", ",", header="nm,Abs", comments="")
    os.utime(draft, (time.time() - 300,) * 2)
    draft.rename(tmp_path / "exports/old.csv")
    until(lambda: "old dates from before the batch" in service.log.read_text())
    status = service.status()
    assert (status["reading"]["value"] > 2, status["state"]) == (True, "armed")


def test_no_batch_starts_without_a_blank_or_after_a_failed_check_standard(elucut, live):
    plant = live(zeroed=False)
    service, bench = plant.service, plant.emulator.bench
    assert "there is no dark" in str(service.ask("start").reason)
    assert service.status()["health"] == "failure"
    service.do("dark")
    service.do("blank")
    bench.fill(Cell.STANDARD)
    service.do("store-standard")
    bench.path = 0.8
    assert not service.ask("check-standard").ok
    assert "check_standard" in service.alarms()
    assert service.ask("start").reason.code == "not_ready"
    service.do("start", reason="the standard has aged")
    assert "the standard has aged" in elucut("batch", "report", "--config", service.config).stdout


def test_a_huge_model_is_refused_unread(idle, tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(150_000_000)
    assert "over 20 MB" in str(idle().start().ask("load-model", model=str(tmp_path / "huge.json")).reason)


def test_a_start_that_follows_load_model_at_once_gets_the_new_model(idle, simulated, trained, mosquitto, subscribe):
    files = simulated / "spectra.csv", "--labels", simulated / "hplc.csv", "--method", "pls"
    other, listener = trained(*files, "--sampling", "in-line", "--path-mm", 0.05), subscribe(mosquitto.port)
    service = idle(mqtt={"port": mosquitto.port, "commands": True}).start()
    first = listener.wait("decision")["model"]
    service.process.send_signal(signal.SIGSTOP)
    listener.send(request("load-model", "test", model=str(other)))
    listener.send(request("start", "test"))
    service.process.send_signal(signal.SIGCONT)
    assert listener.wait("decision", state="armed")["model"] != first
