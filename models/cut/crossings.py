"""Where the cuts belong, if the rise that the curve is on is the product."""

from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile
from math import log

from models.cut.filter import QUICK_S, TREND_S, Curve, Point
from models.cut.settings import CutRules
from models.cut.state import Basis, Cut, CutState, Peak, Phase, delay_s
from models.reasons import Why

BUMP_HEIGHT = 1.5  # times the level
PAST_PEAK = 0.9  # times the top
BEARS_OUT = 0.1  # of a peak's length: for so long must a sudden end of it last
PURITY_TO_COME = 0.1  # how far off a guess at the purity of the rest of the peak may be


def crossing(
    rules: CutRules, state: CutState, curve: Curve, level: float, heading: int, beyond: Callable[[Point], float]
) -> Cut | None:
    """Where the curve has crossed `level` going up (1) or down (-1), or will. `beyond` is how far a point is past."""
    now = curve.now
    if beyond(now) < 0:
        reaches_s = curve.reaches_s(level) if heading * (level - now.product) > 0 else None
        if reaches_s is None:
            return None
        due_s = reaches_s + delay_s(rules, state)
        basis = Basis.PROVISIONAL if _cannot_wait(rules, state, curve, due_s) else Basis.OUTLOOK
        return Cut(basis, due_s, (Why.WILL_RISE if heading > 0 else Why.WILL_FALL)(level=level))

    in_a_row = sum(1 for _ in takewhile(lambda point: beyond(point) >= 0, reversed(curve.points)))
    clear = beyond(now) > curve.margin or curve.trend() == heading
    if beyond(curve.raw) < 0:  # after a gap, the smoothed curve can overshoot the reading itself
        basis = Basis.OUTLOOK
    elif in_a_row > 2 or (clear and (in_a_row > 1 or not (curve.abrupt or state.slow))):
        basis = Basis.FIRM
    else:
        # Noise on a long baseline has many chances to fake a start. On a tail it only brings the stop a little forward.
        basis = Basis.PROVISIONAL if state.slow and (clear or heading < 0) else Basis.OUTLOOK
    crossed_s = curve.crossed_s(beyond)
    why = Why.FELL_UNDER if heading < 0 else Why.ALREADY_ABOVE if crossed_s is None else Why.ROSE_PAST
    return Cut(basis, (now.time_s if crossed_s is None else crossed_s) + delay_s(rules, state), why(level=level))


def plan_start(rules: CutRules, state: CutState, curve: Curve) -> Cut | None:
    def excess(point: Point) -> float:
        return point.product - max(rules.start, (rules.start_purity or 0) * point.solids)

    now, earliest_s = curve.now, state.armed_s + 60 * rules.earliest_start_min
    # A model's errors make ripples on the baseline, and every one of them points at the start level.
    baseline = min(max(0.25 * rules.start, 1.5 * state.model_error), 0.5 * rules.start)
    cut = crossing(rules, state, curve, rules.start, 1, excess) if now.product > baseline else None
    if cut is None:
        return None
    if excess(now) < 0:
        pure = now.product >= (rules.start_purity or 0) * now.solids
        if not (cut.basis and pure and cut.due_s >= earliest_s and _will_clear(curve, rules.start)):
            cut = cut.at_most(Basis.OUTLOOK)
    elif is_too_early(rules, state, now):
        return Cut(Basis.OUTLOOK, earliest_s, Why.EARLIEST_START())
    elif rules.start_purity:
        cut = replace(cut, reason=Why.ROSE_PAST_PURE(level=rules.start, purity=rules.start_purity))
    return replace(cut, due_s=earliest_s) if cut.due_s < earliest_s else cut


def plan_stop(rules: CutRules, state: CutState, peak: Peak, curve: Curve) -> Cut | None:
    now, level, low = curve.now, _stop_level(rules, peak, curve), may_be_forerunner(rules, state, peak)
    if now.product > level and not past_peak(peak, curve):
        return None
    if not (low or curve.abrupt) and (for_purity := _stop_for_purity(rules, state, curve)):
        return for_purity
    cut = crossing(rules, state, curve, level, -1, lambda point: level - point.product)
    if cut is None or now.product > level:
        return cut and (cut.at_most(Basis.OUTLOOK) if low or curve.abrupt else cut)
    if level != rules.stop:
        cut = replace(cut, reason=Why.LOW_PEAK_FELL(level=level))
    # A low peak may yet prove to be a shoulder, and a sudden fall to be solvent washing through the cell.
    shoulder = low and state.phase in (Phase.COLLECTING, Phase.CLOSING) and now.product > level / 2
    sudden = (curve.before(now) or curve.points[0]).product > 2 * level
    unproven = shoulder or (sudden and not is_borne_out(rules, state, peak, cut, now))
    return cut.at_most(Basis.PROVISIONAL) if unproven else cut


def is_too_early(rules: CutRules, state: CutState, point: Point) -> bool:
    earliest_s = state.armed_s + 60 * rules.earliest_start_min
    return bool(rules.earliest_start_min) and state.undecided and point.time_s + delay_s(rules, state) < earliest_s


def is_borne_out(rules: CutRules, state: CutState, peak: Peak, stop: Cut, now: Point) -> bool:
    assert peak.start
    return now.time_s + delay_s(rules, state) - stop.due_s >= BEARS_OUT * (stop.due_s - peak.start.due_s)


def may_be_forerunner(rules: CutRules, state: CutState, peak: Peak) -> bool:
    """Whether the peak so far is low enough to be a bump or a shoulder ahead of the real one."""
    return peak.top < BUMP_HEIGHT * rules.start and rules.bump_min > 0 and not state.overturned


def past_peak(peak: Peak, curve: Curve) -> bool:
    return curve.now.product < min(PAST_PEAK * peak.top, peak.top - 2 * curve.margin)


def final_purity(state: CutState, curve: Curve, until_s: float, level: float) -> tuple[float, float] | None:
    """The pool's purity if the product falls straight to `level` at `until_s`, and how far off that may be.

    Impurities are fewest under the top of the peak and come back on its tail, so what is to come is put between
    their present level and their mean so far.
    """
    now = curve.now
    seconds, product, solids = state.tally.totals(now.time_s)
    if min(seconds, solids) <= 0:
        return None
    left_s = max(until_s - now.time_s, 0)
    impurity = max((now.solids - now.product + (solids - product) / seconds) / 2, 0)
    to_come = left_s * (now.product + level) / 2
    total = solids + to_come + left_s * impurity
    return min((product + to_come) / total, 1), PURITY_TO_COME * (total - solids) / total


def _stop_level(rules: CutRules, peak: Peak, curve: Curve) -> float:
    """The stop level, lowered for a peak so low that being under it would not show the peak to be over."""
    level = rules.stop if peak.top >= rules.stop else max(rules.start, peak.top / 2)
    return min(level, PAST_PEAK * peak.top, max(peak.top - 3 * curve.margin, peak.top / 2))


def _stop_for_purity(rules: CutRules, state: CutState, curve: Curve) -> Cut | None:
    """Every pool begins impure, so only the tail can be blamed, and only while it is less pure than the pool."""
    now, least = curve.now, rules.stop_purity
    if not least or not state.undecided:
        return None
    _, product, solids = state.tally.totals(now.time_s)
    # What the next reading will find, judged by the middle of the stretch that leads to it.
    ahead_s = max(state.flow_s + state.interval_s - delay_s(rules, state) - now.time_s, state.interval_s)
    next_product = now.product + curve.filter.slope * ahead_s / 2
    next_solids = now.solids + curve.filter.solids_slope * ahead_s / 2
    spare, loss = product - least * solids, least * next_solids - next_product
    if loss <= 0 or spare > loss * ahead_s or next_product * solids >= product * next_solids:
        return None
    due_s = now.time_s + max(spare, 0) / loss + delay_s(rules, state)
    return Cut(Basis.FIRM, due_s, Why.IMPURE_TAIL(purity=least))


def _cannot_wait(rules: CutRules, state: CutState, curve: Curve, due_s: float) -> bool:
    """Act on a forecast that rests on recent readings and falls well before the next one, if that is far off."""
    next_reading_s, now = state.flow_s + state.interval_s, curve.now
    if state.overturned or next_reading_s - (now.time_s + delay_s(rules, state)) <= QUICK_S:
        return False
    old = curve.before(now)
    recent = old is not None and now.time_s - old.time_s < 2 * TREND_S + 2 * state.interval_s
    return recent and due_s < state.flow_s + 0.8 * state.interval_s


def _will_clear(curve: Curve, level: float) -> bool:
    """Whether the front is half-way up, and a Gaussian through it (a parabola in logarithms) tops out well above."""
    middle = curve.before(curve.now)
    old = middle and curve.before(middle)
    if not middle or not old or curve.now.product < level / 2:
        return False
    # Noise swamps the logarithm of a value near the baseline.
    first, second, third = (log(max(point.product / level, 0.05)) for point in (old, middle, curve.now))
    step_s = curve.now.time_s - middle.time_s
    slope, earlier_slope = (third - second) / step_s, (second - first) / (middle.time_s - old.time_s)
    bend = 2 * (earlier_slope - slope) / (curve.now.time_s - old.time_s)
    slope -= bend * step_s / 2
    return slope > 0 and slope**2 > 2 * bend * (log(BUMP_HEIGHT) - third)
