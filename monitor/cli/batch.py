"""`elucut batch`: the journal's batches. All of it works while the service runs."""

import json
import sqlite3
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from config.settings import load_settings
from drivers.durable import save, saving
from models.errors import InputError, listed
from monitor.api.batches import list_batches
from monitor.cli.console import check_outputs, note, print_table, progress
from monitor.cli.options import DEFAULT_SETTINGS, LastBatches, SettingsFile, login_name
from monitor.journal import queries, store
from monitor.journal.entries import Agreement

BatchName = Annotated[str | None, typer.Argument(metavar="[BATCH]", help="Its name in `batch list`.")]
Who = Annotated[str | None, typer.Option(help="Your name, for the journal.  [default: your login name]")]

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
    ("pool_mass", "mass", ".4g"),
    ("pool_purity", "purity", ".1%"),
    ("model", "model", ""),
)
AGREEMENT_COLUMNS = (
    ("target", "target", ""),
    ("name", "batch", ""),
    ("results", "results", "d"),
    ("bias", "mean\nerror", "+.3g"),
    ("score", "score", "+.1f"),
    ("high", "sum\nhigh", ".1f"),
    ("low", "sum\nlow", ".1f"),
)

command = typer.Typer(no_args_is_help=True, rich_markup_mode=None)


def journal(config: Path, output: Path | None = None) -> AbstractContextManager[sqlite3.Connection]:
    state_dir = load_settings(config).state_dir
    check_outputs([output] if output else [], [config, state_dir])
    return store.opened(state_dir)


@command.command("list")
def show_list(
    config: SettingsFile = DEFAULT_SETTINGS, as_json: Annotated[bool, typer.Option("--json")] = False
) -> None:
    """List the batches, oldest first."""
    with journal(config) as db:
        rows = list_batches(db)
    if as_json:
        print(json.dumps(rows, indent=2))
    else:
        print_table(COLUMNS, [row | {"open": "open" if row["open"] else None} for row in rows], always=1)


@command.command()
def report(
    name: BatchName = None,
    config: SettingsFile = DEFAULT_SETTINGS,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The HTML file.  [default: stdout]")] = None,
) -> None:
    """Write a batch's record, by default the latest batch's, as one printable HTML file."""
    from monitor.api.record import batch_record

    if not output and sys.stdout.isatty():
        raise InputError("the record is a web page: name a file for it, as in -o batch.html")
    with journal(config, output) as db:
        page = batch_record(db, name)
    if output:
        save(output, page)
        note(f"Wrote the record to {output}")
    else:
        sys.stdout.buffer.write(page.encode())


@command.command()
def verify(name: BatchName = None, config: SettingsFile = DEFAULT_SETTINGS) -> None:
    """Check the chain and recompute every decision, of one batch or of all. Exits 1 if altered, 3 if incomplete."""
    from monitor.journal.verify import verify as verify_journal

    with journal(config) as db, progress() as advance:
        found = verify_journal(db, name, advance)
    if found.problems:
        print("FAILED", *found.problems, sep="\n")
        raise typer.Exit(1)
    if found.losses:
        print("INCOMPLETE: the records are unaltered, but some are missing", *found.losses, sep="\n")
        raise typer.Exit(3)
    print(f"ok: {found.records} records intact, {found.decisions} decisions recomputed")
    if found.earlier_rules:
        print(f"{listed(found.earlier_rules)}: the readings agree, but the decisions came from earlier rules")
    print(f"head: {found.head}")


@command.command("import")
def import_table(
    table: Annotated[Path, typer.Argument(help="The laboratory's results, with each sample's id or time.")],
    config: SettingsFile = DEFAULT_SETTINGS,
    target: Annotated[
        list[str] | None,
        typer.Option(help="NAME or NAME=COLUMN; may be repeated.  [default: the model's, salviol_b, total_solids]"),
    ] = None,
    batch: Annotated[str | None, typer.Option(help="The batch, for a table that does not name it.")] = None,
    tolerance: Annotated[
        float | None, typer.Option(min=0, help="Minutes within which a result matches a scan.  [default: 2]")
    ] = None,
    who: Who = None,
) -> None:
    """Join the laboratory's results to the stored scans, and test the model against them."""
    from drivers.files import TOLERANCE_MIN
    from monitor.lab.importing import import_results, read_results

    with journal(config) as db:
        labels = read_results(db, table, target or (), batch)
        done = import_results(db, labels, TOLERANCE_MIN if tolerance is None else tolerance, who or login_name())
    note(*done.notes)
    print(
        f"values: {done.new} new, {len(done.corrections)} corrected, {done.unchanged} unchanged; "
        f"rows with no partner: {len(done.unplaced)}",
        *(f"corrected: {text}" for text in done.corrections),
        *(f"no partner: {text}" for text in done.unplaced),
        *map(_in_words, done.agreements),
        sep="\n",
    )


@command.command()
def withdraw(
    name: Annotated[str, typer.Argument(metavar="BATCH")],
    sample: Annotated[str, typer.Argument(help="As the batch's record names it.")],
    reason: Annotated[str, typer.Option(help="Why, for the journal.")],
    config: SettingsFile = DEFAULT_SETTINGS,
    who: Who = None,
) -> None:
    """Take back a sample's results. They stay on record, but no longer count."""
    from monitor.lab.importing import withdraw_sample

    with journal(config) as db:
        standing = withdraw_sample(db, name, sample, reason, who or login_name())
    print(f"withdrawn: {name} {sample}", *([_in_words(standing)] if standing else []), sep="\n")


def _in_words(standing: Agreement) -> str:
    return f"model {standing.model}{' needs retraining' if standing.biased else ''}: {standing.text}"


@command.command()
def agreement(
    config: SettingsFile = DEFAULT_SETTINGS,
    model: Annotated[str | None, typer.Option(help="An earlier model's digest.  [default: the one in use]")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Also chart it in this HTML file.")] = None,
) -> None:
    """Compare a model's readings with the laboratory's results, batch by batch, and test for a sustained bias."""
    from monitor.lab.agreement import agreement_of, assess_model, named_model

    with journal(config, output) as db:
        chosen = named_model(db, model or "current")
        assessments = assess_model(db, chosen)
    rows = [
        vars(stretch) | {"target": found.target.name, "results": len(stretch.pairs)}
        for found in assessments
        for stretch in found.stretches
    ]
    if rows:
        print_table(AGREEMENT_COLUMNS, rows, always=1)
    print(_in_words(agreement_of(chosen, assessments)))
    if output:
        from models.reports.agreement import agreement_report

        save(output, agreement_report(chosen, assessments))
        note(f"Wrote the chart to {output}")


@command.command()
def export(
    names: Annotated[list[str] | None, typer.Argument(metavar="[BATCH]...", help="[default: all]")] = None,
    config: SettingsFile = DEFAULT_SETTINGS,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The CSV file.  [default: stdout]")] = None,
    last: LastBatches = None,
    rows: Annotated[
        Literal["scans", "labelled", "results"],
        typer.Option(help="Every scan, only those with a result, or the results without spectra."),
    ] = "scans",
) -> None:
    """Write batches as a spectra table with the current results, for `train`, `replay` and `predict`."""
    from monitor.lab.tables import choose_batches, export_results, export_scans

    with journal(config, output) as db, saving(output) if output else nullcontext(sys.stdout) as stream:
        batches = choose_batches(db, names or (), last, labelled=rows != "scans")
        if rows == "results":
            export_results(db, batches, stream)
        else:
            export_scans(db, batches, rows == "labelled", stream)
            if any(result.spans_min for batch in batches for result in queries.current_results(db, batch.name)):
                note("Fractions and pools belong to no one scan: write them with --rows results, to give as --labels")
    if output:
        note(f"Wrote {len(batches)} batches to {output}")


@command.command()
def backup(
    output: Annotated[Path, typer.Option("--output", "-o", help="The new file.")],
    config: SettingsFile = DEFAULT_SETTINGS,
) -> None:
    """Copy the journal. To restore it, put the copy into an empty state folder as journal.sqlite."""
    with journal(config) as db:
        store.back_up(db, output)
    note(f"Wrote the backup to {output}")
