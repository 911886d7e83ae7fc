from tests.plant import Service, until


def test_two_services_of_one_name_fall_silent_instead_of_taking_turns(
    recorder, mosquitto, subscribe, tmp_path, cleanup
):
    subscriber = subscribe(mosquitto.port)
    first = recorder(mqtt={"port": mosquitto.port}).start()
    copy = Service(tmp_path / "copy", **first.settings)
    cleanup.callback(copy.kill)
    copy.start()
    until(lambda: all("broker_away" in twin.alarms() for twin in (first, copy)), "both to raise the alarm")
    assert "another service" in str(first.status()["alarms"])
    assert subscriber.heard("decision")[-1]["state"] == "offline"

    since = len(subscriber.messages)
    copy.stop()
    subscriber.wait("decision", since, state="record")
