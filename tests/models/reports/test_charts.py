import json
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from models.reading import Estimate, Reading
from models.reports import charts, labels
from models.reports.document import render
from models.reports.elution import elution_chart
from models.spectrum import Fault


def reading(value, fault=None):
    return Reading({"salviol_b": Estimate(value, value - 0.1, value + 0.1)}, fault, "a bubble" if fault else "")


def trace(figure, name):
    return next(found for found in figure["data"] if found["name"] == name)


@given(st.integers(0, 2**32 - 1), st.integers(1, 30_000))
def test_thinning_keeps_the_peak_the_trough_the_ends_and_a_gap(seed, count):
    values = np.random.default_rng(seed).normal(size=count + 1)
    values[seed % count] = np.nan
    rows = charts.thinned(values)
    assert len(rows) <= charts.MOST_POINTS + 2
    assert {0, count, np.nanargmax(values), np.nanargmin(values), seed % count} <= set(rows)
    assert (np.diff(rows) > 0).all()


@given(st.lists(st.floats(), max_size=20))
def test_any_numbers_make_strict_json(values):
    figure = charts.figure([charts.line(np.arange(len(values)), values), charts.points(values, values)])
    drawn = json.loads(json.dumps(figure, allow_nan=False))["data"][0]["y"]
    assert [value is not None for value in drawn] == list(np.isfinite(values))


@pytest.mark.parametrize("values", [1e-9 * np.arange(1, 9), 1.7e9 + np.arange(8), 1e12 * np.arange(8)])
def test_rounding_is_invisible_on_any_scale(values):
    drawn = charts.figure([charts.points(values, values)])["data"][0]["y"]
    assert np.abs(drawn - values).max() <= 1e-4 * np.ptp(values)


def test_an_invalid_scan_breaks_the_curve_and_its_wild_number_is_not_drawn():
    readings = [reading(1), reading(2), reading(900, Fault.UNRECOGNISED), reading(3), reading(2)]
    figure = elution_chart(range(5), readings, y="")
    assert trace(figure, "Predicted")["y"] == [1, 2, None, 3, 2]
    assert trace(figure, "95 % interval")["x"] == [0, 1, 1, 0, None, 3, 4, 4, 3, None]
    assert trace(figure, "Invalid scan")["x"] == [2]
    assert trace(figure, "Invalid scan")["hovertext"] == ["a bubble"]


def test_one_invalid_scan_still_shows_beside_thousands():
    readings = [reading(1, Fault.DARK if row < 5000 or row == 12_345 else None) for row in range(15_000)]
    marked = trace(elution_chart(range(15_000), readings, y=""), "Invalid scan")["x"]
    assert len(marked) <= 300
    assert marked[-1] == 12_345


def test_a_first_sample_shows_as_a_point_and_an_open_pool_reaches_the_latest_scan():
    assert trace(elution_chart([5], [reading(2)], y=""), "")["y"] == [2]
    pool = elution_chart([9, 5], [reading(2), reading(1)], y="", pools=[(6, None)])["layout"]["shapes"][0]
    assert (pool["x0"], pool["x1"]) == (6, 9)


def test_a_sample_that_was_set_aside_looks_different_and_does_not_stretch_the_scale():
    samples = [(0, 1, "S1", True), (1, 900, "S2", False), (2, 1.5, "S3", False), (3, -50, "S4", False)]
    figure = elution_chart(range(3), [reading(1), reading(2), reading(1)], y="", samples=samples)
    used, aside = trace(figure, "Sample"), trace(figure, "Set aside")
    assert (used["y"], used["hovertext"], used["marker"]["symbol"]) == ([1], ["S1: 1.00"], "circle")
    assert (aside["x"], aside["y"]) == ([1, 2, 3], [2.1, 1.5, 0])
    assert aside["marker"]["symbol"] == ["triangle-up-open", "square-open", "triangle-down-open"]
    assert aside["hovertext"] == ["S2: 900", "S3: 1.50", "S4: −50.0"]


def test_a_first_sample_can_be_set_aside_without_a_value():
    aside = trace(elution_chart([], [], y="", samples=[(5, np.nan, "S1", False)]), "Set aside")
    assert (aside["y"], aside["hovertext"]) == ([0], ["S1: –"])


@pytest.mark.parametrize(("width", "count", "fewest_written"), [(390, 40, 4), (1280, 40, 12), (1280, 8, 9)])
def test_marks_overprint_neither_the_curve_nor_each_other(browser, width, count, fewest_written):
    times = np.linspace(0, 195, count)
    values = 8 * np.exp(-(((times - 90) / 25) ** 2))
    names = [f"丹参洗脱液_20250304_C1_{number:03}" for number in range(count)]
    figure = elution_chart(
        times,
        list(map(reading, values)),
        y="salviol_b (g/L)",
        levels=(1, 0.8),
        pools=[(55, 128)],
        samples=[(60, 500, "slip", False), *zip(times, values, names, [True] * count, strict=True)],
        marks=[(times[3], "forced"), *zip(times, names, strict=True)],
        height=300,
    )
    page = browser.show(render("layout.html"))
    page.set_viewport_size({"width": width, "height": 400})
    page.evaluate('document.body.outerHTML = \'<body style="padding: 32px"><div id="elution"></div></body>\'')
    page.evaluate("figure => drawChart(elution, figure)", figure)

    written = page.locator(".layer-below .shape-label-text").filter(visible=True)
    assert "forced" in written.all_text_contents()
    boxes = written.evaluate_all("labels => labels.map(label => label.getBoundingClientRect().toJSON())")
    chart, plot = (page.locator(part).first.bounding_box() for part in ("#elution", ".nsewdrag"))
    assert len(boxes) >= fewest_written
    assert plot["height"] > chart["height"] / 3
    for box in boxes:
        assert plot["x"] - 1 <= box["left"] < box["right"] <= plot["x"] + plot["width"] + 1
        assert chart["y"] <= box["top"] < box["bottom"] <= plot["y"]
    for one, other in combinations(boxes, 2):
        assert one["right"] <= other["left"] or other["right"] <= one["left"] or abs(one["top"] - other["top"]) > 11

    page.locator(".xy2 .point").last.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text(names[-1])
    page.locator(".scatterlayer .point").nth(count).hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text("slip: 500")

    page.evaluate("Plotly.relayout(elution, {'xaxis.range': [190, 200]})")
    assert {names[-1]} <= set(written.all_text_contents()) <= set(names[-2:])


@given(st.text(st.sampled_from("丹参_aW0 ")) | st.text(st.sampled_from("丹参_aW0 "), min_size=50))
def test_a_long_name_keeps_both_its_ends_on_one_line_and_all_of_itself_on_several(name):
    start, _, end = labels.shortened(name).partition("…")
    assert name.startswith(start) and name.endswith(end)
    assert labels.width(start + end) in range(min(labels.width(name), 44), labels.LONGEST_LABEL + 1)
    lines = labels.folded(name).split("\n")
    assert "".join(lines) == name
    assert max(map(labels.width, lines)) <= labels.LONGEST_LINE
