from dataclasses import replace

import pytest

from drivers.files import read_study
from models.cut import CutRules
from models.errors import InputError
from models.evaluation.screening import Rulings
from models.spectrum import Study
from models.training.dataset import lay_out
from models.training.lesson import prepare
from models.training.options import Options
from models.training.outliers import batch_on_another_scale
from models.training.results import Grade
from tests.models.training.scenes import BOTH, PRODUCT, judged, quick

RULES = CutRules(1, 1)


def scaled(table, rows, spectra=1.0, results=1.0):
    absorbance, values = table.absorbance.copy(), table.references[PRODUCT].copy()
    absorbance[rows] *= spectra
    values[rows] *= results
    return Study(replace(table, absorbance=absorbance, references={**table.references, PRODUCT: values}))


def top_of(table, batch):
    rows = table.batch_rows()[batch]
    return rows[table.references[PRODUCT][rows].argmax()]


@pytest.mark.parametrize("factor", [2, 0.5])
@pytest.mark.parametrize("batch", ["S001", "S002", "S003"])
def test_a_batch_on_another_scale_is_named_with_its_factor(three, batch, factor):
    suspect = batch_on_another_scale(lay_out(scaled(three, three.batch_rows()[batch], spectra=factor), Options()))
    assert suspect.name == f"batch {batch}"
    assert float(suspect.reason.split()[3]) == pytest.approx(factor, rel=0.1)


def test_it_is_left_out_and_kept_only_on_the_users_word_and_neither_is_sound(three, unseen):
    given = scaled(three, three.batch_rows()["S002"], spectra=2)
    training = quick(given)
    assert (training.grade, training.model.batches) == (Grade.DOUBTFUL, ("S001", "S003"))
    assert "Left out: batch S002" in training.verdict.findings[0].text
    assert judged(training.model, unseen)[0] < 0.2
    assert quick(given, rulings=Rulings(keep=("s002",))).verdict.tone == "bad"


def test_a_sample_diluted_wrongly_leaves_every_fit(three, default, unseen):
    row = top_of(three, "S002")
    training = quick(scaled(three, row, spectra=2), targets=BOTH)
    assert [suspect.name for suspect in training.suspects] == [three.row_name(row)]
    assert "dilution" in training.suspects[0].reason
    assert [target.validation.rows for target in training.targets] == [len(three) - 1] * 2
    assert judged(training.model, unseen)[0] < 1.3 * judged(default.model, unseen)[0]


def test_a_typo_feeds_neither_the_cuts_nor_the_levels_and_is_no_odd_batch(three):
    row = top_of(three, "S003")
    training = quick(scaled(three, row, results=10), targets=BOTH, rules=RULES)
    assert [suspect.rows for suspect in training.suspects] == [(row,)]
    assert "decimal point" in training.suspects[0].reason
    assert all(0.7 < scored.label_purity < 1 for _, _, scored in training.cuts)


def test_the_user_may_drop_a_suspect_or_keep_it(three):
    row = top_of(three, "S003")
    given, name = scaled(three, row, results=3), three.row_name(row)
    dropped, kept = quick(given, rulings=Rulings(drop=(name,))), quick(given, rulings=Rulings(keep=(name,)))
    assert (dropped.grade, dropped.suspects, dropped.targets[0].validation.rows) == (Grade.SOUND, (), len(three) - 1)
    assert (kept.suspects, kept.targets[0].validation.rows) == ((), len(three))
    assert kept.grade != Grade.SOUND


@pytest.mark.parametrize(
    ("keep", "drop", "message"),
    [((), ("S9",), "no result or batch S9"), (("14",), (), "say which"), (("S001",), ("s001",), "both name")],
)
def test_a_ruling_that_is_unclear_is_refused(three, keep, drop, message):
    with pytest.raises(InputError, match=message):
        lay_out(Study(three), Options(rulings=Rulings(keep, drop)))


def test_each_fold_screens_without_the_rows_that_it_leaves_out(three):
    row = top_of(three, "S001")
    dataset = lay_out(scaled(three, row, results=10), Options())
    assert [list(prepare(dataset, out, Options()).suspects) for out in dataset.folds] == [[], [row], [row]]


def test_a_typo_in_a_test_batch_is_named_and_a_test_batch_that_fails_spoils_the_verdict(batches):
    four = batches(1, 2, 3, 4)
    row = top_of(four, "S004")
    typo = quick(scaled(four, row, results=10), test_batches=("S004",))
    assert ([suspect.rows for suspect in typo.suspects], typo.grade) == ([(row,)], Grade.DOUBTFUL)
    assert typo.targets[0].test.rmse < 0.3
    failing = quick(scaled(four, four.batch_rows()["S004"], spectra=0.5), test_batches=("S004",))
    assert failing.grade == Grade.POOR
    assert "times the results" in str(failing.verdict)


def test_a_level_within_the_models_error_is_not_sound(three):
    training = quick(Study(three), rules=CutRules(0.05, 0.05))
    assert training.grade == Grade.POOR
    assert "At the cut level 0.05" in str(training.verdict)


def test_a_season_that_the_model_fails_on_is_poor(shared):
    given = read_study([shared / "data/reservoir/spectra.csv"], None, ["TFe_mgL"])
    later = tuple(day for day in given.results.batch_rows() if day.startswith("2021"))
    training = quick(given, targets=("TFe_mgL",), test_batches=later)
    assert training.targets[0].test.r2 < 0
    assert training.grade == Grade.POOR


def test_swapped_columns_of_product_and_solids_are_poor(three):
    swapped = dict(zip(BOTH, reversed(three.references.values()), strict=True))
    assert (
        "exceeds total_solids"
        in quick(Study(replace(three, references=swapped)), targets=BOTH).verdict.findings[0].text
    )


def test_a_large_error_names_where_to_look(three):
    rows = three.batch_rows()["S002"]
    training = quick(scaled(three, rows, spectra=1.5), rulings=Rulings(keep=("batch S002",)))
    assert "The worst batch is S002, which reads 1." in str(training.verdict)
