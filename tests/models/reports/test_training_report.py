import json
import re
from dataclasses import replace

import numpy as np
import pytest

from drivers.sources.simulator import simulate_batch
from models.cut import CutRules
from models.numerals import number
from models.reports.training import training_report
from models.spectrum import SpectraTable, Study
from models.training.options import Method, Options
from models.training.train import train

RULES = CutRules(start=1, stop=1)
QUICK = Options(compare_paper=False)
MARKUP = '</script><img src=x onerror=alert(1)><a href="x">&amp;'


def simulated_table(names):
    batches = [simulate_batch(seed) for seed in range(len(names))]
    return SpectraTable(
        batches[0].axis[::4],
        np.vstack([batch.absorbance[:, ::4] for batch in batches]),
        batch=tuple(name for name, batch in zip(names, batches, strict=True) for _ in range(len(batch))),
        time_min=np.concatenate([batch.time_min for batch in batches]),
        references={
            name: np.concatenate([batch.references[name] for batch in batches]) for name in batches[0].references
        },
    )


def figures(report):
    found = re.findall(r'aria-label="([^"]*)"></div>\s*<script type="application/json">(.*?)</script>', report)
    return {title: json.loads(figure) for title, figure in reversed(found)}


def words(report):
    return report[report.index("<main>") : report.index("</main>")]


@pytest.fixture(scope="module")
def table():
    return simulated_table(["A", "B", "C", MARKUP])


@pytest.fixture(scope="module")
def training(table):
    return train(
        Study(table), Options(targets=("salviol_b", "total_solids"), test_batches=("C",), unit="g/L", rules=RULES)
    )


@pytest.fixture(scope="module")
def report(training):
    return training_report(training)


def test_the_report_draws_offline_keeps_names_as_text_and_fits_a_tablet_and_paper(browser, training, report):
    browser.page.set_viewport_size({"width": 1024, "height": 768})
    page = browser.show(report)
    assert page.inner_text("main > :first-child h2") == training.verdict.headline
    assert page.locator(".chart").count() == page.locator(".chart .cartesianlayer").count() > 15
    assert number(training.targets[0].validation.rmse) in page.inner_text(".tiles")
    assert page.locator(".equation").all_text_contents() == [target.equation for target in training.targets]
    assert "Batch C (test)" in page.inner_text("main")
    assert page.evaluate("[...document.querySelectorAll('nav a')].every(link => document.querySelector(link.hash))")

    assert MARKUP in page.locator(".legendtext").all_text_contents()
    assert page.locator("img, svg a").count() == 0

    overflowing = """[...document.querySelectorAll('figure, .table')].filter(box =>
        box.querySelector('svg, table').getBoundingClientRect().width > box.getBoundingClientRect().width + 1).length"""
    assert page.evaluate(overflowing) == 0
    page.emulate_media(media="print")
    assert page.evaluate(overflowing) == 0
    assert page.evaluate("document.body.getBoundingClientRect().width") <= (210 - 2 * 14) / 25.4 * 96  # A4


def test_predicted_against_hplc_shows_left_out_values_and_not_the_fit(training, table, report):
    drawn = next(trace for trace in figures(report)["Predicted against HPLC"]["data"] if trace["name"] == "B")
    product, rows = training.targets[0], table.batch_rows()["B"]
    assert drawn["x"] == pytest.approx(product.reference[rows], abs=1e-3)
    assert drawn["y"] == pytest.approx(product.left_out[rows], abs=1e-3)
    assert drawn["y"] != pytest.approx(product.fitted[rows], abs=1e-3)


def test_every_method_and_every_trial_of_the_papers_comparison_has_its_row(training, report):
    product = training.targets[0]
    choice = words(report).split('id="choice"')[1]
    assert len(product.methods) > 3
    assert all(f'<td class="words">{found.method}</td>' in choice for found in product.methods)
    assert choice.split("The comparison of Liu")[1].count("<tr") == 1 + len(product.paper_comparison) > 4


def test_levels_add_each_batchs_cuts_and_without_them_the_sweep_remains(training, table, report):
    pool = figures(report)["A"]["layout"]["shapes"][0]
    above = table.time_min[(np.array(table.batch) == "A") & (table.references["salviol_b"] > 1)]
    assert (pool["x0"], pool["x1"]) == pytest.approx((above[0], above[-1]), abs=8)
    assert "Stop error" in words(report)
    plain = training_report(replace(training, rules=None, cuts=()))
    assert "Stop error" not in words(plain)
    assert "Choosing the levels" in figures(plain)


def test_a_mistyped_value_is_named_and_ringed():
    table = simulated_table("ABC")
    row = int(table.references["salviol_b"].argmax())
    table.references["salviol_b"][row] *= 10
    report = training_report(train(Study(table), QUICK))
    assert table.row_name(row) in words(report).split('id="suspects"')[1].split("<h2")[0]
    rings = next(trace for trace in figures(report)["Predicted against HPLC"]["data"] if trace["name"] == "Suspect")
    assert max(rings["x"]) == pytest.approx(table.references["salviol_b"][row], abs=0.01)


def test_a_model_without_skill_is_marked_bad():
    table = simulated_table("ABC")
    np.random.default_rng(0).shuffle(table.references["salviol_b"])
    assert 'class="verdict bad"' in training_report(train(Study(table), QUICK))


def test_loose_samples_on_an_infrared_axis_get_no_elution_curve_and_no_nanometres(browser):
    table = simulated_table("AB")
    table = replace(table, axis=table.axis * 5, batch=None, time_min=None)
    report = training_report(train(Study(table), replace(QUICK, method=Method.AUTO, rules=RULES)))
    page = browser.show(report)
    assert page.locator(".verdict.caution").count() == 1
    assert page.locator("#elution").count() == 0
    assert "(nm)" not in page.text_content("main")
    assert "No batch could be cut" in page.inner_text("main")


def test_a_batch_diluted_wrongly_is_pointed_out_in_the_verdict():
    table = simulated_table("ABCD")
    table.absorbance[table.batch_rows()["C"]] *= 3
    report = training_report(train(Study(table), QUICK))
    assert "batch C. Its spectra read 3" in words(report).split("</section>")[0]
    assert sorted(figures(report)["Batches clustered"]["layout"]["xaxis"]["ticktext"]) == list("ABCD")
