"""Options that several commands take."""

import getpass
import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from models.errors import InputError
from models.spectrum import Quantity

MODEL_HELP = 'A model file; or of the journal\'s models a digest, "current" or "previous".'
DEFAULT_SETTINGS = Path("elucut.toml")
SettingsFile = Annotated[Path, Option("--config", "-c", envvar="ELUCUT_CONFIG", help="The settings file.")]
ChosenBatches = Annotated[list[str] | None, Option("--batch", help="Only this batch of a journal; may be repeated.")]
LastBatches = Annotated[int | None, Option("--last", min=1, metavar="N", help="Only a journal's last N batches.")]
DAY_FORMATS = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y年%m月%d日"]  # the year first, which nobody misreads

Start = Annotated[float | None, Option(help="The level at which to start collecting.")]
Stop = Annotated[float | None, Option(help="The level at which to stop collecting.")]
CutFile = Annotated[Path | None, Option(help="Take [cut] from this file; --start and --stop override it.")]

SpectraQuantity = Annotated[Quantity | None, Option(help="What the spectra hold, where they do not say.")]
Tolerance = Annotated[float, Option(min=0, help="Minutes within which a result matches a scan.")]
TargetColumns = Annotated[
    list[str] | None, Option("--target", metavar="NAME=COLUMN", help="The laboratory's column or peak for a target.")
]
Instrument = Annotated[str | None, Option(help="The spectrometer's serial number, where the spectra do not give it.")]
Keep = Annotated[list[str] | None, Option(metavar="NAME", help="Use this sample or batch though it is suspect.")]
Drop = Annotated[list[str] | None, Option(metavar="NAME", help="Leave out the results of this sample or batch.")]


def login_name() -> str:
    return os.environ.get("SUDO_USER") or getpass.getuser()


def ask_password(name: str) -> str:
    """Never an argument, which other users of the machine could see."""
    password = getpass.getpass(f"Password for {name}: ") if sys.stdin.isatty() else _piped_password()
    if not password.strip():
        raise InputError(f"no password was given for {name}: type it when asked, or send it on stdin")
    return password


def _piped_password() -> str:
    """UTF-8 on every system, as a browser sends it. Anything else would make a password that nobody can type."""
    try:
        return sys.stdin.buffer.readline().decode("utf-8-sig").strip("\r\n")
    except UnicodeDecodeError:
        raise InputError("the password on stdin is not UTF-8 text: type it when asked instead") from None


def parse_range(text: str) -> tuple[float, float]:
    try:
        low, high = sorted(map(float, text.split(":")))
    except ValueError:
        raise InputError(f"--range is {text!r}: write it as LO:HI, such as 245:450") from None
    return low, high
