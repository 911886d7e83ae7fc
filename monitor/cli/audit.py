"""`elucut audit`"""

import io
import json
from datetime import datetime, timedelta
from functools import partial
from math import inf
from pathlib import Path
from typing import Annotated

import typer

from drivers.durable import save
from drivers.files import write_rows
from models.errors import InputError
from models.language import speaking, term, tr
from models.reports.document import local_time, render
from monitor.api.audit import AuditLine, audit
from monitor.cli.batch.opening import JournalFile, RecordLanguage, journal, language_of
from monitor.cli.console import note, print_table
from monitor.cli.options import DAY_FORMATS, DEFAULT_SETTINGS
from monitor.journal import queries

Day = partial(typer.Option, formats=DAY_FORMATS, metavar="DATE")


def command(
    first: Annotated[datetime | None, Day("--from", help="The first day, such as 2027-01-31.")] = None,
    last: Annotated[datetime | None, Day("--to", help="The last day, which is included.")] = None,
    config: JournalFile = DEFAULT_SETTINGS,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="An .html, .json or .csv file.")] = None,
    language: RecordLanguage = None,
) -> None:
    """List the changes of settings, models and users, the instrument's upkeep, and every command."""
    from_s = first.timestamp() if first else -inf
    to_s = (last + timedelta(days=1)).timestamp() if last else inf
    if from_s >= to_s:
        raise InputError(f"--from {first:%F} is after --to {last:%F}: swap them")
    with speaking(language or language_of(config)), journal(config, output) as db:
        lines = audit(db, from_s, to_s)
        if output is None:
            _show(lines)
            return
        column = "".join(found.batch.column for found in queries.batches(db, 1))
        save(
            output,
            _as_file(
                output.suffix.lower(), lines, column=column, first=first and first.date(), last=last and last.date()
            ),
        )
    note(f"Wrote {len(lines)} lines to {output}")


def _show(lines: list[AuditLine]) -> None:
    if not lines:
        note(tr("Nothing was done in that period."))
        return
    headings = {"time": tr("Clock"), "kind": tr("Kind"), "who": tr("By"), "batch": tr("Batch"), "what": tr("What")}
    rows = [
        vars(line) | {"time": local_time(line.time_s), "kind": term(line.kind), "who": line.person} for line in lines
    ]
    print_table([(key, heading, "") for key, heading in headings.items()], rows, always=2)


def _as_file(suffix: str, lines: list[AuditLine], **heading: object) -> str:
    if suffix in (".html", ".htm"):
        return render("audit.html", lines=lines, **heading)
    keys = [key for key in AuditLine.__annotations__ if key != "time_s"]
    rows = [
        {"time": datetime.fromtimestamp(line.time_s).astimezone().isoformat(timespec="seconds")}
        | {key: getattr(line, key) for key in keys}
        for line in lines
    ]
    if suffix == ".json":
        return json.dumps(rows, indent=2, ensure_ascii=False) + "\n"
    text = io.StringIO()
    write_rows(["time", *keys], [list(row.values()) for row in rows], text)
    return "\ufeff" + text.getvalue()  # without that mark, Excel would not take it for UTF-8
