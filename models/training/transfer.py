"""Fitting the transfer to another spectrometer: its shift from the scans alone, and its response from a few results."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from models.inference.axis_shift import allowed_shift_nm, summed_evidence, tells_shift
from models.inference.guard import Departure, Guard, band_edges, band_means
from models.inference.model import Model
from models.inference.predict import read_table
from models.inference.transfer import Transfer
from models.spectrum import Floats, SpectraTable
from models.training.bands import strengths

WIDEST_SHIFT = 0.012  # of the axis
WIDEST_SHIFT_NM = 7.0
SHIFTS_TRIED = 29
USUAL_GAIN, ANY_GAIN = 0.15, 1.0  # the spread of its log
SOLIDS_SURER = 2.0  # a look-alike that is taken for product does not change their sum
NEAR_ZERO = 0.15  # of the top of a calibration
WORTH_A_BIAS = 9.0  # the fall in chi-squared, for each target
USUAL_AMOUNT = 3.0  # of one of the guard's shapes, in standard deviations
ROUNDS = 4
MANY_UNKNOWN = 0.3  # of the scans: more than bubbles account for


@dataclass(frozen=True, eq=False)
class Correction:
    transfer: Transfer
    biases: Floats  # to add to each target


def predicted(model: Model, table: SpectraTable) -> Floats:
    """Rows by targets."""
    return np.column_stack(model.values(model.as_trained(table.axis, table.absorbance)))


def fit_shift(model: Model, scans: SpectraTable) -> Transfer:
    """The shift at which the guard finds the stronger scans most familiar, refined on the product's own mixture."""
    guard, axis = model.guard, model.axis
    assert guard
    transfer = Transfer(shift_nm=0, gain=1, offset=0 * axis, covered_nm=(scans.axis[0], scans.axis[-1]))

    def seen(shift_nm: float) -> Floats:
        return transfer.but(shift_nm=shift_nm).apply(scans.axis, scans.absorbance, axis)

    strength = strengths(seen(0))
    stronger, edges = strength >= np.median(strength), band_edges(len(axis), len(guard.centres))
    shifts_nm = np.linspace(-1, 1, SHIFTS_TRIED) * max(WIDEST_SHIFT * np.ptp(axis), WIDEST_SHIFT_NM)
    distances = [guard.departures(band_means(seen(one)[stronger], edges))[:, Departure.WHOLE] for one in shifts_nm]
    shift_nm = float(shifts_nm[np.median(distances, axis=1).argmin()])
    for _ in range(ROUNDS):
        absorbance = seen(shift_nm)
        telling = np.array(
            [tells_shift(model, reading) for reading in read_table(model, SpectraTable(axis, absorbance))]
        )
        shift_nm += summed_evidence(guard, axis, absorbance[telling if telling.any() else stronger]).shift_nm
    # A small one is that day's warmth, which the next batch will not share.
    return transfer.but(shift_nm=shift_nm if abs(shift_nm) > allowed_shift_nm(model) / 2 else 0)


def fit_correction(
    model: Model, shifted: Transfer, scans: SpectraTable, results: SpectraTable, measured: Floats
) -> Correction:
    """`measured` has rows by targets, with NaN where there is no value."""
    guard, axis, transfer = model.guard, model.axis, shifted
    assert guard
    spectra = shifted.apply(results.axis, results.absorbance, axis)
    gain, biases = _response(model, spectra, transfer.offset, measured)
    seen = shifted.apply(scans.axis, scans.absorbance, axis) / gain
    # A unit that takes no blank, as in the near infrared, adds a curve of its own to every spectrum.
    if np.mean(guard.distances(seen) > 1) > MANY_UNKNOWN:
        transfer = transfer.but(offset=_offset(guard, axis, seen))
        gain, biases = _response(model, spectra, transfer.offset * gain, measured)
    return Correction(transfer.but(gain=gain), biases)


def _offset(guard: Guard, axis: Floats, seen: Floats) -> Floats:
    """What the spectra have in common that is none of the guard's shapes, or far more of one than it has known."""
    offset = np.zeros(len(axis))
    for _ in range(ROUNDS):  # the guard sees only bands, so each round takes out part of what is left
        left = np.nan_to_num([spectrum - guard.expected(spectrum) for spectrum in seen - offset], posinf=0, neginf=0)
        offset += np.median(left, axis=0)
        bands = band_means(
            np.median(np.nan_to_num(seen, posinf=0, neginf=0), axis=0) - offset,
            band_edges(len(axis), len(guard.centres)),
        )
        amounts = np.linalg.lstsq((guard.shapes / guard.noise).T, bands / guard.noise)[0]
        offset += np.interp(axis, guard.centres, (amounts - amounts.clip(-USUAL_AMOUNT, USUAL_AMOUNT)) @ guard.shapes)
    return offset


def _response(model: Model, spectra: Floats, offset: Floats, measured: Floats) -> tuple[float, Floats]:
    """The gain and the biases. Where the blank is a calibration's zero, it takes clear evidence to move that."""
    known, none = np.isfinite(measured), np.zeros(len(model.targets))
    if not known.any():
        return 1.0, none
    spans = np.array([np.ptp(target.calibrated_range) for target in model.targets])
    # Each counts as if it were at the top: the flanks are where a batch's own mixture misleads the model most.
    reach = np.array([one.interval.reach(one.calibrated_range[1]) for one in model.targets])
    sureness = [SOLIDS_SURER if one.predictor.impurities else 1 for one in model.targets]
    deviations = np.maximum(reach / 1.96 / sureness, 1e-6 * spans)

    def misses(settings: Floats) -> Floats:
        errors = (np.column_stack(model.values((spectra - offset) / np.exp(settings[0]))) - measured) / deviations
        if len(settings) == 1:
            return np.append(errors[known], settings / ANY_GAIN)
        # A few results cannot tell a gain from a bias, so here the gain is held nearer to 1.
        return np.append((errors + settings[1:] * spans / deviations)[known], settings[0] / USUAL_GAIN)

    # The loss grows only linearly beyond two standard errors, so that one mistyped result cannot decide.
    plain, biased = (
        least_squares(misses, start, loss="soft_l1", f_scale=2, bounds=(-20, 20)) for start in ([0.0], np.r_[0, none])
    )
    lowest, highest = model.targets[0].calibrated_range
    if abs(lowest) > NEAR_ZERO * highest or 2 * (plain.cost - biased.cost) > WORTH_A_BIAS * known.any(axis=0).sum():
        return float(np.exp(biased.x[0])), biased.x[1:] * spans
    return float(np.exp(plain.x[0])), none
