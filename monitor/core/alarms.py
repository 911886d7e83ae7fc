"""Alarms, modelled on ISA-18.2, and the health code that sums them up, modelled on NAMUR NE 107.

Pure: `update` is told which conditions hold and what time it is. A condition must last its delay before the alarm
is raised and be gone for a while before it clears, so that one that flickers makes one alarm and not a flood.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, Literal

from models.language import tr
from models.reasons import Reason


class Health(IntEnum):
    """In NE 107's order of precedence."""

    GOOD = 0
    MAINTENANCE_REQUIRED = 1
    OUT_OF_SPECIFICATION = 2
    FUNCTION_CHECK = 3
    FAILURE = 4


@dataclass(frozen=True)
class Definition:
    severity: Literal["low", "medium", "high"]
    health: Health
    meaning: str
    remedy: str
    raise_after_s: float = 0.0
    clear_after_s: float = 5.0
    latched: bool = False  # raised by something that happened once, so only an acknowledgement clears it


ALARMS = {
    "suspended": Definition(
        "high",
        Health.FAILURE,
        "The cut is suspended: elucut cannot say where the valve should point.",
        "Check what is on the column. Resume if it is still product; otherwise end the batch.",
    ),
    "lost_track": Definition(
        "high",
        Health.FAILURE,
        "A batch may be running that the journal could not record.",
        "If the column is eluting, start a batch. If it is not, press End batch.",
    ),
    "blind": Definition(
        "high",
        Health.OUT_OF_SPECIFICATION,
        "There are no valid readings while a batch is armed or collecting.",
        "Look for bubbles, a dirty cell or a failed lamp, and be ready to cut by hand.",
    ),
    "no_spectra": Definition(
        "high",
        Health.FAILURE,
        "No spectra are arriving.",
        "Check the instrument's power and cable, or that its software still exports.",
    ),
    "sample_overdue": Definition(
        "high",
        Health.OUT_OF_SPECIFICATION,
        "A sample is overdue.",
        "Draw and scan one now. If you have, check the file's name and where it was saved.",
    ),
    "product_to_waste": Definition(
        "high",
        Health.GOOD,
        "Product seems to be passing to waste.",
        "Stop the pump. Then start a batch, resume, or end the force, whichever applies.",
    ),
    "flow_while_paused": Definition(
        "high",
        Health.GOOD,
        "The readings are moving although the batch is paused.",
        "Check the pump, and what is on the column. Unpause, and then resume if it is still product.",
    ),
    "valve_stuck": Definition(
        "high",
        Health.FAILURE,
        "The valve does not follow the decision.",
        "Stop the pump, and check the valve, its air supply and the PLC.",
    ),
    "signal_unknown": Definition(
        "high",
        Health.FAILURE,
        "A signal from the plant is unknown.",
        "Check the PLC and its link. Until the step and the pump are known, nothing is collected.",
        raise_after_s=2,
    ),
    "not_armed": Definition(
        "high",
        Health.FAILURE,
        "The plant is eluting, but no batch could start.",
        "Mend what the detail names, or start the batch with a reason.",
        raise_after_s=2,
    ),
    "unfinished": Definition(
        "high",
        Health.GOOD,
        "The plant ended the elution before the cut had finished, so product may have been lost.",
        "Look at the batch's curve, and at how long the PLC elutes. Then acknowledge.",
        latched=True,
    ),
    "odd_sample": Definition(
        "medium",
        Health.GOOD,
        "A sample cannot follow from those before it, and is not used.",
        "Check its dilution and scan it again under the same name, or reject it.",
    ),
    "misnamed_file": Definition(
        "medium",
        Health.GOOD,
        "A spectrum was saved under a name that does not fit the pattern.",
        "If it is a sample of this column, rename the file. Then acknowledge.",
        latched=True,
    ),
    "instrument": Definition(
        "medium",
        Health.FAILURE,
        "The instrument's spectra cannot be used.",
        "Do what the detail says before starting a batch.",
        raise_after_s=10,
    ),
    "check_standard": Definition(
        "medium",
        Health.OUT_OF_SPECIFICATION,
        "The last check standard failed, so readings may be off.",
        "Mend what the detail names and check again. After a deliberate change, store the standard anew.",
        clear_after_s=0,
    ),
    "model_misfit": Definition(
        "medium",
        Health.OUT_OF_SPECIFICATION,
        "The model was made for another spectrometer, or for another wavelength scale.",
        "Cut a batch by hand with about five samples, make a model from it with elucut adapt, and load that.",
        clear_after_s=0,
    ),
    "model_unapproved": Definition(
        "high",
        Health.FUNCTION_CHECK,
        "The model only advises, since no supervisor has approved it.",
        "Cut by hand. A supervisor approves the model under More, and it commands from the next batch.",
        clear_after_s=0,
    ),
    "saturated": Definition(
        "medium",
        Health.OUT_OF_SPECIFICATION,
        "The peak is too strong to measure. Collecting goes on, for a limited time.",
        "Watch the batch. If this recurs, shorten the path or dilute more, and retrain.",
    ),
    "overdue": Definition(
        "high",
        Health.GOOD,
        "Collection has lasted longer than it should.",
        "Check the flow, and take a grab sample before the wash arrives.",
    ),
    "no_peak": Definition(
        "medium",
        Health.GOOD,
        "The peak has not come in the expected time.",
        "Check the load, the pump and the sample line.",
    ),
    "early_finish": Definition(
        "high",
        Health.GOOD,
        "The cut may have finished on a bump: the pool was brief, and what may be the product is being diverted.",
        "If that peak is the product, start a new batch at once. If this recurs, set earliest_start_min.",
    ),
    "purity": Definition(
        "medium",
        Health.GOOD,
        "The pool is heading outside its purity limits.",
        "Take a grab sample, and consider cutting by hand.",
    ),
    "broker_away": Definition(
        "high",
        Health.FAILURE,
        "The broker is not receiving decisions.",
        "Work the valve from the page until the broker and the network are back.",
        raise_after_s=5,
    ),
    "opcua_failing": Definition(
        "high",
        Health.FAILURE,
        "The OPC UA server is down, so its clients get no decisions.",
        "It restarts by itself. If this lasts, work the valve from the page and mend what the detail names.",
    ),
    "journal_failing": Definition(
        "high",
        Health.MAINTENANCE_REQUIRED,
        "The journal cannot be written. Deciding goes on, unrecorded.",
        "Free space or repair the disk without restarting: the waiting scans are only in memory.",
    ),
    "disk_low": Definition(
        "low",
        Health.MAINTENANCE_REQUIRED,
        "The state folder's disk is nearly full.",
        "Free some space, or move the state folder to a larger disk between batches.",
    ),
    "lamp_fading": Definition(
        "low",
        Health.MAINTENANCE_REQUIRED,
        "The lamp has lost much of its light.",
        "Clean the cell. If that does not help, change the lamp and send lamp-changed.",
        raise_after_s=10,
    ),
    "old_blank": Definition(
        "low",
        Health.MAINTENANCE_REQUIRED,
        "The blank is old.",
        "Take a new blank before the next batch.",
    ),
    "retrain": Definition(
        "medium",
        Health.MAINTENANCE_REQUIRED,
        "The model needs retraining: it keeps disagreeing with HPLC in one direction.",
        "Train on the recent batches, compare the two models and load the better.",
        clear_after_s=0,
    ),
    "source_notice": Definition(
        "medium",
        Health.MAINTENANCE_REQUIRED,
        "The source met something that needs a look.",
        "Do what the detail says, then acknowledge.",
        latched=True,
    ),
    "internal": Definition(
        "high",
        Health.FAILURE,
        "Part of the service failed.",
        "Keep the log for a bug report, and restart the service between batches.",
        latched=True,
    ),
}


@dataclass(frozen=True)
class Alarm:
    active: bool = False
    acknowledged: bool = True
    detail: Reason | None = None
    disputed_since_s: float | None = None  # since when the condition has contradicted `active`

    @property
    def state(self) -> str:
        if not self.active:
            return "cleared"
        return "acknowledged" if self.acknowledged else "active"

    @property
    def needs_showing(self) -> bool:
        return self.active or not self.acknowledged


def update(alarms: Mapping[str, Alarm], conditions: Mapping[str, Reason], now_s: float) -> dict[str, Alarm]:
    """`conditions` gives a detail for each one that holds."""
    return {
        name: _update(alarms.get(name) or Alarm(), definition, conditions.get(name), now_s)
        for name, definition in ALARMS.items()
    }


def _update(alarm: Alarm, definition: Definition, detail: Reason | None, now_s: float) -> Alarm:
    holds = detail is not None
    if definition.latched:
        return alarm if detail is None else Alarm(True, False, detail)
    if holds == alarm.active:
        unchanged = alarm.disputed_since_s is None and detail in (None, alarm.detail)
        return alarm if unchanged else replace(alarm, detail=detail or alarm.detail, disputed_since_s=None)
    # Each batch of a rehearsal has a time axis of its own, so time may run back.
    since_s = now_s if alarm.disputed_since_s is None else min(alarm.disputed_since_s, now_s)
    if now_s - since_s < (definition.raise_after_s if holds else definition.clear_after_s):
        return replace(alarm, disputed_since_s=since_s)
    # An alarm that came and went unseen stays unacknowledged, so that the operator still learns of it.
    return Alarm(False, alarm.acknowledged, alarm.detail) if detail is None else Alarm(True, False, detail)


def acknowledge(name: str, alarm: Alarm) -> Alarm:
    return replace(alarm, acknowledged=True, active=alarm.active and not ALARMS[name].latched)


def worst_health(alarms: Mapping[str, Alarm], *, function_check: bool) -> Health:
    codes = [ALARMS[name].health for name, alarm in alarms.items() if alarm.active]
    return max([Health.FUNCTION_CHECK if function_check else Health.GOOD, *codes])


def describe(name: str, alarm: Alarm) -> dict[str, Any]:
    definition = ALARMS[name]
    return {
        "name": name,
        "state": alarm.state,
        "active": alarm.active,
        "acknowledged": alarm.acknowledged,
        "severity": definition.severity,
        "meaning": tr(definition.meaning),
        **(alarm.detail.as_json("detail") if alarm.detail else {"detail": "", "code": None, "parameters": {}}),
        "remedy": tr(definition.remedy),
    }
