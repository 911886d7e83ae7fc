"""The control channel on Linux: a socket in the state folder. The kernel guards it, and says who is calling."""

import pwd
import socket
import socketserver
import struct
import sys
from contextlib import ExitStack, chdir
from pathlib import Path

assert sys.platform == "linux"  # mypy reads no further for another system

SOCKET_NAME = "control.sock"  # always used from within the folder: a socket's path may have only about 100 bytes
CREDENTIALS = struct.Struct("iII")  # of the peer: its process, user and group


class Door(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, state_dir: Path, handler: type[socketserver.BaseRequestHandler]) -> None:
        """This changes directory for a moment, which is harmless since the settings hold only absolute paths."""
        with chdir(state_dir):
            Path(SOCKET_NAME).unlink(missing_ok=True)
            super().__init__(SOCKET_NAME, handler)
            Path(SOCKET_NAME).chmod(0o660)

    def admit(self, channel: socket.socket) -> str:
        """The caller's login. It comes from the kernel, so no option or variable can change it."""
        _, uid, _ = CREDENTIALS.unpack(channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size))
        try:
            return pwd.getpwuid(uid).pw_name
        except KeyError:
            return f"uid {uid}"


def connect(state_dir: Path, patience_s: float) -> socket.socket:
    with ExitStack() as on_failure, chdir(state_dir):
        channel = on_failure.enter_context(socket.socket(socket.AF_UNIX))
        channel.settimeout(patience_s)
        channel.connect(SOCKET_NAME)
        on_failure.pop_all()
    return channel


def login() -> str:
    """The client has nothing to report, since the service asks the kernel."""
    return ""
