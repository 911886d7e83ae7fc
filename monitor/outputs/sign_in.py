"""Whose password it is, for the page and for `elucut ctl`."""

import hmac
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from models.cut import Refused
from models.errors import InputError
from models.names import id_key
from models.reasons import Why
from monitor.journal import users
from monitor.journal.store import opened
from monitor.journal.users import Role, User

GUESSING_WINDOW_S = 60
GUESSES_PER_ORIGIN = 5
GUESSES_IN_ALL = 100


@dataclass(frozen=True)
class Sender:
    """What a route knows of who sent a command, whatever the command itself says."""

    user: str | None = None  # whose own password came with it
    login: str | None = None  # as the system has proved it
    reported_login: str | None = None  # on the client's word: good for the record, and for nothing else


NOBODY = Sender()


class Lock:
    """One origin's wrong guesses do not shut out an operator at another."""

    def __init__(self) -> None:
        self._guesses: deque[tuple[float, str | None]] = deque()
        self._turn = threading.Lock()

    def open(self, is_right: Callable[[], bool], origin: str | None, now_s: float) -> None:
        with self._turn:
            while self._guesses and now_s - self._guesses[0][0] > GUESSING_WINDOW_S:
                self._guesses.popleft()
            own = sum(guessed_at == origin for _, guessed_at in self._guesses)
            if own >= GUESSES_PER_ORIGIN or len(self._guesses) >= GUESSES_IN_ALL:
                raise Refused(Why.TOO_MANY_GUESSES())
            if not is_right():
                self._guesses.append((now_s, origin))
                raise Refused(Why.WRONG_PASSWORD())


class SignIn:
    """Once there are users, the shared password opens nothing: it would let anyone act under any name."""

    def __init__(self, state_dir: Path, known: dict[str, User], shared_password: str | None) -> None:
        self._state_dir, self._shared_password = state_dir, shared_password
        self._users, self._hashes = known, dict[str, str]()
        self._read_at: int | None = None
        self._lock = Lock()

    @property
    def roles(self) -> dict[str, Role]:
        return {key: user.role for key, user in self._users.items() if user.role}

    @property
    def is_possible(self) -> bool:
        return bool(self._users or self._shared_password)

    def refresh(self) -> None:
        """The disk is read only after `elucut user` has run, so a failing one cannot keep an operator out."""
        with suppress(InputError, OSError, ValueError):
            if (changed_at := (self._state_dir / users.PASSWORDS).stat().st_mtime_ns) != self._read_at:
                with opened(self._state_dir) as db:
                    self._users = users.users(db)
                self._hashes, self._read_at = users.hashes(self._state_dir), changed_at

    def user(self, name: str, password: str, origin: str | None, now_s: float) -> str | None:
        """The user's name as it is spelt, or None for the shared password. Raises Refused."""
        self.refresh()
        shared, found = self._shared_password, self._users.get(id_key(name))
        if self._users:
            self._lock.open(lambda: bool(found and users.is_password_of(found, password, self._hashes)), origin, now_s)
        elif shared:
            self._lock.open(lambda: hmac.compare_digest(password.encode(), shared.encode()), origin, now_s)
        else:
            raise Refused(Why.READ_ONLY())
        return found.name if found else None
