"""By which names the page may be reached."""

import socket
from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit

from werkzeug.exceptions import MisdirectedRequest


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
