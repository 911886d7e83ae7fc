"""What is known of a table's rows, whether they are scans or a laboratory's samples."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True, eq=False, kw_only=True)
class Rows:
    """In input order. What a file did not give is None, or "" or NaN for a single row."""

    PER_ROW: ClassVar[tuple[str, ...]] = (
        *("batch", "sample", "time_min", "clock_s"),
        *("duration_min", "instrument", "references", "identifiers"),
    )

    batch: tuple[str, ...] | None = None
    sample: tuple[str, ...] | None = None
    time_min: Floats | None = None
    clock_s: Floats | None = None  # POSIX seconds, or seconds since midnight where the file gave no date
    duration_min: Floats | None = None  # of a collected fraction, whose middle is the row's time
    instrument: tuple[str, ...] | None = None  # the spectrometer's serial number
    references: Mapping[str, Floats] = field(default_factory=dict)  # the laboratory's values, by target
    units: Mapping[str, str] = field(default_factory=dict)
    identifiers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # as typed, to be echoed
    notes: tuple[str, ...] = ()  # what the reader assumed or left out, for the user

    def __len__(self) -> int:
        return max(
            len(column) for column in (self.batch, self.sample, self.time_min, self.clock_s, ()) if column is not None
        )

    def fraction_min(self, row: int) -> float:
        """For how long the row's liquid was collected: zero for a moment."""
        return 0.0 if self.duration_min is None else float(np.nan_to_num(self.duration_min[row]))

    def span_min(self, row: int) -> tuple[float, float]:
        """From when to when, which for a moment is twice the same."""
        time_min, half_min = np.nan if self.time_min is None else float(self.time_min[row]), self.fraction_min(row) / 2
        return time_min - half_min, time_min + half_min

    def batch_rows(self) -> dict[str, NDArray[np.intp]]:
        """Each batch's row numbers, in order of first appearance. A table without batches is one batch, "1"."""
        rows: dict[str, list[int]] = {}
        for row, name in enumerate(self.batch or ("1",) * len(self)):
            rows.setdefault(name, []).append(row)
        return {name: np.array(found, dtype=np.intp) for name, found in rows.items()}

    def row_name(self, row: int) -> str:
        """What a chemist would call the row."""
        parts = [self.batch[row]] if self.batch else []
        if self.sample and self.sample[row]:
            parts.append(f"sample {self.sample[row]}")
        elif self.time_min is not None:
            from_min, to_min = self.span_min(row)
            parts.append(f"from {from_min:g} to {to_min:g} min" if from_min < to_min else f"at {to_min:g} min")
        else:
            parts.append(f"row {row + 1}")
        return " ".join(parts)

    def take(self, rows: NDArray[np.intp] | list[int]) -> Self:
        def taken(column: Any) -> Any:
            if isinstance(column, Mapping):
                return {name: taken(inner) for name, inner in column.items()}
            return column[rows] if isinstance(column, np.ndarray) else column and tuple(column[row] for row in rows)

        return replace(self, **{name: taken(getattr(self, name)) for name in self.PER_ROW})


Table = TypeVar("Table", bound=Rows)


def stacked(tables: Sequence[Table]) -> Table:
    """One below the other. Whatever is not of a row, such as the units, is the first table's."""
    sizes = [len(table) for table in tables]

    def joined(pieces: list[Any]) -> Any:
        given = next((piece for piece in pieces if piece is not None), None)
        if isinstance(given, Mapping):
            return {name: joined([piece.get(name) for piece in pieces]) for name in _keys(pieces)}
        sized = zip(pieces, sizes, strict=True)
        if isinstance(given, np.ndarray):
            return np.concatenate([np.full(size, np.nan) if piece is None else piece for piece, size in sized])
        return given and tuple(name for piece, size in sized for name in piece or ("",) * size)

    columns = {name: joined([getattr(table, name) for table in tables]) for name in tables[0].PER_ROW}
    return replace(tables[0], **columns, notes=tuple(dict.fromkeys(note for one in tables for note in one.notes)))


def _keys(mappings: Iterable[Mapping[str, object]]) -> list[str]:
    return list(dict.fromkeys(name for mapping in mappings for name in mapping))
