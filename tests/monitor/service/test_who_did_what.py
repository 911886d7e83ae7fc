"""Users, the audit trail and the record, through the commands that people type."""

import csv
import getpass
import json
import sqlite3
import stat
from contextlib import closing
from datetime import date, timedelta

import pytest

from drivers.emulator import Cell
from monitor.journal import store
from monitor.service.control_socket import ask
from monitor.service.gate import request
from tests.monitor.outputs.web.test_access import call
from tests.plant import until

LOGIN = getpass.getuser()


@pytest.fixture
def run(elucut):
    return lambda service, *words, **options: elucut(*words, "-c", service.config, **options)


def audited(run, service, tmp_path, *options):
    run(service, "audit", *options, "-o", tmp_path / "audit.json")
    return json.loads((tmp_path / "audit.json").read_text())


def test_users_replace_the_shared_password_at_once_and_keep_their_roles_on_every_route(idle, run, tmp_path):
    (tmp_path / "password").write_text("shared")
    service = idle(http={"password_file": tmp_path / "password"}).start()

    def on_page(who, password, action, **fields):
        return json.loads(call(service, body=request(action, who, **fields), password=password)[1])["code"]

    assert on_page("anyone", "shared", "start", batch="B1") == "started"
    assert "no supervisor" in run(service, "user", "add", "小王", input="operator's secret\n").stderr
    run(service, "user", "add", "Sue", "--role", "supervisor", input="supervisor's secret\n")
    assert on_page("Sue", "shared", "pause") == on_page("Sue", "operator's secret", "pause") == "wrong_password"
    assert on_page("小王", "operator's secret", "force-divert", reason="x") == "needs_supervisor"
    assert on_page("sue", "supervisor's secret", "force-divert", reason="x") == "force_set"

    forced = "ctl", "force-divert", "--reason", "x", "--who", "Sue"
    assert "--password" in run(service, *forced, code=1).stderr
    assert "Wrong password" in run(service, *forced, "--password", input="guess\n", code=1).stderr
    run(service, *forced, "--password", input="supervisor's secret\n")
    run(service, "ctl", "end", "--who", "小王")
    run(
        service,
        "ctl",
        "sign",
        "B1",
        "--who",
        "Sue",
        "--password",
        "--reason",
        "in order",
        input="supervisor's secret\n",
    )
    run(service, "user", "remove", "SUE")
    assert on_page("Sue", "supervisor's secret", "start") == "wrong_password"
    assert run(service, "user", "list").stdout.split() == ["name", "role", "小王", "operator"]

    record = json.loads(run(service, "batch", "report", "B1", "--json").stdout)
    assert [(one["who"], one["comment"], one["verified"]) for one in record["reviewers"]] == [("Sue", "in order", True)]
    assert record["unverified_names"] == ["anyone", "Sue", "小王"]  # the second by a try that was refused
    lines = audited(run, service, tmp_path)
    assert [(line["key"], line["old"], line["new"]) for line in lines if line["kind"] == "user"] == [
        ("小王", None, "operator"),
        ("Sue", None, "supervisor"),
        ("Sue", "supervisor", None),
    ]
    assert {line["login"] for line in lines if line["route"] == "ctl"} == {LOGIN}

    service.stop()
    run(service, "batch", "verify")
    kept = [file for file in (service.log, *service.state_dir.iterdir()) if file.is_file()]
    assert not any(b"secret" in file.read_bytes() for file in kept)
    assert [(file.name, stat.S_IMODE(file.stat().st_mode)) for file in kept if b"pbkdf2" in file.read_bytes()] == [
        ("passwords.json", 0o600)
    ]


def test_a_login_that_is_a_supervisor_needs_no_password_and_losing_the_passwords_opens_nothing(idle, run):
    service = idle()
    run(service, "user", "add", LOGIN, "--role", "supervisor", input="a long password\n")
    digest = service.start().wait(mode="shadow", code="unapproved")["model"]
    run(service, "ctl", "approve-model", digest)
    service.wait(mode="control", valid=True)
    service.stop()
    (service.state_dir / "passwords.json").unlink()
    service.start().do("start")
    assert service.ask("force-divert", reason="x").reason.code == "needs_supervisor"
    assert call(service, body=request("pause", LOGIN), password="a long password")[0] == 403


def test_a_repeat_is_told_the_first_answer_even_after_a_crash(idle):
    service, sample = idle().start(), request("sample", "ann")
    service.do("start", batch="B1")
    first = ask(service.state_dir, sample)
    service.kill()
    again = ask(service.start().state_dir, sample)
    assert (again.ok, again.reason.code, again.earlier) == (False, "repeated", first)
    assert str(service.do("sample").reason) == "label the sample B1-02"


def test_the_audit_has_every_change_and_the_record_the_instruments_last_upkeep(live, run, tmp_path, browser):
    plant = live()
    service = plant.service
    plant.emulator.bench.fill(Cell.STANDARD)
    service.do("store-standard")
    plant.emulator.bench.path = 0.8
    assert not service.ask("check-standard").ok
    service.stop()
    service.configure(cut={"start": 2.5, "stop": 1.0, "delay_s": 30}, alarms={"blank_age_h": 8})
    service.start().do("start", batch="=B1", reason="=1+1")
    until(lambda: service.status()["reading"]["time_min"] is not None)
    service.do("sample", sample="G1")
    service.do("end")
    (tmp_path / "hplc.csv").write_text("sample,salviol_b\nG1,0.5\n")
    run(service, "batch", "import", tmp_path / "hplc.csv")
    service.do("sign", batch="=B1")
    run(service, "batch", "withdraw", "=B1", "G1", "--reason", "wrong vial")

    today = date.today()
    lines = audited(run, service, tmp_path, "--from", today - timedelta(1), "--to", f"{today:%Y/%m/%d}")
    assert [(line["key"], line["old"], line["new"]) for line in lines if line["kind"] == "setting"] == [
        ("alarms.blank_age_h", "24", "8"),
        ("cut.delay_s", "0", "30"),
        ("cut.start", "1", "2.5"),
    ]
    assert [line["kind"] for line in lines].count("upkeep") == 4
    assert {line["kind"] for line in lines} >= {"model", "command", "overridden", "result", "service"}
    assert audited(run, service, tmp_path, "--from", today + timedelta(1)) == []
    assert "cut.start was changed from 1 to 2.5" in run(service, "audit").stdout
    run(service, "audit", "-o", tmp_path / "audit.csv")
    rows = list(csv.DictReader((tmp_path / "audit.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == len(lines) and {row["batch"] for row in rows} == {"", "'=B1"}
    run(service, "audit", "--language", "zh", "-o", tmp_path / "audit.html")
    assert "cut.start 由 1 改为 2.5" in browser.open(tmp_path / "audit.html").inner_text("table")

    run(service, "batch", "report", "-o", tmp_path / "record.json")
    record = json.loads((tmp_path / "record.json").read_text())
    assert record["instruments"] and record["upkeep"]["lamp-changed"] is None
    assert record["upkeep"]["check-standard"]["outcome"].startswith("check standard failed")
    assert [(result["value"], result["standing"]) for result in record["results"]] == [(0.5, "withdrawn")]
    text = browser.show(run(service, "batch", "report").stdout).inner_text("body")
    assert all(words in text for words in ("blank taken at", "changed since the record was signed", "wrong vial"))
    assert ("superseded" not in text, "were not verified" in text) == (True, True)


def test_a_user_cannot_be_slipped_into_the_journal_unnoticed(idle, run):
    service = idle()
    run(service, "user", "add", "ann", input="a long password\n")
    with closing(sqlite3.connect(service.state_dir / store.FILE_NAME)) as db, db:
        db.execute("UPDATE records SET body = replace(body, 'operator', 'supervisor')")
    assert "has been altered" in run(service, "batch", "verify", code=1).stdout
