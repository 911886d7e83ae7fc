"""The OPC UA server. docs/opcua.md has its nodes and who may do what.

asyncua is large, slow to start and holds the interpreter, so it runs in a process of its own:

    loop ──▶ output ──▶ process ═══ messages ═══ child ──▶ connections ──▶ session ──▶ nodes

Both processes import this file, so each function imports what it needs and neither pays for the other's libraries.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from models.errors import InputError

if TYPE_CHECKING:
    from config.settings import Settings
    from monitor.core.state import State
    from monitor.journal.checkpoint import Cursor
    from monitor.outputs.output import Inlet, Output


def open_opcua(state: "State", cursor: "Cursor", inlet: "Inlet") -> "Output":
    _require_extra()
    from monitor.outputs.opcua.output import OpcuaOutput

    return OpcuaOutput(state.settings, cursor, inlet.signals)


def check_stopped(settings: "Settings") -> str:
    """Try the password, the certificate and the port, and change nothing. Raises InputError."""
    _require_extra()
    from monitor.outputs.opcua.check import try_setup

    return try_setup(settings)


def check_running(settings: "Settings") -> str:
    """Read the decision as any client would. Raises InputError."""
    _require_extra()
    from monitor.outputs.opcua.check import try_reading

    return try_reading(settings)


def _require_extra() -> None:
    if not find_spec("asyncua"):
        raise InputError("[opcua] needs the opcua extra: in elucut's folder, run pip install '.[opcua]'")
