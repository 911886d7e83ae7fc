"""The USB2000+ and Flame-S on their RS-232 port.

Scans are averaged here and not in the unit, because the checksum of its summed, 32-bit frames is not documented.
A unit that has lost power stops sending checksums, so its next frame is refused and it is set up afresh.
"""

import time

from config.sources import OceanRs232Settings
from drivers.ocean import rs232_frames as frames
from drivers.ocean.line import GRACE_S, PROBE_S, Line
from drivers.ocean.rs232_frames import Command
from drivers.ocean.unit import STALE_SPECTRA, UnitIdentity, mean_counts, wavelengths_nm
from drivers.sources.source import SourceError
from models.reasons import Why
from models.spectrum import Floats

BAUD_CHANGE_S = 0.1
SHORTEST_US, LONGEST_US = 1000, 65_000_000
PLAIN_SCANS = {
    Command.SCANS_SUMMED: 1,
    Command.BOXCAR: 0,
    Command.COMPRESSION: 0,
    Command.STORAGE: 0,
    Command.PIXEL_MODE: 0,
    Command.TRIGGER: 0,
    Command.CHECKSUM: 1,
}


class Rs232Spectrometer:
    def __init__(self, line: Line, settings: OceanRs232Settings) -> None:
        self._line = line
        self._integration_us = self._slowest_us = 0
        if line.find_baud(settings.baud, frames.BAUD_CODES, self._probe) != settings.baud:
            self._command(Command.BAUD, frames.BAUD_CODES[settings.baud])
            time.sleep(BAUD_CHANGE_S)
            line.use_baud(settings.baud)
            self._command(Command.BAUD, frames.BAUD_CODES[settings.baud])
        for command, value in PLAIN_SCANS.items():
            self._command(command, value)
        self.identity = self._identify(settings.max_count)

    def _probe(self) -> None:
        # Enough blanks to complete any command that was cut short, and one more to be refused.
        self._line.send(5 * Command.NOTHING.encode())
        self._line.receive(lambda received: frames.NAK in received or None, 10, PROBE_S)
        self._line.read_until_quiet()
        self._line.send(Command.BINARY_MODE.encode())
        self._line.receive(lambda received: frames.ACK in received or None, 10, PROBE_S)  # ASCII mode echoes first

    def _identify(self, max_count: int) -> UnitIdentity:
        """Only once for each connection: if the first byte of READ_SLOT is lost, the rest overwrites the slot."""
        serial_number = self._slot(frames.SERIAL_NUMBER_SLOT)
        try:
            axis = wavelengths_nm([float(self._slot(slot)) for slot in frames.WAVELENGTH_SLOTS], frames.PIXELS)
            order = self._slot(frames.NONLINEARITY_ORDER_SLOT)
            slots = frames.NONLINEARITY_SLOTS[: int(float(order)) + 1] if order else []
            nonlinearity = tuple(float(self._slot(slot)) for slot in slots)
        except (ValueError, OverflowError) as error:
            raise SourceError(Why.CALIBRATION_UNREADABLE(text=str(error))) from error
        return UnitIdentity(serial_number, axis, nonlinearity, max_count, SHORTEST_US, LONGEST_US)

    def _slot(self, slot: int) -> str:
        first = self._command(Command.READ_SLOT, slot, answer_bytes=1)
        return frames.slot_text(first + self._line.read_until_quiet())

    def _command(self, command: Command, argument: int, answer_bytes: int = 0) -> bytes:
        def accepted(received: bytes) -> bytes | None:
            if received[:1] not in (frames.ACK, b""):
                raise SourceError(Why.NOT_ACCEPTED(request=command.name, value=str(argument)))
            return received[1:] if len(received) > answer_bytes else None

        self._line.send(command.encode(argument))
        return self._line.receive(accepted, 20)

    def expose(self, integration_us: int) -> None:
        self._command(Command.INTEGRATION, integration_us)
        self._integration_us = integration_us
        self._slowest_us = max(self._slowest_us, integration_us)

    def switch_light(self, on: bool) -> None:
        self._command(Command.LAMP, on)

    def counts(self, scans: int) -> Floats:
        return mean_counts(self._scan, scans, self.identity.max_count)

    def _scan(self) -> Floats:
        # A free-running detector first finishes the scan that it is in, which may have an earlier setting's time.
        wait_s = GRACE_S + 2 * self._slowest_us / 1e6
        for _ in range(STALE_SPECTRA + 1):
            self._line.send(Command.SCAN.encode())
            frame = self._line.receive(frames.decode, frames.FRAME_BYTES, wait_s)
            if abs(frame.integration_ms - self._integration_us / 1000) < 1:
                return frame.counts
        raise SourceError(Why.EXPOSURE_IGNORED())

    def close(self) -> None:
        self._line.close()
