"""Who did what in a period, from the journal alone, whether or not a batch was running."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from drivers.sources.source import Action
from models.errors import listed
from models.language import tr
from models.reports.document import person
from monitor.journal import archives, users
from monitor.journal.entries import EventEntry, Result, decode
from monitor.journal.history import between
from monitor.journal.store import Kind

AUDITED = ("setting", "model", "command", "overridden", "service", "loss")


@dataclass(frozen=True)
class AuditLine:
    time_s: float
    kind: str  # one of AUDITED, or upkeep, user, result or archive
    what: str
    batch: str | None = None
    who: str | None = None
    verified: bool | None = None  # that name, by a password of its own or by the system's login
    login: str | None = None
    route: str | None = None
    key: str | None = None  # of what was changed, with its old and new value
    old: str | None = None
    new: str | None = None

    @property
    def person(self) -> str | None:
        return self.who and person(vars(self) | {"verified": self.verified is not False})


def audit(db: sqlite3.Connection, from_s: float, to_s: float) -> list[AuditLine]:
    """Oldest first, up to but not including `to_s`."""
    lines = [*_of_events(db, from_s, to_s), *_of_results(db, from_s, to_s), *_of_users(db), *_of_archives(db)]
    return sorted((line for line in lines if from_s <= line.time_s < to_s), key=lambda line: line.time_s)


def _of_events(db: sqlite3.Connection, from_s: float, to_s: float) -> Iterator[AuditLine]:
    for time_s, batch, body in between(db, Kind.EVENT, from_s, to_s, AUDITED):
        event = decode(EventEntry, body)
        facts = {name: event.details.get(name) for name in ("who", "login", "route", "key", "old", "new")}
        if event.kind == "model":
            facts |= {"key": "model", "old": event.details.get("previous"), "new": event.details["model"]}
        kind = "upkeep" if event.details.get("action") in list(Action) else event.kind
        verified = event.details.get("verified", False) if event.kind == "command" else None
        yield AuditLine(time_s, kind, str(event.reason), batch, verified=verified, **facts)


def _of_results(db: sqlite3.Connection, from_s: float, to_s: float) -> Iterator[AuditLine]:
    """A line for each batch of an import. The batch's record has every value."""
    found = ((time_s, batch, decode(Result, body)) for time_s, batch, body in between(db, Kind.RESULT, from_s, to_s))
    for (batch, _, withdrawn, _), rows in groupby(
        found, lambda row: (row[1], row[2].author, row[2].withdrawn, row[2].table)
    ):
        times_s, _, results = zip(*rows, strict=True)
        samples = listed(result.sample for result in results)
        if withdrawn:
            what = tr("results of {samples} withdrawn: {text}", samples=samples, text=results[0].withdrawal)
        else:
            what = tr("results of {samples} imported from {text}", samples=samples, text=results[0].origin)
        yield AuditLine(times_s[0], "result", what, batch, **results[0].author)


def _of_users(db: sqlite3.Connection) -> Iterator[AuditLine]:
    roles: dict[str, users.Role | None] = {}
    for time_s, user in users.changes(db):
        old, roles[user.name] = roles.get(user.name), user.role
        if user.role is None:
            what = tr("user {user} was removed", user=user.name)
        elif old is None:
            what = tr("user {user} was added as {role}", user=user.name, role=user.role)
        else:
            what = tr("user {user} has a new password, and is {role}", user=user.name, role=user.role)
        yield AuditLine(time_s, "user", what, who=user.who, key=user.name, old=old, new=user.role)


def _of_archives(db: sqlite3.Connection) -> Iterator[AuditLine]:
    for archive in archives.archivings(db):
        what = tr("the scans of {batches} were archived in {file}", batches=listed(archive.batches), file=archive.file)
        yield AuditLine(archive.time, "archive", what, who=archive.who)
