import pytest

from models.reasons import Why
from models.signals import Signal, Step, Valve
from monitor.outputs.signal_board import SignalBoard


class Board:
    def __init__(self):
        self.now_s, self.beats = 100.0, 0
        self.board = SignalBoard(10, lambda: self.now_s, lambda: None)

    def write(self, **signals):
        self.board.write({Signal(name): value for name, value in signals.items()})
        return self

    def beat(self, seconds=2, **signals):
        for _ in range(seconds):
            self.now_s, self.beats = self.now_s + 1, self.beats + 1
            self.write(plc_heartbeat=self.beats, **signals).board.read()
        return self

    @property
    def says(self):
        told = self.board.read()
        return told.silence.code if told.silence else told.values


@pytest.mark.parametrize(
    ("name", "spellings", "value"),
    [
        ("step", [4, "4", 4.0, "4.0", "regenerate", "REGENERATE"], Step.REGENERATE),
        ("valve", [1, True, "1", "Product"], Valve.PRODUCT),
        ("pump", [0, False, "0", "false", "OFF"], False),
        ("flow_l_min", [2, "2", "2.0", 2.0], 2.0),
        ("batch", ["丹参 007", " 丹参 007 ", "丹参 007".encode()], "丹参 007"),
    ],
)
def test_a_signal_may_be_a_number_or_a_word(name, spellings, value):
    assert [Board().beat(**{name: raw}).says for raw in spellings] == [{name: value}] * len(spellings)


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("step", [5, -1, 2.5, "", "eluting", None, "{}"]),
        ("valve", [3, "open"]),
        ("pump", [2, "maybe"]),
        ("flow_l_min", [-0.5, float("nan"), "inf", "2,5", 1e9, [2]]),
        ("batch", ["a\nb", "x" * 81, b"\xb5\xa4"]),
    ],
)
def test_what_is_out_of_range_replaces_the_last_value(name, wrong):
    for raw in wrong:
        assert Board().beat(**{name: "1"}).write(**{name: raw}).says[name].why is Why.SIGNAL_OUT_OF_RANGE


def test_only_a_heartbeat_that_changes_is_alive():
    board = Board()
    for expected in ["plc_awaited"] * 9 + ["plc_silent"] * 2:
        board.now_s += 1
        assert board.write(plc_heartbeat=7, step=1).says == expected
    assert board.write(plc_heartbeat=Why.SIGNAL_RETAINED(signal="plc_heartbeat")).says == "plc_silent"
    assert board.write(plc_heartbeat=8).says == {"step": Step.LOAD}


def test_values_last_while_the_heartbeat_does_and_do_not_come_back_with_it():
    board = Board().write(step=2, pump=1).beat(60)
    assert board.says == {"step": Step.RINSE, "pump": True}
    board.now_s += 10
    assert board.says == "plc_silent"
    assert board.write(pump=0).beat().says == {"pump": False}
    board.board.forget()
    assert board.says == {}


def test_elute_waits_for_the_name_behind_it_but_every_other_step_acts_at_once():
    board = Board().beat(step=2, batch="old").write(step=3)
    assert board.says["step"] is Step.RINSE
    board.write(batch="new").now_s += 0.5
    assert board.says == {"step": Step.ELUTE, "batch": "new"}
    assert board.write(step=4).says["step"] is Step.REGENERATE


def test_a_meters_jitter_is_news_only_now_and_then_but_a_real_change_at_once():
    board, heard = Board().beat(flow_l_min=2), set()
    for tick in range(1000):
        board.now_s += 0.05
        heard.add(board.write(plc_heartbeat=tick, flow_l_min=2 + 0.02 * (-1) ** tick + tick * 1e-6).says["flow_l_min"])
    assert 5 < len(heard) < 25
    board.now_s += 0.1
    assert board.write(flow_l_min=4).says == {"flow_l_min": 4}
    assert board.write(flow_l_min=0).says == {"flow_l_min": 0}
