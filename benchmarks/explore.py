"""`elucut explore` as a whole process, beside a script that computes the same without the report."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import ELUCUT, Row, side_by_side
from drivers.files import write_spectra
from drivers.sources.simulator.batches import AXIS_NM, simulate_batch
from models.spectrum import SpectraTable

PEER = """
import sys
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances

table = pd.read_csv(sys.argv[1], index_col="sample")
pca = PCA(10, random_state=0)
scores = pca.fit_transform(table)
distances = pairwise_distances(table)
groups = fcluster(linkage(squareform(distances, checks=False), "average"), 4, "maxclust")
print(pca.explained_variance_ratio_)
for group in set(groups):
    members = groups == group
    print(group, table.index[members][distances[members][:, members].sum(axis=1).argmin()])
"""


def run(data: Path | None) -> list[Row]:
    spectra = np.vstack([simulate_batch(seed, interval_s=60).absorbance for seed in range(54)])
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        table, report = Path(folder, "spectra.csv"), Path(folder, "report.html")
        for count in 80, 800, 8000:
            with table.open("w") as file:
                write_spectra(SpectraTable(AXIS_NM, spectra[:count], sample=tuple(f"s{n}" for n in range(count))), file)
            ours = ELUCUT, "explore", table, "--groups", 4, "--report", report
            peers = {"pandas + scipy + scikit-learn": (sys.executable, "-c", PEER, table)}
            rows += side_by_side(f"explore with its report, {count} spectra", ours, peers, 5, "2 times faster")
    return rows
