"""The HTTP side: /metrics, /healthz and the operator's page, on threads that never touch the loop."""

import json
import logging
import mimetypes
import socket
import sys
import threading
from collections.abc import Callable
from ipaddress import ip_address
from wsgiref.types import WSGIApplication

from prometheus_client import make_wsgi_app
from waitress.server import create_server
from werkzeug import Request, Response
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from config.settings import HttpSettings, Settings
from monitor.core.messages import Reply
from monitor.outputs import metrics
from monitor.outputs.listening import listen
from monitor.outputs.sign_in import Sender, SignIn
from monitor.outputs.snapshot import Snapshot
from monitor.outputs.web import create_app
from monitor.outputs.web.access import check_host, own_names

# Python asks the Windows registry, where other programs leave types with which a browser refuses these files.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}


def bind(settings: HttpSettings) -> socket.socket:
    return listen("http", settings.host, settings.port)


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


def _only_as(names: frozenset[str], app: WSGIApplication) -> WSGIApplication:
    @Request.application
    def checked(request: Request) -> WSGIApplication:
        check_host(request.host, names)
        return app

    return checked


def serve(
    listener: socket.socket,
    settings: Settings,
    status: Callable[[], Snapshot],
    sign_in: SignIn,
    submit: Callable[[bytes, Sender], Reply],
) -> None:
    @Request.application
    def healthz(request: Request) -> Response:
        """200 while the loop turns. A plant fault shows in the body, since a restart would not cure it."""
        now = status()
        body = {"alive": now.fresh, "health": now.state.health.name.lower(), "state": now.state.decision.state}
        return Response(json.dumps(body), 200 if now.fresh else 503, mimetype="application/json")

    mounts = {"/metrics": make_wsgi_app(metrics.registry(status)), "/healthz": healthz}
    if ip_address(listener.getsockname()[0]).is_loopback:  # elsewhere Prometheus may know us by any name
        names = own_names([settings.http.host, *settings.http.names])
        mounts = {path: _only_as(names, mounted) for path, mounted in mounts.items()}
    serve_app(listener, DispatcherMiddleware(create_app(settings, status, sign_in, submit), mounts))


def serve_app(listener: socket.socket, app: WSGIApplication) -> None:
    for suffix, media_type in MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # viewers waiting their turn are no fault
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65_536)  # waitress holds this much for each slow viewer
    sys.setswitchinterval(0.001)  # a thread that draws a page gives way to the loop within a millisecond
    server = create_server(
        app,
        sockets=[listener.dup()],
        connection_limit=200,
        channel_timeout=20,
        cleanup_interval=5,
        max_request_body_size=16_384,
        max_request_header_size=16_384,
        ident="elucut",
    )
    threading.Thread(target=server.run, name="http", daemon=True).start()
