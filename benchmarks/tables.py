"""`predict` on tables and `convert` on folders of exports, as whole processes, beside pandas scripts."""

import pickle
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA

from benchmarks.harness import ELUCUT, Row, process

# The same job as `predict`: a value for each row, and whether the whole spectrum is one the model knows.
PEER = """
import pickle, sys
import pandas as pd
from scipy.signal import savgol_filter
with open(sys.argv[1], "rb") as file:
    window, pls, pca, limit = pickle.load(file)
table = pd.read_csv(sys.argv[2], sep=sys.argv[3], decimal=sys.argv[4])
spectra = table.iloc[:, 3:].to_numpy()
result = table.iloc[:, :3].copy()
result["salviol_b"] = pls.predict(savgol_filter(spectra[:, window], 11, 2))
result["valid"] = ((spectra - pca.inverse_transform(pca.transform(spectra))) ** 2).sum(axis=1) < limit
result.to_csv(sys.stdout, index=False)
"""
FOLDER_PEER = """
import sys
from pathlib import Path
import pandas as pd
exports = {path.stem: pd.read_csv(path, skiprows=1, index_col=0).iloc[:, 0] for path in Path(sys.argv[1]).iterdir()}
pd.DataFrame(exports).T.to_csv(sys.stdout, index_label="sample")
"""


def run(data: Path | None) -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = data / "column" if data else folder
        if not data:
            subprocess.run([ELUCUT, "simulate", "-o", folder], check=True, capture_output=True)
        prefix = "three_batches_" if data else ""
        spectra, labels = source / f"{prefix}spectra.csv", source / f"{prefix}hplc.csv"
        model, peer_model, table = folder / "model.json", folder / "peer.pickle", folder / "table.csv"
        subprocess.run([ELUCUT, "train", spectra, "--labels", labels, "-o", model], check=True, capture_output=True)
        _train_peer(spectra, labels, peer_model)
        for size_mb, delimiter, decimal in ((1, ",", "."), (10, ",", "."), (100, ",", "."), (100, ";", ",")):
            table.write_text(_repeated(spectra, size_mb).replace(",", delimiter).replace(".", decimal))
            ours_s, ours_mb = process(ELUCUT, "predict", model, table)
            peer_s, peer_mb = process(sys.executable, "-c", PEER, peer_model, table, delimiter, decimal)
            work = f"predict, {size_mb} MB table" + ", decimal commas" * (decimal == ",")
            rows.append(Row(work, ours_s, "s", peer_s, "pandas + scikit-learn", "3x" if size_mb == 100 else "2x"))
            rows.append(Row(f"{work}: memory", ours_mb, "MB", peer_mb, "pandas + scikit-learn", "less"))
        for count, deviations in ((30, False), (300, False), (3000, False), (3000, True)):
            exports = _exports(spectra, count, folder / f"exports{count}{deviations}", deviations)
            ours_s, peer_s = (
                process(ELUCUT, "convert", exports)[0],
                process(sys.executable, "-c", FOLDER_PEER, exports)[0],
            )
            work = f"convert, a folder of {count:,} exports" + " in three columns" * deviations
            rows.append(Row(work, ours_s, "s", peer_s, "pandas", "2x"))
    return rows


def _exports(spectra: Path, count: int, folder: Path, deviations: bool) -> Path:
    """A file for each sample, with a title and a heading over its two or three columns."""
    header, *rows = (line.split(",")[3:] for line in spectra.read_text().splitlines())
    heading, cell = (',"Std.Dev."', ",0.001") if deviations else ("", "")
    folder.mkdir()
    for number, row in enumerate(islice(cycle(rows), count)):
        points = "".join(f"{nm},{value}{cell}\r\n" for nm, value in zip(header, row, strict=True))
        (folder / f"S{number}.csv").write_text(f'"S{number}"\r\n"Wavelength nm.","Abs."{heading}\r\n{points}')
    return folder


def _repeated(spectra: Path, size_mb: int) -> str:
    header, body = spectra.read_text().split("\n", 1)
    repeated = body * (size_mb * 10**6 // len(body) + 1)
    return f"{header}\n{repeated[: repeated.rindex(chr(10), 0, size_mb * 10**6) + 1]}"


def _train_peer(spectra: Path, labels: Path, model: Path) -> None:
    table = pd.read_csv(spectra)
    results = table[["batch", "sample"]].merge(pd.read_csv(labels), how="left")["salviol_b"]
    absorbance = table.iloc[:, 3:].to_numpy()
    window = slice(*np.searchsorted(table.columns[3:].astype(float), [260, 380]))
    pls = PLSRegression(5, scale=False).fit(savgol_filter(absorbance[:, window], 11, 2), results)
    pca = PCA(5).fit(absorbance)
    residual = ((absorbance - pca.inverse_transform(pca.transform(absorbance))) ** 2).sum(axis=1)
    model.write_bytes(pickle.dumps((window, pls, pca, 3 * residual.max())))
