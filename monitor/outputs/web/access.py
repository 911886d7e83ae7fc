"""Who may see the page, and who may press its buttons."""

import hmac
import socket
import threading
from collections import deque
from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit

from werkzeug.exceptions import Forbidden, MisdirectedRequest, TooManyRequests

GUESSING_WINDOW_S = 60
GUESSES_PER_ADDRESS = 5
GUESSES_IN_ALL = 100


def own_names(configured: Iterable[str]) -> frozenset[str]:
    machine = socket.gethostname()
    return frozenset(name.lower().rstrip(".") for name in ("localhost", machine, f"{machine}.local", *configured))


def is_our_host(host: str, names: frozenset[str]) -> bool:
    """Another site can point a name of its own at this machine (DNS rebinding), but not ours or an address."""
    try:
        name = (urlsplit(f"//{host}").hostname or "").rstrip(".")
        return name in names or ip_address(name) is not None
    except ValueError:
        return False


def check_host(host: str, names: frozenset[str]) -> None:
    if not is_our_host(host, names):
        raise MisdirectedRequest("Use the service's address, or add this host name to `names` under [http].")


class Lock:
    """The page's password. One address's wrong guesses do not shut out an operator at another."""

    def __init__(self, password: str | None) -> None:
        self._password = password
        self._guesses: deque[tuple[float, str | None]] = deque()
        self._turn = threading.Lock()

    def open(self, attempt: str, address: str | None, now_s: float) -> None:
        if not self._password:
            raise Forbidden("This page is read-only, as no password is set under [http].")
        with self._turn:
            while self._guesses and now_s - self._guesses[0][0] > GUESSING_WINDOW_S:
                self._guesses.popleft()
            own = sum(origin == address for _, origin in self._guesses)
            if own >= GUESSES_PER_ADDRESS or len(self._guesses) >= GUESSES_IN_ALL:
                raise TooManyRequests("Too many wrong passwords. Wait a minute.")
            if not hmac.compare_digest(attempt.encode(), self._password.encode()):
                self._guesses.append((now_s, address))
                raise Forbidden("Wrong password.")
