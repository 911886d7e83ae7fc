"""kill -9, power cuts, full disks and stepped clocks."""

import json
import resource
import shutil
import sqlite3
from contextlib import closing

import pytest

from monitor.journal import queries
from monitor.journal.checkpoint import Moment
from monitor.journal.store import opened
from monitor.service.clock import carry_on
from tests.conftest import ROOT
from tests.plant import until


def pool_minutes(service):
    return service.status()["reading"]["pool"]["minutes"]


def rewrite_moment(service, **changes):
    """What the last checkpoint would hold had the machine rebooted or its clock been set."""
    with opened(service.state_dir) as db:
        saved = queries.checkpoint(db)
        changed = saved.model_copy(update={"moment": saved.moment.model_copy(update=changes)})
        db.execute("UPDATE head SET checkpoint = ?", (changed.model_dump_json(),))


def fill_disk(service, full, writable_bytes=0):
    """A limit on file size fails the writes of that one process. A full disk can still be written in place."""
    if not hasattr(resource, "prlimit"):
        pytest.skip("needs Linux")
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (writable_bytes if full else -1, -1))


def test_a_killed_batch_resumes_with_its_pool_and_its_own_rules(elucut, live):
    plant = live()
    plant.collect()
    before = until(lambda: pool_minutes(plant.service))
    plant.service.kill()
    plant.service.configure(cut={"start": 50.0, "stop": 50.0})
    status = plant.service.start().status()
    assert (status["state"], status["batch"]) == ("collecting", "B1")
    until(lambda: plant.service.status()["reading"]["valid"] and pool_minutes(plant.service) > before + 0.02)
    assert plant.service.status()["collect"]
    assert elucut("batch", "verify", "--config", plant.service.config).stdout.startswith("ok")


@pytest.mark.parametrize("wall_s", [0.0, 4e9], ids=["years without power", "a clock that went back"])
def test_after_a_long_or_unknown_gap_an_operator_decides(elucut, live, wall_s):
    plant = live()
    plant.collect()
    plant.service.kill()
    rewrite_moment(plant.service, boot="an earlier boot", wall_s=wall_s)
    status = plant.service.start().status()
    assert (status["state"], status["collect"], status["valid"]) == ("suspended", False, False)
    until(lambda: plant.service.status()["reading"]["valid"] and "suspended" in plant.service.alarms())
    assert not plant.service.status()["collect"]
    plant.service.do("resume")
    assert plant.service.status()["collect"]
    assert elucut("batch", "verify", "--config", plant.service.config).stdout.startswith("ok")


def test_a_wall_clock_stepped_during_a_restart_changes_nothing(live):
    plant = live()
    plant.collect()
    plant.service.kill()
    rewrite_moment(plant.service, wall_s=0.0)
    assert plant.service.start().status()["collect"]


def test_the_gap_is_measured_by_uptime_within_a_boot_and_by_the_wall_across_boots():
    def moment(*clocks):
        return Moment(**dict(zip(("steady_s", "boot", "uptime_s", "wall_s"), clocks, strict=True)))

    last = moment(5000, "a", 1000, 1e9)
    assert carry_on(last, moment(0, "a", 1010, 7)) == (4000, True)
    assert carry_on(last, moment(0, "b", 30, 1e9 + 100)) == (5070, True)
    assert carry_on(last, moment(0, "b", 30, 1e9 + 5)) == (5000, False)

    nameless = moment(5000, "", 1000, 1e9)
    assert carry_on(nameless, moment(0, "", 1010, 1e9 + 10.1)) == (4000, True)
    assert carry_on(nameless, moment(0, "", 30, 1e9 + 100)) == (5070, True)
    assert carry_on(nameless, moment(0, "", 1010, 1e9 + 2000)) == (5990, True), (
        "a reboot, and up for longer than before"
    )
    assert carry_on(nameless, moment(0, "", 1010, 7)) == (5000, False)
    assert carry_on(nameless, moment(0, "", 30, 1e9 - 970)) == (5000, False), "a clock that starts anew with each boot"


def test_a_killed_rehearsal_carries_on_to_the_same_cuts(elucut, service):
    def play(folder, interrupt):
        source = {"driver": "simulator", "speed": 1e6}
        running = service(folder, source=source | ({"speed": 1200} if interrupt else {})).start()
        if interrupt:
            running.wait(collect=True)
            running.kill()
            running.configure(source=source)
            running.start()
        running.finish()
        (batch,) = json.loads(elucut("batch", "list", "--json", "--config", running.config).stdout)
        return [batch[key] for key in ("start_min", "stop_min", "scans", "pool_purity")]

    assert play("killed", interrupt=True) == play("whole", interrupt=False)


def test_a_second_service_on_the_same_folder_is_refused(elucut, idle):
    service = idle().start()
    assert "another service" in elucut("run", "--config", service.config, code=2).stderr
    assert service.status()["valid"]


def test_rehearsals_are_kept_out_of_a_real_journal(elucut, idle):
    service = idle().start()
    service.stop()
    service.configure(source={"driver": "simulator"})
    assert "holds real batches" in elucut("run", "--config", service.config, code=2).stderr


def test_a_full_disk_raises_an_alarm_and_loses_nothing(elucut, live, mosquitto, subscribe):
    listener, plant = subscribe(mosquitto.port), live(mqtt={"port": mosquitto.port})
    fill_disk(plant.service, True)
    plant.collect()
    assert listener.wait("decision", collect=True)["recorded"] is False
    assert listener.wait("event", kind="start")["seq"] is None
    listener.wait("alarm/journal_failing", active=True)
    fill_disk(plant.service, False)
    listener.wait("decision", collect=True, recorded=True)
    until(lambda: any(event["seq"] for event in listener.heard("event", kind="start")))
    assert elucut("batch", "verify", "--config", plant.service.config).stdout.startswith("ok")


@pytest.mark.parametrize("leave", ["terminate", "kill"])
def test_events_outlive_a_service_that_ends_on_a_full_disk_and_the_loss_of_scans_is_told(elucut, live, leave):
    plant = live()
    service = plant.service
    plant.collect()
    fill_disk(service, True, writable_bytes=50_000)
    assert (service.state_dir / "journal.sqlite-wal").stat().st_size > 50_000
    until(lambda: "journal_failing" in service.alarms())
    scanned_min = service.status()["reading"]["time_min"]
    until(lambda: service.status()["reading"]["time_min"] > scanned_min)
    service.do("sample", sample="G1")
    until(lambda: b"G1" in (service.state_dir / "journal-reserve").read_bytes())
    getattr(service.process, leave)()
    assert service.process.wait() != 0
    assert "INCOMPLETE" in elucut("batch", "verify", "--config", service.config, code=3).stdout

    service.start().stop()
    assert "B1: scans could not be kept" in elucut("batch", "verify", "--config", service.config, code=3).stdout
    record = elucut("batch", "report", "--config", service.config).stdout
    assert "G1" in record and "scans could not be kept" in record


def test_a_restart_on_a_disk_that_still_fails_keeps_the_reserve_and_its_batch(elucut, idle):
    service = idle().start()
    fill_disk(service, True, writable_bytes=40_000)
    for name, (action, details) in ("B1", ("start", {"batch": "B1"})), ("G1", ("sample", {"sample": "G1"})):
        service.do(action, **details)
        until(lambda name=name: name.encode() in (service.state_dir / "journal-reserve").read_bytes())
    service.kill()
    with closing(sqlite3.connect(service.state_dir / "journal.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert service.start().status()["batch"] == "B1"
        service.do("sample", sample="G2")
    service.do("end")
    service.do("start", batch="B2")
    until(lambda: not any((service.state_dir / "journal-reserve").read_bytes()), "the reserve to be wiped")
    service.stop()
    assert service.start().status()["batch"] == "B2"
    with opened(service.state_dir) as db:
        assert [event.details["sample"] for event in queries.events_of_kind(db, "sample", "B1")] == ["G1", "G2"]
        numbers = [event.seq for event in queries.latest_events(db, 1000)]
    assert numbers == list(range(1, len(numbers) + 1))


def test_a_playbacks_folder_is_refused_to_an_instrument(elucut, service):
    played = service(source={"driver": "simulator", "speed": 1e9}).start()
    played.finish()
    played.configure(source={"driver": "ocean-obp", "port": "absent"})
    assert "holds rehearsals" in elucut("run", "--config", played.config, code=2).stderr


def test_a_model_that_may_not_cut_is_not_carried_from_a_shadow_batch_into_control(elucut, idle, simulated, trained):
    (example,) = (ROOT / "config/examples").glob("*.json")
    shadow = idle(
        mode="shadow", optics=None, model=trained(simulated / "spectra.csv", "--labels", simulated / "hplc.csv")
    )
    shadow.start().do("load-model", model=str(example))
    shadow.do("start")
    shadow.stop()
    shadow.configure(mode="control")
    assert "may not cut" in elucut("run", "--config", shadow.config, code=2).stderr


def test_an_empty_journal_beside_its_log_is_refused_and_nothing_is_touched(elucut, idle):
    service = idle().start()
    service.do("start")
    service.kill()
    (service.state_dir / "journal.sqlite").write_bytes(b"")
    before = {file: file.read_bytes() for file in service.state_dir.glob("journal*")}
    for words in ["run"], ["batch", "list"]:
        assert "Nothing was touched" in elucut(*words, "--config", service.config, code=2).stderr
    assert {file: file.read_bytes() for file in service.state_dir.glob("journal*")} == before


def test_a_locked_journal_holds_up_no_decision(idle, mosquitto, subscribe):
    listener, service = subscribe(mosquitto.port), idle(mqtt={"port": mosquitto.port}).start()
    with closing(sqlite3.connect(service.state_dir / "journal.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        service.do("start")
        assert listener.wait("decision", state="armed")["recorded"] is False
    listener.wait("decision", state="armed", recorded=True)


def test_a_crash_while_the_journal_is_behind_leaves_it_to_an_operator(live):
    plant = live()
    plant.collect()
    fill_disk(plant.service, True)
    plant.service.do("end")
    until(lambda: "journal_failing" in plant.service.alarms())
    plant.service.kill()
    status = plant.service.start().status()
    assert (status["collect"], status["valid"]) == (False, False)


def test_a_batch_that_the_journal_never_heard_of_is_not_passed_off_as_idle(idle):
    service = idle().start()
    fill_disk(service, True)
    service.do("start")
    until(lambda: "journal_failing" in service.alarms())
    service.kill()
    assert not service.start().status()["valid"]
    service.do("resume")
    service.wait(state="idle", valid=True)


def test_a_backup_taken_in_mid_batch_is_restored(elucut, live, tmp_path):
    plant = live()
    plant.collect()
    service, backup = plant.service, tmp_path / "backup.sqlite"
    elucut("batch", "backup", "-o", backup, "--config", service.config)
    assert "exists" in elucut("batch", "backup", "-o", backup, "--config", service.config, code=2).stderr
    service.stop()
    shutil.rmtree(service.state_dir)
    service.state_dir.mkdir()
    shutil.copy(backup, service.state_dir / "journal.sqlite")
    assert elucut("batch", "verify", "--config", service.config).stdout.startswith("ok")
    assert service.start().status()["batch"] == "B1"
