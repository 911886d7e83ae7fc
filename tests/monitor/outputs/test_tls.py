import shutil
import ssl
import subprocess

import pytest

from tests.plant import until

PASSWORD = "correct horse"


@pytest.fixture(scope="session")
def keys(program, tmp_path_factory):
    """A folder of NAME.crt and NAME.key: two authorities, and what they have signed.

    As in mosquitto-tls(7), the authorities state no key usage.
    """
    folder = tmp_path_factory.mktemp("keys")

    def make(name, signer=None, address=None):
        words = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2 -subj /CN={name}"
        words += f" -keyout {name}.key -out {name}.crt"
        if signer:
            words += f" -CA {signer}.crt -CAkey {signer}.key -addext basicConstraints=CA:FALSE"
        if address:
            words += f" -addext subjectAltName={address}"
        subprocess.run([program("openssl"), *words.split()], cwd=folder, check=True, capture_output=True)

    make("ca")
    make("other-ca")
    make("broker", "ca", "IP:127.0.0.1")
    make("misnamed", "ca", "DNS:another-broker.invalid")
    make("elucut-c1", "ca")
    make("stranger", "other-ca")
    return folder


@pytest.fixture
def tls_broker(guarded_broker, keys):
    def start(*lines, name="broker"):
        files = f"cafile {keys}/ca.crt", f"certfile {keys}/{name}.crt", f"keyfile {keys}/{name}.key"
        return guarded_broker({"elucut-c1": PASSWORD}, *files, *lines)

    return start


@pytest.fixture
def by_password(tmp_path):
    (tmp_path / "password").write_text(f"{PASSWORD}\r\n", encoding="utf-8-sig")  # as Notepad saves it
    return {"username": "elucut-c1", "password_file": tmp_path / "password"}


def by_certificate(keys, name):
    return {"ca_file": keys / "ca.crt", "cert_file": keys / f"{name}.crt", "key_file": keys / f"{name}.key"}


@pytest.fixture
def listen(subscribe, keys):
    def prepare(client):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(keys / "ca.crt")
        context.load_cert_chain(keys / "elucut-c1.crt", keys / "elucut-c1.key")
        client.tls_set_context(context)
        client.username_pw_set("elucut-c1", PASSWORD)

    return lambda broker: subscribe(broker.port, prepare=prepare)


def why_away(service):
    """What the running service logs when it first fails to connect."""
    lines = until(lambda: [line for line in service.log.read_text().splitlines() if "broker away" in line], "a warning")
    assert "broker connected" not in service.log.read_text()
    return lines[0]


def test_a_password_from_a_file_travels_over_verified_tls(recorder, tls_broker, listen, by_password, keys):
    broker = tls_broker()
    subscriber = listen(broker)
    recorder(mqtt={"port": broker.port, "ca_file": keys / "ca.crt", "commands": True} | by_password).start()
    subscriber.wait("decision", state="record")
    assert subscriber.command("status")["ok"]


def test_a_password_may_come_from_the_environment(recorder, tls_broker, listen, keys):
    broker = tls_broker()
    mqtt = {"port": broker.port, "ca_file": keys / "ca.crt", "username": "elucut-c1", "password_env": "SECRET"}
    recorder(mqtt=mqtt).start(SECRET=PASSWORD)
    listen(broker).wait("decision", state="record")


def test_a_client_certificate_is_enough_and_the_link_outlives_a_restart(recorder, tls_broker, listen, keys):
    broker = tls_broker("require_certificate true", "use_identity_as_username true")
    service = recorder(mqtt={"port": broker.port} | by_certificate(keys, "elucut-c1")).start()
    until(lambda: "broker connected" in service.log.read_text(), "the connection")
    broker.stop()
    service.do("start", batch="B1")
    listen(broker.start()).wait("decision", batch="B1")


@pytest.mark.parametrize(
    ("served", "trusted", "cause"),
    [
        ("broker", "other-ca.crt", "certificate verify failed"),
        ("broker", None, "certificate verify failed"),  # the system's authorities do not know the plant's
        ("misnamed", "ca.crt", "mismatch"),
    ],
)
def test_a_broker_that_cannot_prove_itself_is_refused(
    elucut, recorder, tls_broker, by_password, keys, served, trusted, cause
):
    broker = tls_broker(name=served)
    service = recorder(mqtt={"port": broker.port, "tls": True, "ca_file": trusted and keys / trusted} | by_password)
    assert cause in elucut("check", "-c", service.config, code=1).stdout
    assert cause in why_away(service.start())
    service.stop()


@pytest.mark.parametrize("name", ["stranger", None])
def test_a_missing_or_foreign_client_certificate_is_reported(elucut, recorder, tls_broker, keys, name):
    broker = tls_broker("require_certificate true", "use_identity_as_username true")
    files = by_certificate(keys, name) if name else {"ca_file": keys / "ca.crt"}
    service = recorder(mqtt={"port": broker.port} | files)
    assert "certificate" in elucut("check", "-c", service.config, code=1).stdout
    why_away(service.start())
    service.stop()


def test_a_corrected_authority_and_password_need_no_restart(recorder, tls_broker, listen, by_password, keys, tmp_path):
    broker = tls_broker()
    authority = shutil.copy(keys / "other-ca.crt", tmp_path / "ca.crt")
    by_password["password_file"].write_text("last year's")
    service = recorder(mqtt={"port": broker.port, "ca_file": authority} | by_password).start()
    why_away(service)
    shutil.copy(keys / "ca.crt", authority)
    until(lambda: "Not authorized" in service.log.read_text(), lambda: f"the refusal in {service.log.read_text()}")
    by_password["password_file"].write_text(PASSWORD)
    listen(broker).wait("decision", state="record")


def test_a_key_that_does_not_fit_stops_the_start(elucut, recorder, keys):
    files = by_certificate(keys, "elucut-c1") | {"key_file": keys / "stranger.key"}
    assert "cannot load" in elucut("run", "-c", recorder(mqtt=files).config, code=2).stderr
