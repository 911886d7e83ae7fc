"""Named users. The journal's chain says who they are. Their hashed passwords are in a file closed to operators."""

import hashlib
import json
import shutil
import sqlite3
import time
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from werkzeug.security import check_password_hash, generate_password_hash

from drivers.durable import saving_privately
from models.names import id_key
from monitor.journal import store
from monitor.journal.entries import decode, encode

PASSWORDS = "passwords.json"
HASHING = "pbkdf2"  # scrypt would take a third of the memory that the service is allowed


class Role(StrEnum):
    OPERATOR = "operator"
    SUPERVISOR = "supervisor"


@dataclass(frozen=True)
class User:
    """The body of a record. A later one of the same name takes its place."""

    name: str
    role: Role | None  # None removes the user
    who: str  # the login that made the change
    password_digest: str = ""  # of the salted hash, so that no password can be changed without a record


def changes(db: sqlite3.Connection) -> list[tuple[float, User]]:
    rows = db.execute("SELECT time, body FROM records WHERE kind = ? ORDER BY number", (store.Kind.USER,))
    return [(time_s, decode(User, body)) for time_s, body in rows]


def users(db: sqlite3.Connection) -> dict[str, User]:
    """By `id_key`, since nobody remembers whether their name has a capital."""
    latest = {id_key(user.name): user for _, user in changes(db)}
    return {key: user for key, user in latest.items() if user.role}


def hashes(state_dir: Path) -> dict[str, str]:
    """By their digests. Without the file nobody can sign in, until they are given a password again."""
    with suppress(FileNotFoundError):
        return decode(dict[str, str], (state_dir / PASSWORDS).read_text("utf-8"))
    return {}


def is_password_of(user: User, password: str, known: dict[str, str]) -> bool:
    hashed = known.get(user.password_digest, "")
    return _digest(hashed) == user.password_digest and check_password_hash(hashed, password)


def set_user(db: sqlite3.Connection, state_dir: Path, name: str, role: Role | None, password: str, who: str) -> None:
    """The file is written last, since a running service reads both again when that changes."""
    hashed = generate_password_hash(password, HASHING) if role else ""
    known = hashes(state_dir) | {_digest(hashed): hashed}
    user = User(name, role, who, _digest(hashed) if role else "")
    store.append(db, [store.Record(time.time(), None, store.Kind.USER, encode(user))])
    in_use = {user.password_digest for user in users(db).values()}
    with saving_privately(state_dir / PASSWORDS) as stream:
        hand_to_service(Path(stream.name), state_dir)
        json.dump({digest: hashed for digest, hashed in known.items() if digest in in_use}, stream)


def hand_to_service(path: Path, state_dir: Path) -> None:
    """What root makes in the state folder must belong to that folder's owner."""
    folder = state_dir.stat()
    if path.stat().st_uid != folder.st_uid:
        shutil.chown(path, folder.st_uid, folder.st_gid)


def _digest(hashed: str) -> str:
    return hashlib.sha256(hashed.encode()).hexdigest()
