import os
import re
import socket
import stat
import subprocess
import uuid
from urllib.error import HTTPError

import pytest

from config.sources import SimulatorSettings
from drivers.emulator import Emulator, Glitch
from tests.conftest import ELUCUT, ROOT
from tests.monitor.watch.rig import Watch
from tests.plant import PATIENCE_S, until

UNIT = (ROOT / "systemd" / "elucut@.service").read_text()


def setting(name):
    return re.findall(rf"^{name}=(.*)$", UNIT, re.MULTILINE)[0]


@pytest.fixture(params=["elucut@.service", "elucut-watch.service"])
def analyze(program, tmp_path, request):
    """Put questions about an instance of each unit, whose program is where this one is installed."""
    instance = tmp_path / request.param.replace("@", "@c1")
    instance.write_text((ROOT / "systemd" / request.param).read_text().replace("/opt/elucut/bin/elucut", ELUCUT))
    return lambda *words: subprocess.run([program("systemd-analyze"), *words, instance], capture_output=True, text=True)


@pytest.fixture
def manager(tmp_path_factory, request):
    """The socket on which systemd would listen, at a path unless an abstract name is asked for."""
    abstract = getattr(request, "param", "") == "abstract"
    address = f"@elucut-{uuid.uuid4()}" if abstract else str(tmp_path_factory.mktemp("run") / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.bind(address.replace("@", "\0"))
        channel.settimeout(PATIENCE_S)
        yield channel, address


def hear(channel, message):
    """Everything up to and including that message."""
    return [*iter(lambda: channel.recv(100).decode(), message), message]


def drain(channel):
    channel.setblocking(False)
    with pytest.raises(BlockingIOError):
        hear(channel, "nothing that is ever sent")
    channel.settimeout(PATIENCE_S)


def test_the_unit_verifies_without_a_warning(analyze):
    done = analyze("verify", "--man=no")
    assert done.returncode == 0, done.stderr
    assert "elucut" not in done.stderr  # a misspelt key is only a warning


def test_the_unit_is_exposed_no_more_than_two_and_a_half(analyze):
    report = analyze("security", "--offline=true").stdout
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 2.5


def test_the_sysusers_file_makes_the_units_user_and_groups(program, tmp_path):
    (tmp_path / "etc").mkdir()
    command = [program("systemd-sysusers"), "--dry-run", f"--root={tmp_path}", ROOT / "systemd" / "elucut.sysusers"]
    plan = subprocess.run(command, capture_output=True, text=True, check=True).stderr.replace("'", "")
    assert f"user {setting('User')}" in plan
    assert f"group {setting('Group')}" in plan
    assert f"group {setting('SupplementaryGroups')}" in plan


def test_under_the_units_umask_the_group_may_command_and_read_but_not_alter(recorder, cleanup):
    cleanup.callback(os.umask, os.umask(int(setting("UMask"), 8)))
    service = recorder().start()
    service.do("start")
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in service.state_dir.iterdir()}
    assert modes.pop("control.sock") == 0o660
    assert set(modes.values()) == {0o640}


@pytest.mark.parametrize("manager", ["path", "abstract"], indirect=True)
def test_systemd_hears_ready_then_the_watchdog_then_stopping(recorder, manager):
    channel, address = manager
    service = recorder().start(NOTIFY_SOCKET=address)
    hear(channel, "READY=1")
    assert service.ask("status").ok
    assert [channel.recv(100) for _ in range(2)] == [b"WATCHDOG=1"] * 2
    service.process.terminate()
    assert set(hear(channel, "STOPPING=1")) <= {"WATCHDOG=1", "STOPPING=1"}
    service.finish()


def test_watch_is_ready_and_feeds_the_watchdog_though_its_broker_is_frozen(mosquitto, manager, tmp_path, cleanup):
    channel, address = manager
    mosquitto.freeze()
    watch = cleanup.enter_context(Watch(tmp_path / "watch", mosquitto.port, environment={"NOTIFY_SOCKET": address}))
    assert [channel.recv(100) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
    watch.stop()
    assert set(hear(channel, "STOPPING=1")) <= {"WATCHDOG=1", "STOPPING=1"}


def test_bad_settings_exit_2_and_are_never_ready(elucut, recorder, manager):
    channel, address = manager
    elucut("run", "-c", recorder(mode="control").config, code=2, env=os.environ | {"NOTIFY_SOCKET": address})
    channel.setblocking(False)
    with pytest.raises(BlockingIOError):
        channel.recv(100)


def test_a_hung_loop_starves_the_watchdog_though_other_threads_live(recorder, manager, mosquitto, subscribe, tmp_path):
    channel, address = manager
    secret = tmp_path / "password"
    secret.write_text("any")
    subscriber = subscribe(mosquitto.port)
    service = recorder(mqtt={"port": mosquitto.port, "username": "c1", "password_file": secret})
    service.start(NOTIFY_SOCKET=address)
    subscriber.wait("decision")

    # The loop reads the password again to reconnect, and a pipe without a writer hangs like a dead disk.
    secret.unlink()
    os.mkfifo(secret)
    mosquitto.stop()

    def unhealthy():
        try:
            service.get("healthz")
        except HTTPError as refusal:
            with refusal:
                return refusal.code == 503

    until(unhealthy, "/healthz to notice")
    drain(channel)
    channel.settimeout(2.5)
    with pytest.raises(TimeoutError):
        channel.recv(100)


def test_sigterm_is_clean_with_a_frozen_broker_and_a_silent_instrument(
    elucut, recorder, mosquitto, subscribe, tmp_path, cleanup
):
    emulator = cleanup.enter_context(Emulator("ocean-obp", tmp_path / "tty", SimulatorSettings()))
    source = {"driver": "ocean-obp", "port": emulator.link, "interval_s": 0.2}
    subscriber = subscribe(mosquitto.port, "elucut-rehearsal/c1")
    service = recorder(source=source, mqtt={"port": mosquitto.port}).start()
    subscriber.wait("reading")
    service.do("start", batch="B1")
    mosquitto.freeze()
    emulator.glitches.extend([Glitch.SILENCE] * 100)
    until(lambda: len(emulator.glitches) < 100, "a read that gets no answer")

    service.stop()

    mosquitto.thaw()
    until(lambda: subscriber.heard("decision")[-1]["state"] == "offline", "the farewell or the will")
    elucut("batch", "verify", "-c", service.config)
    since = len(subscriber.messages)
    service.start()
    subscriber.wait("event", since, text="the service has started")  # and not "after a crash"
    assert subscriber.heard("event", text="the service has stopped")
    assert service.status()["batch"] == "B1"
