import json

import pytest

from monitor.model_file import load_model


@pytest.fixture
def retrained(deciding):
    """Three batches on a worn dilutor, and a new model from the first two."""
    for name, seed in ("<b>W1", 101), ("W2", 102), ("W3", 103):
        deciding.label(name, deciding.record(name, seed, interval_s=150, drift=0.25))
    deciding.run("train", "state", "--test-batch", "W3", "-o", "new.json")
    return deciding


def compare(journal, *words):
    return json.loads(journal.run("compare", *words, "--json").stdout)


def test_only_batches_that_neither_model_saw_decide_which_is_better(retrained, model):
    found = compare(retrained, load_model(model).digest, "new.json", "elucut.toml")
    assert found["better"] == "new"
    assert "the one batch that neither" in found["text"]
    assert [(batch["old"]["trained_on"], batch["new"]["trained_on"]) for batch in found["batches"]] == [
        (False, True),
        (False, True),
        (False, False),
    ]
    unseen = found["batches"][-1]
    assert unseen["old"]["bias"] < -0.2
    assert abs(unseen["new"]["stop_error_min"]) < abs(unseen["old"]["stop_error_min"])
    assert compare(retrained, "new.json", "current", "state")["better"] == "old"
    flattered = compare(retrained, "current", "new.json", "state", "--batch", "W2")
    assert flattered["better"] is None
    assert "--test-batch" in flattered["text"]


def test_the_terminal_and_the_report_mark_the_batches_trained_on(retrained, browser):
    said = retrained.run("compare", "current", "new.json", "elucut.toml", "--report", "comparison.html").stdout
    assert [line.split()[:2] for line in said.splitlines() if line.startswith("W")] == [
        ["W2", "old"],
        ["W2", "new*"],
        ["W3", "old"],
        ["W3", "new"],
    ]
    page = browser.open(retrained.folder / "comparison.html")
    assert page.inner_text(".verdict h2") == "The new model is better"
    assert page.get_by_role("heading", name="Batch <b>W1").count() == 1
    assert page.locator(".js-plotly-plot").count() == 7


def test_files_give_the_cuts_that_replay_gives(journal, model, simulated):
    words = simulated / "online.csv", "--start", 1, "--stop", 1
    (replayed,) = json.loads(journal.run("replay", model, *words, "--json").stdout)
    found = compare(journal, model, simulated / "model.json", *words, "--report", "comparison.html")
    old = found["batches"][0]["old"]
    assert (old["start_min"], old["stop_min"], old["rmse"]) == (replayed["start_min"], replayed["stop_min"], None)
    assert found["better"] is None
    labelled = compare(journal, model, model, *words, "--labels", simulated / "online_truth.csv")
    assert "about as close" in labelled["text"]


def test_models_of_other_products_or_units_are_not_compared(journal, model, simulated, trained):
    data = simulated / "spectra.csv", "--labels", simulated / "hplc.csv"
    for options, message in (("--target", "total_solids"), "one product"), (("--unit", "mg/L"), "mg/L"):
        other = trained(*data, *options)
        assert message in journal.refusal("compare", model, other, simulated / "online.csv")


def test_results_in_another_unit_are_not_compared_with(journal, model, simulated):
    labels = journal.table("time_min,salviol_b (mg/L)\n60,2000\n80,6500\n")
    assert "mg/L" in journal.refusal("compare", model, model, simulated / "online.csv", "--labels", labels)
