import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.reading import Estimate, Reading
from models.reports import charts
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
