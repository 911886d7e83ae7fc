import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from models.errors import InputError
from models.training.selection import Direction, stepwise


@pytest.fixture
def hald(shared):
    table = np.loadtxt(shared / "data/reference/hald.csv", delimiter=",", skiprows=1)
    return table[:, 2:], table[:, 1]


def moves(path):
    return [f"{'+' if step.added else '-'}x{step.column + 1}" for step in path.steps]


def test_hald_matches_octave(hald):
    path = stepwise(*hald)
    assert moves(path) == ["+x4", "+x1"]
    assert path.coefficients[-1] == pytest.approx([1.4400, 0, 0, -0.6140], abs=5e-5)
    assert path.standard_errors == pytest.approx([0.1384, 0, 0, 0.0486], abs=5e-5)
    assert path.intercepts[-1] == pytest.approx(103.0974, abs=5e-5)
    assert path.degrees_of_freedom == 10
    assert np.sqrt(path.sse[-1] / 10) == pytest.approx(2.7343, abs=5e-5)
    assert path.p_values()[1:3] == pytest.approx([0.0517, 0.0697], abs=5e-5)


def test_hald_matches_matlab_step_by_step(hald):
    path = stepwise(*hald, p_enter=0.06)
    assert moves(path) == ["+x4", "+x1", "+x2", "-x4"]
    assert [step.p_value for step in path.steps] == pytest.approx([0.000576232, 1.105281e-6, 0.051687, 0.2054], 1e-4)
    assert [path.intercepts[-1], *path.coefficients[-1]] == pytest.approx([52.577, 1.4683, 0.66225, 0, 0], 1e-4)


def test_forward_never_removes_and_backward_never_adds(hald):
    assert moves(stepwise(*hald, p_enter=0.06, direction=Direction.FORWARD)) == ["+x4", "+x1", "+x2"]
    assert moves(stepwise(*hald, direction=Direction.BACKWARD)) == ["-x3", "-x4"]


def test_a_cycle_ends_the_path(hald):
    assert moves(stepwise(*hald, p_enter=0.06, p_remove=1e-9)) == ["+x4", "+x1", "+x2", "-x4", "-x1"]


@pytest.mark.parametrize("direction", Direction)
def test_longley_keeps_ten_certified_digits(shared, direction):
    table = np.loadtxt(shared / "data/reference/longley.csv", delimiter=",", skiprows=1)
    certified = np.loadtxt(shared / "data/reference/longley_certified.csv", delimiter=",", skiprows=1, usecols=(1, 2))
    path = stepwise(table[:, 1:], table[:, 0], direction=direction, p_enter=1, p_remove=1)
    assert [path.intercepts[-1], *path.coefficients[-1]] == pytest.approx(certified[:, 0], rel=1e-10)
    assert path.standard_errors == pytest.approx(certified[1:, 1], rel=1e-10)
    assert np.sqrt(path.sse[-1] / path.degrees_of_freedom) == pytest.approx(304.854073561965, rel=1e-10)


def overlapping(seed, rows, columns, noise=0.05):
    """Columns that are mixtures of a few sources, as wavelengths are."""
    random = np.random.default_rng(seed)
    sources = random.normal(size=(rows, 5))
    x = 3 + sources @ random.normal(size=(5, columns)) + noise * random.normal(size=(rows, columns))
    return x, 2 + sources[:, 0] + noise * random.normal(size=rows), random.uniform(0.2, 5, rows)


def refit(x, y, weights, columns):
    design = np.column_stack([x[:, sorted(columns)], np.ones(len(y))])
    fitted = design @ np.linalg.lstsq(design * np.sqrt(weights)[:, None], y * np.sqrt(weights))[0]
    return fitted, weights @ (y - fitted) ** 2


@given(st.integers(0, 999), st.sampled_from(Direction), st.sampled_from([0.3, 1e-2, 1e-5]))
def test_every_step_is_the_one_that_refitting_each_candidate_finds(seed, direction, noise):
    x, y, weights = overlapping(seed, 25, 9, noise)
    path = stepwise(x, y, weights=weights, direction=direction, p_enter=0.2, p_remove=0.25)
    for number, step in enumerate(path.steps):
        before = set(path.columns(number))
        rivals = set(range(9)) - before if step.added else before
        assert step.column == min(rivals, key=lambda column: refit(x, y, weights, before ^ {column})[1])
        fitted, sse = refit(x, y, weights, before ^ {step.column})
        assert path.predict(x)[:, number + 1] == pytest.approx(fitted, abs=1e-8)
        least, most = sorted([sse, refit(x, y, weights, before)[1]])
        freedom = 25 - 1 - len(before | {step.column})
        assert step.p_value == pytest.approx(stats.f.sf(freedom * (most - least) / least, 1, freedom), abs=1e-5)


@given(st.integers(0, 999), st.sampled_from(Direction), st.integers(1, 12))
def test_more_columns_than_rows_with_constants_and_copies(seed, direction, rows):
    x, y, _ = overlapping(seed, rows, 30)
    x = np.column_stack([np.full(rows, 0.1), np.zeros(rows), x, x * 3 + 1])
    path = stepwise(x, y, direction=direction, p_enter=0.9, p_remove=0.95)
    originals = [(column - 2) % 30 for column in path.columns()]
    assert len(set(originals)) == len(originals) <= max(rows - 2, 0)
    assert not path.coefficients[:, :2].any()
    assert np.isfinite(path.p_values()).all()
    assert ((path.predict(x) - y[:, None]) ** 2).sum(axis=0) == pytest.approx(path.sse, abs=1e-9)


def test_rounding_error_is_not_fitted():
    x, _, _ = overlapping(0, 30, 200, noise=2)
    assert stepwise(x, 5 + 2 * x[:, 7]).columns() == [7]
    assert stepwise(x, np.full(30, 0.1)).steps == ()


def test_a_row_of_no_weight_is_left_out():
    x, y, _ = overlapping(1, 30, 50)
    weighted, cut = stepwise(x, y, weights=(np.arange(30) < 20) * 1.0), stepwise(x[:20], y[:20])
    assert weighted.coefficients == pytest.approx(cut.coefficients)
    assert weighted.degrees_of_freedom == cut.degrees_of_freedom


@pytest.mark.parametrize("limit", [0, 1, 3])
def test_a_step_limit_gives_the_start_of_the_path(limit):
    x, y, _ = overlapping(2, 60, 50)
    assert stepwise(x, y, max_steps=limit).steps == stepwise(x, y).steps[:limit]


@pytest.mark.parametrize("gap", [np.nan, np.inf])
def test_gaps_are_refused(gap):
    x, y, _ = overlapping(3, 10, 5)
    x[2, 2] = gap
    with pytest.raises(InputError, match="finite"):
        stepwise(x, y)
