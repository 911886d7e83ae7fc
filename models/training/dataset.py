"""A labelled table, checked and laid out for training: which pixels and rows serve, and who is left out when."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property

import numpy as np

from models.errors import InputError
from models.inference.model import OFF_SCALE
from models.numerals import stated
from models.rows import Rows
from models.spectrum import MOST_BATCHES_SCANNED, Floats, SpectraTable, Study
from models.training.calibration import Calibration, Indices, Mask, split
from models.training.options import Options
from models.training.scans import Scans, Timed, condense

FEWEST_ROWS = 8
FEWEST_ROWS_IN_FOLD = 5
SPARED_BY_SCANS = 2  # of either, where scans show the curve between the results
MORE_SCANS = 1.25  # times its results, for a batch to have scans between them
PLENTY = 40  # results of a batch, which leave nothing between them to estimate
RARE = 0.05  # gaps in at most this share of the rows are those rows' fault, and otherwise the pixel's


@dataclass(frozen=True, eq=False)
class Dataset:
    table: SpectraTable  # a row for each result, on the model's axis
    references: Floats  # rows by targets, without what the user dropped
    batch: Indices
    names: tuple[str, ...]  # of the batches by number, those without results last
    scans: Scans | None
    is_test: Mask
    training: Mask  # the rows that are neither a test batch, nor a copy of another batch, nor set aside
    usable: Mask  # those of them with a whole spectrum
    kept: Mask  # by the user's word, whatever screening says
    folds: tuple[Mask, ...]  # the rows that each round of validation leaves out
    by_batch: bool  # whether those are whole batches
    dropped_pixels: Floats
    copies: dict[str, str]  # each batch that was left out as a copy, and its original

    @cached_property
    def spans_min(self) -> Floats:
        return np.array([self.table.span_min(row) for row in range(len(self.table))])

    def batch_names(self, rows: Mask) -> tuple[str, ...]:
        return tuple(self.names[number] for number in np.unique(self.batch[rows])) if self.table.batch else ()

    @cached_property
    def timed(self) -> Timed:
        return Timed(self.table.absorbance, self.batch, self.spans_min.mean(axis=1))

    def labelled(self, target: int) -> Mask:
        return self.usable & np.isfinite(self.references[:, target])

    def calibration(self, target: int, rows: Mask) -> Calibration:
        values, companions = self.references[:, target], np.delete(self.references, target, axis=1)
        whole = Calibration(self.table.axis, self.table.absorbance, values, self.batch, companions)
        return replace(whole, from_elutions=bool(self.scans and self.scans.means.batch.size)).take(rows)


def lay_out(study: Study, options: Options, set_aside: Sequence[str] = ()) -> Dataset:
    """Batches that are `set_aside` are still predicted, as test batches are."""
    table, rulings = study.results, options.rulings
    names = tuple(dict.fromkeys([*table.batch_rows(), *(study.scans.batch_rows() if study.scans else ())]))
    rulings.insist_on(rulings.found_in(table) | rulings.found_in(Rows(batch=names)))
    dropped = rulings.dropped(table)
    references = np.where(dropped[:, None], np.nan, _references(table, options.targets))
    batch = np.empty(len(table), dtype=np.intp)
    for number, rows in enumerate(table.batch_rows().values()):
        batch[rows] = number
    is_test, copies = _test_rows(table, options.test_batches), _copied_batches(study, options.test_batches)
    training = ~is_test & ~_rows_of(table, [*copies, *set_aside]) & ~dropped
    unwanted = [*copies, *set_aside, *filter(rulings.drops_batch, names)]
    scans = condense(study.scans, _scanned(study, names, options, unwanted), table.axis) if study.scans else None

    in_range = _in_range(table.axis, options.axis_range)
    pixels = in_range & _pixels(table.absorbance[training], scans and scans.of_batches(batch[training]))
    if not pixels.any():
        raise InputError("no wavelength has a number in nearly every spectrum: check the spectra and --range")
    dropped_pixels, scans = table.axis[in_range & ~pixels], scans and _cropped(scans, pixels, batch)
    table = _without_gaps(replace(table, axis=table.axis[pixels], absorbance=table.absorbance[:, pixels]), batch, scans)

    usable = training & np.all(np.abs(table.absorbance) < OFF_SCALE, axis=1)
    labelled = np.isfinite(references) & usable[:, None]
    spared = SPARED_BY_SCANS if scans and np.isin(batch[training], scans.means.batch).all() else 0
    for name, values, rows in zip(options.targets, references.T, labelled.T, strict=True):
        _check_values(name, values[rows], FEWEST_ROWS - spared)
    folds, by_batch = _folds(batch, training, labelled, FEWEST_ROWS_IN_FOLD - spared)
    kept = rulings.kept(table)
    return Dataset(
        table, references, batch, names, scans, is_test, training, usable, kept, folds, by_batch, dropped_pixels, copies
    )


def _scanned(study: Study, names: Sequence[str], options: Options, unwanted: Sequence[str]) -> dict[str, int]:
    """The numbers of the batches whose scans are used: the latest with results, then others, and the test batches."""
    results, scans = study.results.batch_rows(), study.scans.batch_rows() if study.scans else {}
    moments = {name: sum(not study.results.fraction_min(row) for row in rows) for name, rows in results.items()}
    useful = [
        name for name in names if len(scans.get(name, ())) > MORE_SCANS * moments.get(name, 0) and name not in unwanted
    ]
    wanted = sorted((name for name in useful if name not in options.test_batches), key=results.__contains__)
    chosen = *wanted[-MOST_BATCHES_SCANNED:], *(name for name in useful if name in options.test_batches)
    return {name: names.index(name) for name in chosen}


def _pixels(results: Floats, scans: Scans | None) -> Mask:
    """The top of a peak may saturate pixels that no result's scan does. A scan that is mostly gaps has no say."""
    pixels = _sound_pixels(np.abs(results) < OFF_SCALE)
    if scans and pixels.any():
        measured = np.abs(scans.singles.absorbance) < OFF_SCALE
        if (scanned := measured[:, pixels].mean(axis=1) > 0.75).any():
            pixels &= _sound_pixels(measured[scanned])
    return pixels


def _cropped(scans: Scans, pixels: Mask, batch_of_results: Indices) -> Scans | None:
    def whole(spectra: Timed) -> Timed:
        cropped = replace(spectra, absorbance=spectra.absorbance[:, pixels])
        return cropped.take(np.all(np.abs(cropped.absorbance) < OFF_SCALE, axis=1))

    plentiful = np.flatnonzero(np.bincount(batch_of_results) >= PLENTY)
    singles, means = whole(scans.singles), whole(scans.means.take(~np.isin(scans.means.batch, plentiful)))
    return Scans(singles, means) if singles.batch.size else None


def _without_gaps(table: SpectraTable, batch: Indices, scans: Scans | None) -> SpectraTable:
    """A result whose own scans have gaps takes its spectrum from those around them."""
    rows = np.flatnonzero(~np.all(np.abs(table.absorbance) < OFF_SCALE, axis=1))
    if not (scans and rows.size):
        return table
    shares = scans.means.shares(batch[rows], np.array([table.span_min(row) for row in rows.tolist()]))
    absorbance, bridged = table.absorbance.copy(), shares.any(axis=1)
    absorbance[rows[bridged]] = shares[bridged] @ scans.means.absorbance
    return replace(table, absorbance=absorbance)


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


def _copied_batches(study: Study, test_batches: Sequence[str]) -> dict[str, str]:
    """A file given again under another name, whole or in part, would be predicted from itself."""
    contents: dict[str, set[int]] = {}
    for table in filter(None, (study.results, study.scans)):
        contents |= {
            name: {hash(table.absorbance[row].tobytes()) for row in rows} for name, rows in table.batch_rows().items()
        }
    owners: dict[int, str] = {}
    copies = {}
    for name in sorted(contents, key=test_batches.__contains__):
        shared = Counter(owners[spectrum] for spectrum in contents[name] if spectrum in owners)
        original, count = (shared.most_common(1) or [("", 0)])[0]
        if not original or 2 * count <= min(len(contents[name]), len(contents[original])):
            owners |= dict.fromkeys(contents[name] - owners.keys(), name)
        elif name in test_batches:
            raise InputError(f"--test-batch {name} has the very spectra of batch {original}, so it would test nothing")
        else:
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


def _check_values(name: str, values: Floats, fewest: int) -> None:
    if len(values) < fewest:
        raise InputError(f"only {len(values)} training spectra have a value of {name}: give at least {fewest}")
    if not np.ptp(values):
        raise InputError(f"{name} is {stated(values[0])} in every training row: give samples from across its range")


def _folds(batch: Indices, training: Mask, labelled: Mask, fewest: int) -> tuple[tuple[Mask, ...], bool]:
    """Whole batches, unless leaving one out would leave some target with too little to learn from."""
    for groups in (batch[training], np.zeros_like(batch[training])):
        folds = []
        for out in split(groups, fewest_batches=2):
            folds.append(training.copy())
            folds[-1][training] = out
        if all(labelled[~out].sum(axis=0).min() >= fewest for out in folds):
            return tuple(folds), bool(np.ptp(groups))
    raise InputError("a target's few values all lie in neighbouring rows: give values for more of the spectra")
