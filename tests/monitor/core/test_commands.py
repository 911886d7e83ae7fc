import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.reasons import Why
from monitor.core.alarms import Health
from monitor.core.commands import COMMANDS
from monitor.core.messages import Job, JobDone, ModelFacts, Stopping, Verb
from tests.monitor.core.scenes import MODEL, Core

OTHER = ModelFacts("fedcba9876543210", MODEL.targets)
OFF = Why.QUOTED(text="the standard reads 8 % low")


def check_standard(core, passes):
    core.give(JobDone(core.ask("check-standard").order, passes, OFF, check_failed=not passes))


def test_every_verb_has_a_meaning():
    assert COMMANDS.keys() == set(Verb)


@pytest.mark.parametrize(("action", "collect"), [("force-collect", True), ("force-divert", False)])
def test_a_force_holds_for_its_time_and_then_expires(action, collect):
    core, level = Core(), 0 if collect else 4
    core.do("start") if collect else core.collect()
    core.do(action, reason="a short one", minutes=2)
    core.flow(level, level, minutes=1.9)
    assert (core.told, core.state.health) == (("forced", collect, True), Health.FUNCTION_CHECK)
    core.flow(level, level, minutes=0.2)
    assert core.told == ("armed" if collect else "collecting", not collect, True)


@pytest.mark.parametrize(
    ("action", "details", "code"),
    [
        ("blank", {}, "mid_collection"),
        ("start", {}, "still_open"),
        ("end", {"batch": "B8"}, "wrong_batch"),
        ("load-model", {"model": "other.json"}, "mid_batch"),
        ("mark-start", {}, "commanding"),
        ("automatic", {}, "not_forced"),
        ("resume", {}, "nothing_to_resume"),
    ],
)
def test_a_refused_command_changes_nothing_and_is_recorded(action, details, code):
    core = Core().collect()
    before = core.state
    assert core.refusal(action, **details) == code
    assert core.state == before.but(event_seq=before.event_seq + 1)
    assert (core.events("command", "B1")[-1].details["ok"], core.events()[-1].details["who"]) == (False, "ann")


@pytest.mark.parametrize("verb", [verb for verb, meaning in COMMANDS.items() if meaning.in_batch])
def test_between_batches_a_batchs_command_is_refused(verb):
    assert Core().refusal(verb, reason="why not") == "no_batch"


def test_a_batchs_record_says_who_started_and_ended_it_and_its_name_is_used_once():
    core = Core()
    core.do("start", batch="B1")
    core.do("end")
    assert [event.details["action"] for event in core.events("command", "B1")] == ["start", "end"]
    assert {core.refusal("start", batch=name) for name in ("B1", "b1", "B 1")} == {"name_taken"}


def test_grab_samples_are_numbered_unless_they_are_named():
    core = Core().collect()
    replies = core.do("sample"), core.do("sample", sample="G1"), core.do("sample")
    assert [reply.reason.parameters["sample"] for reply in replies] == ["B1-01", "G1", "B1-03"]


def test_a_failed_check_standard_refuses_a_start_until_it_is_mended():
    core = Core()
    check_standard(core, passes=False)
    core.restart()
    assert (core.alarms, core.state.health) == ({"check_standard"}, Health.OUT_OF_SPECIFICATION)
    assert "8 % low" in str(core.ask("start").reason)
    assert core.state.batch is None
    check_standard(core, passes=True)
    assert (core.alarms, core.state.health) == (set(), Health.GOOD)
    core.do("start")
    assert not core.events("overridden")


def test_a_check_that_fails_after_the_start_holds_the_batch_until_it_is_overridden():
    core = Core()
    core.do("start")
    check_standard(core, passes=False)
    core.flow(0, 0.5, 2, 4, 6)
    assert not core.state.decision.collect
    assert core.refusal("vouch") == "needs_override"
    core.do("vouch", reason="the standard is out of date")
    core.flow(7, 8)
    assert core.state.decision.collect


def test_a_check_that_could_not_be_made_mends_nothing():
    core = Core()
    check_standard(core, passes=False)
    core.give(JobDone(core.ask("check-standard").order, False, Why.QUOTED(text="the port has gone")))
    assert core.refusal("start") == "not_ready"


@pytest.mark.parametrize("fault", ["standard", "blank"])
def test_a_reason_overrides_an_unfit_instrument_and_stands_in_the_record(fault):
    core = Core()
    check_standard(core, passes=False) if fault == "standard" else core.surround(unready=OFF)
    assert core.state.health is not Health.GOOD
    assert core.refusal("start") == "not_ready"
    core.do("start", batch="B1", reason="the standard is out of date")
    (event,) = core.events("overridden", "B1")
    assert all(words in event.text for words in ("ann", "8 % low", "out of date"))


@pytest.mark.parametrize("mode", ["shadow", "record"])
def test_a_mode_that_commands_nothing_starts_on_any_instrument_and_cannot_force(mode):
    core = Core(mode=mode)
    core.surround(unready=OFF)
    core.do("start")
    assert core.refusal("force-collect", reason="no") == "not_commanding"
    core.flow(0, 0, 4, minutes=20)
    core.do("mark-start")
    assert (core.told, core.state.summary.marked_start_min) == ((mode, False, False), pytest.approx(20))
    assert bool(core.events("start")) == (mode == "shadow")


def test_no_batch_starts_while_the_cell_holds_a_blank():
    core = Core()
    job = core.ask("blank")
    assert (core.refusal("start"), core.refusal("dark"), core.state.health) == ("busy", "busy", Health.FUNCTION_CHECK)
    core.give(JobDone(job.order, True, Why.QUOTED(text="taken")))
    core.do("start")


def test_a_model_that_is_still_loading_when_a_batch_starts_is_not_used():
    core = Core()
    job = core.ask("load-model", model="other.json")
    core.do("start")
    reply = core.give(JobDone(job.order, True, Why.MODEL_IN_USE(model=OTHER.digest), OTHER))[-1]
    assert (reply.ok, core.state.model) == (False, MODEL.digest)


def test_a_stopping_service_obeys_nothing():
    core = Core().collect()
    core.give(Stopping())
    assert core.refusal("force-collect", reason="late") == "stopping"
    assert core.told == ("offline", False, False)


@given(
    st.sampled_from(["control", "shadow", "record"]),
    st.lists(st.sampled_from([*Verb, Verb.START, "restart"]) | st.floats(0, 5), max_size=40),
)
def test_whatever_is_done_events_are_numbered_in_turn_and_only_a_batch_in_control_collects(mode, doings):
    core = Core(mode=mode)
    for doing in doings:
        if isinstance(doing, float):
            core.flow(doing, doing, minutes=0.5)
        elif doing == "restart":
            core.restart()
        elif isinstance(job := core.ask(doing, reason="a test"), Job):
            core.give(JobDone(job.order, True, OFF))
        assert not core.state.decision.collect or (mode == "control" and core.state.batch)
    assert [event.seq for event in core.events()] == list(range(1, core.state.event_seq + 1))
