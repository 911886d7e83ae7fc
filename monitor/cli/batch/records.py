"""`elucut batch list` and `report`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from drivers.durable import save
from models.errors import InputError
from models.language import speaking
from models.numerals import mass
from monitor.api.batches import list_batches
from monitor.cli.batch.opening import ArchiveFiles, BatchName, JournalFile, RecordLanguage, journal, language_of
from monitor.cli.console import note, print_table
from monitor.cli.options import DEFAULT_SETTINGS

COLUMNS = (
    ("batch", "batch", ""),
    ("started", "started", ""),
    ("mode", "mode", ""),
    ("open", "open", ""),
    ("start_min", "start\nmin", ".1f"),
    ("stop_min", "stop\nmin", ".1f"),
    ("marked_start_min", "marked\nstart", ".1f"),
    ("marked_stop_min", "marked\nstop", ".1f"),
    ("scans", "scans", "d"),
    ("invalid_scans", "invalid", "d"),
    ("pool_mass", "mass", "s"),
    ("pool_purity", "purity", ".1%"),
    ("model", "model", ""),
    ("archive", "archive", ""),
)


def show_list(config: JournalFile = DEFAULT_SETTINGS, as_json: Annotated[bool, typer.Option("--json")] = False) -> None:
    """List the batches, oldest first."""
    with journal(config) as db:
        rows = list_batches(db)
    if as_json:
        print(json.dumps(rows, indent=2))
    else:
        print_table(COLUMNS, list(map(_for_people, rows)), always=1)


def _for_people(row: dict[str, Any]) -> dict[str, Any]:
    return row | {
        "open": "open" if row["open"] else None,
        "pool_mass": None if row.get("pool_mass") is None else mass(row["pool_mass"], row["unit"]),
        "archive": row["archive"] and Path(row["archive"]).name,
    }


def report(
    name: BatchName = None,
    config: JournalFile = DEFAULT_SETTINGS,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="An .html or .json file.  [default: stdout]")
    ] = None,
    archives: ArchiveFiles = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON, whatever the file's name.")] = False,
    language: RecordLanguage = None,
) -> None:
    """Write a batch's record, by default the latest batch's, as one printable HTML file or as JSON."""
    from monitor.api.record import batch_record

    as_json |= bool(output and output.suffix.lower() == ".json")
    if not (output or as_json) and sys.stdout.isatty():
        raise InputError("the record is a web page: name a file for it, as in -o batch.html")
    with speaking(language or language_of(config)), journal(config, output, archives) as db:
        page = batch_record(db, name, as_json)
    if output:
        save(output, page)
        note(f"Wrote the record to {output}")
    else:
        sys.stdout.buffer.write(page.encode())
