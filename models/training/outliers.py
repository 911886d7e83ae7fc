"""Training rows that would mislead every method: a bad spectrum, or a result that was mistyped or swapped."""

from dataclasses import replace

import numpy as np

from models.spectrum import Floats
from models.training.calibration import Calibration, Indices, Mask
from models.training.dataset import Dataset
from models.training.guard import fit_guard
from models.training.methods.gaussian_process import fit_process
from models.training.metrics import fit_interval
from models.training.options import Options
from models.training.results import Suspect

FEWEST_SPECTRA = 20  # to tell a bad one from a rare one
FEWEST_VALUES = 10  # to tell a wrong one from a hard one
MOST_SUSPECT = 0.06  # more than this is no slip of the pen but how the data are, and must show in the errors
STRANGE = 3.0  # times the guard's limit: a spectrum that is merely unusual widens the calibration
SPIKE = 10.0  # times as far from the median as the other spectra go
ROUNDS = 5
TYPICAL = 0.8  # the share of the errors that sets the scale, so that the suspects do not
FAR = 4.5  # times that scale: 5.8 standard deviations if errors were normal, which they are not
PARTNER = 0.6  # slips come in pairs, so once one is found, rows this near the limit are judged without themselves
MATERIAL = 0.1  # of the range: a smaller slip does no harm


def bad_spectra(dataset: Dataset) -> tuple[Mask, list[Suspect]]:
    """The usable rows that remain, and the training rows that do not."""
    table, rows = dataset.table, np.flatnonzero(dataset.usable)
    reasons = dict.fromkeys(np.flatnonzero(dataset.training & ~dataset.usable).tolist(), "it has gaps")
    odd = _odd_spectra(table.axis, table.absorbance[rows], dataset.batch[rows]) if len(rows) >= FEWEST_SPECTRA else {}
    if len(odd) <= _most(len(rows)):
        reasons |= {int(rows[place]): why for place, why in odd.items()}
    sound = dataset.usable.copy()
    sound[list(reasons)] = False
    fate = "Left out of the fit and of the error figures."
    return sound, [Suspect(row, table.row_name(row), f"Bad spectrum ({why}). {fate}") for row, why in reasons.items()]


def bad_values(dataset: Dataset, target: int, rows: Mask, options: Options) -> tuple[Mask, list[Suspect]]:
    """Those of `rows` whose value of the target can be believed, and the others."""
    calibration, places = dataset.calibration(target, rows), np.flatnonzero(rows)
    doubted, expected = _doubted(calibration, options) if len(places) >= FEWEST_VALUES else ([], calibration.values)
    sound, suspects = rows.copy(), []
    for place in doubted:
        row, value = int(places[place]), calibration.values[place]
        sound[row] = False
        reason = (
            f"{options.targets[target]} is given as {value:.4g}, but the spectrum says about {expected[place]:.3g}: "
            "look for a mistyped or swapped result. Left out of the fit and of the error figures."
        )
        suspects.append(Suspect(row, dataset.table.row_name(row), reason))
    return sound, suspects


def _odd_spectra(axis: Floats, absorbance: Floats, batch: Indices) -> dict[int, str]:
    """Those far beyond what the guard learnt, and those with a spike, which its bands would average away."""
    guard = fit_guard(axis, absorbance, batch)
    strange = [row for row in guard.outliers if guard.distances(absorbance[[row]])[0] > STRANGE]
    reasons = {row: str(guard.doubts(absorbance[[row]])[0]) for row in strange}
    departures = np.abs(absorbance - np.median(absorbance, axis=0))
    usual = np.quantile(departures, 1 - MOST_SUSPECT, axis=0, method="lower")
    spikes = departures > SPIKE * np.maximum(usual, usual.mean())
    for row in np.flatnonzero(spikes.any(axis=1)).tolist():
        reasons.setdefault(row, f"it is far from all the others at {axis[spikes[row].argmax()]:g}")
    return reasons


def _doubted(calibration: Calibration, options: Options) -> tuple[list[int], Floats]:
    """Set the worst rows aside until the rest agree. A wrong value drags its neighbours, who are then taken back."""
    values = calibration.values
    by_row = replace(calibration, batch=np.arange(len(values)))
    aside, expected, excess = np.zeros(len(values), dtype=bool), values.copy(), np.zeros(len(values))
    for _ in range(ROUNDS):
        fit = fit_process(by_row.take(~aside), options)
        expected[~aside] = fit.left_out
        expected[aside] = fit.predictor.on(calibration.axis)(calibration.absorbance[aside])
        errors = np.abs(values - expected)
        reach = fit_interval(fit.left_out, values[~aside]).reach(expected) + np.finfo(float).eps
        typical = reach * np.quantile(errors / reach, TYPICAL)
        harmless = max(MATERIAL * np.ptp(values[~aside]), np.quantile(errors, TYPICAL) * FAR)
        excess = errors / np.maximum(FAR * typical, harmless or np.inf)
        worst = excess[~aside].max()
        if worst <= (PARTNER if aside.any() else 1):
            break
        aside = (aside & (excess > PARTNER)) | (excess > max(PARTNER, worst / 2))
    doubted = np.flatnonzero(aside & (excess > 1)).tolist()
    believable = len(doubted) <= _most(len(values)) and np.ptp(np.delete(values, doubted))
    return (doubted if believable else []), expected


def _most(rows: int) -> int:
    """A swapped pair at least, unless the rows are so few that losing two would flatter the rest."""
    return max(2 if rows >= FEWEST_SPECTRA else 1, int(MOST_SUSPECT * rows))
