"""`elucut adapt`: a model carried over to another spectrometer, or to a response that has drifted."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from drivers.durable import save
from drivers.files import TOLERANCE_MIN
from models.evaluation.screening import Rulings
from models.inference.model import dump_model
from models.training.options import Options
from monitor.api.adapt import adapt_model
from monitor.api.compare import find_model
from monitor.api.inputs import sort_inputs
from monitor.cli.console import check_outputs, note
from monitor.cli.options import (
    MODEL_HELP,
    ChosenBatches,
    Drop,
    Instrument,
    Keep,
    LastBatches,
    SpectraQuantity,
    TargetColumns,
    Tolerance,
)


def command(
    model: Annotated[str, Argument(help=MODEL_HELP)],
    spectra: Annotated[list[Path], Argument(help="The bridging batch: tables, exports or folders, or a journal.")],
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    labels: Annotated[Path | None, Option(help="The laboratory's table, with about five results.")] = None,
    target: TargetColumns = None,
    report: Annotated[Path | None, Option(help="Also write an HTML report.")] = None,
    instrument: Instrument = None,
    quantity: SpectraQuantity = None,
    tolerance: Tolerance = TOLERANCE_MIN,
    batch: ChosenBatches = None,
    last: LastBatches = None,
    keep: Keep = None,
    drop: Drop = None,
) -> None:
    """Make a model for another spectrometer, or after a retraining alarm, from the old one and one batch."""
    given = sort_inputs(spectra, labels, quantity, batch, last)
    check_outputs([output, *([report] if report else [])], [*given.paths, Path(model)])
    options = Options(
        rulings=Rulings(keep or (), drop or ()),
        instrument=instrument,
        sources=given.names,
    )
    done = adapt_model(find_model(model, given.journal), given, options, tolerance, target or ())
    note(*done.notes)
    save(output, dump_model(done.adaptation.model))
    print(done.adaptation.verdict)
    note(f"Wrote model {done.adaptation.model.digest} to {output}")
    if report:
        from models.reports.adaptation import adaptation_report  # spares a run without a report the slow imports

        save(report, adaptation_report(done.adaptation))
        note(f"Wrote the report to {report}")
