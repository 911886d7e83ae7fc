"""The retraining alarm: how often healthy batches raise it, and how soon a lost response does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.harness import Row
from drivers.files import read_study
from drivers.sources.simulator import simulate_batch
from models.evaluation.drift import LIMIT, assess
from models.evaluation.pairs import Pair
from models.inference.model import Model
from models.inference.predict import read_table
from models.spectrum import SpectraTable, Study
from models.training.options import Options
from models.training.train import train
from monitor.lab.tables import one_table

PRODUCT = "salviol_b"
TRAINING_BATCHES = (2, 3, 3, 4, 6) * 4  # a model for each
SAMPLINGS = {"every sample": None, "3 samples a batch": 3, "1 sample a batch": 1}
LOSSES = (0.1, 0.2)


def run(data: Path | None) -> list[Row]:
    rows = list(_rows("simulator", [simulate_batch(seed) for seed in range(2000, 2120)]))
    if data:
        table = read_study([data / "column/spectra.csv"], data / "column/hplc.csv", [PRODUCT]).results
        rows += _rows("column", [table.take(found) for found in table.batch_rows().values()])
    return rows


def _rows(plant: str, batches: Sequence[SpectraTable]) -> Iterator[Row]:
    """Each model is trained on batches drawn at random, and then runs all the others."""
    random = np.random.default_rng(7)
    lives: dict[tuple[float, str], list[tuple[int, bool]]] = {}
    for count in TRAINING_BATCHES:
        shuffled = [batches[at] for at in random.permutation(len(batches))]
        model = train(
            Study(one_table((Path(plant), batch) for batch in shuffled[:count])), Options(compare_paper=False)
        ).model
        for loss in 0, *LOSSES:
            pairs = [_pairs(model, batch, loss) for batch in shuffled[count : count + 20 if loss else None]]
            for sampling, samples in SAMPLINGS.items():
                drawn = {str(at): _draw(found, samples, random) for at, found in enumerate(pairs)}
                alarms = [max(found.high, found.low) >= LIMIT for found in assess(model.targets[0], drawn).stretches]
                life = (alarms.index(True) + 1, True) if any(alarms) else (len(alarms), False)
                lives.setdefault((loss, sampling), []).append(life)
    for (loss, sampling), found in lives.items():
        if loss:
            delay = median(length if alarmed else np.inf for length, alarmed in found)
            yield Row(f"{plant}, {sampling}: median delay after losing {loss:.0%} (inf: over 20)", delay, "batches")
        else:
            work = f"{plant}, {sampling}: {len(found)} models, {sum(length for length, _ in found)} healthy batches"
            yield Row(work, sum(alarmed for _, alarmed in found), "false alarms")


def _pairs(model: Model, batch: SpectraTable, loss: float) -> list[Pair]:
    readings = read_table(model, replace(batch, absorbance=(1 - loss) * batch.absorbance))
    return [
        Pair("", time_min, measured, reading.product.value, reading.valid)
        for time_min, measured, reading in zip(batch.time_min, batch.references[PRODUCT], readings, strict=True)
    ]


def _draw(pairs: list[Pair], samples: int | None, random: np.random.Generator) -> list[Pair]:
    """An operator samples while the product is coming off."""
    top = max(pair.measured for pair in pairs)
    on_peak = [pair for pair in pairs if pair.measured > 0.05 * top]
    return [on_peak[at] for at in random.choice(len(on_peak), samples, replace=False)] if samples else pairs
