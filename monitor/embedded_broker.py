"""A broker for the demo, so that trying elucut needs nothing else installed. Never for a plant."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from amqtt.broker import Broker


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def embedded_broker(port: int) -> Iterator[None]:
    """amqtt on loopback, open to anyone there."""
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    for chatty in "amqtt", "transitions":
        logging.getLogger(chatty).setLevel(logging.CRITICAL)
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        broker = Broker(settings, loop)
        runner.run(broker.start())
        thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
        thread.start()
        try:
            yield
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            runner.run(broker.shutdown())
