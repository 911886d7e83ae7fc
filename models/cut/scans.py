"""What a scan does to the curve: which sample it is of, and when that was drawn.

Cuts are only planned here. `deadlines.py` makes them when they fall due.
"""

from dataclasses import replace

from models.cut.crossings import BUMP_HEIGHT, PAST_PEAK, past_peak
from models.cut.filter import Point, can_follow, follow
from models.cut.messages import Event, EventKind, Observe, Reject
from models.cut.peak import advance, has_turned
from models.cut.recovery import call_operator, review
from models.cut.samples import SAMPLES_KEPT, agrees, is_replicate, named_sample, point_of
from models.cut.settings import CutRules
from models.cut.state import Basis, CutState, Phase, Sample, delay_s, grace_s, is_firm, tell, without_forecasts
from models.reading import SOLIDS, Reading, Stage
from models.reasons import Why
from models.spectrum import SLOWEST_S, Fault, sample_interval_s

MOVED = 0.15  # of the reading or the level, beyond noise: liquid that stands in the cell changes less
SOLVENT = 0.15  # of the level: a cell that falls straight to this has been rinsed


def observe(rules: CutRules, state: CutState, scan: Observe, events: list[Event]) -> CutState:
    before, drawn_s = state, scan.time_s - max(scan.age_s, 0)
    named = named_sample(state, scan.sample, scan.repeat)
    if drawn_s < state.armed_s or (scan.repeat and named is None):
        if state.undecided:
            why = Why.BEFORE_BATCH if drawn_s < state.armed_s else Why.NOTHING_TO_SUPERSEDE
            tell(state, events, EventKind.NOTICE, why(sample=scan.sample or "a scan"))
        return state
    if named is not None:
        state = state.but(behind=_is_behind(rules, state, scan, state.samples[-1].time_s))
        return _take_again(rules, state, scan, named, events)
    if state.pause and state.standing and drawn_s >= state.pause.since_s:
        state = _watch_standstill(rules, state, _point(scan.reading, state.flow_s + state.interval_s), events)
        if state.standing:
            return state
    flow_s = _drawn_on_flow_time(state, drawn_s)
    if flow_s is None:
        return state
    replicate, overtaken = is_replicate(state, flow_s), state.scanned_s is not None and flow_s <= state.scanned_s
    state = state if overtaken else _count(rules, state, scan, flow_s)
    if replicate:
        state = state.but(behind=_is_behind(rules, state, scan, flow_s))
        return _take_again(rules, state, scan, len(state.samples) - 1, events)
    if overtaken:
        return state

    point = _point(scan.reading, flow_s)
    if scan.sample or state.slow or state.samples:
        sample = Sample(flow_s, ((scan.sample, point),), state.curve, state.peak)
        state = state.but(samples=(*state.samples[1 - SAMPLES_KEPT :], sample) if scan.sample or state.slow else ())
    if point is None:
        return _unreadable(rules, state, scan.reading, events)
    return _conclude(rules, before, _follow(rules, state, point), scan.sample, events)


def reject(rules: CutRules, state: CutState, rejected: Reject, events: list[Event]) -> CutState:
    """A sample that is no longer among the recent ones has no more say in the cut anyway."""
    kept = [tuple(scan for scan in sample.scans if scan[0] not in rejected.samples) for sample in state.samples]
    changed = [number for number, sample in enumerate(state.samples) if sample.scans != kept[number]]
    if not changed:
        return state
    samples = tuple(replace(sample, scans=scans) for sample, scans in zip(state.samples, kept, strict=True))
    after = _decide_again(rules, state.but(samples=samples), changed[0]).but(trouble=None)
    return review(rules, state, after, events, corrected=True)


def _point(reading: Reading, time_s: float) -> Point | None:
    product, solids, mixture = reading.product, reading.estimates.get(SOLIDS), reading.mixture
    if not reading.valid or product is None:
        return None
    distance, front = (mixture.distance, mixture.stage is Stage.FRONT) if mixture else (None, False)
    return Point(time_s, product.value, solids.value if solids else 0.0, distance, front)


def _drawn_on_flow_time(state: CutState, drawn_s: float) -> float | None:
    """None for liquid that was drawn while the pump stood."""
    running_s = drawn_s - state.paused_for_s
    for from_s, to_s in state.pauses_s:
        if from_s <= drawn_s < to_s:
            return None
        running_s += to_s - from_s if drawn_s < from_s else 0
    return state.pace.flow_s(running_s)


def _is_behind(rules: CutRules, state: CutState, scan: Observe, drawn_s: float) -> bool:
    """Whether a newer scan is waiting, or this one is much later than results usually are."""
    return scan.backlog or state.flow_s - drawn_s > (state.latency_s or 0) + grace_s(rules, state) / 2


def _count(rules: CutRules, state: CutState, scan: Observe, drawn_s: float) -> CutState:
    """Follow the pace of the scans, and how long their results take."""
    spacings_s, latency_s, patience_s = state.spacings_s, state.latency_s, grace_s(rules, state) / 2
    if state.scanned_s is not None:
        last_s = state.samples[-1].time_s if state.samples else state.scanned_s
        spacing_s = state.pace.running_s(drawn_s) - state.pace.running_s(last_s)
        spacings_s = (*spacings_s[1:], min(spacing_s, max(state.promised_s, SLOWEST_S)))
    age_s, product = state.flow_s - drawn_s, scan.reading.product
    if not scan.backlog:
        # Results that pile up are of all ages. Only two alike, and both late, show that they now take longer.
        slower = state.behind and abs(age_s - state.result_age_s) < state.interval_s / 2
        latency_s = min(age_s, patience_s if latency_s is None or slower else latency_s)
    return state.but(
        scanned_s=drawn_s,
        spacings_s=spacings_s,
        interval_s=sample_interval_s(spacings_s) * state.pace.rate,
        latency_s=latency_s,
        result_age_s=age_s,
        behind=_is_behind(rules, state, scan, drawn_s),
        model_error=product.high - product.value if product and scan.reading.valid else state.model_error,
    )


def _follow(rules: CutRules, state: CutState, point: Point) -> CutState:
    """An odd point leaves the curve as it was, but its forecast has come nearer, so the cuts are planned anew."""
    old = state.curve
    well_up = old and not old.abrupt and old.now.product >= (1 if old.now.front else BUMP_HEIGHT) * rules.start
    started = is_firm(state.peak.start) or (bool(well_up) and state.started_s is not None)
    in_pool = started and state.undecided and not is_firm(state.peak.stop)
    curve, tally = follow(rules, state.curve, point, state.interval_s, in_pool), state.tally
    if not curve.odd:
        settle_s = state.flow_s - delay_s(rules, state)
        tally = tally.add(curve.now, min(settle_s, state.samples[0].time_s - 1e-3) if state.samples else settle_s)
    state = state.but(curve=curve, tally=tally)
    return state.but(peak=advance(rules, state, state.peak, curve))


def _take_again(rules: CutRules, state: CutState, scan: Observe, number: int, events: list[Event]) -> CutState:
    """A valid scan supersedes one of its name. A mere replicate counts only if it disagrees, or noise would chatter."""
    samples, before = list(state.samples), state
    sample = samples[number]
    point, others = _point(scan.reading, sample.time_s), sample.scans
    supersedes = point is not None and scan.sample in sample.names
    if supersedes:
        others = tuple(old for old in others if old[0] != scan.sample)
        if state.phase is not Phase.IDLE:
            tell(state, events, EventKind.SUPERSEDED, Why.SUPERSEDED(sample=scan.sample or ""))
    samples[number] = replace(sample, scans=(*others[-SAMPLES_KEPT:], (scan.sample, point)))
    state = state.but(samples=tuple(samples))
    if point is None:
        return state
    if supersedes or not agrees(rules, state, point):
        state = _decide_again(rules, state, number)
    return _conclude(rules, before, state, scan.sample, events, corrected=supersedes)


def _decide_again(rules: CutRules, state: CutState, first: int) -> CutState:
    """Go back to how things stood before that sample, and take the samples in as they now are."""
    samples = list(state.samples)
    since = samples[first]
    state = state.but(curve=since.curve, peak=since.peak, tally=state.tally.until(since.time_s))
    for number, sample in enumerate(samples[first:], first):
        samples[number] = replace(sample, curve=state.curve, peak=state.peak)
        if point := point_of(rules, state, sample):
            state = _follow(rules, state, point)
    if state.saturated_s is None:
        last_s = state.curve.now.time_s + (state.latency_s or 0) if state.curve else state.armed_s
        state = state.but(seen_s=min(state.seen_s, max(last_s, state.armed_s)))
    return state.but(samples=tuple(samples))


def _conclude(
    rules: CutRules, before: CutState, state: CutState, name: str | None, events: list[Event], corrected: bool = False
) -> CutState:
    """A reading speaks for the present only as long as it would have had it arrived on time."""
    curve = state.curve
    assert curve
    if curve.odd:
        values = {"value": curve.odd[-1].product, "last": curve.now.product}
        trouble = Why.ODD_SAMPLE(sample=name, **values) if name else Why.ODD_SCAN(**values)
        if state.undecided and state.samples and (state.slow or len(curve.odd) == 1):
            tell(state, events, EventKind.ODD_SAMPLE, trouble)
        state = state.but(trouble=trouble)
    elif state.behind:
        state = state.but(trouble=Why.STALE())
    else:
        seen_s = max(state.seen_s, min(curve.now.time_s + (state.latency_s or 0), state.flow_s))
        state = state.but(seen_s=seen_s, saturated_s=None, trouble=None)
    return review(rules, before, state, events, corrected)


def _unreadable(rules: CutRules, state: CutState, reading: Reading, events: list[Event]) -> CutState:
    """Cancel the forecasts. Saturation on the way up a peak is the one fault that means more product."""
    state = without_forecasts(state).but(trouble=reading.reason or Why.QUOTED(text=reading.fault or "no number"))
    curve, peak, watching = state.curve, state.peak, state.phase in (Phase.ARMED, Phase.COLLECTING) and not state.behind
    if reading.fault is not Fault.SATURATED or curve is None or peak.start is None or not watching:
        return state
    if state.saturated_s is None:
        if curve.trend() < 0 or (is_firm(peak.start) and past_peak(peak, curve)):
            return state
        tell(state, events, EventKind.SATURATED, Why.SATURATED(minutes=rules.saturation_min))
        state = state.but(saturated_s=state.flow_s)
    start, top = replace(peak.start, basis=Basis.FIRM), max(peak.top, BUMP_HEIGHT * rules.start)
    return state.but(seen_s=state.flow_s, peak=peak.but(start=start, top=top))


def _watch_standstill(rules: CutRules, state: CutState, point: Point | None, events: list[Event]) -> CutState:
    """Readings that move show that the pump runs after all. The curve then takes them in, as after a blind gap."""
    pause, curve = state.pause, state.curve
    assert pause
    level = min(rules.start, rules.stop)
    if point is None or (curve and point.product < SOLVENT * level < level < curve.now.product):
        return state
    if pause.resting is None:
        moved = curve is not None and not can_follow(rules, curve, point, state.interval_s)
    else:
        noise = curve.noise.variance**0.5 if curve else 0
        moved = abs(point.product - pause.resting) > MOVED * max(pause.resting, level) + 4 * noise
    if curve and point.product > max(PAST_PEAK * curve.now.product, level):
        moved |= has_turned(curve.now, point)
    if not moved:
        return state.but(
            pause=replace(pause, resting=point.product if pause.resting is None else pause.resting, moves=0)
        )
    if not (pause.moves or state.slow):  # among quick scans, one odd reading proves nothing
        return state.but(pause=replace(pause, moves=1))
    return call_operator(rules, state.but(pause=replace(pause, flowing=True)), events, Why.FLOW_WHILE_PAUSED())
