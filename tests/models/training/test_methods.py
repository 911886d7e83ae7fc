from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from drivers.files import read_study
from models.inference.smoothing import smooth, smoothing_weights
from models.training.bands import pixel_noise
from models.training.calibration import Calibration, split
from models.training.methods.auto import FITTERS, fit_methods
from models.training.methods.kriging import Design, Evidence
from models.training.methods.linear import cross_predict, pcr, pls, predict_sizes
from models.training.metrics import figures_of, rms
from models.training.options import Options
from models.training.selection import Direction

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(30, 40)), RANDOM.normal(size=(5, 40))
Y = X[:, :6] @ RANDOM.normal(size=(6, 3)) + RANDOM.normal(size=(30, 3))


def calibration_of(table, target="salviol_b", rows=slice(None)):
    batch = np.unique(table.batch or [""] * len(table), return_inverse=True)[1]
    return Calibration(table.axis, table.absorbance, table.references[target], batch, np.empty((len(table), 0))).take(
        rows
    )


def error_of(fit, calibration):
    return rms(fit.predictor.on(calibration.axis)(calibration.absorbance) - calibration.values)


@given(st.integers(1, 19), st.integers(0, 39))
def test_smoothing_agrees_with_scipy_for_a_spectrum_and_for_a_single_term(half, centre):
    expected = savgol_filter(X, 2 * half + 1, 2)
    assert smooth(X, 2 * half + 1) == pytest.approx(expected)
    assert X @ smoothing_weights(40, centre, 2 * half + 1) == pytest.approx(expected[:, centre])


def test_figures_are_as_the_paper_defines_them():
    figures = figures_of(np.array([2.0, 2, 6]), np.array([1.0, 4, 4]))
    assert (figures.rmse, figures.mae, figures.bias) == pytest.approx((3**0.5, 5 / 3, 1 / 3))
    assert (figures.cv, figures.r2) == pytest.approx((3**0.5 / 3, -0.5))


def test_noise_is_found_under_bands_a_thousand_times_taller():
    noise = np.geomspace(0.001, 0.01, 400)
    bands = RANDOM.random((60, 1)) * 5 * np.exp(-(((np.arange(400) - 100) / 30) ** 2))
    assert pixel_noise(bands + RANDOM.normal(0, noise, (60, 400))) == pytest.approx(noise, rel=0.25)


@pytest.mark.parametrize("targets", [1, 3])
@pytest.mark.parametrize("rank", [1, 4, 9])
def test_pls1_and_pls2_agree_with_scikit_learn(targets, rank):
    theirs = PLSRegression(rank, scale=False, tol=1e-20, max_iter=5000).fit(X, Y[:, :targets]).predict(NEW)
    assert predict_sizes(pls, X, Y[:, :targets], NEW, 9)[:, rank - 1] == pytest.approx(theirs[:, 0], abs=1e-6)


@pytest.mark.parametrize("columns", [10, 40])
def test_pcr_agrees_with_scikit_learn(columns):
    theirs = make_pipeline(PCA(5), LinearRegression()).fit(X[:, :columns], Y[:, 0]).predict(NEW[:, :columns])
    assert predict_sizes(pcr, X[:, :columns], Y, NEW[:, :columns], 5)[:, -1] == pytest.approx(theirs)


def test_pls_gives_the_published_errors_on_gasoline(shared):
    table = read_study([shared / "data/gasoline/spectra.csv"], None, ["octane"]).results
    x, y = table.absorbance, table.references["octane"][:, None]
    tested = rms(predict_sizes(pls, x[:50], y[:50], x[50:], 5) - y[50:])
    left_out = rms(cross_predict(pls, x[:50], y[:50], list(np.eye(50, dtype=bool)), 3) - y[:50])
    assert tested == pytest.approx([1.1696, 0.2445, 0.2341, 0.3287, 0.2780], abs=1e-4)
    assert left_out == pytest.approx([1.357, 0.2966, 0.2524], abs=5e-4)


def test_multiple_regression_on_a_few_variables_is_ordinary_least_squares():
    calibration = Calibration(np.arange(6.0), X[:, :6], Y[:, 0], np.zeros(30, dtype=int), np.empty((30, 0)))
    ours = FITTERS["mlr"](calibration, Options()).predictor.on(calibration.axis)(NEW[:, :6])
    assert ours == pytest.approx(LinearRegression().fit(X[:, :6], Y[:, 0]).predict(NEW[:, :6]))


def test_the_marginal_likelihood_agrees_with_scikit_learn():
    x, ones = X[:, :3], np.ones(30)
    evidence = Evidence(Design((x,), x, ones, ones[None], learn_metric=False), Y[:, 0])
    linear, bend, metric, noise = evidence.settings(evidence.start)
    kernel = float(linear[0]) * DotProduct(1e-9) + float(bend) * Matern(3**0.5 / metric[0, 0], nu=1.5)
    theirs = GaussianProcessRegressor(kernel, alpha=noise[0], optimizer=None).fit(x, Y[:, 0])
    constant = 15 * np.log(2 * np.pi)
    assert evidence.cost(evidence.start)[0] + constant == pytest.approx(-theirs.log_marginal_likelihood_value_)


def test_the_marginal_likelihood_has_the_gradient_it_claims():
    size = np.abs(X[:, 9])
    evidence = Evidence(Design((X[:, :4], X[:, 4:6]), X[:, 6:9], size, np.array([size**0, size**2]), True), Y[:, 0])
    point = evidence.start + RANDOM.normal(0, 0.1, len(evidence.start))
    numerical = approx_fprime(point, lambda at: evidence.cost(at)[0], 1e-6)
    assert evidence.cost(point)[1] == pytest.approx(numerical, rel=1e-3, abs=1e-2)


@given(st.lists(st.integers(0, 8), min_size=5, max_size=60))
def test_every_row_is_left_out_once_and_batches_stay_whole(numbers):
    batch = np.array(numbers)
    folds = split(batch, fewest_batches=2)
    assert (np.sum(folds, axis=0) == 1).all()
    assert len(folds) > 1
    if len(set(numbers)) > 1:
        assert not any(set(batch[out]) & set(batch[~out]) for out in folds)


def test_the_papers_recipe_keeps_its_window_and_span_and_stops_at_the_least_left_out_error(three):
    fit = FITTERS["paper"](calibration_of(three), Options())
    assert all(260 <= term.position <= 380 and term.span == 5 for term in fit.predictor.terms)
    assert fit.curve.chosen == fit.curve.left_out_rmse.argmin()


@pytest.mark.parametrize("direction", Direction)
def test_stepwise_predicts_new_batches_in_every_direction(three, unseen, direction):
    fit = FITTERS["stepwise"](calibration_of(three), Options(direction=direction))
    assert error_of(fit, calibration_of(unseen)) < 0.2
    assert direction != Direction.FORWARD or not any("remove" in label for label in fit.curve.labels)


def test_a_stricter_p_to_enter_gives_a_shorter_equation(three):
    usual, strict = (FITTERS["stepwise"](calibration_of(three), Options(p_enter=p)) for p in (0.05, 1e-15))
    assert len(strict.predictor.terms) < len(usual.predictor.terms) <= 12


@pytest.mark.parametrize("method", ["stepwise", "gp"])
def test_no_choice_depends_on_the_units_of_the_target(three, unseen, method):
    plain = calibration_of(three)
    fits = [FITTERS[method](part, Options()) for part in (plain, replace(plain, values=plain.values * 1000))]
    grams, milligrams = (fit.predictor.on(three.axis)(unseen.absorbance) for fit in fits)
    assert milligrams / 1000 == pytest.approx(grams, abs=0.01)


def test_auto_leaves_the_gaussian_process_when_two_pixels_hold_the_answer():
    random = np.random.default_rng(1)
    x = random.normal(size=(60, 60))
    calibration = Calibration(260.0 + np.arange(60), x, x[:, 7] - x[:, 40], np.arange(60) % 4, np.empty((60, 0)))
    assert fit_methods(["auto"], calibration, Options())["auto"].description.startswith("stepwise")


@pytest.mark.parametrize(("method", "limits"), [("stepwise", (0.160, 0.135)), ("gp", (0.105, 0.075))])
def test_the_error_on_the_reference_column_meets_its_targets(shared, method, limits):
    folder = shared / "data/column"
    labelled, true = (
        read_study([folder / "spectra.csv"], folder / name, ["salviol_b"]).results for name in ("hplc.csv", "truth.csv")
    )
    labelled, true = calibration_of(labelled), calibration_of(true)
    for size, limit in zip((2, 6), limits, strict=True):
        splits = (labelled.batch // size == group for group in range(24 // size))
        errors = [error_of(FITTERS[method](labelled.take(rows), Options()), true.take(~rows)) for rows in splits]
        assert np.exp(np.log(errors).mean()) <= limit


def test_auto_matches_tuned_pls_on_the_reservoir(shared):
    table = read_study([shared / "data/reservoir/spectra.csv"], None, ["TFe_mgL", "depth_m"]).results
    days = calibration_of(table, "TFe_mgL", np.isfinite(table.references["TFe_mgL"]))
    fit = fit_methods(["auto"], days.take(days.batch % 2 == 0), Options())["auto"]
    assert error_of(fit, days.take(days.batch % 2 == 1)) <= 1.034


@settings(max_examples=40)
@given(
    rows=st.integers(5, 14),
    pixels=st.sampled_from([1, 2, 6, 31, 32, 33, 70]),
    kind=st.sampled_from(["noise", "constant", "zero", "repeated", "one band", "constant target"]),
    scale=st.sampled_from([1e-6, 1, 1e6]),
)
def test_every_method_gives_finite_numbers_on_degenerate_data(rows, pixels, kind, scale):
    random = np.random.default_rng(rows * pixels)
    x, y = random.normal(size=(rows, pixels)), np.arange(rows, dtype=float) * (kind != "constant target")
    x = {"constant": x * 0 + 1, "zero": x * 0, "repeated": x[np.arange(rows) % 2], "one band": np.outer(y, x[0])}.get(
        kind, x
    )
    calibration = Calibration(np.arange(pixels) - 3.0, x * scale, y, np.arange(rows) % 2, np.empty((rows, 0)))
    for fit in fit_methods(["auto"], calibration, Options()).values():
        assert np.isfinite([error_of(fit, calibration), calibration.error_of(fit)]).all()
