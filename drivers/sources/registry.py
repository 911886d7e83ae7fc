"""From settings to a source. A driver is imported only when asked for, so the service pays for no other."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from config.folder import FolderSettings
from config.sources import InstrumentSettings, ReplaySettings, SimulatorSettings, SourceSettings
from drivers.sources.cued_playback import CuedPlayback, Eluted, Rehearsal
from drivers.sources.finding import Finding, source_axis
from drivers.sources.playback import Bookmark, Playback, Recording
from drivers.sources.source import Clock, Source, SourceError
from models.errors import InputError

__all__ = ["Finding", "inspect_source", "is_rehearsal", "open_rehearsal", "open_source", "source_axis"]


def open_source(settings: SourceSettings, state_dir: Path, clock: Clock, resume: Bookmark | None = None) -> Source:
    """Raise InputError for bad settings or files. Absent hardware is no error until it is read.

    A rehearsal that was interrupted carries on after `resume`.
    """
    if isinstance(settings, SimulatorSettings | ReplaySettings):
        return Playback(_recordings(settings), settings.speed, clock, resume)
    if isinstance(settings, FolderSettings):
        from drivers.sources.folder.source import FolderSource

        return FolderSource(settings, state_dir, clock)
    from drivers.sources.spectrometer.source import InstrumentSource

    return InstrumentSource(settings, state_dir, clock)


def open_rehearsal(
    settings: SimulatorSettings | ReplaySettings,
    clock: Clock,
    resume: Bookmark | None,
    cued_from_s: Callable[[], float | None],
    eluted: Eluted,
) -> Source:
    """One that can be taken over. The simulator then makes batch after batch, and a replay goes round its file."""
    own = _recordings(settings)

    def recording(number: int) -> Recording:
        if isinstance(settings, ReplaySettings):
            return own[number % len(own)]
        from drivers.sources.simulator import batches

        return batches.recording(settings, number)

    cued = partial(CuedPlayback, recording, settings.speed, eluted=eluted)
    return Rehearsal(Playback(own, settings.speed, clock, resume), cued, cued_from_s)


def is_rehearsal(settings: SourceSettings, source: Source, known: bool | None) -> bool:
    """Whether its scans are make-believe. An instrument is asked unless that is `known`, and is then held to it."""
    if not isinstance(settings, InstrumentSettings):
        return settings.playback
    from drivers.sources.spectrometer.source import InstrumentSource

    assert isinstance(source, InstrumentSource)
    if known is None:
        with suppress(SourceError):
            known = source.connection.identity().emulated
    source.connection.emulated = bool(known)
    return bool(known)


def _recordings(settings: SimulatorSettings | ReplaySettings) -> list[Recording]:
    if isinstance(settings, SimulatorSettings):
        from drivers.sources.simulator import batches

        return [batches.recording(settings, index) for index in range(settings.batches or 1)]
    from drivers.sources import replay

    return replay.recordings(settings.path, settings.labels)


def inspect_source(settings: SourceSettings, state_dir: Path) -> list[Finding]:
    """Try a source without changing anything that it keeps."""
    from drivers.sources import inspection
    from drivers.sources.spectrometer.source import InstrumentSource

    try:
        if isinstance(settings, SimulatorSettings | ReplaySettings):
            return [inspection.inspect_rehearsal(_recordings(settings))]
        if isinstance(settings, FolderSettings):
            return [inspection.inspect_folder(settings)]
        with closing(InstrumentSource(settings, state_dir, time.monotonic)) as source:
            return list(inspection.inspect_instrument(source))
    except (InputError, SourceError) as error:
        return [Finding.problem(str(error))]
    except OSError as error:
        return [Finding(False, f"cannot use {error.filename}: {error.strerror}", "check `path` and its permissions")]
