"""`elucut ctl` reaches the service through a socket in the state folder.

That works with the broker away, and whoever may write to the folder may give commands.
"""

import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import chdir, suppress
from pathlib import Path

from models.errors import InputError
from models.reasons import Why
from monitor.core.messages import MAX_COMMAND_BYTES, Reply
from monitor.journal.entries import decode, encode
from monitor.service.inbox import REPLY_TIMEOUT_S

SOCKET_NAME = "control.sock"  # always used from within the folder: a socket's path may have only about 100 bytes


def listen(state_dir: Path, submit: Callable[[bytes], Reply]) -> None:
    """This changes directory for a moment, which is harmless since the settings hold only absolute paths."""

    class Handler(socketserver.StreamRequestHandler):
        timeout = 5

        def handle(self) -> None:
            with suppress(OSError):
                self.wfile.write(encode(submit(self.rfile.readline(MAX_COMMAND_BYTES + 2).strip())).encode())

    with chdir(state_dir):
        Path(SOCKET_NAME).unlink(missing_ok=True)
        server = socketserver.ThreadingUnixStreamServer(SOCKET_NAME, Handler)
        Path(SOCKET_NAME).chmod(0o660)
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=(None,), name="control", daemon=True).start()


def ask(state_dir: Path, payload: bytes) -> Reply:
    with socket.socket(socket.AF_UNIX) as channel:
        channel.settimeout(REPLY_TIMEOUT_S + 5)
        try:
            with chdir(state_dir):
                channel.connect(SOCKET_NAME)
        except (FileNotFoundError, ConnectionRefusedError):
            raise InputError(f"no service is running on {state_dir}: start it with `elucut run`") from None
        except PermissionError:
            raise InputError(f"{state_dir}: no permission. Join the service's group, or run as its user") from None
        channel.sendall(payload + b"\n")
        with channel.makefile("rb") as stream:
            answer = stream.read()
    return decode(Reply, answer.decode()) if answer else Reply(None, False, Why.STOPPING())
