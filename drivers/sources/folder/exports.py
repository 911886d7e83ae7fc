"""Reading one export, and remembering those that have been delivered."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from drivers.files import read_spectra
from drivers.files.text.opening import opened
from models.errors import InputError
from models.spectrum import Quantity, Spectrum

MAX_EXPORT_MB = 1  # ten times a long spectrum, and little enough for the service's memory
MAX_EXPORT_LINES = 30_000
REMEMBERED_FILES = 2000

Stamp = tuple[int, int]  # a file's modification time in ns, and its size


class Shape(NamedTuple):
    """Ordered, so that a file which was cut short is less than a whole one."""

    points: int
    ended: bool  # whether its last line is


@dataclass(frozen=True)
class Export:
    spectrum: Spectrum
    shape: Shape
    digest: str
    instrument: str | None  # its serial number, if the file gives it


class Delivered(BaseModel):
    """What has been delivered. It is bounded: the oldest names give way to one time, up to which all is done."""

    folder: str
    inode: tuple[int, int] | None = None  # of the folder and its device, when it last held files
    done_until_ns: int = -1
    done: dict[str, tuple[Stamp, str]] = {}  # each name's stamp and digest
    shape: Shape | None = None
    refused_shape: Shape | None = None
    drawn_s: float = 0.0  # of the newest sample

    def is_new(self, name: str, stamp: Stamp) -> bool:
        return stamp[0] > self.done_until_ns and (name not in self.done or self.done[name][0] != stamp)

    def twin(self, digest: str) -> str | None:
        return next((name for name, (_, its_digest) in self.done.items() if its_digest == digest), None)

    def record(self, name: str, stamp: Stamp, export: Export | None, used: bool) -> None:
        self.done[name] = (stamp, export.digest if export else "")
        if export and used:
            self.shape, self.refused_shape = export.shape, None
        elif export:
            self.refused_shape = export.shape
        self.trim()

    def trim(self) -> None:
        for name in sorted(self.done, key=self.done.__getitem__)[:-REMEMBERED_FILES]:
            self.done_until_ns = max(self.done_until_ns, self.done.pop(name)[0][0])


def read_export(path: Path, quantity: Quantity | None, owner: object = None) -> Export:
    with opened(path, MAX_EXPORT_MB) as file:
        content = file.read()
    if max(content.count(b"\n"), content.count(b"\r")) > MAX_EXPORT_LINES:
        raise InputError(f"{path} has over {MAX_EXPORT_LINES:,} lines, too many for one spectrum.")
    table = read_spectra([path], quantity)
    if len(table) != 1:
        raise InputError(f"{path} holds {len(table)} spectra. Have the program save each sample in a file of its own.")
    shape = Shape(len(table.axis), content.rstrip(b"\0\x1a").endswith((b"\n", b"\r")))
    # With its owner, so that a file whose batch was mistyped counts once it has been renamed.
    digest = hashlib.sha256(repr(owner).encode() + table.absorbance.tobytes()).hexdigest()[:16]
    return Export(
        Spectrum(table.axis, table.absorbance[0]), shape, digest, table.instrument[0] if table.instrument else None
    )
