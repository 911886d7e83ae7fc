"""`elucut simulate`: files for a newcomer to train on and replay."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from pydantic import ValidationError

from config.sources import Mishap, SimulatorSettings
from drivers.durable import save
from drivers.files import write_rows, write_spectra
from drivers.sources.simulator import simulate_batch, simulate_truth
from models.errors import InputError
from models.spectrum import SpectraTable
from monitor.cli.console import note

MOST_BATCHES = 200


def command(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write to.")],
    batches: Annotated[int, typer.Option(min=1, max=MOST_BATCHES, help="How many labelled batches.")] = 4,
    seed: Annotated[int, typer.Option(help="The number of the first batch.")] = 1,
    fault: Annotated[
        list[str] | None, typer.Option(help=f"KIND:FROM-TO in minutes, for online.csv. Kinds: {', '.join(Mishap)}.")
    ] = None,
    drift: Annotated[float, typer.Option(help="Fraction of the response lost; only HPLC can tell.")] = 0.0,
    drift_per_batch: Annotated[float, typer.Option(help="Further loss with each batch.")] = 0.0,
) -> None:
    """Write labelled batches (spectra.csv, hplc.csv) and one more to replay (online.csv, online_truth.csv)."""
    plant = simulated_plant(seed=seed, faults=fault or (), drift=drift, drift_per_batch=drift_per_batch)
    labelled = _joined([simulate_batch(seed + index, drift=plant.drift_in(index)) for index in range(batches)])
    online = simulate_batch(seed + batches, plant.interval_s, plant.faults, plant.drift_in(batches))
    texts = {
        "spectra.csv": _spectra_text(labelled),
        "hplc.csv": _references_text(labelled),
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
    note(f"Wrote {', '.join(texts)} to {output}")


def simulated_plant(**options: object) -> SimulatorSettings:
    try:
        return SimulatorSettings.model_validate(options)
    except ValidationError as error:
        first = error.errors()[0]
        option = str(first["loc"][0]).removesuffix("s").replace("_", "-")
        raise InputError(f"--{option} {first['input']}: {first['msg'].removeprefix('Value error, ')}") from None


def _joined(tables: Sequence[SpectraTable]) -> SpectraTable:
    def names(columns: Iterable[tuple[str, ...] | None]) -> tuple[str, ...]:
        return tuple(name for column in columns for name in column or ())

    return SpectraTable(
        tables[0].axis,
        np.concatenate([table.absorbance for table in tables]),
        names(table.batch for table in tables),
        names(table.sample for table in tables),
        np.concatenate([table.time_min for table in tables]),
        {name: np.concatenate([table.references[name] for table in tables]) for name in tables[0].references},
    )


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
