"""Files in, decisions out: the trainer, the service and a broker together."""

import csv
import json
import subprocess
from datetime import datetime
from itertools import groupby, pairwise

import numpy as np
import pytest

from tests.plant import ELUCUT, PATIENCE_S, until

REHEARSAL = "elucut-rehearsal/c1"


def cuts(decisions):
    """For each batch, the times at which `collect` changed."""
    found = {}
    for before, after in pairwise([{"collect": False}, *decisions]):
        if before["collect"] != after["collect"]:
            found.setdefault(after["batch"], []).append(after["time_min"])
    return found


@pytest.fixture
def watch_with_mosquitto_sub(program, mosquitto, service, subscribe, tmp_path, cleanup):
    def watch(model, path, level):
        heard = tmp_path / "heard"
        command = [program("mosquitto_sub"), "-h", "127.0.0.1", "-p", str(mosquitto.port), "-q", "1"]
        output = cleanup.enter_context(heard.open("w"))
        client = cleanup.enter_context(subprocess.Popen([*command, "-t", f"{REHEARSAL}/decision"], stdout=output))
        cleanup.callback(client.terminate)
        subscribe(mosquitto.port).client.publish(f"{REHEARSAL}/decision", '{"collect": false}', retain=True)
        until(heard.read_text, "mosquitto_sub")
        service(
            model=model,
            optics=None,
            source={"driver": "replay", "path": path, "speed": 1e6},
            cut={"start": level, "stop": level},
            mqtt={"port": mosquitto.port},
        ).start().finish()
        until(lambda: 'stopped"' in heard.read_text() and heard.read_text().endswith("\n"), "the farewell")
        return cuts(map(json.loads, heard.read_text().splitlines()))

    return watch


def test_seven_measured_runs_are_each_cut_once_near_their_labels(shared, trained, watch_with_mosquitto_sub):
    data = shared / "data/hplc_dad"
    model = trained(data / "calibration.csv", "--labels", data / "labels.csv", "--target", "ome")
    found = watch_with_mosquitto_sub(model, data / "runs.csv", 10.0)
    assert len(found) == 7
    for batch, rows in groupby(
        csv.DictReader((data / "labels.csv").read_text().splitlines()), lambda row: row["batch"]
    ):
        if batch in found:
            times, values = np.array([(row["time_min"], row["ome"]) for row in rows], dtype=float).T
            first, last = np.flatnonzero(values >= 10)[[0, -1]]
            crossings = [np.interp(10, values[pair], times[pair]) for pair in ([first - 1, first], [last + 1, last])]
            assert found[batch] == pytest.approx(crossings, abs=2)


def test_a_column_batch_is_cut_near_the_truth(shared, trained, watch_with_mosquitto_sub):
    data = shared / "data/column"
    model = trained(data / "three_batches_spectra.csv", "--labels", data / "three_batches_hplc.csv")
    truth = next(csv.DictReader((data / "online_cuts.csv").read_text().splitlines()))
    expected = [float(truth["start_min"]), float(truth["stop_min"])]
    assert watch_with_mosquitto_sub(model, data / "online/B25.csv", 1.0) == {"B25": pytest.approx(expected, abs=6)}


def test_run_publishes_what_replay_foretells(elucut, simulated, service, broker_port, subscribe):
    listener = subscribe(broker_port, REHEARSAL)
    source = {"driver": "replay", "path": simulated / "online.csv", "speed": 1e6}
    running = service(source=source, mqtt={"port": broker_port}).start()
    running.finish()
    listener.wait("decision", reason="the service has stopped")
    replay = elucut("replay", simulated / "model.json", simulated / "online.csv", "--config", running.config, "--json")
    (batch,) = json.loads(replay.stdout)
    decisions = listener.heard("decision")
    assert cuts(decisions) == {batch["batch"]: pytest.approx([batch["start_min"], batch["stop_min"]], abs=0.01)}

    assert (decisions[-1]["collect"], decisions[-1]["valid"]) == (False, False)
    assert all(decision["valid"] and decision["model"] for decision in decisions[:-1])
    assert all(before["seq"] < after["seq"] for before, after in pairwise(decisions))
    assert datetime.fromisoformat(decisions[0]["expires"]) > datetime.fromisoformat(decisions[0]["time"])
    last = listener.wait("event", text="the service has stopped")
    assert [event["seq"] for event in listener.heard("event")] == list(range(1, last["seq"] + 1))
    assert max(reading["value"] for reading in listener.heard("reading")) > 4
    assert all(json.loads(line)["level"] for line in running.log.read_text().splitlines())


def test_a_rehearsal_stays_off_the_real_topics(service, broker_port, subscribe):
    real, rehearsal = subscribe(broker_port), subscribe(broker_port, REHEARSAL)
    service(source={"driver": "simulator", "speed": 1e6}, mqtt={"port": broker_port}).start().finish()
    rehearsal.wait("decision", collect=True)
    assert not [message for message in real.messages if not message.topic.startswith(REHEARSAL)]


def test_a_file_that_does_not_cover_the_model_is_refused(elucut, service, tmp_path):
    (tmp_path / "narrow.csv").write_text("batch,time_min,300,301,302,303,304\nB,0,1,1,1,1,1\nB,1,1,2,2,2,1\n")
    config = service(source={"driver": "replay", "path": tmp_path / "narrow.csv"}).config
    assert "cover" in elucut("run", "--config", config, code=2).stderr


def test_a_blocked_log_stops_nothing(service):
    config = service(source={"driver": "simulator", "speed": 1e9, "batches": 150, "interval_s": 300}).config
    with subprocess.Popen([ELUCUT, "run", "--config", config], stderr=subprocess.PIPE) as process:
        assert process.wait(PATIENCE_S) == 0
        assert len(process.stderr.read()) > 50_000


def test_the_fastest_rehearsal_still_announces_every_decision_at_its_own_time(
    elucut, simulated, service, broker_port, subscribe, tmp_path
):
    header, *rows = (simulated / "online.csv").read_text().splitlines(keepends=True)
    at = header.split(",").index("time_min")
    gapped = tmp_path / "gapped.csv"
    gapped.write_text(header + "".join(row for row in rows if not 70 < float(row.split(",")[at]) < 78))
    listener = subscribe(broker_port, REHEARSAL)
    running = service(source={"driver": "replay", "path": gapped, "speed": 1e9}, mqtt={"port": broker_port}).start()
    running.finish()
    listener.wait("decision", reason="the service has stopped")
    (batch,) = json.loads(
        elucut("replay", simulated / "model.json", gapped, "--config", running.config, "--json").stdout
    )
    assert cuts(listener.heard("decision")) == {batch["batch"]: pytest.approx(np.ravel(batch["collected_min"]))}
    assert [alarm["active"] for alarm in listener.heard("alarm/suspended")] == [False, True, False]
