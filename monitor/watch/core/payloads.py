"""What the services publish, checked once and put into words. docs/mqtt.md is the contract."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, TypeAdapter, model_validator

from config.watch import Severity
from models.language import tr
from models.reasons import Reason
from monitor.core.alarms import ALARMS

LARGEST_PAYLOAD_BYTES = 65_536
LONGEST_TEXT = 200
LONGEST_NAME = 64
USUAL_LIFE_S = 10.0
LONGEST_LIFE_S = 150.0  # five of the slowest heartbeats

REASON = TypeAdapter(Reason)


def one_line(text: str) -> str:
    """Without line breaks, with which a batch's name could pass for an alarm, or marks that turn the text around."""
    line = " ".join("".join(mark if mark.isprintable() else " " for mark in text[: 4 * LONGEST_TEXT]).split())
    return line if len(line) <= LONGEST_TEXT else f"{line[: LONGEST_TEXT - 1]}…"


Text = Annotated[str, AfterValidator(one_line)]


class Payload(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    words: Text = ""

    @model_validator(mode="before")
    @classmethod
    def _in_our_words(cls, fields: Any) -> Any:
        """From the catalogue, or as the service put it where a newer release has a code that we do not know."""
        if not isinstance(fields, dict):
            return fields
        with suppress(KeyError, TypeError, ValueError):
            return fields | {"words": str(REASON.validate_python(fields))}
        return fields | {"words": fields.get("reason") or fields.get("text") or fields.get("detail") or ""}


class Decision(Payload):
    collect: bool
    valid: bool
    state: Text
    batch: Text | None = None
    time: AwareDatetime | None = None
    expires: AwareDatetime | None = None

    @property
    def offline(self) -> bool:
        return self.state == "offline"

    @property
    def is_farewell(self) -> bool:
        """The will was written before the death, and so has no time."""
        return self.offline and self.time is not None

    @property
    def life_s(self) -> float:
        """Both ends are on the service's clock, so it does not matter how far that is from ours."""
        if self.offline:
            return 0.0
        stated_s = (self.expires - self.time).total_seconds() if self.time and self.expires else USUAL_LIFE_S
        return min(max(stated_s, 0.0), LONGEST_LIFE_S)


class NextCut(Payload):
    cut: Literal["start", "stop"]
    in_min: float


class Reading(Payload):
    valid: bool
    value: float | None = None
    unit: Text | None = None
    next_cut: NextCut | None = None


class Alarm(Payload):
    active: bool
    acknowledged: bool
    severity: Severity
    meaning: Text
    remedy: Text = ""


class Details(Payload):
    interlock: bool = False
    turns_valve: bool = False


class Event(Payload):
    """Without its `seq`, which is null the first time that it comes past a failing disk."""

    time: AwareDatetime
    kind: Text
    batch: Text | None = None
    details: Details = Details()

    @property
    def cut(self) -> str | None:
        """What it means for the valve. While the plant's signals forbid collecting, a start or its warning is none."""
        if self.kind == "interlock":
            return ("stop" if self.details.interlock else "resumed") if self.details.turns_valve else None
        return None if self.details.interlock and self.kind in ("warning", "start", "resumed") else self.kind


@dataclass(frozen=True)
class Heard:
    column: str
    subject: str  # the topic's last level, which for an alarm is its name
    payload: Payload | None  # None when a retained message has been deleted
    retained: bool
    wall_s: float


@dataclass(frozen=True)
class Unreadable:
    topic: str


PAYLOADS: dict[str, type[Payload]] = {"decision": Decision, "reading": Reading, "alarm/+": Alarm, "event": Event}


def read(prefix: str, topic: str, content: bytes, retained: bool, wall_s: float) -> Heard | Unreadable:
    column, _, rest = topic.removeprefix(f"{prefix}/").partition("/")
    kind, _, name = rest.partition("/")
    shape, subject = PAYLOADS.get(f"{kind}/+" if name else kind), name or kind
    is_named = all(0 < len(level) <= LONGEST_NAME and level.isprintable() for level in (column, subject))
    if shape and is_named and topic.startswith(f"{prefix}/") and len(content) <= LARGEST_PAYLOAD_BYTES:
        with suppress(ValueError):
            payload = shape.model_validate_json(content) if content else None
            if isinstance(payload, Alarm) and (known := ALARMS.get(subject)):
                payload = payload.model_copy(update={"meaning": tr(known.meaning), "remedy": tr(known.remedy)})
            return Heard(column, subject, payload, retained, wall_s)
    return Unreadable(one_line(topic))
