"""The rules of the cut: timestamped input goes in, events and a new state come out. No clock, socket or file.

`state.py` opens with the invariants and holds the table of transitions; read it first. A scan goes through `scans.py`,
which finds its sample, `filter.py`, which smooths the curve, and `peak.py`, which judges whether the rise is the
product and has `crossings.py` plan its cuts. `recovery.py` brings the phase in line with that, `deadlines.py` deals
with time, `plant.py` with the plant's signals and `machine.py` with commands. `decision.py` and `concerns.py` answer
questions about a state.
"""

from models.cut.concerns import concerns
from models.cut.decision import Decision, Forecast, collected_min, decision, eluent_purity, forecast, pool_so_far
from models.cut.machine import next_due_s, step, step_and_decide
from models.cut.messages import (
    Arm,
    Automatic,
    Doubt,
    End,
    Event,
    EventKind,
    Force,
    Input,
    Observe,
    Pause,
    Refused,
    Reject,
    Resume,
    Signals,
    Tick,
)
from models.cut.pool import Pool
from models.cut.settings import CutRules
from models.cut.state import CutState, Phase, idle

RULES_VERSION = 2  # rises whenever the same inputs may give other events, so that `verify` knows what it can recompute

__all__ = [
    "RULES_VERSION",
    "Arm",
    "Automatic",
    "CutRules",
    "CutState",
    "Decision",
    "Doubt",
    "End",
    "Event",
    "EventKind",
    "Force",
    "Forecast",
    "Input",
    "Observe",
    "Pause",
    "Phase",
    "Pool",
    "Refused",
    "Reject",
    "Resume",
    "Signals",
    "Tick",
    "collected_min",
    "concerns",
    "decision",
    "eluent_purity",
    "forecast",
    "idle",
    "next_due_s",
    "pool_so_far",
    "step",
    "step_and_decide",
]
