"""The diode-array matrix in Shimadzu LabSolutions' text, which states neither of its units.

It stands among sections of peaks and chromatograms. Wavelengths are in hundredths of a nm, and values in micro-AU.
"""

import re
from dataclasses import replace
from itertools import pairwise

from drivers.files.spectra.in_rows import find_in_rows
from drivers.files.spectra.preamble import stated_sample
from drivers.files.spectra.quantity import LEAST_WAVELENGTH, RawSpectra
from drivers.files.text.opening import delimiter_of
from drivers.files.text.sheet import Sheet
from models.errors import InputError

_BEGINNING = re.compile(r'"?(\[Header]|\[PDA 3D]|R\.Time \(min\)["\s,;]*$)', re.IGNORECASE)
_SECTION = re.compile(r'"?\[(?P<name>[^]]+)]')
_MATRIX = re.compile(r'"?R\.Time \(min\)["\s,;]*', re.IGNORECASE)  # a chromatogram has "Intensity" beside it
_SCANS = re.compile(r"# of Time Axis Points\W+(\d+)", re.IGNORECASE)
_PER_NM = 100


def is_labsolutions(sheet: Sheet) -> bool:
    return any(map(_BEGINNING.match, sheet.lines[:20]))


def find_in_labsolutions(sheet: Sheet) -> list[RawSpectra]:
    """A series for each injection, and none if the export has only chromatograms and results."""
    lines = sheet.lines
    starts = [0, *(row for row, line in enumerate(lines) if _SECTION.match(line)), len(lines)]
    found, sample = [], ""
    for start, stop in pairwise(starts):
        top = lines[start:stop][:30]
        sample = stated_sample([line.replace('"', "").strip(" \t,;") for line in top]) or sample
        if any(map(_MATRIX.fullmatch, top)) and (raw := _read_section(sheet, start, stop)):
            found.append((sample, raw))
    return [replace(raw, name=sample or raw.name) if len(found) > 1 else raw for sample, raw in found]


def _read_section(sheet: Sheet, start: int, stop: int) -> RawSpectra | None:
    lines = sheet.lines[start:stop]
    # Blank lines stand in for those before, so that rows keep their numbers.
    raw = find_in_rows(Sheet(sheet.origin, sheet.name, [*[""] * start, *lines], delimiter_of(lines)))
    if raw is None:
        return None
    if (scans := _SCANS.search("\n".join(raw.preamble))) and int(scans[1]) != len(raw.values):
        raise InputError(
            f"{sheet.origin}, from row {start + 1}: {len(raw.values)} spectra where its heading says {scans[1]}. "
            'Export it again, or correct "# of Time Axis Points".'
        )
    if raw.axis.min() < LEAST_WAVELENGTH * _PER_NM:  # someone has converted it, and perhaps the values too
        return raw
    return replace(raw, axis=raw.axis / _PER_NM, heading=raw.heading or "uAU")
