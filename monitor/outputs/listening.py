"""A server's port."""

import socket

from models.errors import InputError


def listen(section: str, host: str, port: int) -> socket.socket:
    """`create_server` leaves out SO_REUSEADDR on Windows, where it would let two services share a port."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(
            f"[{section}] cannot listen on {host}:{port}: {error.strerror}. "
            "Each service needs a port of its own, on an address of this machine"
        ) from None
