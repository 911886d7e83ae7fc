import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import elucut


@parametrize_with_checks([elucut.StepwiseRegressor()])
def test_it_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_finds_the_equation_that_train_does():
    random, axis = np.random.default_rng(3), np.arange(220.0, 400)
    amounts = random.uniform(0, 1, (60, 2))
    bands = np.exp(-(((axis - np.array([[286], [310]])) / 20) ** 2))
    spectra, batches = amounts @ bands + random.normal(0, 0.002, (60, len(axis))), np.repeat(list("ABCD"), 15)
    fitted = elucut.StepwiseRegressor(axis).fit(spectra, amounts[:, 0], groups=batches)
    training = elucut.train(elucut.read(spectra, axis=axis, batch=batches), amounts[:, 0])
    assert fitted.predict(spectra) == pytest.approx(training["salviol_b_fitted"])
    assert fitted.score(spectra, amounts[:, 0]) > 0.99
