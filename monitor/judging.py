"""From a spectrum to a reading, and from an input to events: the service's steps, which `batch verify` repeats."""

from dataclasses import asdict, dataclass
from typing import Any

from models.cut import CutRules, CutState, EventKind, Input, decision, step
from models.errors import InputError
from models.model import Model
from models.predict import read
from models.reading import Reading
from models.spectrum import Fault, Spectrum

DECISION = "decision"
RULED_KINDS = {DECISION, *EventKind} - {EventKind.NOTICE}  # the service has notices of its own


@dataclass(frozen=True)
class Ruling:
    kind: str
    time_s: float
    text: str
    details: dict[str, Any]


def judge(model: Model, spectrum: Spectrum, previous: Spectrum | None) -> Reading:
    """An instrument on the wrong axis makes a running service blind, where it would make a command fail."""
    try:
        return read(model, spectrum, previous)
    except InputError as error:
        return Reading({}, Fault.UNRECOGNISED, str(error))


def rule(rules: CutRules, state: CutState, given: Input) -> tuple[CutState, list[Ruling]]:
    """The rules' events, followed by the decision if they have changed it."""
    after, events = step(rules, state, given)
    rulings = [
        Ruling(event.kind, event.time_s, event.text, {} if event.late_s is None else {"late_s": event.late_s})
        for event in events
    ]
    if events and (new := decision(after)) != decision(state):
        way = ("collect" if new.collect else "divert") if new.valid else "not valid"
        rulings.append(Ruling(DECISION, events[-1].time_s, f"{way}: {new.reason}", asdict(new)))
    return after, rulings
