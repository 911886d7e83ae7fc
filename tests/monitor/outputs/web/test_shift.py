"""A shift at the page, on a bad day: two tablets, a weak network, quick fingers and a phone."""

import re

import pytest
from playwright.sync_api import expect

from monitor.journal import queries, store
from tests.monitor.outputs.web.conftest import PASSWORD
from tests.monitor.outputs.web.operator import allow_failed_requests, banner, button, fill, press, send
from tests.monitor.service.test_at_line import Bench
from tests.plant import until

LONG = "丹参洗脱液_20250304_C1_027_" + "x" * 55
COUNT_NOTES = "window.notes = []; const start = OscillatorNode.prototype.start; OscillatorNode.prototype.start = function (at) { notes.push(this.frequency.value); start.call(this, at) }"  # noqa: E501


@pytest.fixture
def at_line(signed, tmp_path):
    def start(source=None, **settings):
        (exports := tmp_path / "exports").mkdir(exist_ok=True)
        folder = {"driver": "folder", "path": exports, "settle_s": 0.1} | (source or {})
        return Bench(signed(source=folder, **settings).start(), exports)

    return start


@pytest.fixture
def blind(signed):
    """A suspended batch, with an alarm whose detail changes all the time."""
    source = {"driver": "simulator", "interval_s": 0.5, "speed": 10, "faults": ["bubbles:0-200"]}
    return signed(source=source, cut={"start": 1, "stop": 1, "grace_s": 1}).start()


def lose_the_reply(route):
    route.fetch()
    route.abort()


def grab_samples(service):
    with store.opened(service.state_dir) as db:
        return [event.details["sample"] for event in queries.events_of_kind(db, "sample")]


def test_the_same_button_on_two_tablets_acts_once_and_paused_shows_on_a_suspended_cut(browser, at_line):
    bench = at_line(cut={"start": 1, "stop": 1, "grace_s": 2})
    bench.service.do("start")
    bench.scan("S80", 80)
    bench.service.wait(state="suspended")
    bench.service.do("pause")
    first, second = browser.open(bench.service.url), browser.page.context.new_page()
    second.goto(bench.service.url)
    for tablet in first, second:
        expect(tablet.locator("#banner")).to_contain_text(re.compile("NOT VALID.*Paused", re.DOTALL))
        expect(button(tablet, "Resume")).to_be_disabled()
        fill(tablet, "Unpause")
    assert send(first) == "✓ Done: the pump is running again"
    assert "things have changed" in send(second)
    assert bench.service.status()["state"] == "suspended"


def test_a_lost_reply_marks_one_vial_and_a_double_tap_leaves_its_label_on_show(browser, signed):
    service = signed().start()
    page = browser.open(service.url)
    page.route("**/command*", lose_the_reply, times=1)
    assert "No answer" in press(page, "Grab sample")
    expect(page.locator("#samples")).to_contain_text("S101-01")
    browser.open(service.url)
    fill(page, "Grab sample")
    place = page.locator("#send").bounding_box()
    for _ in range(2):
        page.mouse.click(place["x"] + 20, place["y"] + 20)
        expect(page.locator("output")).to_contain_text("already done when you first sent it: label the sample S101-01")
    expect(page.locator("dialog")).to_be_visible()
    page.click("#close")
    expect(page.locator("#last-answer")).to_contain_text("label the sample S101-01")
    assert grab_samples(service) == ["S101-01"]
    assert "already has a sample s101-01" in press(page, "Grab sample", sample="s101-01")
    button(page, "Grab sample").click()
    assert page.input_value("[name=who]") == ""
    allow_failed_requests(browser)


def test_after_a_lost_reply_the_same_button_later_gives_a_new_command(browser, at_line):
    service = at_line().service
    service.do("start")
    page = browser.open(service.url)
    page.route("**/command*", lose_the_reply, times=1)
    assert "No answer" in press(page, "Pause")
    service.do("unpause")
    assert "✓ Done" in press(page, "Pause")
    expect(page.locator("#banner")).to_contain_text("Paused")
    allow_failed_requests(browser)


def test_a_signature_does_not_cover_results_that_came_after_the_record_was_opened(elucut, browser, at_line, tmp_path):
    bench = at_line(mode="shadow")
    service = bench.service
    service.do("start", batch="B1")
    bench.scan("S80", 80)
    service.do("mark-start")
    page = browser.open(service.url)
    expect(button(page, "End batch")).to_have_attribute("data-advice", re.compile("stop is not marked"))
    service.do("end")
    with page.expect_popup():
        page.locator("#batches a").click()
    (tmp_path / "hplc.csv").write_text("batch,sample,salviol_b\nB1,S80,5\n")
    elucut("batch", "import", tmp_path / "hplc.csv", "--config", service.config, "--who", "sue")
    expect(page.locator("#batches button")).to_have_attribute("data-results", "1")

    def record_after_signing():
        assert "✓ Done" in press(page, "Sign")
        elucut("batch", "report", "B1", "--config", service.config, "-o", tmp_path / "record.html")
        return (tmp_path / "record.html").read_text()

    record = record_after_signing()
    assert "have changed since the record was signed" in record
    assert re.search(r"sue \(login \w+\) \(name not verified\)", record)
    assert "but its stop was not" in record
    assert "have changed since the record was signed" not in record_after_signing()


def test_redraws_keep_the_keyboards_focus_and_a_slow_press(browser, blind):
    page = browser.open(blind.url)
    acknowledge, detail = page.locator("[data-alarm=blind]"), page.locator("[data-key=blind] small")
    acknowledge.focus()
    expect(detail).not_to_have_text(detail.inner_text())
    expect(acknowledge).to_be_focused()
    acknowledge.hover()
    page.mouse.down()
    for _ in range(2):
        with page.expect_response("**/present*"):
            pass
    page.mouse.up()
    expect(page.locator("dialog")).to_be_visible()


def test_a_trainee_runs_a_named_batch_on_the_simulator_and_opens_and_signs_its_record(browser, signed):
    service = signed(source={"driver": "simulator", "speed": 600, "batches": 1000}).start()
    page = browser.open(service.url)
    until(lambda: service.ask("end") and service.ask("start", batch="taken over").ok)
    service.do("end")
    assert "batch T/1 & 2 has started" in press(page, "Start batch", batch="T/1 & 2")
    expect(button(page, "Start batch")).to_be_disabled()
    expect(banner(page)).to_contain_text("COLLECT")
    service.do("pause")
    paused_min = service.status()["time_min"]
    until(lambda: service.status()["time_min"] > paused_min + 10)
    service.do("unpause")
    service.wait(state="finished", batch="T/1 & 2")
    assert service.alarms() <= {"purity"}
    service.do("end")

    row = page.locator("#batches tr", has_text="T/1 & 2")
    row.get_by_role("button").click()
    page.fill("[name=who]", "Quality")
    page.fill("[name=password]", PASSWORD)
    assert "Quality has reviewed and signed" in send(page)
    page.keyboard.press("Escape")
    expect(row).to_contain_text("Quality")
    with page.expect_popup() as opened:
        row.get_by_role("link").click()
    opened.value.wait_for_selector("body.drawn")
    record = opened.value.inner_text("body")
    assert all(words in record for words in ("Batch T/1 & 2", "Collected from", "Quality (name not verified)"))


def test_each_sample_is_listed_with_its_fate_and_the_last_result_outlives_a_restart(browser, at_line):
    bench = at_line({"pattern": "S{sample}.csv"})
    service = bench.service
    service.do("start")
    bench.save("Searly", 30, age_s=600)
    until(lambda: bench.scans == 1)
    bench.scan("S40", 40)
    bench.scan("S45", 45)
    bench.scan("S45", 46)
    bench.scan("S50", 50)
    service.do("reject", sample="50", reason="wrong vial")
    bench.save("vial", 52)
    until(lambda: "misnamed_file" in service.alarms())
    value = bench.scan("S55", 52)["reading"]["value"]
    until(lambda: "S55.csv" in (service.state_dir / "folder.json").read_text(), "the file to count as delivered")
    service.kill()
    assert service.start().status()["reading"]["value"] == value

    page = browser.open(service.url)
    fates = ["used", "misnamed", "rejected", "used", "superseded", "used", "from before the batch"]
    expect(page.locator("#samples tbody b")).to_have_text(fates)
    expect(page.locator("#samples tbody td:first-child")).to_have_text(
        ["55", "vial.csv", "50", "45", "45", "40", "early"]
    )
    expect(page.locator("#due")).to_contain_text("The next is due in")
    expect(page.locator("#concentration strong")).to_contain_text(f"{abs(value):.2f}")
    drawn = page.evaluate("Object.fromEntries(elution.data.map(trace => [trace.name, trace.x.length]))")
    assert (drawn["Sample"], drawn["Set aside"]) == (3, 2)


def test_a_warning_a_cut_a_high_alarm_and_a_due_sample_each_have_a_sound(browser, signed, at_line):
    page = browser.page
    page.add_init_script(COUNT_NOTES)

    def listen(service):
        browser.open(service.url)
        page.click("#sound")
        expect(page.locator("#sound")).to_have_text("Sound is on")
        page.wait_for_function("() => notes.length")
        page.evaluate("notes.length = 0")

    def hear(*notes):
        page.wait_for_function("tune => notes.join().includes(tune)", arg=",".join(map(str, notes)), timeout=60_000)

    service = signed(folder="simulated", source={"driver": "simulator", "speed": 400, "batches": 0}).start()
    listen(service)
    service.do("start")
    hear(523, 659, 784)
    hear(659, 659)
    service.kill()
    hear(988, 740)

    service = at_line({"interval_s": 1}, cut={"start": 1, "stop": 1, "grace_s": 1}).service
    listen(service)
    service.do("start")
    hear(880)
    allow_failed_requests(browser)


def test_on_a_phone_long_names_push_nothing_off_the_screen_and_the_banner_stays(browser, at_line):
    bench = at_line({"pattern": "S{sample}.csv"})
    bench.service.do("start", batch=LONG)
    bench.save(LONG + LONG, 40)
    browser.page.set_viewport_size({"width": 390, "height": 700})
    page = browser.open(bench.service.url)
    expect(page.locator("#samples")).to_contain_text("misnamed")
    place = button(page, "Acknowledge").bounding_box()
    assert 0 <= place["x"] < place["x"] + place["width"] <= 390 == page.evaluate("document.documentElement.scrollWidth")
    page.locator("#batches").scroll_into_view_if_needed()
    assert page.evaluate("scrollY") > 500
    expect(banner(page)).to_be_in_viewport(ratio=1)


def test_the_page_speaks_chinese_and_a_viewer_can_switch(browser, signed, elucut):
    source = {"driver": "simulator", "interval_s": 0.2, "faults": ["bubbles:0-60"]}
    service = signed(source=source, language="zh", cut={"start": 1, "stop": 1, "grace_s": 1}).start()
    page = browser.open(service.url)
    expect(banner(page)).to_contain_text("判定无效")
    assert press(page, "取样送检") == "✓ 已完成：请给样品贴上标签 S101-01"
    expect(page.locator("#samples")).to_contain_text("送检")
    assert set(re.findall("[A-Za-z_]{3,}", page.inner_text("body"))) <= {"salviol_b", "min", "English"}
    assert "气泡" in elucut("ctl", "status", "-c", service.config).stdout
    page.get_by_role("link", name="English").click()
    expect(page.locator("#alarms")).to_contain_text("Look for bubbles")

    service.do("end")
    for options, words in ((), "批记录"), (("--language", "en"), "label the sample S101-01"):
        text = browser.show(elucut("batch", "report", "-c", service.config, *options).stdout).inner_text("body")
        assert words in text
        assert options or not re.search(r"\b(the|is|was|of|batch|sample)\b", text)
