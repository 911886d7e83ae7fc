"""`elucut run`"""

import os
import signal
from threading import Thread
from typing import IO, Annotated

from typer import Option

from config.settings import load_settings
from drivers.children import pipes_to_parent
from models.errors import InputError
from monitor.cli.options import DEFAULT_SETTINGS, SettingsFile
from monitor.service.logs import logging_to_stderr
from monitor.service.startup import serve


def command(
    config: SettingsFile = DEFAULT_SETTINGS,
    as_child: Annotated[bool, Option("--as-child", hidden=True, help="Stop when standard input ends.")] = False,
) -> None:
    """Run the service beside a column, until it is stopped or a rehearsal has played to its end."""
    if as_child:
        Thread(target=_stop_with_parent, args=pipes_to_parent(), name="parent", daemon=True).start()
    with logging_to_stderr():
        whole = serve(load_settings(config))
    if not whole:
        raise InputError("the disk did not take the last records. Free some space, and start again to save the events")


def _stop_with_parent(from_parent: IO[bytes], _: IO[bytes]) -> None:
    os.read(from_parent.fileno(), 1)  # past the buffer, whose lock would hold up our exit
    signal.raise_signal(signal.SIGTERM)
