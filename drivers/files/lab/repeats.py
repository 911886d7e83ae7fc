"""The exports that the folder source would not use either: blanks, and scans that were repeated."""

from dataclasses import replace
from pathlib import Path

from drivers.files.lab.export_names import FILE, FOLDER, UNTIMED
from drivers.files.lab.words import words
from models.errors import listed
from models.spectrum import SpectraTable


def samples_only(table: SpectraTable) -> SpectraTable:
    if FILE not in table.files:
        return table
    from config.folder import FolderSettings  # only here, as the settings are slow to import
    from drivers.sources.folder.names import read_name

    settings = FolderSettings(path=Path())
    column = UNTIMED if any(table.files.get(UNTIMED, ())) else FILE
    read = [read_name(settings, f"{name}.txt", 0) for name in table.files[column]]
    if not any(read):
        return table
    series = zip(table.batch or table.files[FOLDER], read, strict=True)
    keys = [(batch, words(name.sample if name else "")) for batch, name in series]
    latest = {key: row for row, (key, name) in enumerate(zip(keys, read, strict=True)) if name and name.repeat}
    kept = [row for row, name in enumerate(read) if name and latest.get(keys[row], row) == row]
    # A repeat is of the liquid that was drawn at the first scan's time.
    first = {keys[row]: row for row in reversed(range(len(read))) if row not in latest.values()}
    drawn = table.take([first.get(keys[row], row) if keys[row] in latest else row for row in kept])
    left_out = [table.files[FILE][row] for row in sorted(set(range(len(read))) - set(kept))]
    notes = [f"left out as blanks, or because they were scanned again: {listed(left_out, 5)}"] * bool(left_out)
    return replace(drawn, absorbance=table.absorbance[kept], notes=(*table.notes, *notes))
