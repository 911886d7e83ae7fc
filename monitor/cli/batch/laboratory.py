"""`elucut batch import`, `withdraw`, `agreement` and `export`: the loop back from HPLC."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from drivers.durable import save, saving
from monitor.cli.batch.opening import ArchiveFiles, JournalFile, Who, journal
from monitor.cli.console import note, print_table
from monitor.cli.options import DEFAULT_SETTINGS, LastBatches, login_name
from monitor.journal import queries
from monitor.journal.entries import Agreement

AGREEMENT_COLUMNS = (
    ("target", "target", ""),
    ("name", "batch", ""),
    ("results", "results", "d"),
    ("bias", "mean\nerror", "+.3g"),
    ("score", "score", "+.1f"),
    ("high", "sum\nhigh", ".1f"),
    ("low", "sum\nlow", ".1f"),
)


def import_table(
    table: Annotated[Path, typer.Argument(help="The laboratory's table, report or folder of reports.")],
    config: JournalFile = DEFAULT_SETTINGS,
    target: Annotated[
        list[str] | None,
        typer.Option(help="NAME, NAME=COLUMN or NAME=PEAK.  [default: the model's, salviol_b, total_solids]"),
    ] = None,
    batch: Annotated[str | None, typer.Option(help="The batch, for a table that does not name it.")] = None,
    tolerance: Annotated[
        float | None, typer.Option(min=0, help="Minutes within which a result matches a scan.  [default: 2]")
    ] = None,
    who: Who = None,
    archives: ArchiveFiles = None,
) -> None:
    """Join the laboratory's results to the stored scans, and test the model against them."""
    from drivers.files import TOLERANCE_MIN
    from monitor.lab.importing import import_results, read_results

    with journal(config, archives=archives) as db:
        labels = read_results(db, table, target or (), batch)
        done = import_results(
            db, labels, TOLERANCE_MIN if tolerance is None else tolerance, who or login_name(), login_name()
        )
    note(*done.notes)
    print(
        f"values: {done.new} new, {len(done.corrections)} corrected, {done.unchanged} unchanged; "
        f"rows with no partner: {len(done.unplaced)}",
        *(f"corrected: {text}" for text in done.corrections),
        *(f"no partner: {text}" for text in done.unplaced),
        *map(_in_words, done.agreements),
        sep="\n",
    )


def withdraw(
    name: Annotated[str, typer.Argument(metavar="BATCH")],
    sample: Annotated[str, typer.Argument(help="As the batch's record names it.")],
    reason: Annotated[str, typer.Option(help="Why, for the journal.")],
    config: JournalFile = DEFAULT_SETTINGS,
    who: Who = None,
) -> None:
    """Take back a sample's results. They stay on record, but no longer count."""
    from monitor.lab.importing import notes_on_late_records, withdraw_sample

    with journal(config) as db:
        standing = withdraw_sample(db, name, sample, reason, who or login_name(), login_name())
        note(*notes_on_late_records(db, [name]))
    print(f"withdrawn: {name} {sample}", *([_in_words(standing)] if standing else []), sep="\n")


def _in_words(standing: Agreement) -> str:
    return f"model {standing.model}{' needs retraining' if standing.biased else ''}: {standing.text}"


def agreement(
    config: JournalFile = DEFAULT_SETTINGS,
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


def export(
    names: Annotated[list[str] | None, typer.Argument(metavar="BATCH", help="[default: all]")] = None,
    config: JournalFile = DEFAULT_SETTINGS,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The CSV file.  [default: stdout]")] = None,
    last: LastBatches = None,
    rows: Annotated[
        Literal["scans", "labelled", "results"],
        typer.Option(help="Every scan, only those with a result, or the results without spectra."),
    ] = "scans",
    archives: ArchiveFiles = None,
) -> None:
    """Write batches as a spectra table with the current results, for `train`, `replay` and `predict`."""
    from monitor.lab.tables import choose_batches, export_results, export_scans, without_archived

    with journal(config, output, archives) as db, saving(output) if output else nullcontext(sys.stdout) as stream:
        batches = choose_batches(db, names or (), last, labelled=rows != "scans")
        if rows == "results":
            export_results(db, batches, stream)
        else:
            batches, notes = without_archived(db, batches, names or ())
            note(*notes)
            export_scans(db, batches, rows == "labelled", stream)
            if any(result.spans_min for batch in batches for result in queries.current_results(db, batch.name)):
                note("Fractions and pools belong to no one scan: write them with --rows results, to give as --labels")
    if output:
        note(f"Wrote {len(batches)} batches to {output}")
