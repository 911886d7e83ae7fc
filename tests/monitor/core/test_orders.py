"""Each command does once what its sender saw, and only if that sender may."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers.sources.source import Scan
from models.reasons import Why
from models.spectrum import Fault
from monitor.core.commands import COMMANDS
from monitor.core.messages import Job, JobDone, ModelFacts, ScanRead, Verb
from monitor.core.orders import offer
from monitor.journal.users import Role
from tests.models.cut.scenes import reading
from tests.monitor.core.scenes import AT_LINE, FLOW_CELL, SPECTRUM, Core

ROLES = {"ann": Role.OPERATOR, "sue": Role.SUPERVISOR}
SUE = {"who": "Sue", "verified": True}
NEW = ModelFacts("fedcba9876543210", ("salviol_b",))
UNREADY = Why.NO_REFERENCE(reference="blank")
BUTTONS = [verb for verb in Verb if verb not in (Verb.STATUS, Verb.SIGN, Verb.ACKNOWLEDGE)]
HAPPENINGS = {
    "rise": lambda core: core.flow(0, 0, 4, 4, minutes=5, sample="S"),
    "fall": lambda core: core.flow(4, 0, 0, minutes=10),
    "silence": lambda core: core.restart(down_s=1000),
    "lost records": lambda core: core.restart(behind=True),
    "no blank": lambda core: core.surround(unready=UNREADY),
}


def suspended():
    core = Core().collect()
    core.wait(200)
    return core


@given(
    st.sampled_from(["control", "shadow", "record"]),
    st.sampled_from([FLOW_CELL, AT_LINE, {"driver": "simulator"}]),
    st.lists(st.sampled_from([*BUTTONS, *[Verb.START] * 4, *HAPPENINGS, *HAPPENINGS]), min_size=5, max_size=25),
)
def test_a_command_is_offered_exactly_when_it_would_be_accepted(mode, source, doings):
    core = Core(interval_s=20, mode=mode, source=source)
    for doing in doings:
        if doing in HAPPENINGS:
            HAPPENINGS[doing](core)
            continue
        before, offered = core.state, offer(core.state, doing)
        assert core.state is before
        fields = {"reason": "why"} if offered.overrides or COMMANDS[doing].needs == "reason" else {}
        answer = core.ask(doing, seen=offered.seen, model=core.state.model, **fields)
        assert (isinstance(answer, Job) or answer.ok) == (offered.refusal is None)
        if isinstance(answer, Job):
            core.give(JobDone(answer.order, True, Why.STANDARD_STORED()))


def test_unpause_and_vouch_each_have_one_meaning_and_resume_has_both():
    core = suspended()
    core.do("pause")
    assert core.refusal("vouch") == "still_paused"
    assert core.do("unpause").reason.code == "unpaused"
    assert (core.refusal("unpause"), core.told[0]) == ("not_paused", "suspended")
    core.do("pause")
    assert [core.do("resume").reason.code for _ in range(2)] == ["unpaused", "resumed"]


def test_a_vouch_for_one_doubt_does_not_answer_a_graver_one_but_a_pause_outlives_a_cut():
    core = suspended()
    seen = offer(core.state, Verb.VOUCH).seen
    core.wait(1000)
    assert core.refusal("vouch", seen=seen) == "changed"
    core = Core()
    core.do("start")
    seen = offer(core.state, Verb.PAUSE).seen
    core.flow(0, 0, 4, 4, minutes=30)
    core.do("pause", seen=seen)


def test_a_sample_id_is_used_once_in_a_batch_also_across_a_restart():
    core = Core().collect()
    core.do("sample", sample="b1-02")
    core.restart()
    assert core.refusal("sample", sample="B1-02 ") == "sample_taken"
    assert str(core.do("sample").reason) == "label the sample B1-03"


def test_each_cut_is_marked_once_and_in_order_and_a_slip_is_taken_back_with_a_reason():
    core = Core(mode="shadow")
    core.do("start")
    assert (core.refusal("mark-stop"), core.refusal("unmark", reason="slip")) == ("stop_before_start", "nothing_marked")
    for action in "mark-start", "mark-stop":
        core.wait(60)
        core.do(action)
        assert core.refusal(action) == "already_marked"
    core.do("unmark", reason="slip")
    core.wait(60)
    core.do("mark-stop")
    assert (core.state.summary.marked_start_min, core.state.summary.marked_stop_min) == (1, 3)
    assert core.do("pause").reason.code == "paused"


def test_after_lost_records_the_operator_can_do_what_the_alarm_asks():
    for action in Verb.START, Verb.END:
        core = Core()
        core.restart(behind=True)
        assert offer(core.state, action).refusal is None
        core.do(action)
        assert core.told[2]


def test_a_dead_lamps_alarm_does_not_clear_when_a_batch_goes_blind_or_the_service_restarts():
    core = Core()

    def darkness(minutes):
        for _ in range(12 * minutes):
            core.wait(5)
            core.give(ScanRead(Scan(core.state.now_s, SPECTRUM), reading(0, fault=Fault.DARK)))

    darkness(1)
    core.do("start")
    darkness(5)
    core.restart()
    core.wait(12)
    assert core.alarms == {"instrument", "blind"}
    assert [event.details["state"] for event in core.events("alarm") if event.details["name"] == "instrument"] == [
        "active"
    ]
    core.flow(0, 0)
    assert core.alarms == set()


@pytest.mark.parametrize(
    ("action", "fields"),
    [
        ("force-divert", {"reason": "x"}),
        ("load-model", {"model": "previous"}),
        ("sign", {"batch": "B1"}),
        ("start", {"reason": "x"}),
    ],
)
def test_forcing_overriding_loading_and_signing_need_a_supervisor_who_has_proved_it(action, fields):
    core = Core()
    core.do("start", batch="B1")
    if action != "force-divert":
        core.do("end")
    core.surround(roles=ROLES, unready=UNREADY)
    assert offer(core.state, Verb(action), **fields).needs_supervisor
    for sender in {"who": "ann", "verified": True}, {"who": "sue"}, {"who": "root", "verified": True}:
        assert core.refusal(action, **fields, **sender) == "needs_supervisor"
    assert not core.events("overridden")
    answer = core.ask(action, **fields, **SUE)
    assert isinstance(answer, Job) or answer.ok


def test_a_newly_named_model_only_advises_until_its_digest_is_approved():
    core = Core()
    core.surround(roles=ROLES)
    assert core.told == ("idle", False, True)
    core.restart(model=NEW)
    assert (core.told, core.alarms) == (("shadow", False, False), {"model_unapproved"})
    core.collect()
    assert core.refusal("approve-model", model="0123456789abcdef", **SUE) == "other_digest"
    assert core.do("approve-model", model=NEW.digest, **SUE).reason.code == "approved_for_next"
    assert core.told == ("shadow", False, False)
    core.do("end")
    core.restart(model=NEW)
    assert (core.collect("B2").told, core.alarms) == (("collecting", True, True), set())
