"""Train a model, and find out how far it can be trusted."""

import hashlib
from collections.abc import Callable
from importlib.metadata import version
from itertools import count

import numpy as np

from models.inference.model import FORMAT, VERSION, Model, Provenance, Target
from models.inference.predict import read_table
from models.inference.smoothing import smooth
from models.reading import SOLIDS, Reading
from models.spectrum import SpectraTable
from models.training.calibration import Mask
from models.training.course import fit_course
from models.training.dataset import Dataset, lay_out
from models.training.guard import fit_guard
from models.training.methods.paper import compare_variants
from models.training.options import Method, Options
from models.training.outliers import bad_spectra, bad_values
from models.training.purity import tie_to_product
from models.training.results import Training
from models.training.summary import summarise
from models.training.validation import Trial, validate
from models.training.verdict import scheme_of, verdict_on

AS_PUBLISHED = (Method.PAPER, Method.PLS, Method.PCR, Method.MLR)  # whoever names one of these expects nothing added
BATCHES_TO_BE_SURE = 3
STRAY_LIGHT_AU = 1.5  # from about here a small spectrometer no longer follows the Beer-Lambert law

Progress = Callable[[str, float], None]


def train(table: SpectraTable, options: Options, progress: Progress = lambda doing, fraction: None) -> Training:
    """`progress` is told what is being done and what fraction is finished. The same input gives the same model."""
    dataset = lay_out(table, options)
    rounds, all_rounds = count(1), len(options.targets) * (len(dataset.folds) + 1) + 2
    progress("Looking for suspect rows", 0)
    sound, suspects = bad_spectra(dataset)
    trials = []
    for target, name in enumerate(options.targets):
        rows, doubted = bad_values(dataset, target, sound & dataset.labelled(target), options)
        suspects += doubted
        trials.append(validate(dataset, target, rows, options, lambda: progress("Fitting", next(rounds) / all_rounds)))
        if target and name == SOLIDS and options.method not in AS_PUBLISHED:
            trials[-1] = tie_to_product(trials[-1], trials[0])

    progress("Reading the left-out batches", next(rounds) / all_rounds)
    model = _assemble(dataset, sound, [trial.target() for trial in trials], options)
    fitted = read_table(model, dataset.table)
    left_out = _left_out_readings(dataset, sound, trials, options, fitted)
    first = trials[0]
    variants = compare_variants(first.calibration, first.folds, options) if options.compare_paper else ()
    targets = tuple(
        summarise(dataset, number, trial, fitted, left_out, () if number else variants)
        for number, trial in enumerate(trials)
    )
    smoother = first.own if first.own.final.span > 1 else first.methods[Method.STEPWISE]
    with np.errstate(invalid="ignore"):
        smoothed = smooth(dataset.table.absorbance, smoother.final.span)
    return Training(
        model=model,
        verdict=verdict_on(model, dataset, targets, left_out, suspects),
        scheme=scheme_of(dataset),
        targets=targets,
        absorbance=dataset.table.absorbance,
        smoothed=smoothed,
        is_test=dataset.is_test,
        left_out_readings=tuple(left_out),
        suspects=tuple(sorted(suspects, key=lambda suspect: suspect.row)),
    )


def _assemble(dataset: Dataset, rows: Mask, targets: list[Target], options: Options) -> Model:
    axis, absorbance = dataset.table.axis, dataset.table.absorbance[rows]
    batches = dataset.batch_names(rows & dataset.labelled(0))
    time_min = dataset.table.time_min
    content = b"".join(part.tobytes() for part in (axis, absorbance, dataset.references[rows], dataset.batch[rows]))
    provenance = Provenance(
        software=f"elucut {version('elucut')}",
        sources=options.sources,
        data_digest=hashlib.sha256(content).hexdigest()[:16],
        rows=len(absorbance),
        batches=batches,
        test_batches=dataset.batch_names(dataset.is_test),
    )
    return Model(
        format=FORMAT,
        version=VERSION,
        method=str(options.method),
        provisional=len(batches) < BATCHES_TO_BE_SURE or not dataset.by_batch,
        optics=options.optics,
        provenance=provenance,
        targets=tuple(targets),
        axis=axis,
        ceiling=absorbance.max(axis=0, initial=STRAY_LIGHT_AU),
        guard=fit_guard(axis, absorbance, dataset.batch[rows]),
        course=None
        if time_min is None
        else fit_course(axis, absorbance, dataset.references[rows, 0], time_min[rows], dataset.batch[rows]),
    )


def _left_out_readings(
    dataset: Dataset, sound: Mask, trials: list[Trial], options: Options, fitted: list[Reading]
) -> list[Reading]:
    """Each fold as a whole model that never saw it would read it, guard and all. Test batches keep their readings."""
    readings = dict(enumerate(fitted))
    for fold, out in enumerate(dataset.folds):
        model = _assemble(dataset, sound & ~out, [trial.target(fold) for trial in trials], options)
        rows = np.flatnonzero(out)
        readings.update(zip(rows.tolist(), read_table(model, dataset.table.take(rows)), strict=True))
    return list(readings.values())
