"""A spectrometer that is opened when needed, set up afresh after any failure, and retried with backoff."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from config.sources import InstrumentSettings
from drivers.ocean.unit import STALE_SPECTRA, Spectrometer, UnitIdentity
from drivers.sources.source import Clock, SourceError
from models.reasons import Why
from models.spectrum import Floats

BACKOFF_S = (0.0, 0.25, 0.5, 1.0, 2.0, 4.0)  # the last is kept short, since a cut may be waiting


class Connection:
    def __init__(self, connect: Callable[[], Spectrometer], settings: InstrumentSettings, clock: Clock) -> None:
        self.retry_at = clock()
        self.emulated: bool | None = None  # once set, a unit of the other kind is refused
        self._connect = connect
        self._switched = settings.light_switch != "hand"
        self._clock = clock
        self._unit: Spectrometer | None = None
        self._fingerprint: str | None = None
        self._failures = 0
        self._integration_us: int | None = None
        self._light_on: bool | None = None

    @contextmanager
    def _opened(self) -> Iterator[Spectrometer]:
        try:
            yield self._unit or self._open()
        except SourceError:
            self.close()
            self.retry_at = self._clock() + BACKOFF_S[min(self._failures, len(BACKOFF_S) - 1)]
            self._failures += 1
            raise

    def _open(self) -> Spectrometer:
        self._unit = self._connect()
        self._integration_us = self._light_on = None
        if self.emulated not in (None, self._unit.identity.emulated):
            raise SourceError(Why.REAL_UNIT_IN_REHEARSAL() if self.emulated else Why.EMULATOR_IN_PLANT())
        before, self._fingerprint = self._fingerprint, self._unit.identity.fingerprint
        # Calibrations may travel without a checksum, so a new one is believed once it has been read twice.
        if before not in (None, self._fingerprint):
            raise SourceError(Why.UNIT_CHANGED())
        return self._unit

    def identity(self) -> UnitIdentity:
        with self._opened() as unit:
            return unit.identity

    def counts(self, integration_us: int, scans: int, *, light_on: bool = True, fresh: bool = False) -> Floats:
        """Ask for `fresh` when someone has just changed the cell or the light by hand."""
        with self._opened() as unit:
            if integration_us != self._integration_us:
                unit.expose(integration_us)
                self._integration_us, fresh = integration_us, True
            if self._switched and light_on != self._light_on:
                unit.switch_light(light_on)
                self._light_on, fresh = light_on, True
            for _ in range(STALE_SPECTRA if fresh else 0):
                unit.counts(1)
            counts = unit.counts(scans)
            pixels = len(unit.identity.wavelengths_nm)
            if len(counts) != pixels:  # python-seabreeze issue 272
                raise SourceError(Why.WRONG_PIXELS(values=len(counts), pixels=pixels))
        self._failures = 0
        return counts

    def close(self) -> None:
        if self._unit:
            self._unit.close()
            self._unit = None
