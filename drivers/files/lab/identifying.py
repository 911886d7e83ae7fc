"""Which batch, sample and moment each row belongs to, from the columns that are not measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from drivers.files.lab.results import ResultColumn, holds_results
from drivers.files.lab.times import read_times
from drivers.files.text.cells import Column, filled_in, is_number
from drivers.files.text.headers import Role, minutes_per_unit, role
from models.names import id_key
from models.rows import Rows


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
    if named := _first(columns, Role.SAMPLE) or _first(columns, Role.PEAK):
        return named
    for column in columns[:1]:
        distinct = len(set(column.cells)) == len(column.cells)
        if distinct and not role(column.header) and not holds_results(column):
            return column
    return None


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
