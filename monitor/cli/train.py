"""`elucut train`: labelled spectra in, a validated model and its report out."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from drivers.durable import save
from drivers.files import TOLERANCE_MIN
from models.evaluation.screening import Rulings
from models.inference.model import dump_model
from models.training.options import Method, Options
from models.training.selection import Direction
from monitor.api.inputs import sort_inputs
from monitor.api.train import stated_optics, stated_rules, train_model, training_summary
from monitor.cli.console import check_outputs, note, progress
from monitor.cli.options import (
    ChosenBatches,
    Drop,
    Instrument,
    Keep,
    LastBatches,
    SpectraQuantity,
    Tolerance,
    parse_range,
)


def command(
    spectra: Annotated[list[Path], Argument(help="Tables, exports or folders of spectra, or a journal's settings.")],
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    labels: Annotated[Path | None, Option(help="The laboratory's table, report or folder of reports.")] = None,
    target: Annotated[
        list[str] | None,
        Option(help="What to predict; repeat for more. The first drives the cut. Add total_solids to get purity."),
    ] = None,
    method: Annotated[
        Method, Option(help="`auto` is the most accurate, `stepwise` a short equation.")
    ] = Method.STEPWISE,
    test_batch: Annotated[list[str] | None, Option(help="Hold this batch out altogether; may be repeated.")] = None,
    axis_range: Annotated[str | None, Option("--range", metavar="LO:HI", help="Use only this much axis.")] = None,
    report: Annotated[Path | None, Option(help="Also write an HTML report.")] = None,
    start: Annotated[float | None, Option(help="With --stop, each left-out batch is cut and judged.")] = None,
    stop: Annotated[float | None, Option(help="The level at which to stop collecting.")] = None,
    sampling: Annotated[Literal["at-line", "in-line"] | None, Option(help="How the spectra were taken.")] = None,
    path_mm: Annotated[float | None, Option(help="The cell's path length; goes with --sampling.")] = None,
    dilution: Annotated[float | None, Option(help="200 means 1:200; goes with --sampling.")] = None,
    instrument: Instrument = None,
    unit: Annotated[str | None, Option(help="The targets' unit, where their headers give none.")] = None,
    quantity: SpectraQuantity = None,
    tolerance: Tolerance = TOLERANCE_MIN,
    batch: ChosenBatches = None,
    last: LastBatches = None,
    keep: Keep = None,
    drop: Drop = None,
    direction: Annotated[Direction, Option(help="Of stepwise selection.")] = Direction.BOTH,
    p_enter: Annotated[float, Option(help="A term enters below this p-value.")] = 0.05,
    p_remove: Annotated[float, Option(help="A term leaves above this p-value.")] = 0.10,
) -> None:
    """Build a model from spectra and reference values, and validate it on batches that it did not see.

    The target is salviol_b unless you name another. Write NAME=COLUMN or NAME=PEAK where the file calls it
    something else.
    """
    given = sort_inputs(spectra, labels, quantity, batch, last)
    options = Options(
        targets=tuple(target or Options.targets),
        method=method,
        test_batches=tuple(test_batch or ()),
        axis_range=None if axis_range is None else parse_range(axis_range),
        optics=stated_optics(sampling, path_mm, dilution),
        unit=unit,
        direction=direction,
        p_enter=p_enter,
        p_remove=p_remove,
        rulings=Rulings(keep or (), drop or ()),
        rules=stated_rules(start, stop),
        instrument=instrument,
        compare_paper=report is not None,
        sources=given.names,
    )
    check_outputs([output, *([report] if report else [])], given.paths)
    with progress() as advance:
        done = train_model(given, options, tolerance, advance)
    training = done.training
    note(*done.notes)
    save(output, dump_model(training.model))
    print(training_summary(training))
    note(f"Wrote model {training.model.digest} to {output}")
    if report:
        from models.reports.training import training_report  # spares a run without a report the slow imports

        save(report, training_report(training))
        note(f"Wrote the report to {report}")
