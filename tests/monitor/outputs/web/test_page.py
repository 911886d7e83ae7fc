import signal
from functools import partial

import pytest
from playwright.sync_api import expect

from monitor.journal import queries, store
from tests.monitor.outputs.web.operator import MARKUP, allow_failed_requests, banner, button, press
from tests.monitor.service.test_at_line import Bench
from tests.plant import until


def test_a_batch_shows_divert_collect_divert_with_its_curve_pool_and_place_in_the_list(browser, signed):
    source = {"driver": "simulator", "speed": 600, "batches": 20, "faults": ["bubbles:10-11"]}
    page = browser.open(signed(source=source, cut={"start": 1, "stop": 1, "flow_l_min": 2}).start().url)
    expect(banner(page)).to_contain_text("COLLECT")
    expect(page.locator("#next-cut")).to_contain_text("Stop collecting")
    expect(page.locator("#elution .legendtext")).to_have_text(["95 % interval", "Predicted", "Invalid scan", "Pool"])
    expect(page.locator("#spectrum .legendtext")).to_have_text(["Expected", "Measured"])
    expect(page.locator("#pool")).to_contain_text("%")
    expect(banner(page)).to_contain_text("DIVERT")
    expect(page.locator("#batches tbody tr").first).to_contain_text("%")
    for width, height in (1024, 768), (768, 1024), (400, 800):
        page.set_viewport_size({"width": width, "height": height})
        until(lambda width=width: page.evaluate("document.documentElement.scrollWidth") <= width, "the page to fit")
        assert banner(page).evaluate("word => word.scrollWidth <= word.clientWidth")


def test_the_buttons_command_the_service_and_what_was_typed_stays_text(browser, signed):
    service = signed().start()
    page = browser.open(service.url)
    expect(banner(page)).to_contain_text("DIVERT")
    assert "Wrong password" in press(page, "Force collect", password="sage", reason="test")
    assert service.status()["collect"] is False

    assert "Done" in press(page, "Force collect", reason=MARKUP, minutes="5")
    expect(banner(page)).to_contain_text("COLLECT")
    expect(page.locator("#banner")).to_contain_text(MARKUP)
    expect(page.locator("#next-cut")).to_contain_text("5 min")
    assert MARKUP in press(page, "Grab sample", sample=MARKUP)
    expect(page.locator("#elution .shape-label-text", has_text=MARKUP)).to_have_count(1)
    assert page.locator("img").count() == 0

    for label, state in ("Automatic", "armed"), ("Pause", "paused"), ("Unpause", "armed"), ("End batch", "idle"):
        expect(page.locator("#banner")).to_contain_text(service.status()["reason"])
        assert "Done" in press(page, label)
        assert service.status()["state"] == state
    page.get_by_role("button", name="More").click()
    assert "no model was in use before" in press(page, "Load model", model="previous")
    assert page.input_value("[name=password]") == ""
    allow_failed_requests(browser)


def test_a_new_plant_with_no_scan_yet_can_start_its_first_batch(browser, signed, tmp_path):
    (tmp_path / "exports").mkdir()
    service = signed(source={"driver": "folder", "path": tmp_path / "exports"}).start()
    page = browser.open(service.url)
    expect(page.locator("#concentration")).to_contain_text("no recent scan")
    expect(page.locator("#batches")).to_have_text("None yet.")
    assert "Done" in press(page, "Start batch", batch=MARKUP)
    expect(page.locator("#heading")).to_contain_text(MARKUP)
    expect(page.locator("#charted")).to_contain_text(MARKUP)
    assert service.status()["batch"] == MARKUP


def test_a_sample_is_rejected_from_the_page(browser, signed, tmp_path):
    (tmp_path / "exports").mkdir()
    service = signed(source={"driver": "folder", "path": tmp_path / "exports", "settle_s": 0.1}).start()
    service.do("start")
    Bench(service, tmp_path / "exports").scan("S70", 80)
    page = browser.open(service.url)
    expect(banner(page)).to_contain_text("COLLECT")
    expect(page.locator("#concentration")).to_contain_text("top")
    assert "S70 is rejected" in press(page, "Reject sample", reason="wrong vial")
    expect(banner(page)).to_contain_text("DIVERT")
    expect(page.locator("#elution")).to_contain_text("sample rejected")


def test_a_blind_batch_is_not_valid_and_its_alarm_can_be_acknowledged(browser, signed):
    source = {"driver": "simulator", "interval_s": 0.2, "faults": ["bubbles:0-60"]}
    service = signed(source=source, cut={"start": 1, "stop": 1, "grace_s": 1}).start()
    page = browser.open(service.url)
    expect(page.locator("#banner")).to_contain_text("NOT VALID")
    expect(page.locator("#concentration strong")).to_have_text("–")
    expect(page.locator(".alarm.active")).to_contain_text("Look for bubbles")
    assert "acknowledged blind" in press(page, "Acknowledge")
    expect(page.locator(".alarm.acknowledged")).to_have_count(1)


def test_a_frozen_or_dead_service_never_leaves_collect_on_the_screen(browser, signed):
    service = signed().start()
    service.wait(state="armed")
    service.do("force-collect", reason="test")
    page = browser.open(service.url)
    for lose in partial(service.process.send_signal, signal.SIGSTOP), service.kill:
        service.process.send_signal(signal.SIGCONT)
        expect(banner(page)).to_contain_text("COLLECT")
        lose()
        expect(banner(page)).to_contain_text("NOT VALID")
        expect(page.locator("#why-lost")).to_contain_text("No answer from the service since")
        expect(page.locator("#concentration")).to_be_hidden()
    allow_failed_requests(browser)


@pytest.mark.parametrize(
    ("mode", "says", "curve"),
    [("shadow", "advice is DIVERT", "salviol_b"), ("record", "CUT BY HAND", "Mean absorbance")],
)
def test_modes_that_command_nothing_say_so_and_take_the_operators_marks(browser, signed, mode, says, curve):
    service = signed(mode=mode, **({"model": None} if mode == "record" else {})).start()
    page = browser.open(service.url)
    expect(page.locator("#banner")).to_contain_text(says)
    assert page.locator(".not-valid:visible").count() == 0
    expect(page.locator("#elution .ytitle")).to_contain_text(curve)
    assert page.get_by_role("button", name="Force collect").count() == 0
    assert "Done" in press(page, "Mark start")
    expect(page.locator("#elution")).to_contain_text("operator starts")
    expect(button(page, "Mark start")).to_be_disabled()
    press(page, "Mark stop")
    service.do("end")
    with store.opened(service.state_dir) as db:
        marked = queries.find(db, None).summary
    cells = page.locator("#batches tbody td")
    expect(cells.nth(3)).to_have_text(f"{marked.marked_start_min:.1f}")
    expect(cells.nth(4)).to_have_text(f"{marked.marked_stop_min:.1f}")


def test_a_sample_is_asked_for_and_another_spectrometer_needs_a_reason_to_resume(browser, signed, tmp_path):
    (exports := tmp_path / "exports").mkdir()
    service = signed(source={"driver": "folder", "path": exports, "settle_s": 0.1}).start()
    service.do("start")
    bench, page = Bench(service, exports), browser.open(service.url)
    bench.heading = "Spectrometer: A0001\n"
    bench.scan("S80", 80)
    expect(page.locator(".badge", has_text="grab sample")).to_be_visible()
    press(page, "Grab sample")
    expect(page.locator(".badge", has_text="grab sample")).to_have_count(0)

    bench.heading = "Spectrometer: B0002\n"
    bench.scan("S85", 85)
    expect(page.locator("#banner")).to_contain_text("spectrometer is B0002, but the model is for A0001")
    expect(banner(page)).to_contain_text("NOT VALID")
    assert "Done" in press(page, "Resume", reason="same make")
    expect(banner(page)).to_contain_text("COLLECT")
