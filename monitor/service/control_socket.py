"""`elucut ctl` reaches the service by way of the state folder.

That works with the broker away, and whoever may use the folder may give commands. A request has three lines: the
command; a user's name and password, or nothing; and the login that the client reports, or nothing.
"""

import json
import socketserver
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from models.cut import Refused
from models.errors import InputError
from models.reasons import Why
from monitor.core.messages import MAX_COMMAND_BYTES, Reply
from monitor.journal.entries import decode, encode
from monitor.outputs.sign_in import Sender, SignIn
from monitor.service.inbox import REPLY_TIMEOUT_S

if sys.platform == "linux":
    from monitor.service import control_unix as transport
else:
    from monitor.service import control_loopback as transport


def listen(state_dir: Path, sign_in: SignIn, submit: Callable[[bytes, Sender], Reply]) -> None:
    class Handler(socketserver.StreamRequestHandler):
        timeout = 5

        def handle(self) -> None:
            with suppress(OSError, ValueError):
                proven = door.admit(self.connection)
                payload, signature, reported = (self.rfile.readline(MAX_COMMAND_BYTES + 2).strip() for _ in range(3))
                self.wfile.write(encode(answer(payload, signature, proven, reported.decode())).encode())

    def answer(payload: bytes, signature: bytes, proven: str | None, reported: str) -> Reply:
        sign_in.refresh()
        try:
            name, password = decode(tuple[str, str], signature.decode()) if signature else ("", "")
            user = sign_in.user(name, password, proven, time.monotonic()) if signature else None
        except Refused as refusal:
            return Reply(None, False, refusal.reason)
        return submit(payload, Sender(user, proven, reported or None))

    door = transport.Door(state_dir, Handler)
    threading.Thread(target=door.serve_forever, args=(None,), name="control", daemon=True).start()


def ask(state_dir: Path, payload: bytes, signature: tuple[str, str] | None = None) -> Reply:
    try:
        channel = transport.connect(state_dir, REPLY_TIMEOUT_S + 5)
    except (FileNotFoundError, ConnectionError):
        raise InputError(f"no service is running on {state_dir}: start it with `elucut run`") from None
    except PermissionError:
        raise InputError(f"{state_dir}: no permission. Join the service's group, or run as its user") from None
    with channel, channel.makefile("rb") as stream:
        channel.sendall(payload + f"\n{json.dumps(signature) if signature else ''}\n{transport.login()}\n".encode())
        answer = stream.read()
    return decode(Reply, answer.decode()) if answer else Reply(None, False, Why.STOPPING())
