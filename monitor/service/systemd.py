"""Readiness and watchdog messages for systemd: one datagram each, as sd_notify(3) describes."""

import os
import socket
import sys
from contextlib import suppress


def notify(message: str) -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if sys.platform != "linux" or not address:
        return
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
        channel.setblocking(False)  # a busy systemd must not hold up the loop
        channel.sendto(message.encode(), "\0" + address[1:] if address.startswith("@") else address)
