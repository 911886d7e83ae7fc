"""Counts to absorbance, and the judging of darks and blanks. Nothing here touches an instrument."""

import numpy as np

from drivers.ocean.unit import UnitIdentity
from drivers.sources.source import SourceError
from drivers.sources.spectrometer.references import Blank
from models.reasons import Why
from models.spectrum import Fault, Floats, Spectrum

# Fractions of the detector's full scale.
CLIPPING = 0.98
ENOUGH_FOR_A_BLANK = 0.02
NOISE_FLOOR = 0.0005
LIGHT_IN_THE_DARK = 0.05
HIGHEST_DARK = 0.3

LEAST_TRANSMITTANCE = 0.002  # 2.7 AU, past which the stray light of a small spectrometer swamps the signal
LEAST_CLEARNESS = 0.05  # no eluent takes this much from every wavelength at once
MOST_TRANSMITTANCE = 1.25
ULTRAVIOLET_NM = (220, 380)

UNSTEADY_AU = 0.01
CLOUDY_AU = 0.3
COLOURED_AU = 0.04
AGEING_AU_PER_S = 0.3 / (2000 * 3600)  # a deuterium lamp is rated to halve in about 2000 h


def brightest(counts: Floats) -> float:
    """Leaving out a few hot pixels or an emission line."""
    return float(np.quantile(counts, 0.995))


def ultraviolet(axis_nm: Floats) -> slice:
    """Or the whole axis, for a spectrometer that sees none."""
    first, last = np.searchsorted(axis_nm, ULTRAVIOLET_NM)
    return slice(first, last) if last > first else slice(None)


def transmittance(counts: Floats, dark: Floats, blank: Blank, identity: UnitIdentity) -> Floats:
    return identity.linear(counts - dark) / blank.light


def clearness(transmitted: Floats) -> float:
    """Transmittance where the eluent absorbs least, which is what is left of the lamp since the blank."""
    return float(np.nanquantile(transmitted, 0.9))


def to_spectrum(counts: Floats, transmitted: Floats, blank: Blank, identity: UnitIdentity) -> Spectrum:
    axis = identity.axis_nm
    saturated = transmitted < np.maximum(LEAST_TRANSMITTANCE, NOISE_FLOOR * identity.max_count / blank.light)
    clipped = (counts >= CLIPPING * identity.max_count) & ~np.isnan(transmitted)
    absorbance = -np.log10(np.where(saturated, 1, transmitted))
    absorbance[saturated] = np.inf
    absorbance[clipped] = -np.inf
    if clearness(transmitted) < LEAST_CLEARNESS:
        return Spectrum(axis, absorbance, Fault.DARK, Why.NO_LIGHT())
    if clipped.mean() > 0.5:
        return Spectrum(axis, absorbance, Fault.CLIPPED, Why.FLOODED())
    # A lamp's first blank has no earlier one to be judged by, so a bad one shows only when clear eluent follows.
    if _banded(transmitted[ultraviolet(axis)]).max() > MOST_TRANSMITTANCE:
        return Spectrum(axis, absorbance, Fault.NO_BLANK, Why.CLEARER_THAN_BLANK())
    return Spectrum(axis, absorbance)


def check_dark(counts: Floats, identity: UnitIdentity) -> None:
    """Light gives the counts a shape, or else floods them all; a dark current lifts all pixels a little and alike."""
    dim, typical, bright = np.quantile(counts / identity.max_count, [0.05, 0.5, 0.95])
    if bright - dim > LIGHT_IN_THE_DARK or typical > HIGHEST_DARK:
        raise SourceError(Why.NOT_DARK())


def blank_light(first: Floats, second: Floats, dark: Floats, identity: UnitIdentity) -> Floats:
    """The light of a blank that was measured twice. Raise if it is no use as a blank."""
    counts = (first + second) / 2
    clipped = np.maximum(first, second) >= CLIPPING * identity.max_count
    usable = ~clipped & (counts - dark >= ENOUGH_FOR_A_BLANK * identity.max_count)
    if clipped.mean() > 0.01:
        raise SourceError(Why.BLANK_CLIPS())
    if usable[ultraviolet(identity.axis_nm)].mean() < 0.5:
        raise SourceError(Why.BLANK_TOO_DIM())
    if np.array_equal(first, second):
        raise SourceError(Why.BLANK_FROZEN())
    if np.mean(counts == counts.max()) > 0.02:
        raise SourceError(Why.SATURATES_EARLY(counts=float(counts.max())))
    change = np.where(usable, first - second, 0) / np.maximum(counts - dark, 1) / np.log(10)
    if abs(_banded(change)).max() > UNSTEADY_AU:
        raise SourceError(Why.BLANK_UNSTEADY())
    return np.where(usable, identity.linear(counts - dark), np.nan)


def check_blank(new: Blank, last: Blank) -> None:
    """Only an earlier blank can tell a lamp's own shape from something in the cell."""
    loss = _banded(np.log10((last.light / last.integration_us) / (new.light / new.integration_us)))
    ageing = AGEING_AU_PER_S * last.age_s
    clearest = max(np.quantile(loss, 0.25), 0)  # a gain means only that the last one was worse
    if clearest > CLOUDY_AU + ageing or loss.max() - clearest > COLOURED_AU + ageing:
        raise SourceError(Why.NOT_BLANK(more_au=float(loss.max())))


def _banded(values: Floats) -> Floats:
    """Medians of neighbouring pixels, in which noise and single pixels vanish."""
    known = values[~np.isnan(values)]
    return np.array([np.median(band) for band in np.array_split(known, max(1, len(known) // 24))])
