import json

import numpy as np
import pytest

from drivers.sources.simulator import simulate_batch, simulate_truth
from monitor.journal import queries
from monitor.model_file import load_model
from tests.models.training.scenes import on_another_unit


def mean_over(seed, from_min, to_min, name="salviol_b"):
    truth = simulate_truth(seed, 60)[name]
    return np.interp(np.linspace(from_min, to_min, 200), range(len(truth)), truth).mean()


def pool_of(journal, name):
    return journal.ask(queries.find, name).summary.collected_min[0]


@pytest.mark.parametrize(
    "table",
    [
        "batch,from_min,to_min,salviol_b\nB1,60,90,4\n",
        "batch;Start time;End time;salviol_b\nB1;9:00;9:30;4\n",
        "开始时间,结束时间,丹酚酸B\n2031-03-01 09:00,2031-03-01 09:30,4\n",
    ],
)
def test_a_fraction_is_set_against_the_mean_reading_and_bubbles_do_not_count(deciding, table):
    deciding.record("B1", 101, faults=["bubbles:70-73"])
    deciding.take(table)
    (result,) = deciding.results("B1")
    assert (result.spans_min, result.trusted) == (((60, 90),), True)
    assert result.predicted == pytest.approx(mean_over(101, 60, 90), abs=0.2)
    assert "0 new" in deciding.take(table).stdout
    assert "60,90" in deciding.run("batch", "export", "--rows", "results").stdout


def test_a_fraction_past_the_scans_and_a_pool_that_never_was_are_refused(journal):
    journal.record("B1", interval_s=300)
    for row, cause in ("F,100,400,1", "do not cover"), ("pool,,,3", "no finished pool"):
        table = journal.table(f"sample,from_min,to_min,salviol_b\n{row}\n")
        assert cause in journal.refusal("batch", "import", table)


def test_pool_assays_alone_raise_the_retraining_alarm_and_adapt_answers_it(deciding):
    deciding.service.configure(cut={"start": 1.0, "stop": 1.0, "delay_s": 120})
    said = []
    for seed in range(101, 106):
        deciding.record(name := f"B{seed}", seed, interval_s=120, drift=0.2)
        start_min, stop_min = pool_of(deciding, name)
        said.append(
            deciding.take(
                f"batch,sample,salviol_b\n{name},Pool,{mean_over(seed, start_min - 2, stop_min - 2)}\n"
            ).stdout
        )
        assert deciding.results(name)[0].spans_min == ((start_min - 2, stop_min - 2),)
    assert ["needs retraining" in text for text in (said[0], said[-1])] == [False, True]
    assert deciding.run("adapt", "current", "state", "--last", 4, "-o", "new.json").stdout.startswith("Adapted")
    assert load_model(deciding.folder / "new.json").transfer.gain == pytest.approx(0.8, abs=0.03)
    found = json.loads(deciding.run("compare", "current", "new.json", "state", "--json").stdout)
    assert [batch["new"]["trained_on"] for batch in found["batches"]] == [False, True, True, True, True]
    assert found["better"] == "new"


def test_fractions_and_the_scans_between_train_a_model_from_the_journal(journal):
    rows = []
    for seed in 1, 2, 3:
        journal.record(f"B{seed}", seed, interval_s=120)
        rows += [
            f"B{seed},{minute},{minute + 20},{mean_over(seed, minute, minute + 20)}" for minute in range(50, 130, 20)
        ]
    journal.record("B4", 4, interval_s=120)
    journal.take("\n".join(["batch,from_min,to_min,salviol_b", *rows]))
    said = journal.run("train", "state", "-o", "model.json").stdout
    assert said.startswith("Sound")
    assert "The scans of 4 batches taught" in said
    assert load_model(journal.folder / "model.json").targets[0].validation.rmse < 0.2


@pytest.mark.parametrize(("factor", "tone"), [(1, "good"), (1.6, "bad")])
def test_a_batch_record_is_green_only_if_the_laboratory_agrees(deciding, factor, tone):
    hplc = deciding.record("B1", 101)
    deciding.label("B1", {minute: factor * hplc[minute] for minute in (65, 80, 100)})
    deciding.run("batch", "report", "-o", "record.html")
    assert f'class="verdict {tone}"' in (deciding.folder / "record.html").read_text()


def test_adapt_says_when_a_later_batch_needs_it_and_takes_one_without_results(deciding):
    hplc = deciding.record("B1", 101, interval_s=120)
    deciding.label("B1", {minute: hplc[minute] for minute in (70, 80, 100)})
    deciding.record("B2", table=on_another_unit(simulate_batch(102, 120), 2))
    done = deciding.run("adapt", "current", "state", "-o", "new.json")
    assert "3 samples of B1" in done.stderr
    assert "adapt with --batch B2" in done.stdout
    deciding.run("adapt", "current", "state", "--batch", "B2", "-o", "new.json")
    assert load_model(deciding.folder / "new.json").transfer.shift_nm == pytest.approx(2, abs=0.3)


def test_an_export_of_scans_says_where_the_fractions_are(journal):
    journal.record("B1", interval_s=300)
    journal.take("from_min,to_min,salviol_b\n60,90,4\n")
    assert "--rows results" in journal.run("batch", "export").stderr


def test_a_marked_sample_stays_a_moment_beside_the_times_of_its_chromatogram(journal):
    journal.record("B1", marks={60: "G1"}, interval_s=300)
    done = journal.take("sample,Start (min),End (min),salviol_b\nG1,11,12,1\nG22,11,12,2\n")
    assert [(result.time_min, result.spans_min) for result in journal.results("B1")] == [(60, ())]
    assert "G22" in done.output
