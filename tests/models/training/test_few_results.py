import gzip
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers.files import read_study
from models.cut import CutRules
from models.errors import InputError
from models.evaluation.profile import share_of_scans
from models.inference.axis_shift import allowed_shift_nm
from models.inference.predict import read_table
from models.reading import Stage
from models.rows import stacked
from models.spectrum import Study
from models.training.dataset import lay_out
from models.training.lesson import prepare
from models.training.methods.gaussian_process import fit_process
from models.training.metrics import rms
from models.training.options import Options
from models.training.results import Grade
from tests.models.training.scenes import (
    BOTH,
    PRODUCT,
    few_results,
    judged,
    new_runs,
    on_another_unit,
    quick,
    scans,
    study,
)

THREE = scans(1), scans(2), scans(3)


@pytest.fixture(scope="module")
def six():
    return quick(study(*THREE), targets=BOTH, rules=CutRules(1, 1, purity_low=0, purity_high=1))


def lesson_of(given, **options):
    dataset = lay_out(given, options := Options(**options))
    return prepare(dataset, np.zeros(len(dataset.batch), dtype=bool), options)


def test_the_scans_between_six_results_halve_the_error_and_keep_the_guard_from_blinding_itself(six):
    error, inside, invalid = judged(six.model, new_runs())
    assert error < 0.5 * judged(quick(Study(study(*THREE).results)).model, new_runs())[0]
    assert inside >= 0.9
    assert invalid <= 0.01
    assert six.grade == Grade.SOUND


def test_they_teach_the_course_and_each_left_out_batch_is_cut_on_its_scans(six):
    stages = [reading.mixture.stage for reading in read_table(six.model, scans(21))]
    assert {Stage.FRONT, Stage.TOP, Stage.TAIL} <= set(stages)
    for batch, (run, outcome, _) in zip(THREE, six.cuts, strict=True):
        above = batch.time_min[batch.references[PRODUCT] > 1]
        assert len(run.readings) == len(batch)
        assert (outcome.start_min, outcome.stop_min) == pytest.approx((above[0], above[-1]), abs=2.5)


def test_a_pools_purity_lies_in_its_interval(six):
    for batch in map(scans, range(21, 27)):
        pool = np.flatnonzero(batch.references[PRODUCT] > 1)
        readings = read_table(six.model, batch.take(pool))
        product, solids = (sum(one.estimates[name].value for one in readings) for name in BOTH)
        low, high = six.model.purity_interval(product / solids)
        assert low < batch.references[PRODUCT][pool].sum() / batch.references["total_solids"][pool].sum() < high
        assert high - low < 0.15


@pytest.mark.parametrize("how", [{"count": 6}, {"count": 4}, {"count": 6, "fractions": True}])
@pytest.mark.parametrize("faults", [(), ("wash:140-165", "breakthrough:0-25")])
def test_the_estimated_curve_is_near_the_truth_and_never_calls_the_feed_or_the_wash_empty(how, faults):
    batches = [scans(seed, *faults) for seed in (1, 2, 3)]
    lesson = lesson_of(study(*batches, **how))
    for number, batch in enumerate(batches):
        own = lesson.spectra.batch == number
        truth = np.interp(lesson.spectra.time_min[own], batch.time_min, batch.references[PRODUCT])
        assert lesson.references[own, 0] == pytest.approx(truth, abs=0.6)
    assert not lesson.suspects


def test_a_left_out_batchs_scans_and_results_play_no_part_in_its_model():
    def without_the_first(given):
        dataset = lay_out(given, Options())
        return prepare(dataset, dataset.folds[0], Options())

    spoilt = replace(scans(1, "foreign:20-50"), references={name: 3 * scans(1).references[name] for name in BOTH})
    usual, other = without_the_first(study(*THREE)), without_the_first(study(spoilt, *THREE[1:]))
    assert np.array_equal(usual.references, other.references)
    assert np.array_equal(usual.guard.shapes, other.guard.shapes)


@pytest.mark.parametrize("labelled", [True, False])
def test_bubbles_and_a_look_alike_among_the_scans_are_not_learnt_as_normal(labelled):
    odd = scans(4, "bubbles:20-35", "bubbles:100-110"), scans(5, "foreign:25-40")
    lesson = lesson_of(study(*THREE, *odd) if labelled else study(*THREE, unlabelled=odd))
    for batch, faulty in zip(odd, (np.r_[20:35, 100:110], np.r_[25:40]), strict=True):
        assert np.flatnonzero(lesson.guard.distances(batch.absorbance) > 1).tolist() == faulty.tolist()


def test_a_result_that_was_drawn_during_a_fault_is_named():
    at_min = few_results(scans(3)).time_min[2]
    lesson = lesson_of(study(scans(1), scans(2), scans(3, f"foreign:{at_min - 6:.0f}-{at_min + 6:.0f}")))
    assert list(lesson.suspects) == [14]
    assert "bad spectrum" in lesson.suspects[14]


@pytest.mark.parametrize("factor", [0.5, 2, 10])
def test_one_slip_among_eighteen_results_is_found(factor):
    given = study(*THREE)
    given.results.references[PRODUCT][8] *= factor
    assert list(lesson_of(given).suspects) == [8]


def test_the_advice_goes_to_the_flank_that_no_result_covers():
    given = study(*THREE, count=8)
    top_min = {batch.batch[0]: batch.time_min[batch.references[PRODUCT].argmax()] for batch in THREE}
    results = given.results
    rows = [row for row in range(len(results)) if row % 8 == 0 or results.time_min[row] > top_min[results.batch[row]]]
    training = quick(Study(results.take(rows), given.scans))
    assert [point.stage for point in training.model.sampling_points][:2] == [Stage.FRONT] * 2
    assert "In the next batch, sample the front at" in str(training.verdict)
    assert "More results a batch would help" in str(training.verdict)


def test_one_batch_with_six_results_gives_a_provisional_model():
    training = quick(study(scans(1)))
    assert training.model.provisional
    assert judged(training.model, new_runs())[0] < 0.4


def test_samples_in_no_order_get_no_curve():
    def shuffled(batch):
        return replace(batch, time_min=np.random.default_rng(0).permutation(batch.time_min))

    assert lesson_of(study(*map(shuffled, THREE))).curves == ()


@given(st.lists(st.floats(0, 100), min_size=2, max_size=30, unique=True), st.floats(0, 1), st.floats(0, 1))
def test_a_fractions_shares_average_a_straight_line_to_its_middle(times, one, other):
    times = np.sort(times)
    span = tuple(times[0] + np.ptp(times) * np.sort([one, other]))
    shares = share_of_scans(times, [span])
    assert shares.min() >= 0
    assert (shares.sum(), shares @ times) == pytest.approx((1, np.mean(span)), abs=1e-6)


@pytest.mark.parametrize(("labels", "most"), [("hplc_6", 0.13), ("fractions", 0.14), ("hplc_4", 0.16)])
def test_the_reference_batches_give_a_model_that_still_catches_the_faults_it_saw(shared, tmp_path, labels, most):
    column, paths = shared / "data/column", [tmp_path / f"B0{number}.csv" for number in (4, 5, 6)]
    for path in paths:
        path.write_bytes(gzip.decompress((column / f"inline/{path.name}.gz").read_bytes()))
    paths += [column / "online/B29.csv", column / "online/B30.csv"]
    lesson = lesson_of(read_study(paths, column / f"inline/{labels}.csv", [PRODUCT]))
    online = read_study([column / "online"], column / "online_truth.csv", [PRODUCT]).results
    faulty = np.array([line[-1] != "," for line in (column / "online_truth.csv").read_text().splitlines()[1:]])
    flagged, clean = lesson.guard.distances(online.absorbance) > 1, np.array(online.batch) < "B29"
    assert flagged[faulty].mean() >= 0.95
    assert flagged[clean].mean() <= 0.01
    fit = fit_process(lesson.calibration(online.axis, 0), Options())
    assert rms((fit.predictor.on(online.axis)(online.absorbance) - online.references[PRODUCT])[clean]) < most


def test_results_on_the_tail_alone_are_not_sound_however_well_they_agree():
    given = study(*THREE)
    training = quick(Study(given.results.take([row for row in range(18) if row % 6 > 2]), given.scans))
    assert training.grade != Grade.SOUND
    assert "part of the peak unknown" in str(training.verdict)


def test_a_batch_on_another_axis_is_named_and_without_results_left_out():
    moved = on_another_unit(scans(4), 2)
    unlabelled = quick(study(*THREE, unlabelled=[moved]))
    assert [suspect.name for suspect in unlabelled.suspects] == ["batch S004"]
    labelled = quick(study(*THREE, moved))
    assert "The axis of batch S004 is +" in str(labelled.verdict)
    assert max(allowed_shift_nm(one.model) for one in (labelled, unlabelled)) < 0.8


def test_some_of_a_batchs_scans_under_another_name_are_a_copy_and_no_test_batch():
    part = scans(1).take(np.arange(0, len(scans(1)), 2))
    copy = [replace(table, batch=("Z",) * len(table)) for table in (few_results(scans(1)), part)]
    usual = study(*THREE)
    given = Study(stacked([usual.results, copy[0]]), stacked([usual.scans, copy[1]]))
    assert lay_out(given, Options()).copies == {"Z": "S001"}
    with pytest.raises(InputError, match="Z has the very spectra of batch S001"):
        lay_out(given, Options(test_batches=("Z",)))


def test_pixels_that_saturate_only_between_the_results_are_left_out_and_the_top_is_kept():
    given = study(*THREE, count=4)
    highest = given.results.absorbance.max()
    saturated = replace(
        given.scans, absorbance=np.where(given.scans.absorbance > highest, np.inf, given.scans.absorbance)
    )
    dataset = lay_out(Study(given.results, saturated), Options())
    assert 0 < len(dataset.dropped_pixels) < 10
    assert len(dataset.scans.singles.batch) == len(saturated)


def test_a_pool_in_two_parts_is_the_mean_of_both_without_the_gap():
    assert share_of_scans(np.arange(11.0), [(0, 2), (4, 10)]) @ np.arange(11) == pytest.approx((2 * 1 + 6 * 7) / 8)
