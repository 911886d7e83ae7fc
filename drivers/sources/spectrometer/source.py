"""Any spectrometer as a source of scans."""

import time
from pathlib import Path

from config.sources import OceanSettings
from drivers.ocean import connect
from drivers.sources.playback import LONGEST_WAIT_S
from drivers.sources.source import Action, Clock, Delivery, Notice, Scan, Waiting
from drivers.sources.spectrometer.connection import Connection
from drivers.sources.spectrometer.photometer import Photometer
from models.reasons import Reason
from models.spectrum import Fault


class InstrumentSource:
    def __init__(self, settings: OceanSettings, state_dir: Path, clock: Clock) -> None:
        self.connection = Connection(lambda: connect(settings), settings, clock)
        self.photometer = Photometer(self.connection, settings, state_dir / "photometer")
        self._settings = settings
        self._clock = clock
        self._due_at = clock()
        self._last_took_s = self._quickest_s = 0.0
        kept = (self.photometer.dark, self.photometer.blank, self.photometer.standard)
        self._troubles = [record.trouble for record in kept if record.trouble]
        self.unready: Reason | None = self.photometer.lacks(asking=False)

    @property
    def interval_s(self) -> float:
        """Longer than the setting when the spectrometer cannot keep up with it."""
        return max(self._settings.interval_s, self._quickest_s)

    def read(self) -> Delivery:
        if self._troubles:
            return Notice(self._clock(), self._troubles.pop(), needs_attention=True)
        wait_s = max(self._due_at, self.connection.retry_at) - self._clock()
        if wait_s > 0:
            time.sleep(min(wait_s, LONGEST_WAIT_S))
            return Waiting(self._clock())
        serial_number = self.connection.identity().serial_number  # connecting is no part of the scan's time
        began_at = self._clock()
        spectrum = self.photometer.measure()
        now = self._clock()
        self._due_at = began_at + self._settings.interval_s
        # Of the last two, since a scan that follows a change also has stale spectra to discard.
        self._quickest_s, self._last_took_s = min(self._last_took_s, now - began_at), now - began_at
        if spectrum.fault in (None, Fault.NO_BLANK):
            self.unready = spectrum.reason
        blank = self.photometer.blank.value
        if not blank or spectrum.fault is Fault.NO_BLANK:
            return Scan(now, spectrum, instrument=serial_number)
        return Scan(
            now,
            spectrum,
            lamp_fraction=self.photometer.lamp_fraction,
            blank_age_s=blank.age_s,
            instrument=serial_number,
        )

    def perform(self, action: Action) -> Reason:
        done = {
            Action.DARK: self.photometer.take_dark,
            Action.BLANK: self.photometer.take_blank,
            Action.LAMP_CHANGED: self.photometer.forget_lamp,
            Action.STORE_STANDARD: self.photometer.store_standard,
            Action.CHECK_STANDARD: self.photometer.check_standard,
        }[action]()
        if action in (Action.DARK, Action.BLANK, Action.LAMP_CHANGED):
            self.unready = self.photometer.lacks(asking=action is not Action.LAMP_CHANGED)
        return done

    def close(self) -> None:
        self.connection.close()
