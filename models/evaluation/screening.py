"""Results that would mislead a report: one slip of the pen or the pipette, among many that agree."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from models.errors import InputError, listed
from models.evaluation.findings import Finding, Tone
from models.evaluation.pairs import Pair, columns, on_agreement, pairs_of
from models.inference.model import Model, Target
from models.language import tr, translatable
from models.names import id_key
from models.reading import Reading
from models.rows import Floats, Rows
from models.spectrum import SpectraTable

MOST_SUSPECT = 0.06  # more than this is no slip of the pen but how the data are, and must show in the errors
ROWS_FOR_A_PAIR = 20
TYPICAL = 0.8  # the share of the errors that sets the scale, so that the suspects do not
FAR = 4.5  # times that scale: 5.8 standard deviations if errors were normal, which they are not
MATERIAL = 0.1  # of the range: a smaller slip does no harm
REACHES = 2.5  # of a model's 95 % interval, which a suspect must also exceed
SAME_MOMENT_MIN = 2.0
_MOMENT = re.compile(r"(?P<batch>.*?)\s*at (?P<minutes>-?\d+(\.\d+)?) min", re.IGNORECASE)


@dataclass(frozen=True)
class Suspect:
    name: str
    reason: str
    rows: tuple[int, ...] = ()
    batch: str = ""  # where a whole one is suspect


@dataclass(frozen=True)
class Rulings:
    """The user's word on suspects. Each name is a sample's, a batch's, or a row's as a report prints it."""

    keep: Sequence[str] = ()
    drop: Sequence[str] = ()

    def __post_init__(self) -> None:
        if both := [name for name in self.keep if id_key(name) in map(id_key, self.drop)]:
            raise InputError(f"--keep and --drop both name {both[0]}: leave out one of them")

    def kept(self, rows: Rows) -> NDArray[np.bool_]:
        return _named(rows, self.keep)

    def dropped(self, rows: Rows) -> NDArray[np.bool_]:
        return _named(rows, self.drop)

    def keeps_batch(self, name: str) -> bool:
        return bool(self.kept(Rows(batch=(name,))).any())

    def drops_batch(self, name: str) -> bool:
        return bool(self.dropped(Rows(batch=(name,))).any())

    def found_in(self, rows: Rows) -> set[str]:
        """Those of the names that these rows answer to."""
        found = {name: _named(rows, [name]) for name in (*self.keep, *self.drop)}
        for name, named in found.items():
            if len(batches := set(np.array(rows.batch)[named] if rows.batch else ())) > 1:
                example = rows.row_name(int(named.argmax()))
                raise InputError(f'{name} is a sample of {listed(sorted(batches))}: say which, as in "{example}"')
        return {name for name, named in found.items() if named.any()}

    def insist_on(self, found: set[str]) -> None:
        for name in (*self.keep, *self.drop):
            if name not in found:
                raise InputError(f"there is no result or batch {name} to keep or drop: name it as the verdict does")


NO_RULINGS = Rulings()


def _named(rows: Rows, names: Sequence[str]) -> NDArray[np.bool_]:
    keys = {key for name in names for key in (id_key(name), id_key(name).removeprefix("batch"))}
    named = np.zeros(len(rows), dtype=bool)
    for row in range(len(rows) if keys else 0):
        own = (rows.row_name(row), *(column[row] for column in (rows.batch, rows.sample) if column))
        named[row] = not keys.isdisjoint(map(id_key, own))
    # One report gives a result's own time, and another that of its scan.
    if rows.time_min is None or not rows.references:
        return named
    for moment in filter(None, map(_MOMENT.fullmatch, names)):
        gaps_min = np.abs(rows.time_min - float(moment["minutes"]))
        near = (gaps_min <= SAME_MOMENT_MIN) & np.isfinite(list(rows.references.values())).any(axis=0)
        near &= [id_key(name) == id_key(moment["batch"]) for name in rows.batch or ("",) * len(rows)]
        named |= near & (gaps_min == gaps_min.min(where=near, initial=np.inf))
    return named


def most_suspects(rows: int) -> int:
    """A swapped pair at least, unless the rows are so few that losing two would flatter the rest."""
    return max(2 if rows >= ROWS_FOR_A_PAIR else 1, int(MOST_SUSPECT * rows))


def slip(target: str, measured: float, expected: float) -> str:
    """What is wrong, and the likely cause."""
    factor = expected / measured if measured > 0 and expected > 0 else 0
    if factor and abs(np.log10(factor) - round(np.log10(factor))) < 0.1:
        cause = tr("a slipped decimal point")
    elif 1 / 6 < factor < 6:
        cause = tr("a dilution slip, or a mistyped or swapped result")
    else:
        cause = tr("a mistyped or swapped result")
    sentence = translatable(
        "{target} is given as {measured:.4g}, but the spectrum says about {expected:.3g}: look for {cause}."
    )
    return tr(sentence, target=target, measured=measured, expected=expected, cause=cause)


def strays(target: Target, measured: Floats, predicted: Floats) -> NDArray[np.bool_]:
    """Among results in order of time, those far from a model's readings while the rest, and a neighbour, agree."""
    if len(measured) < 3:
        return np.zeros(len(measured), dtype=bool)
    errors, reach = (
        np.abs(measured - predicted),
        target.interval.reach(np.minimum(measured, predicted)) + np.finfo(float).eps,
    )
    typical = np.quantile(errors / reach, TYPICAL, method="lower")
    far = errors > np.maximum(reach * max(FAR * typical, REACHES), MATERIAL * np.ptp(target.calibrated_range))
    # Three in a row are no slip: there the model is wrong, as it is on a look-alike.
    in_a_row = np.convolve(far, np.ones(3)).max() == 3
    return np.asarray(far & (far.sum() <= most_suspects(len(far)) and not in_a_row))


def stray_rows(
    target: Target, measured: Floats, predicted: Floats, rows: NDArray[np.intp], kept: NDArray[np.bool_]
) -> dict[int, str]:
    """The strays among `rows` that the user has not kept, and what is wrong with each."""
    found = rows[strays(target, measured[rows], predicted[rows]) & ~kept[rows]]
    return {row: slip(target.name, measured[row], predicted[row]) for row in found.tolist()}


def stray_pairs(target: Target, pairs: Sequence[Pair]) -> list[Pair]:
    trusted = sorted((pair for pair in pairs if pair.trusted), key=lambda pair: pair.time_min)
    return [pair for pair, is_stray in zip(trusted, strays(target, *columns(trusted)), strict=True) if is_stray]


def on_results(target: Target, pairs: Sequence[Pair], where: str) -> list[Finding]:
    """For results in a journal, where a slip is put right by importing the correction."""
    found = stray_pairs(target, pairs)
    slips = (
        tr(
            "{where}, sample {sample}: {text}",
            where=where,
            sample=pair.sample,
            text=slip(target.name, pair.measured, pair.predicted),
        )
        for pair in found
    )
    rest = [pair for pair in pairs if pair not in found]
    return [*on_agreement(target, rest, where), *(Finding(Tone.CAUTION, text) for text in slips)]


def screen(
    batch: SpectraTable, read_by: Sequence[tuple[Model, Sequence[Reading]]], rulings: Rulings
) -> tuple[SpectraTable, list[Suspect]]:
    """The batch without the results that the user dropped, or that stray from the readings of every model."""
    if not (batch.references or batch.fractions):
        return batch, []
    parts = [batch] if batch.fractions is None else [batch, batch.fractions]
    kept, dropped = (np.concatenate(list(map(ruled, parts))) for ruled in (rulings.kept, rulings.dropped))
    doubts: list[dict[int, Suspect]] = []
    for model, readings in read_by:
        doubts.append({})
        for target in reversed(model.targets):
            pairs = {row: pair for row, pair in pairs_of(batch, readings, target.name).items() if not dropped[row]}
            found = set(stray_pairs(target, list(pairs.values())))
            doubts[-1] |= {
                row: Suspect(pair.sample, slip(target.name, pair.measured, pair.predicted))
                for row, pair in pairs.items()
                if pair in found and not kept[row]
            }
    suspects = {row: suspect for row, suspect in doubts[0].items() if all(row in others for others in doubts)}
    dropped[list(suspects)] = True
    references = {name: np.where(dropped[: len(batch)], np.nan, values) for name, values in batch.references.items()}
    fractions = batch.fractions and batch.fractions.take(np.flatnonzero(~dropped[len(batch) :]))
    return replace(batch, references=references, fractions=fractions or None), list(suspects.values())


def on_suspects(suspects: Iterable[Suspect]) -> list[Finding]:
    return [
        Finding(Tone.CAUTION, f"Left out: {suspect.name}. {suspect.reason} Correct it, or use --keep or --drop.")
        for suspect in suspects
    ]
