"""`elucut check`"""

import typer

from config.settings import load_settings
from monitor.api.check import inspect
from monitor.cli.options import DEFAULT_SETTINGS, SettingsFile


def command(config: SettingsFile = DEFAULT_SETTINGS) -> None:
    """Try the settings, model, instrument, light level, links and state folder. Exits 1 if anything needs fixing."""
    sound = True
    for part, finding in inspect(load_settings(config)):
        remedy = f": {finding.remedy}" if finding.remedy else ""
        print(f"{'ok' if finding.ok else 'FIX':<5}{part:<10}{finding.what}{remedy}", flush=True)
        sound &= finding.ok
    raise typer.Exit(0 if sound else 1)
