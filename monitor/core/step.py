"""The only way that the core's state changes."""

from drivers.sources.source import BatchEnds, BatchStarts, Notice
from models.cut import Phase
from models.reasons import Reason, Why
from monitor.core.batches import end_batch, pass_time, start_batch
from monitor.core.conditions import review_alarms
from monitor.core.messages import (
    Clocks,
    Crashed,
    Effect,
    Input,
    JobDone,
    Order,
    PlantTold,
    ScanRead,
    ScansLost,
    Started,
    Stopping,
    Surroundings,
)
from monitor.core.orders import finish_job, obey
from monitor.core.plant import follow_step, hear_plant, note_halt, time_valve
from monitor.core.recovery import take_up
from monitor.core.scans import take_scan
from monitor.core.state import State, tell, tell_of


def step(state: State, given: Input) -> tuple[State, list[Effect]]:
    """Once the service is stopping, nothing more is decided."""
    effects: list[Effect] = []
    if state.stopping and not isinstance(given, Order | JobDone | ScansLost):
        return state, effects
    after = _apply(state, effects, given)
    if after.stopping:
        return after, effects
    happened = _unfinished(state, after) if isinstance(given, PlantTold) else _latched(given)
    if after.model and not after.around.roles and after.model not in after.approved:
        after = after.but(approved=(*after.approved, after.model))
    if after.settings.signals:
        after = note_halt(time_valve(follow_step(after, effects)))
    return review_alarms(after, effects, happened), effects


def _apply(state: State, effects: list[Effect], given: Input) -> State:  # noqa: C901, as a flat list of the inputs
    match given:
        case Clocks():
            return pass_time(state.but(wall_s=given.wall_s), effects, given.now_s)
        case ScanRead():
            return take_scan(state, effects, given)
        case Order():
            return obey(state, effects, given)
        case JobDone():
            return finish_job(state, effects, given)
        case Surroundings():
            return state.but(around=given)
        case PlantTold():
            return hear_plant(state, effects, given)
        case BatchStarts() | BatchEnds() if state.taken_over:  # it was on its way when the operator took over
            return state
        case BatchStarts():  # on a time axis of its own, which may lie before the last one's
            state = end_batch(state, effects).but(now_s=given.time_s, scan=None, reading=None)
            return start_batch(state, effects, given.batch, origin_s=0.0)
        case BatchEnds():
            return end_batch(state, effects)
        case Notice():
            return tell(state, effects, "notice", given.reason, needs_attention=given.needs_attention)
        case ScansLost():
            return _own_up(state, effects, given.batches)
        case Started():
            return take_up(state, effects, given)
        case Stopping():
            return tell(
                state.but(stopping=True, stopped_cleanly=given.cleanly), effects, "service", Why.SERVICE_STOPPED()
            )
        case Crashed():
            return state


def _latched(given: Input) -> dict[str, Reason]:
    if isinstance(given, Notice) and given.needs_attention:
        return {"misnamed_file" if given.reason.why is Why.MISNAMED else "source_notice": given.reason}
    return {"internal": given.reason} if isinstance(given, Crashed) else {}


def _unfinished(before: State, after: State) -> dict[str, Reason]:
    """Of new signals. Where elucut only advises, the plant is free to cut sooner."""
    step, cut = after.plant.step, before.cut
    if before.mode != "control" or not cut.undecided or cut.phase is Phase.CLOSING or after.cut.undecided:
        return {}
    why = Why.UNFINISHED if step and step.ends_elution else Why.RENAMED
    return {"unfinished": why(step=str(step), batch=cut.batch or "")}


def _own_up(state: State, effects: list[Effect], batches: tuple[str, ...]) -> State:
    for name in batches:
        state = tell_of(state, effects, name, "loss", Why.SCANS_LOST())
    return state
