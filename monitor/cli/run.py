"""`elucut run`"""

from config.settings import load_settings
from models.errors import InputError
from monitor.cli.options import DEFAULT_SETTINGS, SettingsFile
from monitor.service.logs import logging_to_stderr
from monitor.service.startup import serve


def command(config: SettingsFile = DEFAULT_SETTINGS) -> None:
    """Run the service beside a column, until it is stopped or a rehearsal has played to its end."""
    with logging_to_stderr():
        whole = serve(load_settings(config))
    if not whole:
        raise InputError("the disk did not take the last records. Free some space, and start again to save the events")
