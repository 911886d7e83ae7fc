"""Hierarchical clusters, after Massart and others, "Classifying chromatographic systems by clustering"."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from models.errors import InputError
from models.explore.linkage import Linkage as Linkage
from models.explore.linkage import link
from models.spectrum import Floats

MOST_SUGGESTED_GROUPS = 8
DIRECT_WORK = 1e7  # subtractions; past this, distances come from matrix products, which are many times faster
BLOCK_ROWS = 128
THREADS = 4  # whole blocks are shared out, so the digits do not depend on the number of cores


class Dissimilarity(StrEnum):
    EUCLIDEAN = "euclidean"
    CORRELATION = "correlation"  # 1 - |r|
    GIVEN = "given"


@dataclass(frozen=True)
class Group:
    members: tuple[int, ...]
    representative: int  # the member least dissimilar to the others


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes are numbered as in scipy: first the objects, then one for each merge."""

    names: tuple[str, ...]
    distances: Floats  # the upper triangle, row by row
    merges: Floats  # a row each: node, node, height, number of objects

    @property
    def heights(self) -> Floats:
        return self.merges[:, 2]

    @cached_property
    def pairs(self) -> list[list[int]]:
        return list(self.merges[:, :2].astype(int).tolist())

    def similarity(self, heights: Floats) -> Floats:
        """100 (1 - d / dmax), where dmax is the greatest dissimilarity between two objects or two clusters.

        Only Ward's linkage puts clusters further apart than any two objects are.
        """
        return 100 * (1 - heights / (float(max(self.distances.max(), self.heights.max())) or 1))

    def leaves(self) -> NDArray[np.intp]:
        """The objects in the dendrogram's order."""
        count, order = len(self.names), []
        waiting = [2 * count - 2]
        while waiting:
            if (node := waiting.pop()) < count:
                order.append(node)
            else:
                waiting += reversed(self.pairs[node - count])
        return np.array(order, dtype=np.intp)

    def between(self, some: NDArray[np.intp], others: NDArray[np.intp]) -> Floats:
        """A block of the dissimilarity matrix."""
        low, high = np.minimum.outer(some, others), np.maximum.outer(some, others)
        places = low * (2 * len(self.names) - low - 3) // 2 + high - 1
        return np.where(low == high, 0, self.distances[places])

    def suggested_groups(self) -> int:
        """As many as the widest gap between the highest merges leaves."""
        gaps = -np.diff(self.heights[::-1][:MOST_SUGGESTED_GROUPS])
        return int(gaps.argmax()) + 2 if len(gaps) else 2

    def labels(self, groups: int) -> NDArray[np.intp]:
        """Each object's group, from 0 in order of appearance. Unlike a cut by height, ties cannot lose a group."""
        count = len(self.names)
        if not 1 <= groups <= count:
            raise InputError(f"{count} objects cannot be cut into {groups} groups: ask for 1 to {count}")
        tops = list(range(2 * count - groups))
        for node in reversed(range(count, len(tops))):
            left, right = self.pairs[node - count]
            tops[left] = tops[right] = tops[node]
        found = tops[:count]
        numbers = {cluster: number for number, cluster in enumerate(dict.fromkeys(found))}
        return np.array([numbers[cluster] for cluster in found], dtype=np.intp)

    def cut(self, groups: int) -> list[Group]:
        labels = self.labels(groups)
        totals, start = np.zeros(len(labels)), 0
        for row, label in enumerate(labels):
            later = labels[row + 1 :]
            within = self.distances[start : start + len(later)] * (later == label)
            totals[row] += within.sum()
            totals[row + 1 :] += within
            start += len(later)
        members = (np.flatnonzero(labels == label) for label in range(groups))
        return [Group(tuple(rows.tolist()), int(rows[totals[rows].argmin()])) for rows in members]

    def merge_rows(self) -> list[tuple[int, str, str, float, float, int]]:
        """Step, the two things joined, dissimilarity, similarity and the number of objects."""
        nodes = [*self.names, *(f"step {step}" for step in range(1, len(self.names)))]
        rows = zip(self.pairs, self.merges.tolist(), self.similarity(self.heights).tolist(), strict=True)
        return [
            (step, nodes[first], nodes[second], height, similarity, int(size))
            for step, ((first, second), (*_, height, size), similarity) in enumerate(rows, start=1)
        ]


def dissimilarities(names: Sequence[str], values: Floats, kind: Dissimilarity) -> Floats:
    """Between each two rows: the upper triangle of the matrix."""
    if kind == Dissimilarity.EUCLIDEAN:
        return _distances(values - values.mean(axis=0))
    if len(flat := np.flatnonzero(np.ptp(values, axis=1) == 0)):
        raise InputError(f"{names[flat[0]]} has the same value throughout, so it has no correlation: leave it out")
    rows = values - values.mean(axis=1, keepdims=True)
    unlike = _distances(rows / np.linalg.norm(rows, axis=1, keepdims=True)) ** 2 / 2  # which is 1 - r
    return np.minimum(unlike, 2 - unlike).clip(0)


def _distances(rows: Floats) -> Floats:
    if len(rows) * rows.size / 2 < DIRECT_WORK:
        return np.concatenate([np.linalg.norm(rows[later:] - row, axis=1) for later, row in enumerate(rows, start=1)])
    count, squares = len(rows), np.vecdot(rows, rows)
    triangle = np.empty(count * (count - 1) // 2)

    def fill(first: int) -> None:
        block = (-2 * rows[first : first + BLOCK_ROWS]) @ rows[first:].T
        block += squares[first:]
        block += squares[first : first + BLOCK_ROWS, None]
        block[block < 1e-13 * squares[first:]] = 0  # copies are 0 apart, not a rounding error apart
        later = [line[row + 1 :] for row, line in enumerate(block)]
        start = first * (2 * count - first - 1) // 2
        stretch = triangle[start : start + sum(map(len, later))]
        np.sqrt(np.concatenate(later, out=stretch), out=stretch)

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(fill, range(0, count, BLOCK_ROWS)))
    return triangle


def grow_tree(names: Sequence[str], distances: Floats, linkage: Linkage) -> Tree:
    return Tree(tuple(names), distances, link(distances, len(names), linkage))
