"""How the `batch` commands are told which journal to open."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from config.settings import load_settings
from models.language import Language
from monitor.api.inputs import find_journal
from monitor.cli.console import check_outputs
from monitor.journal.archives import archivings, opened_with

JournalFile = Annotated[
    Path,
    Option("--config", "-c", envvar="ELUCUT_CONFIG", help="The settings file, state folder, journal or archive."),
]
ArchiveFiles = Annotated[
    list[Path] | None, Option("--archive", help="Read this archive together with the journal; may be repeated.")
]
BatchName = Annotated[str | None, Argument(metavar="[BATCH]", help="Its name in `batch list`.")]
Who = Annotated[str | None, Option(help="Your name, for the journal.  [default: your login name]")]
RecordLanguage = Annotated[Language | None, Option("--language", help="[default: that of the settings file]")]


def language_of(config: Path) -> Language:
    return load_settings(config).language if config.suffix == ".toml" else "en"


@contextmanager
def journal(
    config: Path, output: Path | None = None, archives: Sequence[Path] | None = None
) -> Iterator[sqlite3.Connection]:
    """The `output` may overwrite nothing of the journal's: neither its folder nor any of its archives."""
    found = find_journal(config)
    assert found.journal
    with opened_with(found.journal, archives or ()) as db:
        if output:
            state_dir = [] if found.journal == config else [found.journal.parent]
            on_record = [Path(archive.file) for archive in archivings(db)]
            check_outputs([output], [*found.paths, *state_dir, *(archives or ()), *on_record])
        yield db
