"""Batch records for the page, made by another process: verifying a batch would take seconds from the loop."""

import subprocess
import sys
import threading
from pathlib import Path

from werkzeug.exceptions import NotFound, ServiceUnavailable

from models.language import spoken, tr

PATIENCE_S = 120

_one_at_a_time = threading.Lock()


def record(state_dir: Path, batch: str) -> bytes:
    if not batch.isprintable():
        raise NotFound
    if not _one_at_a_time.acquire(blocking=False):  # waiting would take a thread from the decision's viewers
        raise ServiceUnavailable(tr("Another record is being made. Try again in a moment."))
    try:
        words = "batch", "report", "--config", str(state_dir), "--language", spoken(), "--", batch
        made = subprocess.run([sys.executable, "-P", "-m", "monitor", *words], capture_output=True, timeout=PATIENCE_S)
    except subprocess.TimeoutExpired:
        raise ServiceUnavailable(tr("The record takes too long. Make it with elucut batch report.")) from None
    finally:
        _one_at_a_time.release()
    if made.returncode:
        raise NotFound(made.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    return made.stdout
