import json
import re
import socket
import time
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from config.settings import load_settings
from monitor.core.alarms import Alarm
from monitor.core.messages import Verb
from monitor.journal import queries, store
from monitor.outputs.sign_in import SignIn
from monitor.outputs.snapshot import FRESH_S, Snapshot
from monitor.outputs.web import create_app, view
from tests.monitor.core.scenes import Core
from tests.plant import until


@pytest.fixture
def collecting():
    return Snapshot(Core().collect().state.but(scan=None, reading=None), taken_s=time.monotonic() + 1000)


@pytest.fixture
def settings(signed):
    return load_settings(signed().config)


def client_of(settings, status):
    return create_app(settings, status, SignIn(settings.state_dir, {}, "password"), None).test_client()


def test_viewers_that_never_read_or_never_finish_asking_stop_neither_scans_nor_the_page(signed, cleanup):
    service = signed(source={"driver": "simulator", "interval_s": 0.1}).start()
    for asking in [b"GET /plotly.js HTTP/1.1\r\nHost: localhost\r\n\r\n", b"GET /present HT"] * 20:
        cleanup.enter_context(socket.create_connection(("127.0.0.1", urlsplit(service.url).port))).sendall(asking)
    first_min = until(lambda: service.status()["reading"]["time_min"])
    until(lambda: service.status()["reading"]["time_min"] > first_min + 10 * 0.1 / 60, "ten more scans")
    assert "DIVERT" in json.loads(service.get("present"))["parts"]["banner"]


def test_many_viewers_share_the_work_of_one(settings, collecting, monkeypatch):
    monkeypatch.setattr("monitor.outputs.web.app.PRESENT_KEPT_S", 1000)
    asked = []
    client = client_of(settings, lambda: asked.append(1) or collecting)
    assert all("COLLECT" in client.get("/present").text for _ in range(50))
    assert len(asked) == 1


def test_every_command_has_a_button(settings, collecting):
    statuses = [
        collecting,
        replace(collecting, state=Core(mode="shadow").state.but(alarms={"blind": Alarm(True, False)})),
    ]
    clients = [client_of(settings, lambda status=status: status) for status in statuses]
    parts = [part for client in clients for part in client.get("/present").json["parts"].values()]
    actions = re.findall(r'data-action="(.*?)"', "".join(parts) + clients[0].get("/").text)
    assert set(actions) == set(Verb) - {
        Verb.STATUS,
        Verb.RESUME,
        Verb.SIGN,
    }  # two halves of one; beside each past batch


def test_a_loop_that_has_stopped_turning_is_not_valid_though_the_server_answers(settings, collecting, browser):
    stuck = replace(collecting, taken_s=time.monotonic() - FRESH_S)
    client = client_of(settings, lambda: stuck)

    def answer(route):
        with client.get(urlsplit(route.request.url).path) as response:
            route.fulfill(status=response.status_code, headers=dict(response.headers), body=response.data)

    browser.page.route("**", answer)
    page = browser.open("http://localhost/")
    page.wait_for_selector("#why-lost:has-text('stopped deciding')")
    assert page.locator(".decision strong:visible").all_inner_texts() == ["✕ NOT VALID"]


def test_an_unreadable_journal_costs_the_curve_but_not_the_decision(settings, collecting):
    settings.state_dir.mkdir()
    (settings.state_dir / store.FILE_NAME).write_text("garbage" * 100)
    client = client_of(settings, lambda: collecting)
    assert "cannot be read" in client.get("/past").json["parts"]["batches"]
    assert "COLLECT" in client.get("/present").json["parts"]["banner"]


def test_a_long_batch_is_read_in_steps_and_keeps_its_shape_and_its_one_bad_scan(signed, collecting, monkeypatch):
    monkeypatch.setattr(view, "SCANS_PER_READ", 400)
    monkeypatch.setattr(view, "POINTS_KEPT", 300)
    service = signed(source={"driver": "simulator", "speed": 1e6, "interval_s": 20, "faults": ["dead:19.9-20.1"]})
    service.start().finish()
    past = view.Past(service.state_dir)
    first, last = (
        {trace["name"]: trace for trace in past.view(collecting, signs=False)["figures"]["elution"]["data"]}
        for _ in "12"
    )
    with store.opened(service.state_dir) as db:
        scans = [scan for _, scan in queries.scans(db, queries.find(db, None).batch.name)]
    assert first["Predicted"]["x"][-1] < last["Predicted"]["x"][-1] == pytest.approx(scans[-1].time_s / 60, abs=0.01)
    assert len(last["Predicted"]["x"]) < view.POINTS_KEPT < len(scans)
    peak = max(scan.reading.product.value for scan in scans if scan.reading.valid)
    assert max(filter(None, last["Predicted"]["y"])) == pytest.approx(peak, rel=0.05)
    assert pytest.approx(20, abs=0.05) in last["Invalid scan"]["x"]
