"""The checks that a command passes before the core sees it, whichever way it came."""

import json
import time
import uuid
from collections import deque
from collections.abc import Collection, Iterable

from pydantic import BaseModel, ConfigDict, ValidationError

from models.reasons import Reason, Why
from monitor.core.commands import COMMANDS
from monitor.core.messages import MAX_COMMAND_BYTES, Command, Name, Reply
from monitor.journal.entries import EventEntry
from monitor.journal.history import outcome_of

MAX_AGE_S = 30.0
MAX_PER_10_S = 50
IDS_REMEMBERED = 1000  # more than can be accepted while one command stays fresh


def request(action: str, who: str, **details: object) -> bytes:
    """A fresh command, as it travels."""
    given = {name: value for name, value in details.items() if value is not None}
    return json.dumps({**given, "id": uuid.uuid4().hex, "time": time.time(), "who": who, "action": action}).encode()


class Gate:
    """Lets through only commands that are well-formed, fresh and new, on a route that is open."""

    def __init__(self, answered: Iterable[Reply], closed_routes: Collection[str] = ()) -> None:
        self._replies: dict[str | None, Reply | None] = {reply.id: reply for reply in answered}  # None until it is made
        self._closed_routes = closed_routes
        self._query_ids: deque[str] = deque(maxlen=IDS_REMEMBERED)  # apart, so that polling cannot flush the others
        self._arrivals: dict[str, deque[float]] = {}

    def admit(self, payload: bytes, route: str, wall_s: float, steady_s: float, retained: bool) -> Command | Reply:
        if len(payload) > MAX_COMMAND_BYTES:
            return Reply(None, False, Why.TOO_LARGE(bytes=MAX_COMMAND_BYTES))
        if route in self._closed_routes:
            return Reply(_id_in(payload), False, Why.ROUTE_CLOSED())
        try:
            command = Command.model_validate_json(payload)
        except ValidationError as error:
            faults = (": ".join((*map(str, fault["loc"]), fault["msg"])) for fault in error.errors()[:5])
            return Reply(_id_in(payload), False, Why.MALFORMED(text="; ".join(faults)))
        refusal = Why.RETAINED() if retained else self._refusal(command, route, wall_s, steady_s)
        return Reply(command.id, False, refusal, earlier=self._replies.get(command.id)) if refusal else command

    def note(self, reply: Reply) -> None:
        if reply.id in self._replies:
            self._replies[reply.id] = reply

    def _refusal(self, command: Command, route: str, wall_s: float, steady_s: float) -> Reason | None:
        meaning = COMMANDS[command.action]
        if meaning.needs and not getattr(command, meaning.needs):
            return Why.MALFORMED(text=f"{command.action} needs a {meaning.needs}")
        if command.id in self._replies or command.id in self._query_ids:
            return Why.REPEATED()
        if (age_s := abs(wall_s - command.time.timestamp())) > MAX_AGE_S:
            return Why.STALE_COMMAND(seconds=age_s, limit=MAX_AGE_S)
        if meaning.is_query:
            self._query_ids.append(command.id)
            return None
        # Each route has its own allowance, so that a flood on the broker cannot lock out the operator.
        arrivals = self._arrivals.setdefault(route, deque(maxlen=MAX_PER_10_S))
        if len(arrivals) == MAX_PER_10_S and steady_s - arrivals[0] < 10:
            return Why.TOO_MANY(limit=MAX_PER_10_S)
        arrivals.append(steady_s)
        self._replies[command.id] = None
        if len(self._replies) > IDS_REMEMBERED:
            del self._replies[next(iter(self._replies))]
        return None


def reply_to(command: EventEntry) -> Reply:
    """As it was given, from the command's event."""
    return Reply(command.details["id"], command.details["ok"], outcome_of(command))


class _Addressed(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    id: Name


def _id_in(payload: bytes) -> str | None:
    """The sender of a malformed command still waits for a reply with its id."""
    try:
        return _Addressed.model_validate_json(payload).id
    except ValidationError:
        return None
