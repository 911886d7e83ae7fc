"""Total solids as the product plus its impurities, which is what makes their ratio, the purity, come out right.

Two models that each minimise their own error both shrink an unusual batch towards the usual one, and their ratio
shrinks with them. Within the pool few compounds are present, so a linear equation for the impurities holds there, and
carries over to batches purer or dirtier than any in the calibration.
"""

from dataclasses import replace

import numpy as np

from models.inference.predictor import Impurities, Predictor
from models.training.calibration import Calibration, Fit, Mask
from models.training.methods.gaussian_process import proportional_weights
from models.training.validation import Trial, Validated

POOL_LEVEL = 0.1  # of the top of the peak
FEWEST_POOL_ROWS = 10


def tie_to_product(solids: Trial, product: Trial) -> Trial:
    """The same trial of total solids, with impurities added to each fit and scored afresh, if every fit allows it."""
    calibration, both = solids.calibration, product.rows[solids.rows]
    *by_fold, final = (_impurities(calibration, both & ~out) for out in (*solids.folds, np.zeros_like(both)))
    if final is None or not all(by_fold):
        return solids
    fits = tuple(map(_with, solids.own.by_fold, by_fold))
    left_out = np.empty(len(both))
    for out, fit, product_fit in zip(solids.folds, fits, product.own.by_fold, strict=True):
        absorbance = calibration.absorbance[out]
        amounts = product_fit.predictor.on(calibration.axis)(absorbance)
        left_out[out] = fit.predictor.on(calibration.axis)(absorbance, amounts)
    own = Validated(_with(solids.own.final, final), fits, left_out)
    return replace(solids, methods={**solids.methods, next(iter(solids.methods)): own})


def _impurities(solids: Calibration, rows: Mask) -> Impurities | None:
    if rows.sum() < FEWEST_POOL_ROWS:
        return None
    part = solids.take(rows)
    product = part.companions[:, 0]
    level, rest = POOL_LEVEL * float(np.quantile(product, 0.95)), part.values - product
    pool = product > level / 2
    # Solids that do not exceed the product are in some other unit.
    if level <= 0 or pool.sum() < FEWEST_POOL_ROWS or rest[pool].sum() <= 0:
        return None
    weights = proportional_weights(replace(part, values=rest), pool)
    return None if weights is None else Impurities(level=level, weights=weights)


def _with(fit: Fit, impurities: Impurities | None) -> Fit:
    return replace(fit, predictor=Predictor(**dict(fit.predictor, impurities=impurities)))
