"""Which alarms' conditions hold. They run on the rules' clock, so a fast playback raises what real time would."""

from collections.abc import Mapping
from math import inf

from models.cut import Phase, concerns
from models.cut.scans import MOVED
from models.cut.state import grace_s
from models.reasons import Reason, Why
from models.signals import Step
from models.spectrum import Fault
from monitor.core.alarms import describe, update
from monitor.core.messages import Effect
from monitor.core.state import State, tell

INSTRUMENT_FAULTS = (Fault.NO_BLANK, Fault.DARK, Fault.CLIPPED, Fault.FROZEN)
SEEN_IN_SCANS = ("instrument", "lamp_fading", "old_blank", "no_spectra")
SILENCE_S = 15.0  # on top of some intervals


def review_alarms(state: State, effects: list[Effect], happened: Mapping[str, Reason]) -> State:
    found = _of_cut(state) | _of_plant(state) | _of_instrument(state) | _of_silence(state)
    found |= {**state.around.troubles, **happened}
    if "blind" in found and not _is_active(state, "instrument"):  # one cause, one alarm, but none clears for that
        found.pop("instrument", None)
    if not state.scans:  # nothing has shown since the restart that these are mended
        standing = (name for name in SEEN_IN_SCANS if _is_active(state, name) and not state.at_line)
        found = {name: state.alarms[name].detail or Why.NO_SCANS() for name in standing} | found
    before, alarms = state.alarms, update(state.alarms, found, state.now_s)
    state = state.but(alarms=alarms)
    for name, alarm in alarms.items():
        if alarm is not before.get(name) and alarm.state != (before[name].state if name in before else "cleared"):
            raised = alarm.active and alarm.detail and Why.ALARM_RAISED(alarm=name, cause=alarm.detail)
            state = tell(state, effects, "alarm", raised or Why.ALARM_CLEARED(alarm=name), **describe(name, alarm))
    return state


def silent_s(state: State, since_s: float) -> float | None:
    """For how long no scan has come, if that is longer than it should be."""
    waited_s = state.now_s - since_s
    return waited_s if waited_s > SILENCE_S + 2.5 * state.around.interval_s else None


def next_sample_s(state: State) -> float | None:
    """When an at-line sample is due. Nobody draws one between batches, after the stop or while the pump stands."""
    cut = state.cut
    if not (state.at_line and state.batch) or cut.pause or cut.phase in (Phase.CLOSING, Phase.FINISHED):
        return None
    if not state.batch.rules and state.summary.marked_stop_min is not None:
        return None
    return max([state.batch.origin_s, state.newest_s or -inf, *(to_s for _, to_s in cut.pauses_s)]) + _pace_s(state)


def _pace_s(state: State) -> float:
    return max(state.cut.interval_s / state.cut.pace.rate, state.around.interval_s)


def _is_active(state: State, name: str) -> bool:
    return name in state.alarms and state.alarms[name].active


def _of_cut(state: State) -> dict[str, Reason]:
    rules, cut = state.rules, state.cut
    found = concerns(rules, cut, state.now_s) if rules else {}
    if state.at_line and not cut.trouble and cut.phase in (Phase.ARMED, Phase.COLLECTING):
        found.pop("blind", None)  # the sample is only overdue
    if _is_meant_for_waste(state) or _stands(state):
        found.pop("product_to_waste", None)
        found.pop("early_finish", None)
    if state.lost_track:
        found["lost_track"] = Why.LOST_TRACK()
    # Another batch's samples after the finish may mean that nobody has started it.
    if rules and state.stranger and cut.phase is Phase.FINISHED:
        (came_s, reading), level = state.stranger, max(rules.start, rules.stop)
        is_recent = state.now_s - came_s < grace_s(rules, cut)
        if is_recent and reading.may_be_product and reading.product and reading.product.value >= level:
            found["product_to_waste"] = Why.TO_WASTE(value=reading.product.value)
    return found


def _is_meant_for_waste(state: State) -> bool:
    """The feed and the wash hold product too. Only the mixture can say that it is the step that is wrong."""
    cut, distance = state.cut, state.cut.curve.now.distance if state.cut.curve else None
    is_product = distance is not None and distance <= 1
    return state.plant.step in (Step.LOAD, Step.RINSE, Step.REGENERATE) and not (cut.undecided or is_product)


def _stands(state: State) -> bool:
    """The plant's word for it holds until the readings move. A pump may take a moment to follow the step."""
    if not (state.halt and state.cut.curve):
        return False
    (since_s, resting), now = state.halt, state.cut.curve.now.product
    return abs(now - resting) <= MOVED * now and not (state.plant.pump and state.now_s - since_s > SILENCE_S)


def _of_plant(state: State) -> dict[str, Reason]:
    settings, plant = state.settings.signals, state.plant
    if settings is None:
        return {}
    cause = next((cause for cause in plant.unknown.values() if cause.why is not Why.PLC_AWAITED), None)
    found = {"signal_unknown": cause, "not_armed": state.unserved_elution}
    # A real valve takes real time, however fast a rehearsal plays.
    travel_s = settings.valve_travel_s * getattr(state.settings.source, "speed", 1)
    if state.astray_s is not None and state.now_s - state.astray_s > travel_s:
        found["valve_stuck"] = Why.VALVE_ASTRAY(valve=str(plant.valve), wanted=state.wanted_valve.value)
    return {name: reason for name, reason in found.items() if reason}


def _of_instrument(state: State) -> dict[str, Reason]:
    limits, scan = state.settings.alarms, state.scan
    found = {"check_standard": state.failed_check, "instrument": state.around.unready, "model_misfit": state.misfit}
    found["model_unapproved"] = state.unapproved
    if scan and (result := state.reading or scan.spectrum).fault in INSTRUMENT_FAULTS:
        found["instrument"] = result.reason
    if scan and scan.lamp_fraction is not None and scan.lamp_fraction < limits.lamp_fraction:
        found["lamp_fading"] = Why.LAMP_FADING(fraction=scan.lamp_fraction)
    if scan and scan.blank_age_s is not None and scan.blank_age_s > limits.blank_age_h * 3600:
        found["old_blank"] = Why.OLD_BLANK(hours=scan.blank_age_s / 3600)
    return {name: reason for name, reason in found.items() if reason}


def _of_silence(state: State) -> dict[str, Reason]:
    failure = state.around.source_failure
    if (seconds := silent_s(state, state.scanned_s)) and not state.upkeep and (failure or not state.at_line):
        return {"no_spectra": failure or Why.SILENT(seconds=seconds)}
    if (due_s := next_sample_s(state)) is None:
        return {}
    pace_s = _pace_s(state)
    # Any scan shows that someone is at work, and files that were saved while the service was down are read first.
    stands = _is_active(state, "sample_overdue") and not state.scans
    waited_s = state.now_s - max(due_s - pace_s, -inf if stands else state.scanned_s)
    overdue = waited_s > SILENCE_S + 1.5 * pace_s
    return {"sample_overdue": Why.SAMPLE_OVERDUE(minutes=waited_s / 60, interval_min=pace_s / 60)} if overdue else {}
