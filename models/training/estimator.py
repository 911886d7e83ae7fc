"""The stepwise method as a scikit-learn estimator. Nothing else in elucut needs that package."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from models.spectrum import Floats
from models.training.calibration import Calibration
from models.training.methods.stepwise import fit_stepwise
from models.training.options import Options
from models.training.selection import Direction

FEWEST_ROWS = 4  # so that each fold leaves enough to fit a line and test it


class StepwiseRegressor(RegressorMixin, BaseEstimator):
    """A short linear equation on smoothed absorbances. Its size and smoothing are chosen by cross-validation.

    The columns of X are a spectrum's pixels in order, and `axis` may give their wavelengths. After `fit`, `coef_` has
    a weight for each pixel with the smoothing folded in, and `selected_` holds the columns at the terms' centres.
    """

    def __init__(
        self,
        axis: ArrayLike | None = None,
        direction: str = "both",
        p_enter: float = Options.p_enter,
        p_remove: float = Options.p_remove,
    ) -> None:
        self.axis = axis
        self.direction = direction
        self.p_enter = p_enter
        self.p_remove = p_remove

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` names each row's batch. With three or more, cross-validation leaves out whole batches."""
        options = Options(direction=Direction(self.direction), p_enter=self.p_enter, p_remove=self.p_remove)
        absorbance, values = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=FEWEST_ROWS)
        check_consistent_length(values, groups)
        batch = np.unique(np.zeros(len(values)) if groups is None else groups, return_inverse=True)[1]
        axis = np.array(range(self.n_features_in_) if self.axis is None else self.axis, dtype=float)
        if axis.shape != absorbance.shape[1:] or not (np.diff(axis) > 0).all():
            raise ValueError(f"axis must ascend, with a wavelength for each of the {self.n_features_in_} columns of X")
        calibration = Calibration(axis, absorbance, values.astype(float), batch, np.empty((len(values), 0)))
        predictor = fit_stepwise(calibration, options).predictor
        self.coef_: Floats = predictor.on(axis).weights
        self.intercept_ = predictor.intercept
        self.selected_ = np.array([term.centre(axis) for term in predictor.terms], dtype=np.intp)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        absorbance: Floats = validate_data(self, X, dtype=float, reset=False)
        return absorbance @ self.coef_ + self.intercept_
