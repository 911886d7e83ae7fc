"""What is said, and when, in simulated time."""

import json
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.watch import MOST_COLUMNS, Recipient, WatchSettings
from models.reasons import Why
from monitor.core.alarms import ALARMS
from monitor.journal.entries import stamp
from monitor.outputs.mqtt import WILL
from monitor.watch.core.column import MOST_ALARMS
from monitor.watch.core.link import Answered, Away
from monitor.watch.core.outbox import Outbox, conclude, lasting_troubles, post, take
from monitor.watch.core.payloads import read
from monitor.watch.core.plant import Tick, begin, step
from tests.monitor.watch.rig import alarm, decision

EPOCH_S = 1_800_000_000
MANY = [f"c{number}" for number in range(200)]


class Scene:
    """Columns in `beating` send a decision every 2 s, and the broker answers while it is `awake`."""

    def __init__(self, beating=("c1",), recipient=None, skew_s=0, state="armed", **settings):
        self.now_s, self.awake, self.failure, self.letters, self.tried_s = 0.0, True, "", [], []
        self.beating, self.skew_s, self.state = list(beating), skew_s, state
        self.plant = begin(WatchSettings(**settings), self.now_s)
        self.outbox = Outbox("shift", Recipient(url_env="URL", **recipient or {}))
        self.wait(2.5)

    @property
    def their_s(self):
        return EPOCH_S + self.now_s + self.skew_s

    def give(self, given):
        self.plant, notices = step(self.plant, given, self.now_s)
        self.outbox = post(self.outbox, notices) if notices else self.outbox

    def say(self, topic, payload, retained=False):
        content = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        self.give(read("elucut", f"elucut/{topic}", content, retained, EPOCH_S + self.now_s))

    def alarm(self, name, column="c1", **how):
        self.say(f"{column}/alarm/{name}", alarm(name, **how))

    def event(self, kind, why, age_s=0, **fields):
        event = {"seq": 1, "time": stamp(self.their_s - age_s), "batch": "B1", "kind": kind, **asdict(why)} | fields
        self.say("c1/event", event)
        return event

    def wait(self, seconds):
        """Gives the letters that were delivered meanwhile."""
        since = len(self.letters)
        for _ in range(round(2 * seconds)):
            self.now_s += 0.5
            if self.awake:
                self.give(Answered())
                for name in self.beating if self.now_s % 2 == 0 else ():
                    self.say(f"{name}/decision", decision(self.their_s, self.state))
            self.give(Tick())
            self.send()
        return self.letters[since:]

    def send(self):
        self.outbox, letter = take(self.outbox, self.now_s, rehearsal=False)
        if letter:
            self.outbox = conclude(self.outbox, self.failure, self.now_s)
            self.tried_s.append(self.now_s)
            self.letters += [] if self.failure else [letter.body]

    def headings(self, seconds):
        return [part.splitlines()[0] for letter in self.wait(seconds) for part in letter.split("\n\n")]


@pytest.mark.parametrize("state", ["armed", "shadow", "record"])
@pytest.mark.parametrize("skew_s", [0, -86_400, 86_400])
def test_a_living_column_is_no_news_in_any_mode_and_by_any_clock(state, skew_s):
    scene = Scene(state=state, skew_s=skew_s)
    scene.alarm("blind", active=False, acknowledged=True)
    assert scene.wait(60) == []


def test_a_high_alarm_is_repeated_until_it_is_acknowledged_and_a_medium_one_is_told_once():
    scene = Scene(repeat_min=1)
    scene.alarm("no_spectra")
    known = ALARMS["no_spectra"]
    assert scene.wait(0.5) == [f"c1: High alarm: {known.meaning}\nnone for 20 s\n{known.remedy}"]
    scene.alarm("no_peak")
    assert scene.headings(130) == [
        "c1: Medium alarm: The peak has not come in the expected time.",
        *["c1: Still a high alarm: No spectra are arriving."] * 2,
    ]
    scene.alarm("no_spectra", acknowledged=True)
    assert scene.wait(200) == []
    scene.alarm("no_spectra", active=False, acknowledged=True)
    assert scene.headings(31) == ["c1: Cleared: No spectra are arriving."]


def test_a_flickering_alarm_is_one_alarm_unless_it_was_acknowledged():
    scene = Scene()
    for active in [True, False] * 20:
        scene.alarm("blind", active=active)
        scene.wait(5)
    assert len(scene.letters) == 1
    scene.alarm("blind", acknowledged=True)
    scene.alarm("blind", active=False, acknowledged=True)
    scene.alarm("blind")
    assert "High alarm" in scene.wait(1)[0]


def test_a_high_alarm_that_was_over_before_it_was_heard_of_is_told_once():
    scene = Scene()
    scene.alarm("no_spectra", active=False, acknowledged=True)
    for _ in range(2):
        scene.alarm("no_spectra", active=False)
        scene.wait(40)
    assert [letter.splitlines()[0] for letter in scene.letters] == [
        "c1: A high alarm came and went unacknowledged: No spectra are arriving."
    ]


def test_of_the_alarms_that_stand_at_the_start_only_the_unacknowledged_are_told():
    scene = Scene()
    scene.say("c1/alarm/no_spectra", alarm("no_spectra"), retained=True)
    scene.say("c1/alarm/blind", alarm("blind", acknowledged=True), retained=True)
    scene.say("c1/alarm/overdue", alarm("overdue", active=False), retained=True)
    assert scene.headings(60) == ["c1: High alarm: No spectra are arriving."]


@pytest.mark.parametrize(
    ("last", "heading", "repeats"),
    [
        (WILL, "High alarm: The service has died, or has lost the broker.", 1),
        (decision(0, "collecting"), "High alarm: The last decision has expired, and no new one has come.", 1),
        (decision(0, "offline"), "High alarm: The service was stopped during a batch.", 0),
        (decision(0, "offline", batch=None), "Medium alarm: The service was stopped.", 0),
    ],
)
@pytest.mark.parametrize("retained", [False, True], ids=["while watched", "before the start"])
def test_each_way_for_a_service_to_go_is_told_and_so_is_its_return(last, heading, repeats, retained):
    scene = Scene(beating=[] if retained else ["c1"], repeat_min=1)
    scene.beating = []
    scene.say("c1/decision", last, retained)
    assert scene.headings(12) == [f"c1: {heading}"]
    assert len(scene.wait(65)) == repeats
    scene.beating = ["c1"]
    assert scene.headings(100) == ["c1: The service is back."]


def test_the_alarms_that_a_dead_service_left_are_not_repeated():
    scene = Scene(beating=[], repeat_min=1)
    scene.alarm("blind")
    scene.say("c1/decision", WILL)
    scene.wait(10)
    assert scene.headings(60) == ["c1: Still a high alarm: The service has died, or has lost the broker."]


def test_a_named_column_that_never_speaks_is_reported():
    assert Scene(columns=["c1", "c2"]).headings(30) == ["c2: High alarm: No decision has been heard from this column."]


def test_a_broker_without_columns_is_reported():
    assert Scene(beating=[]).headings(30) == ["Medium alarm: No column has been heard under the prefix elucut."]


def test_a_column_is_retired_in_the_settings_or_by_deleting_what_the_broker_has_kept():
    scene = Scene(retired=["c2"])
    for name in "c2", "c3":
        scene.say(f"{name}/decision", WILL, retained=True)
    for topic in "c3/decision", "c3/alarm/blind":
        scene.say(topic, b"")
    assert (scene.wait(60), list(scene.plant.columns)) == ([], ["c1"])


@pytest.mark.parametrize("frozen", [False, True], ids=["restarted", "frozen"])
def test_a_lost_broker_is_one_trouble_and_hides_no_death(frozen):
    scene = Scene(beating=MANY[:20])
    scene.awake = False
    if not frozen:
        for name in scene.beating:
            scene.say(f"{name}/decision", WILL)
        scene.give(Away("the connection was lost"))
    assert scene.headings(60) == ["High alarm: The broker is lost, so nothing is known of any column."]

    scene.awake, scene.beating = True, []
    for name in MANY[:20]:
        scene.say(f"{name}/decision", WILL, retained=not frozen)
    scene.wait(4)
    scene.beating = MANY[1:20]
    for active in True, False:
        for name in scene.beating:
            scene.alarm("broker_away", name, active=active)
        assert scene.wait(5) == []
    assert scene.headings(60) == [
        "c0: High alarm: The service has died, or has lost the broker.",
        "The broker is back.",
    ]


def test_a_broker_that_keeps_breaking_off_hides_no_death():
    scene = Scene()
    scene.beating = []
    for _ in range(5):
        scene.give(Away("the connection was lost"))
        scene.wait(10)
    assert "has expired" in scene.letters[0]


@pytest.mark.parametrize("skew_s", [0, -3600, 3600])
def test_an_event_is_told_once_and_with_its_age_by_its_own_clock(skew_s):
    scene = Scene(skew_s=skew_s)
    scene.event("start", Why.EARLIEST_START(), age_s=7200)
    scene.event("warning", Why.STOP_SOON(minutes=10), age_s=900)
    scene.event("stop", Why.FELL_UNDER(level=1), age_s=300)
    assert scene.wait(1) == ["c1 (5 min ago): Stop collecting.\nBatch B1: fell under the stop level 1"]
    unnumbered = scene.event("warning", Why.START_SOON(minutes=10), seq=None)
    assert scene.headings(5) == ["c1: Warning: start in about 10 min."]
    scene.say("c1/event", unnumbered | {"seq": 7})
    scene.event("sample", Why.GRAB_SAMPLE(sample="S1"))
    assert scene.wait(10) == []


@pytest.mark.parametrize(("state", "caveat"), [("shadow", "advice only"), ("forced", "does not follow this")])
def test_a_cut_that_moves_no_valve_says_so(state, caveat):
    scene = Scene(state=state)
    scene.event("start", Why.EARLIEST_START())
    assert scene.headings(1)[0].endswith(f"{caveat}: Start collecting.")


@pytest.mark.parametrize("fields", [{"code": "newer"}, {"parameters": {}}, {"parameters": {"level": "high"}}])
def test_what_the_catalogue_cannot_word_is_told_as_the_service_put_it(fields):
    scene = Scene()
    scene.event("stop", Why.FELL_UNDER(level=1), text="its own words", **fields)
    scene.say("c1/alarm/newer", alarm("no_peak") | {"meaning": "Its own meaning."})
    (letter,) = scene.wait(1)
    assert "Batch B1: its own words" in letter
    assert "c1: Medium alarm: Its own meaning." in letter


def test_text_from_users_cannot_mention_link_or_forge_a_line():
    scene = Scene()
    scene.event("forced", Why.QUOTED(text='<at user_id="all">@all [x](http://a.example)'), batch="B\nc2: High\u202e")
    assert scene.wait(1)[0].splitlines()[1:] == ['Batch B c2: High: ＜at user_id="all"＞＠all ［x］(http：//a.example)']


def test_two_hundred_alarms_at_once_make_one_letter():
    scene = Scene(beating=MANY)
    for name in MANY:
        scene.alarm("no_spectra", name, detail=f"none on {name}")
    assert scene.headings(3) == [f"{', '.join(MANY)}: High alarm: No spectra are arriving."]


def test_a_high_alarm_goes_at_once_though_cuts_have_used_their_share():
    scene = Scene()
    for _ in range(60):
        scene.event("start", Why.EARLIEST_START())
        scene.wait(1)
    scene.alarm("blind")
    assert "High alarm" in scene.wait(1)[0]


def test_a_recipient_gets_only_its_own_columns_and_severities():
    scene = Scene(["c1", "c2"], recipient={"columns": ["c1"], "severity": "high", "cuts": False})
    scene.alarm("no_spectra", "c2")
    scene.alarm("no_peak")
    scene.event("start", Why.EARLIEST_START())
    scene.alarm("no_spectra")
    scene.awake = False
    assert [heading[:24] for heading in scene.headings(10)] == ["c1: High alarm: No spect", "High alarm: The broker i"]


def test_a_recipient_that_was_down_learns_of_the_alarm_but_not_of_the_outdated_warning():
    scene = Scene(repeat_min=60)
    scene.failure = "refused"
    scene.alarm("no_spectra")
    scene.event("warning", Why.START_SOON(minutes=10))
    scene.wait(290)
    scene.give(Tick(lasting_troubles([scene.outbox], scene.now_s)))
    assert [trouble.meaning for trouble in scene.plant.told.values()] == [
        "Notifications are not getting through to shift."
    ]
    scene.failure = ""
    assert scene.headings(90) == ["c1 (5 min ago): High alarm: No spectra are arriving."]
    assert scene.outbox.trouble(scene.now_s) is None


def test_columns_and_alarms_past_the_limits_are_not_kept():
    scene = Scene(beating=[f"c{number}" for number in range(MOST_COLUMNS + 5)])
    for number in range(MOST_ALARMS + 5):
        scene.say(f"c1/alarm/a{number}", alarm("no_peak", active=False))
    assert (len(scene.plant.columns), len(scene.plant.columns["c1"].alarms)) == (MOST_COLUMNS, MOST_ALARMS)
    assert "more than 1000 columns" in scene.letters[0]


@pytest.mark.parametrize(
    "content", [b"\xff", b"[]", b"{}", b"[" * 9999, json.dumps(WILL | {"x": "x" * 70_000}).encode()], ids=range(5)
)
def test_garbage_is_counted_and_is_no_sign_of_life(content):
    scene = Scene()
    scene.beating = []
    for _ in range(6):
        scene.say("c1/decision", content)
        scene.wait(2)
    assert scene.plant.unreadable == 6
    assert "has expired" in scene.letters[0]


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text() | st.just("0001-01-01T00:00:00+23:00"),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["code", "parameters", "level", "text"]), inner),
    max_leaves=5,
)
SOUND = {
    "decision": decision(EPOCH_S),
    "alarm/newer": alarm("blind"),
    "event": {"time": stamp(EPOCH_S), "kind": "stop", "batch": "B1", **Why.FELL_UNDER(level=1).as_json("text")},
}


@given(st.sampled_from(list(SOUND)), st.data())
def test_no_value_in_any_field_stops_the_next_alarm(topic, data):
    scene = Scene()
    scene.say(f"c1/{topic}", SOUND[topic] | data.draw(st.dictionaries(st.sampled_from(list(SOUND[topic])), JSON)))
    scene.alarm("no_spectra")
    assert "No spectra" in "".join(scene.wait(3))


HIGH = [name for name, known in ALARMS.items() if known.severity == "high" and name != "broker_away"]
UPSETS = st.tuples(
    st.sampled_from(HIGH), st.integers(1, 30), st.booleans(), st.booleans(), st.sampled_from([0.5, 1, 6])
)


@given(st.lists(UPSETS, max_size=40), st.integers(2, 30))
def test_every_high_alarm_gets_through_within_the_robots_limits(upsets, per_minute):
    scene, raised = Scene([], {"per_minute": per_minute}, rejoin_s=3600, repeat_min=1440), set()
    for name, count, active, failing, pause_s in upsets:
        scene.failure = "refused" if failing else ""
        for column in (f"{'柱' * 20}{number}." for number in range(count)):
            scene.alarm(name, column, active=active)
            raised |= {(column, ALARMS[name].meaning)} if active else set()
        scene.wait(pause_s)
    scene.failure = ""
    while scene.outbox.waiting:
        scene.now_s += 5
        scene.send()
    lines = "\n".join(scene.letters).splitlines()
    assert all(any(column in line and meaning in line for line in lines) for column, meaning in raised)
    assert all(len(letter.encode()) < 2000 for letter in scene.letters)
    assert all(last - first >= 60 for first, last in zip(scene.tried_s, scene.tried_s[per_minute:], strict=False))


def test_no_start_is_told_while_the_plant_forbids_it_and_its_signals_cut_too():
    scene = Scene()
    scene.event("interlock", Why.OTHER_STEP(step="idle"), details={"interlock": True, "turns_valve": False})
    scene.event("start", Why.ROSE_PAST(level=1), details={"interlock": True})
    assert scene.wait(5) == []
    scene.event("interlock", Why.INTERLOCK_LIFTED(), details={"interlock": False, "turns_valve": True})
    assert scene.headings(10) == ["c1: Collect again."]
    scene.event("interlock", Why.PLC_SILENT(seconds=10), details={"interlock": True, "turns_valve": True})
    assert scene.headings(10) == ["c1: Stop collecting."]
