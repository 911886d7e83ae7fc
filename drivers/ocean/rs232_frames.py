"""The binary mode of Ocean's older RS-232 command set, with no I/O. Numbers are big-endian."""

import struct
from dataclasses import dataclass
from enum import Enum

import numpy as np

from drivers.sources.source import SourceError
from models.reasons import Why
from models.spectrum import Floats

ACK, NAK, STX, ETX = b"\x06", b"\x15", b"\x02", b"\x03"
PIXELS = 2048
START, END = 0xFFFF, 0xFFFD
# STX, start, whether pixels have 32 bits, scans summed, integration in ms, (baseline), pixel mode
HEADER = struct.Struct(">cHHHH4xH")
TRAILER = struct.Struct(">HH")
FRAME_BYTES = HEADER.size + 2 * PIXELS + TRAILER.size
BAUD_CODES = {115200: 6, 38400: 4, 19200: 3, 9600: 2, 4800: 1, 2400: 0}

SERIAL_NUMBER_SLOT = 0
WAVELENGTH_SLOTS = range(1, 5)
NONLINEARITY_SLOTS = range(6, 14)
NONLINEARITY_ORDER_SLOT = 14


class Command(Enum):
    """Its letters, and the layout of its argument."""

    NOTHING = b" ", ""  # always refused, which shows that the unit is listening
    BINARY_MODE = b"bB", ""
    SCAN = b"S", ""
    READ_SLOT = b"?x", ">H"
    INTEGRATION = b"i", ">I"
    SCANS_SUMMED = b"A", ">H"
    BOXCAR = b"B", ">H"
    COMPRESSION = b"G", ">H"
    LAMP = b"J", ">H"
    BAUD = b"K", ">H"
    STORAGE = b"M", ">H"
    PIXEL_MODE = b"P", ">H"
    TRIGGER = b"T", ">H"
    CHECKSUM = b"k", ">H"

    def encode(self, *argument: int) -> bytes:
        letters, layout = self.value
        return letters + struct.pack(layout, *argument)


@dataclass(frozen=True, eq=False)
class Frame:
    integration_ms: int
    counts: Floats


def checksum(counts: Floats) -> int:
    return int(counts.sum()) % 0x10000


def encode(frame: Frame, checksummed: bool = True) -> bytes:
    words = [END, checksum(frame.counts)] if checksummed else [END]
    return (
        HEADER.pack(STX, START, 0, 1, frame.integration_ms, 0) + np.append(frame.counts, words).astype(">u2").tobytes()
    )


def decode(received: bytes) -> Frame | None:
    """A single checksummed scan, or None while it is incomplete. It is read by length: a pixel may equal END."""
    if received.startswith(ETX):
        raise SourceError(Why.SCAN_REFUSED())
    if len(received) < FRAME_BYTES:
        return None
    *layout, integration_ms, pixel_mode = HEADER.unpack_from(received)
    counts = np.frombuffer(received, ">u2", PIXELS, HEADER.size).astype(float)
    trailer = TRAILER.unpack_from(received, FRAME_BYTES - TRAILER.size)
    # The manuals leave open whether the checksum comes before the end mark or after it.
    if layout != [STX, START, 0, 1] or pixel_mode != 0 or sorted(trailer) != sorted([END, checksum(counts)]):
        raise SourceError(Why.SPECTRUM_DAMAGED())
    return Frame(integration_ms, counts)


def slot_text(received: bytes) -> str:
    """How a slot ends is not documented, so it ends at the first byte that cannot be text."""
    length = next((at for at, byte in enumerate(received) if not 0x20 <= byte < 0x7F), len(received))
    return received[:length].decode("ascii").strip()
