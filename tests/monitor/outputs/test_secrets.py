import json
from base64 import b64encode
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from monitor.service.gate import request
from tests.plant import until

MARK = "s3cret"
BROKER_PASSWORD, PAGE_PASSWORD, WRONG_PASSWORD = (f"{MARK}-{owner}" for owner in ("broker", "page", "typo"))


def press_button(service, password, action):
    signature = b64encode(f":{password}".encode()).decode()
    headers = {"Content-Type": "application/json", "Authorization": f"Basic {signature}"}
    try:
        answer = build_opener(ProxyHandler({})).open(Request(f"{service.url}command", request(action, "Wu"), headers))
    except HTTPError as refusal:
        answer = refusal
    with answer:
        return json.load(answer)


def test_no_password_reaches_anything_that_the_service_writes_or_serves(
    elucut, recorder, guarded_broker, subscribe, tmp_path
):
    broker = guarded_broker({"c1": BROKER_PASSWORD})
    subscriber = subscribe(broker.port, prepare=lambda client: client.username_pw_set("c1", BROKER_PASSWORD))
    secret = tmp_path / "password"
    secret.write_text(WRONG_PASSWORD)
    service = recorder(
        mqtt={"port": broker.port, "username": "c1", "password_file": secret}, http={"password_env": "PAGE_PASSWORD"}
    ).start(PAGE_PASSWORD=PAGE_PASSWORD)
    until(lambda: "broker_away" in service.alarms(), "the broker to refuse us")
    shown = [elucut("check", "-c", service.config, code=1)]
    secret.write_text(BROKER_PASSWORD)

    presses = [press_button(service, password, "start") for password in (WRONG_PASSWORD, PAGE_PASSWORD)]
    assert [press["ok"] for press in presses] == [False, True]
    subscriber.wait("event", kind="command")
    shown += [presses, *(service.get(path) for path in ("", "present", "past", "metrics", "healthz"))]
    shown += [elucut(*words.split(), "-c", service.config) for words in ("ctl status --json", "batch report")]
    service.stop()

    files = [path.read_bytes() for path in (service.log, *service.state_dir.rglob("*")) if path.is_file()]
    assert b"PAGE_PASSWORD" in b"".join(files)  # the settings are in the journal, so this search can see them
    assert MARK not in repr([shown, files, subscriber.messages])


@pytest.mark.parametrize(
    "typed",
    [
        f'[mqtt]\nusername = "c1"\npassword = "{MARK}"',
        f'[mqtt]\nusername = "c1"\npassword = {MARK}',
        f'[mqtt]\nusername = "c1"\npassword_env = "{MARK}"',
        f'[mqtt]\nusername = "c1"\npassword_file = "{MARK}"',
        f'[mqtt]\nusername = "c1"\npassword_file = ["{MARK}"]',
        f'[mqtt]\nhost = "mqtts://c1:{MARK}@127.0.0.1"',
        f'[mqtt]\ncert_file = "c1.crt"\nkey_file = "-----BEGIN PRIVATE KEY-----{MARK}"',
        f'mqtt = "mqtts://c1:{MARK}@127.0.0.1"',
        f'password = "{MARK}"',
        f'[mqtt]\nenabled = false\n[http]\nport = 0\npassword = "{MARK}"',
        f'[mqtt]\nenabled = false\n[http]\nport = 0\npassword_env = "{MARK}"',
    ],
)
def test_a_secret_typed_into_the_settings_is_refused_without_being_repeated(elucut, tmp_path, typed):
    config = tmp_path / "elucut.toml"
    config.write_text(f'column = "c1"\nmode = "record"\narm_on_start = true\n{typed}\n[source]\ndriver = "simulator"')
    done = elucut("run", "-c", config, code=2)
    assert MARK not in repr(
        [done.stdout, done.stderr, [path.read_bytes() for path in tmp_path.glob("state/*.sqlite*")]]
    )
