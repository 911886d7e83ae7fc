"""What was done outside a batch that its record, or an audit, must tell."""

import sqlite3
from collections.abc import Iterator, Sequence

from drivers.sources.source import Action
from models.reasons import Reason, Why
from monitor.journal.entries import EventEntry, decode
from monitor.journal.store import Kind

COMMANDS_BEFORE = """
SELECT body FROM records WHERE kind = :event AND json_extract(body, '$.details.action') = :action
AND number < (SELECT number FROM records WHERE batch = :batch AND kind = :start) ORDER BY number DESC
"""


def last_upkeep(db: sqlite3.Connection, batch: str) -> dict[str, EventEntry | None]:
    """By action, the last command before the batch that reached the instrument. A check counts though it failed."""

    def last(action: Action) -> EventEntry | None:
        rows = db.execute(COMMANDS_BEFORE, {"event": Kind.EVENT, "action": action, "batch": batch, "start": Kind.BATCH})
        return next(filter(_was_measured, (decode(EventEntry, body) for (body,) in rows)), None)

    return {action.value: last(action) for action in Action}


def outcome_of(command: EventEntry) -> Reason:
    """The answer that it was given."""
    reason = command.reason
    while reason.why in (Why.COMMAND, Why.COMMAND_FOR, Why.REFUSED):
        cause = reason.parameters["cause"]
        assert isinstance(cause, Reason)
        reason = cause
    return reason


def _was_measured(command: EventEntry) -> bool:
    return command.details["ok"] or outcome_of(command).why in (Why.STANDARD_FAILED, Why.OTHER_STANDARD)


def results_since_signing(db: sqlite3.Connection, batch: str) -> bool:
    """Whether the laboratory's results have changed since the last reviewer read them, or at the latest signed."""
    query = """
    SELECT kind, json_extract(body, '$.details.results') FROM records WHERE batch = :batch AND kind IN (:result, :event)
    AND (kind = :result OR json_extract(body, '$.kind') = 'signed') ORDER BY number
    """
    results, reviewed = 0, None
    for kind, read in db.execute(query, {"batch": batch, "result": Kind.RESULT, "event": Kind.EVENT}):
        if kind == Kind.RESULT:
            results += 1
        else:
            reviewed = results if read is None else read
    return reviewed not in (None, results)


def between(
    db: sqlite3.Connection, kind: Kind, from_s: float, to_s: float, event_kinds: Sequence[str] = ()
) -> Iterator[tuple[float, str | None, str]]:
    """Each record's time, batch and body."""
    chosen = f"AND json_extract(body, '$.kind') IN ({', '.join('?' * len(event_kinds))})" if event_kinds else ""
    query = f"SELECT time, batch, body FROM records WHERE kind = ? AND time >= ? AND time < ? {chosen} ORDER BY number"
    return db.execute(query, (kind, from_s, to_s, *event_kinds))
