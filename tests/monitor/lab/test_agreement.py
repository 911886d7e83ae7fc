import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers.files import read_study
from drivers.sources.simulator import simulate_batch
from models.evaluation.drift import ALLOWANCE, LIMIT, Pair, assess
from models.inference.predict import read_table
from monitor.journal import queries
from monitor.model_file import load_model
from tests.plant import Service


@pytest.fixture(scope="module")
def target(model):
    return load_model(model).targets[0]


def batches(target, *errors, trusted=True):
    """A batch for each list of errors, which are in standard errors of a prediction of 5."""
    deviation = target.interval.reach(5.0) / 1.96
    return {
        f"B{number}": [Pair(str(row), row, 5 - error * deviation, 5.0, trusted) for row, error in enumerate(found)]
        for number, found in enumerate(errors, 1)
    }


def pairs_of(model, table):
    readings, values = read_table(model, table), table.references["salviol_b"]
    return {
        name: [Pair("", table.time_min[at], values[at], readings[at].product.value, readings[at].valid) for at in rows]
        for name, rows in table.batch_rows().items()
    }


def ever_biased(assessment):
    return any(max(stretch.high, stretch.low) >= LIMIT for stretch in assessment.stretches)


def test_two_batches_are_never_enough_however_many_samples_they_have(target):
    assessment = assess(target, batches(target, [50] * 200, [50] * 200))
    assert not assessment.biased
    assert "too few" in assessment.text


@pytest.mark.parametrize(("error", "word"), [(3, "high"), (-3, "low")])
def test_three_batches_off_in_one_direction_are_a_bias(target, error, word):
    assessment = assess(target, batches(target, [0, 0], *[[error] * 3] * 3))
    assert assessment.biased
    assert f"has read {word} since batch B2" in assessment.text


def test_batches_that_are_off_in_turn_are_scatter_and_not_bias(target):
    assert not ever_biased(assess(target, batches(target, *[[3, 3], [-3, -3]] * 20)))


def test_the_verdict_clears_soon_after_a_repair_however_long_the_bias_lasted(target):
    assert not assess(target, batches(target, *[[9, 9]] * 100, *[[0, 0]] * 3)).biased


@given(st.lists(st.lists(st.floats(-1, 3), min_size=1, max_size=4), min_size=3, max_size=8), st.data())
def test_one_mistyped_value_never_raises_the_alarm(target, errors, data):
    batch = data.draw(st.integers(0, len(errors) - 1))
    slipped = [[*found, data.draw(st.floats(-1e6, 1e6))] if at == batch else found for at, found in enumerate(errors)]
    if assess(target, batches(target, *slipped)).biased:
        plain = [stretch.score for stretch in assess(target, batches(target, *errors)).stretches]
        assert max(sum(plain[first:]) - ALLOWANCE * len(plain[first:]) for first in range(len(plain))) >= LIMIT - 1e-9


def test_a_slip_does_not_tip_evidence_that_was_nearly_enough(target):
    assert not assess(target, batches(target, [2.5, 2.5], [2.5, 2.5], [900])).biased


def test_bubbles_are_left_out_but_a_model_that_distrusts_everything_is_judged_all_the_same(target):
    bubbles = batches(target, *[[90, 90]] * 9, trusted=False)
    sound = batches(target, *[[0, 0, 0]] * 9)
    assert not assess(target, {name: bubbles[name] + sound[name] for name in sound}).biased
    assert assess(target, bubbles).biased


def test_healthy_simulated_batches_stay_quiet(model, target):
    loaded, found = load_model(model), {}
    for seed in range(500, 560):
        found |= pairs_of(loaded, simulate_batch(seed))
    assert not ever_biased(assess(target, found))
    assert not ever_biased(assess(target, {name: pairs[12:21:4] for name, pairs in found.items()}))


def test_healthy_batches_of_another_plant_stay_quiet(shared, trained):
    folder = shared / "data/column"
    loaded = load_model(trained(folder / "three_batches_spectra.csv", "--labels", folder / "three_batches_hplc.csv"))
    table = read_study([folder / "spectra.csv"], folder / "hplc.csv", ["salviol_b"]).results
    unseen = {name: pairs for name, pairs in pairs_of(loaded, table).items() if name not in loaded.batches}
    assert len(unseen) == 21
    assert not ever_biased(assess(loaded.targets[0], unseen))


def test_a_drifting_simulator_is_caught_and_charted(service, elucut, simulated, browser, tmp_path):
    plant = service(
        source={"driver": "simulator", "speed": 1e9, "interval_s": 300, "batches": 8, "drift_per_batch": 0.04}
    )
    plant.start().finish()
    elucut("simulate", "-o", tmp_path / "lab", "--seed", 101, "--batches", 8)
    imported = elucut("batch", "import", tmp_path / "lab/hplc.csv", "--config", plant.config).stdout
    assert "needs retraining: salviol_b has read low" in imported
    said = elucut("batch", "agreement", "--config", plant.config, "-o", tmp_path / "agreement.html").stdout
    assert said.splitlines()[-1] == imported.splitlines()[-1]
    page = browser.open(tmp_path / "agreement.html")
    assert page.inner_text(".verdict h2") == "The model needs retraining"
    assert page.locator(".js-plotly-plot").count() == 6


def test_a_corrected_table_lifts_the_verdict(deciding, model):
    hplc = {f"<i>{seed}": deciding.record(f"<i>{seed}", seed, interval_s=600) for seed in (101, 102, 103, 104)}
    for factor, biased in (2, True), (1, False):
        for name, values in hplc.items():
            deciding.label(name, {minute: factor * value for minute, value in values.items()})
        assert deciding.ask(queries.agreement, load_model(model).digest).biased == biased
    deciding.run("batch", "agreement", "-o", "agreement.html")
    assert "<i>101" not in (deciding.folder / "agreement.html").read_text()


def test_the_real_bias_of_one_long_fermentation_is_caught(shared, trained, elucut, tmp_path, cleanup):
    folder = shared / "data/fermentation"
    model = trained(folder / "train.csv", "--target", "glucose")
    source = {"driver": "replay", "path": folder / "online.csv", "speed": 1e9}
    plant = Service(tmp_path, mode="record", model=model, source=source)
    cleanup.callback(plant.kill)
    plant.start().finish()
    said = elucut("batch", "import", folder / "hplc.csv", "--config", plant.config).stdout
    assert "needs retraining: glucose has read" in said
