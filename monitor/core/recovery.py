"""Taking up where the last service left off. Where the journal cannot tell how things stand, an operator must."""

from models.cut import Doubt
from models.reasons import Why
from monitor.core.batches import follow_settings, names_another_model, pass_time, start_batch, tell_signals
from monitor.core.messages import Effect, PlantTold, Started
from monitor.core.plant import hear_plant
from monitor.core.settings_changes import tell_changes
from monitor.core.state import State, ask_rules, tell


def take_up(state: State, effects: list[Effect], started: Started) -> State:
    crashed, settings = not state.stopped_cleanly, state.settings
    state = state.but(wall_s=started.clocks.wall_s, configured=started.configured, stopped_cleanly=False)
    state = state.but(taken_over=state.taken_over and state.batch is not None)
    if state.at_line:  # the instrument is checked in its own program
        state = state.but(failed_check=None)
    if state.cut.undecided and (started.behind or not started.gap_known):
        doubt = Why.DOWN_UNRECORDED() if started.behind else Why.UNKNOWN_GAP()
        state = ask_rules(state, effects, Doubt(state.now_s, doubt))
    elif started.behind and not state.plays_itself:
        state = state.but(lost_track=state.mode == "control")
    if started.behind:
        state = tell(state, effects, "loss", Why.RECORDS_LOST())
    if settings.signals:  # from the last record on, nothing is known of the plant
        state = hear_plant(state, effects, PlantTold(silence=Why.PLC_AWAITED()))
    elif state.heard or state.cut.interlock:
        state = tell_signals(state.but(heard=()), effects)
    state = pass_time(state, effects, started.clocks.now_s)
    reason = Why.SERVICE_RESTARTED() if crashed else Why.SERVICE_STARTED()
    state = tell(state.but(scanned_s=state.now_s), effects, "service", reason, mode=state.mode)
    state = tell_changes(state, effects)

    if batch := state.batch:
        changed = names_another_model(state) or (batch.mode, batch.rules) != (state.next_mode, state.next_rules)
        return tell(state, effects, "notice", Why.KEEPS_SETTINGS(batch=batch.plant_name)) if changed else state
    state = follow_settings(state, effects)
    # After a crash nobody has asked for a batch, and the wash may be on the column.
    if not settings.arm_on_start or crashed or started.behind or state.plays_itself:
        return state
    if cause := state.hindrance:
        return tell(state, effects, "notice", Why.NOT_ARMED(cause=cause))
    return start_batch(state, effects, None, state.now_s)
