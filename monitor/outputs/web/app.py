"""The addresses that the service answers, and the checks that every request passes."""

import json
import math
import threading
import time
from collections.abc import Callable
from typing import Any

from flask import Flask, Response, jsonify, request, send_file, send_from_directory
from pydantic import BaseModel, ConfigDict, ValidationError
from werkzeug.datastructures import Authorization
from werkzeug.exceptions import Forbidden, HTTPException, NotFound, ServiceUnavailable

from config.settings import HttpSettings, Settings
from models.cut import Refused
from models.language import OWN_NAMES, Language, speak, spoken
from models.reasons import Why
from models.reports.document import STATIC, plotly_script
from monitor.core.messages import MAX_COMMAND_BYTES, Reply
from monitor.outputs.sign_in import Sender, SignIn
from monitor.outputs.snapshot import Snapshot
from monitor.outputs.web.access import check_host, own_names
from monitor.outputs.web.records import record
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
    "Cache-Control": "no-store",
}
# A record carries its own scripts, so it is cut off from the page's origin.
RECORD_HEADERS = {
    "Content-Security-Policy": "sandbox allow-scripts allow-modals allow-downloads; frame-ancestors 'none'"
}


class Shared:
    """JSON that is worked out once for all viewers of each language, however many they are."""

    def __init__(self, work_out: Callable[[], dict[str, Any]], kept_s: float) -> None:
        self._work_out, self._kept_s = work_out, kept_s
        self._made: dict[Language, tuple[bytes, float]] = {}
        self._turn = threading.Lock()

    def respond(self) -> Response:
        # Behind a disk that hangs, waiting requests would take every thread and black out the decision too.
        if not self._turn.acquire(timeout=PATIENCE_S):
            raise ServiceUnavailable("The service is busy.")
        try:
            body, made_s = self._made.get(spoken(), (b"", -math.inf))
            if time.monotonic() - made_s > self._kept_s:
                body = json.dumps(self._work_out(), separators=(",", ":")).encode()
                self._made[spoken()] = body, time.monotonic()
            return Response(body, mimetype="application/json")
        finally:
            self._turn.release()


def guarded_app(module: str, settings: HttpSettings, language: Callable[[], Language]) -> Flask:
    """An app that answers only to its own host names, with the reports' style and the `static/` beside `module`."""
    app, names = Flask(module), own_names([settings.host, *settings.names])
    app.add_url_rule("/reports/<name>", "reports", lambda name: send_from_directory(STATIC, name))
    app.before_request(lambda: check_host(request.host, names))
    # Every request sets it, so it need not be set back.
    app.before_request(lambda: speak(language()))
    app.register_error_handler(HTTPException, _refusal)
    app.after_request(_protected)
    return app


def _language_asked(usual: Language) -> Language:
    """Each viewer's choice is in the address, so it needs no cookie and can be bookmarked."""
    return next((language for language in OWN_NAMES if language == request.args.get("lang")), usual)


def create_app(
    settings: Settings, status: Callable[[], Snapshot], sign_in: SignIn, submit: Callable[[bytes, Sender], Reply]
) -> Flask:
    """`status` gives the service's latest snapshot, and `submit` hands it a command as MQTT would."""
    app = guarded_app(__name__, settings.http, lambda: _language_asked(settings.language))
    app.config["MAX_CONTENT_LENGTH"] = MAX_COMMAND_BYTES
    past = Past(settings.state_dir)
    now = Shared(lambda: present(status(), signs=sign_in.is_possible), PRESENT_KEPT_S)
    so_far = Shared(lambda: past.view(status(), signs=sign_in.is_possible), PAST_KEPT_S)

    @app.post("/command")
    def command() -> tuple[Response, int]:
        # Browsers name the page that posts, and keep no password for us that they could send unasked.
        if request.origin not in (None, f"http://{request.host}", f"https://{request.host}"):
            raise Forbidden("Commands are taken only from the service's own page.")
        if not request.is_json:
            raise Forbidden("Send a command as application/json.")
        payload, signature = request.get_data(), request.authorization or Authorization("basic")
        name = signature.username or _who(payload)
        try:
            user = sign_in.user(name, signature.password or "", request.remote_addr, time.monotonic())
        except Refused as refusal:
            code = 429 if refusal.reason.why is Why.TOO_MANY_GUESSES else 403
            return jsonify(Reply(None, False, refusal.reason).as_json()), code
        return jsonify(submit(payload, Sender(user)).as_json()), 200

    @app.get("/record")
    def batch_record() -> Response:
        try:
            return Response(record(settings.state_dir, request.args["batch"]), headers=RECORD_HEADERS)
        except (NotFound, ServiceUnavailable) as error:  # a person reads this, in a tab of its own
            return Response(error.description, error.code, mimetype="text/plain")

    app.add_url_rule("/", "page", lambda: frame(settings.column))
    app.add_url_rule("/present", "present", now.respond)
    app.add_url_rule("/past", "past", so_far.respond)
    app.add_url_rule("/plotly.js", "plotly", lambda: send_file(plotly_script()))
    return app


class _Signed(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    who: str


def _who(payload: bytes) -> str:
    try:
        return _Signed.model_validate_json(payload).who
    except ValidationError:
        return ""


def _refusal(error: HTTPException) -> tuple[Response, int]:
    return jsonify(Reply(None, False, Why.QUOTED(text=error.description or error.name)).as_json()), error.code or 500


def _protected(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response
