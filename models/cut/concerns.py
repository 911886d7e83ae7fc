"""The conditions of a batch that deserve an alarm."""

from collections.abc import Iterator

from models.cut.deadlines import blindness
from models.cut.decision import pool_so_far
from models.cut.peak import BROAD_S, FOREIGN, HEADROOM
from models.cut.settings import CutRules
from models.cut.state import CutState, Phase, grace_s, is_acted_on, is_firm
from models.reasons import Reason, Why


def concerns(rules: CutRules, state: CutState, now_s: float) -> dict[str, Reason]:
    """By the name of its alarm, each condition that holds now."""
    flow_s = state.flow_at_s(now_s)
    found = (
        {} if state.phase is Phase.IDLE else dict([*_of_sight(rules, state, flow_s), *_of_pool(rules, state, flow_s)])
    )
    if state.curve and _is_wasting(rules, state, flow_s):
        brief = state.phase is Phase.FINISHED and 0 < pool_so_far(rules, state).minutes < rules.bump_min
        found["early_finish" if brief else "product_to_waste"] = Why.TO_WASTE(value=state.curve.now.product)
    return found


def _of_sight(rules: CutRules, state: CutState, flow_s: float) -> Iterator[tuple[str, Reason]]:
    if state.phase in (Phase.SUSPENDED, Phase.HELD):
        yield "suspended", state.reason
    if state.pause and state.pause.flowing and state.undecided:
        yield "flow_while_paused", Why.FLOW_WHILE_PAUSED()
    if not state.undecided or state.phase is Phase.CLOSING or is_firm(state.peak.stop):
        return
    odd = state.trouble if state.curve and state.curve.odd and state.samples else None
    if odd:
        yield "odd_sample", odd
    # One odd sample has an alarm of its own, and the rules can do without it.
    if flow_s - state.seen_s > grace_s(rules, state) / (1 if odd else 2):
        yield "blind", blindness(state, flow_s)
    if state.saturated_s is not None:
        yield "saturated", Why.SATURATED_FOR(minutes=(flow_s - state.saturated_s) / 60)


def _of_pool(rules: CutRules, state: CutState, flow_s: float) -> Iterator[tuple[str, Reason]]:
    finished, (low, high) = state.phase is Phase.FINISHED, rules.purity_limits
    if state.started_s is None or (finished and not state.turns_s):
        if state.undecided and state.peak.suspicion and state.peak.suspicion.why is Why.SECOND_PEAK:
            yield "no_peak", Why.PEAK_FELL_SHORT(level=rules.start)
        elif finished or flow_s - state.armed_s > 60 * rules.no_peak_min:
            yield "no_peak", Why.NO_POOL(minutes=(flow_s - state.armed_s) / 60)
    elif state.phase is Phase.COLLECTING and flow_s - state.started_s > 60 * rules.overdue_min:
        yield "overdue", Why.STILL_COLLECTING(minutes=(flow_s - state.started_s) / 60)
    cause = state.reason.parameters.get("cause")
    if isinstance(cause, Reason) and cause.why is Why.LONGEST_COLLECTION:
        yield "overdue", state.reason
    if not finished and state.purity_warning:
        yield "purity", state.purity_warning
    elif finished and (final := pool_so_far(rules, state).purity) is not None and not low <= final <= high:
        yield "purity", Why.PURITY_OUTSIDE(purity=final, low=low, high=high)


def _is_wasting(rules: CutRules, state: CutState, flow_s: float) -> bool:
    """Whether what may be the product is passing a valve that points to waste, and no cut or setting means it to."""
    curve, peak = state.curve, state.peak
    assert curve
    now, level = curve.now, max(rules.start, rules.stop)
    fresh = flow_s - now.time_s - (state.latency_s or 0) < grace_s(rules, state) and (state.slow or not curve.abrupt)
    if state.collect or state.standing or not fresh or now.product < level:
        return False
    if is_acted_on(peak.stop) and (state.phase is Phase.CLOSING or not state.undecided or is_firm(peak.stop)):
        return False
    if state.phase is Phase.ARMED and not state.force:  # a start is on its way, or a setting holds back the front
        known = now.distance is not None and now.distance <= 1
        return known and not (is_acted_on(peak.start) or now.front or rules.start_purity)
    just_stopped = state.phase in (Phase.CLOSING, Phase.FINISHED) and now.product < HEADROOM * level
    if just_stopped or (now.distance or 0) > FOREIGN:
        return False
    if is_acted_on(peak.start):
        return True
    if now.product < HEADROOM * level or peak.over_s is None:
        return False
    if now.distance is not None:
        return now.distance <= 1
    # With no word from the mixture, a rise after the pool is taken for the wash until it has lasted too long for that.
    return now.time_s - peak.over_s >= min(30 * pool_so_far(rules, state).minutes, BROAD_S)
