import sqlite3
from contextlib import closing

import pytest

from monitor.journal import queries, store
from tests.plant import until

MARKUP = "</script><img src=x>"
FAST = {"driver": "simulator", "speed": 1e6, "interval_s": 60}
SLOW = {"driver": "simulator", "interval_s": 0.2}


@pytest.fixture
def record(elucut, browser):
    def show(service, *words):
        elucut("batch", "report", *words, "--config", service.config, "-o", browser.folder / "record.html")
        return browser.open(browser.folder / "record.html")

    return show


def section(page, title):
    return page.locator(f"h2:text('{title}') ~ .log").first.inner_text()


def test_a_whole_batch_has_its_curve_cuts_pool_model_and_verification(service, record):
    plant = service(source=FAST | {"batches": 2}, cut={"start": 1, "stop": 1, "flow_l_min": 2})
    plant.start().finish()
    with store.opened(plant.state_dir) as db:
        first = queries.batches(db)[0]
    page, summary = record(plant, first.batch.name), first.summary
    assert f"Collected from {summary.start_min:.1f} to {summary.stop_min:.1f} min" in page.inner_text(".verdict")
    assert "rehearsal" in page.inner_text(".verdict")
    assert f"{summary.pool.minutes:.1f} min" in page.inner_text(".tiles")
    assert page.locator(".legendtext").all_text_contents() == ["95 % interval", "Predicted", "Pool"]
    assert "the stop level" in section(page, "Cuts and their reasons")
    assert "divert:" not in section(page, "Cuts and their reasons")
    assert first.batch.model in page.inner_text("main")
    assert "Passed." in page.inner_text("main")


def test_overrides_alarms_samples_and_corrected_results_are_all_there_as_text(service, record, elucut, tmp_path):
    plant = service(source=SLOW | {"faults": ["bubbles:0.02-60"]}, cut={"start": 1, "stop": 1, "grace_s": 1}).start()
    plant.wait(state="armed")
    plant.do("sample", sample="G1")
    until(lambda: "blind" in plant.alarms())
    plant.do("force-divert", reason=MARKUP)
    assert "not final" in record(plant).inner_text(".verdict")
    plant.do("end")
    for value in 7.25, 0.125:
        (tmp_path / "hplc.csv").write_text(f"sample,salviol_b\nG1,{value}\n")
        elucut("batch", "import", tmp_path / "hplc.csv", "--config", plant.config)

    page = record(plant)
    assert all(words in page.inner_text(".verdict.caution") for words in ("forced the valve", "Alarms: blind"))
    assert "blind" in section(page, "Alarms")
    assert all(words in section(page, "Commands and overrides") for words in (MARKUP, "test: end"))
    assert "G1" in section(page, "Grab samples")
    assert page.locator("s").all_inner_texts() == ["7.25"]
    assert page.evaluate("document.querySelector('.chart').data.find(trace => trace.name === 'HPLC').y") == [0.125]
    assert page.locator("img").count() == 0


@pytest.mark.parametrize(("mode", "headline"), [("shadow", "would have collected"), ("record", "made no decision")])
def test_a_batch_cut_by_hand_shows_the_operators_marks_and_claims_no_pool(service, record, mode, headline):
    plant = service(source=SLOW, mode=mode, **({"model": None} if mode == "record" else {})).start()
    until(lambda: plant.status()["reading"]["time_min"] is not None)
    plant.do("mark-start")
    page = record(plant)
    assert headline in page.inner_text(".verdict h2")
    assert "operator starts" in page.text_content(".chart")
    assert page.locator("tr:has-text('Start') td").all_inner_texts()[:2] == ["Start", "–"]
    assert float(page.locator("tr:has-text('Start') td").all_inner_texts()[2]) >= 0


def test_an_altered_journal_is_the_verdict_and_an_unreadable_one_a_message(service, record, elucut):
    plant = service(source=FAST)
    plant.start().finish()

    def alter(change):
        with closing(sqlite3.connect(plant.state_dir / store.FILE_NAME)) as db, db:
            db.execute(f"UPDATE records SET body = {change} WHERE kind = 'event' AND batch IS NOT NULL")

    alter("replace(body, 'stop level', 'stop order')")
    assert "has been altered" in record(plant).inner_text(".verdict.bad")
    alter("'garbage'")
    assert "batch verify" in elucut("batch", "report", "--config", plant.config, code=2).stderr
