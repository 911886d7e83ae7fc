import base64
import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from models.cut import Refused
from monitor.outputs.sign_in import GUESSES_IN_ALL, Lock
from monitor.outputs.web.access import is_our_host, own_names
from monitor.service.gate import request
from tests.monitor.outputs.web.conftest import PASSWORD


def call(service, path="/command", body=None, password=PASSWORD, **headers):
    """Host and Origin are only headers: every request goes to the service on loopback."""
    signature = "Basic " + base64.b64encode(f":{password}".encode()).decode()
    headers = {"Content-Type": "application/json", "Authorization": signature} | headers
    connection = HTTPConnection("127.0.0.1", urlsplit(service.url).port)
    try:
        connection.request("POST" if body else "GET", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers
    finally:
        connection.close()


def force(who="Operator"):
    return request("force-collect", who, reason="test")


@pytest.fixture
def armed(signed):
    service = signed().start()
    service.wait(state="armed")
    return service


def test_nothing_but_a_signed_command_from_our_own_page_moves_the_valve(armed):
    port = urlsplit(armed.url).port
    rebound = f"other.example:{port}"
    assert call(armed, body=force(), password="")[0] == 403
    assert call(armed, body=force(), Authorization="Bearer x")[0] == 403
    assert call(armed, body=force(), **{"Content-Type": "text/plain"})[0] == 403
    for origin in ("http://other.example", "null", f"http://127.0.0.1:{port + 1}", "http://["):
        assert call(armed, body=force(), Origin=origin)[0] == 403
    assert call(armed, body=force(), Host=rebound, Origin=f"http://{rebound}")[0] == 421
    assert call(armed, "/present", Host=rebound)[0] == 421
    assert call(armed, body=force() + b" " * 5000)[0] == 413
    assert call(armed)[0] == 405
    assert "who" in json.loads(call(armed, body=force(who=" "))[1])["message"]
    assert armed.status()["collect"] is False

    command, named = force(), f"plant-pc.example:{port}"
    assert json.loads(call(armed, body=command, Host=named, Origin=f"http://{named}")[1])["ok"]
    assert armed.status()["collect"] is True
    assert "repeated" in json.loads(call(armed, body=command)[1])["message"]

    armed.stop()
    assert not any(PASSWORD.encode() in file.read_bytes() for file in [armed.log, *armed.state_dir.glob("journal*")])


def test_guessing_is_cut_short_but_another_site_cannot_use_up_the_guesses(armed):
    for _ in range(10):
        call(armed, body=force(), password="wrong", Origin="http://other.example")
    assert [call(armed, body=force(), password="wrong")[0] for _ in range(6)] == [403] * 5 + [429]
    assert call(armed, body=force())[0] == 429


def test_without_a_password_the_page_is_read_only_and_cannot_be_framed(signed):
    service = signed(http={}).start()
    status, text, _ = call(service, body=force(), password="")
    assert (status, "read-only" in text) == (403, True)
    assert "<button" not in call(service, "/present")[1]
    assert "frame-ancestors 'none'" in call(service, "/")[2]["Content-Security-Policy"]


def test_a_lockout_holds_for_one_address_and_one_minute():
    lock = Lock()
    for _ in range(5):
        with pytest.raises(Refused, match="Wrong password"):
            lock.open(lambda: False, "tablet", 0)
    lock.open(lambda: True, "desk", 1)
    with pytest.raises(Refused, match="Too many"):
        lock.open(lambda: True, "tablet", 59)
    lock.open(lambda: True, "tablet", 61)


def test_changing_address_buys_only_so_many_guesses():
    lock = Lock()
    for address in range(GUESSES_IN_ALL):
        with pytest.raises(Refused, match="Wrong password"):
            lock.open(lambda: False, str(address), 0)
    with pytest.raises(Refused, match="Too many"):
        lock.open(lambda: False, "another", 1)


def test_addresses_and_our_own_names_are_ours_and_lookalikes_are_not():
    names = own_names(["plant.example"])
    assert all(is_our_host(host, names) for host in ("192.0.2.1:80", "[::1]:9464", "LOCALHOST", "plant.example.:1"))
    assert not any(is_our_host(host, names) for host in ("", "[", "localhost.example", "127.0.0.1.example"))
