"""`elucut replay`: where a model would have cut recorded batches."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from drivers.durable import save
from models.evaluation.screening import Rulings
from models.numerals import mass
from monitor.api.inputs import sort_inputs
from monitor.api.replay import cut_rules, replay
from monitor.cli.console import Form, check_outputs, note, print_table
from monitor.cli.options import (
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
from monitor.model_file import load_model


def columns(unit: str) -> tuple[tuple[str, str, Form], ...]:
    """For a product that is measured in `unit`."""
    return (
        ("batch", "batch", ""),
        ("outcome", "outcome", ""),
        ("start_min", "start\nmin", ".1f"),
        ("stop_min", "stop\nmin", ".1f"),
        ("invalid_scans", "invalid\nscans", "d"),
        ("pool_volume_l", "volume\nL", ".3g"),
        ("pool_mass", "mass", partial(mass, unit=unit)),
        ("pool_purity", "purity", ".1%"),
        ("pool_purity_low", "at\nleast", ".0%"),
        ("pool_purity_high", "at\nmost", ".0%"),
        ("start_error_min", "start\nerror", "+z.1f"),
        ("stop_error_min", "stop\nerror", "+z.1f"),
        ("label_yield", "HPLC\nyield", ".1%"),
        ("label_purity", "HPLC\npurity", ".1%"),
    )


def command(
    model: Annotated[Path, Argument(help="A model file from `elucut train`.")],
    spectra: Annotated[list[Path], Argument(help="Tables, exports or folders of timed spectra, or a journal.")],
    start: Start = None,
    stop: Stop = None,
    config: CutFile = None,
    labels: Annotated[Path | None, Option(help="The laboratory's table, to score the cuts against.")] = None,
    target: TargetColumns = None,
    as_json: Annotated[bool, Option("--json", help="Write JSON, with every event, in place of the table.")] = False,
    report: Annotated[Path | None, Option(help="Also write an HTML report that draws each batch.")] = None,
    quantity: SpectraQuantity = None,
    batch: ChosenBatches = None,
    last: LastBatches = None,
    keep: Keep = None,
    drop: Drop = None,
) -> None:
    """Run recorded batches through the service's own rules, and show each one's cuts and pool."""
    given = sort_inputs(spectra, labels, quantity, batch, last)
    rules, loaded = cut_rules(start, stop, config or given.cut_settings), load_model(model)
    check_outputs([report] if report else [], [path for path in (model, *given.paths, config) if path])
    done = replay(
        loaded, given, rules, Rulings(keep or (), drop or ()), keep_runs=report is not None, targets=target or ()
    )
    note(*done.notes)
    if as_json:
        print(json.dumps(done.batches, indent=2))
    else:
        print_table(columns(loaded.targets[0].unit), done.batches, always=5)
        print(f"\n{done.verdict}")
    if report:
        from models.reports.replay import replay_report  # spares a run without a report the slow imports

        save(report, replay_report(loaded, done.cuts, done.rules, done.verdict, done.seen))
        note(f"Wrote the report to {report}")
