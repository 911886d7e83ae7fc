import pytest

from tests.conftest import ROOT
from tests.plant import PATIENCE_S, until

USERS = ("elucut-c1", "plc", "operator", "alerts", "watch", "rehearsal")
TOPICS = (
    "decision",
    "reading",
    "event",
    "alarm/blind",
    "plc/collect",
    "command",
    "command/reply",
    "check",
    "signal/step",
)


@pytest.fixture
def broker(guarded_broker, tmp_path):
    """With the shipped ACL, and one more user who may do anything."""
    acl = tmp_path / "acl"
    acl.write_text((ROOT / "config" / "mosquitto.acl").read_text() + "\nuser witness\ntopic readwrite #\n")
    return guarded_broker({user: f"{user}-secret" for user in (*USERS, "witness")}, f"acl_file {acl}")


@pytest.fixture
def log_in(broker, subscribe):
    def as_user(user, topic="elucut/c1"):
        return subscribe(broker.port, topic, prepare=lambda client: client.username_pw_set(user, f"{user}-secret"))

    return as_user


def publish_everywhere(log_in, user, column="c1"):
    for topic in TOPICS:
        client = log_in(user, "unused").client  # one each, since some Mosquittos hang up after a forbidden message
        client.publish(f"elucut/{column}/{topic}", "{}", qos=1).wait_for_publish(PATIENCE_S)
        client.disconnect()


def heard_by(subscriber):
    """Mosquitto answers each client in order, so whatever was passed on comes before this acknowledgement."""
    answered = []
    subscriber.client.on_unsubscribe = lambda *_: answered.append(True)
    subscriber.client.unsubscribe(f"{subscriber.topic}/#")
    until(lambda: answered, "the acknowledgement")
    return {message.topic for message in subscriber.messages}


@pytest.mark.parametrize(
    ("user", "writes", "reads"),
    [
        ("elucut-c1", set(TOPICS) - {"command", "signal/step"}, {"command", "check", "signal/step"}),
        ("plc", {"signal/step"}, {"decision", "plc/collect"}),
        ("operator", {"command"}, set(TOPICS)),
        ("alerts", set(), {"decision", "alarm/blind", "event"}),
        ("watch", set(), {"decision", "reading", "alarm/blind", "event"}),
        ("rehearsal", set(), set()),
    ],
)
def test_each_role_writes_and_reads_only_its_own_topics(log_in, user, writes, reads):
    witness = log_in("witness")
    publish_everywhere(log_in, user)
    assert heard_by(witness) == writes
    role = log_in(user)
    publish_everywhere(log_in, "witness")
    assert heard_by(role) == reads


def test_one_columns_service_cannot_speak_for_another(log_in):
    witness = log_in("witness", "elucut/c2")
    publish_everywhere(log_in, "elucut-c1", "c2")
    assert heard_by(witness) == set()


def test_the_service_works_and_leaves_its_will_within_the_acl(elucut, recorder, broker, log_in, tmp_path):
    (tmp_path / "password").write_text("elucut-c1-secret\n")
    mqtt = {"port": broker.port, "username": "elucut-c1", "password_file": tmp_path / "password"}
    plc, operator, alerts = map(log_in, ("plc", "operator", "alerts"))
    service = recorder(mqtt=mqtt | {"commands": True}).start()
    plc.wait("plc/heartbeat")
    alerts.wait("alarm/blind")

    assert operator.command("start", batch="B1")["ok"]
    alerts.wait("event", batch="B1")
    assert "passes our messages on" in elucut("check", "-c", service.config).stdout

    service.kill()
    until(lambda: plc.heard("decision")[-1]["state"] == "offline", "the will")


def test_check_finds_a_column_that_the_acl_forgot(elucut, recorder, broker, tmp_path):
    (tmp_path / "password").write_text("elucut-c1-secret")
    mqtt = {"port": broker.port, "username": "elucut-c1", "password_file": tmp_path / "password"}
    assert "ACL" in elucut("check", "-c", recorder(column="c2", mqtt=mqtt).config, code=1).stdout


@pytest.mark.parametrize("line", ["topic write elucut/c1/event", "topic write elucut/c1/decision"])
def test_messages_that_the_acl_drops_raise_an_alarm_and_no_event_counts_as_delivered(
    recorder, broker, log_in, tmp_path, line
):
    def use_acl(text):
        broker.stop()
        (tmp_path / "acl").write_text(text)
        broker.start()

    whole = (tmp_path / "acl").read_text()
    use_acl(whole.replace(line, ""))
    (tmp_path / "password").write_text("elucut-c1-secret")
    service = recorder(mqtt={"port": broker.port, "username": "elucut-c1", "password_file": tmp_path / "password"})
    service.start().do("start", batch="B1")
    (alarm,) = service.wait(health="failure")["alarms"]
    assert (alarm["name"], "ACL" in alarm["detail"] or "Not authorized" in alarm["detail"]) == ("broker_away", True)
    service.stop()

    use_acl(whole)
    alerts = log_in("alerts")
    service.start()
    alerts.wait("event", kind="recording", batch="B1")


def test_an_acl_that_forbids_only_the_plcs_topics_raises_an_alarm(recorder, broker, tmp_path):
    broker.stop()
    (tmp_path / "acl").write_text((tmp_path / "acl").read_text().replace("topic write elucut/c1/plc/+", ""))
    (tmp_path / "password").write_text("elucut-c1-secret")
    mqtt = {"port": broker.start().port, "username": "elucut-c1", "password_file": tmp_path / "password"}
    assert "ACL" in recorder(mqtt=mqtt).start().wait(health="failure")["alarms"][0]["detail"]
