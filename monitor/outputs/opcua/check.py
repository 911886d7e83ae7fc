"""What `elucut check` tries."""

import asyncio
from datetime import UTC, datetime

from asyncua import Client, ua
from asyncua.ua.uaerrors import UaError
from cryptography.hazmat.primitives.hashes import SHA1

from config.settings import Settings
from models.errors import InputError
from monitor.outputs.listening import listen
from monitor.outputs.opcua import certificate
from monitor.outputs.opcua.messages import Setup, url
from monitor.outputs.opcua.nodes import node_id
from monitor.outputs.opcua.output import server_setup

PATIENCE_S = 5.0
LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # where to find a server that listens on every address


def try_setup(settings: Settings) -> str:
    setup = server_setup(settings)
    listen("opcua", setup.host, setup.port).close()
    writer = f"{setup.username} may write the signals" if setup.takes_signals else "read-only"
    return f"{url(setup.host, setup.port)} is free; {writer}; {_about_certificate(setup)}"


def try_reading(settings: Settings) -> str:
    assert settings.opcua
    address = url(LOOPBACK.get(settings.opcua.host, settings.opcua.host), settings.opcua.port)
    try:
        status, (state, reason) = asyncio.run(_read(address, settings.column))
    except (OSError, UaError) as error:
        raise InputError(
            f"{address} gives no answer: {str(error) or 'timed out'}. If [opcua] has changed, restart the service"
        ) from None
    if not status.is_good():
        raise InputError(f"{address} answers {status.name} for column {settings.column}: see `elucut ctl status`")
    return f"{address} answers {state}: {reason}"


async def _read(address: str, column: str) -> tuple[ua.StatusCode, list[object]]:
    client = Client(address, PATIENCE_S)
    client.session_timeout = 10_000  # asyncua warns when the server shortens its own default
    async with client:
        nodes = [client.get_node(node_id(column, name)) for name in ("state_text", "reason_text")]
        answers = await client.read_attributes(nodes)
    return answers[0].StatusCode or ua.StatusCode(), [answer.to_python() for answer in answers]


def _about_certificate(setup: Setup) -> str:
    if certificate.is_still_to_make(setup):
        return "the certificate will be made at the first start"
    ours = certificate.load(setup).certificate
    since, until = ours.not_valid_before_utc, ours.not_valid_after_utc
    if not since <= datetime.now(UTC) <= until:
        raise InputError(
            f"[opcua] the certificate holds from {since:%Y-%m-%d} to {until:%Y-%m-%d}, so clients will refuse it. "
            "Check the clock, or replace the certificate"
        )
    return f"the certificate holds until {until:%Y-%m-%d}, and its thumbprint is {ours.fingerprint(SHA1()).hex()}"
