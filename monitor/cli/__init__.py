"""The command line. Each command is the `command` of the module that bears its name."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from models.errors import InputError

COMMANDS = {
    "demo": "Run one simulated batch from end to end.",
    "simulate": "Write simulated batches to try things on.",
    "train": "Build and validate a model from labelled batches.",
    "adapt": "Carry a model over to another spectrometer.",
    "predict": "Apply a model to spectra.",
    "replay": "Show where a model would have cut recorded batches.",
    "compare": "Replay past batches through two models.",
    "explore": "PCA and clustering of spectra or any table.",
    "convert": "Turn instrument exports into a spectra table.",
    "check": "Try an installation and say what to fix.",
    "emulate": "Play a spectrometer on a pseudo-terminal.",
    "run": "Run the service beside a column.",
    "ctl": "Send a command to the running service.",
    "watch": "Show every column on one page, and send word of cuts and alarms.",
    "batch": "List, report, export and verify batches; import HPLC results.",
    "user": "Add, remove and list the named users.",
    "audit": "List who did what, and every change of settings, models and users.",
}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"elucut {version('elucut')}")
        raise typer.Exit


def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    """Typer takes the options that come before any command from this signature."""


def build_app(wanted: str | None) -> typer.Typer:
    """Import only the command that was asked for: the others would cost it seconds and tens of megabytes."""
    app = typer.Typer(
        help="Decide from UV spectra when to start and stop collecting from a resin column.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.callback()(_options)
    for name, summary in COMMANDS.items():
        command = import_module(f"monitor.cli.{name}").command if name == wanted else lambda: None
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, help=summary)
        else:
            app.command(name, short_help=summary)(command)
    return app


def _write_utf_8() -> None:
    """Into a file or a pipe, Windows would write its own code page, which cannot hold every name."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors, newline="\n")


def main() -> None:
    _write_utf_8()
    # Our matrices are small: BLAS threads slow them down, and make the last digits depend on the machine.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make hundreds of thousands of objects and next to no garbage: spare the collector the search.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        build_app(next((word for word in sys.argv[1:] if not word.startswith("-")), None))(prog_name="elucut")
    except UnicodeEncodeError as error:
        print(f"elucut: a name in {error.object!r:.100} is not {error.encoding} text: rename it", file=sys.stderr)
        sys.exit(2)
    except (InputError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and named else error
        print(*getattr(error, "__notes__", ()), f"elucut: {message}", sep="\n", file=sys.stderr)
        sys.exit(2)
