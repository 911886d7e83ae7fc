"""The STS and its relatives, which speak the Ocean Binary Protocol."""

import struct
import time
from contextlib import suppress
from typing import Any

import numpy as np

from config.sources import OceanObpSettings
from drivers.ocean import obp_frames as frames
from drivers.ocean.line import GRACE_S, LONGEST_REPLY_BYTES, PROBE_S, Line
from drivers.ocean.obp_frames import Frame, Message
from drivers.ocean.unit import UnitIdentity, wavelengths_nm
from drivers.sources.source import SourceError
from models.reasons import Why
from models.spectrum import Floats

BAUDS = (115200, 57600, 38400, 19200, 9600)
BAUD_CHANGE_S = 1.0
SHORTEST_US, LONGEST_US = 10, 85_000_000
# A unit wakes averaging one scan. Never asking for that makes a power cycle visible, which matters because the
# integration time is lost with it and cannot be read back.
FEWEST_SCANS = 2


class Refusal(SourceError):
    """The spectrometer understood, and said no."""


class ObpSpectrometer:
    def __init__(self, line: Line, settings: OceanObpSettings) -> None:
        self._line = line
        self._settings = settings
        self._checksummed = False
        self._agree_on_baud()
        with suppress(Refusal):  # not every firmware may offer MD5
            self._checksummed = self._exchange(Frame(Message.SERIAL_NUMBER, checksummed=True)).checksummed
        self._scans = FEWEST_SCANS
        self._set(Message.SET_SCANS, "<H", self._scans)
        self._set(Message.SET_TRIGGER, "B", 0)
        for off in Message.SET_BOXCAR, Message.SET_BINNING:  # the calibration counts pixels that are not binned
            with suppress(Refusal):  # not every model has them
                self._set(off, "B", 0)
        self.expose(1000)
        self.identity = self._identify()

    def _agree_on_baud(self) -> None:
        wanted = self._settings.baud
        if self._line.find_baud(wanted, BAUDS, lambda: self._exchange(Frame(Message.SERIAL_NUMBER), PROBE_S)) != wanted:
            self._line.send(frames.encode(Frame(Message.SET_BAUD, struct.pack("<I", wanted))))
            time.sleep(BAUD_CHANGE_S)
            self._line.use_baud(wanted)
            self._get(Message.BAUD, "<I")

    def _identify(self) -> UnitIdentity:
        serial_number = self._ask(Message.SERIAL_NUMBER).split(b"\0")[0].decode("ascii", "replace")
        axis = wavelengths_nm(self._terms(Message.WAVELENGTH_TERMS, Message.WAVELENGTH_TERM), len(self._spectrum()))
        nonlinearity: list[float] = []
        with suppress(Refusal):  # not every model has them
            nonlinearity = self._terms(Message.NONLINEARITY_TERMS, Message.NONLINEARITY_TERM)
        return UnitIdentity(serial_number, axis, tuple(nonlinearity), self._settings.max_count, SHORTEST_US, LONGEST_US)

    def _terms(self, count: Message, term: Message) -> list[float]:
        return [self._get(term, "<f", bytes([index])) for index in range(self._get(count, "B"))]

    def expose(self, integration_us: int) -> None:
        self._set(Message.SET_INTEGRATION, "<I", integration_us)
        self._integration_us = integration_us

    def switch_light(self, on: bool) -> None:
        self._set(Message.SET_SHUTTER if self._settings.light_switch == "shutter" else Message.SET_LAMP, "B", on)

    def counts(self, scans: int) -> Floats:
        scans = max(scans, FEWEST_SCANS)
        if scans != self._scans:
            self._check_still_set()
            self._set(Message.SET_SCANS, "<H", scans)
            self._scans = scans
        counts = self._spectrum()
        self._check_still_set()
        return counts

    def _check_still_set(self) -> None:
        if self._get(Message.SCANS, "<H") != self._scans:
            raise SourceError(Why.SETTINGS_LOST())

    def _spectrum(self) -> Floats:
        # Reading the sensor out adds up to 15 ms to each scan.
        data = self._ask(Message.SPECTRUM, wait_s=GRACE_S + self._scans * (self._integration_us / 1e6 + 0.015))
        counts = np.frombuffer(data, "<u2", count=len(data) // 2).astype(float)
        if counts.max(initial=0) > self._settings.max_count:
            raise SourceError(Why.PAST_MAX_COUNT(counts=float(counts.max())))
        return counts

    def _set(self, message: Message, layout: str, value: int) -> None:
        self._exchange(Frame(message, struct.pack(layout, value), frames.WANTS_ACK, checksummed=self._checksummed))

    def _get(self, message: Message, layout: str, data: bytes = b"") -> Any:
        reply = self._ask(message, data)
        if len(reply) != struct.calcsize(layout):
            raise SourceError(Why.WRONG_LENGTH(request=message.name))
        return struct.unpack(layout, reply)[0]

    def _ask(self, message: Message, data: bytes = b"", wait_s: float = GRACE_S) -> bytes:
        return self._exchange(Frame(message, data, checksummed=self._checksummed), wait_s).data

    def _exchange(self, request: Frame, wait_s: float = GRACE_S) -> Frame:
        self._line.send(frames.encode(request))
        size = LONGEST_REPLY_BYTES if request.message == Message.SPECTRUM else 2 * frames.EMPTY_FRAME_BYTES
        reply, _ = self._line.receive(frames.decode, size, wait_s)
        name = Message(request.message).name
        if reply.error or reply.flags & (frames.NACK | frames.HARDWARE_FAULT):
            raise Refusal(Why.REQUEST_REFUSED(request=name, text=frames.ERRORS.get(reply.error, "hardware fault")))
        # The maker does not promise that a reply repeats the request's type, so a zero there passes.
        if reply.message not in (request.message, 0) or (self._checksummed and not reply.checksummed):
            raise SourceError(Why.WRONG_ANSWER(request=name))
        return reply

    def close(self) -> None:
        self._line.close()
