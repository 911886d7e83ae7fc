"""The batches of a calibration clustered by their mean spectra, to point out one that is unlike the rest."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import squareform

from models.explore.clustering import Dissimilarity, Linkage, Tree, dissimilarities, grow_tree
from models.explore.objects import Objects
from models.numerals import rounded
from models.spectrum import SpectraTable
from models.training.bands import boxes

BANDS = 64  # so that noise, which every batch has of its own, does not count as a difference
ODD_RATIO = 6.0  # times the usual 1 - |r| between batches
ODD_LEAST = 0.008  # 1 - |r|; among a few batches that are all alike, one is often farther off by chance
ODD_STRENGTH = 2.0  # times stronger or weaker than the usual batch


@dataclass(frozen=True, eq=False)
class BatchClusters:
    tree: Tree  # 1 - |r| between mean spectra, average linkage
    odd: str | None
    reason: str  # a clause that follows the odd batch's name


def cluster_batches(table: SpectraTable) -> BatchClusters | None:
    """Compare the batches' mean spectra. None unless there are three to compare."""
    if len(set(table.batch or ())) < 3:
        return None
    means = Objects((), ("",) * len(table.axis), table.absorbance, batch=table.batch).batch_means()
    values = means.values[:, np.isfinite(means.values).all(axis=0)]
    if values.shape[1] < 3 or not np.ptp(values, axis=1).all():
        return None
    bands = values @ boxes(values.shape[1], BANDS)
    tree = grow_tree(means.names, dissimilarities(means.names, bands, Dissimilarity.CORRELATION), Linkage.AVERAGE)

    # The distance to the nearer half of the others, so that one odd batch does not make the rest look far apart.
    apart = np.sort(squareform(tree.distances), axis=1)[:, len(bands) // 2]
    if apart.max() > max(ODD_RATIO * np.median(apart), ODD_LEAST):
        return BatchClusters(tree, means.names[apart.argmax()], "has spectra of another shape than the other batches")
    strengths = bands.std(axis=1) / np.median(bands.std(axis=1))
    odd = np.abs(np.log(strengths)).argmax()
    if not 1 / ODD_STRENGTH < strengths[odd] < ODD_STRENGTH:
        return BatchClusters(
            tree, means.names[odd], f"absorbs {rounded(strengths[odd], 2)} times as much as the usual batch"
        )
    return BatchClusters(tree, None, "")
