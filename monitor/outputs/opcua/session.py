"""What one client may do.

asyncua trusts its clients with each other: any may take over another's session, or silence another's subscription.
Here a session is known only to its own connection and ends with it, and its subscriptions are known only to it.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sized
from hmac import compare_digest
from typing import Any

from asyncua import ua
from asyncua.common.utils import ServiceError
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.internal_server import InternalServer
from asyncua.server.internal_session import InternalSession
from asyncua.server.subscription_service import SubscriptionService
from asyncua.server.user_managers import UserManager
from asyncua.ua.uaprotocol_auto import DataChangeFilter  # what arrives; ua.DataChangeFilter is a subclass

from models.signals import Signal
from monitor.outputs.opcua.messages import Refused, Report, Setup, Written
from monitor.outputs.opcua.nodes import Column

MOST_NODES = 200  # in one request, and in one subscription
MOST_SUBSCRIPTIONS = 10
FASTEST_MS = 20.0  # between a subscription's messages
WRONG_PASSWORD_S = 1.0
ONLOOKER = User(UserRole.Anonymous)


class Sessions(InternalServer):
    """What the sessions share."""

    def __init__(self, setup: Setup, report: Callable[[Report], Awaitable[None]]) -> None:
        super().__init__(OneUser(setup))
        self.setup, self.report, self.column = setup, report, Column(setup.column, self.aspace)
        self.max_subscriptions = MOST_SUBSCRIPTIONS
        # A subscriber that falls behind gets the present, and no backlog of old decisions.
        self.max_monitored_item_queue_size = self.max_unacked_messages_per_subscription = 1
        self._refusals: set[Refused] = set()

    def create_session(self, name: str, user: User = ONLOOKER, external: bool = False) -> "Session":
        """asyncua lets only external sessions outlive or change their connection, so none is."""
        return Session(self, self.aspace, SubscriptionService(self.aspace, self), name, ONLOOKER, external=False)

    async def note(self, refusal: Refused) -> None:
        """Once, since a PLC tries again at every cycle."""
        if refusal not in self._refusals:
            self._refusals.add(refusal)
            await self.report(refusal)


class OneUser(UserManager):
    def __init__(self, setup: Setup) -> None:
        self._setup = setup

    async def get_user(
        self, iserver: InternalServer, username: str | None = None, password: str | None = None, certificate: Any = None
    ) -> User | None:
        if username is None:
            return ONLOOKER
        ours = self._setup.password
        if ours and compare_digest((password or "").encode(), ours.encode()) and username == self._setup.username:
            return User(UserRole.User, username)
        await asyncio.sleep(WRONG_PASSWORD_S)
        return None


class Session(InternalSession):
    iserver: Sessions
    is_encrypted = False

    @property
    def is_signed_in(self) -> bool:
        return self.is_activated() and self.user.role is UserRole.User

    async def activate_session(
        self, params: ua.ActivateSessionParameters, peer_certificate: bytes | None
    ) -> ua.ActivateSessionResult:
        try:
            if isinstance(params.UserIdentityToken, ua.UserNameIdentityToken) and not self.is_encrypted:
                raise ServiceError(ua.StatusCodes.BadIdentityTokenRejected)
            return await super().activate_session(params, peer_certificate)
        except ServiceError:
            remedy = "use the username and password of [opcua], with SignAndEncrypt"
            await self.iserver.note(Refused("sign-in", self.name, remedy))
            raise

    async def read(self, params: ua.ReadParameters) -> list[ua.DataValue]:
        _limit(params.NodesToRead)
        await self.iserver.column.refresh()
        return await super().read(params)

    async def browse(self, params: ua.BrowseParameters) -> list[ua.BrowseResult]:
        _limit(params.NodesToBrowse)
        return await super().browse(params)

    async def write(self, params: ua.WriteParameters) -> list[ua.StatusCode]:
        """Nothing but a signal's value is ever written, and the signals of one request land together."""
        _limit(params.NodesToWrite)
        takes_signals, column = self.iserver.setup.takes_signals, self.iserver.column
        if not (takes_signals and self.is_signed_in):
            remedy = "sign in as the user of [opcua]" if takes_signals else 'set route = "opcua" under [signals]'
            await self.iserver.note(Refused("write", self.name, remedy))
            return [ua.StatusCode("BadUserAccessDenied") for _ in params.NodesToWrite]
        signals, results = dict[Signal, object](), []
        for write in params.NodesToWrite:
            if (signal := column.signals.get(write.NodeId)) and write.AttributeId == ua.AttributeIds.Value:
                signals[signal], result = await column.write(signal, write)
            else:
                result = ua.StatusCode("BadNotWritable" if write.NodeId in self.aspace else "BadNodeIdUnknown")
            results.append(result)
        await self.iserver.report(Written(signals))
        return results

    async def create_subscription(
        self,
        params: ua.CreateSubscriptionParameters,
        callback: Callable[..., Any],
        request_callback: Callable[..., Any] | None = None,
    ) -> ua.CreateSubscriptionResult:
        params.RequestedPublishingInterval = max(FASTEST_MS, params.RequestedPublishingInterval)
        return await super().create_subscription(params, callback, request_callback)

    def modify_subscription(self, params: ua.ModifySubscriptionParameters) -> ua.ModifySubscriptionResult:
        params.RequestedPublishingInterval = max(FASTEST_MS, params.RequestedPublishingInterval)
        return super().modify_subscription(params)

    async def create_monitored_items(
        self, params: ua.CreateMonitoredItemsParameters
    ) -> list[ua.MonitoredItemCreateResult]:
        subscription = self.subscription_service.subscriptions.get(params.SubscriptionId)
        _limit(params.ItemsToCreate, subscription.monitored_item_srv._monitored_items if subscription else ())
        for item in params.ItemsToCreate:
            _report_every_change(item.RequestedParameters)
        return await super().create_monitored_items(params)

    async def modify_monitored_items(
        self, params: ua.ModifyMonitoredItemsParameters
    ) -> list[ua.MonitoredItemModifyResult]:
        for item in params.ItemsToModify:
            _report_every_change(item.RequestedParameters)
        return await super().modify_monitored_items(params)


def _limit(*nodes: Sized) -> None:
    if sum(map(len, nodes)) > MOST_NODES:
        raise ServiceError(ua.StatusCodes.BadTooManyOperations)


def _report_every_change(wishes: ua.MonitoringParameters) -> None:
    """Within a deadband, asyncua would hold back even a change to a bad status."""
    wishes.QueueSize = 1
    if isinstance(wishes.Filter, DataChangeFilter):
        wishes.Filter = DataChangeFilter(ua.DataChangeTrigger.StatusValue)
