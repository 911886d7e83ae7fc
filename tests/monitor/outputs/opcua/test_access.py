"""Who may do what, and how much of it."""

import asyncio
import socket
import struct
from contextlib import suppress

import asyncua
import pytest
from asyncua import ua

from monitor.embedded_broker import free_port
from monitor.outputs.opcua.server import MOST_CLIENTS
from monitor.outputs.opcua.session import MOST_NODES
from tests.monitor.outputs.opcua.stock import RefusedError, node
from tests.plant import PATIENCE_S, Service, until

PLC = "plc", "s3cret"
POLICIES = "Basic256Sha256", "Aes128_Sha256_RsaOaep", "Aes256_Sha256_RsaPss"
RINSE = "Int16", 2


@pytest.fixture(scope="module")
def wired(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    (folder / "exports").mkdir()
    opcua = {"port": free_port(), "username": "plc", "password_env": "PLC_PASSWORD"}
    source = {"driver": "folder", "path": folder / "exports"}
    service = Service(folder, mode="record", source=source, opcua=opcua, signals={"route": "opcua"})
    yield service.start(PLC_PASSWORD=PLC[1])
    service.stop()


@pytest.fixture
def plc(wired, connect):
    return connect(wired, POLICIES[0]).begin(*PLC)


@pytest.mark.parametrize("policy", POLICIES)
def test_the_user_may_write_over_each_encrypted_channel(wired, connect, policy):
    assert connect(wired, policy).begin(*PLC).write(step=RINSE) == ["Good"]


@pytest.mark.parametrize("policy", [None, POLICIES[0]])
def test_anyone_may_read_but_not_write(wired, connect, policy):
    onlooker = connect(wired, policy).begin()
    onlooker.wait(state_text="record")
    assert onlooker.write(step=RINSE, collect=("Boolean", True)) == ["BadUserAccessDenied"] * 2
    until(lambda: "opcua write refused" in wired.log.read_text(), "the log")
    assert wired.log.read_text().count("opcua write refused") == 1


def test_the_user_writes_nothing_if_the_signals_come_another_way(recorder, connect):
    opcua = {"port": free_port(), "username": "plc", "password_env": "PLC_PASSWORD"}
    service = recorder(opcua=opcua).start(PLC_PASSWORD=PLC[1])
    assert connect(service, POLICIES[0]).begin(*PLC).write(step=RINSE) == ["BadUserAccessDenied"]


def test_a_password_is_invited_only_over_an_encrypted_channel(wired, connect):
    offers = {(endpoint["mode"], *endpoint["tokens"]) for endpoint in connect(wired).ask("endpoints")}
    assert offers == {("None", "Anonymous"), ("SignAndEncrypt", "Anonymous", "UserName")}
    with pytest.raises(RefusedError):
        connect(wired, POLICIES[0], "Sign")


def test_the_right_password_is_refused_over_a_clear_channel(wired):
    async def sign_in():  # node-opcua does not send what is not invited, but asyncua does
        client = asyncua.Client(f"opc.tcp://plc:s3cret@127.0.0.1:{wired.settings['opcua']['port']}")
        client.server_policy = lambda kind: ua.UserTokenPolicy("username", kind)
        await client.connect()

    with pytest.raises(ua.uaerrors.BadIdentityTokenRejected):
        asyncio.run(sign_in())


@pytest.mark.parametrize("credentials", [("plc", "typo"), ("admin", PLC[1])])
def test_there_is_no_other_user(wired, connect, credentials):
    with pytest.raises(RefusedError, match="BadUserAccessDenied"):
        connect(wired, POLICIES[0]).begin(*credentials)


def test_even_the_user_changes_nothing_but_the_signals_values(plc):
    answers = plc.write(collect=("Boolean", True), step=("Byte", 1, "Good", "AccessLevel"), typo=RINSE)
    assert answers == ["BadNotWritable", "BadNotWritable", "BadNodeIdUnknown"]
    for service in "AddNodes", "DeleteNodes", "AddReferences", "DeleteReferences", "Call", "RegisterServer":
        with pytest.raises(RefusedError, match="BadServiceUnsupported"):
            plc.ask("request", service, {})


def test_a_session_stays_on_its_own_channel(wired, connect, plc):
    with pytest.raises(RefusedError, match="BadSessionIdInvalid"):
        connect(wired, POLICIES[0]).ask("adopt", plc.name)


def test_a_subscription_is_known_only_to_its_own_client(wired, connect, plc):
    ids, other = {"subscriptionIds": [plc.subscribe("step")]}, connect(wired).begin()
    for service in "SetPublishingMode", "TransferSubscriptions", "DeleteSubscriptions":
        assert other.ask("request", service, ids) == ["BadSubscriptionIdInvalid"]
    plc.write(step=("Int16", 1))
    plc.hears("step", 1)


def test_a_request_for_too_much_is_refused(plc):
    assert len(plc.ask("read", [node("valid")] * MOST_NODES)) == MOST_NODES
    with pytest.raises(RefusedError, match="BadTooManyOperations"):
        plc.ask("request", "Read", {"nodesToRead": [{"nodeId": node("valid")}] * (MOST_NODES + 1)})


@pytest.mark.parametrize("sent", [b"GET / HTTP/1.1\r\n\r\n", struct.pack("<4sI", b"HELF", 10**6), bytes(8)])
def test_what_is_not_opc_ua_or_is_too_long_ends_only_its_own_connection(wired, plc, sent):
    with socket.create_connection(("127.0.0.1", wired.settings["opcua"]["port"]), PATIENCE_S) as link:
        link.sendall(sent)
        with suppress(ConnectionResetError):
            assert link.recv(100) == b""
    assert plc.write(step=RINSE) == ["Good"]


def test_idle_connections_make_way_and_push_out_nobody_who_is_working(wired, connect, plc, cleanup):
    onlooker, address = connect(wired).begin(), ("127.0.0.1", wired.settings["opcua"]["port"])
    idle = [cleanup.enter_context(socket.create_connection(address, PATIENCE_S)) for _ in range(MOST_CLIENTS)]
    assert idle[0].recv(1) == b""
    connect(wired).begin().wait(state_text="record")
    onlooker.wait(state_text="record")
    assert plc.write(step=RINSE) == ["Good"]
