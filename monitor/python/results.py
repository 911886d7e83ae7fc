"""What the Python functions return. Each result is a table, and shows itself in a notebook."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from drivers.durable import save
from drivers.files.text.headers import Role, role
from models.evaluation.findings import Verdict
from models.inference.model import Model, dump_model
from models.reports.document import environment
from models.spectrum import Floats

if TYPE_CHECKING:
    import pandas

File: TypeAlias = str | os.PathLike[str]

ROWS_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    columns: Mapping[str, Collection[Any]]  # by header
    notes: Sequence[str] = ()  # what was assumed or left out

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, header: str) -> NDArray[Any]:
        cells = self.columns[header]
        if isinstance(cells, np.ndarray):
            return cells
        if role(header) is Role.TIME:  # it is kept as it was typed, but a chart needs numbers
            with suppress(ValueError):
                return np.array([cell or np.nan for cell in cells], dtype=float)
        return np.array([np.nan if cell is None else cell for cell in cells])

    def to_frame(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame({header: self[header] for header in self.columns})

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} rows of {', '.join(self.columns)}>"

    def _repr_html_(self) -> str:
        rows = islice(zip(*self.columns.values(), strict=True), ROWS_SHOWN)
        return environment().get_template("notebook_table.html").render(table=self, rows=list(rows))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Spectra(Table):
    """The columns hold what is known of each spectrum, such as its batch, time and laboratory results."""

    axis: Floats
    absorbance: Floats  # in AU, with a spectrum in each row

    def __len__(self) -> int:
        return len(self.absorbance)

    def to_frame(self) -> "pandas.DataFrame":
        """As `elucut convert` writes it, with a column for each wavelength."""
        import pandas

        return pandas.concat([super().to_frame(), pandas.DataFrame(self.absorbance, columns=self.axis)], axis=1)

    def __repr__(self) -> str:
        extent = f"{len(self)} spectra of {len(self.axis)} points from {self.axis[0]:g} to {self.axis[-1]:g}"
        return f"<{', with '.join(filter(None, [extent, ', '.join(self.columns)]))}>"


class Predictions(Table):
    """A row for each spectrum, as `elucut predict` writes them."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Reported(Table):
    summary: str
    report: Callable[[], str]  # makes the HTML page, which takes a while

    def save_report(self, path: File) -> None:
        save(Path(path), self.report())

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        # Without a base of its own, the report's links to its sections would load the notebook into the frame.
        page = self.report().replace("<head>", '<head><base href="about:srcdoc">', 1)
        return environment().get_template("notebook_report.html").render(page=page, notes=self.notes)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NewModel(Reported):
    """A row for each laboratory result, beside what a model that had not seen it predicts."""

    model: Model
    verdict: Verdict

    def save(self, path: File) -> None:
        """Write the model file that the service and the commands load."""
        save(Path(path), dump_model(self.model))


class Training(NewModel):
    pass


class Adaptation(NewModel):
    pass


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Replay(Reported):
    """A row for each batch."""

    verdict: Verdict
    batches: Sequence[Mapping[str, Any]]  # with every event, as `elucut replay --json` writes them


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Exploration(Reported):
    """A row for each object, with its group."""

    table: Callable[[str], Table]  # any that `elucut explore --csv` writes, such as "scores"
