"""One client's connection.

asyncua speaks the protocol, but the socket is kept here: its own server buffers a message of any size, and any number
of answers for a client that does not read them.
"""

import asyncio
import socket
import time
from contextlib import suppress

from asyncua import ua
from asyncua.common.connection import TransportLimits
from asyncua.common.utils import Buffer, ServiceError
from asyncua.server.uaprocessor import UaProcessor
from asyncua.ua.ua_binary import header_from_binary

from monitor.outputs.opcua.session import Session, Sessions

LONGEST_BYTES = 65535  # of a request
HEADER_BYTES = 8  # the kind of message, then its length
SERVICES = (
    "FindServers", "GetEndpoints", "CreateSession", "ActivateSession", "CloseSession", "CloseSecureChannel",
    "Browse", "BrowseNext", "TranslateBrowsePathsToNodeIds", "RegisterNodes", "UnregisterNodes", "Read", "Write",
    "CreateSubscription", "ModifySubscription", "SetPublishingMode", "TransferSubscriptions", "DeleteSubscriptions",
    "CreateMonitoredItems", "ModifyMonitoredItems", "SetMonitoringMode", "DeleteMonitoredItems", "Publish", "Republish",
)  # fmt: skip
_SERVICE_OF = {ua.NodeId(getattr(ua.ObjectIds, f"{name}Request_Encoding_DefaultBinary")): name for name in SERVICES}


class Connection(UaProcessor):
    session: Session | None

    def __init__(self, sessions: Sessions, requests: asyncio.StreamReader, answers: asyncio.StreamWriter) -> None:
        limits = TransportLimits(LONGEST_BYTES, LONGEST_BYTES, max_chunk_count=16, max_message_size=LONGEST_BYTES)
        super().__init__(sessions, answers.transport, limits)
        self.name = self.name[0]  # the address, without the port
        self._requests, self._answers, self._asked_s = requests, answers, time.monotonic()

    @property
    def standing(self) -> tuple[bool, bool, float]:
        """When there are too many, the lowest goes."""
        session = self.session
        return bool(session and session.is_signed_in), bool(session and session.is_activated()), self._asked_s

    async def serve(self) -> None:
        with suppress(Exception):  # whatever a client gets wrong ends its own connection, and nothing else
            self._answers.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (chunk := await self._next_chunk()) and await self.process(header_from_binary(chunk), chunk):
                self._asked_s = time.monotonic()
                await self._answers.drain()
                await asyncio.sleep(0)  # one request each, in turn
        self.hang_up()
        await self.close()

    def hang_up(self) -> None:
        self._answers.transport.abort()

    async def _next_chunk(self) -> Buffer | None:
        header = await self._requests.readexactly(HEADER_BYTES)
        length = int.from_bytes(header[4:], "little")
        if length > LONGEST_BYTES:
            return None
        return Buffer(header + await self._requests.readexactly(length - HEADER_BYTES))

    async def _process_message(
        self, typeid: ua.NodeId, requesthdr: ua.RequestHeader, seqhdr: ua.SequenceHeader, body: Buffer
    ) -> bool:
        match _SERVICE_OF.get(typeid):
            case None:
                raise ServiceError(ua.StatusCodes.BadServiceUnsupported)
            case "CreateSession":
                await self.close()  # the one before, which nothing could reach any more
            case "ActivateSession" if self.session:
                mode = self._connection.security_policy.Mode
                self.session.is_encrypted = mode == ua.MessageSecurityMode.SignAndEncrypt
        return bool(await super()._process_message(typeid, requesthdr, seqhdr, body))
