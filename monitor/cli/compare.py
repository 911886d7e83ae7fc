"""`elucut compare`: past batches through the model in use and the one that might replace it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from drivers.durable import save
from models.evaluation.comparison import Compared, Side
from models.evaluation.screening import Rulings
from monitor.api.compare import compare
from monitor.api.inputs import sort_inputs
from monitor.api.replay import cut_rules
from monitor.cli import replay
from monitor.cli.console import check_outputs, note, print_table
from monitor.cli.options import (
    MODEL_HELP,
    ChosenBatches,
    CutFile,
    Drop,
    Keep,
    LastBatches,
    SpectraQuantity,
    Start,
    Stop,
    TargetColumns,
)

COLUMNS = (
    ("batch", "batch", ""),
    ("model", "model", ""),
    ("results", "results", "d"),
    ("rmse", "RMSE", "#.3g"),
    ("bias", "bias", "+.2g"),
)


def command(
    old: Annotated[str, Argument(help=MODEL_HELP)],
    new: Annotated[str, Argument(help=MODEL_HELP)],
    spectra: Annotated[list[Path], Argument(help="Recorded batches: files, or a journal's settings file or folder.")],
    start: Start = None,
    stop: Stop = None,
    config: CutFile = None,
    labels: Annotated[Path | None, Option(help="The laboratory's table for the files.")] = None,
    target: TargetColumns = None,
    batch: ChosenBatches = None,
    last: LastBatches = None,
    keep: Keep = None,
    drop: Drop = None,
    as_json: Annotated[bool, Option("--json", help="Write JSON in place of the table.")] = False,
    report: Annotated[Path | None, Option(help="Also write an HTML report that draws the batches.")] = None,
    quantity: SpectraQuantity = None,
) -> None:
    """Replay past batches through two models, and show their errors and cuts side by side."""
    given = sort_inputs(spectra, labels, quantity, batch, last)
    check_outputs([report] if report else [], [*given.paths, Path(old), Path(new), *filter(None, [config])])
    config = config or given.cut_settings
    rules = None if (start, stop, config) == (None, None, None) else cut_rules(start, stop, config)
    done = compare(old, new, given, rules, Rulings(keep or (), drop or ()), target or ())
    note(*done.notes)
    sides, preference, compared = done.models, done.preference, done.batches
    if as_json:
        named = {side: {"model": model.digest, "trained_on": model.batches} for side, model in sides.items()}
        verdict = {"better": preference.better, "text": preference.text, "tone": preference.verdict.tone}
        print(json.dumps({**named, **verdict, "batches": list(map(asdict, compared))}, indent=2))
    else:
        cuts = [column for column in replay.columns(sides["old"].targets[0].unit) if column[0] != "batch"]
        print_table([*COLUMNS, *cuts], [_row(found, side) for found in compared for side in sides], always=2)
        print("\n* was trained on this batch, which flatters its figures")
        for side, model in sides.items():
            print(f"{side}: model {model.digest}, trained on {', '.join(model.batches) or 'spectra of no named batch'}")
        print(preference.verdict)
    if report:
        from models.reports.comparison import comparison_report

        save(report, comparison_report(sides, preference, compared, done.drawn, done.rules))
        note(f"Wrote the report to {report}")


def _row(compared: Compared, name: str) -> dict[str, Any]:
    side: Side = getattr(compared, name)
    return vars(side) | {"batch": compared.batch, "model": name + "*" * side.trained_on, "results": compared.results}
