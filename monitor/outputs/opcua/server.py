"""What the server offers, and to how many."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from importlib.metadata import version

from asyncua import Server, ua
from asyncua.crypto.permission_rules import SimpleRoleRuleset

from monitor.outputs.opcua.certificate import Identity
from monitor.outputs.opcua.connection import Connection
from monitor.outputs.opcua.messages import Report, Setup, url
from monitor.outputs.opcua.nodes import NAMESPACE_URI
from monitor.outputs.opcua.session import MOST_NODES, Sessions

MOST_CLIENTS = 50
POLICIES = [
    ua.SecurityPolicyType.NoSecurity,
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]
LIMITED = ("MaxNodesPerRead", "MaxNodesPerWrite", "MaxNodesPerBrowse", "MaxMonitoredItemsPerCall")


class NoRoles(SimpleRoleRuleset):
    """asyncua's roles would keep an onlooker from reading. The connection and the session say who may do what."""

    def check_validity(self, user: object, action_type_id: object, body: object) -> bool:
        return True


class ColumnServer(Server):
    iserver: Sessions

    def __init__(self, setup: Setup, identity: Identity, report: Callable[[Report], Awaitable[None]]) -> None:
        super().__init__(Sessions(setup, report))
        self.column, self.connections = self.iserver.column, set[Connection]()
        self.name, self.product_uri = f"elucut {setup.column}", NAMESPACE_URI
        self.application_type, self._application_uri = ua.ApplicationType.Server, identity.application_uri
        self.iserver.certificate, self.iserver.private_key = identity.certificate, identity.key
        self.set_endpoint(url(setup.host, setup.port))
        self.set_security_policy(POLICIES, NoRoles())
        self.set_identity_tokens([ua.AnonymousIdentityToken, *([ua.UserNameIdentityToken] if setup.username else [])])

    async def open(self, listener: socket.socket) -> None:
        await self.init()
        await self.set_build_info(self.product_uri, "elucut", "elucut", version("elucut"), "0", datetime.now(UTC))
        for name in LIMITED:
            limit = self.get_node(getattr(ua.ObjectIds, f"Server_ServerCapabilities_OperationLimits_{name}"))
            await limit.write_value(MOST_NODES, ua.VariantType.UInt32)
        await self.register_namespace(NAMESPACE_URI)
        await self.column.add_to(self.nodes.objects, self.iserver.setup.takes_signals)
        await self._setup_server_nodes()
        for endpoint in self.iserver.endpoints:
            if endpoint.SecurityMode != ua.MessageSecurityMode.SignAndEncrypt:  # which must invite no password
                tokens = endpoint.UserIdentityTokens
                endpoint.UserIdentityTokens = [one for one in tokens if one.TokenType == ua.UserTokenType.Anonymous]
        await self.iserver.start()
        self._door = await asyncio.start_server(self._admit, sock=listener)

    def take_leave(self) -> None:
        """The port is free at once for the next service, while those who are connected hear the last word."""
        self._door.close()
        self.column.expire()

    async def _admit(self, requests: asyncio.StreamReader, answers: asyncio.StreamWriter) -> None:
        if len(self.connections) >= MOST_CLIENTS:  # a PLC that has lost power leaves its old connection open
            lowest = min(self.connections, key=lambda one: one.standing)
            self.connections.remove(lowest)
            lowest.hang_up()
        connection = Connection(self.iserver, requests, answers)
        connection.set_policies(self._policies)
        self.connections.add(connection)
        try:
            await connection.serve()
        finally:
            self.connections.discard(connection)
