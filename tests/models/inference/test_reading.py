from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.errors import InputError
from models.inference.predict import expected_spectrum, read, read_table
from models.reasons import Why
from models.spectrum import Fault, Spectrum


@pytest.fixture(scope="module", params=["default", "auto"])
def model(request):
    return request.getfixturevalue(request.param).model


@pytest.fixture(scope="module")
def top(three):
    """The top of the biggest peak in the calibration, made anew."""
    rows = np.argsort(three.references["salviol_b"])[-3:]
    return Spectrum(three.axis, three.absorbance[rows].mean(axis=0))


def changed(spectrum, absorbance):
    return replace(spectrum, absorbance=absorbance)


def test_a_table_reads_as_its_scans_do_one_by_one(model, unseen):
    for together, absorbance in zip(read_table(model, unseen), unseen.absorbance, strict=True):
        alone = read(model, Spectrum(unseen.axis, absorbance))
        assert (alone.fault, alone.over_range) == (together.fault, together.over_range)
        assert astuple(alone.product) == pytest.approx(astuple(together.product))


def test_a_scan_on_another_axis_is_interpolated(model, top):
    axis = np.arange(190, 900, 0.37)
    other = read(model, Spectrum(axis, np.interp(axis, top.axis, top.absorbance)))
    assert other.valid
    assert other.product.value == pytest.approx(read(model, top).product.value, rel=0.01)


@pytest.mark.parametrize(("kept", "message"), [(np.s_[30:], "spectra cover"), (np.r_[:40, 90:256], "nothing between")])
def test_a_scan_that_does_not_cover_the_model_is_refused(model, top, kept, message):
    with pytest.raises(InputError, match=message):
        read(model, Spectrum(top.axis[kept], top.absorbance[kept]))


@pytest.mark.parametrize("times", [1.5, 3])
def test_more_product_than_the_calibration_saw_is_valid_and_over_range(model, top, times):
    reading = read(model, changed(top, top.absorbance * times))
    assert reading.valid
    assert reading.over_range
    assert reading.product.value == pytest.approx(times * read(model, top).product.value, rel=0.05)


@pytest.mark.parametrize(
    "flatten",
    [
        lambda a: np.minimum(a, 3),
        lambda a: np.where(a > 3, np.inf, a),
        lambda a: -np.log10(10**-a + 0.002),
        lambda a: np.minimum(a, 1.8),
    ],
    ids=["capped", "off scale", "stray light", "capped low"],
)
def test_a_flattened_top_is_saturated_and_never_a_valid_low_reading(model, top, flatten):
    reading = read(model, changed(top, flatten(top.absorbance * 8)))
    assert reading.fault == Fault.SATURATED
    assert np.isfinite(reading.product.value)


def test_an_air_lock_is_not_taken_for_saturation(model, top):
    assert read(model, changed(top, top.absorbance + 1.2)).fault == Fault.UNRECOGNISED
    assert read(model, changed(top, top.absorbance + np.inf)).fault == Fault.DARK


@pytest.mark.parametrize(("mark", "fault"), [(np.inf, Fault.SATURATED), (-np.inf, Fault.CLIPPED), (np.nan, Fault.DARK)])
def test_an_unmeasured_pixel_matters_only_where_the_model_looks(default, top, mark, fault):
    model, pixel = default.model, np.arange(len(top.axis))
    seen, unseen = (
        read(model, changed(top, np.where(pixel == place, mark, top.absorbance)))
        for place in (model.footprint.argmax(), model.footprint.argmin())
    )
    assert (seen.fault, unseen.fault) == (fault, None)
    assert unseen.product == read(model, top).product


def test_a_repeated_scan_is_frozen_only_in_a_sequence(model, unseen, top):
    repeated = unseen.take(np.array([3, 3, 4]))
    assert [reading.fault for reading in read_table(model, repeated, in_sequence=True)] == [None, Fault.FROZEN, None]
    assert all(reading.valid for reading in read_table(model, repeated))
    assert read(model, top, previous=top).fault == Fault.FROZEN


@pytest.mark.parametrize("first_pixel", [0.0, np.nan, np.inf])
def test_only_the_whole_scan_shows_a_frozen_detector(model, unseen, first_pixel):
    repeated = unseen.take(np.array([3, 3, 4]))
    repeated.absorbance[:, 0] = first_pixel
    readings = read_table(model, repeated, in_sequence=True)
    assert [reading.fault is Fault.FROZEN for reading in readings] == [False, True, False]


def test_the_sources_own_fault_is_passed_on(model, top):
    why = Why.NO_REFERENCE(reference="blank")
    reading = read(model, Spectrum(top.axis, top.absorbance * np.nan, Fault.NO_BLANK, why))
    assert (reading.fault, reading.reason, reading.product) == (Fault.NO_BLANK, why, None)


def test_the_expected_spectrum_lacks_a_foreign_band(model, top):
    band = 0.2 * np.exp(-(((top.axis - 420) / 15) ** 2))
    assert not read(model, changed(top, top.absorbance + band)).valid
    expected = expected_spectrum(model, changed(top, top.absorbance + band))
    assert expected.absorbance[band.argmax()] == pytest.approx(top.absorbance[band.argmax()], abs=0.05)


@given(st.dictionaries(st.integers(0, 255), st.floats(), max_size=8), st.floats())
def test_no_scan_raises_or_gives_a_number_that_is_not_finite(model, top, spoilt, factor):
    with np.errstate(all="ignore"):
        absorbance = top.absorbance * factor
    absorbance[list(spoilt)] = list(spoilt.values())
    reading = read(model, changed(top, absorbance))
    assert np.isfinite([astuple(estimate) for estimate in reading.estimates.values()]).all()
    assert bool(reading.reason) != reading.valid
    assert reading.estimates or not reading.valid
