"""Batch records for the page, made by another process: verifying a batch would take seconds from the loop."""

import subprocess
import sys
import threading
from pathlib import Path

from werkzeug.exceptions import NotFound, ServiceUnavailable

from models.errors import InputError
from models.language import spoken, tr
from monitor.journal.archives import archived
from monitor.journal.store import opened

PATIENCE_S = 120

_one_at_a_time = threading.Lock()


def record(state_dir: Path, batch: str) -> bytes:
    if not batch.isprintable():
        raise NotFound
    if not _one_at_a_time.acquire(blocking=False):  # waiting would take a thread from the decision's viewers
        raise ServiceUnavailable(tr("Another record is being made. Try again in a moment."))
    try:
        with opened(state_dir) as db:
            archive = archived(db).get(batch)
        beside = ["--archive", archive.file] if archive else []
        words = "batch", "report", "--config", str(state_dir), *beside, "--language", spoken(), "--", batch
        made = subprocess.run([sys.executable, "-P", "-m", "monitor", *words], capture_output=True, timeout=PATIENCE_S)
    except InputError as error:
        raise ServiceUnavailable(str(error)) from None
    except subprocess.TimeoutExpired:
        raise ServiceUnavailable(tr("The record takes too long. Make it with elucut batch report.")) from None
    finally:
        _one_at_a_time.release()
    if made.returncode:
        raise NotFound(made.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    return made.stdout
