"""Each batch as it is read by a whole model that never saw it, guard and all. Test batches get the final model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.evaluation.profile import profile
from models.evaluation.scoring import Run, runs_of
from models.evaluation.screening import Suspect, stray_rows
from models.inference.axis_shift import ShiftEvidence, shift_evidence
from models.inference.model import Model
from models.inference.predict import read_table
from models.reading import SOLIDS, Reading
from models.spectrum import Floats, SpectraTable
from models.training.calibration import Indices, Mask
from models.training.scans import Timed
from models.training.validation import Validation


@dataclass(frozen=True, eq=False)
class LeftOut:
    readings: tuple[Reading, ...]  # of each result's spectrum
    runs: tuple[Run, ...]  # the batches that have times: their scans, or else their results' spectra
    sound_spectra: SpectraTable  # of every batch
    shifts: dict[str, ShiftEvidence]  # of each training batch's axis, against the others'


def suspects_of(validation: Validation, model: Model) -> list[Suspect]:
    """Those that the final lesson left out, and those of the test batches, which only the final model can judge."""
    dataset, reasons = validation.dataset, dict(validation.lesson.suspects)
    for number, target in enumerate(model.targets):
        measured, predicted = dataset.references[:, number], validation.left_out[number]
        rows = np.flatnonzero(dataset.is_test & np.isfinite(measured + predicted))
        rows = rows[np.lexsort((dataset.timed.time_min[rows], dataset.batch[rows]))]
        reasons = stray_rows(target, measured, predicted, rows, dataset.kept) | reasons
    return [Suspect(dataset.table.row_name(row), reasons[row], (row,)) for row in sorted(reasons)]


def rows_of(suspects: Sequence[Suspect], count: int) -> Mask:
    return np.isin(np.arange(count), [row for suspect in suspects for row in suspect.rows])


def read_left_out(validation: Validation, models: Mapping[int, Model], suspects: Sequence[Suspect]) -> LeftOut:
    dataset, product = validation.dataset, validation.options.targets[0]
    readings = _read(models, dataset.table.absorbance, validation.fold_of_row)
    sound = (dataset.training | dataset.is_test) & ~rows_of(suspects, len(readings))
    sound &= np.isfinite(dataset.references).any(axis=1)
    runs, shifts = [], {}
    for number in np.unique(dataset.batch[sound]):
        rows, name = np.flatnonzero(sound & (dataset.batch == number)), dataset.names[number]
        absorbance, read = dataset.table.absorbance[rows], [readings[row] for row in rows]
        found = runs_of(dataset.table.take(rows), read, product)
        scans = dataset.scans and dataset.scans.singles.take(dataset.scans.singles.batch == number)
        if scans and len(scans.batch) > len(rows) and np.isfinite(scans.time_min).all():
            absorbance, read = scans.absorbance, _read(models, scans.absorbance, validation.fold_of_scans(scans))
            found = [_with_references(Run(name, scans.time_min, read), scans, found, validation)]
        runs += found
        if dataset.by_batch and (fold := validation.fold_of_row[rows[0]]) >= 0:
            shifts[name] = shift_evidence(models[fold], dataset.table.axis, absorbance, read)
    return LeftOut(tuple(readings), tuple(runs), _sound_spectra(validation, suspects), shifts)


def _with_references(run: Run, scans: Timed, of_results: Sequence[Run], validation: Validation) -> Run:
    """The estimated curves or, for a batch that has none, its results."""
    estimates = zip(validation.options.targets, validation.lesson.estimates(scans).T, strict=True)
    curves = {name: profile(scans.time_min, values) for name, values in estimates}
    if (product := curves[validation.options.targets[0]]) or not of_results:
        return replace(run, product=product, solids=curves.get(SOLIDS))
    return replace(run, product=of_results[0].product, solids=of_results[0].solids)


def _read(models: Mapping[int, Model], absorbance: Floats, folds: Indices) -> list[Reading]:
    readings: dict[int, Reading] = {}
    for fold in np.unique(folds):
        rows, model = np.flatnonzero(folds == fold), models[fold]
        readings.update(zip(rows.tolist(), read_table(model, SpectraTable(model.axis, absorbance[rows])), strict=True))
    return [readings[row] for row in range(len(folds))]


def _sound_spectra(validation: Validation, suspects: Sequence[Suspect]) -> SpectraTable:
    """Single scans only if every batch has them, as their mean is not like that of a few samples."""
    dataset, scans = validation.dataset, validation.scans
    slips = rows_of([suspect for suspect in suspects if not suspect.batch], len(dataset.batch))
    spectra = scans if np.isin(dataset.batch, scans.batch).all() else dataset.timed.take(~slips)
    return SpectraTable(dataset.table.axis, spectra.absorbance, batch=tuple(dataset.names[n] for n in spectra.batch))
