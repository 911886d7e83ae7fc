"""The Modbus TCP server. docs/plc.md has the map of registers.

pymodbus speaks the protocol, but the connections are kept here: its own server neither says who is writing nor holds
back a client that asks without pause, which would take the interpreter from the loop.
"""

import asyncio
import socket
import struct
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from functools import partial
from ipaddress import ip_address

import structlog
from pymodbus import ExcCodes, ModbusIOException
from pymodbus.framer.base import FramerSocket
from pymodbus.pdu import PDUexception

from config.plant import ModbusSettings
from models.reasons import Reason
from models.signals import Signal
from monitor.core.state import State
from monitor.journal.checkpoint import Cursor
from monitor.journal.entries import EventEntry
from monitor.outputs.listening import listen
from monitor.outputs.output import Inlet
from monitor.outputs.plc_values import plc_decision, plc_values
from monitor.outputs.signal_board import SignalBoard
from monitor.outputs.snapshot import Snapshot

INPUTS = struct.Struct(">6H2f")
HOLDING = range(100, 126)
SIGNALS = {  # the first register of each, and its form
    Signal.STEP: (100, "H"),
    Signal.PUMP: (101, "H"),
    Signal.VALVE: (102, "H"),
    Signal.HEARTBEAT: (103, "H"),
    Signal.FLOW: (104, "f"),
    Signal.BATCH: (110, "32s"),
}
READ_INPUTS = 4
FUNCTIONS = (3, READ_INPUTS, 6, 16, 23)  # read registers of either kind; write one or many; write and read
HEADER = struct.Struct(">3H")  # of a frame: its number, the protocol's, and how many bytes follow
MOST_CLIENTS = 100
REST_S = 0.001  # after each request and each new connection

log = structlog.get_logger()


@dataclass(eq=False)
class Client:
    address: str
    may_write: bool
    stream: asyncio.StreamWriter
    asked_s: float = field(default_factory=time.monotonic)
    was_told_valid: bool = False
    was_refused: bool = False


class ModbusOutput:
    def __init__(self, settings: ModbusSettings, cursor: Cursor, signals: SignalBoard | None) -> None:
        self.cursor, self.troubles = cursor, dict[str, Reason]()
        self._settings, self._signals = settings, signals
        self._listener = listen("modbus", settings.host, settings.port)
        self._snapshot: Snapshot | None = None
        self._holding = bytearray(2 * HOLDING.stop)
        self._clients: dict[Client, asyncio.Task[None]] = {}
        self._framer = FramerSocket(is_request=True, get_mcb=None)
        self._queues = {True: asyncio.Lock(), False: asyncio.Lock()}  # so that no onlooker keeps the PLC waiting

    @property
    def busy(self) -> bool:
        """A PLC that reads the farewell need not wait for its own timeout."""
        leaving = self._snapshot is not None and self._snapshot.state.stopping
        return leaving and any(client.was_told_valid for client in list(self._clients))

    def update(self, snapshot: Snapshot, events: Sequence[EventEntry]) -> None:
        is_first, self._snapshot = self._snapshot is None, snapshot
        if snapshot.state.event_seq != self.cursor.event_seq:  # registers carry no events, so none is owed
            self.cursor = Cursor(event_seq=snapshot.state.event_seq)
        if is_first:
            threading.Thread(target=asyncio.run, args=(self._accept(),), name="modbus", daemon=True).start()

    def close(self) -> None:
        """The server ends with the process, and says "not valid" until then."""

    async def _accept(self) -> None:
        self._listener.setblocking(False)
        while True:
            with suppress(OSError):  # a client that has gone already, or no file handle to spare
                link, (address, *_) = await asyncio.get_running_loop().sock_accept(self._listener)
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                requests, stream = await asyncio.open_connection(sock=link, limit=1024)
                client = Client(address, any(ip_address(address) in net for net in self._settings.writers), stream)
                self._clients[client] = asyncio.create_task(self._serve(client, requests))
            if len(self._clients) > MOST_CLIENTS:  # a PLC that has lost power leaves its old connection open
                min(self._clients, key=lambda one: (one.may_write, one.asked_s)).stream.transport.abort()
            await asyncio.sleep(REST_S)

    async def _serve(self, client: Client, requests: asyncio.StreamReader) -> None:
        try:
            with suppress(OSError, EOFError):
                while frame := await _next_frame(requests):
                    async with self._queues[client.may_write]:
                        client.asked_s = time.monotonic()
                        client.stream.write(await self._answer(client, frame))
                        await asyncio.sleep(REST_S)
                    await client.stream.drain()
        finally:
            del self._clients[client]
            client.stream.transport.abort()

    async def _answer(self, client: Client, frame: bytes) -> bytes:
        number, unit, function = struct.unpack_from(">H4xBB", frame)
        fault, request = ExcCodes.ILLEGAL_FUNCTION, None
        if function in FUNCTIONS:
            with suppress(ModbusIOException):
                fault = ExcCodes.ILLEGAL_VALUE
                _, request = self._framer.handleFrame(frame, 0, 0)
        if request:
            response = await request.build_response(partial(self._read, client), partial(self._write, client))
        else:
            response = PDUexception(unit, function, fault)
        response.transaction_id, response.dev_id = number, unit
        return self._framer.buildFrame(response)

    async def _read(self, client: Client, unit: int, function: int, first: int, count: int) -> list[int] | ExcCodes:
        registers: bytes | bytearray = self._holding
        if function == READ_INPUTS:
            snapshot = self._snapshot
            assert snapshot
            values = plc_values(snapshot, plc_decision(snapshot, self._settings.rehearsal))
            registers, client.was_told_valid = INPUTS.pack(*astuple(values)), values.valid
        if 2 * (first + count) > len(registers) or (function != READ_INPUTS and first not in HOLDING):
            return ExcCodes.ILLEGAL_ADDRESS
        return list(struct.unpack_from(f">{count}H", registers, 2 * first))

    async def _write(
        self, client: Client, unit: int, function: int, first: int, words: Sequence[int]
    ) -> ExcCodes | None:
        if not (self._signals and client.may_write):
            if not client.was_refused:
                remedy = "add it to [modbus] writers" if self._signals else 'set route = "modbus" under [signals]'
                log.warning("modbus write refused", address=client.address, remedy=remedy)
            client.was_refused = True
            return ExcCodes.ILLEGAL_FUNCTION
        if first not in HOLDING or first + len(words) > HOLDING.stop:
            return ExcCodes.ILLEGAL_ADDRESS
        struct.pack_into(f">{len(words)}H", self._holding, 2 * first, *words)
        written = {
            name: struct.unpack_from(f">{form}", self._holding, 2 * start)[0]
            for name, (start, form) in SIGNALS.items()
            if first - struct.calcsize(form) // 2 < start < first + len(words)
        }
        if Signal.BATCH in written:
            written[Signal.BATCH] = written[Signal.BATCH].partition(b"\0")[0].strip()
        self._signals.write(written)
        return None


async def _next_frame(requests: asyncio.StreamReader) -> bytes | None:
    """None for what is not Modbus, after which no later frame could be found."""
    header = await requests.readexactly(HEADER.size)
    _, protocol, length = HEADER.unpack(header)
    return header + await requests.readexactly(length) if protocol == 0 and 2 <= length <= 254 else None


def open_modbus(state: State, cursor: Cursor, inlet: Inlet) -> ModbusOutput:
    assert state.settings.modbus
    return ModbusOutput(state.settings.modbus, cursor, inlet.signals)
