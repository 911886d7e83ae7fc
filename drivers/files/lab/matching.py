"""Which scans each laboratory result belongs to: by batch and sample, or else by time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from drivers.files.lab.fractions import names_pool
from drivers.files.lab.labels import Labels, describe
from drivers.files.lab.times import DAY_S, is_dated, shorter_way_round, time_of_day_s
from drivers.files.lab.words import numbers_in
from models.errors import InputError, listed
from models.names import id_key
from models.rows import Rows
from models.spectrum import Floats

TOLERANCE_MIN = 2.0
_LISTED = 10


@dataclass(frozen=True)
class Match:
    label: int
    scans: tuple[int, ...]  # the nearest first
    time_min: float | None = None  # the result's own time on the scans' axis, where that is how they were matched


def match_labels(labels: Labels, scans: Rows, tolerance_min: float = TOLERANCE_MIN) -> tuple[list[Match], list[str]]:
    """The matches in the scans' order, and notes on the labels that found no partner."""
    matched = _by_sample(labels, scans)
    # Where names do match, a name that does not is a slip or a missing scan, and its neighbour in time is no partner.
    # A fraction's name need not match, unless those of other fractions do.
    kinds_named = {bool(labels.fraction_min(row)) for row in matched} | ({False} if matched else set())
    names = labels.sample or [""] * len(labels)
    pending = [row for row, name in enumerate(names) if not (name and bool(labels.fraction_min(row)) in kinds_named)]
    matches, notes = [Match(label, found) for label, found in matched.items()], []
    if pending and (by_time := _by_time(labels, scans, pending, tolerance_min)):
        matches += by_time
        most = max(len(match.scans) * (not labels.fraction_min(match.label)) for match in by_time)
        averaged = f", averaging up to {most} scans around each" if most > 1 else ""
        results = "1 result is" if len(by_time) == 1 else f"{len(by_time)} results are"
        notes.append(f"{results} matched by time, within {tolerance_min:g} min{averaged}")
    notes += _unmatched(labels, scans, {match.label: match.scans for match in matches})
    return sorted(matches, key=lambda match: match.scans), notes


def nearest_first(times_min: Floats, time_min: float, tolerance_min: float) -> NDArray[np.intp]:
    """Those of the times that are within the tolerance of one."""
    gaps = np.abs(times_min - time_min)
    near = np.flatnonzero(gaps <= tolerance_min + 1e-6)
    return near[np.argsort(gaps[near], kind="stable")]


def within_fraction(
    times_min: Floats, middle_min: float, duration_min: float, tolerance_min: float
) -> NDArray[np.intp]:
    """The times that a fraction spans, or the nearest to a brief one. None unless the times reach both its ends."""
    reach_min = duration_min / 2 - tolerance_min - 1e-6
    if not (times_min.min(initial=np.inf) <= middle_min - reach_min and middle_min + reach_min <= times_min.max()):
        return np.empty(0, dtype=np.intp)
    inside = nearest_first(times_min, middle_min, duration_min / 2)
    return inside if inside.size else nearest_first(times_min, middle_min, duration_min / 2 + tolerance_min)[:1]


def _batch_keys(labels: Rows, scans: Rows) -> tuple[Sequence[str], Sequence[str]]:
    """Batches count only if both sides name them."""
    if labels.batch and scans.batch:
        return [id_key(name) for name in labels.batch], [id_key(name) for name in scans.batch]
    return [""] * len(labels), [""] * len(scans)


def namesakes(labels: Rows, scans: Rows) -> dict[int, tuple[int, ...]]:
    """The scans of each row's batch and sample."""
    if not (labels.sample and scans.sample):
        return {}
    label_batch, scan_batch = _batch_keys(labels, scans)
    named: dict[tuple[str, str], list[int]] = {}
    for row, sample in enumerate(scans.sample):
        named.setdefault((scan_batch[row], id_key(sample)), []).append(row)
    keys = {row: (label_batch[row], id_key(sample)) for row, sample in enumerate(labels.sample) if sample}
    return {row: tuple(named[key]) for row, key in keys.items() if key in named}


def _by_sample(labels: Labels, scans: Rows) -> dict[int, tuple[int, ...]]:
    matched = namesakes(labels, scans)
    claimed = Counter(matched.values())
    for row, found in matched.items():
        if claimed[found] > 1 or (scans.batch and len({scans.batch[scan] for scan in found}) > 1):
            if common_minutes(labels, scans):
                return {}
            raise InputError(
                f"{labels.origin}, {labels.row_name(row)}: more than one sample has that name. "
                "Give both files a batch column, or each sample a name of its own."
            )
    return {} if _only_count_rows(labels, scans, matched) else matched


def _only_count_rows(labels: Labels, scans: Rows, matched: dict[int, tuple[int, ...]]) -> bool:
    """Whether both files just number their own rows, which shows in times that drift apart."""
    if not matched or labels.time_min is None or scans.time_min is None or scans.clock_s is not None:
        return False
    gaps = [np.max(np.abs(scans.time_min[list(found)] - labels.time_min[row])) for row, found in matched.items()]
    numbered = all(id_key(name).isdecimal() for name in labels.sample or ())
    return numbered and bool(np.ptp(np.quantile(gaps, [0.25, 0.75])) > TOLERANCE_MIN)


def common_minutes(labels: Rows, scans: Rows) -> tuple[Floats, Floats, bool] | None:
    """Both sides' times on one scale, and whether that scale is the calendar."""
    if labels.clock_s is not None and scans.clock_s is not None:
        if is_dated(labels.clock_s) and is_dated(scans.clock_s):
            return labels.clock_s / 60, scans.clock_s / 60, True
        return time_of_day_s(labels.clock_s) / 60, time_of_day_s(scans.clock_s) / 60, False
    if labels.time_min is not None and scans.time_min is not None:
        return labels.time_min, scans.time_min, False
    return None


def _by_time(labels: Labels, scans: Rows, pending: list[int], tolerance_min: float) -> list[Match]:
    if (common := common_minutes(labels, scans)) is None:
        return []
    label_min, scan_min, on_calendar = common
    is_time_of_day = labels.clock_s is not None and scans.clock_s is not None and not on_calendar
    label_batch, scan_batch = _batch_keys(labels, scans)
    batch_scans = _grouped(scan_batch, np.argsort(scan_min, kind="stable").tolist(), scan_min)
    closest: dict[tuple[int, float], tuple[float, int, Match]] = {}
    for batch, mine in _grouped(label_batch, pending, label_min).items():
        rows = np.array(batch_scans.get(batch, []), dtype=np.intp)
        times = scan_min[rows]
        # The curve bends between samples, so the average stays within a fifth of their spacing.
        spacing = np.diff(np.unique(label_min[mine]))
        window = min(tolerance_min, float(np.median(spacing)) / 5) if spacing.size else tolerance_min / 2
        for row in mine:
            if duration_min := labels.fraction_min(row):
                around, after_min = slice(None), times - label_min[row]
                after_min = shorter_way_round(after_min, DAY_S / 60) if is_time_of_day else after_min
                near = within_fraction(after_min, 0, duration_min, tolerance_min)
            else:
                # Found by bisection first, or a result for every scan would take the square of their number.
                around = slice(*np.searchsorted(times, label_min[row] + np.array([-1, 1]) * (tolerance_min + 1)))
                after_min = times[around] - label_min[row]
                near = nearest_first(after_min, 0, tolerance_min)
            if not near.size:
                continue
            found, gaps = rows[around][near], np.abs(after_min[near])
            _insist_on_one_run(labels, scans, row, found.tolist(), on_calendar)
            # At the ends of a run the window shrinks, since a one-sided average would be biased by the slope.
            reach = max(gaps[0], duration_min / 2, min(window, label_min[row] - times[0], times[-1] - label_min[row]))
            time_min = float((scan_min if scans.time_min is None else scans.time_min)[found[0]] - after_min[near[0]])
            claim = gaps[0], row, Match(row, tuple(found[gaps <= reach + 1e-3].tolist()), time_min)
            closest[found[0], duration_min] = min(closest.get((found[0], duration_min), claim), claim)
    return [match for _, _, match in closest.values()]


def _grouped(batch: Sequence[str], rows: Iterable[int], minutes: Floats) -> dict[str, list[int]]:
    """Each batch's rows that have a time."""
    groups: dict[str, list[int]] = {}
    for row in rows:
        if not np.isnan(minutes[row]):
            groups.setdefault(batch[row], []).append(row)
    return groups


def _insist_on_one_run(labels: Labels, scans: Rows, row: int, near: list[int], on_calendar: bool) -> None:
    several_runs = scans.batch and len({scans.batch[scan] for scan in near}) > 1
    several_days = labels.clock_s is not None and scans.clock_s is not None and np.ptp(scans.clock_s[near]) > DAY_S / 2
    unnamed_run = not on_calendar and not scans.batch and labels.batch and labels.batch[row] != labels.batch[0]
    if several_runs or several_days or unnamed_run:
        raise InputError(
            f"{labels.origin}, {labels.row_name(row)}: that time occurs in more than one run. "
            "Give both files a batch column, or write the times with their dates."
        )


def _unmatched(labels: Labels, scans: Rows, matched: dict[int, tuple[int, ...]]) -> list[str]:
    lost = [row for row in range(len(labels)) if row not in matched]
    label_batch, scan_batch = _batch_keys(labels, scans)
    taken = {scan for found in matched.values() for scan in found}
    free = [scan for scan in range(len(scan_batch)) if scan not in taken]
    notes = []
    present = set(scan_batch)
    elsewhere = [row for row in lost if label_batch[row] not in present]
    if labels.batch and scans.batch and len(elsewhere) > _LISTED:
        absent, given = listed(labels.batch[row] for row in elsewhere), listed(scans.batch)
        notes.append(f"{labels.origin}: {len(elsewhere)} results are for {absent}, but the spectra are of {given}")
        lost = [row for row in lost if label_batch[row] in present]
    for row in lost[:_LISTED]:
        likely = _likeliest(labels, scans, row, [scan for scan in free if scan_batch[scan] == label_batch[row]])
        hint = "" if likely is None else f"; the likeliest is {describe(scans, likely)}"
        if labels.fraction_min(row):
            hint = " for some or all of its time"
        elif labels.sample and names_pool(labels.sample[row]):
            hint = '; say when the pool was collected, under "from_min" and "to_min"'
        notes.append(f"{labels.origin}, {labels.row_name(row)} has no spectrum{hint}")
    if len(lost) > _LISTED:
        notes.append(f"{labels.origin}: {len(lost) - _LISTED} more results have no spectrum")
    return notes


def _likeliest(labels: Labels, scans: Rows, row: int, candidates: list[int]) -> int | None:
    """A scan at the very same time, or else a similar name with the same numbers, or else the nearest in time."""
    nearest = None
    if common := common_minutes(labels, scans):
        label_min, scan_min, _ = common
        gaps = np.abs(scan_min[candidates] - label_min[row])
        nearest = None if np.isnan(gaps).all() else candidates[np.nanargmin(gaps)]
        if (gaps == 0).any():
            return nearest
    if not (labels.sample and scans.sample):
        return nearest
    numbers = numbers_in(labels.sample[row])
    alike = [scan for scan in candidates[:2000] if numbers_in(scans.sample[scan]) == numbers]
    names = {id_key(scans.sample[scan]): scan for scan in alike}
    return next(
        (names[name] for name in get_close_matches(id_key(labels.sample[row]), names, 1, 0 if numbers else 0.6)),
        nearest,
    )
