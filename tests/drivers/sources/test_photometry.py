import time
from dataclasses import replace

import numpy as np
import pytest

from config.sources import SimulatorSettings
from drivers.emulator import Cell
from drivers.sources.source import Action, Notice, SourceError
from models.spectrum import Fault

PEAK_MIN = 80


def test_there_is_no_absorbance_until_dark_and_blank_are_taken(rig):
    rig = rig()
    assert rig.scan().spectrum.fault is Fault.NO_BLANK
    with pytest.raises(SourceError, match="take a dark first"):
        rig.perform(Action.BLANK, Cell.BLANK)
    rig.perform(Action.DARK, Cell.DARK)
    assert "no blank" in str(rig.scan().spectrum.reason)
    rig.perform(Action.BLANK, Cell.BLANK)
    assert abs(rig.scan().spectrum.absorbance).max() < 0.01


@pytest.mark.parametrize(("driver", "switch"), [("ocean-obp", "shutter"), ("ocean-rs232", "lamp-line")])
def test_a_wired_light_switch_takes_the_dark_unaided(rig, driver, switch):
    rig = rig(driver, light_switch=switch)
    rig.perform(Action.DARK, Cell.BLANK)
    rig.perform(Action.BLANK, Cell.BLANK)
    assert rig.scan().spectrum.fault is None


@pytest.mark.parametrize("lamp", [0.25, 1, 40])
def test_the_integration_time_suits_the_lamp_and_absorbance_does_not_depend_on_it(rig, lamp):
    rig = rig()
    rig.bench.lamp = lamp
    rig.zero()
    assert rig.source.photometer.blank.value.integration_us == pytest.approx(20_000 / lamp, rel=0.1)
    rig.bench.lamp = lamp / 10
    assert np.median(rig.scan().spectrum.absorbance) == pytest.approx(1, abs=0.003)


def test_dark_and_blank_outlive_a_restart_with_their_age_but_not_a_change_of_settings(rig, monkeypatch):
    rig = rig().zero()
    rig.restart()
    an_hour_on = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: an_hour_on)
    scan = rig.scan()
    assert (scan.spectrum.fault, scan.blank_age_s) == (None, pytest.approx(3600, abs=60))
    for change in ({"average": 3}, {"integration_ms": 10}, {"max_count": 20000}):
        rig.restart(**change)
        assert rig.scan().spectrum.fault is Fault.NO_BLANK


def test_a_damaged_file_asks_for_a_new_blank(rig):
    rig = rig().zero()
    (rig.state_dir / "photometer/blank.json").write_text('{"setup":')
    rig.restart()
    notice = rig.source.read()
    assert isinstance(notice, Notice)
    assert "blank must be taken again" in str(notice.reason)
    assert rig.scan().spectrum.fault is Fault.NO_BLANK


def test_on_a_full_disk_the_new_blank_is_used_and_the_old_one_never_returns(rig):
    rig = rig().zero()
    (rig.state_dir / "photometer/.blank.json.part").symlink_to("/dev/full")
    assert "No space left" in rig.perform(Action.BLANK, Cell.BLANK)
    assert rig.scan().spectrum.fault is None
    rig.restart()
    assert rig.scan().spectrum.fault is Fault.NO_BLANK


@pytest.mark.parametrize("integration_ms", [None, 15])
def test_a_dark_with_the_light_on_is_refused(rig, integration_ms):
    with pytest.raises(SourceError, match="not dark"):
        rig(integration_ms=integration_ms).perform(Action.DARK, Cell.BLANK)


@pytest.mark.parametrize(
    ("cell", "from_min", "why"),
    [
        (Cell.DARK, 0, "too little light"),
        (Cell.STANDARD, 0, "not blank"),
        (Cell.ELUENT, 55, "not blank"),
        (Cell.ELUENT, PEAK_MIN, "not blank"),
        (Cell.ELUENT, 0, "not steady|clips"),
    ],
)
def test_a_blank_that_is_not_blank_is_refused_and_the_old_one_stays(rig, cell, from_min, why):
    rig = rig(plant=SimulatorSettings(speed=10, faults=["bubbles:0-10"])).zero()
    rig.bench.fill(cell, from_min)
    with pytest.raises(SourceError, match=why):
        rig.source.perform(Action.BLANK)
    rig.bench.fill(Cell.BLANK)
    assert abs(rig.scan().spectrum.absorbance).max() < 0.01


def test_a_first_blank_with_product_in_it_is_found_out_and_can_be_replaced(rig):
    rig = rig()
    rig.perform(Action.DARK, Cell.DARK)
    rig.bench.fill(Cell.ELUENT, PEAK_MIN)
    rig.source.perform(Action.BLANK)
    rig.bench.fill(Cell.BLANK)
    assert "clearer than the blank" in str(rig.scan().spectrum.reason)
    assert "100% of its baseline" in str(rig.source.perform(Action.BLANK))


@pytest.mark.parametrize(("integration_ms", "why"), [(60, "clips"), (0.05, "too little light"), (0.001, "takes 0.01")])
def test_an_unsuitable_fixed_integration_time_is_named(rig, integration_ms, why):
    with pytest.raises(SourceError, match=why):
        rig(integration_ms=integration_ms).zero()


def test_saturation_darkness_clipping_and_freezing_are_told_apart(rig):
    rig = rig().zero()
    rig.bench.fill(Cell.ELUENT, PEAK_MIN)
    rig.bench.path = 10
    spectrum = rig.scan().spectrum
    assert spectrum.fault is None
    assert np.isposinf(spectrum.absorbance[(spectrum.axis > 280) & (spectrum.axis < 320)]).all()
    assert np.isfinite(spectrum.absorbance[spectrum.axis > 450]).all()

    rig.bench.fill(Cell.BLANK)
    for lamp, fault in ((0, Fault.DARK), (0.02, Fault.DARK), (5, Fault.CLIPPED), (1, None)):
        rig.bench.lamp = lamp
        assert rig.scan().spectrum.fault is fault
    rig.bench.frozen = True
    assert rig.scan().spectrum.fault is Fault.FROZEN


def test_a_fading_lamp_shows_through_new_blanks_until_it_is_changed(rig):
    rig = rig().zero()
    rig.bench.lamp = 0.7
    assert rig.scan().lamp_fraction == pytest.approx(0.7, abs=0.01)
    rig.zero()
    rig.restart()
    assert rig.scan().lamp_fraction == pytest.approx(0.7, abs=0.01)
    rig.source.perform(Action.LAMP_CHANGED)
    rig.restart()
    assert "no dark" in str(rig.scan().spectrum.reason)
    assert rig.zero().scan().lamp_fraction == pytest.approx(1, abs=0.01)


def test_neither_the_product_nor_a_bubble_passes_for_a_fading_lamp(rig):
    rig = rig(plant=SimulatorSettings(speed=10, faults=["bubbles:0-10"])).zero()
    for from_min in (PEAK_MIN, 0):
        rig.bench.fill(Cell.ELUENT, from_min)
        assert rig.scan().lamp_fraction == pytest.approx(1, abs=0.02)


def test_the_check_standard_shows_a_shifted_axis_and_a_changed_response(rig):
    rig = rig().zero()
    with pytest.raises(SourceError, match="store-standard first"):
        rig.perform(Action.CHECK_STANDARD, Cell.STANDARD)
    with pytest.raises(SourceError, match="no usable standard"):
        rig.perform(Action.STORE_STANDARD, Cell.BLANK)
    rig.perform(Action.STORE_STANDARD, Cell.STANDARD)
    rig.restart()
    assert "passed" in str(rig.source.perform(Action.CHECK_STANDARD))

    rig.bench.path = 0.9
    with pytest.raises(SourceError, match=r"response -(9\.\d|10\.\d) %.*: the response has changed"):
        rig.source.perform(Action.CHECK_STANDARD)
    rig.bench.path, rig.bench.shift_nm = 1, 1.0
    with pytest.raises(SourceError, match=r"axis \+(0\.95|1\.0\d) nm.*: the wavelength axis has shifted"):
        rig.source.perform(Action.CHECK_STANDARD)
    rig.bench.fill(Cell.ELUENT, PEAK_MIN)
    with pytest.raises(SourceError, match="not the standard"):
        rig.source.perform(Action.CHECK_STANDARD)


def test_the_check_standard_compares_a_new_unit_with_the_old(rig):
    rig = rig().zero()
    rig.perform(Action.STORE_STANDARD, Cell.STANDARD)
    first = rig.scan().instrument
    rig.bench.detector = replace(rig.bench.detector, serial_number="EMULATED-2")
    rig.restart()
    rig.zero()
    assert rig.perform(Action.CHECK_STANDARD, Cell.STANDARD).endswith(f"against spectrometer {first}")
    rig.bench.path, rig.bench.shift_nm = 1.06, 1.0
    with pytest.raises(SourceError, match=r"axis \+(0\.95|1\.0\d) nm.*response \+[56]\.\d %.*adapt the model"):
        rig.source.perform(Action.CHECK_STANDARD)
    assert rig.scan().instrument == "EMULATED-2" != first
