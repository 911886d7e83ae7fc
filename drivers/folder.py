"""Scans from the exports that a spectrometer's own program saves into a folder."""

import hashlib
import os
import time
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from config.folder import FolderSettings
from drivers.durable import save
from drivers.export_names import ExportName, is_blank, read_name
from drivers.files import read_spectra
from drivers.files.opening import opened
from drivers.files.spectra import is_clutter, natural_order
from drivers.source import Action, Clock, Delivery, Notice, Scan, SourceError, Waiting
from models.errors import InputError, listed
from models.spectrum import Quantity, Spectrum

MAX_EXPORT_MB = 1  # ten times a long spectrum, and little enough for the service's memory
MAX_EXPORT_LINES = 30_000
REMEMBERED_FILES = 2000
HISTORY_S = 3600  # at the very first start, files older than this belong to earlier work
COPIED_FILES, COPIED_WITHIN_S = 6, 1.0  # no spectrometer saves so many samples so quickly
# In settling times: the wait with no earlier export to compare with, and the wait for one that looks unfinished.
_FIRST_WAIT, _LONGEST_WAIT = 3, 15
_CLOCK_SLACK_S = 120
_NAP_S = 0.1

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


class Memory(BaseModel):
    """What has been delivered. It is bounded: the oldest names give way to one time, up to which all is done."""

    folder: str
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


@dataclass(frozen=True)
class Sighting:
    stamp: Stamp
    since_s: float  # on the source's clock
    named: ExportName | None

    @property
    def saved_s(self) -> float:
        return self.stamp[0] / 1e9

    @property
    def drawn_s(self) -> float:
        """When the name says that the sample was drawn, and at the latest when its file was saved. POSIX."""
        return min((self.named and self.named.drawn_s) or self.saved_s, self.saved_s)


class FolderSource:
    def __init__(self, settings: FolderSettings, state_dir: Path, clock: Clock) -> None:
        self._settings, self._clock = settings, clock
        self._memory_path = state_dir / "folder.json"
        self._memory = self._recall()
        self._unsaved = False
        self._pending: dict[str, Sighting] = {}
        self._copied: set[str] = set()
        self._next_listing_s = self._resume_s = clock()

    @property
    def interval_s(self) -> float:
        return self._settings.interval_s

    def read(self) -> Delivery:
        try:
            self._save()  # only now is the last delivery known to be in the journal
            delivery = self._next()
        except OSError as error:
            raise SourceError(
                f"Cannot use {error.filename or self._settings.path}: {error.strerror}. "
                "Check that it is there, is mounted and may be used by the service."
            ) from error
        if delivery is None:
            time.sleep(_NAP_S)
        return delivery or Waiting(self._clock())

    def perform(self, action: Action) -> str:
        raise SourceError(f"The folder source cannot do '{action}': use the spectrometer's own program.")

    def close(self) -> None:
        """Nothing is held open, and a delivery that no read has followed will be made again."""

    def _recall(self) -> Memory | None:
        try:
            memory = Memory.model_validate_json(self._memory_path.read_bytes())
        except (OSError, ValidationError):
            return None
        return memory if memory.folder == str(self._settings.path.absolute()) else None

    def _save(self) -> None:
        if not (self._unsaved and self._memory):
            return
        self._unsaved = False  # a full disk is reported once for each file, and does not stop the scans
        save(self._memory_path, self._memory.model_dump_json())

    def _next(self) -> Delivery | None:
        if self._memory is None:
            until_ns = time.time_ns() - HISTORY_S * 10**9
            old = {_printable(name): (stamp, "") for name, stamp in self._list().items() if stamp[0] <= until_ns}
            self._memory, self._unsaved = Memory(folder=str(self._settings.path.absolute()), done=old), True
            self._memory.trim()
            if old:
                return Notice(self._clock(), f"{len(old)} files from before the first start are left alone")
        if self._clock() >= self._next_listing_s:
            self._look(self._memory)
        if not self._pending or self._clock() < self._resume_s:
            return None
        name, sighting = next(iter(self._pending.items()))
        if self._waited(sighting) < (1 if self._memory.shape else _FIRST_WAIT):
            return None
        return (
            self._pass_over_copied(self._memory) if name in self._copied else self._take(self._memory, name, sighting)
        )

    def _list(self) -> dict[str, Stamp]:
        with os.scandir(self._settings.path) as entries:
            files = [entry.name for entry in entries if entry.is_file() and not is_clutter(entry.name)]
        return {name: stamp for name in files if (stamp := self._stamp(name))}

    def _stamp(self, name: str) -> Stamp | None:
        try:
            status = (self._settings.path / name).stat()
        except FileNotFoundError:
            return None
        return status.st_mtime_ns, status.st_size

    def _look(self, memory: Memory) -> None:
        began_s = time.thread_time()
        pending = {}
        for name, stamp in self._list().items():
            if name in self._pending and self._pending[name].stamp == stamp:
                pending[name] = self._pending[name]
            elif memory.is_new(_printable(name), stamp):
                pending[name] = Sighting(
                    stamp, self._clock(), read_name(self._settings, _printable(name), stamp[0] / 1e9)
                )
        self._pending = dict(sorted(pending.items(), key=lambda item: (item[1].drawn_s, natural_order(item[0]))))
        self._copied = (self._copied & pending.keys()) | self._copied_in(memory)
        # A folder of years' exports is listed less often, so that it never costs more than 1 % of a core.
        self._next_listing_s = self._clock() + max(self._settings.settle_s / 4, 100 * (time.thread_time() - began_s))

    def _copied_in(self, memory: Memory) -> set[str]:
        """Files that were all saved at once are an archive, unless their names show the samples that were awaited."""
        saved = sorted((found.saved_s, name) for name, found in self._pending.items() if found.named)
        within_s, together = min(COPIED_WITHIN_S, self.interval_s / 10), set[str]()
        for first, (last_s, _) in enumerate(saved[COPIED_FILES - 1 :]):
            if last_s - saved[first][0] <= within_s:
                together.update(name for _, name in saved[first : first + COPIED_FILES])
        times = [
            (found.named and found.named.drawn_s, found.saved_s) for found in map(self._pending.__getitem__, together)
        ]
        return (
            set() if all(drawn_s and memory.drawn_s <= drawn_s <= saved_s for drawn_s, saved_s in times) else together
        )

    def _pass_over_copied(self, memory: Memory) -> Notice:
        names = sorted(self._copied, key=natural_order)
        memory.done |= {_printable(name): (self._pending.pop(name).stamp, "") for name in names}
        memory.trim()
        self._copied, self._unsaved = set(), True
        text = f"{len(names)} files were copied in at once, and are not used: {listed(map(_printable, names), 3)}"
        return Notice(self._clock(), text, needs_attention=True)

    def _take(self, memory: Memory, name: str, sighting: Sighting) -> Delivery | None:
        """What the file amounts to, or None while it may still be unfinished."""
        shown, export, doubtful = _printable(name), None, False
        delivery: Delivery
        try:
            if sighting.named is None:
                delivery = self._not_a_sample(name)
            else:
                export = _read_export(self._settings.path / name, self._settings.quantity, sighting.named)
                delivery = self._judge(memory, shown, sighting, export)
                # Some programs never end the last line, but until one has shown that, it means a write in progress.
                doubtful = not export.shape.ended and (not memory.shape or memory.shape.ended)
        except InputError as error:
            delivery, doubtful = Notice(self._clock(), _printable(str(error)), needs_attention=True), True
        if doubtful and self._waited(sighting) < _LONGEST_WAIT and not self._overtaken(sighting):
            self._resume_s = self._clock() + self._settings.settle_s
            return None
        if self._stamp(name) != sighting.stamp:
            self._look(memory)
            return None
        del self._pending[name]
        memory.record(shown, sighting.stamp, export, used=isinstance(delivery, Scan))
        if isinstance(delivery, Scan):
            memory.drawn_s = max(memory.drawn_s, sighting.drawn_s)
        self._unsaved = True
        return delivery

    def _judge(self, memory: Memory, shown: str, sighting: Sighting, export: Export) -> Scan | Notice:
        named, now_s = sighting.named, self._clock()
        assert named
        if twin := memory.twin(export.digest):
            return Notice(now_s, f"{shown} holds the very spectrum that {twin} held, which is not used twice")
        if memory.shape and export.shape < memory.shape and export.shape != memory.refused_shape:
            raise InputError(
                f"{shown} stops short of the last export ({export.shape.points} points against {memory.shape.points}). "
                "Save it again; if the range was changed on purpose, the next export like it is accepted."
            )
        age_s = time.time() - sighting.drawn_s
        if age_s < -_CLOCK_SLACK_S:
            raise InputError(
                f"{shown} is dated {-age_s / 60:.0f} min in the future, so its age is unknown. "
                "Set the clock of the computer that saves the exports."
            )
        # One of another batch or column leaves this one the newest of its own.
        later = (other for other in islice(self._pending.values(), 1, None) if other.named and not other.named.repeat)
        backlog = any(self._waited(other) >= 1 and _owner(other.named) == _owner(named) for other in later)
        age_s = max(age_s, now_s - sighting.since_s)
        return Scan(
            now_s,
            export.spectrum,
            age_s,
            named.sample,
            batches=named.batches,
            column=named.column,
            repeat=named.repeat,
            backlog=backlog,
        )

    def _not_a_sample(self, name: str) -> Notice:
        """A spectrum whose name does not fit is most likely a sample, unless it is another format of one that does."""
        shown, now_s, pattern = _printable(name), self._clock(), self._settings.pattern
        if is_blank(self._settings, shown):
            return Notice(now_s, f"{shown} is a blank, and is not used")
        text = f"{shown} does not fit the pattern {pattern}, and is not used"
        twin = Path(name).with_suffix(Path(pattern).suffix).name
        try:
            _read_export(self._settings.path / name, self._settings.quantity, None)
        except (InputError, OSError):
            return Notice(now_s, text)
        misnamed = twin == name or not (self._settings.path / twin).exists()
        return Notice(now_s, text, needs_attention=misnamed, misnamed=misnamed)

    def _waited(self, sighting: Sighting) -> float:
        return (self._clock() - sighting.since_s) / self._settings.settle_s

    def _overtaken(self, sighting: Sighting) -> bool:
        """A program that has gone on to the next file is done with this one."""
        others = self._pending.values()
        return any(other.stamp[0] > sighting.stamp[0] and self._waited(other) > _FIRST_WAIT for other in others)


def _owner(named: ExportName | None) -> tuple[str | None, ...]:
    return (named.column, *islice(named.batches, 1)) if named else ()


def _read_export(path: Path, quantity: Quantity | None, named: ExportName | None) -> Export:
    with opened(path, MAX_EXPORT_MB) as file:
        content = file.read()
    if max(content.count(b"\n"), content.count(b"\r")) > MAX_EXPORT_LINES:
        raise InputError(f"{path} has over {MAX_EXPORT_LINES:,} lines, too many for one spectrum.")
    table = read_spectra([path], quantity)
    if len(table) != 1:
        raise InputError(f"{path} holds {len(table)} spectra. Have the program save each sample in a file of its own.")
    shape = Shape(len(table.axis), content.rstrip(b"\0\x1a").endswith((b"\n", b"\r")))
    # With its owner, so that a file whose batch was mistyped counts once it has been renamed.
    digest = hashlib.sha256(repr(_owner(named)).encode() + table.absorbance.tobytes()).hexdigest()[:16]
    return Export(Spectrum(table.axis, table.absorbance[0]), shape, digest)


def _printable(text: str) -> str:
    """A share may hand over names that are not UTF-8, which JSON cannot hold."""
    return text.encode(errors="backslashreplace").decode()
