"""Whether the spectrometer is still the one that the model was made for. If not, an operator must answer for it."""

from drivers.sources.source import Scan
from models.cut import Doubt, Phase
from models.inference.axis_shift import ShiftEvidence
from models.reading import Reading
from models.reasons import Why
from monitor.core.messages import Effect
from monitor.core.state import State, ask_rules


def watch_instrument(state: State, effects: list[Effect], scan: Scan, reading: Reading, shift: ShiftEvidence) -> State:
    """Before the rules see the scan, so that it cannot open the valve."""
    if not (model := state.in_use):
        return state
    if scan.instrument and (scan.instrument != state.instrument or model.digest not in state.model_instruments):
        state = state.but(
            instrument=scan.instrument, model_instruments={model.digest: scan.instrument} | state.model_instruments
        )
    # Where the model knows no mixtures, only the pool is surely neither feed nor wash.
    # In a pause every scan is of the same liquid, whose oddities would add up to look like a shift.
    if shift.scans and state.cut.undecided and not state.cut.pause and (reading.mixture or state.cut.collect):
        state = state.but(shift=state.shift + shift)
        has_moved = state.shift.is_beyond(model.allowed_shift_nm)
        if has_moved is not None and has_moved != (model.digest in state.moved_axes):
            others = {digest: reason for digest, reason in state.moved_axes.items() if digest != model.digest}
            own = {model.digest: Why.AXIS_MOVED(shift_nm=state.shift.shift_nm)} if has_moved else {}
            state = state.but(moved_axes=others | own)
    return hold_if_in_doubt(state, effects)


def hold_if_in_doubt(state: State, effects: list[Effect]) -> State:
    if (doubt := state.unanswered_doubt) and (state.cut.phase, state.cut.reason) != (Phase.HELD, doubt):
        return ask_rules(state, effects, Doubt(state.now_s, doubt))
    return state
