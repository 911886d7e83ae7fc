"""From a file or a folder of the laboratory's to its tables of results."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from drivers.files.lab.reports import Peak, as_columns, read_report
from drivers.files.text.cells import Column, NotFoundError
from drivers.files.text.headers import Role, role
from drivers.files.text.opening import from_each, read_sheets
from drivers.files.text.plain_table import plain_columns
from drivers.files.text.sheet import Sheet

_SUFFIXES = {".txt", ".csv", ".tsv", ".asc", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


@dataclass(frozen=True)
class LabTable:
    origin: str
    name: str  # of its sheet, file or folder, which may be a batch's
    columns: Callable[[], list[Column]]  # put off, as a sheet may turn out to hold something else


def lab_tables(path: Path | Sheet) -> tuple[list[LabTable], list[str]]:
    """And why files were passed over. Reports of single injections make one table for each folder."""
    if isinstance(path, Sheet):
        return [LabTable(path.origin, path.name, partial(plain_columns, path))], []
    files, skipped = from_each(_files_in(path) if path.is_dir() else [path], partial(_read, is_alone=not path.is_dir()))
    tables: list[LabTable] = []
    reports: dict[Path, tuple[list[Peak], str]] = {}
    for file, read in files:
        if not any(peaks for _, peaks in read):
            tables += [LabTable(sheet.origin, sheet.name, partial(plain_columns, sheet)) for sheet, _ in read]
            continue
        samples = {_sample(peak) for _, peaks in read for peak in peaks}
        home = _injection(file).parent if file != path and len(samples) == 1 else file
        for sheet, peaks in read:
            within = sheet.origin.removeprefix(str(home)).lstrip("/\\, ")
            placed = [replace(peak, place=f"{within} {peak.place}".strip()) for peak in peaks]
            reports.setdefault(home, ([], sheet.decimal))[0].extend(placed)
    for home, (peaks, decimal) in reports.items():
        name = home.absolute().name if home.is_dir() else home.stem
        tables.append(LabTable(str(home), name, partial(as_columns, str(home), peaks, decimal)))
    return tables, skipped


def _read(file: Path, is_alone: bool) -> list[tuple[Sheet, list[Peak]]]:
    """Each sheet, and its peaks if it is a report. Among others, a report may be called after its sample."""
    sheets = [sheet.whole() for sheet in read_sheets(file)]
    return [(sheet, read_report(sheet, "" if is_alone else _injection(file).stem)) for sheet in sheets]


def _injection(file: Path) -> Path:
    return file.parent if _is_injection(file.parent) else file


def _sample(peak: Peak) -> tuple[str, ...]:
    return tuple(cell for header, cell in peak.cells.items() if role(header) is Role.SAMPLE)


def _is_injection(folder: Path) -> bool:
    """ChemStation keeps each in a folder, where the report lies among the method and the logs."""
    return folder.suffix.lower() == ".d"


def _files_in(folder: Path) -> list[Path]:
    def walk(here: Path) -> Iterator[Path]:
        for path in sorted(here.iterdir()):
            if _is_injection(here):
                yield from [path] * (path.name.lower() == "report.txt")
            elif path.name.startswith((".", "~")):
                continue
            elif path.is_dir():
                yield from walk(path) if path.suffix.lower() != ".m" else ()  # that is a method
            elif path.suffix.lower() in _SUFFIXES:
                yield path

    if files := list(walk(folder)):
        return files
    raise NotFoundError(f"{folder} holds no report. Export the results as text, CSV or Excel files.")
