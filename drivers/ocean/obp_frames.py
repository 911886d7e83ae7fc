"""Frames of the Ocean Binary Protocol, with no I/O. Both directions use the same layout."""

import hashlib
import struct
from dataclasses import dataclass
from enum import IntEnum

from drivers.sources.source import SourceError
from models.reasons import Why

START = b"\xc1\xc0"
END = b"\xc5\xc4\xc3\xc2"
VERSION = 0x1100
OLD_VERSION = 0x1000
# start, version, flags, error, message, (unused), checksum type, immediate length, immediate data, bytes to come
HEADER = struct.Struct("<2sHHHI10xBB16sI")
TRAILER = struct.Struct("<16s4s")
EMPTY_FRAME_BYTES = HEADER.size + TRAILER.size
IMMEDIATE_BYTES = 16
LONGEST_PAYLOAD = 8192

REPLY, ACK, WANTS_ACK, NACK, HARDWARE_FAULT = 0x01, 0x02, 0x04, 0x08, 0x10
ERRORS = {
    1: "protocol not supported",
    2: "unknown message",
    3: "wrong checksum",
    4: "message too long",
    5: "wrong length of data",
    6: "value out of range",
    7: "not ready",
    8: "unknown kind of checksum",
    9: "unexpected reset",
    10: "commands are arriving on another bus too",
    11: "out of memory",
    12: "no such item",
    13: "internal fault",
}


class Message(IntEnum):
    SERIAL_NUMBER = 0x00000100
    LONGEST_SERIAL_NUMBER = 0x00000101
    BAUD = 0x00000800
    SET_BAUD = 0x00000810
    SPECTRUM = 0x00101000
    SET_INTEGRATION = 0x00110010
    SET_BINNING = 0x00110290
    SET_TRIGGER = 0x00110110
    SET_LAMP = 0x00110410
    SET_SHUTTER = 0x00110610
    SCANS = 0x00120000
    SET_SCANS = 0x00120010
    SET_BOXCAR = 0x00121010
    WAVELENGTH_TERMS = 0x00180100
    WAVELENGTH_TERM = 0x00180101
    NONLINEARITY_TERMS = 0x00181100
    NONLINEARITY_TERM = 0x00181101


@dataclass(frozen=True)
class Frame:
    message: int
    data: bytes = b""
    flags: int = 0
    error: int = 0
    checksummed: bool = False


def _md5(body: bytes) -> bytes:
    return hashlib.md5(body, usedforsecurity=False).digest()


def encode(frame: Frame) -> bytes:
    immediate, payload = (frame.data, b"") if len(frame.data) <= IMMEDIATE_BYTES else (b"", frame.data)
    fields = (frame.flags, frame.error, frame.message, frame.checksummed, len(immediate), immediate)
    body = HEADER.pack(START, VERSION, *fields, len(payload) + TRAILER.size) + payload
    return body + TRAILER.pack(_md5(body) if frame.checksummed else b"", END)


def decode(received: bytes) -> tuple[Frame, bytes] | None:
    """The first frame and what follows it, or None while there is no whole one. Garbage ahead of it is passed over."""
    at = -1
    while 0 <= (at := received.find(START, at + 1)) <= len(received) - HEADER.size:
        _, version, flags, error, message, checksum, used, immediate, to_come = HEADER.unpack_from(received, at)
        size = to_come - TRAILER.size
        if (
            version in (VERSION, OLD_VERSION)
            and checksum <= 1
            and used <= IMMEDIATE_BYTES
            and 0 <= size <= LONGEST_PAYLOAD
        ):
            break
    else:
        return None
    body = received[at : at + HEADER.size + size]
    end = at + HEADER.size + to_come
    if len(received) < end:
        return None
    digest, footer = TRAILER.unpack_from(received, end - TRAILER.size)
    if footer != END or digest != (_md5(body) if checksum else bytes(16)):
        raise SourceError(Why.MESSAGE_DAMAGED())
    return Frame(message, body[HEADER.size :] or immediate[:used], flags, error, bool(checksum)), received[end:]
