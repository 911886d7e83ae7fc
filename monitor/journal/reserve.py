"""Room set aside for events, so that a full disk cannot take them.

The file is written in place, which needs no new blocks. Each line holds some records that the journal has not taken,
and the checkpoint that goes with them. The next service moves them into the journal.
"""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from monitor.journal.store import Record

FILE_NAME = "journal-reserve"
SIZE_BYTES = 4_000_000


class Unwritten(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", defer_build=True)

    event_seq: int  # of the checkpoint, which tells these from what the journal has taken since
    checkpoint: str
    records: Sequence[Record]
    scanned: Sequence[str]  # the batches whose scans were waiting too


class Reserve:
    def __init__(self, state_dir: Path) -> None:
        self._path, self._used_bytes = state_dir / FILE_NAME, 0

    def renew(self) -> None:
        """Wipe it, once the journal has caught up. It takes no more than an eighth of what is free."""
        self._used_bytes = 0
        with suppress(OSError):
            self._path.touch()
            with self._path.open("r+b") as file:
                in_use, size = file.read(1) == b"\n", file.seek(0, os.SEEK_END)
                wanted = max(min(SIZE_BYTES, shutil.disk_usage(self._path).free // 8), size)
                file.write(bytes(wanted - file.seek(0 if in_use else size)))

    def keep(self, waiting: Unwritten) -> bool:
        line = b"\n" + waiting.model_dump_json().encode() + b"\n"
        try:
            with self._path.open("r+b") as file:
                file.seek(self._used_bytes)
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            return False
        self._used_bytes += len(line)
        return True

    def left_over(self, after_seq: int) -> Unwritten | None:
        """All that an earlier service kept and the journal has not taken. What is kept next goes behind it."""
        found: list[Unwritten] = []
        end = 0
        with suppress(OSError):
            for line in self._path.read_bytes().split(b"\n"):
                end += len(line) + 1
                with suppress(ValidationError):  # unused room, or a line that was cut short or partly overwritten
                    if (waiting := Unwritten.model_validate_json(line)).event_seq > after_seq:
                        found.append(waiting)
                        self._used_bytes = end
        records = [record for waiting in found for record in waiting.records]
        scanned = sorted({batch for waiting in found for batch in waiting.scanned})
        return found[-1].model_copy(update={"records": records, "scanned": scanned}) if found else None

    def give_room(self) -> None:
        """Hand half of what is unused to the journal."""
        with suppress(OSError):
            os.truncate(self._path, (self._path.stat().st_size + self._used_bytes) // 2)
