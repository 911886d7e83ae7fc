"""Watches the state folder from a thread of its own, since a failing disk may never answer."""

import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from config.settings import Settings
from models.errors import InputError
from models.reasons import Reason, Why
from monitor.journal import queries
from monitor.journal.store import opened

LOOK_EVERY_S = 2.0


class DiskWatch:
    def __init__(self, settings: Settings, model: Callable[[], str | None], refresh_users: Callable[[], None]) -> None:
        self.troubles: dict[str, Reason] = {}
        self._settings, self._model, self._refresh_users = settings, model, refresh_users

    def start(self) -> None:
        self._look()
        threading.Thread(target=self._keep_looking, name="disk", daemon=True).start()

    def _keep_looking(self) -> None:
        while True:
            time.sleep(LOOK_EVERY_S)
            self._look()

    def _look(self) -> None:
        """`batch import`, in another process, leaves its agreement on the model in the journal."""
        folder, found = self._settings.state_dir, {}
        with suppress(InputError, OSError):  # the journal's writer raises the alarm for a broken disk
            if (free_mb := shutil.disk_usage(folder).free / 1e6) < self._settings.alarms.disk_free_mb:
                found["disk_low"] = Why.DISK_LOW(megabytes=free_mb)
            with opened(folder) as db:
                agreement = queries.agreement(db, self._model() or "")
            if agreement and agreement.biased:
                found["retrain"] = agreement.bias or Why.QUOTED(text=agreement.text)
        self.troubles = found
        self._refresh_users()
