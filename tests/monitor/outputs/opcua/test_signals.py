"""The plant's signals, written by a stock client."""

from itertools import count

import psutil
import pytest

from config.settings import load_settings
from models.signals import Signal, Step, Valve
from monitor.embedded_broker import free_port
from monitor.journal.checkpoint import Cursor
from monitor.outputs.opcua.output import OpcuaOutput
from monitor.outputs.signal_board import SignalBoard
from tests.monitor.outputs.opcua.stock import Client
from tests.plant import Service, listening, until

PASSWORD = "s3cret-密码"
BEATS = count()


def wired(folder):
    (folder / "password").write_text(f"{PASSWORD}\n", "utf-8")
    opcua = {"port": free_port(), "username": "plc", "password_file": folder / "password"}
    return {"opcua": opcua, "signals": {"route": "opcua", "timeout_s": 600}}


def beat(plc):
    for _ in range(2):  # only a change is a sign of life
        assert plc.write(plc_heartbeat=("UInt16", next(BEATS))) == ["Good"]


class Board(SignalBoard):
    def __init__(self):
        super().__init__(600, count().__next__, lambda: None)
        self.landings = []

    def write(self, signals):
        super().write(signals)
        self.landings.append(set(signals))


@pytest.fixture(scope="module")
def tell(node_opcua, tmp_path_factory):
    """Write to a server with no loop behind it. Gives the answers, what landed at once, and what the board holds."""
    folder, board = tmp_path_factory.mktemp("signals"), Board()
    service = Service(folder, mode="record", source={"driver": "simulator"}, **wired(folder))
    output = OpcuaOutput(load_settings(service.config), Cursor(), board)
    plc = Client(node_opcua, service.settings["opcua"]["port"], "Basic256Sha256").begin("plc", PASSWORD)
    beat(plc)
    until(lambda: len(board.landings) == 2)

    def write(**writes):
        board.landings.clear()
        answers = plc.write(**writes)
        assert until(lambda: board.landings) == [set(writes)]
        return answers, board.read().values

    write.plc = plc
    yield write
    plc.ask("leave")
    output.close()


def test_the_signals_of_one_write_land_together_and_can_be_read_back(tell):
    answers, told = tell(
        step=("Int16", 2),
        pump=("Boolean", True),
        valve=("Int16", 1),
        flow_l_min=("Float", 2.5),
        batch=("String", "丹7\0 "),
    )
    assert answers == ["Good"] * 5
    assert told == {"step": Step.RINSE, "pump": True, "valve": Valve.PRODUCT, "flow_l_min": 2.5, "batch": "丹7"}
    tell.plc.wait(step=2, pump=True, valve=1, flow_l_min=2.5, batch="丹7")


@pytest.mark.parametrize("kind", ["Boolean", "SByte", "Byte", "UInt16", "Int32", "UInt32", "Int64", "Float", "Double"])
def test_a_number_may_come_in_any_width(tell, kind):
    tell(valve=("Int16", 0), pump=("Boolean", False))
    one = kind, kind == "Boolean" or 1
    answers, told = tell(valve=one, pump=one)
    assert (answers, told[Signal.VALVE], told[Signal.PUMP]) == (["Good"] * 2, Valve.PRODUCT, True)
    assert tell.plc.read("valve")["valve"] == {"value": 1, "type": "Int16", "status": "Good"}


@pytest.mark.parametrize(
    ("write", "answer", "said"),
    [
        (("Int16", 3, "BadSensorFailure"), "Good", "BadSensorFailure"),
        (("Int16", 3, "UncertainLastUsableValue"), "Good", "UncertainLastUsableValue"),
        (("Int16", 9), "Good", "9"),
        (("UInt32", 4_000_000_000), "Good", "4000000000"),
        (("Double", 2.5), "Good", "2.5"),
        (("Double", "NaN"), "BadTypeMismatch", "the Double nan"),
        (("String", "3"), "BadTypeMismatch", "the String '3'"),
        (("Int16", [3, 3]), "BadTypeMismatch", "the Int16 [3, 3]"),
    ],
)
def test_a_value_that_cannot_be_used_makes_the_signal_unknown(tell, write, answer, said):
    tell(step=("Int16", 2))
    answers, told = tell(step=write)
    assert answers == [answer]
    assert str(told[Signal.STEP]) in (f"step is {said}, which is out of range", f"step has the status {said}")
    assert tell.plc.read("step")["step"]["type"] in ("Int16", "Null")


def test_the_plant_starts_a_batch_and_is_asked_again_after_the_server_dies(recorder, connect, tmp_path):
    service = recorder(**wired(tmp_path)).start()
    plc = connect(service, "Basic256Sha256").begin("plc", PASSWORD)
    beat(plc)
    plc.write(step=("Int16", 3), batch=("String", "B7"))
    service.wait(batch="B7")

    (server,) = psutil.Process(service.process.pid).children()
    command_line = server.cmdline()
    server.kill()
    until(lambda: service.alarms() >= {"opcua_failing", "signal_unknown"}, "the alarms")
    until(lambda: listening(service.settings["opcua"]["port"]), "the next server")
    assert connect(service).begin().read("step")["step"]["status"] == "BadWaitingForInitialData"

    service.stop()
    files = b"".join(path.read_bytes() for path in (service.log, *service.state_dir.iterdir()) if path.is_file())
    assert b"password_file" in files  # the settings are in the journal, so this search can see them
    assert b"s3cret" not in files + str(command_line).encode()
