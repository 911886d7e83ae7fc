"""The journal's batches, a line each."""

import sqlite3
from dataclasses import asdict
from datetime import datetime
from functools import cache
from typing import Any

from monitor.journal import archives, queries
from monitor.journal.entries import Archive


def list_batches(db: sqlite3.Connection) -> list[dict[str, Any]]:
    """Oldest first, as `elucut batch list --json` writes them."""
    homes = archives.archived(db)
    unit_of = cache(lambda digest: queries.model(db, digest).targets[0].unit if digest else None)
    return [
        _row(found, homes.get(found.batch.name)) | {"unit": unit_of(found.batch.model)} for found in queries.batches(db)
    ]


def _row(found: queries.Listed, archive: Archive | None) -> dict[str, Any]:
    batch, summary = found.batch, found.summary
    return {
        "batch": batch.name,
        "started": f"{datetime.fromtimestamp(batch.started):%F %R}",
        "mode": batch.mode,
        "open": summary.ended is None,
        "start_min": summary.start_min,
        "stop_min": summary.stop_min,
        "marked_start_min": summary.marked_start_min,
        "marked_stop_min": summary.marked_stop_min,
        "scans": summary.scans,
        "invalid_scans": summary.invalid_scans,
        **{f"pool_{name}": value for name, value in (asdict(summary.pool) if summary.pool else {}).items()},
        "model": batch.model,
        "archive": archive.file if archive else None,
    }
