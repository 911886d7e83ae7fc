"""What a state means for the valve and the operator."""

from dataclasses import dataclass
from operator import sub
from typing import Any

from models.cut.messages import EventKind
from models.cut.pool import Pool, purity
from models.cut.settings import CutRules
from models.cut.state import CutState, Phase, delay_s
from models.reasons import Reason, Why

# Phases in which the rules cannot say where the valve belongs, and the state that each is published as.
NOT_VALID = {Phase.BLIND: "armed", Phase.SUSPENDED: "suspended", Phase.HELD: "suspended"}


@dataclass(frozen=True)
class Decision:
    collect: bool
    valid: bool
    state: str  # idle, armed, collecting, closing, finished, suspended, paused or forced
    reason: Reason

    @property
    def way(self) -> str:
        return ("collect" if self.collect else "divert") if self.valid else "not valid"

    def as_json(self) -> dict[str, Any]:
        return {"collect": self.collect, "valid": self.valid, "state": self.state, **self.reason.as_json("reason")}


@dataclass(frozen=True)
class Forecast:
    cut: EventKind  # START or STOP
    time_s: float


def decision(state: CutState) -> Decision:
    if state.interlock and state.in_other_step:
        return Decision(False, True, "paused", state.interlock) if state.undecided else _as_phase(state)
    if state.force:
        return Decision(state.collect, True, "forced", Why.OPERATOR_FORCES(text=state.force.reason))
    if state.phase in NOT_VALID:
        return Decision(False, False, NOT_VALID[state.phase], state.reason)
    if state.interlock:
        return Decision(False, False, "suspended", state.interlock)
    if state.pause and state.undecided:
        return Decision(False, True, "paused", Why.PUMP_STOPPED())
    return _as_phase(state)


def _as_phase(state: CutState) -> Decision:
    return Decision(state.collect, True, state.phase.value, state.reason)


def forecast(state: CutState) -> Forecast | None:
    if state.next_cut is None or state.pause or state.interlock:
        return None
    kind, cut = state.next_cut
    return Forecast(kind, state.clock_at_s(max(cut.due_s, state.flow_s)))


def pool_so_far(rules: CutRules, state: CutState) -> Pool:
    """What the valve has really collected, forced or not, up to the last scan or event."""
    seconds, product, solids = state.tally.totals(state.flow_s - delay_s(rules, state))
    flow = rules.flow_l_min or (None if state.unmetered else state.pace.usual_l_min)
    turns_s = (*state.turns_s, state.time_s or 0.0)
    minutes = (sum(map(sub, turns_s[1::2], turns_s[::2])) if state.pace.marks else seconds) / 60
    return Pool(minutes, flow and flow * seconds / 60, flow and flow * max(product, 0) / 60, purity(product, solids))


def collected_min(state: CutState, origin_s: float = 0.0) -> tuple[tuple[float, float | None], ...]:
    """Each time that the valve opened and closed, in minutes from `origin_s`. None if it is still open."""
    turns_min = [round((turn_s - origin_s) / 60, 9) for turn_s in state.turns_s]
    return tuple(zip(turns_min[::2], [*turns_min[1::2], None], strict=False))


def eluent_purity(state: CutState) -> float | None:
    if state.curve is None or state.trouble or state.phase is Phase.IDLE or state.phase in NOT_VALID:
        return None
    return purity(state.curve.now.product, state.curve.now.solids)
