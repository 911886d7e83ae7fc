import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import savgol_filter

from models.errors import InputError
from models.inference.model import dump_model
from models.inference.predict import read_table
from models.spectrum import SpectraTable, Study
from models.training.metrics import rms
from models.training.options import Method, Options
from models.training.results import Grade
from models.training.train import train

PRODUCT = "salviol_b"
BOTH = (PRODUCT, "total_solids")


def quick(table, **options):
    return train(Study(table), Options(compare_paper=False, **options))


def predicted(model, table, target=PRODUCT):
    return np.array([reading.estimates[target].value for reading in read_table(model, table)])


def error(training, table):
    return rms(predicted(training.model, table) - table.references[PRODUCT])


def coverage(training, table):
    pairs = zip(read_table(training.model, table), table.references[PRODUCT], strict=True)
    return np.mean([reading.product.low <= value <= reading.product.high for reading, value in pairs])


def remarks(training):
    return [finding.text for finding in training.verdict.findings]


def relabelled(table, values):
    return replace(table, references={**table.references, PRODUCT: values})


def test_the_reported_error_is_close_to_that_on_new_batches(default, auto, unseen):
    for training in default, auto:
        assert training.grade == Grade.SOUND
        assert 0.6 < training.targets[0].validation.rmse / error(training, unseen) < 1.7


def test_intervals_cover_new_batches_and_are_narrower_at_the_cut_than_at_the_peak(default, auto, unseen):
    for training in default, auto:
        interval = training.model.targets[0].interval
        assert 0.9 <= coverage(training, unseen) <= 0.99
        assert interval.reach(1.0) < 0.8 * interval.reach(6.0)


def test_the_printed_equation_worked_by_hand_gives_the_models_value(default, unseen):
    text = default.targets[0].equation
    smoothed = savgol_filter(unseen.absorbance, int(re.search(r"over (\d+) pixels", text)[1]), 2)
    by_hand = float(text.split()[2]) + sum(
        float(sign + number) * smoothed[:, np.abs(unseen.axis - float(position)).argmin()]
        for sign, number, position in re.findall(r"([+-]) (\S+) A\((\S+?)\)", text)
    )
    assert by_hand == pytest.approx(predicted(default.model, unseen), abs=1e-3)


def test_the_default_run_tries_every_method_and_the_papers_variants(default):
    product = default.targets[0]
    assert [result.method for result in product.methods] == list(Method)
    assert len({(trial.window, trial.span, trial.stopping) for trial in product.paper_comparison}) == 12
    assert rms(product.left_out - product.reference) == pytest.approx(product.validation.rmse)


def test_a_clearly_better_method_is_recommended(three):
    said = remarks(quick(three, method="paper"))
    assert any(re.match(r"--method \w+ would do clearly better", remark) for remark in said)


def test_a_batchs_own_results_play_no_part_in_its_left_out_values(three, default):
    first = np.array(three.batch) == three.batch[0]
    changed = quick(relabelled(three, three.references[PRODUCT] * np.where(first, 1.05, 1)))
    assert changed.targets[0].left_out[first] == pytest.approx(default.targets[0].left_out[first])
    assert changed.targets[0].left_out[~first] != pytest.approx(default.targets[0].left_out[~first])


def test_a_test_batch_leaves_no_trace_in_the_model(batches, default):
    four = batches(1, 2, 3, 4)
    training = quick(four, test_batches=(four.batch[-1],))
    assert predicted(training.model, four) == pytest.approx(predicted(default.model, four))
    assert training.model.targets[0].interval == default.model.targets[0].interval
    assert training.model.provenance.data_digest == default.model.provenance.data_digest
    assert training.targets[0].test.rmse == pytest.approx(error(default, batches(4)))


def test_the_same_input_gives_the_same_model(three, auto):
    assert dump_model(quick(three, targets=BOTH, method="auto").model) == dump_model(auto.model)


def test_shuffled_results_show_no_skill_with_any_method(three):
    training = quick(relabelled(three, np.random.default_rng(0).permutation(three.references[PRODUCT])))
    assert training.grade == Grade.NO_SKILL
    assert "no skill" in training.model.unfit_to_cut
    assert all(result.left_out.r2 < 0.1 for result in training.targets[0].methods)


@pytest.mark.parametrize(("seeds", "named"), [((1,), True), ((1, 2), True), ((1, 2), False)])
def test_fewer_than_three_batches_give_a_provisional_model_that_works(batches, unseen, seeds, named):
    table = batches(*seeds)
    training = quick(table if named else replace(table, batch=None))
    assert training.model.provisional
    assert training.model.unfit_to_cut is None
    assert error(training, unseen) < 0.25
    assert coverage(training, unseen) >= 0.9


def test_a_batch_given_again_under_another_name_cannot_vouch_for_itself(batches):
    two = batches(1, 2)
    again = two.batch_rows()[two.batch[0]]
    training = quick(replace(two.take(np.r_[: len(two), again]), batch=two.batch + ("copy",) * len(again)))
    assert dump_model(training.model) == dump_model(quick(two).model)
    assert f"Batches left out as copies: copy (of {two.batch[0]})." in remarks(training)


def test_bad_rows_are_named_and_do_no_harm(three, auto, unseen):
    values, absorbance = three.references[PRODUCT].copy(), three.absorbance.copy()
    top, front = values.argmax(), 85 + np.diff(values[85:]).argmax()
    values[top] *= 10
    values[[front, front + 1]] = values[[front + 1, front]]
    absorbance[5] += 0.3
    absorbance[45, 60] = 20
    absorbance[70, 100:] = np.nan
    training = quick(replace(relabelled(three, values), absorbance=absorbance), method="auto")
    assert {suspect.name for suspect in training.suspects} == set(
        map(three.row_name, (top, front, front + 1, 5, 45, 70))
    )
    assert error(training, unseen) < 1.2 * error(auto, unseen)
    assert training.grade == Grade.DOUBTFUL
    assert auto.suspects == ()


def test_a_slipped_decimal_point_is_found_among_a_dozen_rows(three, unseen):
    few = three.take(np.arange(0, len(three), 9))
    top = few.references[PRODUCT].argsort()[-2]
    training = quick(relabelled(few, few.references[PRODUCT] * np.where(np.arange(len(few)) == top, 10, 1)))
    assert [suspect.rows for suspect in training.suspects] == [(top,)]
    assert error(training, unseen) < 0.3


def test_pixels_that_often_saturate_are_left_out_and_reported(three):
    training = quick(
        replace(three, absorbance=np.where((three.absorbance > 0.8) & (three.axis < 215), np.inf, three.absorbance))
    )
    assert training.model.axis[0] > three.axis[0]
    assert training.suspects == ()
    assert any(remark.startswith("Pixels left out") for remark in remarks(training))


def test_a_range_narrows_what_a_scan_must_cover(three):
    axis = quick(three, axis_range=(245, 450)).model.axis
    assert (axis[0], axis[-1]) == pytest.approx((246, 449), abs=1.5)


def test_two_targets_give_each_pools_purity(auto, unseen):
    product, solids = (predicted(auto.model, unseen, name) for name in BOTH)
    for rows in unseen.batch_rows().values():
        pool = rows[unseen.references[PRODUCT][rows] > 1]
        true = unseen.references[PRODUCT][pool].sum() / unseen.references["total_solids"][pool].sum()
        assert product[pool].sum() / solids[pool].sum() == pytest.approx(true, abs=0.04)
    result = auto.targets[1]
    assert rms(result.left_out - result.reference) == pytest.approx(result.validation.rmse)


def test_a_second_target_may_lack_a_whole_batch(three):
    solids = np.where(np.array(three.batch) == three.batch[0], np.nan, three.references["total_solids"])
    training = quick(
        replace(three, references={**three.references, "total_solids": solids}), targets=(PRODUCT, "total_solids")
    )
    assert [target.validation.rows for target in training.model.targets] == [len(three), np.isfinite(solids).sum()]
    assert not training.model.provisional


@pytest.mark.parametrize("method", Method)
def test_a_textbook_table_of_ten_rows_and_six_variables_trains(method):
    x = np.random.default_rng(3).random((10, 2)) @ np.random.default_rng(4).random((2, 6))
    table = SpectraTable(np.arange(1.0, 7), x, references={"c": x[:, 0] - x[:, 3]})
    assert quick(table, targets=("c",), method=method).targets[0].validation.r2 > 0.95


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table, {"test_batches": ("S9",)}, "S9 is not among the labelled batches"),
        (lambda table: table, {"axis_range": (900, 950)}, "holds none of the axis"),
        (lambda table: table, {"targets": ("iron",)}, "no values of 'iron'"),
        (lambda table: table, {"targets": (PRODUCT, PRODUCT)}, "name each --target once"),
        (lambda table: table, {"method": "magic"}, "no method 'magic'"),
        (lambda table: table, {"p_enter": 5}, "between 0 and 1"),
        (lambda table: table.take(np.arange(5)), {}, "only 5 training spectra"),
        (lambda table: relabelled(table, np.ones(len(table))), {}, "is 1 in every training row"),
        (lambda table: replace(table, absorbance=table.absorbance * np.nan), {}, "no wavelength has a number"),
        (lambda table: replace(table, batch=("A",) * len(table)), {"test_batches": ("A",)}, "holds out every batch"),
    ],
)
def test_what_cannot_be_trained_on_is_refused_with_the_cause(three, change, options, message):
    with pytest.raises(InputError, match=message):
        quick(change(three), **options)
