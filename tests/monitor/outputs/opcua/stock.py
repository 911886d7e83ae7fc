"""A client from node-opcua, which shares no code with the server."""

import json
import subprocess
from itertools import count
from pathlib import Path

from tests.plant import until

FOLDER = Path(__file__).with_name("client")


class RefusedError(Exception):
    pass


def node(name):
    """One of column c1's, unless it is spelt out."""
    return name if "=" in name else f"ns=2;s=c1.{name}"


class NodeOpcua(subprocess.Popen):
    """One process for any number of clients, since it takes a second to start."""

    def __init__(self, program, certificates):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        super().__init__([program, FOLDER / "client.js", certificates], text=True, **pipes)
        self.names = count()

    def ask(self, *words):
        print(json.dumps(words), file=self.stdin, flush=True)
        answer = json.loads(self.stdout.readline())
        if "error" in answer:
            raise RefusedError(answer["error"])
        return answer["result"]


class Client:
    def __init__(self, process, port, policy=None, mode="SignAndEncrypt"):
        self.process, self.name = process, next(process.names)
        self.ask("connect", f"opc.tcp://127.0.0.1:{port}", *((policy, mode) if policy else ("None", "None")))

    def ask(self, action, *details):
        return self.process.ask(action, self.name, *details)

    def begin(self, *credentials):
        self.ask("begin", *credentials)
        return self

    def read(self, *names):
        return dict(zip(names, self.ask("read", list(map(node, names))), strict=True))

    def values(self, *names):
        return {name: data["value"] for name, data in self.read(*names).items()}

    def wait(self, **values):
        until(lambda: self.values(*values) == values, lambda: f"{values}; they are {self.values(*values)}", 20)

    def write(self, **writes):
        """Each as a type and a value, and then perhaps a status and an attribute."""
        return self.ask("write", [[node(name), *write] for name, write in writes.items()])

    def subscribe(self, *names, deadband=0):
        return self.ask("subscribe", list(map(node, names)), deadband)

    def hears(self, name, value, status="Good"):
        def latest():
            data = self.ask("heard").get(node(name), {})
            return data.get("value"), data.get("status")

        until(lambda: latest() == (value, status), lambda: f"{name}; the latest is {latest()}", 20)
