"""The column's nodes: the decision going out, and the plant's signals coming in."""

import asyncio
import math
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC

from asyncua import Node, ua
from asyncua.server.address_space import AddressSpace
from asyncua.ua import VariantType
from asyncua.ua.ua_binary import variant_to_binary
from asyncua.ua.uaerrors import UaError

from models.reasons import Why
from models.signals import Signal
from monitor.outputs.opcua.messages import Outlook

NAMESPACE_URI = "urn:elucut"
NAMESPACE = 2
OUTPUTS = {
    "heartbeat": (VariantType.Int16, "Counts while elucut decides"),
    "collect": (VariantType.Boolean, "The valve should point to the product tank"),
    "valid": (VariantType.Boolean, "The decision may be obeyed"),
    "health": (VariantType.Int16, "0 good, 1 maintenance, 2 out of specification, 3 function check, 4 failure"),
    "state": (VariantType.Int16, "The state's code"),
    "state_text": (VariantType.String, "The state"),
    "reason": (VariantType.Int16, "The reason's code"),
    "reason_text": (VariantType.String, "The reason for the decision"),
    "concentration": (VariantType.Float, "Of the product, in the model's unit; -1 when unknown"),
    "next_cut_s": (VariantType.Float, "Seconds to the next cut; -1 when unknown"),
}
INPUTS: dict[str, tuple[VariantType, str]] = {
    Signal.STEP: (VariantType.Int16, "0 idle, 1 load, 2 rinse, 3 elute, 4 regenerate"),
    Signal.PUMP: (VariantType.Boolean, "The pump is running"),
    Signal.VALVE: (VariantType.Int16, "0 waste, 1 product, 2 moving"),
    Signal.HEARTBEAT: (VariantType.Int32, "Changes while the PLC runs"),
    Signal.FLOW: (VariantType.Float, "The flow in L/min"),
    Signal.BATCH: (VariantType.String, "The batch's name"),
}
GOOD, STALE, MISMATCH = map(ua.StatusCode, ("Good", "BadNoCommunication", "BadTypeMismatch"))
NUMBERS = range(VariantType.Boolean.value, VariantType.Double.value + 1)  # with every integer and Float between
CASTS = {VariantType.Boolean: bool, VariantType.Float: float, VariantType.String: str}


def node_id(column: str, name: str) -> ua.NodeId:
    return ua.NodeId.from_string(f"ns={NAMESPACE};s={column}.{name}")


class Column:
    """No method gives way to another task while it changes nodes, so a request never meets half a change."""

    def __init__(self, name: str, space: AddressSpace) -> None:
        self._name, self._space = name, space
        self.signals = {node_id(name, signal): signal for signal in Signal}
        self._outlook: Outlook | None = None
        self._shown: dict[str, tuple[object, ua.StatusCode]] = {}
        self._news = asyncio.Event()

    async def add_to(self, objects: Node, takes_signals: bool) -> None:
        folder = await objects.add_object(f"ns={NAMESPACE};s={self._name}", ua.QualifiedName(self._name, NAMESPACE))
        for name, (kind, meaning) in (OUTPUTS | INPUTS).items():
            blank = ua.Variant(CASTS.get(kind, int)(), kind)
            node = await folder.add_variable(node_id(self._name, name), ua.QualifiedName(str(name), NAMESPACE), blank)
            await node.write_attribute(ua.AttributeIds.Description, ua.DataValue(ua.Variant(ua.LocalizedText(meaning))))
            await node.set_writable(takes_signals and name in INPUTS)
            await self._show(name, blank.Value, ua.StatusCode("BadWaitingForInitialData"))

    def take(self, outlook: Outlook) -> None:
        self._outlook = outlook
        self._news.set()

    def expire(self) -> None:
        """The service has gone. Its farewell may stand, but no decision."""
        if self._outlook and self._outlook.values["state_text"] != "offline":
            self.take(replace(self._outlook, expires_s=0.0))

    async def refresh(self) -> float | None:
        """Bring the outputs up to this very moment. Gives the seconds for which they hold, if that has an end."""
        if not (outlook := self._outlook):
            return None
        left_s = outlook.expires_s - time.monotonic()
        is_fresh = left_s > 0
        for name, value in (outlook.values if is_fresh else outlook.stalled).items():
            await self._show(name, value, GOOD if is_fresh else STALE)
        return left_s if is_fresh else None

    async def keep_fresh(self) -> None:
        """For subscribers, who ask nothing."""
        while True:
            self._news.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(await self.refresh()):
                    await self._news.wait()

    async def write(self, signal: Signal, write: ua.WriteValue) -> tuple[object, ua.StatusCode]:
        """Gives what to tell the service, and the writer. What cannot be used must not leave the old value believed."""
        kind, variant, status = INPUTS[signal][0], write.Value.Value or ua.Variant(), write.Value.StatusCode
        if status and not status.is_good():
            await self._show(signal, None, status)
            return Why.SIGNAL_MARKED_BAD(signal=signal.value, status=status.name), GOOD
        value = None if write.IndexRange else _plain(variant, kind)
        if value is None:
            await self._show(signal, None, MISMATCH)
            shown = f"the {variant.VariantType.name} {variant.Value!r:.40}"
            return Why.SIGNAL_OUT_OF_RANGE(signal=signal.value, value=shown), MISMATCH
        await self._show(signal, value, GOOD)
        return value, GOOD

    async def _show(self, name: str, value: object, status: ua.StatusCode) -> None:
        """asyncua's own writing drops the value when the status is bad, and a client may then keep its last "true"."""
        if self._shown.get(name) == (value, status):
            return
        self._shown[name] = value, status
        try:
            variant = _variant(value, (OUTPUTS | INPUTS)[name][0])
        except UaError:
            variant, status = ua.Variant(), ua.StatusCode("BadOutOfRange")
        now = ua.DateTime.now(UTC)
        attribute = self._space[node_id(self._name, name)].attributes[ua.AttributeIds.Value]
        attribute.value = ua.DataValue(variant, status, now, now)
        for handle, tell_subscriber in attribute.datachange_callbacks.items():
            await tell_subscriber(handle, attribute.value)


def _plain(variant: ua.Variant, kind: VariantType) -> float | str | None:
    """PLCs send a number in whichever width their own variable has, and pad their strings."""
    if variant.is_array:
        return None
    if kind is VariantType.String:
        return (variant.Value or "").partition("\0")[0].strip() if variant.VariantType is kind else None
    if variant.VariantType.value not in NUMBERS or not math.isfinite(variant.Value):
        return None
    return int(variant.Value) if variant.VariantType is VariantType.Boolean else variant.Value


def _variant(value: object, kind: VariantType) -> ua.Variant:
    variant = ua.Variant() if value is None else ua.Variant(CASTS.get(kind, int)(value), kind)
    variant_to_binary(variant)  # one that does not fit its type would spoil every answer that held it
    return variant
