"""Trying the links to the plant: the servers that a PLC reads, and the signals that it sends."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from ipaddress import ip_address
from typing import Any

from pymodbus import ModbusException

from config.plant import ModbusSettings
from config.settings import Settings
from drivers.sources.finding import Finding
from models.errors import InputError
from monitor.outputs import opcua
from monitor.outputs.listening import listen
from monitor.outputs.snapshot import plant_in_words
from monitor.simulated_plc import connect, read_registers


def inspect_links(settings: Settings, status: Mapping[str, Any] | None) -> Iterator[tuple[str, Finding]]:
    """`status` is that of the service, if it runs."""
    route = settings.signals.route if settings.signals else None
    if modbus := settings.modbus:
        yield "modbus", _read_modbus(modbus) if status else _offer_modbus(modbus, takes_signals=route == "modbus")
    if settings.opcua:
        try:
            yield "opcua", Finding(True, (opcua.check_running if status else opcua.check_stopped)(settings))
        except InputError as error:
            yield "opcua", Finding(False, str(error))
    if route and not status:
        yield "signals", Finding(True, f"by {route}; check again while the service runs, to see what the PLC tells")
    elif route and status:
        yield "signals", _signals(route, status["plant"])


def _offer_modbus(modbus: ModbusSettings, takes_signals: bool) -> Finding:
    where = f"{modbus.host}:{modbus.port}"
    try:
        with listen("modbus", modbus.host, modbus.port) as listener:
            is_local = ip_address(listener.getsockname()[0]).is_loopback
    except InputError as error:
        return Finding(False, str(error))
    if not takes_signals:
        return Finding(True, f"{where} is free, and will be read-only")
    if not is_local and all(writer.is_loopback for writer in modbus.writers):
        return Finding(False, f"{where} will take signals only from this machine", "add the PLC's address to writers")
    return Finding(True, f"{where} is free, and will take signals from {', '.join(map(str, modbus.writers))}")


def _read_modbus(modbus: ModbusSettings) -> Finding:
    where = f"{modbus.host}:{modbus.port}"
    try:
        with closing(connect({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(modbus.host, modbus.host), modbus.port)) as link:
            read = read_registers(link)
    except (ModbusException, OSError):
        return Finding(False, f"{where} does not answer", "restart the service, if [modbus] has changed since it began")
    return Finding(True, f"{where} answers: valid {read.valid}, collect {read.collect}, reason {read.reason}")


def _signals(route: str, plant: Mapping[str, Any] | None) -> Finding:
    if plant is None:
        return Finding(False, "the running service takes none", "restart it, since [signals] is newer")
    remedy = "have the PLC send every signal with each heartbeat, and see the service's log for refused writes"
    return Finding(not plant["unknown"], f"by {route}: {plant_in_words(plant)}", remedy if plant["unknown"] else "")
