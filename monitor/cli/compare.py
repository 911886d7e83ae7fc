"""`elucut compare`: past batches through the model in use and the one that might replace it."""

import json
from collections import deque
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

from drivers.durable import save
from drivers.files import Quantity
from drivers.files.joining import join_units
from models.cut import CutRules
from models.errors import InputError
from models.evaluation.comparison import Compared, Side, compare_batch, judge
from models.evaluation.scoring import Run
from models.inference.model import Model
from monitor.cli import replay
from monitor.cli.console import check_outputs, note, print_table
from monitor.cli.journals import ChosenBatches, LastBatches, sort_inputs
from monitor.model_file import load_model

BATCHES_DRAWN = 12
MODEL_HELP = 'A model file; or of the journal\'s models a digest, "current" or "previous".'

COLUMNS = (
    ("batch", "batch", ""),
    ("model", "model", ""),
    ("results", "results", "d"),
    ("rmse", "RMSE", "#.3g"),
    ("bias", "bias", "+.2g"),
    *(column for column in replay.COLUMNS if column[0] != "batch"),
)


def command(
    old: Annotated[str, Argument(help=MODEL_HELP)],
    new: Annotated[str, Argument(help=MODEL_HELP)],
    spectra: Annotated[list[Path], Argument(help="Recorded batches: files, or a journal's settings file or folder.")],
    start: replay.Start = None,
    stop: replay.Stop = None,
    config: replay.CutFile = None,
    labels: Annotated[Path | None, Option(help="The laboratory's table for the files.")] = None,
    batch: ChosenBatches = None,
    last: LastBatches = None,
    as_json: Annotated[bool, Option("--json", help="Write JSON in place of the table.")] = False,
    report: Annotated[Path | None, Option(help="Also write an HTML report that draws the batches.")] = None,
    quantity: Annotated[Quantity | None, Option(help="What the spectra hold, where they do not say.")] = None,
) -> None:
    """Replay past batches through two models, and show their errors and cuts side by side."""
    given = sort_inputs(spectra, labels, batch, last)
    others = [path for path in (Path(old), Path(new), config, labels) if path]
    check_outputs([report] if report else [], [*given.paths, *others])
    models = [_model(name, given.journal) for name in (old, new)]
    _check_alike(models, (old, new))
    product = models[0].targets[0]
    rules = _rules(start, stop, config or given.cut_settings, models)

    compared: list[Compared] = []
    drawn: deque[tuple[Compared, Sequence[Run]]] = deque(maxlen=BATCHES_DRAWN)
    for table, script in given.each_table(lambda files: replay.load_batches(models[0], files, labels, quantity)):
        for rows in table.batch_rows().values():
            scans = replay.in_order(table, rows, script)
            runs = [replay.read_run(model, scans, script) for model in models]
            measured = scans.references.get(product.name, np.full(len(scans), np.nan))
            compared.append(compare_batch(models, runs, measured, rules))
            drawn.append((compared[-1], runs))
    verdict = judge(models[0], models[1], compared)

    sides = dict(zip(("old", "new"), models, strict=True))
    if as_json:
        named = {side: {"model": model.digest, "trained_on": model.batches} for side, model in sides.items()}
        print(json.dumps({**named, **asdict(verdict), "batches": list(map(asdict, compared))}, indent=2))
    else:
        print_table(COLUMNS, [_row(found, side) for found in compared for side in sides], always=2)
        print("\n* was trained on this batch, which flatters its figures")
        for side, model in sides.items():
            print(f"{side}: model {model.digest}, trained on {', '.join(model.batches) or 'spectra of no named batch'}")
        print(verdict.text)
    if report:
        from models.reports.comparison import comparison_report

        save(report, comparison_report(sides, verdict, compared, drawn, rules))
        note(f"Wrote the report to {report}")


def _model(name: str, journal: Path | None) -> Model:
    if journal is None or Path(name).suffix or Path(name).is_file():
        return load_model(Path(name))
    from monitor.journal.store import opened
    from monitor.lab.agreement import named_model

    with opened(journal) as db:
        return named_model(db, name)


def _rules(start: float | None, stop: float | None, config: Path | None, models: Sequence[Model]) -> CutRules | None:
    if (start, stop, config) == (None, None, None):
        note("No cuts are shown: give --start and --stop, or --config with a [cut] section.")
        return None
    rules = replay.cut_rules(start, stop, config)
    for model in models:
        rules = rules.for_targets([target.name for target in model.targets])
    return rules


def _check_alike(models: Sequence[Model], names: Sequence[str]) -> None:
    old, new = (model.targets[0].name for model in models)
    if old != new:
        raise InputError(f"{names[0]} cuts on {old} and {names[1]} on {new}: compare two models of one product")
    units = [model.targets[0].unit for model in models]
    join_units((name, {old: unit}) for name, unit in zip(names, units, strict=True) if unit)
    if len({model.optics for model in models if model.optics}) > 1:
        note(f"The models are for different set-ups ({models[0].optics}; {models[1].optics}), so one will be far off.")
    for name, model in zip(names, models, strict=True):
        if model.unfit_to_cut:
            note(f"The service would refuse {name}, as {model.unfit_to_cut}.")


def _row(compared: Compared, name: str) -> dict[str, Any]:
    side: Side = getattr(compared, name)
    return vars(side) | {"batch": compared.batch, "model": name + "*" * side.trained_on, "results": compared.results}
