"""Archives as their users meet them."""

import csv
import json
import re
import shutil
import time

import pytest

from monitor.cli.options import login_name
from monitor.journal import archives, queries, store
from monitor.journal.entries import EventEntry, encode
from monitor.journal.store import Kind, Record, append, opened
from tests.plant import Service, until

NOT_SCANS = "SELECT * FROM records WHERE kind NOT IN ('scan', 'archive', 'moved') ORDER BY number"


def batches_in(table):
    return list(dict.fromkeys(row["batch"] for row in csv.DictReader(table.splitlines())))


def event(batch, text):
    return Record(0.0, batch, Kind.EVENT, encode(EventEntry(0, "2031-04-01T00:00:00Z", None, batch, "notice", text)))


def test_only_the_scans_leave_and_their_room_comes_back(site):
    size, kept, began = site.file.stat().st_size, site.ask(lambda db: db.execute(NOT_SCANS).fetchall()), time.time()
    scans, agreement = site.scans(), site.run("batch", "agreement").stdout
    assert "archived 2 batches: B1, B2" in site.move("--before", "2031-03-03").stdout

    assert site.file.stat().st_size < 0.5 * size
    assert site.ask(lambda db: db.execute(NOT_SCANS).fetchall()) == kept
    assert site.scans(site.archive) == scans
    assert site.run("batch", "agreement").stdout == agreement
    (act,) = site.ask(archives.archivings)
    assert (act.who, act.batches, act.file) == (login_name(), ("B1", "B2"), str(site.archive))
    assert began <= act.time <= time.time()
    listing = json.loads(site.run("batch", "list", "--json").stdout)
    assert [row["archive"] for row in listing] == [str(site.archive), str(site.archive), None]
    assert f"archive {site.archive}: " in site.verified()
    assert act.seal in site.verified("--config", site.archive)
    assert [path.name for path in site.shelf.iterdir()] == [site.archive.name]


def test_an_archive_alone_answers_as_the_journal_did(site, simulated):
    model, levels = simulated / "model.json", ("--start", 1, "--stop", 1)

    def answers(file):
        return [
            site.run(*words).stdout
            for words in [
                ("batch", "list", "--config", file),
                ("batch", "agreement", "--config", file),
                ("batch", "export", "--rows", "labelled", "--config", file),
                ("predict", model, file, "--batch", "B2"),
                ("replay", model, file, *levels, "--json"),
                ("compare", "current", model, file, *levels),
            ]
        ]

    before = answers(site.service.state_dir)
    site.move("B1", "B2", "B3")
    shutil.rmtree(site.service.state_dir)
    site.service.config.unlink()
    written = site.archive.read_bytes()
    assert answers(site.archive) == before
    assert "G1" in site.run("batch", "report", "B1", "--config", site.archive).stdout
    assert site.verified("B2", "--config", site.archive).startswith("ok")
    trained = site.run("train", site.archive, "--method", "pls", "-o", "new.json")
    assert "of B1, B2, B3" in trained.stderr
    # Nothing was written in it or beside it, and its header asks for no log: so a read-only disk will do.
    assert (site.archive.read_bytes(), written[18:20], len(list(site.shelf.iterdir()))) == (written, b"\1\1", 1)


def test_the_journal_says_where_scans_are_and_carries_on_without_them(site, simulated):
    model = simulated / "model.json"
    site.move("B1")
    where = f"the scans of batch B1 are archived in {site.archive}"
    for words in [
        ("batch", "report", "B1"),
        ("batch", "export", "B1", "B2"),
        ("replay", model, "elucut.toml", "--batch", "B1"),
        ("train", "elucut.toml", "--batch", "B1", "--batch", "B2", "-o", "new.json"),
    ]:
        assert where in site.refusal(*words)
    for words in [
        ("batch", "export", "--rows", "labelled"),
        ("replay", model, "elucut.toml"),
        ("predict", model, "elucut.toml"),
        ("train", "elucut.toml", "--method", "pls", "-o", "new.json"),
    ]:
        assert site.run(*words).stderr.count(f"Left out: {where}") == 1
    assert not site.run("batch", "export", "--last", 2, "--rows", "labelled").stderr
    assert batches_in(site.run("batch", "export", "--rows", "results").stdout) == ["B1", "B2", "B3"]

    other = site.shelf / "other.sqlite"
    assert where in site.run("batch", "archive", "--before", "2032-01-01", "B1", "-o", other).stderr
    assert where in site.refusal("replay", model, "elucut.toml")
    together = site.run("replay", model, "elucut.toml", other, site.archive, "--json")
    assert [found["batch"] for found in json.loads(together.stdout)] == ["B1", "B2", "B3"]
    assert "give their journal" in site.refusal("predict", model, other, site.archive)


def test_what_comes_late_goes_into_the_journal_alone(site):
    site.move("B1")
    written, table = site.archive.read_bytes(), "sample,salviol_b (g/L)\nG1,7.654\n"
    assert f"{site.archive}; give that file with --archive" in site.refusal("batch", "import", site.table(table))
    assert "Only the journal has this" in site.take(table, "--archive", site.archive).stderr
    (late,) = (result for result in site.results("B1") if result.sample == "G1")
    assert late.value == 7.654
    assert late.predicted > 1
    site.ask(append, [event("B1", "signed late")])

    record = site.run("batch", "report", "B1", "--archive", site.archive).stdout
    assert "signed late" in record
    assert "signed late" not in site.run("batch", "report", "B1", "--config", site.archive).stdout
    assert "Only the journal has this" in site.run("batch", "withdraw", "B1", "G1", "--reason", "slip").stderr
    assert site.verified().startswith("ok")
    assert site.archive.read_bytes() == written


def test_an_archive_has_the_batchless_events_up_to_its_last_batch_and_its_late_ones(site):
    site.ask(append, [event(None, "a blank")])
    site.record("B4", 104, interval_s=600)
    site.ask(append, [event(None, "the next blank"), event("B4", "signed"), event("B3", "signed too")])
    site.move("B4")
    with opened(site.archive) as db:
        texts = {found.text for found in queries.latest_events(db, 1000)}
    assert texts & {"a blank", "the next blank", "signed", "signed too"} == {"a blank", "signed"}


def test_nothing_is_overwritten_and_nothing_appends_to_an_archive(site, elucut, tmp_path):
    site.move("B1")
    written, head = site.archive.read_bytes(), site.head
    (site.shelf / "notes.sqlite").write_text("mine")
    for taken in site.archive, site.shelf / "notes.sqlite", site.file:
        assert "never overwritten" in site.refusal("batch", "archive", "B2", "-o", taken)
    assert "would overwrite" in site.refusal("batch", "export", "-o", site.archive)
    assert "ends in .sqlite" in site.refusal("batch", "archive", "B2", "-o", "B2.zip")
    assert "did you mean B2" in site.refusal("batch", "archive", "B22", "-o", "new.sqlite")
    assert "say which" in site.refusal("batch", "archive", "-o", "new.sqlite")
    assert "no finished batch" in site.run("batch", "archive", "--before", "2031-03-02", "-o", "new.sqlite").stdout
    for words in [
        ("import", site.table("sample,salviol_b\nG1,7\n")),
        ("withdraw", "B1", site.results("B1")[0].sample, "--reason", "slip"),
        ("archive", "B1", "-o", "new.sqlite"),
    ]:
        assert "is an archive" in site.refusal("batch", *words, "--config", site.archive)

    mistaken = Service(tmp_path / "mistaken", mode="record", source={"driver": "folder", "path": "."})
    mistaken.state_dir.mkdir()
    copy = shutil.copyfile(site.archive, mistaken.state_dir / store.FILE_NAME)
    assert "is an archive" in elucut("run", "--config", mistaken.config, code=2).stderr
    assert site.archive.read_bytes() == copy.read_bytes() == written
    assert (site.head, (site.shelf / "notes.sqlite").read_text()) == (head, "mine")
    assert not (site.folder / "new.sqlite").exists()


def test_an_archive_that_has_moved_is_found_when_told(site):
    site.move("B1")
    moved = site.shelf.rename(site.folder / "vault").joinpath(site.archive.name).rename(site.folder / "vault/a.sqlite")
    assert f"NOT CHECKED: {site.archive}, with the scans of B1" in site.verified()
    assert "NOT CHECKED" not in site.verified("B2")
    assert f"archive {moved}: " in site.verified("--archive", moved.parent, "--require-archives")
    site.run("batch", "archive", "-o", moved)
    assert f"archive {moved}: " in site.verified("B1")


def test_a_journal_of_format_1_is_archived_and_reuses_the_room(old_site):
    site, scans = old_site, old_site.scans()
    assert "B2 is still open" in site.refusal("batch", "archive", "B2", "-o", site.archive)
    done = site.move("--before", "2100-01-01")
    assert "1 batch: B1" in done.stdout
    assert "cannot shrink" in done.stderr
    assert site.scans(site.archive) == scans
    assert site.verified().count("earlier rules") == 2
    assert site.ask(queries.checkpoint).memory.batch_name == "B2"
    at_line = site.table("sample,salviol_b\nB1-075,4\n")
    assert "batch B1 are archived" in site.refusal("batch", "import", at_line)

    site.run("batch", "backup", "-o", "copy.sqlite")
    with opened(site.folder / "copy.sqlite") as copy:
        assert (store.can_shrink(copy), copy.execute("PRAGMA journal_mode").fetchone()) == (True, ("wal",))
    size = site.file.stat().st_size
    assert (site.folder / "copy.sqlite").stat().st_size < size
    assert site.verified("--config", "copy.sqlite") == site.verified()
    site.ask(append, [Record(0.0, "B2", Kind.SCAN, "", bytes(8000))])
    assert site.file.stat().st_size == size


def test_a_service_goes_on_while_its_batches_are_archived(service, elucut, tmp_path):
    running = service(source={"driver": "simulator", "speed": 6000, "batches": 1000}).start()

    def batch(*words, **options):
        return elucut("batch", *words, "--config", running.state_dir, **options).stdout

    until(lambda: running.status()["batch"] not in (None, "S101"), "the second batch")
    assert "S101" in batch("archive", "--before", "2100-01-01", "-o", tmp_path / "a.sqlite")
    assert "journal_failing" not in running.alarms()
    running.stop()
    assert batch("verify", "--require-archives").startswith("ok")


def test_the_page_the_names_and_a_restart_outlast_the_last_batch(idle, elucut, tmp_path):
    running = idle().start()
    running.do("start", batch="B1")
    running.do("end")
    until(lambda: '"open": false' in elucut("batch", "list", "--json", "--config", running.config).stdout)
    elucut("batch", "archive", "B1", "-o", tmp_path / "a.sqlite", "--config", running.config)
    running.stop()
    running.start()
    assert "B1" in json.loads(running.get("past"))["parts"]["batches"]
    assert not running.ask("start", batch="B1").ok


@pytest.mark.parametrize(("flow_l_min", "shown"), [(1e4, r" \d{7} "), (1e-5, r" 0\.00\d ")])
def test_the_list_has_no_exponents(site, flow_l_min, shown):
    site.service.configure(cut={"start": 1.0, "stop": 1.0, "flow_l_min": flow_l_min})
    site.record("B4", 104, interval_s=300)
    assert re.search(shown, site.run("batch", "list").stdout.splitlines()[-1])
