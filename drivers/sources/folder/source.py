"""Watching the folder: which file is next, whether it is finished, and how old its sample is."""

import os
import time
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from config.folder import FolderSettings
from drivers.durable import save
from drivers.files.spectra.reader import is_clutter, natural_order
from drivers.sources.folder.exports import Delivered, Export, Stamp, read_export
from drivers.sources.folder.names import ExportName, is_blank, read_name
from drivers.sources.source import Action, Clock, Delivery, Notice, Scan, SourceError, Waiting
from models.errors import InputError, listed
from models.reasons import Reason, Why

HISTORY_S = 3600  # when the folder is first seen with files, those older than this belong to earlier work
COPIED_FILES, COPIED_WITHIN_S = 6, 1.0  # no spectrometer saves so many samples so quickly
# In settling times: the wait with no earlier export to compare with, and the wait for one that looks unfinished.
_FIRST_WAIT, _LONGEST_WAIT = 3, 15
_CLOCK_SLACK_S = 120
_NAP_S = 0.1


@dataclass(frozen=True)
class Sighting:
    stamp: Stamp
    since_s: float  # on the source's clock
    named: ExportName | None
    retry_s: float = 0.0  # for a file that could not be opened
    reported: bool = False

    @property
    def saved_s(self) -> float:
        return self.stamp[0] / 1e9

    @property
    def drawn_s(self) -> float:
        """When the name says that the sample was drawn, and at the latest when its file was saved. POSIX."""
        return min((self.named and self.named.drawn_s) or self.saved_s, self.saved_s)


class FolderSource:
    unready = None

    def __init__(self, settings: FolderSettings, state_dir: Path, clock: Clock) -> None:
        self.interval_s = settings.interval_s
        self._settings, self._clock = settings, clock
        self._delivered_path = state_dir / "folder.json"
        self._delivered = self._recall()
        self._unsaved = False
        self._pending: dict[str, Sighting] = {}
        self._copied: set[str] = set()
        self._next_listing_s = self._resume_s = clock()
        self._their_offset_s = time.time() - time.monotonic()  # of the clock that dates the files

    def read(self) -> Delivery:
        try:
            if self._unsaved:  # only now is the last delivery known to be in the journal
                self._unsaved = False  # a full disk is reported once for each file, and does not stop the scans
                save(self._delivered_path, self._delivered.model_dump_json())
            delivery = self._next()
        except OSError as error:
            raise self._unusable(error.filename, error.strerror) from error
        if delivery is None:
            time.sleep(_NAP_S)
        return delivery or Waiting(self._clock())

    def perform(self, action: Action) -> Reason:
        raise SourceError(Why.NO_INSTRUMENT())

    def close(self) -> None:
        """Nothing is held open, and a delivery that no read has followed will be made again."""

    def _unusable(self, path: object, why: object) -> SourceError:
        return SourceError(Why.FOLDER_UNUSABLE(folder=str(path or self._settings.path), text=str(why)))

    def _recall(self) -> Delivered:
        nothing = Delivered(folder=str(self._settings.path.absolute()))
        try:
            delivered = Delivered.model_validate_json(self._delivered_path.read_bytes())
        except (OSError, ValidationError):
            return nothing
        return delivered if delivered.folder == nothing.folder else nothing

    def _next(self) -> Delivery | None:
        if self._clock() >= self._next_listing_s and (notice := self._look()):
            return notice
        now_s = self._clock()
        name = next((name for name, found in self._pending.items() if found.retry_s <= now_s), None)
        if name is None or now_s < self._resume_s:
            return None
        if self._waited(self._pending[name]) < (1 if self._delivered.shape else _FIRST_WAIT):
            return None
        return self._pass_over_copied() if name in self._copied else self._take(name, self._pending[name])

    def _list(self) -> dict[str, Stamp]:
        """A share that is not mounted leaves an empty folder in its place, but not the same folder."""
        with os.scandir(self._settings.path) as entries:
            files = [entry.name for entry in entries if entry.is_file() and not is_clutter(entry.name)]
        status = self._settings.path.stat()
        if files:
            self._delivered.inode = status.st_ino, status.st_dev
        elif self._delivered.inode not in (None, (status.st_ino, status.st_dev)):
            raise self._unusable(None, "it is empty, and not the folder that held the exports")
        return {name: stamp for name in files if (stamp := self._stamp(name))}

    def _stamp(self, name: str) -> Stamp | None:
        try:
            status = (self._settings.path / name).stat()
        except FileNotFoundError:
            return None
        return status.st_mtime_ns, status.st_size

    def _look(self) -> Notice | None:
        began_s, delivered = time.thread_time(), self._delivered
        first_sight, stamps = not (delivered.inode or delivered.done), self._list()
        old = [name for name, stamp in stamps.items() if first_sight and self._age_s(stamp[0] / 1e9) > HISTORY_S]
        self._leave_alone({name: stamps[name] for name in old})
        pending = {}
        for name, stamp in stamps.items():
            if name in self._pending and self._pending[name].stamp == stamp:
                pending[name] = self._pending[name]
            elif delivered.is_new(shown := _printable(name), stamp):
                pending[name] = Sighting(stamp, self._clock(), read_name(self._settings, shown, stamp[0] / 1e9))
        self._pending = dict(sorted(pending.items(), key=lambda item: (item[1].drawn_s, natural_order(item[0]))))
        self._copied = (self._copied & pending.keys()) | self._copied_in()
        # A folder of years' exports is listed less often, so that it never costs more than 1 % of a core.
        self._next_listing_s = self._clock() + max(self._settings.settle_s / 4, 100 * (time.thread_time() - began_s))
        return Notice(self._clock(), Why.OLD_FILES(files=len(old))) if old else None

    def _leave_alone(self, stamps: dict[str, Stamp]) -> None:
        if stamps:
            self._delivered.done |= {_printable(name): (stamp, "") for name, stamp in stamps.items()}
            self._delivered.trim()
            self._unsaved = True

    def _copied_in(self) -> set[str]:
        """Files that were all saved at once are an archive, unless their names show the samples that were awaited."""
        samples = [(found.saved_s, name, found.named) for name, found in self._pending.items() if found.named]
        samples.sort(key=lambda sample: sample[:2])
        within_s, together = min(COPIED_WITHIN_S, self.interval_s / 10), {}
        for first, (last_s, _, _) in enumerate(samples[COPIED_FILES - 1 :]):
            if last_s - samples[first][0] <= within_s:
                for saved_s, name, named in samples[first : first + COPIED_FILES]:
                    together[name] = named.drawn_s is not None and self._delivered.drawn_s <= named.drawn_s <= saved_s
        return set() if all(together.values()) else set(together)

    def _pass_over_copied(self) -> Notice:
        names, self._copied = sorted(self._copied, key=natural_order), set()
        self._leave_alone({name: self._pending.pop(name).stamp for name in names})
        reason = Why.COPIED_IN(files=len(names), names=listed(map(_printable, names), 3))
        return Notice(self._clock(), reason, needs_attention=True)

    def _take(self, name: str, sighting: Sighting) -> Delivery | None:
        """What the file amounts to, or None while it may still be unfinished."""
        delivered, shown, export, doubtful = self._delivered, _printable(name), None, False
        delivery: Delivery
        try:
            if sighting.named is None:
                delivery = self._not_a_sample(name)
            else:
                export = read_export(self._settings.path / name, self._settings.quantity, sighting.named.owner)
                delivery = self._scan_of(shown, sighting, sighting.named, export)
                # Some programs never end the last line, but until one has shown that, it means a write in progress.
                doubtful = not export.shape.ended and (not delivered.shape or delivered.shape.ended)
        except InputError as error:
            if isinstance(error.__cause__, OSError):
                return self._try_later(name, sighting, error.__cause__)
            delivery, doubtful = (
                Notice(self._clock(), Why.UNUSABLE_FILE(file=shown, text=_printable(str(error))), True),
                True,
            )
        if doubtful and self._waited(sighting) < _LONGEST_WAIT and not self._overtaken(sighting):
            self._resume_s = self._clock() + self._settings.settle_s
            return None
        if self._stamp(name) != sighting.stamp:
            return self._look()
        del self._pending[name]
        delivered.record(shown, sighting.stamp, export, used=isinstance(delivery, Scan))
        if isinstance(delivery, Scan):
            delivered.drawn_s = max(delivered.drawn_s, sighting.drawn_s)
        self._unsaved = True
        return delivery

    def _try_later(self, name: str, sighting: Sighting, error: OSError) -> Notice | None:
        """A file that another program holds open is not a bad file, however long that lasts."""
        overdue = self._waited(sighting) >= _LONGEST_WAIT
        self._pending[name] = replace(sighting, retry_s=self._clock() + self._settings.settle_s, reported=overdue)
        reason = Why.LOCKED(file=_printable(name), text=str(error.strerror))
        return Notice(self._clock(), reason, needs_attention=True) if overdue and not sighting.reported else None

    def _scan_of(self, shown: str, sighting: Sighting, named: ExportName, export: Export) -> Scan | Notice:
        now_s, last = self._clock(), self._delivered.shape
        if twin := self._delivered.twin(export.digest):
            return Notice(now_s, Why.SEEN_BEFORE(file=shown, twin=twin))
        if last and export.shape < last and export.shape != self._delivered.refused_shape:
            raise InputError(
                f"{shown} stops short of the last export ({export.shape.points} points against {last.points}). "
                "Save it again; if the range was changed on purpose, the next export like it is accepted."
            )
        saved_for_s = self._age_s(sighting.saved_s)
        if saved_for_s < -_CLOCK_SLACK_S:
            raise InputError(
                f"{shown} is dated {-saved_for_s / 60:.0f} min in the future, so its age is unknown. "
                "Set the clock of the computer that saves the exports."
            )
        self._their_offset_s = sighting.saved_s + saved_for_s - time.monotonic()
        age_s = max(saved_for_s + sighting.saved_s - sighting.drawn_s, now_s - sighting.since_s)
        waiting = (found.named for found in self._pending.values() if self._waited(found) >= 1 and not found.retry_s)
        # One of another batch or column leaves this one the newest of its own.
        backlog = any(
            other and other is not named and other.owner == named.owner and not other.repeat for other in waiting
        )
        scan = Scan(now_s, export.spectrum, age_s, named.sample, named.batches, named.column, named.repeat, backlog)
        return replace(scan, instrument=export.instrument)

    def _age_s(self, dated_s: float) -> float:
        """When our wall clock is stepped, the one that dates the files may or may not go with it."""
        ages_s = time.time() - dated_s, time.monotonic() + self._their_offset_s - dated_s
        return min((age_s for age_s in ages_s if age_s >= -_CLOCK_SLACK_S), default=ages_s[0])

    def _not_a_sample(self, name: str) -> Notice:
        """A spectrum whose name does not fit is most likely a sample, unless it is another format of one that does."""
        shown, pattern = _printable(name), self._settings.pattern
        if is_blank(self._settings, shown):
            return Notice(self._clock(), Why.BLANK_FILE(file=shown))
        twin = Path(name).stem + Path(pattern).suffix
        misnamed = twin == name or not (self._settings.path / twin).exists()
        try:
            read_export(self._settings.path / name, self._settings.quantity)
        except InputError:
            misnamed = False
        return Notice(self._clock(), Why.MISNAMED(file=shown, pattern=pattern), needs_attention=misnamed)

    def _waited(self, sighting: Sighting) -> float:
        return (self._clock() - sighting.since_s) / self._settings.settle_s

    def _overtaken(self, sighting: Sighting) -> bool:
        """A program that has gone on to the next file is done with this one."""
        others = self._pending.values()
        return any(other.stamp[0] > sighting.stamp[0] and self._waited(other) > _FIRST_WAIT for other in others)


def _printable(text: str) -> str:
    """A share may hand over names that are not UTF-8, which JSON cannot hold."""
    return text.encode(errors="backslashreplace").decode()
