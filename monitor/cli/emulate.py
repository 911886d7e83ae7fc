"""`elucut emulate`: an instrument to rehearse an installation on."""

import json
import re
import signal
import sys
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Annotated, Literal

import typer

from config.sources import Mishap
from drivers.emulator import Cell, Emulator, Glitch
from models.errors import InputError
from monitor.cli.console import note
from monitor.cli.simulate import simulated_plant

WORDS = f"""Type a word and press Enter:
  dark, blank, standard   block the light, or fill the cell with solvent or the check standard
  elute                   start the next batch
  unplug, plug, power-cycle, {", ".join(Glitch)}
  status, quit"""


def command(
    link: Annotated[Path, typer.Argument(help="The path to create, and to give as `port`.")],
    protocol: Annotated[Literal["ocean-obp", "ocean-rs232"], typer.Option()] = "ocean-obp",
    speed: Annotated[float, typer.Option(help="Times real time. Past 10, the cut takes the peak for a jump.")] = 10.0,
    seed: Annotated[int, typer.Option(help="The number of the first batch.")] = 101,
    fault: Annotated[
        list[str] | None, typer.Option(help=f"KIND:FROM-TO in minutes of each batch. Kinds: {', '.join(Mishap)}.")
    ] = None,
    serial: Annotated[str, typer.Option(help="Play another unit: up to six letters or digits.")] = "",
    shift_nm: Annotated[float, typer.Option(help="How far too high its wavelengths read.")] = 0.0,
) -> None:
    """Play a spectrometer whose cell you fill by typing. The settings that reach it go to stdout. It needs Linux."""
    if not re.fullmatch("[A-Za-z0-9]{0,6}", serial):
        raise InputError(f"--serial is {serial!r}: give up to six letters or digits")
    plant = simulated_plant(seed=seed, speed=speed, faults=fault or ())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), Emulator(protocol, link, plant, serial) as emulator:
        emulator.bench.shift_nm = shift_nm
        port = json.dumps(str(link.absolute()), ensure_ascii=False)
        print(f'[source]\ndriver = "{protocol}"\nport = {port}\ninterval_s = 1', flush=True)
        note(WORDS)
        for line in sys.stdin:
            if (word := line.strip().lower()) == "quit":
                return
            note(_obey(emulator, word))
        Event().wait()  # with no keyboard it is still an instrument


def _obey(emulator: Emulator, word: str) -> str:
    bench = emulator.bench
    cable = {"unplug": emulator.unplug, "plug": emulator.plug, "power-cycle": emulator.power_cycle}
    if word in cable:
        cable[word]()
        return f"{word}: done"
    if word in list(Glitch):
        emulator.glitches.append(Glitch(word))
        return f"{word}: befalls the next spectrum"
    if word in list(Cell):
        bench.fill(Cell(word))
    elif word != "status":
        return WORDS
    if elution := bench.elution:
        return f"{elution.name}, minute {bench.time_min:.0f} of {elution.duration_min:.0f}: {bench.salviol_b:.2f} g/L"
    return f"cell: {bench.cell}"
