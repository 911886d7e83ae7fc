"""From scans to readings: the one path that `predict`, `replay`, the service and validation all take."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from models.errors import InputError
from models.inference.model import OFF_SCALE, Model
from models.reading import Estimate, Reading
from models.reasons import Reason, Why
from models.spectrum import Fault, Floats, SpectraTable, Spectrum

CHUNK_ROWS = 128  # keeps the working arrays in the processor's cache, whatever the size of the table
MUCH = 0.25  # of the axis
CLEAR_AU = 0.3
SCALED_TO = 0.75  # of the ceiling, which brings every band back into the guard's sight


def read(model: Model, spectrum: Spectrum, previous: Spectrum | None = None) -> Reading:
    if spectrum.fault and not np.isfinite(spectrum.absorbance).any():
        return Reading({}, spectrum.fault, spectrum.reason)
    (reading,) = _read_rows(model, spectrum.axis, spectrum.absorbance[None])
    if spectrum.fault:
        return replace(reading, fault=spectrum.fault, reason=spectrum.reason)
    return reading if previous is None else _unless_frozen(reading, spectrum.absorbance, previous.absorbance)


def read_or_blind(model: Model, spectrum: Spectrum, previous: Spectrum | None) -> Reading:
    """An instrument on the wrong axis makes a running service blind, where it would make a command fail."""
    try:
        return read(model, spectrum, previous)
    except InputError as error:
        return Reading({}, Fault.UNRECOGNISED, Why.QUOTED(text=str(error)))


def read_table(model: Model, table: SpectraTable, *, in_sequence: bool = False) -> list[Reading]:
    """A reading for each row. Rows `in_sequence` are successive scans, so one that repeats the last is frozen."""
    rows = table.absorbance
    readings = [
        reading
        for first in range(0, len(rows), CHUNK_ROWS)
        for reading in _read_rows(model, table.axis, rows[first : first + CHUNK_ROWS])
    ]
    if in_sequence:
        begin_alike = np.isclose(rows[1:, 0], rows[:-1, 0], equal_nan=True)  # spares most rows the whole comparison
        for row in (np.flatnonzero(begin_alike) + 1).tolist():
            readings[row] = _unless_frozen(readings[row], rows[row], rows[row - 1])
    return readings


def expected_spectrum(model: Model, spectrum: Spectrum) -> Spectrum:
    """The nearest spectrum that the model would recognise, on the model's axis."""
    (absorbance,) = model.as_trained(spectrum.axis, spectrum.absorbance[None])
    return Spectrum(model.axis, model.guard.expected(absorbance) if model.guard else absorbance)


def _unless_frozen(reading: Reading, absorbance: Floats, previous: Floats) -> Reading:
    # A scan that is wholly dark or saturated repeats itself without the detector being at fault.
    if reading.estimates and absorbance.tobytes() == previous.tobytes():
        return replace(reading, fault=Fault.FROZEN, reason=Why.FROZEN())
    return reading


def _read_rows(model: Model, axis: Floats, absorbance: Floats) -> list[Reading]:
    absorbance = filled = model.as_trained(axis, absorbance)
    empty = unmeasured = flattened = [False] * len(absorbance)
    if not (np.abs(absorbance) <= model.ordinary_limits).all():
        if not -OFF_SCALE <= absorbance.min() <= absorbance.max() <= OFF_SCALE:  # a tall peak alone has no gaps
            absorbance = np.where(np.abs(absorbance) > OFF_SCALE, np.copysign(np.inf, absorbance), absorbance)
            gaps = ~np.isfinite(absorbance)
            empty, unmeasured = np.all(gaps, axis=1).tolist(), np.any(gaps & model.footprint, axis=1).tolist()
            filled = _bridge_gaps(model.axis, absorbance, gaps)
        flattened = _flattened(model, absorbance).tolist()
    values = [column.tolist() for column in model.values(filled)]
    top = model.targets[0].calibrated_range[1]
    mixtures = model.course.mixtures(filled) if model.course else [None] * len(filled)
    readings = []
    for row, doubt in enumerate(_doubts(model, absorbance)):
        suspect = doubt or unmeasured[row] or flattened[row]
        fault, reason = _diagnose(model, absorbance[row], doubt, flattened[row]) if suspect else (None, None)
        estimates = {}
        for target, column in () if empty[row] else zip(model.targets, values, strict=True):
            value = column[row]
            reach = target.interval.reach(value)
            estimates[target.name] = Estimate(value, value - reach, value + reach)
        over_range = not empty[row] and values[0][row] > top
        readings.append(Reading(estimates, fault, reason, over_range, None if fault else mixtures[row]))
    return readings


def _doubts(model: Model, absorbance: Floats) -> list[Reason | None]:
    return model.guard.doubts(absorbance) if model.guard else [None] * len(absorbance)


def _bridge_gaps(axis: Floats, absorbance: Floats, gaps: NDArray[np.bool_]) -> Floats:
    """Fill unmeasured pixels from their neighbours, so that an invalid scan can still show a number."""
    filled = np.where(gaps, 0, absorbance)
    for row in np.flatnonzero(gaps.any(axis=1) & ~gaps.all(axis=1)):
        filled[row] = np.interp(axis, axis[~gaps[row]], absorbance[row, ~gaps[row]])
    return filled


def _diagnose(
    model: Model, absorbance: Floats, doubt: Reason | None, flattened: bool
) -> tuple[Fault | None, Reason | None]:
    """Name the fault of a scan that has extreme pixels or that the guard doubts. It may turn out to have none."""

    def where(pixels: NDArray[np.bool_]) -> str:
        places = model.axis[pixels & model.footprint]
        return f"{places[0]:g}" + (f"-{places[-1]:g}" if len(places) > 1 else "") if len(places) else ""

    if np.isposinf(absorbance).all():
        return Fault.DARK, Why.NO_LIGHT()
    if place := where(np.isneginf(absorbance)):
        return Fault.CLIPPED, Why.CLIPPED(place=place)
    if place := where(np.isnan(absorbance)):
        return Fault.DARK, Why.UNMEASURED(place=place)
    high = absorbance > model.ceiling
    if doubt and high.any():
        (doubt,) = _doubts(model, np.where(high, np.inf, absorbance)[None])
    # Saturation keeps the valve open, so the rest of the scan must look like eluent, or else be too little to judge
    # while some of it is still clear, as it would not be behind an air lock.
    engulfed = high.mean() > MUCH and absorbance.min(where=~np.isnan(absorbance), initial=np.inf) < CLEAR_AU
    if flattened and (engulfed or not doubt):
        return Fault.SATURATED, Why.TOO_DARK(place=where(high))
    return (Fault.UNRECOGNISED if doubt else None), doubt


def _flattened(model: Model, absorbance: Floats) -> NDArray[np.bool_]:
    """Stray light flattens tall bands long before they go dark. Scaled down, a true spectrum would look familiar."""
    tallest = np.where(model.footprint, absorbance / model.ceiling, 0).max(axis=1)
    flattened: NDArray[np.bool_] = tallest > 1
    measurable = flattened & np.isfinite(tallest)
    if model.guard and measurable.any():
        tall = absorbance[measurable]
        tall[(tall > model.ceiling) & ~model.footprint] = np.inf
        flattened[measurable] = list(map(bool, model.guard.doubts(tall * (SCALED_TO / tallest[measurable, None]))))
    return flattened
