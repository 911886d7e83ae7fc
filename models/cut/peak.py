"""Which rise is this: the product, a bump, or something else?

Concentration cannot say. The mixture can, where the model knows it, and so can what the batch has shown so far.
`doubt` is the judgement of a rise from the baseline, and `is_same_peak` that of a climb from the tail.
"""

from dataclasses import replace

from models.cut.crossings import (
    BUMP_HEIGHT,
    PAST_PEAK,
    is_borne_out,
    is_too_early,
    may_be_forerunner,
    plan_start,
    plan_stop,
)
from models.cut.filter import Curve, Point
from models.cut.settings import CutRules
from models.cut.state import Basis, Cut, CutState, Peak, delay_s, grace_s, is_acted_on, is_firm
from models.reasons import Reason, Why

BROAD_S = 25 * 60.0  # a rise that lasts this long, foot to foot, is no forerunner
TAIL = 0.8  # of the top: above this, a climb is only the top's unevenness
CLIMB = 1.05  # times the valley, beyond noise
HEADROOM = 1.25  # times a level: clearly above it
SURELY = 0.5  # within this distance, a mixture holds too little of anything else to matter
TURNED = 0.75  # so far does no tail's mixture move while its concentration stands still
FOREIGN = 2.0  # the distance at which a mixture that was taken for the product proves not to be


def doubt(peak: Peak, now: Point) -> Reason | None:
    """Why this rise may not be the product."""
    if (now.distance or 0) > 1 and not peak.vouched:
        return Why.OTHER_MIXTURE()
    return peak.suspicion


def is_same_peak(before: Point, now: Point) -> bool:
    """Whether what has been added since `before` has the mixture of the product's front or top."""
    if before.distance is None or now.distance is None:
        return False
    added_distance = now.product * now.distance - max(before.product, 0) * before.distance
    return now.distance < SURELY or added_distance <= now.product - before.product


def has_turned(before: Point, now: Point) -> bool:
    """Whether something else has come into the mixture, as it does between two samples that straddle a valley."""
    return (now.distance or 0) > (before.distance or 0) + TURNED


def advance(rules: CutRules, state: CutState, peak: Peak, curve: Curve) -> Peak:
    """The peak as the curve now shows it. Once its stop is firm it is the batch's pool, and stays so to the finish."""
    now = curve.now
    if peak.stop and is_firm(peak.stop):
        gone = peak.stop.reason.why is Why.VALLEY or now.product < min(rules.start, rules.stop)
        return Peak(now.time_s, suspicion=Why.SECOND_PEAK()) if gone and not state.undecided else peak
    if not is_firm(peak.start):
        peak = _watch_rise(rules, state, peak, curve)
        start = None if doubt(peak, now) else _start(rules, state, peak.start, curve)
        if not is_firm(start):
            return peak if start is peak.start else peak.but(start=start)
        peak = peak.but(start=start, top=0.0)  # whatever came before was not this peak
    return _watch_pool(rules, state, peak, curve)


def _watch_rise(rules: CutRules, state: CutState, peak: Peak, curve: Curve) -> Peak:
    """The product may pass uncollected, and the next rise is then the wash. Only a front's mixture says otherwise."""
    now, suspicion = curve.now, peak.suspicion
    half_way = min(max(rules.start / 2, 1.5 * state.model_error), rules.start)
    risen = peak.top >= half_way
    too_soon = suspicion is not None and suspicion.why is Why.TOO_SOON
    if is_too_early(rules, state, now) or (too_soon and now.product < half_way):
        return Peak(now.time_s, start=peak.start)
    if now.product < (half_way / 2 if risen else half_way):
        broad = peak.foot_s is None or now.time_s - peak.foot_s - state.interval_s >= BROAD_S
        if risen and (broad or suspicion or peak.top >= BUMP_HEIGHT * rules.start):
            suspicion = Why.SECOND_PEAK()
        return Peak(now.time_s, suspicion=suspicion, start=peak.start)
    over = now.product >= rules.start
    if too_soon:
        pass  # only the baseline shows that the last elution is over
    elif now.front:
        suspicion = None
    elif curve.leapt:
        suspicion = Why.LEAP()
    elif over and not risen and peak.foot_s is None and now.distance is None:
        suspicion = Why.FIRST_READING_HIGH()
    over_s = (now.time_s if peak.over_s is None else peak.over_s) if over else None
    top = max(peak.top, now.product) if (now.distance or 0) <= 1 else peak.top
    return peak.but(over_s=over_s, top=top, suspicion=suspicion)


def _start(rules: CutRules, state: CutState, old: Cut | None, curve: Curve) -> Cut | None:
    """A provisional start that has fallen due stands while the curve heads for the level, unless that drags on."""
    start, now = plan_start(rules, state, curve), curve.now
    if old is None or not is_acted_on(old, state.flow_s):
        return start
    if is_firm(start):
        return replace(old, basis=Basis.FIRM)
    coming = now.product >= rules.start or curve.trend() > 0
    return old if coming and now.time_s + delay_s(rules, state) - old.due_s < grace_s(rules, state) else None


def _watch_pool(rules: CutRules, state: CutState, peak: Peak, curve: Curve) -> Peak:
    assert peak.start
    now, valley = curve.now, peak.valley
    if stop := _stop_at_valley(rules, state, peak, curve):
        return peak.but(stop=stop)
    height = min(point.product for point in curve.points[-2:]) if curve.abrupt else now.product
    if height > peak.top and (now.distance or 0) > FOREIGN and not peak.vouched:
        return Peak(peak.foot_s, peak.over_s)
    if valley is None or height > peak.top or not valley.product <= now.product <= HEADROOM * valley.product:
        valley = now
    peak = peak.but(top=max(peak.top, height), valley=valley)
    stop = plan_stop(rules, state, peak, curve)
    assert peak.start
    # Armed on the tail of a peak, the little that is left looks like a bump too, but the wash is next.
    brief = is_acted_on(stop, peak.start.due_s + 60 * rules.bump_min) and peak.foot_s is not None
    if brief and may_be_forerunner(rules, state, peak):
        return Peak(peak.foot_s, top=peak.top)
    return peak if stop is peak.stop else peak.but(stop=stop)


def _stop_at_valley(rules: CutRules, state: CutState, peak: Peak, curve: Curve) -> Cut | None:
    """Even an odd sample stops the pool for a while if it may be the wash, as the next is minutes away."""
    valley, now = peak.valley, curve.odd[-1] if curve.odd and state.slow else curve.now
    if valley is None or valley.product > TAIL * peak.top:
        return None
    stopped = peak.stop is not None and peak.stop.reason.why is Why.VALLEY
    # Slow samples fall by far more than their noise from one to the next.
    least = valley.product if stopped else CLIMB * valley.product + (0 if state.slow else 1.5 * curve.margin)
    climbs = now.product > least and (stopped or state.slow or curve.filter.slope > 0)
    turned = has_turned(valley, now) and (stopped or now.product > PAST_PEAK * valley.product)
    # With no word from the mixture, a peak that has barely passed the levels may be a shoulder on the real one.
    shoulder = now.distance is None and peak.top < BUMP_HEIGHT * max(rules.start, rules.stop)
    product = is_same_peak(valley, now) or (now is not curve.now and now.distance is not None and now.distance <= 1)
    if not (climbs or turned) or now.product < min(rules.start, rules.stop) or shoulder or product:
        return None
    stop = Cut(Basis.FIRM, valley.time_s + delay_s(rules, state), Why.VALLEY(level=valley.product))
    proven = stopped and not curve.odd and is_borne_out(rules, state, peak, stop, now)
    return stop if proven else stop.at_most(Basis.PROVISIONAL)
