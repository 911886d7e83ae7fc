"""The settings, the certificate and the port: at the start, and as `elucut check` tries them."""

import hashlib
import socket
import subprocess
import sys

import pytest

from config.settings import load_settings
from models.errors import InputError
from monitor.embedded_broker import free_port
from monitor.outputs.opcua import check_running, check_stopped

URI = "subjectAltName=URI:urn:plant:c1"


@pytest.fixture
def certify(program, tmp_path):
    def make(name, key="rsa:2048", extension=URI):
        files = {"cert_file": tmp_path / f"{name}.crt", "key_file": tmp_path / f"{name}.key"}
        words = "req", "-x509", "-nodes", "-subj", "/CN=c1", "-newkey", key, "-addext", extension
        command = [program("openssl"), *words, "-out", files["cert_file"], "-keyout", files["key_file"]]
        subprocess.run(command, check=True, capture_output=True)
        return files

    return make


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"opcua": {}, "signals": {"route": "opcua"}}, "only a named user may write"),
        ({"opcua": {"username": "plc"}}, "username goes with password_file"),
        ({"opcua": {"password_env": "s3cret"}}, "username goes with password_file"),
        ({"opcua": {"cert_file": "c1.crt"}}, "cert_file goes with key_file"),
        ({"opcua": {"username": "plc", "password": "s3cret"}}, "opcua.password is not a setting"),
        ({"opcua": {"username": "plc", "password_file": "s3cret", "port": free_port()}}, "cannot be read"),
    ],
)
def test_a_mistake_in_the_settings_is_named_without_repeating_a_secret(recorder, settings, said):
    with pytest.raises(InputError, match=said) as refusal:
        check_stopped(load_settings(recorder(**settings).config))
    assert "s3cret" not in str(refusal.value)


def test_a_missing_extra_is_named(recorder, monkeypatch):
    monkeypatch.setitem(sys.modules, "asyncua", None)
    with pytest.raises(InputError, match=r"pip install '\.\[opcua\]'"):
        check_stopped(load_settings(recorder(opcua={}).config))


def test_a_port_in_use_stops_the_start(elucut, recorder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        service = recorder(opcua={"port": taken.getsockname()[1]})
        assert "[opcua] cannot listen on 127.0.0.1" in elucut("run", "-c", service.config, code=2).stderr
        with pytest.raises(InputError, match="cannot listen"):
            check_stopped(load_settings(service.config))


def test_a_bare_section_serves_readers_with_a_certificate_that_is_made_once(recorder, connect):
    service = recorder(column="柱;1", opcua={"port": free_port()})
    settings = load_settings(service.config)
    assert check_stopped(settings).endswith("read-only; the certificate will be made at the first start")
    assert not service.state_dir.exists()
    with pytest.raises(InputError, match="gives no answer"):
        check_running(settings)

    service.start().stop()
    made = (service.state_dir / "opcua-cert.der").read_bytes()
    assert (service.state_dir / "opcua-key.pem").stat().st_mode & 0o077 == 0
    assert hashlib.sha1(made).hexdigest() in check_stopped(settings)

    endpoints = connect(service.start()).ask("endpoints")
    assert {(one["certificate"], *one["tokens"]) for one in endpoints} == {(made.hex(), "Anonymous")}
    assert check_running(settings).endswith("answers record: only recording: no decision is made")
    with pytest.raises(InputError, match="BadNodeIdUnknown for column c2"):
        check_running(settings.model_copy(update={"column": "c2"}))


def test_the_plants_own_certificate_names_the_server(recorder, certify, connect):
    service = recorder(opcua={"port": free_port(), **certify("ours")}).start()
    assert {one["uri"] for one in connect(service).ask("endpoints")} == {"urn:plant:c1"}
    assert not list(service.state_dir.glob("opcua*"))


def test_a_certificate_that_cannot_serve_is_explained(recorder, certify):
    ours, weak = certify("ours"), certify("weak", key="rsa:1024")
    for said, files in {
        "does not belong to": ours | {"key_file": weak["key_file"]},
        "must be PEM or DER": ours | {"cert_file": ours["key_file"]},
        "the file that key_file names cannot be read": ours | {"key_file": "absent"},
        "2048 to 4096 bits": weak,
        "needs a URI": certify("nameless", extension="subjectAltName=DNS:c1"),
    }.items():
        with pytest.raises(InputError, match=said):
            check_stopped(load_settings(recorder(opcua={"port": free_port(), **files}).config))
