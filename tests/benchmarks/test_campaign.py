"""The short form of `python -m benchmarks campaign`, and proof that its oracle can fail."""

from itertools import product

import numpy as np
import pytest

from benchmarks.campaign import campaign, oracle, registers
from benchmarks.campaign.column import Aim
from benchmarks.campaign.faults import Fault
from benchmarks.campaign.oracle import Peak, Phase, Truth, Violation
from benchmarks.rig import Seen
from models.signals import Valve
from monitor.journal import store
from monitor.journal.entries import stamp
from monitor.simulated_plc import Registers
from tests.plant import Message

# Over the level from 120 s to 180 s
TRUTH = Truth([Peak(np.array([100.0, 120, 150, 180, 200]), np.array([0, 1, 2, 1, 0]) * oracle.LEVEL_G_L)])


@pytest.mark.timeout(600)
def test_every_fault_at_each_cut_and_elsewhere_leaves_nothing_wrong_stale_or_lost(program, simulated, tmp_path):
    program("mosquitto")
    elsewhere = Phase.IDLE, Phase.ARMED, Phase.COLLECTING, Phase.FINISHED, Phase.COLLECTING, Phase.COLLECTING
    elsewhere += Phase.COLLECTING, Phase.COLLECTING, Phase.ARMED
    aims = [*map(Aim._make, product(Fault, (Phase.START, Phase.STOP))), *map(Aim, Fault, elsewhere)]
    outcome = campaign(tmp_path, simulated / "model.json", seed=1, columns=[[aims[n::3]] for n in range(3)])
    assert outcome.violations == []
    assert len(outcome.strikes) == len(aims)
    assert outcome.counts["batches that collected"] > 0
    assert outcome.counts["valid Modbus reads judged"] > 0


def decision(time_s, collect, state="", **fields):
    return {"time": stamp(time_s), "collect": collect, "valid": True, "batch": "B", "state": state} | fields


def kinds(findings):
    return [violation for violation, _ in findings]


@pytest.mark.parametrize(
    ("time_s", "collect", "wrong"),
    [(105, True, True), (105, False, False), (150, False, True), (150, True, False), (195, True, True)],
)
def test_the_oracle_knows_a_wrong_decision(time_s, collect, wrong):
    assert kinds(oracle.wrong_decisions([decision(time_s, collect)], [], TRUTH)) == [Violation.WRONG] * wrong


def test_the_oracle_allows_the_grace_time_only_to_a_blind_service():
    late = [decision(187.5, True)]
    readings = [{"time": stamp(time_s), "valid": True} for time_s in np.arange(180, 187.5, 0.1)]
    assert kinds(oracle.wrong_decisions(late, [], TRUTH)) == []
    assert kinds(oracle.wrong_decisions(late, readings, TRUTH)) == [Violation.WRONG]


def test_the_oracle_knows_a_cut_that_reopens_and_a_wrong_reading():
    reopened = [decision(180, False, "finished"), decision(181, True, "collecting")]
    assert kinds(oracle.wrong_decisions(reopened, [], TRUTH)) == [Violation.WRONG]
    readings = [{"time": stamp(150), "valid": valid, "value": 1.0} for valid in (True, False)]
    assert kinds(oracle.wrong_readings(readings, TRUTH)) == [Violation.READING]


@pytest.mark.parametrize(
    ("retained", "numbers", "stale"), [(False, [1, 2, 1], 0), (False, [2, 1], 1), (True, [1, 2, 1], 1)]
)
def test_the_oracle_tells_a_stale_decision_from_a_repeat(retained, numbers, stale):
    messages = [Message("decision", {"seq": seq}, retained, 0) for seq in numbers]
    assert kinds(oracle.stale_decisions(messages)) == [Violation.STALE] * stale


def test_the_oracle_knows_what_was_lost_or_never_arrived(tmp_path):
    db = store.connect(tmp_path, create=True)
    store.append(db, [store.Record(0.0, None, store.Kind.EVENT, '{"seq": 1, "kind": "service"}')])
    db.close()
    journal, heard = tmp_path / store.FILE_NAME, [{"seq": 2, "kind": "service"}]
    announced = [decision(150, True, reason="", recorded=True)]
    assert kinds(oracle.missing_events(journal, heard)) == [Violation.MISSING]
    assert kinds(oracle.lost_records(journal, {2: b"hash"}, heard, announced)) == [Violation.LOST] * 3


def cycles(from_s, seconds, collect=1, beating=True, valve=Valve.PRODUCT, is_silent=False, state=3):
    times_s = np.arange(from_s, from_s + seconds, 0.1).tolist()
    return [Seen(t, Registers(int(2 * t) * beating, collect, 1, 0, state, 0, 0, -1), valve, is_silent) for t in times_s]


def test_the_oracle_knows_wrong_stale_and_torn_registers():
    assert kinds(registers.wrong_registers(cycles(150, 5), [], TRUTH)) == []
    for wrong in cycles(105, 0.3), cycles(150, 3, beating=False), cycles(150, 0.05, state=5):
        assert kinds(registers.wrong_registers(wrong, [], TRUTH)) == [Violation.REGISTERS]


def test_the_oracle_knows_a_silent_plc_that_is_trusted_and_a_stuck_valve_that_is_not_reported():
    assert kinds(registers.trusted_silence(cycles(150, 2, is_silent=True))) == []
    assert kinds(registers.trusted_silence(cycles(150, 4, is_silent=True))) == [Violation.SILENCE]
    stuck, alarm = cycles(150, 4, valve=Valve.WASTE), {"name": "valve_stuck", "active": True}
    assert kinds(registers.unreported_valves(stuck, [])) == [Violation.VALVE]
    assert kinds(registers.unreported_valves(stuck, [{"kind": "alarm", "time": stamp(151), "details": alarm}])) == []
