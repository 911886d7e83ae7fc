"""The laboratory's values beside a model's readings, and whether the two agree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from models.evaluation.findings import Finding, Tone, amount, tone_at
from models.evaluation.profile import share_of_scans
from models.inference.model import Target
from models.language import tr
from models.reading import SOLIDS, Reading
from models.spectrum import Floats, SpectraTable

LARGE_ERROR = 0.075  # of the calibrated range
PROPORTIONAL = 0.25  # the share of the squared error that a factor must leave, to be named as its cause

_Series: TypeAlias = tuple[Floats, Floats, NDArray[np.bool_]]
"""In order of time: the minutes, one target's readings, and which of those are valid."""


@dataclass(frozen=True)
class Pair:
    """A laboratory's value, and what the model read at that moment or over that fraction."""

    sample: str
    time_min: float
    measured: float
    predicted: float
    trusted: bool = True


def read_over(
    time_min: Floats, readings: Sequence[Reading], target: str, spans_min: Sequence[tuple[float, float]]
) -> tuple[float, bool] | None:
    """The mean reading of liquid that was collected, bridging invalid scans, and whether most were valid."""
    return _mean_over(_in_time(time_min, readings, target), spans_min)


def _in_time(time_min: Floats, readings: Sequence[Reading], target: str) -> _Series:
    order = [row for row in np.argsort(time_min, kind="stable").tolist() if target in readings[row].estimates]
    values = np.array([readings[row].estimates[target].value for row in order])
    return time_min[order], values, np.array([readings[row].valid for row in order])


def _mean_over(series: _Series, spans_min: Sequence[tuple[float, float]]) -> tuple[float, bool] | None:
    time_min, values, valid = series
    if not values.size:
        return None
    trusted = share_of_scans(time_min, spans_min) @ valid > 0.5
    used = valid if trusted else slice(None)
    return float(share_of_scans(time_min[used], spans_min) @ values[used]), bool(trusted)


def pairs_of(batch: SpectraTable, readings: Sequence[Reading], target: str) -> dict[int, Pair]:
    """By row. The batch's fractions are numbered on from its last scan."""
    pairs, fractions = {}, batch.fractions
    time_min = np.full(len(batch), np.nan) if batch.time_min is None else batch.time_min
    for row in np.flatnonzero(np.isfinite(batch.references.get(target, ()))).tolist():
        if (estimate := readings[row].estimates.get(target)) and (target != SOLIDS or _holds_product(readings[row])):
            measured = float(batch.references[target][row])
            pairs[row] = Pair(batch.row_name(row), time_min[row], measured, estimate.value, readings[row].valid)
    if fractions is None or fractions.time_min is None:
        return pairs
    series = _in_time(time_min, readings, target)
    for row in np.flatnonzero(np.isfinite(fractions.references.get(target, ()))).tolist():
        if read := _mean_over(series, [fractions.span_min(row)]):
            measured = float(fractions.references[target][row])
            pairs[len(batch) + row] = Pair(fractions.row_name(row), fractions.time_min[row], measured, *read)
    return pairs


def _holds_product(reading: Reading) -> bool:
    """Elsewhere total solids decide nothing, and may be sugars, which no ultraviolet model sees."""
    return reading.product is not None and reading.product.low > 0


def believed(pairs: Sequence[Pair]) -> list[Pair]:
    """A distrusted reading among trusted ones is a bubble. Where most are distrusted, it is the model that is amiss."""
    trusted = [pair for pair in pairs if pair.trusted]
    return trusted if 2 * len(trusted) > len(pairs) else list(pairs)


def columns(pairs: Sequence[Pair]) -> tuple[Floats, Floats]:
    """Measured and predicted."""
    measured, predicted = np.array([(pair.measured, pair.predicted) for pair in pairs]).reshape(-1, 2).T
    return measured, predicted


def factor_between(measured: Floats, predicted: Floats) -> float | None:
    """By which the readings are off, if that is what is wrong with them."""
    factor = float(predicted @ measured / (measured @ measured or np.inf))
    left, whole = np.sum((predicted - factor * measured) ** 2), np.sum((predicted - measured) ** 2)
    return factor if factor > 0 and left < PROPORTIONAL * whole else None


def on_agreement(target: Target, pairs: Sequence[Pair], where: str) -> Iterator[Finding]:
    """Errors are too large if the model's own interval says so, or if they are so for any use."""
    measured, predicted = columns(believed(pairs))
    if not measured.size:
        return
    error, reach = (sqrt(np.mean(part**2)) for part in (predicted - measured, target.interval.reach(predicted)))
    luck = 1 + 0.5 / sqrt(len(measured))
    limit = luck * min(reach, LARGE_ERROR * np.ptp(target.calibrated_range) * luck)
    if (tone := tone_at(error / max(limit, 1e-6 * np.ptp(target.calibrated_range)))) is Tone.GOOD:
        return
    text = tr(
        "{where}, {target} differs from the laboratory by {error} (RMSE), where validation found {expected}.",
        where=where,
        target=target.name,
        error=amount(error, target.unit),
        expected=amount(target.validation.rmse, target.unit),
    )
    if factor := factor_between(measured, predicted):
        text += tr(
            " It reads {factor:.2f} times the results: check the dilution, the path and the HPLC standard.",
            factor=factor,
        )
    yield Finding(tone, text)
