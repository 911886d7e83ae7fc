"""Which batch, sample and moment each row belongs to, from the columns that are not measurements."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from drivers.files.lab.peaks import is_bare_name
from drivers.files.lab.results import ResultColumn, holds_results
from drivers.files.lab.times import read_times
from drivers.files.text.cells import Column, filled_in, is_number
from drivers.files.text.headers import Role, minutes_per_unit, role
from models.names import id_key
from models.rows import Rows, Table


def identify(columns: Sequence[Column]) -> Rows:
    batches, samples = _first(columns, Role.BATCH), _sample_column(columns)
    batch = _one_spelling(filled_in(batches.cells)) if batches else None
    times = [column for column in columns if role(column.header) is Role.TIME]
    time_min, clock_s, notes = read_times(
        times, _first(columns, Role.DATE), batch, named=bool(_first(columns, Role.SAMPLE))
    )
    echo = {}
    for column in columns:
        if column is batches and batch:
            echo["batch"] = batch
        elif column is samples:
            echo["sample"] = tuple(column.cells)
        elif role(column.header) is Role.TIME:
            header = "time_min" if minutes_per_unit(column.header) == 1 else column.header
            echo[header] = tuple(
                cell.replace(",", ".") if "," in cell and is_number(cell) else cell for cell in column.cells
            )
        elif column.header and any(column.cells) and (role(column.header) or not holds_results(column)):
            echo.setdefault(column.header, tuple(column.cells))
    sample = echo.get("sample") if samples else None
    return Rows(batch=batch, sample=sample, time_min=time_min, clock_s=clock_s, identifiers=echo, notes=tuple(notes))


def _first(columns: Sequence[Column], wanted: Role) -> Column | None:
    found = [column for column in columns if role(column.header) is wanted and any(column.cells)]
    return min(found, key=lambda column: not column.header.lower().startswith(wanted), default=None)


def _sample_column(columns: Sequence[Column]) -> Column | None:
    """The column that says so, or else a first column of names that all differ."""
    if named := [column for column in columns if role(column.header) is Role.SAMPLE and any(column.cells)]:
        # Programs make up ids, and people type names. But one name for all the samples tells nothing.
        most = max(len(set(column.cells)) for column in named)
        return max(
            named,
            key=lambda column: (
                len(set(column.cells)) > 1 or most == 1,
                not re.search("file|文件", column.header, re.IGNORECASE),
                bool(re.search("name|名", column.header, re.IGNORECASE)),
                column.header.lower().startswith("sample"),
            ),
        )
    for column in columns:
        may_name_samples = is_bare_name(column.header) or len(set(column.cells)) == len(column.cells)
        if role(column.header) is Role.PEAK and any(column.cells) and may_name_samples:
            return column
    for column in columns[:1]:
        distinct = len(set(column.cells)) == len(column.cells)
        if distinct and not role(column.header) and not holds_results(column):
            return column
    return None


def other_names(rows: Rows) -> list[tuple[str, ...]]:
    """Every column that names the samples, such as a name and an id, with the one in use first."""
    columns = [cells for header, cells in rows.identifiers.items() if role(header) is Role.SAMPLE]
    return list(dict.fromkeys([rows.sample, *columns] if rows.sample else []))


def by_known_names(rows: Table, is_known: Callable[[str], bool]) -> Table:
    """Under the first column of names in which the other side knows a fair share."""
    if len(columns := other_names(rows)) < 2:
        return rows
    known = [sum(map(is_known, set(names) - {""})) for names in columns]
    return replace(rows, sample=next(one for one, count in zip(columns, known, strict=True) if 2 * count >= max(known)))


def _one_spelling(names: Sequence[str]) -> tuple[str, ...]:
    first: dict[str, str] = {}
    spelling = {name: first.setdefault(id_key(name), name) for name in dict.fromkeys(names)}
    return tuple(spelling[name] for name in names)


def with_results(rows: Rows, results: Mapping[str, ResultColumn]) -> Rows:
    return replace(
        rows,
        references={name: column.values for name, column in results.items()},
        units={name: column.unit for name, column in results.items() if column.unit},
    )
