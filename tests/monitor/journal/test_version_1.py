"""Every release must open version-1.sqlite whole. Never write that file again: add a migration.

An at-line service made it from simulated samples on a short axis. B1 has a blind spell, a force and a result, and
the service was killed while it collected B2.
"""

import csv
import json
import shutil
from pathlib import Path

import pytest
from pytest import approx

from models.inference.model import dump_model
from monitor.journal import queries, store
from monitor.journal.verify import verify
from tests.monitor.journal.test_journal import relink
from tests.plant import Service


@pytest.fixture
def plant(tmp_path, cleanup):
    service = Service(tmp_path, model="model.json", source={"driver": "folder", "path": "exports"})
    cleanup.callback(service.kill)
    service.state_dir.mkdir()
    shutil.copy(Path(__file__).with_name("version-1.sqlite"), service.state_dir / store.FILE_NAME)
    return service


@pytest.fixture
def batch(elucut, plant):
    return lambda *words: elucut("batch", *words, "--config", plant.config).stdout


def test_it_is_listed_reported_exported_and_verified(batch):
    finished, running = json.loads(batch("list", "--json"))
    assert [(found["batch"], found["open"], found["scans"]) for found in (finished, running)] == [
        ("B1", False, 26),
        ("B2", True, 16),
    ]
    assert (finished["start_min"], finished["stop_min"]) == approx((65.0, 122.5), abs=0.1)

    record = batch("report", "B1")
    assert all(text in record for text in ("changing the tank", "no valid reading", "B1-070"))

    rows = list(csv.DictReader(batch("export").splitlines()))
    assert len(rows) == 26 + 16
    assert {row["sample"]: float(row["salviol_b (g/L)"]) for row in rows if row["salviol_b (g/L)"]} == {"B1-070": 3.2}
    assert batch("verify").startswith("ok: 88 records intact")
    assert "B1, B2: the readings agree, but the decisions came from earlier rules" in batch("verify")
    assert "Its decisions came from earlier rules" in record


def test_reading_it_changes_nothing_and_an_edited_spectrum_is_still_found(plant, batch):
    before = (plant.state_dir / store.FILE_NAME).read_bytes()
    batch("list")
    assert (plant.state_dir / store.FILE_NAME).read_bytes() == before
    with store.opened(plant.state_dir) as db:
        db.execute("UPDATE records SET data = zeroblob(length(data)) WHERE kind = 'scan' AND batch = 'B1'")
        relink(db)
        assert "does not give the reading" in verify(db).problems[0]


def test_its_batches_are_replayed_under_todays_rules_with_their_commands(elucut, plant):
    first, _ = json.loads(elucut("replay", "--json", _its_model(plant), plant.config).stdout)
    assert (first["start_min"], first["stop_min"]) == approx((65.0, 122.5), abs=3)
    assert "forced" in [event["kind"] for event in first["events"]]


def _its_model(plant):
    path = plant.config.with_name("model.json")
    with store.opened(plant.state_dir) as db:
        path.write_text(dump_model(queries.model(db, queries.find(db, "B2").batch.model)))
    return path


def test_a_service_takes_up_its_open_batch(elucut, plant, batch, tmp_path):
    (tmp_path / "exports").mkdir()
    _its_model(plant)
    started_min = json.loads(batch("list", "--json"))[1]["start_min"]
    status = plant.start().status()
    assert (status["batch"], status["state"], status["valid"]) == ("B2", "suspended", False)
    assert status["reading"]["pool"]["mass"] > 100
    assert "B2 keeps" in plant.log.read_text()  # as its [cut] had a flow rate
    plant.do("resume")
    assert plant.status()["collect"]
    plant.do("end")
    plant.stop()
    assert batch("verify").startswith("ok")
    assert json.loads(batch("list", "--json"))[1]["start_min"] == started_min
    assert "Retraining" in elucut("check", "--config", plant.config).stdout
