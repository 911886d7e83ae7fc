"""The addresses that watch answers. None of them changes anything."""

from collections.abc import Callable

from flask import Flask, Response, jsonify

from config.watch import WatchSettings
from monitor.outputs.web.app import Shared, guarded_app
from monitor.watch.page.view import Snapshot, frame, present

PRESENT_KEPT_S = 0.5


def create_app(settings: WatchSettings, status: Callable[[], Snapshot]) -> Flask:
    app = guarded_app(__name__, settings.http, lambda: settings.language)

    @app.get("/healthz")
    def healthz() -> tuple[Response, int]:
        """200 only while word can get from the columns to people, since nothing else watches watch."""
        now = status()
        sound = {
            "alive": now.fresh,
            "broker": not now.plant.link.is_lost(now.taken_s),
            "notifying": not any(outbox.trouble(now.taken_s) for outbox in now.outboxes),
        }
        return jsonify(sound), 200 if all(sound.values()) else 503

    app.add_url_rule("/", "page", lambda: frame(settings))
    app.add_url_rule("/present", "present", Shared(lambda: present(status()), PRESENT_KEPT_S).respond)
    return app
