"""A labelled table, checked and laid out for training: which pixels and rows serve, and who is left out when."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np

from models.errors import InputError
from models.inference.model import OFF_SCALE
from models.spectrum import Floats, SpectraTable
from models.training.calibration import Calibration, Indices, Mask, split
from models.training.options import Options

FEWEST_ROWS = 8
FEWEST_ROWS_IN_FOLD = 5
RARE = 0.05  # gaps in at most this share of the rows are those rows' fault, and otherwise the pixel's


@dataclass(frozen=True, eq=False)
class Dataset:
    table: SpectraTable  # on the model's axis
    references: Floats  # rows by targets
    batch: Indices
    is_test: Mask
    training: Mask  # the rows that are neither a test batch nor a copy of another batch
    usable: Mask  # those of them with a whole spectrum
    folds: tuple[Mask, ...]  # the rows that each round of validation leaves out
    by_batch: bool  # whether those are whole batches
    dropped_pixels: Floats
    copies: dict[str, str]  # each batch that was left out as a copy, and its original

    def batch_names(self, rows: Mask) -> tuple[str, ...]:
        return tuple(name for name, found in self.table.batch_rows().items() if self.table.batch and rows[found].any())

    def labelled(self, target: int) -> Mask:
        return self.usable & np.isfinite(self.references[:, target])

    def calibration(self, target: int, rows: Mask) -> Calibration:
        values, companions = self.references[:, target], np.delete(self.references, target, axis=1)
        return Calibration(self.table.axis, self.table.absorbance, values, self.batch, companions).take(rows)


def lay_out(table: SpectraTable, options: Options) -> Dataset:
    references = _references(table, options.targets)
    batch = np.empty(len(table), dtype=np.intp)
    for number, rows in enumerate(table.batch_rows().values()):
        batch[rows] = number
    is_test = _test_rows(table, options.test_batches)
    copies = _copied_batches(table, is_test)
    training = ~is_test & ~_rows_of(table, list(copies))
    in_range = _in_range(table.axis, options.axis_range)
    measured = np.abs(table.absorbance) < OFF_SCALE
    pixels = in_range & _sound_pixels(measured[training])
    if not pixels.any():
        raise InputError("no wavelength has a number in nearly every spectrum: check the spectra and --range")
    usable = training & measured[:, pixels].all(axis=1)
    labelled = np.isfinite(references) & usable[:, None]
    for name, values, rows in zip(options.targets, references.T, labelled.T, strict=True):
        _check_values(name, values[rows])
    folds, by_batch = _folds(batch, training, labelled)
    cropped = replace(table, axis=table.axis[pixels], absorbance=table.absorbance[:, pixels])
    dropped_pixels = table.axis[in_range & ~pixels]
    return Dataset(cropped, references, batch, is_test, training, usable, folds, by_batch, dropped_pixels, copies)


def _references(table: SpectraTable, targets: tuple[str, ...]) -> Floats:
    if not targets or len(set(targets)) < len(targets):
        raise InputError(f"the targets are {', '.join(targets) or 'none'}: name each --target once")
    for name in targets:
        if name not in table.references:
            raise InputError(f"there are no values of {name!r}: choose --target from {sorted(table.references)}")
    references = np.column_stack([table.references[name] for name in targets])
    return np.where(np.abs(references) < OFF_SCALE, references, np.nan)


def _test_rows(table: SpectraTable, names: tuple[str, ...]) -> Mask:
    known = list(dict.fromkeys(table.batch or ()))
    for name in names:
        if name not in known:
            choices = ", ".join(get_close_matches(name, known, n=10, cutoff=0)) or "none, for want of a batch column"
            raise InputError(f"--test-batch {name} is not among the labelled batches, which include {choices}")
    is_test = _rows_of(table, names)
    if names and is_test.all():
        raise InputError("--test-batch holds out every batch: leave at least one to train on")
    return is_test


def _rows_of(table: SpectraTable, batches: Sequence[str]) -> Mask:
    return np.isin(table.batch or [""] * len(table), batches)


def _copied_batches(table: SpectraTable, is_test: Mask) -> dict[str, str]:
    """A file given again under another name would be predicted from itself, and flatter every figure."""
    originals: dict[frozenset[bytes], str] = {}
    copies = {}
    for name, rows in table.batch_rows().items():
        if not is_test[rows].any():
            original = originals.setdefault(frozenset(row.tobytes() for row in table.absorbance[rows]), name)
            if original != name:
                copies[name] = original
    return copies


def _in_range(axis: Floats, wanted: tuple[float, float] | None) -> Mask:
    low, high = wanted or (axis[0], axis[-1])
    inside = (axis >= low) & (axis <= high)
    if not inside.any():
        raise InputError(f"--range {low:g}:{high:g} holds none of the axis, which runs {axis[0]:g}:{axis[-1]:g}")
    return inside


def _sound_pixels(measured: Mask) -> Mask:
    """Those measured in every row, once a few rows with many gaps of their own are set aside."""
    gaps = ~measured
    own_gaps = gaps[:, gaps.mean(axis=0) <= RARE].sum(axis=1)
    allowed = max(RARE * gaps.shape[1], np.quantile(own_gaps, 1 - RARE, method="higher"))
    return np.asarray(measured[own_gaps <= allowed].all(axis=0))


def _check_values(name: str, values: Floats) -> None:
    if len(values) < FEWEST_ROWS:
        raise InputError(f"only {len(values)} training spectra have a value of {name}: give at least {FEWEST_ROWS}")
    if not np.ptp(values):
        raise InputError(f"{name} is {values[0]:g} in every training row: give samples from across its range")


def _folds(batch: Indices, training: Mask, labelled: Mask) -> tuple[tuple[Mask, ...], bool]:
    """Whole batches, unless leaving one out would leave some target with too little to learn from."""
    for groups in (batch[training], np.zeros_like(batch[training])):
        folds = []
        for out in split(groups, fewest_batches=2):
            folds.append(training.copy())
            folds[-1][training] = out
        if all(labelled[~out].sum(axis=0).min() >= FEWEST_ROWS_IN_FOLD for out in folds):
            return tuple(folds), bool(np.ptp(groups))
    raise InputError("a target's few values all lie in neighbouring rows: give values for more of the spectra")
