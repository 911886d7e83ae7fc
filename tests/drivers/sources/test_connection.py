import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from config.sources import OceanObpSettings, OceanRs232Settings, SeabreezeSettings
from drivers.emulator import Cell, Glitch
from drivers.emulator.bench import HOLMIUM
from drivers.sources.registry import inspect_source, open_source, source_axis
from drivers.sources.simulator.column import band_spectrum
from drivers.sources.source import SourceError
from drivers.sources.spectrometer.connection import Connection
from models.reasons import Why

SERIAL = ["ocean-obp", "ocean-rs232"]


def assert_shows_the_standard(scan):
    assert scan.spectrum.fault is None
    assert scan.spectrum.absorbance == pytest.approx(band_spectrum(HOLMIUM, scan.spectrum.axis), abs=0.025)


@pytest.mark.parametrize("driver", SERIAL)
def test_every_glitch_is_reported_and_followed_by_a_right_spectrum(rig, driver):
    rig = rig(driver, baud=115200).zero()
    rig.bench.fill(Cell.STANDARD)
    for glitch in Glitch:
        rig.errors.clear()
        rig.emulator.glitches.append(glitch)
        assert_shows_the_standard(rig.scan())
        assert rig.errors, glitch


@pytest.mark.parametrize("baud", [9600, 115200])
@pytest.mark.parametrize("driver", SERIAL)
def test_a_power_cycle_is_noticed_even_when_the_baud_rate_survives_it(rig, driver, baud):
    rig = rig(driver, baud=baud, average=1).zero()
    rig.bench.fill(Cell.STANDARD)
    rig.emulator.power_cycle()
    assert rig.scan().spectrum.absorbance[-100:].mean() == pytest.approx(0, abs=0.005)
    assert rig.errors


@pytest.mark.parametrize("driver", SERIAL)
def test_a_replugged_cable_is_picked_up_again(rig, driver):
    rig = rig(driver).zero()
    rig.bench.fill(Cell.STANDARD)
    rig.emulator.unplug()
    for remedy in ("check the cable", "it is not there"):
        with pytest.raises(SourceError, match=remedy):
            rig.source.read()
    rig.emulator.plug()
    assert_shows_the_standard(rig.scan())


@pytest.mark.parametrize("driver", SERIAL)
def test_a_unit_left_at_another_baud_rate_is_found(rig, driver):
    rig = rig(driver, baud=38400).zero()
    rig.restart(baud=115200)
    assert rig.scan().spectrum.fault is None


def test_attempts_to_reconnect_slow_down_to_a_limit():
    def absent():
        raise SourceError(Why.NO_USB_UNIT())

    connection = Connection(absent, OceanObpSettings(port="nowhere"), clock=lambda: 0.0)
    waits_s = []
    for _ in range(8):
        with pytest.raises(SourceError):
            connection.identity()
        waits_s.append(connection.retry_at)
    assert waits_s == [0, 0.25, 0.5, 1, 2, 4, 4, 4]


def test_the_wrong_protocol_is_reported(rig, tmp_path):
    rig = rig("ocean-obp")
    (finding,) = inspect_source(OceanRs232Settings(port=rig.emulator.link), tmp_path)
    assert not finding.ok
    assert "`driver`" in finding.remedy


def test_inspection_leads_through_commissioning(rig):
    rig = rig()

    def problems():
        rig.source.close()
        return [finding.what for finding in inspect_source(rig.settings, rig.state_dir) if not finding.ok]

    assert problems() == ["there is no dark"]
    assert source_axis(inspect_source(rig.settings, rig.state_dir))[0] == 195
    rig.zero()
    assert "another program" in inspect_source(rig.settings, rig.state_dir)[0].what
    assert problems() == []
    rig.bench.lamp = 0.01
    assert [what.split()[:2] for what in problems()] == [["light", "fills"], ["too", "little"]]


def test_the_makers_library_reads_the_emulator_and_a_hung_child_is_replaced(rig):
    rig = rig("seabreeze", light_switch="shutter").zero()
    rig.bench.fill(Cell.STANDARD)
    assert_shows_the_standard(scan := rig.scan())
    assert scan.spectrum.axis == pytest.approx(np.polyval(rig.bench.detector.wavelength_terms[::-1], np.arange(1024)))

    for trouble, said in ((signal.SIGSTOP, "hung"), (signal.SIGSEGV, "crashed")):
        (child,) = (child for child in psutil.Process().children() if "drivers.ocean.usb_child" in child.cmdline())
        os.kill(child.pid, trouble)
        assert_shows_the_standard(rig.scan())
        assert said in rig.errors.pop()
        assert not child.is_running()


def test_an_sts_that_was_left_binned_gives_its_whole_axis(rig):
    rig = rig()
    rig.bench.binning = 1
    whole = np.polyval(rig.bench.detector.wavelength_terms[::-1], np.arange(1024))
    assert rig.scan().spectrum.axis == pytest.approx(whole)


def test_an_absent_usb_spectrometer_is_an_error_only_when_read(tmp_path):
    source = open_source(SeabreezeSettings(serial_number="NO-SUCH-UNIT"), tmp_path, time.monotonic)
    with pytest.raises(SourceError, match="USB spectrometers found"):
        source.read()


def test_pyseabreeze_neither_searches_the_network_nor_resets_other_devices():
    script = """
import sys
from seabreeze.pyseabreeze.transport import USBTransport
from config.sources import SeabreezeSettings
from drivers.ocean.usb_child import attached

def forbid_sockets(event, arguments):
    if event == "socket.__new__":
        raise SystemExit("a socket was about to be made")

def forbid_reset(*_, **__):
    raise SystemExit("every Ocean device was about to be reset")

USBTransport.initialize, USBTransport.list_devices = forbid_reset, lambda **options: ()
sys.addaudithook(forbid_sockets)
print(attached(SeabreezeSettings(backend="pyseabreeze")))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.stdout == "[]\n", done.stderr
