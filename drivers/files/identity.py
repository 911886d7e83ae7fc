"""Which batch, sample and moment each row belongs to, from the columns that are not measurements."""

from collections.abc import Sequence
from dataclasses import dataclass

from drivers.files.cells import Column, filled_in, is_number
from drivers.files.headers import Role, minutes_per_unit, role
from drivers.files.results import holds_results
from drivers.files.times import read_times
from models.names import id_key
from models.spectrum import Floats


@dataclass(frozen=True, eq=False)
class Identity:
    """What a file does not give is None, or "" or NaN for a single row."""

    batch: tuple[str, ...] | None = None
    sample: tuple[str, ...] | None = None
    time_min: Floats | None = None
    clock_s: Floats | None = None


def identify(columns: Sequence[Column]) -> tuple[Identity, dict[str, tuple[str, ...]], list[str]]:
    """The rows' identity, the identifying columns as they should be echoed, and notes for the user."""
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
    return Identity(batch, echo.get("sample") if samples else None, time_min, clock_s), echo, notes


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
