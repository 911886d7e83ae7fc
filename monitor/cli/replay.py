"""`elucut replay`: where a model would have cut recorded batches."""

import json
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from typer import Argument, Option

from drivers.durable import save
from drivers.files import Quantity, match_labels, read_labels, read_spectra
from drivers.files.headers import likeness
from drivers.files.joining import join_units
from drivers.parallel import spread
from drivers.sources.replay import checked_times_min
from models.cut import CutRules
from models.errors import InputError
from models.evaluation.replay import Outcome, Script
from models.evaluation.scoring import Run, runs_of, score
from models.inference.model import Model
from models.inference.predict import read_table
from models.reading import SOLIDS
from models.spectrum import SpectraTable
from monitor.cli.console import check_outputs, note, print_table
from monitor.cli.journals import ChosenBatches, LastBatches, sort_inputs
from monitor.model_file import load_model

Start = Annotated[float | None, Option(help="The level at which to start collecting.")]
Stop = Annotated[float | None, Option(help="The level at which to stop collecting.")]
CutFile = Annotated[Path | None, Option(help="Take [cut] from this file; --start and --stop override it.")]

MANY_SCANS = 2000
COLUMNS = (
    ("batch", "batch", ""),
    ("outcome", "outcome", ""),
    ("start_min", "start\nmin", ".1f"),
    ("stop_min", "stop\nmin", ".1f"),
    ("invalid_scans", "invalid\nscans", "d"),
    ("pool_volume_l", "volume\nL", ".4g"),
    ("pool_mass", "mass", ".4g"),
    ("pool_purity", "purity", ".1%"),
    ("start_error_min", "start\nerror", "+.1f"),
    ("stop_error_min", "stop\nerror", "+.1f"),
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
    as_json: Annotated[bool, Option("--json", help="Write JSON, with every event, in place of the table.")] = False,
    report: Annotated[Path | None, Option(help="Also write an HTML report that draws each batch.")] = None,
    quantity: Annotated[Quantity | None, Option(help="What the spectra hold, where they do not say.")] = None,
    batch: ChosenBatches = None,
    last: LastBatches = None,
) -> None:
    """Run recorded batches through the service's own rules, and show each one's cuts and pool."""
    given = sort_inputs(spectra, labels, batch, last)
    rules, loaded = cut_rules(start, stop, config or given.cut_settings), load_model(model)
    rules = rules.for_targets([target.name for target in loaded.targets])
    if report:
        check_outputs([report], [path for path in (model, *given.paths, config, labels) if path])
    if loaded.unfit_to_cut:
        note(f"The service would refuse {model}, as {loaded.unfit_to_cut}.")

    def play(table: SpectraTable, script: Script | None, rows: NDArray[np.intp]) -> tuple[dict[str, Any], Run | None]:
        run = read_run(loaded, in_order(table, rows, script), script)
        return _result(rules, run, run.replay(rules)), run if report else None

    played = []
    for table, script in given.each_table(lambda files: load_batches(loaded, files, labels, quantity)):
        batches = list(table.batch_rows().values())
        played += spread(partial(play, table, script), batches, worthwhile=len(table) > MANY_SCANS)
    results, runs = [result for result, _ in played], [run for _, run in played if run]
    if as_json:
        print(json.dumps(results, indent=2))
    else:
        print_table(COLUMNS, results, always=5)
    if report:
        from models.reports.replay import replay_report  # spares a run without a report the slow imports

        save(report, replay_report(loaded, runs, rules))
        note(f"Wrote the report to {report}")


def cut_rules(start: float | None, stop: float | None, config: Path | None) -> CutRules:
    if config:
        from config.settings import load_cut_rules  # building the whole schema is slow too

        rules = load_cut_rules(config)
        return replace(rules, start=rules.start if start is None else start, stop=rules.stop if stop is None else stop)
    if start is None or stop is None:
        raise InputError("only the plant knows its levels: give --start and --stop, or --config with a [cut] section")
    return CutRules(start, stop)


def load_batches(model: Model, spectra: list[Path], labels: Path | None, quantity: Quantity | None) -> SpectraTable:
    """Timed spectra, with each of the laboratory's results on the scan nearest to it."""
    table, origin = read_spectra(spectra, quantity, axis=model.axis), ", ".join(map(str, spectra[:3]))
    for text in table.notes:
        note(text)
    checked_times_min(table, origin)
    product = model.targets[0].name
    if not labels:
        best = {name: max(table.references, key=partial(likeness, name), default="") for name in (product, SOLIDS)}
        headers = {name: header for name, header in best.items() if likeness(name, header)}
        return replace(
            table,
            references={name: table.references[header] for name, header in headers.items()},
            units={name: table.units[header] for name, header in headers.items() if header in table.units},
        )

    try:
        results = read_labels(labels, [product, SOLIDS])
    except InputError as error:
        results = read_labels(labels, [product])
        note(f"No purity by HPLC: {error}")
    matches, notes = match_labels(results, table)
    if not matches:
        raise InputError(f"{labels}: no result belongs to a scan of {origin}; check the batch names and the times")
    for text in (*results.notes, *notes):
        note(text)
    references = {name: np.full(len(table), np.nan) for name in results.values}
    for name, values in references.items():
        values[[match.scans[0] for match in matches]] = results.values[name][[match.label for match in matches]]
    return replace(table, references=references, units=results.units)


def read_runs(model: Model, table: SpectraTable) -> list[Run]:
    return [read_run(model, in_order(table, rows)) for rows in table.batch_rows().values()]


def in_order(table: SpectraTable, rows: NDArray[np.intp], script: Script | None = None) -> SpectraTable:
    """A batch's rows as they would have come to the service or, from a journal, as they did."""
    assert table.time_min is not None
    return table if script else table.take(rows[np.argsort(table.time_min[rows], kind="stable")])


def read_run(model: Model, batch: SpectraTable, script: Script | None = None) -> Run:
    """Read a batch in sequence, so that a frozen detector shows."""
    model_units = {target.name: target.unit for target in model.targets if target.unit}
    join_units([("the model", model_units), ("the laboratory", batch.units)])
    (run,) = runs_of(batch, read_table(model, batch, in_sequence=True), model.targets[0].name)
    return replace(run, script=script)


def _result(rules: CutRules, run: Run, outcome: Outcome) -> dict[str, Any]:
    result = {
        "batch": outcome.batch,
        "outcome": outcome.summary,
        "start_min": outcome.start_min,
        "stop_min": outcome.stop_min,
        "invalid_scans": outcome.invalid_scans,
        "collected_min": outcome.collected_min,
        **{f"pool_{name}": value for name, value in asdict(outcome.pool).items()},
    }
    if run.product:
        result |= asdict(score(rules, run, outcome))
    events = [
        {"time_min": round(event.time_s / 60, 6), "kind": event.kind, "text": event.text, "late_s": event.late_s}
        for event in outcome.events
    ]
    return result | {"events": events}
