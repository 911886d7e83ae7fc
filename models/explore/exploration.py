"""From a user's table, gaps and all, to its components and clusters."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import compress

import numpy as np

from models.errors import InputError, listed
from models.explore.clustering import (
    Dissimilarity,
    Group,
    Linkage,
    Tree,
    dissimilarities,
    grow_tree,
)
from models.explore.objects import Objects
from models.explore.pca import Components, principal_components, standardised
from models.spectrum import Floats

MOST_OBJECTS = 10_000  # their dissimilarities take 400 MB
MOST_VALUES = 25_000_000
LARGEST_VALUE = 1e100  # so that sums of squares cannot overflow


@dataclass(frozen=True, eq=False)
class Exploration:
    objects: Objects
    dissimilarity: Dissimilarity
    linkage: Linkage
    standardise: bool
    components: Components | None  # a given matrix has none
    tree: Tree
    groups: list[Group]
    notes: list[str]


def explore(
    objects: Objects,
    dissimilarity: Dissimilarity | None = None,
    linkage: Linkage = Linkage.AVERAGE,
    standardise: bool = False,
    groups: int | None = None,
) -> Exploration:
    """Unless told otherwise, a matrix is taken as given, and the tree is cut at its widest gap."""
    if len(objects.names) > MOST_OBJECTS or objects.values.size > MOST_VALUES:
        raise InputError(
            f"{len(objects.names):,} objects by {len(objects.variables):,} variables is past the limit of "
            f"{MOST_OBJECTS:,} objects and {MOST_VALUES:,} values: compare batches, or take a part of the table"
        )
    values, notes = None, list[str]()
    matrix = objects.as_matrix()
    dissimilarity = dissimilarity or (Dissimilarity.GIVEN if matrix else Dissimilarity.EUCLIDEAN)
    if dissimilarity == Dissimilarity.GIVEN:
        if matrix is None:
            raise InputError("a dissimilarity matrix has a row and a column for each object, and 0 where they meet")
        if standardise:
            raise InputError("a matrix of dissimilarities cannot be standardised")
        objects, distances = matrix, _given_dissimilarities(matrix)
    else:
        objects, notes = _without_gaps(objects)
        if dissimilarity == Dissimilarity.CORRELATION and len(objects.variables) < 3:
            raise InputError("correlations need at least 3 values for each object: use the Euclidean distance")
        values = standardised(objects.values) if standardise else objects.values
        distances = dissimilarities(objects.names, values, dissimilarity)
    if linkage == Linkage.WARD and dissimilarity != Dissimilarity.EUCLIDEAN:
        notes.append("Ward's linkage treats the dissimilarities as Euclidean distances.")
    with ThreadPoolExecutor(1) as beside:  # the tree keeps only one core busy
        finding = None if values is None else beside.submit(principal_components, values)
        tree = grow_tree(objects.names, distances, linkage)
        cut = tree.cut(tree.suggested_groups() if groups is None else groups)
    components = finding.result() if finding else None
    return Exploration(objects, dissimilarity, linkage, standardise, components, tree, cut, notes)


def _without_gaps(objects: Objects) -> tuple[Objects, list[str]]:
    """Leave out objects that are mostly gaps, then the variables that still have one. Nothing is made up."""
    known = (objects.values > -LARGEST_VALUE) & (objects.values < LARGEST_VALUE)
    counts = known.sum(axis=1)
    rows = 2 * counts >= counts.max(initial=0)
    columns = known[rows].all(axis=0)
    notes = [
        f"Left out for {why}: {listed(list(compress(names, ~kept)))}."
        for why, names, kept in (("too few values", objects.names, rows), ("gaps", objects.variables, columns))
        if not kept.all()
    ]
    objects = objects.keep(rows.tolist(), columns.tolist())
    if len(objects.names) < 2 or not objects.variables:
        raise InputError(" ".join(["it takes two objects and a variable without gaps to compare.", *notes]))
    if (objects.values == objects.values[0]).all():
        raise InputError("all the objects have the same values, so there is nothing to compare")
    return objects, notes


def _given_dissimilarities(matrix: Objects) -> Floats:
    """Either half of the matrix will do, with the other empty or all zeros."""
    above_diagonal = ~np.tri(len(matrix.names), dtype=bool)
    upper, lower = matrix.values[above_diagonal], matrix.values.T[above_diagonal]
    distances: Floats = np.fmax(upper, lower)
    for wrong, problem in (
        (~((distances >= 0) & (distances < LARGEST_VALUE)) | (np.fmin(upper, lower) < 0), "is missing or negative"),
        ((np.abs(upper - lower) > 1e-6 * distances) & upper.any() & lower.any(), "differs between the two halves"),
    ):
        if wrong.any():
            first, second = (matrix.names[side[wrong.argmax()]] for side in np.triu_indices(len(matrix.names), 1))
            raise InputError(
                f"the dissimilarity of {first} and {second} {problem}: correct it or, if this is no matrix of "
                "dissimilarities, pass --dissimilarity euclidean"
            )
    return distances
