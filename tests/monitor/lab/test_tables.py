import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from drivers.files import read_spectra
from drivers.sources.simulator import simulate_batch
from monitor.model_file import load_model


@pytest.fixture
def labelled(journal):
    for seed in 1, 2, 3:
        journal.label(f"B{seed}", journal.record(f"B{seed}", seed, interval_s=300))
    journal.record("unlabelled", 4, interval_s=300)
    return journal


def train(journal, *words):
    journal.run("train", *words, "-o", "model.json")
    return load_model(journal.folder / "model.json")


def test_an_export_holds_every_scan_and_the_current_results(journal):
    tables = {name: simulate_batch(seed, 120) for name, seed in (("=B1", 1), ("B2", 2))}
    for name, table in tables.items():
        journal.record(name, table=table, marks={60: f"{name}-a"}, dark_min=[10])
    journal.take("sample,salviol_b (g/L)\nB2-a,30\n")
    journal.take("sample,salviol_b (g/L)\nB2-a,3\n")
    journal.run("batch", "export", "-o", "all.csv")
    back = read_spectra([journal.folder / "all.csv"], targets=["salviol_b"])
    dark = back.time_min == 10
    assert np.isnan(back.absorbance[dark]).all()
    assert dark.sum() == 2
    expected = np.vstack([table.absorbance for table in tables.values()])
    np.testing.assert_allclose(back.absorbance[~dark], expected[~dark], atol=1e-6)
    (row,) = np.flatnonzero(np.isfinite(back.references["salviol_b"]))
    assert (back.batch[row], back.sample[row], back.time_min[row]) == ("B2", "B2-a", 60)
    assert (back.references["salviol_b"][row], back.units) == (3, {"salviol_b": "g/L"})
    assert "\n=" not in (journal.folder / "all.csv").read_text()
    results = journal.run("batch", "export", "--rows", "results").stdout
    assert results == "batch,sample,time_min,salviol_b (g/L)\nB2,B2-a,60,3\n"


def test_the_journal_and_its_export_give_the_same_cuts_as_the_service(deciding, model):
    deciding.label("B1", deciding.record("B1", dark_min=[20], interval_s=30))
    deciding.run("batch", "export", "B1", "-o", "B1.csv")
    (live,) = json.loads(deciding.run("batch", "list", "--json").stdout)
    for spectra in "B1.csv", "state":
        (replayed,) = json.loads(deciding.run("replay", model, spectra, "--config", "elucut.toml", "--json").stdout)
        for key in "start_min", "stop_min", "invalid_scans":
            assert replayed[key] == pytest.approx(live[key], abs=0.01)
        assert replayed["label_yield"] > 0.9
        predicted = list(csv.DictReader(deciding.run("predict", model, spectra).stdout.splitlines()))
        assert len(predicted) == live["scans"]
        assert [row["time_min"] for row in predicted if row["valid"] == "false"] == ["20"]


def test_the_journal_trains_the_same_model_by_any_of_its_names_and_through_an_export(labelled):
    labelled.run("batch", "export", "-o", "all.csv")
    direct = train(labelled, "elucut.toml")
    assert direct.batches == ("B1", "B2", "B3")
    assert (str(direct.optics), direct.targets[0].unit) == ("in-line, 0.05 mm path, neat", "g/L")
    for spectra in "state", "state/journal.sqlite", "all.csv":
        rmse = train(labelled, spectra).targets[0].validation.rmse
        assert rmse == pytest.approx(direct.targets[0].validation.rmse, rel=1e-3)


def test_training_takes_chosen_or_recent_batches_alone_or_with_files(labelled, simulated):
    assert train(labelled, "state", "--last", 2).batches == ("B2", "B3")
    files = simulated / "spectra.csv", "--labels", simulated / "hplc.csv"
    assert train(labelled, "state", *files, "--batch", "B1").batches == ("B1", "S001", "S002", "S003", "S004")


def test_spoilt_scans_never_become_training_rows(journal):
    hplc = journal.record("B1", interval_s=300, dark_min=[60, 65], faults=["frozen:80-90", "dead:100-101"])
    journal.label("B1", hplc)
    rows = csv.DictReader(journal.run("batch", "export", "--rows", "labelled").stdout.splitlines())
    assert set(hplc) - {float(row["time_min"]) for row in rows} == {60, 65, 80, 85, 100}
    assert train(journal, "state").provenance.rows == len(hplc) - 5


def test_batches_on_another_axis_are_put_on_one(labelled):
    table = simulate_batch(5)
    shifted = replace(table, axis=table.axis[40:] + 0.01, absorbance=table.absorbance[:, 40:])
    labelled.label("B5", labelled.record("B5", table=shifted))
    model = train(labelled, "state")
    assert model.batches[-1] == "B5"
    assert model.targets[0].validation.r2 > 0.98
    rows = list(csv.reader(labelled.run("batch", "export").stdout.splitlines()))
    assert {len(row) for row in rows} == {len(rows[0])}


def test_set_ups_and_units_are_never_mixed(labelled):
    stated = "--sampling", "at-line", "--path-mm", 10
    assert "in-line, 0.05 mm" in labelled.refusal("train", "state", *stated, "-o", "model.json")
    labelled.label("B3", {60: 2000}, unit="mg/L")
    assert "mg/L" in labelled.refusal("train", "state", "-o", "model.json")
    labelled.service.configure(optics={"sampling": "in-line", "path_mm": 0.1})
    labelled.label("B5", labelled.record("B5", 5, interval_s=300))
    for words in ("train", "state", "-o", "model.json"), ("batch", "export", "-o", "all.csv"):
        assert "batch B5 was recorded in-line, 0.1 mm" in labelled.refusal(*words)
    assert not list(labelled.folder.glob("*all.csv*"))
    assert train(labelled, "state", "--last", 1).optics.path_mm == 0.1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train state --batch unlabelled -o m.json", "batch import"),
        ("train state --batch b2 -o m.json", "no batch b2"),
        ("train state --target ethanol -o m.json", "ethanol"),
        ("train state --labels hplc.csv -o m.json", "batch import hplc.csv"),
        ("train hplc.csv --last 2 -o m.json", "only files"),
        ("train state elucut.toml -o m.json", "give one"),
        ("train elucut.toml -o state/journal.sqlite", "overwrite"),
        ("batch export -o state/journal.sqlite", "overwrite"),
        ("batch agreement", "no current model"),
    ],
)
def test_a_slip_is_explained_and_harms_nothing(journal, words, message):
    journal.label("B2", journal.record("B2", interval_s=600))
    journal.record("unlabelled", interval_s=1800)
    head = journal.head
    assert message in journal.refusal(*words.split())
    assert journal.head == head
