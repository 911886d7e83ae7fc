"""Each batch as it is read by a whole model that never saw it, guard and all. Test batches get the final model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.evaluation.profile import profile
from models.evaluation.scoring import Run, runs_of
from models.evaluation.screening import Suspect, slip, strays
from models.inference.model import Model
from models.inference.predict import read_table
from models.reading import SOLIDS, Reading
from models.spectrum import Floats, SpectraTable
from models.training.calibration import Indices, Mask
from models.training.validation import Validation


@dataclass(frozen=True, eq=False)
class LeftOut:
    readings: tuple[Reading, ...]  # of each result's spectrum
    runs: tuple[Run, ...]  # the batches that have times: their scans, or else their results' spectra
    sound_spectra: SpectraTable  # of every batch
    spectra_and_readings: Sequence[
        tuple[int, tuple[Floats, Sequence[Reading]]]
    ]  # of each training batch, with its fold


def suspects_of(validation: Validation, model: Model) -> list[Suspect]:
    """Those that the final lesson left out, and those of the test batches, which only the final model can judge."""
    dataset, reasons = validation.dataset, dict(validation.lesson.suspects)
    for number, target in enumerate(model.targets):
        measured, predicted = dataset.references[:, number], validation.predicted(number)
        rows = np.flatnonzero(dataset.is_test & np.isfinite(measured + predicted))
        rows = rows[np.lexsort((dataset.timed.time_min[rows], dataset.batch[rows]))]
        for row in rows[strays(target, measured[rows], predicted[rows]) & ~dataset.kept[rows]].tolist():
            reasons.setdefault(row, slip(target.name, measured[row], predicted[row]))
    return [Suspect(dataset.table.row_name(row), reasons[row], (row,)) for row in sorted(reasons)]


def rows_of(suspects: Sequence[Suspect], count: int) -> Mask:
    return np.isin(np.arange(count), [row for suspect in suspects for row in suspect.rows])


def read_left_out(validation: Validation, models: Mapping[int, Model], suspects: Sequence[Suspect]) -> LeftOut:
    dataset, names = validation.dataset, validation.options.targets
    readings = _read(models, dataset.table.absorbance, validation.fold_of_row)
    sound = (dataset.training | dataset.is_test) & ~rows_of(suspects, len(readings))
    sound &= np.isfinite(dataset.references).any(axis=1)
    runs, batches = [], []
    for number in np.unique(dataset.batch[sound]):
        rows = np.flatnonzero(sound & (dataset.batch == number))
        results = dataset.table.take(rows)
        moments = runs_of(results, [readings[row] for row in rows], names[0])
        absorbance, read, fold = results.absorbance, [readings[row] for row in rows], validation.fold_of_row[rows[0]]
        scans = dataset.scans and dataset.scans.singles.take(dataset.scans.singles.batch == number)
        if scans and len(scans.batch) > len(rows) and np.isfinite(scans.time_min).all():
            absorbance, estimates = scans.absorbance, validation.lesson.estimates(scans).T
            read = _read(models, absorbance, validation.fold_of_scans(scans))
            curves = dict(zip(names, (profile(scans.time_min, values) for values in estimates), strict=True))
            run = Run(dataset.names[number], scans.time_min, read, curves[names[0]], curves.get(SOLIDS))
            moments = [
                run
                if run.product or not moments
                else replace(run, product=moments[0].product, solids=moments[0].solids)
            ]
        runs += moments
        batches += [(fold, (absorbance, read))] if dataset.by_batch and fold >= 0 else []
    return LeftOut(tuple(readings), tuple(runs), _sound_spectra(validation, suspects), batches)


def _read(models: Mapping[int, Model], absorbance: Floats, folds: Indices) -> list[Reading]:
    readings: dict[int, Reading] = {}
    for fold in np.unique(folds):
        rows, model = np.flatnonzero(folds == fold), models[fold]
        readings.update(zip(rows.tolist(), read_table(model, SpectraTable(model.axis, absorbance[rows])), strict=True))
    return [readings[row] for row in range(len(folds))]


def _sound_spectra(validation: Validation, suspects: Sequence[Suspect]) -> SpectraTable:
    """Single scans only if every batch has them, as their mean is not like that of a few samples."""
    dataset, scans = validation.dataset, validation.scans
    slips = rows_of([suspect for suspect in suspects if len(suspect.rows) == 1], len(dataset.batch))
    spectra = scans if np.isin(dataset.batch, scans.batch).all() else dataset.timed.take(~slips)
    return SpectraTable(dataset.table.axis, spectra.absorbance, batch=tuple(dataset.names[n] for n in spectra.batch))
