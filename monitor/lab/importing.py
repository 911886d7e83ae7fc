"""Adding a laboratory's table to the journal. Nothing is ever erased: a later result supersedes an earlier one."""

import hashlib
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from math import isnan
from pathlib import Path

import numpy as np

from drivers.files import Labels, read_labels
from drivers.files.lab.results import unit_key
from drivers.files.text.cells import NotFoundError
from models.errors import InputError
from models.inference.model import Model
from models.names import id_key
from models.numerals import rounded, stated
from models.reading import SOLIDS
from monitor.journal import archives, queries, store
from monitor.journal.entries import Agreement, Result, encode
from monitor.lab.agreement import record_agreement
from monitor.lab.placing import Place, place_rows
from monitor.lab.timeline import named_samples

USUAL_TARGETS = ("salviol_b", SOLIDS)
ANOTHER_UNIT = 30  # times the calibrated top: no column gives that, but mg/L read as g/L does


@dataclass(frozen=True)
class Imported:
    new: int
    corrections: list[str]
    unchanged: int
    unplaced: list[str]
    notes: list[str]
    agreements: list[Agreement]


def read_results(db: sqlite3.Connection, path: Path, targets: Sequence[str], batch: str | None) -> Labels:
    """Unless targets are named, whichever the table has of the latest model's, or of the usual two."""

    @cache
    def ids() -> set[str]:
        return {key for listed in queries.batches(db) for key in named_samples(db, listed.batch)}

    def is_known(sample: str) -> bool:
        return id_key(sample) in ids()

    if not targets:
        latest = [queries.model(db, digest) for digest in queries.model_digests(db)[-1:]]
        likely = list(dict.fromkeys([*(target.name for model in latest for target in model.targets), *USUAL_TARGETS]))
        targets = [name for name in likely if _has(path, name, is_known)] or likely[:1]
    labels = read_labels(path, targets, is_known)
    if batch and labels.batch:
        raise InputError(f"{path} names its batches itself: leave out --batch")
    return replace(labels, batch=(queries.find(db, batch).batch.name,) * len(labels)) if batch else labels


def _has(path: Path, target: str, is_known: Callable[[str], bool]) -> bool:
    try:
        return bool(read_labels(path, [target], is_known))
    except NotFoundError:
        return False


def import_results(db: sqlite3.Connection, labels: Labels, tolerance_min: float, who: str, login: str) -> Imported:
    """All that has a place goes in at once. An InputError leaves the journal as it was."""
    store.refuse_archive(db)
    places, lost = place_rows(db, labels, tolerance_min)
    unplaced = [f"{labels.row_name(row)}: {reason}" for row, reason in lost.items()]
    if not places:
        raise InputError(f"no result in {labels.origin} has a partner in the journal. " + ". ".join(unplaced[:3]))
    load_model = cache(partial(queries.model, db))
    models = {place.batch.model: load_model(place.batch.model) for place in places if place.batch.model}
    notes = [*labels.notes, *dict.fromkeys(note for model in models.values() for note in _check_units(labels, model))]
    notes += [f"{labels.row_name(place.row)} is kept, but has no sound scan" for place in places if not place.scan]

    digest = _digest(labels)
    earlier = {name: queries.results(db, name) for name in {place.batch.name for place in places}}
    repeated = any(result.table == digest for results in earlier.values() for result in results)
    standing = {(name, result.sample, result.target): result for name in earlier for result in earlier[name]}
    names = {
        result.scan: result.sample
        for results in earlier.values()
        for result in results
        if result.scan and not result.spans_min
    }
    claimed = {(place.batch.name, place.sample.name) for place in places}
    records, corrections, unchanged = [], [], 0
    for place in places:
        batch, sample = place.batch.name, place.sample.name
        if not place.named and (known := names.get(place.record or 0)) and (batch, known) not in claimed:
            sample = known  # the same sample as before, though it was then called something else
        for result in _results(labels, place, models.get(place.batch.model or ""), sample, who, login, digest):
            old = standing.get((batch, sample, result.target))
            if old and (repeated or _gist(old) == _gist(result)):
                unchanged += 1
                if _gist(old) != _gist(result):
                    notes.append(f"{batch} {sample}: {result.target} was corrected since, and stays {_amount(old)}")
                continue
            records.append(store.Record(time.time(), batch, store.Kind.RESULT, encode(result)))
            if old:
                corrections.append(f"{batch} {sample}: {result.target} {_amount(old)} is now {_amount(result)}")
    store.append(db, records)
    notes += notes_on_late_records(db, [record.batch for record in records if record.batch])
    agreements = [record_agreement(db, model) for model in models.values()]
    return Imported(len(records) - len(corrections), corrections, unchanged, unplaced, notes, agreements)


def withdraw_sample(
    db: sqlite3.Connection, name: str, sample: str, reason: str, who: str, login: str
) -> Agreement | None:
    """Take back a sample's results, as for one that was put at the wrong time or batch."""
    batch = queries.find(db, name).batch
    standing = queries.current_results(db, batch.name)
    taken = [result for result in standing if id_key(result.sample) == id_key(sample)]
    if not taken:
        others = ", ".join(dict.fromkeys(result.sample for result in standing)) or "none"
        raise InputError(f"batch {batch.name} has no result for sample {sample}; it has results for {others}")
    entries = [replace(result, withdrawn=True, origin=f"withdrawn: {reason}", who=who, login=login) for result in taken]
    store.append(db, [store.Record(time.time(), batch.name, store.Kind.RESULT, encode(entry)) for entry in entries])
    return record_agreement(db, queries.model(db, batch.model)) if batch.model else None


def notes_on_late_records(db: sqlite3.Connection, batches: Sequence[str]) -> list[str]:
    """For whoever has just added to these batches, of which some may be archived."""
    late = [batch for batch in dict.fromkeys(batches) if archives.moved(db, batch)]
    return [
        f"Only the journal has this change, since {text}, which never changes. To see or use it, give both files"
        for text in archives.whereabouts(db, late)
    ]


def _results(
    labels: Labels, place: Place, model: Model | None, sample: str, who: str, login: str, digest: str
) -> Iterator[Result]:
    units = {target.name: target.unit for target in (model.targets if model else ())}
    for target, values in labels.references.items():
        if not isnan(values[place.row]):
            yield Result(
                sample=sample,
                time_min=place.sample.time_min,
                target=target,
                value=float(values[place.row]),
                unit=labels.units.get(target) or units.get(target, ""),
                predicted=place.read[target][0],
                origin=f"{Path(labels.origin).name} {labels.places[place.row]}",
                who=who,
                login=login,
                scan=place.record,
                trusted=place.read[target][1],
                table=digest,
                spans_min=place.sample.spans_min,
            )


def _check_units(labels: Labels, model: Model) -> Iterator[str]:
    for target in (target for target in model.targets if target.name in labels.references):
        name, unit, top = target.name, labels.units.get(target.name), target.calibrated_range[1]
        if unit and target.unit and unit_key(unit) != unit_key(target.unit):
            raise InputError(
                f"{labels.origin} gives {name} in {unit}, but model {model.digest} reads {target.unit}: "
                f"convert the column, and head it {name} ({target.unit})"
            )
        if not unit and np.mean(labels.references[name] > ANOTHER_UNIT * top) > 0.5:
            raise InputError(
                f"{labels.origin}: most values of {name} are far over the {rounded(top)} "
                f"that model {model.digest} knows, "
                "so the unit seems to differ: convert the column, and put its unit in the header"
            )
        if bool(unit) != bool(target.unit):
            yield f"The {'model' if unit else 'table'} names no unit for {name}: it is taken as {unit or target.unit}"


def _digest(labels: Labels) -> str:
    """Of what was read, so that a copy is the same table, and the same file read another way is not."""
    numbers = (labels.time_min, labels.clock_s, labels.duration_min, *labels.references.values())
    content = labels.batch, labels.sample, labels.units, [column.tolist() for column in numbers if column is not None]
    return hashlib.sha256(repr(content).encode()).hexdigest()[:16]


def _gist(result: Result) -> tuple[object, ...]:
    return result.value, unit_key(result.unit), result.scan, result.withdrawn, result.spans_min


def _amount(result: Result) -> str:
    amount = f"{stated(result.value)} {result.unit}".strip()
    return "withdrawn" if result.withdrawn else f"{amount} at {result.time_min:.1f} min"
