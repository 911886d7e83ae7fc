"""The addresses that the service answers, and the checks that every request passes."""

import json
import math
import threading
import time
from collections.abc import Callable
from typing import Any

from flask import Flask, Response, jsonify, request, send_file, send_from_directory
from werkzeug.exceptions import Forbidden, HTTPException, ServiceUnavailable

from config.settings import HttpSettings, Settings
from models.reasons import Why
from models.reports.document import STATIC, plotly_script
from monitor.core.messages import MAX_COMMAND_BYTES, Reply
from monitor.outputs.snapshot import Snapshot
from monitor.outputs.web.access import Lock, check_host, own_names
from monitor.outputs.web.view import Past, frame, present

PRESENT_KEPT_S = 0.25
PAST_KEPT_S = 1.0
PATIENCE_S = 0.5

HEADERS = {
    # plotly.js styles its charts inline. Scripts can come only from the service.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Shared:
    """JSON that is worked out once for all viewers, however many they are."""

    def __init__(self, work_out: Callable[[], dict[str, Any]], kept_s: float) -> None:
        self._work_out, self._kept_s = work_out, kept_s
        self._body, self._made_s = b"", -math.inf
        self._turn = threading.Lock()

    def respond(self) -> Response:
        # Behind a disk that hangs, waiting requests would take every thread and black out the decision too.
        if not self._turn.acquire(timeout=PATIENCE_S):
            raise ServiceUnavailable("The service is busy.")
        try:
            if time.monotonic() - self._made_s > self._kept_s:
                self._body = json.dumps(self._work_out(), separators=(",", ":")).encode()
                self._made_s = time.monotonic()
            return Response(self._body, mimetype="application/json")
        finally:
            self._turn.release()


def guarded_app(module: str, settings: HttpSettings) -> Flask:
    """An app that answers only to its own host names, with the reports' style and the `static/` beside `module`."""
    app, names = Flask(module), own_names([settings.host, *settings.names])
    app.add_url_rule("/reports/<name>", "reports", lambda name: send_from_directory(STATIC, name))
    app.before_request(lambda: check_host(request.host, names))
    app.register_error_handler(HTTPException, _refusal)
    app.after_request(_protected)
    return app


def create_app(settings: Settings, status: Callable[[], Snapshot], submit: Callable[[bytes], Reply]) -> Flask:
    """`status` gives the service's latest snapshot, and `submit` hands it a command as MQTT would."""
    app = guarded_app(__name__, settings.http)
    app.config["MAX_CONTENT_LENGTH"] = MAX_COMMAND_BYTES
    password = settings.http.password()
    lock, past = Lock(password), Past(settings.state_dir)
    now = Shared(lambda: present(status(), signs=bool(password)), PRESENT_KEPT_S)
    so_far = Shared(lambda: past.view(status()), PAST_KEPT_S)

    @app.post("/command")
    def command() -> Response:
        # Browsers name the page that posts, and keep no password for us that they could send unasked.
        if request.origin not in (None, f"http://{request.host}", f"https://{request.host}"):
            raise Forbidden("Commands are taken only from the service's own page.")
        if not request.is_json:
            raise Forbidden("Send a command as application/json.")
        signature = request.authorization
        lock.open((signature and signature.password) or "", request.remote_addr, time.monotonic())
        return jsonify(submit(request.get_data()).as_json())

    app.add_url_rule("/", "page", lambda: frame(settings.column))
    app.add_url_rule("/present", "present", now.respond)
    app.add_url_rule("/past", "past", so_far.respond)
    app.add_url_rule("/plotly.js", "plotly", lambda: send_file(plotly_script()))
    return app


def _refusal(error: HTTPException) -> tuple[Response, int]:
    return jsonify(Reply(None, False, Why.QUOTED(text=error.description or error.name)).as_json()), error.code or 500


def _protected(response: Response) -> Response:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response
