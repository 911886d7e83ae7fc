"""Compare a check standard with its stored spectrum."""

from dataclasses import dataclass

import numpy as np

from drivers.sources.source import CheckFailed, SourceError
from models.reasons import Reason, Why
from models.spectrum import Floats

SHIFTS_NM = np.arange(-100, 101) / 20
ALLOWED_SHIFT_NM = 0.5
ALLOWED_RESPONSE = 0.03
LEAST_CONTRAST_AU = 0.1
MOST_ABSORBANCE_AU = 2.0
ALLOWED_MISFIT = 0.1  # of the stored spectrum's own variation


@dataclass(frozen=True)
class Comparison:
    shift_nm: float
    response: float

    @property
    def problem(self) -> Reason | None:
        shifted = Why.AXIS_SHIFTED() if abs(self.shift_nm) > ALLOWED_SHIFT_NM else None
        changed = Why.RESPONSE_CHANGED() if abs(self.response - 1) > ALLOWED_RESPONSE else None
        return Why.BOTH(cause=shifted, also=changed) if shifted and changed else shifted or changed

    @property
    def figures(self) -> Reason:
        limits = {"limit_nm": ALLOWED_SHIFT_NM, "limit_percent": 100 * ALLOWED_RESPONSE}
        return Why.STANDARD_FIGURES(shift_nm=self.shift_nm, percent=100 * (self.response - 1), **limits)


def trusted_part(absorbance: Floats) -> Floats:
    """NaN where the standard cannot be measured well. Raise if the rest has no bands to recognise it by."""
    trusted = abs(absorbance) < MOST_ABSORBANCE_AU
    if trusted.mean() < 0.25 or np.ptp(np.quantile(absorbance[trusted], [0.02, 0.98])) < LEAST_CONTRAST_AU:
        raise SourceError(Why.UNUSABLE_STANDARD(most_au=MOST_ABSORBANCE_AU))
    return np.where(trusted, absorbance, np.nan)


def compare(axis_nm: Floats, measured: Floats, stored: Floats) -> Comparison:
    """Fit measured(nm) = response * stored(nm - shift) + offset."""
    shifted = np.array([np.interp(axis_nm - shift, axis_nm, stored, np.nan, np.nan) for shift in SHIFTS_NM])
    known = ~np.isnan(shifted + measured).any(axis=0)
    if known.mean() > 0.1:
        shifted = shifted[:, known] - shifted[:, known].mean(axis=1, keepdims=True)
        measured = measured[known] - measured[known].mean()
        responses = shifted @ measured / (shifted**2).sum(axis=1)
        misfits = (measured - responses[:, None] * shifted).std(axis=1)
        best = misfits.argmin()
        if misfits[best] < ALLOWED_MISFIT * measured.std():
            return Comparison(float(SHIFTS_NM[best]), float(responses[best]))
    raise CheckFailed(Why.OTHER_STANDARD())
