"""A table of objects by variables, and the part of it that is to be compared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, groupby

import numpy as np

from models.errors import InputError
from models.spectrum import Floats


@dataclass(frozen=True, eq=False)
class Objects:
    names: tuple[str, ...]
    variables: tuple[str, ...]
    values: Floats  # a row for each object; a gap is anything that is not finite
    axis: Floats | None = None  # where the variables are wavelengths
    batch: tuple[str, ...] | None = None
    left_out: tuple[str, ...] = ()  # the names of objects and variables that the table had besides these
    object_axis: Floats | None = None  # where the objects are wavelengths

    def axis_range(self) -> tuple[float, float] | None:
        axis = self.object_axis if self.axis is None else self.axis
        return None if axis is None else (float(axis.min()), float(axis.max()))

    def transposed(self) -> "Objects":
        return Objects(self.variables, self.names, self.values.T, left_out=self.left_out, object_axis=self.axis)

    def batch_means(self) -> "Objects":
        if not self.batch:
            raise InputError("the table names no batches: add a column called batch, or compare its rows")
        names, batch = tuple(dict.fromkeys(self.batch)), np.array(self.batch)
        sums, counts = np.zeros((2, len(names), len(self.variables)))
        for number, name in enumerate(names):
            rows = self.values[batch == name]
            known = np.isfinite(rows)
            sums[number], counts[number] = rows.sum(axis=0, where=known), known.sum(axis=0)
        return replace(self, names=names, values=sums / np.where(counts, counts, np.nan), batch=None)

    def keep(self, rows: Sequence[bool], columns: Sequence[bool]) -> "Objects":
        if all(rows) and all(columns):
            return self
        return Objects(
            tuple(compress(self.names, rows)),
            tuple(compress(self.variables, columns)),
            self.values[np.ix_(rows, columns)],
            None if self.axis is None else self.axis[list(columns)],
            self.batch and tuple(compress(self.batch, rows)),
            (
                *self.left_out,
                *_dropped(self.names, rows, self.object_axis is not None),
                *_dropped(self.variables, columns, self.axis is not None),
            ),
            None if self.object_axis is None else self.object_axis[list(rows)],
        )

    def as_matrix(self) -> "Objects | None":
        """Square, with zeros on the diagonal, if the table is all or half of a dissimilarity matrix.

        Rows meet columns by name where they share names, and otherwise by position.
        """
        rows, columns = set(self.names), set(self.variables)
        by_name = len(rows & columns) >= max(len(self.names) - 1, len(self.variables) - 1, 1)
        if not by_name and len(self.names) != len(self.variables):
            return None
        side = self.names if by_name else self.variables
        names = tuple(dict.fromkeys([*(name for name in self.variables if name not in side), *side]))
        if len(names) < 2 or len(set(side)) < len(side) or len(columns) < len(self.variables):
            return None
        place = {name: number for number, name in enumerate(names)}
        square = np.full((len(names), len(names)), np.nan)
        square[np.ix_([place[name] for name in side], [place[name] for name in self.variables])] = self.values
        if np.nan_to_num(square.diagonal()).any():
            return None
        np.fill_diagonal(square, 0)
        return Objects(names, names, square, left_out=self.left_out)


def _dropped(names: Sequence[str], kept: Sequence[bool], are_wavelengths: bool) -> Iterator[str]:
    """Neighbouring wavelengths are given as a range."""
    for is_kept, group in groupby(zip(names, kept, strict=True), key=lambda pair: pair[1]):
        run = [] if is_kept else [name for name, _ in group]
        yield from [f"{run[0]} to {run[-1]}"] if are_wavelengths and len(run) > 2 else run
