"""A function for each command of the trainer. Their arguments are named as the commands' options are."""

import logging
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from drivers.files import TOLERANCE_MIN, describing_columns, read_spectra
from models.errors import InputError
from models.evaluation.screening import Rulings
from models.explore.clustering import Dissimilarity, Linkage
from models.inference.model import Model
from models.reports.adaptation import adaptation_report
from models.reports.explore import Scale, explore_report
from models.reports.replay import replay_report
from models.reports.training import training_report
from models.spectrum import Quantity
from models.training.options import Options
from models.training.selection import Direction
from monitor.api import predict as predicting
from monitor.api import replay as replaying
from monitor.api.adapt import adapt_model
from monitor.api.explore import Choice, ObjectKind, explore_file, explored_line, result_tables
from monitor.api.train import stated_optics, stated_rules, train_model, training_summary
from monitor.python.arguments import Data, Names, Results, chosen, inputs_of, is_array, model_of, names, sources_of
from monitor.python.results import (
    Adaptation,
    Exploration,
    File,
    NewModel,
    Predictions,
    Replay,
    Spectra,
    Table,
    Training,
)

_NESTED = ("events", "findings", "collected_min")  # of a replayed batch, and so no column


def read(
    spectra: Data, *, axis: ArrayLike | None = None, quantity: str | None = None, **columns: Collection[Any]
) -> Spectra:
    """Read spectra as absorbance. Further keywords, such as `batch` or `time_min`, give a value for each spectrum."""
    stated = None if quantity is None else chosen(Quantity, quantity)
    table = read_spectra(sources_of(spectra, axis, columns), stated, every_point=True)
    return Spectra(describing_columns(table), _said(table.notes), axis=table.axis, absorbance=table.absorbance)


def load(path: File) -> Model:
    """Load a model file."""
    return model_of(path)


def train(
    spectra: Data,
    labels: Results | None = None,
    *,
    axis: ArrayLike | None = None,
    target: Names = Options.targets,
    method: str = Options.method,
    test_batch: Names = (),
    range: tuple[float, float] | None = None,
    start: float | None = None,
    stop: float | None = None,
    sampling: Literal["at-line", "in-line"] | None = None,
    path_mm: float | None = None,
    dilution: float | None = None,
    instrument: str | None = None,
    unit: str | None = None,
    quantity: str | None = None,
    tolerance: float = TOLERANCE_MIN,
    batch: Names = (),
    last: int | None = None,
    keep: Names = (),
    drop: Names = (),
    direction: str = Options.direction,
    p_enter: float = Options.p_enter,
    p_remove: float = Options.p_remove,
    compare_paper: bool = False,
) -> Training:
    """Build a model from spectra and reference values, and validate it on batches that it did not see."""
    targets = names(target) or Options.targets
    given = inputs_of(spectra, axis, quantity, labels, targets[0], batch, last)
    options = Options(
        targets=targets,
        method=method,
        test_batches=names(test_batch),
        axis_range=range and (min(range), max(range)),
        optics=stated_optics(sampling, path_mm, dilution),
        unit=unit,
        direction=chosen(Direction, direction),
        p_enter=p_enter,
        p_remove=p_remove,
        rulings=Rulings(names(keep), names(drop)),
        rules=stated_rules(start, stop),
        instrument=instrument,
        compare_paper=compare_paper,
        sources=given.names,
    )
    done = train_model(given, options, tolerance)
    training = done.training
    columns = describing_columns(training.table, with_results=False)
    for found in training.targets:
        columns |= {found.name: found.reference, f"{found.name}_fitted": found.fitted}
        columns[f"{found.name}_left_out"] = found.left_out
    return Training(
        columns,
        _said(done.notes),
        summary=training_summary(training),
        report=partial(training_report, training),
        model=training.model,
        verdict=training.verdict,
    )


def predict(
    model: Model | NewModel | File,
    spectra: Data,
    *,
    axis: ArrayLike | None = None,
    quantity: str | None = None,
    batch: Names = (),
    last: int | None = None,
) -> Predictions:
    """Predict each spectrum, with a 95 % interval and whether to believe it."""
    done = predicting.predict(model_of(model), inputs_of(spectra, axis, quantity, batches=batch, last=last))
    return Predictions(done.columns, _said(done.notes))


def replay(
    model: Model | NewModel | File,
    spectra: Data,
    labels: Results | None = None,
    *,
    start: float | None = None,
    stop: float | None = None,
    config: File | None = None,
    target: Names = (),
    quantity: str | None = None,
    batch: Names = (),
    last: int | None = None,
    keep: Names = (),
    drop: Names = (),
) -> Replay:
    """Run recorded batches through the service's own rules, and find each one's cuts and pool."""
    loaded = model_of(model)
    given = inputs_of(spectra, None, quantity, labels, loaded.targets[0].name, batch, last)
    rules = replaying.cut_rules(start, stop, Path(config) if config else given.cut_settings)
    done = replaying.replay(
        loaded, given, rules, Rulings(names(keep), names(drop)), keep_runs=True, targets=names(target)
    )
    headers = dict.fromkeys(header for row in done.batches for header in row if header not in _NESTED)
    return Replay(
        {header: [row.get(header) for row in done.batches] for header in headers},
        _said(done.notes),
        summary=str(done.verdict),
        report=partial(replay_report, loaded, done.cuts, done.rules, done.verdict, done.seen),
        verdict=done.verdict,
        batches=done.batches,
    )


def adapt(
    model: Model | NewModel | File,
    spectra: Data,
    labels: Results | None = None,
    *,
    axis: ArrayLike | None = None,
    target: Names = (),
    instrument: str | None = None,
    quantity: str | None = None,
    tolerance: float = TOLERANCE_MIN,
    batch: Names = (),
    last: int | None = None,
    keep: Names = (),
    drop: Names = (),
) -> Adaptation:
    """Make a model for another spectrometer from the old model and one batch."""
    old = model_of(model)
    given = inputs_of(spectra, axis, quantity, labels, old.targets[0].name, batch, last)
    options = Options(rulings=Rulings(names(keep), names(drop)), instrument=instrument, sources=given.names)
    done = adapt_model(old, given, options, tolerance, names(target))
    adaptation = done.adaptation
    columns = describing_columns(adaptation.results, with_results=False)
    for column, predicted in enumerate(old.targets):
        for suffix, values in (
            ("", adaptation.measured),
            ("_before", adaptation.before),
            ("_left_out", adaptation.left_out),
        ):
            columns[predicted.name + suffix] = values[:, column]
    return Adaptation(
        columns,
        _said(done.notes),
        summary=str(adaptation.verdict),
        report=partial(adaptation_report, adaptation),
        model=adaptation.model,
        verdict=adaptation.verdict,
    )


def explore(
    table: Data,
    *,
    axis: ArrayLike | None = None,
    objects: str = ObjectKind.ROWS,
    dissimilarity: str | None = None,
    linkage: str = Linkage.AVERAGE,
    standardise: bool = False,
    groups: int | None = None,
    scale: str = Scale.DISTANCE,
    ignore: Names = (),
    range: tuple[float, float] | None = None,
    quantity: str | None = None,
) -> Exploration:
    """Find the principal components and the clusters of spectra or any table."""
    if axis is None and is_array(table):
        table = {f"variable {number}": column for number, column in enumerate(np.atleast_2d(np.asarray(table)).T, 1)}
    source, *others = sources_of(table, axis, {})
    if others:
        raise InputError("explore takes one table or folder: join several with `elucut.read` first")
    found = explore_file(
        source,
        Choice(chosen(ObjectKind, objects), names(ignore), range and (min(range), max(range))),
        None if quantity is None else chosen(Quantity, quantity),
        None if dissimilarity is None else chosen(Dissimilarity, dissimilarity),
        chosen(Linkage, linkage),
        standardise,
        groups,
    )

    def result_table(name: str) -> Table:
        tables = result_tables(found)
        if name not in tables:
            raise InputError(f"there is no table {name!r} here: choose from {', '.join(tables)}")
        headers, rows = tables[name]
        return Table(dict(zip(headers, zip(*rows, strict=True), strict=True)))

    return Exploration(
        result_table("groups").columns,
        _said(found.notes),
        summary=explored_line(found),
        report=partial(explore_report, found, Path(str(source)).name, chosen(Scale, scale)),
        table=result_table,
    )


def _said(notes: Iterable[str]) -> Sequence[str]:
    """Like the commands' notes, these reach standard error unless the program directs its log elsewhere."""
    notes = tuple(notes)
    for note in notes:
        logging.getLogger("elucut").warning(note)
    return notes
