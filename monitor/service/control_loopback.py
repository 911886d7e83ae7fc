"""The control channel on Windows, where Python has no Unix sockets: a port on loopback.

Any program can reach a port, so the service leaves two new keys in the state folder at each start. The client shows
the first, to prove that it may read the folder. The service answers with the second, so that no command or password
goes to a program that was given the port after the service had stopped.
"""

import os
import secrets
import socket
import struct
from contextlib import ExitStack, suppress
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer

HOST = "127.0.0.1"
KEY_FILE = "control.key"
KEY_BYTES = 32
ADDRESS = struct.Struct(f"<H{KEY_BYTES}s{KEY_BYTES}s")  # the port, the client's key and the service's
GREETING_S = 5.0


class Door(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, state_dir: Path, handler: type[BaseRequestHandler]) -> None:
        super().__init__((HOST, 0), handler)
        self._theirs, self._ours = secrets.token_bytes(KEY_BYTES), secrets.token_bytes(KEY_BYTES)
        (state_dir / KEY_FILE).touch(0o660)
        with (state_dir / KEY_FILE).open("r+b") as file:  # in place, which needs no room on a full disk
            file.write(ADDRESS.pack(self.server_address[1], self._theirs, self._ours))

    def admit(self, channel: socket.socket) -> str | None:
        """Gives no login, since a port cannot tell who is calling."""
        if not _shows(channel, self._theirs):
            raise PermissionError
        channel.sendall(self._ours)
        return None


def connect(state_dir: Path, patience_s: float) -> socket.socket:
    address = (state_dir / KEY_FILE).read_bytes()
    with suppress(struct.error, TimeoutError), ExitStack() as on_failure:
        port, ours, theirs = ADDRESS.unpack(address)
        channel = on_failure.enter_context(socket.create_connection((HOST, port), GREETING_S))
        channel.sendall(ours)
        if _shows(channel, theirs):
            channel.settimeout(patience_s)
            on_failure.pop_all()
            return channel
    raise ConnectionRefusedError


def login() -> str:
    """From the system, so no option or variable can change it. But the service has only the client's word for it."""
    return os.getlogin()


def _shows(channel: socket.socket, key: bytes) -> bool:
    """The other end sends nothing more until it has an answer, so nothing is lost with the buffer."""
    with channel.makefile("rb") as stream:
        return secrets.compare_digest(stream.read(len(key)), key)
