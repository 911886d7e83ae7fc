"""The ways in which a system asks a program to stop."""

import signal
from collections.abc import Callable

NAMES = ("SIGTERM", "SIGINT", "SIGBREAK")  # systemd, Ctrl-C, and on Windows Ctrl-Break


def when_asked_to_stop(stop: Callable[[], object]) -> None:
    for number in signal.Signals:
        if number.name in NAMES:
            signal.signal(number, lambda *_: stop())
