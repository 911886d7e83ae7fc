import csv
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pydantic import TypeAdapter, ValidationError

from drivers.files import read_spectra
from drivers.sources.simulator.batches import AXIS_NM, simulate_batch
from models.inference.guard import Guard
from models.training.guard import fit_guard


def fit(batches, axis=AXIS_NM):
    return fit_guard(axis, np.vstack(batches), np.repeat(range(len(batches)), [len(batch) for batch in batches]))


def rejected(guard, absorbance):
    return np.mean([bool(reason) for reason in guard.doubts(absorbance)])


def bell(centre_nm, height):
    return height * np.exp(-0.5 * ((AXIS_NM - centre_nm) / 15) ** 2)


@pytest.fixture(scope="module")
def batches():
    return [simulate_batch(seed).absorbance for seed in range(8)]


@pytest.fixture(scope="module")
def guard(batches):
    return fit(batches[:3])


@pytest.fixture(scope="module")
def unseen(batches):
    return np.vstack(batches[3:])


@pytest.fixture(scope="module")
def peak(unseen):
    return unseen[unseen[:, 150].argmax()]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_new_batches_pass_and_faults_do_not(batches, unseen, count):
    guard = fit(batches[:count])
    assert rejected(guard, unseen) <= 0.01
    for fault, reason in ("bubbles", "baseline has jumped"), ("foreign", "unfamiliar band near 3[678]. nm"):
        spoilt = simulate_batch(20, faults=[f"{fault}:0-999"]).absorbance
        assert all(re.search(reason, str(found)) for found in guard.doubts(spoilt))


def test_no_batch_column_is_one_batch(batches):
    assert fit_guard(AXIS_NM, batches[0]).limits == pytest.approx(fit(batches[:1]).limits)


@pytest.mark.parametrize("times", [0, 0.5, 2, 3])
def test_plain_eluent_and_big_peaks_are_no_fault(guard, unseen, times):
    assert rejected(guard, times * unseen) <= 0.01


def test_a_big_peak_flattened_by_stray_light_is_no_fault(guard, unseen):
    assert rejected(guard, -np.log10((10 ** (-3 * unseen) + 0.002) / 1.002)) <= 0.01


def test_a_coarser_and_noisier_instrument_is_no_fault(guard, unseen):
    noisy = unseen[:, ::3] + np.random.default_rng(0).normal(0, 0.003, unseen[:, ::3].shape)
    assert rejected(guard, np.array([np.interp(AXIS_NM, AXIS_NM[::3], row) for row in noisy])) <= 0.01


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda scan: 200 * scan, "far stronger"),
        (lambda scan: np.minimum(200 * scan, 3.5), "dilution"),
        (lambda scan: scan - 0.1, "baseline has dropped"),
        (lambda scan: -0.5 * scan, "blank may have held product"),
        (lambda scan: scan + bell(520, 0.05), "unfamiliar band near 5[12]. nm"),
        (lambda scan: scan - bell(520, 0.05), "too little absorbance near 5[12]. nm"),
        (lambda scan: np.where(AXIS_NM < 600, np.nan, scan), "cannot be measured"),
    ],
)
def test_each_fault_has_its_own_reason(guard, peak, spoil, reason):
    assert re.search(reason, str(guard.doubts(spoil(peak)[None])[0]))


@pytest.mark.parametrize("gap", [np.inf, -np.inf, np.nan])
def test_unmeasured_edges_neither_fail_a_scan_nor_hide_a_fault(guard, peak, gap):
    scan = np.where((AXIS_NM < 220) | (AXIS_NM > 780), gap, peak)
    assert [bool(reason) for reason in guard.doubts(np.array([scan, scan + 0.2, scan + bell(450, 0.05)]))] == [0, 1, 1]
    assert np.isfinite(guard.expected(scan)).all()


@pytest.mark.parametrize("fault", [0.3, bell(420, 0.1)])
def test_the_expected_spectrum_is_the_scan_without_its_fault(guard, peak, fault):
    assert np.abs(guard.expected(peak + fault) - peak).max() < 0.02


@pytest.mark.parametrize("fault", [0.3, bell(420, 0.1)])
@pytest.mark.parametrize(("count", "rows"), [(1, [12]), (3, [12]), (3, [5, 50])])
def test_a_bad_training_spectrum_is_named_and_not_learnt(batches, unseen, fault, count, rows):
    training = np.vstack(batches[:count])
    training[rows] += fault
    guard = fit(np.split(training, np.cumsum([len(batch) for batch in batches[: count - 1]], dtype=int)))
    assert list(guard.outliers) == rows
    assert rejected(guard, unseen + fault) == 1


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 1023), st.floats()), max_size=12))
def test_a_table_is_judged_as_its_scans_are_whatever_the_pixels_hold(guard, unseen, changes):
    table = unseen[10:16].copy()
    for row, pixel, value in changes:
        table[row, pixel] = value
    reasons = guard.doubts(table)
    assert reasons == [guard.doubts(scan[None])[0] for scan in table]
    assert [not reason for reason in reasons] == list(guard.distances(table) <= 1)


@given(arrays(float, st.tuples(st.integers(1, 8), st.integers(1, 70)), elements=st.floats(-50, 50, width=16)))
def test_any_small_table_gives_a_guard_that_knows_what_it_learnt(absorbance):
    guard = fit_guard(200.0 + np.arange(absorbance.shape[1]), absorbance)
    assert rejected(guard, np.delete(absorbance, guard.outliers, axis=0)) == 0


def test_it_survives_json_and_a_damaged_copy_is_refused(guard, unseen):
    adapter = TypeAdapter(Guard)
    assert list(adapter.validate_json(adapter.dump_json(guard)).distances(unseen)) == pytest.approx(
        guard.distances(unseen)
    )
    stored = adapter.dump_python(guard)
    for damage in {"noise": stored["noise"][1:]}, {"limits": [6, 0, 15, 1]}, {"pixels": 3}:
        with pytest.raises(ValidationError, match="guard"):
            adapter.validate_python(stored | damage)


def by_batch(path):
    table = read_spectra([path])
    return table.axis, {name: table.absorbance[rows] for name, rows in table.batch_rows().items()}


def test_every_three_column_batches_catch_the_on_line_faults(shared):
    column = shared / "data/column"
    axis, batches = by_batch(column / "spectra.csv")
    online = read_spectra(sorted(column.glob("online/*.csv"))).absorbance
    with (column / "online_truth.csv").open() as file:
        fault = np.array([row["fault"] for row in csv.DictReader(file)])
    for first in range(0, 24, 3):
        guard = fit(list(batches.values())[first : first + 3], axis)
        assert rejected(guard, online[fault == ""]) <= 0.01
        assert np.mean(["bubble" in str(reason) for reason in guard.doubts(online[fault == "bubble"])]) >= 0.95
        assert np.mean(["band near 40" in str(reason) for reason in guard.doubts(online[fault == "foreign"])]) >= 0.95


@pytest.mark.parametrize("times", [1, 3])
def test_measured_elutions_are_all_valid(shared, times):
    axis, batches = by_batch(shared / "data/hplc_dad/calibration.csv")
    runs = read_spectra([shared / "data/hplc_dad/runs.csv"]).absorbance
    assert rejected(fit(list(batches.values()), axis), times * runs) == 0


def test_the_reservoirs_other_campaign_stands_out_from_its_other_days(shared):
    axis, days = by_batch(shared / "data/reservoir/spectra.csv")
    first, second = ([rows for day, rows in days.items() if day.startswith(year)] for year in ("2020", "2021"))
    assert rejected(fit(first, axis), np.vstack(second)) > 1 / 3
    assert rejected(fit(second, axis), np.vstack(first)) > 1 / 2
    assert rejected(fit((first + second)[::2], axis), np.vstack((first + second)[1::2])) <= 0.02
