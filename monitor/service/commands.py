"""Commands: their shape, and the checks that MQTT, `elucut ctl` and the page all pass through."""

import json
import time
import uuid
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

MAX_BYTES = 4096
MAX_AGE_S = 30.0
MAX_PER_10_S = 50
IDS_REMEMBERED = 1000  # more than can be accepted while one command stays fresh
REPLY_TIMEOUT_S = 180.0  # finding an integration time over a slow line takes many spectra

ONE_LINE = r"^[^\x00-\x1f\x7f-\x9f]*$"
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80, pattern=ONE_LINE)]
Sentence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=ONE_LINE)]


class Verb(StrEnum):
    STATUS = "status"
    START = "start"
    PAUSE = "pause"
    RESUME = "resume"
    END = "end"
    SAMPLE = "sample"
    REJECT = "reject"
    MARK_START = "mark-start"
    MARK_STOP = "mark-stop"
    ACKNOWLEDGE = "acknowledge"
    FORCE_COLLECT = "force-collect"
    FORCE_DIVERT = "force-divert"
    AUTOMATIC = "automatic"
    LOAD_MODEL = "load-model"
    DARK = "dark"
    BLANK = "blank"
    LAMP_CHANGED = "lamp-changed"
    STORE_STANDARD = "store-standard"
    CHECK_STANDARD = "check-standard"


class Command(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    id: Name
    time: AwareDatetime
    who: Name
    action: Verb
    reason: Sentence | None = None
    batch: Name | None = None
    sample: Name | None = None
    alarm: Name | None = None
    minutes: float = Field(10.0, gt=0)
    model: Sentence | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.action in (Verb.FORCE_COLLECT, Verb.FORCE_DIVERT, Verb.REJECT) and not self.reason:
            raise ValueError(f"{self.action} needs a reason")
        if self.action is Verb.LOAD_MODEL and not self.model:
            raise ValueError('load-model needs a model: a file, the digest of an earlier model, or "previous"')
        return self


@dataclass(frozen=True)
class Reply:
    id: str | None
    ok: bool
    message: str
    status: dict[str, Any] | None = None


def request(action: str, who: str, **details: object) -> bytes:
    """A fresh command, as it travels."""
    given = {name: value for name, value in details.items() if value is not None}
    return json.dumps({**given, "id": uuid.uuid4().hex, "time": time.time(), "who": who, "action": action}).encode()


class Gate:
    """Lets through only commands that are well-formed, fresh and new."""

    def __init__(self, known_ids: Iterable[str]) -> None:
        self._ids = deque(known_ids, maxlen=IDS_REMEMBERED)
        self._query_ids: deque[str] = deque(maxlen=IDS_REMEMBERED)  # apart, so that polling cannot flush the others
        self._arrivals: dict[str, deque[float]] = {}

    def admit(self, payload: bytes, route: str, wall_s: float, steady_s: float, retained: bool) -> Command | Reply:
        if len(payload) > MAX_BYTES:
            return Reply(None, False, f"the command is too large: at most {MAX_BYTES} bytes")
        try:
            command = Command.model_validate_json(payload)
        except ValidationError as error:
            faults = (": ".join((*map(str, fault["loc"]), fault["msg"])) for fault in error.errors()[:5])
            return Reply(_id_in(payload), False, "malformed command: " + "; ".join(faults).replace("Value error, ", ""))
        # Each route has its own allowance, so that a flood on the broker cannot lock out the operator.
        arrivals = self._arrivals.setdefault(route, deque(maxlen=MAX_PER_10_S))
        is_query = command.action is Verb.STATUS
        if retained:
            refusal = "the command was replayed from a retained message: publish commands without retain"
        elif command.id in self._ids or command.id in self._query_ids:
            refusal = "repeated command: this id has been used"
        elif abs(age_s := wall_s - command.time.timestamp()) > MAX_AGE_S:
            refusal = f"stale command: its time is {abs(age_s):.0f} s from ours, over {MAX_AGE_S:.0f}. Check the clocks"
        elif is_query:
            self._query_ids.append(command.id)
            return command
        elif len(arrivals) == MAX_PER_10_S and steady_s - arrivals[0] < 10:
            refusal = f"too many commands: at most {MAX_PER_10_S} in 10 s"
        else:
            arrivals.append(steady_s)
            self._ids.append(command.id)
            return command
        return Reply(command.id, False, refusal)


class _Addressed(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    id: Name


def _id_in(payload: bytes) -> str | None:
    """The sender of a malformed command still waits for a reply with its id."""
    try:
        return _Addressed.model_validate_json(payload).id
    except ValidationError:
        return None
