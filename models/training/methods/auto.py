"""The methods by name, and `auto`, which chooses among them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from math import sqrt

from models.training.calibration import Calibration, Fit
from models.training.methods.gaussian_process import fit_process
from models.training.methods.linear import fit_mlr, fit_pcr, fit_pls
from models.training.methods.paper import fit_paper
from models.training.methods.stepwise import fit_stepwise
from models.training.options import AS_PUBLISHED, Method, Options

OPTIMISM = 2.5  # over the root of the rows: how far the best of many left-out errors understates the true one

FITTERS: dict[str, Callable[[Calibration, Options], Fit]] = {
    Method.STEPWISE: fit_stepwise,
    Method.PAPER: fit_paper,
    Method.PLS: fit_pls,
    Method.PCR: fit_pcr,
    Method.MLR: fit_mlr,
    Method.GP: fit_process,
}


def fit_methods(methods: Iterable[str], calibration: Calibration, options: Options) -> dict[str, Fit]:
    """Asking for `auto` fits all the others too."""
    if Method.AUTO not in methods:
        return {
            method: FITTERS[method](calibration.as_single_scans if method in AS_PUBLISHED else calibration, options)
            for method in methods
        }
    fits = fit_methods(FITTERS, calibration, options)
    return {**fits, Method.AUTO: _best(fits, calibration)}


def _best(fits: dict[str, Fit], calibration: Calibration) -> Fit:
    """The least left-out error, allowing that all but `gp` picked their settings by that very error."""
    if calibration.from_elutions:  # the values were estimated from these very spectra, which flatters a linear equation
        return replace(fits[Method.GP], description=f"{Method.GP}: {fits[Method.GP].description}")
    allowance = 1 + OPTIMISM / sqrt(len(calibration.values))
    best = min(fits, key=lambda method: calibration.error_of(fits[method]) * (1 if method == Method.GP else allowance))
    return replace(fits[best], description=f"{best}: {fits[best].description}")
