import pytest

from tests.conftest import missing
from tests.monitor.outputs.opcua.stock import FOLDER, Client, NodeOpcua


@pytest.fixture(scope="session")
def node_opcua(program, tmp_path_factory):
    if not (FOLDER / "node_modules").is_dir():
        missing("node-opcua, which `make test` installs where there is npm")
    with NodeOpcua(program("node"), tmp_path_factory.mktemp("certificates")) as process:
        yield process


@pytest.fixture
def connect(node_opcua, cleanup):
    def make(service, *security):
        client = Client(node_opcua, service.settings["opcua"]["port"], *security)
        cleanup.callback(client.ask, "leave")
        return client

    return make
