"""Files for a newcomer to train on and replay."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np

from config.sources import SimulatorSettings
from drivers.durable import save
from drivers.files import write_rows, write_spectra
from drivers.sources.simulator import simulate_batch, simulate_truth
from models.errors import InputError
from models.rows import stacked
from models.spectrum import SpectraTable


def write_simulated(
    output: Path, plant: SimulatorSettings, batches: int, interval_s: float = 300, results: int | None = None
) -> list[str]:
    """Gives the files' names. Without a number of `results` for each batch, every scan has one."""
    seed = plant.seed
    runs = [simulate_batch(seed + index, interval_s, drift=plant.drift_in(index)) for index in range(batches)]
    online = simulate_batch(seed + batches, plant.interval_s, plant.faults, plant.drift_in(batches))
    texts = {
        "spectra.csv": _spectra_text(stacked(runs)),
        "hplc.csv": _references_text(stacked([_sampled(run, results) if results else run for run in runs])),
        "online.csv": _spectra_text(online),
        "online_truth.csv": _references_text(
            replace(online, references=simulate_truth(seed + batches, plant.interval_s, plant.faults))
        ),
    }
    for name, text in texts.items():
        # A plant's own files are likely to bear these very names.
        if (output / name).exists() and (output / name).read_bytes() != text.encode():
            raise InputError(f"{output / name} is already there; remove it or choose another folder")
    for name, text in texts.items():
        save(output / name, text)
    return list(texts)


def _sampled(run: SpectraTable, count: int) -> SpectraTable:
    """Evenly from foot to foot of the peak."""
    product = run.references["salviol_b"]
    first, *_, last = np.flatnonzero(product > product.max() / 25)
    return run.take(np.unique(np.linspace(first, last, count).round().astype(np.intp)))


def _spectra_text(table: SpectraTable) -> str:
    stream = io.StringIO()
    write_spectra(replace(table, references={}), stream)
    return stream.getvalue()


def _references_text(table: SpectraTable) -> str:
    assert table.batch and table.sample and table.time_min is not None
    numbers = [values.round(4).tolist() for values in (table.time_min, *table.references.values())]
    stream = io.StringIO()
    write_rows(
        ["batch", "sample", "time_min", *table.references],
        zip(table.batch, table.sample, *numbers, strict=True),
        stream,
    )
    return stream.getvalue()
