"""A spectrometer with its dark and blank: what it takes to measure absorbance."""

import time
from collections import deque
from pathlib import Path

import numpy as np

from config.sources import InstrumentSettings
from drivers.ocean.unit import UnitIdentity
from drivers.sources.source import CheckFailed, SourceError
from drivers.sources.spectrometer import absorbance, standard
from drivers.sources.spectrometer.connection import Connection
from drivers.sources.spectrometer.references import Blank, Dark, Kept, Setup, Standard
from models.reasons import Reason, Why
from models.spectrum import Fault, Floats, Spectrum

GOOD_LEVEL = 0.8  # of the range above the dark, which leaves room for a lamp that is still warming
LEVEL_TOLERANCE = 0.05
FIRST_TRY_US = 10_000
AUTOMATIC_LIMITS_US = (100_000, 1_000_000)
LAMP_MEMORY_SCANS = 30


class Photometer:
    def __init__(self, connection: Connection, settings: InstrumentSettings, folder: Path) -> None:
        self._connection = connection
        self._settings = settings
        self.dark = Kept(folder / "dark.json", Dark)
        self.blank = Kept(folder / "blank.json", Blank)
        self.standard = Kept(folder / "standard.json", Standard)
        self._last_counts: Floats = np.empty(0)
        self._clearness: deque[float] = deque(maxlen=LAMP_MEMORY_SCANS)

    def _setup(self) -> Setup:
        return Setup(self._connection.identity().fingerprint, self._settings.integration_ms, self._settings.average)

    def lacks(self, asking: bool = True) -> Reason | None:
        """Why there can be no absorbance yet. Without `asking` the unit, it is taken to be the same one."""
        for name, reference in (("dark", self.dark.value), ("blank", self.blank.value)):
            if reference is None:
                return Why.NO_REFERENCE(reference=name)
            instrument = self._setup().instrument if asking else reference.setup.instrument
            if instrument != reference.setup.instrument:
                return Why.OTHER_UNIT(reference=name)
            if Setup(instrument, self._settings.integration_ms, self._settings.average) != reference.setup:
                return Why.OTHER_EXPOSURE(reference=name)
        return None

    def measure(self, *, fresh: bool = False) -> Spectrum:
        identity = self._connection.identity()
        lacking, dark, blank = self.lacks(), self.dark.value, self.blank.value
        if lacking or not dark or not blank:
            self._connection.counts(self._first_try_us(identity), 1)  # so that a pulled cable is still noticed
            nothing = np.full(len(identity.wavelengths_nm), np.nan)
            return Spectrum(identity.axis_nm, nothing, Fault.NO_BLANK, lacking)
        counts = self._connection.counts(blank.integration_us, self._settings.average, fresh=fresh)
        frozen = np.array_equal(counts, self._last_counts)
        self._last_counts = counts
        transmitted = absorbance.transmittance(counts, dark.at(blank.integration_us), blank, identity)
        spectrum = absorbance.to_spectrum(counts, transmitted, blank, identity)
        if spectrum.fault:
            return spectrum
        if frozen:
            return Spectrum(spectrum.axis, spectrum.absorbance, Fault.FROZEN, Why.FROZEN())
        self._clearness.append(absorbance.clearness(transmitted))
        return spectrum

    @property
    def lamp_fraction(self) -> float | None:
        """The best of the last scans, so that a bubble is not taken for a fading lamp."""
        blank = self.blank.value
        return blank.lamp_output / blank.lamp_baseline * max(self._clearness, default=1.0) if blank else None

    def integration_range_us(self, identity: UnitIdentity) -> tuple[int, int]:
        """What the settings allow. An automatic time stays short enough for the scans to fit their interval."""
        if self._settings.integration_ms is None:
            fitting_us = np.clip(1e6 * self._settings.interval_s / self._settings.average / 2, *AUTOMATIC_LIMITS_US)
            return identity.shortest_us, int(np.clip(fitting_us, identity.shortest_us, identity.longest_us))
        fixed_us = round(1000 * self._settings.integration_ms)
        if not identity.shortest_us <= fixed_us <= identity.longest_us:
            raise SourceError(
                Why.EXPOSURE_OUT_OF_RANGE(
                    integration_ms=self._settings.integration_ms,
                    shortest_ms=identity.shortest_us / 1000,
                    longest_ms=identity.longest_us / 1000,
                )
            )
        return fixed_us, fixed_us

    def _first_try_us(self, identity: UnitIdentity) -> int:
        return int(np.clip(FIRST_TRY_US, *self.integration_range_us(identity)))

    def find_exposure(self, dark: Dark | None) -> tuple[int, float]:
        """The integration time that best fills the detector, and the fraction that it fills."""
        identity = self._connection.identity()
        # Past the times that the dark covers, it would be a guess.
        limits_us = (dark.integration_us[0], dark.integration_us[-1]) if dark else self.integration_range_us(identity)
        next_us = int(np.clip(FIRST_TRY_US, *limits_us))
        for _ in range(10):
            integration_us = next_us
            counts = self._connection.counts(integration_us, 1, fresh=True)
            floor = dark.at(integration_us) if dark else np.quantile(counts, 0.005)
            clipped = absorbance.brightest(counts) >= absorbance.CLIPPING * identity.max_count
            level = 1.0 if clipped else absorbance.brightest((counts - floor) / (identity.max_count - floor))
            next_us = int(np.clip(integration_us * (0.25 if clipped else GOOD_LEVEL / max(level, 0.01)), *limits_us))
            if abs(level - GOOD_LEVEL) < LEVEL_TOLERANCE or next_us == integration_us:
                break
        return integration_us, level

    def take_dark(self) -> Reason:
        identity, setup, blank = self._connection.identity(), self._setup(), self.blank.value
        in_use_us = [blank.integration_us] if blank and blank.setup == setup else []
        times_us = tuple(sorted({*self.integration_range_us(identity), *in_use_us}))
        counts = [self._connection.counts(us, self._settings.average, light_on=False, fresh=True) for us in times_us]
        absorbance.check_dark(counts[-1], identity)
        dark = Dark(setup, time.time(), times_us, np.array(counts))
        return self.dark.keep(dark, Why.DARK_TAKEN(counts=float(np.median(counts[0]))))

    def take_blank(self) -> Reason:
        identity, setup, dark = self._connection.identity(), self._setup(), self.dark.value
        if not dark or dark.setup != setup:
            raise SourceError(Why.DARK_FIRST())
        integration_us, level = self.find_exposure(dark)
        first, second = (self._connection.counts(integration_us, self._settings.average) for _ in range(2))
        light = absorbance.blank_light(first, second, dark.at(integration_us), identity)
        net = (first - dark.at(integration_us))[absorbance.ultraviolet(identity.axis_nm)]
        output = float(identity.linear(net).sum()) / integration_us
        last = self.blank.value if self.blank.value and self.blank.value.setup.instrument == setup.instrument else None
        blank = Blank(setup, time.time(), integration_us, light, output, max(output, last.lamp_baseline if last else 0))
        if last:
            absorbance.check_blank(blank, last)
        self._clearness.clear()
        lamp = blank.lamp_output / blank.lamp_baseline
        return self.blank.keep(
            blank, Why.BLANK_TAKEN(integration_ms=integration_us / 1000, level=float(level), lamp=lamp)
        )

    def forget_lamp(self) -> Reason:
        try:
            self.blank.void()
            self.dark.void()
        except OSError as error:
            raise SourceError(Why.CANNOT_REMOVE(file=str(error.filename), text=str(error.strerror))) from error
        return Why.LAMP_CHANGED()

    def _measure_standard(self) -> Floats:
        spectrum = self.measure(fresh=True)
        if spectrum.fault:
            raise SourceError(spectrum.reason or Why.NO_LIGHT())
        return standard.trusted_part(spectrum.absorbance)

    def store_standard(self) -> Reason:
        measured = Standard(self._setup(), time.time(), self._measure_standard(), self._connection.identity().axis_nm)
        return self.standard.keep(measured, Why.STANDARD_STORED())

    def check_standard(self) -> Reason:
        stored, identity = self.standard.value, self._connection.identity()
        same_unit = stored and stored.setup.instrument == identity.fingerprint
        if not stored or (stored.axis_nm is None and not same_unit):
            raise SourceError(Why.NO_STANDARD())
        axis_nm = identity.axis_nm
        expected = np.interp(
            axis_nm, axis_nm if stored.axis_nm is None else stored.axis_nm, stored.absorbance, np.nan, np.nan
        )
        found = standard.compare(axis_nm, self._measure_standard(), expected)
        figures = found.figures
        if not same_unit:
            figures = Why.AGAINST_UNIT(figures=figures, instrument=stored.setup.instrument.rpartition(" ")[0])
        if problem := found.problem:
            raise CheckFailed(Why.STANDARD_FAILED(figures=figures, cause=problem if same_unit else Why.ADAPT_TO_UNIT()))
        return Why.STANDARD_PASSED(figures=figures)
