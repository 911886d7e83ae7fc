"""The merges of a hierarchical clustering, after Müllner, "Modern hierarchical, agglomerative clustering algorithms".

They are scipy's, ties and all, and the tests hold them to that. But scipy takes longer to import than a thousand
objects take to explore, and for ten thousand it copies every dissimilarity and lets no other thread work meanwhile.
"""

from collections.abc import Iterator
from enum import StrEnum
from typing import TypeAlias

import numpy as np

from models.spectrum import Floats

Merge: TypeAlias = tuple[int, int, float]
"""An object of either cluster, and the dissimilarity between the two clusters."""


class Linkage(StrEnum):
    SINGLE = "single"
    AVERAGE = "average"
    COMPLETE = "complete"
    WARD = "ward"


class _Clusters:
    """The dissimilarities between the clusters so far, each of which goes by one of its objects.

    A cluster gets a row of its own only once it is looked at, and few have one at a time. So a merge has only those
    rows to bring up to date, where a whole column of the matrix would miss the processor's cache at every entry.
    """

    def __init__(self, triangle: Floats, count: int) -> None:
        objects = np.arange(count)
        self._triangle, self._starts = triangle, objects * (2 * count - objects - 3) // 2 - 1
        self._rows = np.empty((count, count))  # room that is never written to costs nothing
        self._owners = np.empty(count, dtype=np.intp)
        self._places: dict[int, int] = {}
        self._sizes = np.ones(count)
        self.gone = np.zeros(count)  # infinite for an object that no longer names a cluster

    def as_given(self, one: int) -> Floats:
        """From an object to every object. Itself, and those that are gone, are infinitely far."""
        earlier = self._triangle[self._starts[:one] + one]
        later = self._triangle[self._starts[one] + one + 1 : self._starts[one] + len(self.gone)]
        return np.concatenate([earlier, [np.inf], later]) + self.gone

    def row(self, one: int) -> Floats:
        """Likewise from a cluster to every cluster."""
        if one not in self._places:
            place = self._places[one] = len(self._places)
            self._rows[place], self._owners[place] = self.as_given(one), one
            self._rows[place, self._owners[:place]] = self._rows[:place, one]
        row: Floats = self._rows[self._places[one]]
        return row

    def merge(self, one: int, into: int, linkage: Linkage) -> None:
        joined = self.row(into)
        joined[:] = self._from_both(one, into, linkage)
        self._sizes[into] += self._sizes[one]
        self.gone[one] = np.inf
        rows, owners = self._rows[: len(self._places)], self._owners[: len(self._places)]
        rows[:, into], rows[:, one] = joined[owners], np.inf
        freed = self._places[int(owners[-1])] = self._places[one]
        rows[freed], owners[freed] = rows[-1], owners[-1]
        del self._places[one]

    def _from_both(self, one: int, other: int, linkage: Linkage) -> Floats:
        """Lance and Williams's formulas."""
        first, second, sizes = self.row(one), self.row(other), self._sizes
        if linkage == Linkage.COMPLETE:
            return np.maximum(first, second)
        if linkage == Linkage.AVERAGE:
            return np.asarray((sizes[one] * first + sizes[other] * second) / (sizes[one] + sizes[other]))
        share, between = 1 / (sizes[one] + sizes[other] + sizes), first[other]
        squares = (sizes + sizes[one]) * share * first * first + (sizes + sizes[other]) * share * second * second
        return np.asarray(np.sqrt(squares - sizes * share * between * between))


def link(triangle: Floats, count: int, linkage: Linkage) -> Floats:
    """A row for each merge, lowest first: node, node, height, number of objects."""
    clusters = _Clusters(triangle, count)
    found = _spanning_tree(clusters) if linkage == Linkage.SINGLE else _neighbour_chain(clusters, linkage)
    parents, sizes, merges = list(range(2 * count - 1)), [1] * count, []

    def top(node: int) -> int:
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    for one, other, height in sorted(found, key=lambda merge: merge[2]):
        left, right = sorted((top(one), top(other)))
        parents[left] = parents[right] = len(sizes)
        sizes.append(sizes[left] + sizes[right])
        merges.append((left, right, height, sizes[-1]))
    return np.array(merges, dtype=np.float64)


def _neighbour_chain(clusters: _Clusters, linkage: Linkage) -> Iterator[Merge]:
    """Go from neighbour to nearest neighbour until two clusters are each other's, and merge those."""
    chain: list[int] = []
    for _ in range(len(clusters.gone) - 1):
        chain = chain or [int(clusters.gone.argmin())]
        while True:
            row = clusters.row(chain[-1])
            nearest = int(row.argmin())
            if len(chain) > 1 and row[chain[-2]] <= row[nearest]:
                break
            chain.append(nearest)
        height = float(row[chain[-2]])
        one, into = sorted((chain.pop(), chain.pop()))
        clusters.merge(one, into, linkage)
        yield one, into, height


def _spanning_tree(clusters: _Clusters) -> Iterator[Merge]:
    """Grow one tree by whichever object is nearest to it. Its edges are the single linkage's merges."""
    newest, reach = 0, np.full(len(clusters.gone), np.inf)
    for _ in range(len(reach) - 1):
        clusters.gone[newest] = reach[newest] = np.inf
        reach = np.minimum(reach, clusters.as_given(newest))
        nearest = int(reach.argmin())
        yield newest, nearest, float(reach[nearest])
        newest = nearest
