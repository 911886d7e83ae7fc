"""The server's process, from within. It lives for as long as its standard input is open."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Thread
from typing import IO

from drivers.children import pipes_to_parent, received, send
from models.errors import InputError
from monitor.outputs.listening import listen
from monitor.outputs.opcua.certificate import load_or_make
from monitor.outputs.opcua.messages import Failed, Listening, Outlook, Report, Serving, Setup
from monitor.outputs.opcua.server import ColumnServer

FAREWELL_S = 1.1  # most clients ask every second; the service waits 1.5 s
REPORT_EVERY_S = 0.5

Reporter = Callable[[Report], Awaitable[None]]

_mouth = ThreadPoolExecutor(1)


async def _report(pipe: IO[bytes], message: Report) -> None:
    """Through a thread, since a service that has stopped listening must not keep the nodes from expiring."""
    await asyncio.wrap_future(_mouth.submit(send, pipe, message))


async def serve(setup: Setup, outlooks: Iterator[Outlook], report: Reporter) -> None:
    server = ColumnServer(setup, load_or_make(setup), report)
    listener = listen("opcua", setup.host, setup.port)
    Thread(target=_follow_service, args=(outlooks, server, asyncio.get_running_loop()), daemon=True).start()
    await report(Listening())
    await server.open(listener)
    await asyncio.gather(server.column.keep_fresh(), _keep_reporting(report))


async def _keep_reporting(report: Reporter) -> None:
    while True:
        await report(Serving())
        await asyncio.sleep(REPORT_EVERY_S)


def _follow_service(outlooks: Iterator[Outlook], server: ColumnServer, loop: asyncio.AbstractEventLoop) -> None:
    """On a thread of its own, so that the process ends with the service whatever its loop is doing."""
    try:
        for outlook in outlooks:
            loop.call_soon_threadsafe(partial(server.column.take, outlook))
        if server.connections:
            loop.call_soon_threadsafe(server.take_leave)
            time.sleep(FAREWELL_S)
    finally:
        os._exit(0)


def main() -> None:
    logging.disable()  # asyncua logs each bad request, so any client could fill the service's log
    from_service, to_service = pipes_to_parent()
    messages = received(from_service)
    try:
        # The usual loop of Windows stops listening for good if a client hangs up while it is being accepted.
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(serve(next(messages), messages, partial(_report, to_service)))
    except Exception as error:
        send(to_service, Failed(str(error) if isinstance(error, InputError) else repr(error)))
    os._exit(1)  # an orderly exit would wait for the thread that reads the input


if __name__ == "__main__":
    main()
