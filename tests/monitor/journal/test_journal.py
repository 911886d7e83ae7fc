import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from monitor.journal import queries, store
from monitor.journal.store import IDLE_SCANS_KEPT, Kind, Record, append, link, opened
from monitor.journal.verify import verify
from tests.plant import Service


@pytest.fixture(scope="module")
def played(simulated, tmp_path_factory):
    source = {"driver": "simulator", "speed": 1e9, "batches": 2, "faults": ["bubbles:70-72", "frozen:20-22"]}
    service = Service(tmp_path_factory.mktemp("played"), model=simulated / "model.json", source=source)
    service.start().finish()
    return service


@pytest.fixture
def db(played, tmp_path):
    with opened(shutil.copytree(played.state_dir, tmp_path / "state", ignore=shutil.ignore_patterns("*.sock"))) as copy:
        yield copy


def relink(db):
    """What someone who knows the format would do to cover an edit."""
    digest = b""
    with db:
        db.execute("BEGIN")
        for number, *fields in db.execute("SELECT number, time, batch, kind, body, data FROM records").fetchall():
            digest = link(digest, number, Record(*fields))
            db.execute("UPDATE records SET hash = ? WHERE number = ?", (digest, number))
        db.execute("UPDATE head SET hash = ?", (digest,))


def test_an_untouched_journal_verifies_whole_and_by_batch(db):
    whole, first, second = verify(db), verify(db, "S101"), verify(db, "S102")
    assert whole.problems == first.problems == second.problems == []
    assert whole.decisions == first.decisions + second.decisions >= 8


@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        ("UPDATE records SET data = zeroblob(length(data)) WHERE number = 100", "record 100 (scan, batch S101)"),
        ("UPDATE records SET time = time + 1 WHERE number = 1", "record 1 "),
        ("UPDATE records SET data = 'text' WHERE number = 100", "record 100 "),
        ("UPDATE records SET body = '{' WHERE kind = 'batch'", "altered"),
        ("DELETE FROM records WHERE number = 100", "record 100 is missing"),
        ("DELETE FROM records WHERE number = (SELECT max(number) FROM records)", "missing"),
        ("DELETE FROM records WHERE batch = 'S101'", "are missing"),
    ],
)
def test_an_edit_is_found(db, edit, problem):
    db.execute(edit)
    assert problem in verify(db).problems[0]


@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        ("UPDATE records SET data = zeroblob(length(data)) WHERE number = 200", "does not give the reading"),
        ("""UPDATE records SET body = replace(body, '"collect":true', '"collect":false')""", "its spectra give"),
        ("""UPDATE records SET body = replace(body, '"start":1.0', '"start":2.0')""", "its spectra give"),
    ],
)
def test_an_edit_under_a_mended_chain_is_found_by_recomputing(db, edit, problem):
    db.execute(edit)
    relink(db)
    assert problem in verify(db).problems[0]


def test_the_command_fails_on_an_edit_and_names_an_unknown_batch(elucut, played, db, tmp_path):
    shutil.copy(played.config, tmp_path)
    db.execute("DELETE FROM records WHERE number = 100")
    assert "record 100 is missing" in elucut("batch", "verify", code=1, cwd=tmp_path).stdout
    assert "did you mean S10" in elucut("batch", "verify", "S1O1", code=2, cwd=tmp_path).stderr


def test_a_batch_keeps_its_spectra_model_and_settings(db):
    listed = queries.find(db, "S101")
    spectra = [spectrum.absorbance for _, spectrum in queries.spectra(db, "S101")]
    assert np.shape(spectra) == (listed.summary.scans, 1024)
    assert listed.summary.invalid_scans > 0
    assert queries.model(db, listed.batch.model).digest == listed.batch.model
    assert listed.batch.settings["source"]["driver"] == "simulator"


def test_only_scans_between_batches_give_way(tmp_path):
    with closing(store.connect(tmp_path, create=True)) as db:
        for batch in "B1", None:
            append(db, [Record(0.0, batch, Kind.SCAN, str(number)) for number in range(IDLE_SCANS_KEPT + 50)])
        assert db.execute("SELECT count(*) FROM records").fetchone() == (IDLE_SCANS_KEPT + 50,)
        assert db.execute("SELECT count(*), min(number) FROM idle_scans").fetchone() == (IDLE_SCANS_KEPT, 51)


def test_a_newer_or_damaged_journal_is_refused_and_left_alone(elucut, idle):
    service = idle()
    service.state_dir.mkdir()
    file = service.state_dir / store.FILE_NAME
    with closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 99")
    assert "Upgrade" in elucut("run", "--config", service.config, code=2).stderr
    file.write_text("not a database " * 100)
    assert "restore a backup" in elucut("run", "--config", service.config, code=2).stderr
    assert file.read_text() == "not a database " * 100
