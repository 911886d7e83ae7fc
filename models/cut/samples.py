"""Scans of one sample are one point of the curve, whether they share a name or follow each other closely."""

from collections.abc import Collection, Sequence

from models.cut.filter import Point, can_follow
from models.cut.settings import CutRules
from models.cut.state import CutState, Sample

SAMPLES_KEPT = 8  # so many can be scanned again or rejected; an older one has no more say in the cut
REPLICATES_WITHIN = 3 / 8  # of the time between samples
AGREEMENT = 0.1  # of the reading or the level
RESCAN_WITHIN_S = 600.0  # of the newest sample; later than that, its name has been used for the next


def namesake(
    recent: Sequence[tuple[float, Collection[str]]], name: str | None, time_s: float, repeat: bool
) -> int | None:
    """Which of the recent samples, each given by its time and its scans' names, a scan of this name is of.

    Some programs save every sample under one name, so a name tells samples apart only among others that differ.
    """
    found = [number for number, (_, names) in enumerate(recent) if name in names]
    if not found:
        return None
    reused = found[-1] == len(recent) - 1 and time_s - recent[-1][0] > RESCAN_WITHIN_S
    return found[-1] if repeat or (len(found) == 1 < len(recent) and not reused) else None


def named_sample(state: CutState, name: str | None, repeat: bool) -> int | None:
    if not name:
        return None
    return namesake([(sample.time_s, sample.names) for sample in state.samples], name, state.flow_s, repeat)


def is_replicate(state: CutState, drawn_s: float) -> bool:
    last = state.samples[-1] if state.samples else None
    promised_s = state.promised_s * state.pace.rate
    within_s = REPLICATES_WITHIN * min(state.interval_s, promised_s)  # a few late samples must not widen it
    return bool(last and last.scans and abs(drawn_s - last.time_s) < within_s)


def agrees(rules: CutRules, state: CutState, point: Point) -> bool:
    """Whether the curve already has that sample at about that value."""
    taken = state.curve and state.curve.raw
    allowed = AGREEMENT * max(point.product, min(rules.start, rules.stop))
    return bool(taken and taken.time_s == point.time_s and abs(taken.product - point.product) <= allowed)


def point_of(rules: CutRules, state: CutState, sample: Sample) -> Point | None:
    """Its latest valid scan, by preference one that can follow from the curve."""
    points = [point for _, point in reversed(sample.scans) if point]
    if len(points) > 1 and (curve := state.curve):
        points.sort(key=lambda point: not can_follow(rules, curve, point, state.interval_s))
    return points[0] if points else None
