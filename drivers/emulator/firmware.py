"""The instrument's side of the two serial protocols. A new object is a unit that has just been powered up."""

import random
import struct
from abc import ABC, abstractmethod
from collections import deque
from contextlib import suppress
from enum import StrEnum
from typing import ClassVar

from drivers.emulator.bench import Bench, Detector
from drivers.ocean import obp_frames as obp
from drivers.ocean import rs232_frames as rs232
from drivers.ocean.line import POWER_UP_BAUD
from drivers.ocean.obp_frames import Message
from drivers.ocean.rs232_frames import Command
from drivers.ocean.unit import EMULATED
from drivers.sources.source import SourceError
from models.spectrum import Floats

POWER_UP_INTEGRATION_US = 6000
UNKNOWN_MESSAGE, NOT_READY = 2, 7


class Glitch(StrEnum):
    """What can befall one spectrum on its way."""

    GARBAGE = "garbage"
    FLIPPED_BIT = "flipped-bit"
    SHORT_FRAME = "short-frame"
    SILENCE = "silence"
    REFUSAL = "refusal"


class Firmware(ABC):
    detector: ClassVar[Detector]

    def __init__(self, bench: Bench, glitches: deque[Glitch]) -> None:
        self.baud = POWER_UP_BAUD
        self._bench = bench
        self._glitches = glitches
        self._random = random.Random(0)
        self._received = b""
        self._light_on = True
        self._integration_us = self._running_us = POWER_UP_INTEGRATION_US

    @abstractmethod
    def answer(self, received: bytes) -> bytes:
        """What the unit sends on receiving these bytes."""

    def _scan(self, scans: int) -> Floats:
        """As in a real unit, the first spectrum after a change still has the old integration time."""
        integration_us, self._running_us = self._running_us, self._integration_us
        return self._bench.counts(integration_us, scans, self._light_on)

    def _glitched(self, spectrum: bytes, refusal: bytes) -> bytes:
        if not self._glitches:
            return spectrum
        at = self._random.randrange(len(spectrum))
        return {
            Glitch.GARBAGE: spectrum[:at] + self._random.randbytes(40) + spectrum[at:],
            Glitch.FLIPPED_BIT: spectrum[:at] + bytes([spectrum[at] ^ 0x04]) + spectrum[at + 1 :],
            Glitch.SHORT_FRAME: spectrum[:at],
            Glitch.SILENCE: b"",
            Glitch.REFUSAL: refusal,
        }[self._glitches.popleft()]


class ObpFirmware(Firmware):
    # Wider than any real STS, so as to cover the axis of the simulator's files.
    detector = Detector(f"{EMULATED}OBP", 1024, 16383, (195.0, 0.61, -1.5e-5, 0.0))
    _scans = 1

    def answer(self, received: bytes) -> bytes:
        pending, self._received, replies = self._received + received, b"", b""
        with suppress(SourceError):  # a damaged request goes unanswered
            while found := obp.decode(pending):
                request, pending = found
                replies += self._reply(request)
            self._received = pending[-obp.LONGEST_PAYLOAD :]
        return replies

    def _reply(self, request: obp.Frame) -> bytes:
        def reply(data: bytes = b"", flags: int = 0, error: int = 0) -> bytes:
            return obp.encode(obp.Frame(request.message, data, obp.REPLY | flags, error, request.checksummed))

        number = int.from_bytes(request.data, "little")
        if request.message == Message.SPECTRUM:
            spectrum = self._scan(self._scans).reshape(-1, 2**self._bench.binning).mean(axis=1).astype("<u2").tobytes()
            return self._glitched(reply(spectrum), refusal=reply(flags=obp.NACK, error=NOT_READY))
        if self._set(request.message, number):
            return reply(flags=obp.ACK) if request.flags & obp.WANTS_ACK else b""
        data = self._get(request.message, number)
        return reply(data) if data else reply(flags=obp.NACK, error=UNKNOWN_MESSAGE)

    def _set(self, message: int, number: int) -> bool:
        match message:
            case Message.SET_BAUD:
                self.baud = number
            case Message.SET_INTEGRATION:
                self._integration_us = number
            case Message.SET_SCANS:
                self._scans = max(number, 1)
            case Message.SET_BINNING:
                self._bench.binning = number
            case Message.SET_LAMP | Message.SET_SHUTTER:
                self._light_on = bool(number)
            case _:
                return message in (Message.SET_TRIGGER, Message.SET_BOXCAR)
        return True

    def _get(self, message: int, index: int) -> bytes | None:
        wavelength, nonlinearity = self.detector.wavelength_terms, self.detector.nonlinearity
        answers: dict[int, bytes] = {
            Message.SERIAL_NUMBER: self._bench.detector.serial_number.encode(),
            Message.LONGEST_SERIAL_NUMBER: bytes([obp.IMMEDIATE_BYTES]),
            Message.BAUD: struct.pack("<I", self.baud),
            Message.SCANS: struct.pack("<H", self._scans),
            Message.WAVELENGTH_TERMS: bytes([len(wavelength)]),
            Message.NONLINEARITY_TERMS: bytes([len(nonlinearity)]),
        }
        for term, terms in ((Message.WAVELENGTH_TERM, wavelength), (Message.NONLINEARITY_TERM, nonlinearity)):
            if index < len(terms):
                answers[term] = struct.pack("<f", terms[index])
        return answers.get(message)


class Rs232Firmware(Firmware):
    detector = Detector(f"{EMULATED}RS232", rs232.PIXELS, 65535, (185.0, 0.335, -1.2e-5, 0.0))
    _checksummed = False

    def answer(self, received: bytes) -> bytes:
        self._received += received
        replies = b""
        while self._received:
            command = next((c for c in Command if c.value[0].startswith(self._received[: len(c.value[0])])), None)
            letters, layout = command.value if command else (b"?", "")
            end = len(letters) + struct.calcsize(layout)
            if len(self._received) < end:
                break
            number, self._received = int.from_bytes(self._received[len(letters) : end]), self._received[end:]
            replies += self._reply(command, number)
        return replies

    def _reply(self, command: Command | None, number: int) -> bytes:
        match command:
            case None | Command.NOTHING:
                return rs232.NAK
            case Command.SCAN:
                frame = rs232.Frame(self._running_us // 1000, self._scan(1))
                return self._glitched(rs232.encode(frame, self._checksummed), refusal=rs232.ETX)
            case Command.READ_SLOT:
                return rs232.ACK + self._slots().get(number, "").encode() + b"\0"
            case Command.INTEGRATION:
                self._integration_us = number
            case Command.LAMP:
                self._light_on = bool(number)
            case Command.CHECKSUM:
                self._checksummed = bool(number)
            case Command.BAUD:
                self.baud = next((baud for baud, code in rs232.BAUD_CODES.items() if code == number), self.baud)
        return rs232.ACK

    def _slots(self) -> dict[int, str]:
        numbers = {
            **dict(zip(rs232.WAVELENGTH_SLOTS, self.detector.wavelength_terms, strict=True)),
            **dict(zip(rs232.NONLINEARITY_SLOTS, self.detector.nonlinearity, strict=False)),
            rs232.NONLINEARITY_ORDER_SLOT: len(self.detector.nonlinearity) - 1,
        }
        texts = {slot: f"{number:.7g}" for slot, number in numbers.items()}
        return {rs232.SERIAL_NUMBER_SLOT: self._bench.detector.serial_number, **texts}


FIRMWARE: dict[str, type[Firmware]] = {"ocean-obp": ObpFirmware, "ocean-rs232": Rs232Firmware}
