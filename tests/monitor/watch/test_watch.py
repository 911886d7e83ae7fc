"""The command as a plant runs it, with a real broker, service, webhook and browser."""

import json
import time
from urllib.error import HTTPError

import pytest
from playwright.sync_api import expect

from models.reasons import Why
from monitor.embedded_broker import embedded_broker, free_port
from monitor.journal.entries import stamp
from tests.conftest import ROOT
from tests.monitor.watch.rig import SECRET, Watch, Webhook, alarm, decision, reading
from tests.plant import PATIENCE_S, until

expect.set_options(timeout=60_000)


@pytest.fixture
def webhook(cleanup):
    return cleanup.enter_context(Webhook())


@pytest.fixture
def watch(tmp_path, cleanup, webhook):
    def start(port, **settings):
        quick = {"notify": {"shift": {"url": webhook.url, "per_minute": 600}}, "settle_s": 0}
        return cleanup.enter_context(Watch(tmp_path / "watch", port, **quick | settings))

    return start


@pytest.fixture
def publish(mosquitto, subscribe):
    speaker = subscribe(mosquitto.port, "unused")

    def send(topic, payload, retain=False):
        speaker.client.publish(f"elucut/{topic}", json.dumps(payload), 1, retain).wait_for_publish(PATIENCE_S)

    return send


def refusal(watching, path, **headers):
    with pytest.raises(HTTPError) as refused:
        watching.get(path, **headers)
    with refused.value:
        return refused.value.code


def test_a_rehearsed_batch_is_told_from_start_to_stop_and_apart_from_the_plant(
    mosquitto, publish, watch, webhook, service
):
    publish("c9/alarm/blind", alarm("blind"), retain=True)
    watching = watch(mosquitto.port, mqtt={"prefix": "elucut-rehearsal"})
    until(lambda: "broker connected" in watching.log.read_text(), "the subscription")
    source = {"driver": "simulator", "speed": 6000, "interval_s": 30, "batches": 1}
    service(source=source, mqtt={"port": mosquitto.port}).start().finish()
    webhook.wait("c1: Medium alarm: The service was stopped.")
    places = [webhook.text.index(words) for words in ("Start collecting.", "Warning: stop in", "Stop collecting.")]
    assert places == sorted(places)
    assert all(letter["title"].startswith("Rehearsal only.") for letter in webhook.taken)
    assert "c9" not in webhook.text + watching.get("present")
    assert "could not be read" not in watching.get("present")


def test_a_killed_service_is_reported_within_the_shipped_acl(guarded_broker, recorder, watch, webhook, tmp_path):
    (tmp_path / "password").write_text("word")
    (tmp_path / "acl").write_text((ROOT / "config" / "mosquitto.acl").read_text())
    broker = guarded_broker({"elucut-c1": "word", "watch": "word"}, f"acl_file {tmp_path / 'acl'}")
    login = {"port": broker.port, "password_file": tmp_path / "password"}
    service = recorder(mqtt=login | {"username": "elucut-c1", "heartbeat_s": 0.5}).start()
    watching = watch(broker.port, mqtt=login | {"username": "watch"})
    watching.shows("RECORD")
    service.kill()
    webhook.wait("c1: High alarm: The service has died")
    watching.shows("OFFLINE")
    service.start()
    webhook.wait("c1: The service is back.")
    assert [letter["type"] for letter in webhook.taken] == ["failure", "success"]
    watching.stop()


def test_a_frozen_broker_is_one_message_and_so_is_its_return(mosquitto, publish, watch, webhook):
    watching = watch(mosquitto.port, rejoin_s=600)
    publish("c1/alarm/old_blank", alarm("old_blank", acknowledged=True), retain=True)
    watching.shows("The blank is old.")
    publish("c1/decision", decision(time.time(), life_s=3))
    mosquitto.freeze()
    webhook.wait("The broker is lost")
    watching.shows("The broker is lost")
    assert refusal(watching, "healthz") == 503
    mosquitto.stop()
    mosquitto.start()
    webhook.wait("The broker is back.")
    assert len(webhook.taken) == 2
    assert "c1" not in webhook.text


def test_a_cut_is_kept_for_a_watch_that_is_restarting(mosquitto, publish, watch, webhook):
    page = {"port": free_port()}
    first = watch(mosquitto.port, http=page)
    until(lambda: "broker connected" in first.log.read_text(), "the subscription")
    first.stop()
    publish("c1/event", {"time": stamp(time.time()), "kind": "stop", **Why.FELL_UNDER(level=1).as_json("text")})
    watch(mosquitto.port, http=page)
    webhook.wait("c1: Stop collecting.")


def test_a_broker_without_mqtt_5_will_do(watch, subscribe, cleanup, webhook):
    port = free_port()
    cleanup.enter_context(embedded_broker(port))
    subscribe(port, "unused").client.publish("elucut/c1/alarm/blind", json.dumps(alarm("blind")), 1, retain=True)
    watching = watch(port)
    webhook.wait("c1: High alarm")
    watching.stop()
    assert "broker is lost" not in webhook.text


def test_bad_webhooks_hold_up_no_other_and_are_retried_and_shown(mosquitto, publish, watch, webhook, cleanup):
    hanging, failing = (cleanup.enter_context(Webhook()) for _ in range(2))
    hanging.open.clear()
    failing.status = 500
    publish("c1/alarm/blind", alarm("blind"), retain=True)
    publish("c1/decision", "x" * 1_000_000, retain=True)
    notify = {
        "hanging": {"url": f"{hanging.url}?rto=600"},
        "failing": {"url": failing.url},
        "shift": {"url": webhook.url},
    }
    watching = watch(mosquitto.port, notify=notify)
    webhook.wait("c1: High alarm")
    watching.shows("not getting through to failing")
    shown = watching.get("present")
    failing.status = 200
    failing.wait("c1: High alarm")
    watching.stop()
    assert (len(webhook.taken), hanging.taken) == (1, [])
    assert "error 500" in shown
    assert SECRET not in shown + watching.log.read_text()


def test_a_test_notification_says_who_got_it(elucut, webhook, tmp_path):
    notify = {"shift": {"url": webhook.url}, "gone": {"url": f"json://127.0.0.1:{free_port()}/{SECRET}"}}
    done = elucut("watch", "--config", Watch(tmp_path, free_port(), notify).config, "--test", code=1)
    assert done.stdout == "ok   shift\nFIX  gone: The message was not taken. Check the URL and the network.\n"
    assert done.stderr == ""
    assert "This is a test" in webhook.text


def test_the_page_on_a_phone_shows_the_present_as_text_and_says_when_it_is_out_of_date(
    mosquitto, publish, watch, browser
):
    markup = "<img src=x onerror=alert(1)>" + "B" * 60
    publish("c10/decision", decision(0, "collecting", life_s=150), retain=True)
    publish("c30/alarm/no_spectra", alarm("no_spectra", detail=markup), retain=True)
    watching, page = watch(mosquitto.port, rejoin_s=600), browser.page
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(watching.url)
    expect(page.locator("[data-column=c10] strong")).to_have_text("UNKNOWN")  # what the broker kept proves nothing

    publish("c2/decision", decision(time.time(), "collecting", life_s=150, batch=markup))
    publish("c2/reading", reading(in_min=12.4))
    card = page.locator("[data-column=c2]")
    for words in "COLLECT", "2.50 mg/mL", "Stop in about 1", markup:
        expect(card).to_contain_text(words)
    assert page.locator("h2").all_inner_texts() == ["c30", "c2", "c10"]
    assert page.locator("main img, button, form").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert refusal(watching, "present", Host="elsewhere.example") == 421
    assert json.loads(watching.get("healthz"))["alive"]
    expect(page.locator("#lost")).to_be_hidden()

    watching.stop()
    page.clock.set_fixed_time(time.time() + 60)
    expect(page.locator("#lost")).to_contain_text("out of date")
    expect(page.locator("#lost")).to_be_visible()
    page.close()
    browser.errors = [error for error in browser.errors if "ERR_CONNECTION" not in error]
