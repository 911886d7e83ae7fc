"""`elucut watch`"""

from pathlib import Path
from typing import Annotated

import typer

from config.settings import load_file
from config.watch import WatchSettings
from models.errors import InputError
from models.language import speak
from monitor.service.logs import logging_to_stderr
from monitor.watch.courier import hire, send_test
from monitor.watch.loop import watch


def command(
    config: Annotated[Path, typer.Option("--config", "-c", help="The settings file.")] = Path("watch.toml"),
    test: Annotated[
        bool, typer.Option("--test", help="Only send a test to each recipient; exit 1 if one fails.")
    ] = False,
) -> None:
    """Follow every column on the broker: show them on one page, and send word of warnings, cuts and alarms."""
    settings = load_file(WatchSettings, config)
    speak(settings.language)
    couriers = hire(settings, config)
    if not test:
        with logging_to_stderr():
            watch(settings, couriers)
        return
    if not couriers:
        raise InputError(f"{config}: there is nobody to send to. Add a section such as [notify.shift], with url_file")
    failures = {name: send_test(courier, settings) for name, courier in couriers.items()}
    for name, failure in failures.items():
        print(f"{'FIX' if failure else 'ok':<5}{name}", *filter(None, [failure]), sep=": ")
    raise typer.Exit(1 if any(failures.values()) else 0)
