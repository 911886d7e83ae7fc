"""`elucut simulate`: files for a newcomer to train on and replay."""

from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from config.sources import Mishap, SimulatorSettings
from models.errors import InputError
from monitor.api.simulate import write_simulated
from monitor.cli.console import note

MOST_BATCHES = 200


def command(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write to.")],
    batches: Annotated[int, typer.Option(min=1, max=MOST_BATCHES, help="How many labelled batches.")] = 4,
    seed: Annotated[int, typer.Option(help="The number of the first batch.")] = 1,
    interval: Annotated[float, typer.Option(min=20, max=600, help="Seconds between their scans.")] = 300,
    results: Annotated[int | None, typer.Option(min=1, help="Results a batch, if not one for every scan.")] = None,
    fault: Annotated[
        list[str] | None, typer.Option(help=f"KIND:FROM-TO in minutes, for online.csv. Kinds: {', '.join(Mishap)}.")
    ] = None,
    drift: Annotated[float, typer.Option(help="Fraction of the response lost; only HPLC can tell.")] = 0.0,
    drift_per_batch: Annotated[float, typer.Option(help="Further loss with each batch.")] = 0.0,
) -> None:
    """Write labelled batches (spectra.csv, hplc.csv) and one more to replay (online.csv, online_truth.csv)."""
    plant = simulated_plant(seed=seed, faults=fault or (), drift=drift, drift_per_batch=drift_per_batch)
    names = write_simulated(output, plant, batches, interval, results)
    note(f"Wrote {', '.join(names)} to {output}")


def simulated_plant(**options: object) -> SimulatorSettings:
    try:
        return SimulatorSettings.model_validate(options)
    except ValidationError as error:
        first = error.errors()[0]
        option = str(first["loc"][0]).removesuffix("s").replace("_", "-")
        raise InputError(f"--{option} {first['input']}: {first['msg'].removeprefix('Value error, ')}") from None
