"""`elucut ctl` reaches the service through a socket in the state folder.

That works with the broker away, and whoever may write to the folder may give commands.
"""

import json
import pwd
import socket
import socketserver
import struct
import threading
import time
from collections.abc import Callable
from contextlib import chdir, suppress
from pathlib import Path

from models.cut import Refused
from models.errors import InputError
from models.reasons import Why
from monitor.core.messages import MAX_COMMAND_BYTES, Reply
from monitor.journal.entries import decode, encode
from monitor.outputs.sign_in import Sender, SignIn
from monitor.service.inbox import REPLY_TIMEOUT_S

SOCKET_NAME = "control.sock"  # always used from within the folder: a socket's path may have only about 100 bytes
CREDENTIALS = struct.Struct("iII")  # of the peer: its process, user and group


def listen(state_dir: Path, sign_in: SignIn, submit: Callable[[bytes, Sender], Reply]) -> None:
    """This changes directory for a moment, which is harmless since the settings hold only absolute paths."""

    class Handler(socketserver.StreamRequestHandler):
        timeout = 5

        def handle(self) -> None:
            """The first line is the command, and the second a user's name and password, or empty."""
            with suppress(OSError, ValueError):
                payload, signature = (self.rfile.readline(MAX_COMMAND_BYTES + 2).strip() for _ in range(2))
                self.wfile.write(encode(self._answer(payload, signature)).encode())

        def _answer(self, payload: bytes, signature: bytes) -> Reply:
            login = _login(self.connection)
            sign_in.refresh()
            try:
                name, password = decode(tuple[str, str], signature.decode()) if signature else ("", "")
                user = sign_in.user(name, password, login, time.monotonic()) if signature else None
            except Refused as refusal:
                return Reply(None, False, refusal.reason)
            return submit(payload, Sender(user, login))

    with chdir(state_dir):
        Path(SOCKET_NAME).unlink(missing_ok=True)
        server = socketserver.ThreadingUnixStreamServer(SOCKET_NAME, Handler)
        Path(SOCKET_NAME).chmod(0o660)
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=(None,), name="control", daemon=True).start()


def _login(channel: socket.socket) -> str:
    """From the kernel, so no option or variable can change it."""
    _, uid, _ = CREDENTIALS.unpack(channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size))
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"uid {uid}"


def ask(state_dir: Path, payload: bytes, signature: tuple[str, str] | None = None) -> Reply:
    with socket.socket(socket.AF_UNIX) as channel:
        channel.settimeout(REPLY_TIMEOUT_S + 5)
        try:
            with chdir(state_dir):
                channel.connect(SOCKET_NAME)
        except (FileNotFoundError, ConnectionRefusedError):
            raise InputError(f"no service is running on {state_dir}: start it with `elucut run`") from None
        except PermissionError:
            raise InputError(f"{state_dir}: no permission. Join the service's group, or run as its user") from None
        channel.sendall(payload + f"\n{json.dumps(signature) if signature else ''}\n".encode())
        with channel.makefile("rb") as stream:
            answer = stream.read()
    return decode(Reply, answer.decode()) if answer else Reply(None, False, Why.STOPPING())
