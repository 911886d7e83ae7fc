"""`elucut replay` as its user runs it, on simulated batches."""

import csv
import json

import pytest
from pytest import approx

LEVELS = ("--start", 1, "--stop", 1)


@pytest.fixture(scope="module")
def plant(elucut, tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    elucut("simulate", "-o", folder, "--fault", "bubbles:70-71")
    targets = ("--target", "salviol_b", "--target", "total_solids")
    elucut("train", "spectra.csv", "--labels", "hplc.csv", *targets, "--unit", "g/L", "-o", "model.json", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def replay(elucut, plant):
    return lambda *words, code=0: elucut("replay", "model.json", *words, code=code, cwd=plant)


@pytest.fixture(scope="module")
def scored(replay):
    (result,) = json.loads(replay("online.csv", *LEVELS, "--labels", "online_truth.csv", "--json").stdout)
    return result


def rewritten(plant, name, change):
    header, *rows = (plant / "online.csv").read_text().splitlines()
    (plant / name).write_text("\n".join([header, *change(rows)]))
    return name


def test_json_gives_the_cuts_the_pool_and_their_score(scored):
    assert (scored["outcome"], scored["collected_min"]) == ("finished", [[scored["start_min"], scored["stop_min"]]])
    assert (scored["start_error_min"], scored["stop_error_min"]) == approx((0, 0), abs=3)
    assert scored["pool_purity"] == approx(scored["label_purity"], abs=0.1)
    assert 0.8 < scored["label_yield"] < 1
    assert scored["invalid_scans"] > 0
    assert scored["events"][-1]["kind"] == "finished"


def test_the_table_shows_the_same_and_leaves_out_what_is_unknown(replay, scored):
    text = replay("online.csv", *LEVELS).stdout
    assert text.splitlines()[2].split()[:4] == [
        scored["batch"],
        "finished",
        *(f"{cut:.1f}" for cut in scored["collected_min"][0]),
    ]
    assert "yield" not in text


def test_settings_come_from_a_file_and_the_options_override_its_levels(replay, plant, scored):
    (plant / "plant.toml").write_text('column = "c1"\n[cut]\nstart = 1.0\nstop = 2.0\ndelay_s = 300\nflow_l_min = 2\n')
    (result,) = json.loads(replay("online.csv", "--config", "plant.toml", "--stop", 1, "--json").stdout)
    assert result["collected_min"] == [approx([scored["start_min"] + 5, scored["stop_min"] + 5], abs=1)]
    assert result["pool_volume_l"] == approx(2 * result["pool_minutes"])


def test_rows_in_reverse_order_give_the_same_cuts(replay, plant, scored):
    (result,) = json.loads(replay(rewritten(plant, "reversed.csv", reversed), *LEVELS, "--json").stdout)
    assert result["events"] == scored["events"]


def test_a_column_of_results_beside_the_spectra_scores_the_cuts(replay, plant, scored):
    truth = [row["salviol_b"] for row in csv.DictReader((plant / "online_truth.csv").read_text().splitlines())]
    lines = (plant / "online.csv").read_text().splitlines()
    (plant / "both.csv").write_text("\n".join(map(",".join, zip(["Salviol B (g/L)", *truth], lines, strict=True))))
    (result,) = json.loads(replay("both.csv", *LEVELS, "--json").stdout)
    assert result["label_yield"] == approx(scored["label_yield"])


def test_a_cut_that_never_came_is_null(replay, plant):
    (never,) = json.loads(replay("online.csv", "--start", 1000, "--stop", 1000, "--json").stdout)
    assert (never["start_min"], never["stop_min"], never["pool_purity"]) == (None, None, None)
    early = rewritten(plant, "early.csv", lambda rows: rows[:200])
    (unfinished,) = json.loads(replay(early, *LEVELS, "--json").stdout)
    assert (unfinished["outcome"], unfinished["stop_min"]) == ("never stopped", None)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--start", 1), "give --start and --stop"),
        (("--start", -1, "--stop", 1), "start is -1"),
        ((*LEVELS, "--report", "online.csv"), "would overwrite"),
        ((*LEVELS, "--labels", "hplc.csv"), "belongs to any spectrum"),
    ],
)
def test_bad_arguments_are_explained(replay, words, message):
    assert message in replay("online.csv", *words, code=2).stderr


def test_two_runs_under_one_batch_name_are_refused_rather_than_interleaved(replay, plant):
    twice = rewritten(plant, "twice.csv", lambda rows: rows + rows)
    assert "start over" in replay(twice, *LEVELS, code=2).stderr


def test_results_in_another_unit_than_the_models_are_refused(replay, plant):
    text = (plant / "online_truth.csv").read_text()
    (plant / "milligrams.csv").write_text(text.replace("salviol_b", "salviol_b (mg/L)", 1))
    assert "mg/L" in replay("online.csv", *LEVELS, "--labels", "milligrams.csv", code=2).stderr


def test_a_purity_rule_needs_a_model_of_total_solids(elucut, plant):
    elucut("train", "spectra.csv", "--labels", "hplc.csv", "--method", "paper", "-o", "plain.json", cwd=plant)
    (plant / "pure.toml").write_text("[cut]\nstart = 1.0\nstop = 1.0\nstart_purity = 0.5\n")
    refusal = elucut("replay", "plain.json", "online.csv", "--config", "pure.toml", code=2, cwd=plant)
    assert "--target total_solids" in refusal.stderr


def test_the_json_is_the_same_with_a_report_as_without(replay):
    words = "online.csv", *LEVELS, "--json"
    assert replay(*words, "--report", "beside.html").stdout == replay(*words).stdout


def test_the_report_draws_each_batch_and_the_choice_of_levels(replay, plant, browser):
    replay("spectra.csv", *LEVELS, "--labels", "hplc.csv", "--report", "replay.html")
    page = browser.open(plant / "replay.html")
    text = page.inner_text("main")
    assert "4 of 4 cut with nothing amiss" in text
    assert "trained on this batch" in text
    assert "Choosing the levels" in text
    assert page.locator(".js-plotly-plot").count() == 5
