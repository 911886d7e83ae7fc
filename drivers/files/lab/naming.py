"""Which of the laboratory's samples each export is of.

A file's name holds more than the sample's, and the sample's may stand only inside the file. So each place where a name
could stand is tried on all exports alike. Places that find most of the samples must agree with each other.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias

import numpy as np

from drivers.files.lab.export_batches import batch_among, batches_shown, spread_to_others
from drivers.files.lab.export_names import FILE, FOLDER, MOST_DUPLICATES, STATED_SAMPLE, UNTIMED
from drivers.files.lab.identifying import other_names
from drivers.files.lab.labels import Labels, describe
from drivers.files.lab.matching import common_minutes
from drivers.files.lab.words import Words, words
from models.errors import InputError, counted, listed
from models.rows import Rows
from models.spectrum import SpectraTable

_LONGEST_RESCAN_MIN = 30.0  # after which the same name is taken for that of another run's sample
_DUPLICATE = re.compile(r"((scan|rep|r) )?(\d+|[a-z])?")


@dataclass(frozen=True)
class _Claim:
    rows: tuple[int, ...]  # of the laboratory's table: several if it is unclear which batch is meant
    before: Words
    after: Words
    is_whole: bool  # whether the name has nothing else but the batch


_Reading: TypeAlias = dict[int, _Claim]  # by scan


def knows_name(table: SpectraTable) -> Callable[[str], bool]:
    """Whether a name is part of what some spectrum is called."""

    @cache
    def parts() -> set[Words]:
        stated = table.identifiers.get(STATED_SAMPLE, ())
        names = {name for column in (*other_names(table), *table.files.values(), stated) for name in column}
        return {one[start:stop] for one in map(words, names) for stop in range(len(one) + 1) for start in range(stop)}

    return lambda name: words(name) in parts()


def named_as_in(labels: Labels, table: SpectraTable, tolerance_min: float) -> SpectraTable:
    """The exports under the laboratory's own names of samples and batches."""
    samples = labels.all_samples or labels
    if FILE not in table.files:
        return table
    batches = batches_shown(samples, table)
    reading, notes = _best_reading(labels, table, batches) if samples.sample else ({}, [])
    owners = _owners(labels, table, reading, tolerance_min)
    names, stems = list(table.sample or [""] * len(table)), table.files[FILE]
    listed_as = zip(samples.batch or [""] * len(samples), map(words, samples.sample or ()), strict=False)
    taken = {(its, name) for batch, name in listed_as for its in (batch, "")}
    for scan, stem in enumerate(stems):
        if scan in owners and samples.sample:
            names[scan] = samples.sample[owners[scan]]
            batches[scan] = samples.batch[owners[scan]] if samples.batch else batches[scan]
        elif stem and owners and (batches[scan], words(names[scan])) in taken:
            names[scan] = f"{stem} (file)"  # it was not found to be that sample, and must not be joined to it later
    if renamed := [scan for scan in owners if words(stems[scan]) != words(names[scan])]:
        example = f"{stems[renamed[0]]} is {describe(samples, owners[renamed[0]])}"
        notes.append(f"{labels.origin} has the samples of {counted(len(owners), 'export')}; for example, {example}")
    table = replace(table, sample=tuple(names), notes=(*table.notes, *notes))
    if not (samples.batch and any(batches)):
        return table
    return replace(table, batch=spread_to_others(batches, table), batch_is_file_name=False)


def _readings(samples: Rows, names: Sequence[str], shown: Sequence[str]) -> Iterator[_Reading]:
    """For each word at which a sample's name might begin, the longest that does."""
    rows: dict[Words, list[int]] = {}
    for row, name in enumerate(samples.sample or ()):
        rows.setdefault(words(name), []).append(row)
    batches, split = {words(name): name for name in samples.batch or ()}, list(map(words, names))
    for start in range(max(map(len, split))):
        reading: _Reading = {}
        for scan, parts in enumerate(split):
            if stop := next((stop for stop in range(len(parts), start, -1) if parts[start:stop] in rows), 0):
                before, after = parts[:start], parts[stop:]
                batch = shown[scan] or batch_among(before, batches) or batch_among(after, batches)
                found = [
                    row for row in rows[parts[start:stop]] if not samples.batch or batch in ("", samples.batch[row])
                ]
                if found:
                    reading[scan] = _Claim(tuple(found), before, after, before + after in ((), words(batch)))
        # A program that counts its files from 0 is one behind a laboratory that counts its samples from 1.
        if not (start and ("0",) not in rows and any(parts[start : start + 1] == ("0",) for parts in split)):
            yield reading


def _best_reading(labels: Labels, table: SpectraTable, shown: Sequence[str]) -> tuple[_Reading, list[str]]:
    samples, stems = labels.all_samples or labels, table.files[FILE]
    untimed = table.files.get(UNTIMED, stems)
    # Where the name inside is the file's own, the reader does not repeat it.
    stated = [table.identifiers[STATED_SAMPLE]] if STATED_SAMPLE in table.identifiers else []
    inside = [
        [own if name in ("", stem) else name for name, stem, own in zip(names, stems, untimed, strict=True)]
        for names in (*stated, *other_names(table))
        if any(name not in ("", stem, own) for name, stem, own in zip(names, stems, untimed, strict=True))
    ]

    def found(reading: _Reading) -> int:
        return len({row for claim in reading.values() for row in claim.rows})

    def is_whole(reading: _Reading) -> bool:
        return 2 * sum(claim.is_whole for claim in reading.values()) > len(reading)

    def is_numbers(reading: _Reading) -> bool:
        return all("".join(words((samples.sample or ())[claim.rows[0]])).isdecimal() for claim in reading.values())

    of_files = [*filter(is_whole, _readings(samples, stems, shown)), *_readings(samples, untimed, shown)]
    of_insides = [reading for names in inside for reading in _readings(samples, names, shown)]
    # A number in a heading may be anything, so there only the whole of it counts.
    of_insides = [reading for reading in of_insides if is_whole(reading) or not is_numbers(reading)]
    if not (most := max(map(found, of_files + of_insides), default=0)):
        return {}, []
    of_files, of_insides = ([one for one in some if 2 * found(one) > most] for some in (of_files, of_insides))
    if of_insides and UNTIMED not in table.files:  # then a number in the file's name is the program's counter
        of_files = [reading for reading in of_files if not is_numbers(reading)]
    if any(map(is_whole, of_files)):
        of_files = list(filter(is_whole, of_files))
    best, *others = sorted(of_files + of_insides, key=found, reverse=True)
    disputed = {
        scan: other[scan]
        for other in others
        for scan in best
        if set(other.get(scan, best[scan]).rows).isdisjoint(best[scan].rows)
    }
    doubts = [
        f"{stems[scan]} could be ({describe(samples, best[scan].rows[0])}) or ({describe(samples, claim.rows[0])})"
        for scan, claim in disputed.items()
    ]
    if 4 * len(disputed) > len(best):
        raise InputError(
            f"{labels.origin}: the export {doubts[0]}, and {len(doubts) - 1} more are in such doubt. "
            "Name each file after its sample alone, or give the samples names with a letter, such as S01."
        )
    notes = [f"the export {doubt}, as it has two names, so it gets no result" for doubt in doubts]
    return {scan: claim for scan, claim in best.items() if scan not in disputed}, notes


def _owners(labels: Labels, table: SpectraTable, reading: _Reading, tolerance_min: float) -> dict[int, int]:
    """Each export's row. Where a name recurs the time must decide, and what shares a row must be its duplicates."""
    samples, stems = labels.all_samples or labels, table.files[FILE]
    namesakes: dict[tuple[int, ...], list[int]] = {}
    for scan, claim in reading.items():
        namesakes.setdefault(claim.rows, []).append(scan)
    common = common_minutes(samples, table)
    owners: dict[int, int] = {}
    for rows, scans in namesakes.items():
        if len(rows) == 1 and _are_duplicates(table, reading, scans):
            owners |= dict.fromkeys(scans, rows[0])
            continue
        near = [
            (scan, row)
            for scan in scans
            for row in rows
            if common and abs(common[0][row] - common[1][scan]) <= tolerance_min
        ]
        owned = ([scan for scan, its_row in near if its_row == row] for row in rows)
        if not (0 < len(near) == len(dict(near)) and all(_are_duplicates(table, reading, some) for some in owned)):
            files = listed((f"{table.files[FOLDER][scan]}/{stems[scan]}" for scan in scans), 3)
            places = " or ".join(describe(samples, row) for row in rows[:3])
            raise InputError(
                f"{labels.origin}: it is not clear which of the exports ({files}) is {places}. Give the table a batch "
                "column, and put each batch's exports in a folder of that name, or begin their names with it."
            )
        owners |= dict(near)
    return owners


def _are_duplicates(table: SpectraTable, reading: _Reading, scans: Sequence[int]) -> bool:
    """As 07-1 and 07-2 are, and S07 and F07 are not."""
    if len(scans) < 2:
        return True
    places = {(reading[scan].before, table.files[FOLDER][scan], table.batch and table.batch[scan]) for scan in scans}
    endings = {" ".join(reading[scan].after) for scan in scans}
    are_counted = len(endings) == 1 or (len(endings) <= MOST_DUPLICATES and all(map(_DUPLICATE.fullmatch, endings)))
    times_min = np.zeros(1) if table.time_min is None else table.time_min[list(scans)]
    return len(places) == 1 and are_counted and not np.ptp(times_min) > _LONGEST_RESCAN_MIN
