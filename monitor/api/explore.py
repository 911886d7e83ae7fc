"""The principal components and clusters of spectra or any table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TypeAlias

import numpy as np

from drivers.files import Source
from drivers.files.spectra.objects import read_objects
from models.errors import InputError, listed
from models.explore.clustering import Dissimilarity, Linkage
from models.explore.exploration import Exploration, explore
from models.explore.objects import Objects
from models.spectrum import Floats, Quantity

MOST_IN_MATRIX_FILE = 2000  # objects; the file is then about 50 MB
RESULTS = ("groups", "merges", "dissimilarities", "variance", "scores", "loadings")

ResultTable: TypeAlias = tuple[Sequence[str], Iterable[Sequence[object]]]


class ObjectKind(StrEnum):
    ROWS = "rows"
    COLUMNS = "columns"
    BATCHES = "batches"


@dataclass(frozen=True)
class Choice:
    """What is to be compared."""

    kind: ObjectKind = ObjectKind.ROWS
    ignore: Sequence[str] = ()
    axis_range: tuple[float, float] | None = None


def explore_file(
    source: Source,
    choice: Choice,
    quantity: Quantity | None = None,
    dissimilarity: Dissimilarity | None = None,
    linkage: Linkage = Linkage.AVERAGE,
    standardise: bool = False,
    groups: int | None = None,
) -> Exploration:
    whole, notes = read_objects(source, quantity)
    try:
        found = explore(_chosen(whole, choice), dissimilarity, linkage, standardise, groups)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return replace(found, notes=[*notes, *found.notes])


def _chosen(whole: Objects, choice: Choice) -> Objects:
    ignore = choice.ignore
    if unknown := set(ignore) - {*whole.names, *whole.variables, *(whole.batch or ())}:
        raise InputError(f"no row, batch or column is called {min(unknown)}. The columns are {listed(whole.variables)}")
    columns = np.isin(whole.variables, ignore, invert=True)
    if choice.axis_range:
        if whole.axis is None:
            raise InputError("--range needs spectra: leave out other columns with --ignore")
        low, high = choice.axis_range
        columns &= (low <= whole.axis) & (whole.axis <= high)
        if not columns.any():
            raise InputError(f"--range {low:g}:{high:g} is outside the axis, {whole.axis[0]:g} to {whole.axis[-1]:g}")
    rows = ~(np.isin(whole.names, ignore) | np.isin(whole.batch or whole.names, ignore))
    kept = whole.keep(rows.tolist(), columns.tolist())
    if choice.kind == ObjectKind.BATCHES:
        return kept.batch_means()
    return kept.transposed() if choice.kind == ObjectKind.COLUMNS else kept


def explored_line(found: Exploration) -> str:
    return f"{len(found.tree.names)} objects; {found.dissimilarity} dissimilarity, {found.linkage} linkage"


def result_tables(found: Exploration) -> dict[str, ResultTable]:
    tree, names, everyone = found.tree, found.tree.names, np.arange(len(found.tree.names))
    representatives = {group.representative for group in found.groups}
    labels = tree.labels(len(found.groups)).tolist()
    results: dict[str, ResultTable] = {
        "groups": (
            ("object", "group", "representative"),
            ((name, labels[row] + 1, row in representatives) for row, name in enumerate(names)),
        ),
        "merges": (("step", "joins", "with", "dissimilarity", "similarity", "objects"), tree.merge_rows()),
    }
    if len(names) <= MOST_IN_MATRIX_FILE:
        results["dissimilarities"] = _named("object", names, names, tree.between(everyone, everyone))
    if pca := found.components:
        variance = np.column_stack([pca.variances, 100 * pca.shares, 100 * pca.shares.cumsum()])
        results["variance"] = _named("component", pca.names, ("eigenvalue", "percent", "cumulative_percent"), variance)
        results["scores"] = _named("object", names, pca.names, pca.scores)
        results["loadings"] = _named("variable", found.objects.variables, pca.names, pca.loadings)
    return results


def _named(corner: str, rows: Sequence[str], columns: Sequence[str], values: Floats) -> ResultTable:
    return (corner, *columns), ((name, *line.tolist()) for name, line in zip(rows, values, strict=True))
