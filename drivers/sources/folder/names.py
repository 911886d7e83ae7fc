"""What the name of an export says: whose sample it is, when that was drawn, and whether it is a blank or a repeat."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from config.folder import FolderSettings, compile_pattern


@dataclass(frozen=True)
class ExportName:
    sample: str
    batches: dict[str, str]  # as in a Scan
    column: str | None
    repeat: bool
    drawn_s: float | None  # POSIX; it may lie after the file was saved

    @property
    def owner(self) -> tuple[str | None, str | None]:
        return self.column, next(iter(self.batches), None)


def is_blank(settings: FolderSettings, name: str) -> bool:
    return any(compile_pattern(pattern).fullmatch(name) for pattern in settings.blanks)


def read_name(settings: FolderSettings, name: str, saved_s: float) -> ExportName | None:
    """None for a blank, and for a name that does not fit the pattern."""
    marks = [pattern for pattern in settings.repeats if compile_pattern(pattern).fullmatch(name)]
    plain = _without(marks[0], name) if marks else name
    found = compile_pattern(settings.pattern).fullmatch(plain)
    if not found or is_blank(settings, name):
        return None
    fields = found.groupdict()
    sample = fields.get("sample", Path(plain).stem)
    splits = (compile_pattern(settings.pattern, longest).fullmatch(plain) for longest in (False, True))
    batches = {
        split["batch"]: split.groupdict().get("sample", sample) for split in splits if split and "batch" in fields
    }
    return ExportName(sample, batches, fields.get("column"), bool(marks), _drawn_s(fields, saved_s))


def _without(mark: str, name: str) -> str:
    """`S07_rescan2.txt`, `S07 (repeat).txt` and `rescan-S07.txt` are all of `S07.txt`."""
    word = compile_pattern(re.sub(r"\.[^.]*$", "", mark).strip("*")).pattern
    word = re.sub(r"\(\?P<\w+>", "(?:", word)
    before = rf"^\(?{word}\)?[-_ ]*"
    behind = rf"[-_ (（]*{word}(?:n?ed)?(?: ?\d(?!\d)|[-_]\d(?=\.\w+$))?[)）]?"
    return re.sub(f"{before}|{behind}", "", name, count=1, flags=re.IGNORECASE)


def _drawn_s(fields: dict[str, str], saved_s: float) -> float | None:
    if "time" not in fields:
        return None
    saved = datetime.fromtimestamp(saved_s)
    digits = re.sub(r"\D", "", fields.get("date", f"{saved:%Y%m%d}") + fields["time"]).ljust(14, "0")
    try:
        drawn = datetime.strptime(digits, "%Y%m%d%H%M%S")
    except ValueError:
        return None
    if "date" not in fields and drawn - saved > timedelta(hours=12):
        drawn -= timedelta(days=1)  # drawn before midnight, saved after it
    return drawn.timestamp()
