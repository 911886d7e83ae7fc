"""What the curve, as it now stands, means for the phase: after blindness, in doubt, or against a cut that was made."""

from models.cut.crossings import final_purity
from models.cut.deadlines import finish
from models.cut.filter import TREND_S, Curve
from models.cut.messages import Event, EventKind
from models.cut.peak import HEADROOM, doubt, is_same_peak
from models.cut.settings import CutRules
from models.cut.state import (
    CutState,
    Phase,
    delay_s,
    grace_s,
    is_acted_on,
    is_firm,
    move,
    release,
    tell,
    without_forecasts,
)
from models.reasons import Reason, Why

PURITY_DEADBAND = 0.01  # keeps the alarm from flickering on a limit
PURER = 0.85  # times the distance of a few minutes ago
# A hold for one of these is about one rise, and ends with it.
DOUBTS = (Why.OTHER_MIXTURE, Why.FIRST_READING_HIGH, Why.LEAP, Why.SECOND_PEAK, Why.TOO_SOON)


def review(rules: CutRules, before: CutState, state: CutState, events: list[Event], corrected: bool) -> CutState:
    """`before` is what the scan found. A cut that a `corrected` sample overturns is not the curve's fault."""
    phase, curve = state.phase, state.curve
    if phase in (Phase.COLLECTING, Phase.SUSPENDED, Phase.CLOSING) and not is_acted_on(state.peak.start):
        state = withdraw_start(state, events).but(overturned=state.overturned or not corrected)
    if curve is None or state.trouble or state.flow_s - state.seen_s >= grace_s(rules, state):
        return state
    if state.warned and state.started_s is None and curve.now.product < 0.05 * rules.start:
        state = state.but(warned=None)  # the next rise deserves a warning of its own
    match state.phase:
        case Phase.BLIND:
            state = _regain_sight(rules, before, state, curve, events)
        case Phase.HELD if state.reason.why in DOUBTS and not state.pause:
            return _end_doubt(rules, state, curve, events)
        case Phase.SUSPENDED:
            return _regain_pool(before, state, curve, events)
        case Phase.CLOSING:
            return _reopen(rules, state, curve, events, corrected)
        case Phase.COLLECTING:
            return _watch_purity(rules, state, curve, events)
    return _watch_doubt(state, curve, events) if state.phase is Phase.ARMED else state


def withdraw_start(state: CutState, events: list[Event]) -> CutState:
    return move(state, events, EventKind.FALSE_START, Why.FALSE_START()).but(started_s=None, warned=None)


def call_operator(rules: CutRules, state: CutState, events: list[Event], reason: Reason) -> CutState:
    """The rules have lost track of the batch."""
    if not state.undecided:
        return state
    if state.force:
        state = release(state, events, reason)
    if state.phase is Phase.CLOSING:
        return finish(rules, state, events)
    return move(without_forecasts(state), events, EventKind.OPERATOR_NEEDED, reason)


def _watch_doubt(state: CutState, curve: Curve, events: list[Event]) -> CutState:
    """The front of an overloaded column begins like the feed, so a mixture is given time while it gets purer."""
    peak, now = state.peak, curve.now
    if peak.over_s is None or peak.start or (curve.abrupt and not state.slow) or not (reason := doubt(peak, now)):
        return state
    if reason.why is Why.OTHER_MIXTURE and peak.foot_s is not None:
        brief = now.time_s - peak.over_s < min(TREND_S, (peak.over_s - state.armed_s) / 5)
        if brief or (now.distance or 0) < PURER * ((curve.before(now) or now).distance or 0):
            return state
    return move(state, events, EventKind.OPERATOR_NEEDED, reason)


def _end_doubt(rules: CutRules, state: CutState, curve: Curve, events: list[Event]) -> CutState:
    if is_acted_on(state.peak.start):
        return move(state, events, EventKind.RECOVERED, Why.RECOGNISED())
    if curve.now.product < rules.start / 2:
        return move(state, events, EventKind.RECOVERED, Why.RISE_OVER())
    return state


def _regain_sight(rules: CutRules, before: CutState, state: CutState, curve: Curve, events: list[Event]) -> CutState:
    high = curve.now.product >= rules.start
    # A first sample that is long in coming, and clean, is how an at-line batch usually begins.
    if state.flow_s - before.seen_s > 60 * rules.missed_peak_min and (high or before.curve is not None):
        return move(state, events, EventKind.OPERATOR_NEEDED, Why.PEAK_MISSED())
    if high and curve.abrupt and not state.slow:
        return state  # one reading cannot start the cut, but neither can it vouch for diverting
    return move(state, events, EventKind.RECOVERED, Why.READINGS_BACK())


def _regain_pool(before: CutState, state: CutState, curve: Curve, events: list[Event]) -> CutState:
    """The stop may have passed unseen, so the readings must be no higher than the curve could have led to."""
    old, now = before.curve or curve, curve.now
    climb = 3 * old.filter.slope * (now.time_s - old.now.time_s) if old.trend() > 0 else 0.0
    higher = now.product > HEADROOM * old.now.product + max(climb, 0) + 2 * old.margin and before.saturated_s is None
    changed = (now.distance or 0) > (old.now.distance or 0) + 1 and not is_acted_on(state.peak.stop)
    if (higher and not is_same_peak(old.now, now)) or changed:
        return move(state, events, EventKind.OPERATOR_NEEDED, Why.CURVE_BROKEN())
    if state.peak.stop and state.peak.stop.due_s <= state.flow_s:
        return state
    return move(state, events, EventKind.RESUMED, Why.CURVE_CONTINUES())


def _reopen(rules: CutRules, state: CutState, curve: Curve, events: list[Event], corrected: bool) -> CutState:
    """After a stop that the readings no longer ask for, once the curve is clearly back."""
    peak, now = state.peak, curve.now
    headroom = 1 if state.reason.why is Why.VALLEY else HEADROOM  # that stop did not rest on the level
    back = now.product > headroom * rules.stop or (
        peak.stop is None and curve.trend() > 0 and now.product > rules.start
    )
    if is_acted_on(peak.stop, state.flow_s) or is_firm(peak.stop) or not back:
        return state
    if state.overturned and not corrected:
        return move(state, events, EventKind.OPERATOR_NEEDED, Why.SECOND_DIP())
    return move(state.but(overturned=state.overturned or not corrected), events, EventKind.RESUMED, Why.DIP())


def _watch_purity(rules: CutRules, state: CutState, curve: Curve, events: list[Event]) -> CutState:
    """Say when the pool is heading outside its limits, from as soon as the stop can be forecast."""
    stop = state.peak.stop
    outlook = (
        final_purity(state, curve, stop.due_s - delay_s(rules, state), rules.stop)
        if stop and not curve.abrupt
        else None
    )
    if outlook is None:
        return state
    (final, uncertainty), (low, high) = outlook, rules.purity_limits
    inside_by = min(final - low, high - final)
    if state.purity_warning:
        return state.but(purity_warning=None) if inside_by > PURITY_DEADBAND else state
    if inside_by >= -uncertainty:
        return state
    warning = Why.PURITY_HEADING(purity=final, low=low, high=high)
    tell(state, events, EventKind.PURITY, warning)
    return state.but(purity_warning=warning)
