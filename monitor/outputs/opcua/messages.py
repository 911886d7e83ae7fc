"""What the service and its server say to each other, over the server's standard input and output."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from models.signals import Signal

Values: TypeAlias = Mapping[str, float | str]


@dataclass(frozen=True)
class Setup:
    """The first message to the server. A pipe keeps the password from the eyes that a command line is open to."""

    column: str
    host: str
    port: int
    state_dir: Path
    cert_file: Path | None
    key_file: Path | None
    takes_signals: bool
    username: str | None
    password: str | None = field(repr=False)


@dataclass(frozen=True)
class Outlook:
    """Every later one: what to say, until when, and what to say after that if nothing more comes."""

    values: Values
    expires_s: float  # on time.monotonic(), which processes share, so time spent in the pipe counts
    stalled: Values


@dataclass(frozen=True)
class Listening:
    """The server has its certificate and its port. Its nodes take a while longer."""


@dataclass(frozen=True)
class Serving:
    """Repeated for as long as the server's own loop turns."""


@dataclass(frozen=True)
class Written:
    signals: Mapping[Signal, object]


@dataclass(frozen=True)
class Refused:
    what: str
    address: str
    remedy: str


@dataclass(frozen=True)
class Failed:
    text: str


Report: TypeAlias = Listening | Serving | Written | Refused | Failed


def url(host: str, port: int) -> str:
    return f"opc.tcp://[{host}]:{port}" if ":" in host else f"opc.tcp://{host}:{port}"
