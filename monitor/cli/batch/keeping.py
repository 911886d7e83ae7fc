"""`elucut batch verify`, `backup` and `archive`: keeping the journal sound, safe and small."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from models.errors import counted, listed
from monitor.cli.batch.opening import BatchName, JournalFile, journal
from monitor.cli.console import note, progress
from monitor.cli.options import DAY_FORMATS, DEFAULT_SETTINGS, login_name
from monitor.journal import store


def verify(
    name: BatchName = None,
    config: JournalFile = DEFAULT_SETTINGS,
    places: Annotated[
        list[Path] | None,
        typer.Option("--archive", exists=True, help="An archive that has moved, or its folder; may be repeated."),
    ] = None,
    require_archives: Annotated[
        bool, typer.Option("--require-archives", help="Count an archive that cannot be found as missing.")
    ] = False,
) -> None:
    """Check the chain and recompute every decision, of one batch or of all. Exits 1 if altered, 3 if incomplete."""
    from monitor.journal.verify import verify as verify_journal
    from monitor.journal.verify_archives import verify_archives

    with journal(config) as db, progress() as advance:
        found, seal = verify_journal(db, name, advance), store.seal_of(db)
        # A journal that has been altered is no witness to its archives.
        checked = [] if found.problems else verify_archives(db, name, places or (), advance)
    absent = [f"{one.file}, with the scans of {listed(one.batches)}, was not found" for one in checked if one.is_absent]
    if problems := [*found.problems, *(f"{one.file}: {problem}" for one in checked for problem in one.problems)]:
        print("FAILED", *problems, sep="\n")
        raise typer.Exit(1)
    if losses := [*found.losses, *(absent if require_archives else ())]:
        print("INCOMPLETE: the records are unaltered, but some are missing", *losses, sep="\n")
        raise typer.Exit(3)
    parts = {"ok": found} | {f"archive {one.file}": one.verification for one in checked if one.verification}
    for title, part in parts.items():
        print(f"{title}: {part.records} records intact, {part.decisions} decisions recomputed")
        if part.earlier_rules:
            print(f"{listed(part.earlier_rules)}: the readings agree, but the decisions came from earlier rules")
    for text in absent:
        print(f"NOT CHECKED: {text}. Say where it is with --archive")
    print(f"seal of this archive: {seal}" if seal else f"head: {found.head}")


def backup(
    output: Annotated[Path, typer.Option("--output", "-o", help="The new file.")],
    config: JournalFile = DEFAULT_SETTINGS,
) -> None:
    """Copy the journal. To restore it, put the copy into an empty state folder as journal.sqlite."""
    with journal(config) as db:
        store.back_up(db, output)
    note(f"Wrote the backup to {output}")


def archive(
    output: Annotated[Path, typer.Option("--output", "-o", help="The new .sqlite file, best on another disk.")],
    names: Annotated[list[str] | None, typer.Argument(metavar="BATCH", help="Finished batches.")] = None,
    before: Annotated[
        datetime | None,
        typer.Option(formats=[*DAY_FORMATS, "%Y-%m-%d %H:%M"], metavar="DATE", help="All that ended before this day."),
    ] = None,
    config: JournalFile = DEFAULT_SETTINGS,
) -> None:
    """Move finished batches' scans to a file that opens like a journal. If it is cut short, run it again."""
    from monitor.api.archive import archive_batches

    with journal(config) as db, progress() as advance:
        done = archive_batches(db, names or (), before, output, login_name(), advance)
        journal_mb = store.file_of(db).stat().st_size / 1e6
    note(*done.notes)
    if done.archive is None:
        print("no finished batch to archive" + (f" from before {before:%Y-%m-%d %H:%M}" if before else ""))
        return
    batches, archive_mb = done.archive.batches, output.stat().st_size / 1e6
    print(
        f"archived {counted(len(batches), 'batch')}: {listed(batches)}",
        f"{output} has {archive_mb:,.1f} MB, and the journal {journal_mb:,.1f} MB",
        f"seal: {done.archive.seal}",
        sep="\n",
    )
