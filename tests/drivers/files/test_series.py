"""Exports of diode-array detectors and process probes: their units, their times and their failed scans."""

import csv
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from drivers.files import csv_output, read_spectra, read_study, write_spectra
from drivers.files.spectra.objects import read_objects
from drivers.sources.folder.exports import read_export
from models.errors import InputError
from models.spectrum import Quantity

NM = np.arange(230, 310, 2)
MINUTES = np.arange(40) / 2
AU = (0.002 + np.outer(np.exp(-((MINUTES - 10) ** 2)), np.exp(-(((NM - 286) / 30) ** 2)))).round(3)
STAMPS = [f"2025-03-04 14:{int(minute):02}:{int(minute % 1 * 60):02}" for minute in MINUTES]


def matrix(corner="", down=MINUTES, across=NM, values=AU, under="", between="\t", form="{:g}"):
    head = between.join([corner, *map(str, across)]) + "\n" + under
    return head + "".join(
        between.join([str(at), *map(form.format, row)]) + "\n" for at, row in zip(down, values, strict=True)
    )


def labsolutions(name="Eluate", between="\t", scans=40):
    trace = "".join(f"{second / 60:.5f}\t{second}\n" for second in range(2500))
    text = (
        f"[Header]\nApplication Name\tLabSolutions\n\n[Sample Information]\nSample Name\t{name}\n\n"
        f"[PDA Multi Chromatogram(Ch1)]\nIntensity Units\tmAU\nR.Time (min)\tIntensity\n{trace}\n"
        f"[PDA 3D]\nInterval(msec)\t30000\n# of Time Axis Points\t{scans}\nR.Time (min)\n"
        + matrix(across=NM * 100, values=AU * 1e6, form="{:.0f}")
        + "\n[Fraction Collection Report]\n# of Fractions\t0\n"
    )
    return text.replace("\t", between)


WITH_EXPOSURE = {"corner": "Time (min)\tIntegr.Time (s)", "down": [f"{minute}\t0.2" for minute in MINUTES]}
SERIES = {
    "empty corner": matrix(),
    "zero in the corner": matrix("0"),
    "a sample's name in the corner": matrix("Eluate 7"),
    "both axes in the corner": matrix("Time (s)\\Wavelength (nm)", MINUTES * 60),
    "retention time": matrix("RT [min]"),
    "retention time after a count": matrix("Spectrum\tRT (min)", [f"{2 * minute:g}\t{minute}" for minute in MINUTES]),
    "from column C": "".join(f"\t\t{line}\n" for line in matrix("Wavelength", under="Time\n").splitlines()),
    "mAU in the corner": matrix("mAU", values=AU * 1000),
    "mAU in a row of units": matrix("RT", MINUTES * 60, values=AU * 1000, under="s" + "\tmAU" * 40 + "\n"),
    "mAU in each header": matrix("time_min", across=[f"{nm} nm (mAU)" for nm in NM], values=AU * 1000),
    "mAU in a title": "DAD1, 230 to 308 nm, in mAU\n" + matrix(values=AU * 1000),
    "mAU only in a setting": "Threshold\t1.0 mAU\n" + matrix(),
    "Chromeleon": "Signal Quantity\tAbsorbance\nSignal Min. (mAU)\t2\nRaw Data:\n"
    + matrix(**WITH_EXPOSURE, values=AU * 1000, form="{:,.3f}"),
    "Empower": '"SampleName"\t"Vial"\t"Injection"\t"Run Time"\t"Det. Units"\n"E7"\t"1"\t"2"\t"20"\t"mAU"\n'
    + matrix("Wavelength", values=AU * 1000, under="Time\n"),
    "LabSolutions": labsolutions(),
    "LabSolutions with commas": labsolutions(between=","),
    "LabSolutions with decimal commas": labsolutions(between=";").replace(".", ",").replace("R,Time", "R.Time"),
    "Specfit": "X/Z\tNm\tNw\tNc\n2\t40\t40\t2\n1\t1\n" + matrix("Time-WL", MINUTES * 60),
    "OceanView": ">>>>>Begin Spectral Data<<<<<\n" + matrix("\t", [f"{stamp}.25\t1741093500250" for stamp in STAMPS]),
    "stopwatch": matrix(down=[stamp.replace("2025-03-04 14", "00") for stamp in STAMPS]),
    "columns under time stamps": matrix("Wavelength", NM, STAMPS, AU.T),
    "columns under months by name": matrix(
        "λ", NM, [stamp.replace("2025-03-04", "4 Mar 2025") for stamp in STAMPS], AU.T
    ),
    "columns under minutes": matrix("Wavelength", NM, MINUTES, AU.T),
    "columns under seconds": matrix("nm", NM, [f"{60 * minute:g} s" for minute in MINUTES], AU.T),
    "columns of mAU": matrix("nm / mAU", NM, STAMPS, AU.T * 1000),
}


@pytest.mark.parametrize("text", SERIES.values(), ids=SERIES)
def test_a_series_keeps_its_times_and_comes_out_in_au(write, text):
    table = read_spectra([write(text)])
    assert table.sample is None
    assert_allclose(table.time_min, MINUTES)
    assert_array_equal(table.axis, NM)
    assert_allclose(table.absorbance, AU)


@pytest.mark.parametrize("text", SERIES.values(), ids=SERIES)
def test_a_converted_series_reads_back(write, tmp_path, text):
    with csv_output(tmp_path / "out.csv") as stream:
        write_spectra(read_spectra([write(text)]), stream)
    table = read_spectra([tmp_path / "out.csv"])
    assert_allclose(table.time_min, MINUTES)
    assert_allclose(table.absorbance, AU)


@pytest.mark.parametrize(
    ("corner", "down"),
    [
        ("", range(40)),
        ("", [number**2 for number in range(40)]),
        ("Volume (ml)", MINUTES),
        ("salviol_b (mg/mL)", MINUTES),
        ("", [f"1:{number}" for number in range(10, 50)]),
    ],
)
def test_row_numbers_volumes_results_and_dilutions_are_no_times(write, corner, down):
    assert read_spectra([write(matrix(corner, down))]).time_min is None


@given(start=st.integers(0, 400), step=st.sampled_from([0.4, 2, 30, 60]), rows=st.integers(3, 40))
def test_a_time_axis_survives_any_start_step_and_length(tmp_path_factory, start, step, rows):
    path, seconds = tmp_path_factory.getbasetemp() / "series.txt", start + step * np.arange(rows)
    path.write_text(matrix("Wavelength", seconds, values=AU[:rows], under="Time (s)\n"))
    assert_allclose(read_spectra([path]).time_min * 60, seconds)


@pytest.mark.parametrize("peak_mau", [20, 1000])
@pytest.mark.parametrize("title", ["", "Absorbance\n"])
def test_quantity_mau_holds_for_weak_and_strong_runs_alike(write, title, peak_mau):
    table = read_spectra([write(title + matrix(values=AU * peak_mau))], Quantity.MAU)
    assert_allclose(table.absorbance, AU * peak_mau / 1000)


@pytest.mark.parametrize("peak_mau", [20, 1000])
def test_a_peak_in_mau_is_not_hidden_by_a_long_baseline(write, peak_mau):
    with pytest.raises(InputError, match=r"does not say what it holds.*--quantity mau"):
        read_spectra([write(matrix(values=AU * peak_mau))])


def test_a_narrow_band_in_mau_is_refused_but_a_spike_or_an_off_scale_code_is_not(write):
    def export(*tall):
        return write("".join(f"{nm},{value}\n" for nm, value in enumerate([*tall, *[0.5] * 100], 200)))

    with pytest.raises(InputError, match="--quantity mau"):
        read_spectra([export(100, 200, 300, 250, 150, 90)])
    assert read_spectra([export(*[9999] * 8, 1, 50, 1)]).absorbance[0, -1] == 0.5


def test_minutes_late_in_a_run_are_not_wavelengths(write):
    assert_allclose(read_spectra([write(matrix("Wavelength", MINUTES + 120))]).time_min, MINUTES + 120)


@pytest.mark.parametrize(("name", "quantity"), [("Chromeleon", "absorbance"), ("LabSolutions", "mau")])
def test_a_stated_unit_is_believed_over_the_option(write, name, quantity):
    table = read_spectra([write(SERIES[name])], Quantity(quantity))
    assert_allclose(table.absorbance, AU)
    assert "not applied" in table.notes[0]


@pytest.mark.parametrize("quantity", ["mau", "percent-t", "transmittance"])
def test_an_option_that_the_values_cannot_bear_is_refused(write, quantity):
    with pytest.raises(InputError, match="cannot be"):
        read_spectra([write(matrix(values=AU * 1e6))], Quantity(quantity))


def test_the_folder_source_takes_mau(write):
    export = read_export(write("260,800\n270,40\n280,2\n"), Quantity.MAU)
    assert_array_equal(export.spectrum.absorbance, [0.8, 0.04, 0.002])


def test_each_injection_of_labsolutions_is_a_batch(write):
    assert list(read_spectra([write(labsolutions("E1") + labsolutions("E2"))]).batch_rows()) == ["E1", "E2"]


def test_a_labsolutions_matrix_that_was_cut_short_is_refused(write):
    with pytest.raises(InputError, match="40 spectra where its heading says 41"):
        read_spectra([write(labsolutions(scans=41))])


@pytest.mark.parametrize("values", ["\t9999\t9999\t9999", "\tNaN\tErr\tErr", ""])
def test_a_failed_scan_keeps_its_time_and_has_no_values(write, values):
    text = (
        "1_spectro::lyser_V1\nDate/Time\tStatus_0\t260\t270\t280\n2025.03.04  14:00:00\tOk\t90\t80\t70\n"
        f"2025.03.04  14:02:00\tFailure{values}\n2025.03.04  14:04:00\tOk\t91\t81\t71\n"
    )
    table = read_spectra([write(text)])
    assert_array_equal(table.time_min, [0, 2, 4])
    assert_array_equal(table.absorbance[:, 0], [90, np.nan, 91])
    assert "row 4 (Failure)" in table.notes[0]


@pytest.mark.parametrize("columns", [12, 24])
@pytest.mark.parametrize("labels", [["280", *[""] * 15], "ABCDEFGHIJKLMNOP"])
@pytest.mark.parametrize("read", [lambda path: read_spectra([path]), read_objects])
def test_a_plate_is_refused(write, read, columns, labels):
    rows = columns * 2 // 3
    grid = matrix("", labels[:rows], range(1, columns + 1), AU[:rows, :columns])
    with pytest.raises(InputError, match="row 2 heads the wells of a microplate"):
        read(write(f"Plate 1\n{grid}\n{grid}"))


def test_a_part_of_a_plate_is_refused_if_the_file_says_what_it_is(write):
    with pytest.raises(InputError, match="microplate"):
        read_spectra([write(matrix("<>", "ABC", range(1, 5), AU[:3, :4]))])


def test_a_chromatogram_against_volume_is_no_spectrum(write):
    with pytest.raises(InputError, match="is a chromatogram"):
        read_spectra([write("UV 1_280\t\nml\tmAU\n" + "".join(f"{ml}\t5\n" for ml in range(200, 260)))])


def test_twelve_numbered_samples_are_no_plate(write):
    assert len(read_spectra([write(matrix("nm", NM, range(1, 13), AU.T[:, :12]))])) == 12


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("Sample Name: F7\nDate: Mon Mar 24 14:05:00 CET 2025\n", ""),
        ("样品名称,F7\n日期,2025/3/24\n时间,14:05:00\n", ""),
        ("F7\n3/24/2025 2:05 PM\n", ""),
        ("", "\nF7\nCollection Time: 3/24/2025 2:05:00 PM\n"),
    ],
)
def test_the_name_and_time_inside_an_export_reach_the_table(write, above, below):
    table = read_spectra([write(f"{above}nm,Abs\n260,1\n270,2\n280,3\n{below}", "scan1.csv")])
    assert (table.sample, table.identifiers["name in file"]) == (("scan1",), ("F7",))
    assert table.clock_s[0] == datetime(2025, 3, 24, 14, 5).timestamp()


def test_one_export_shows_the_order_of_day_and_month_in_the_others(write):
    files = [write(f"Date: {day}/03/2025 10:00\nnm,Abs\n260,1\n270,2\n280,3\n", f"{day}.csv") for day in (12, 13)]
    assert_array_equal(read_spectra(files).time_min, [0, 24 * 60])


def test_every_layout_of_spectra_agrees_with_its_manifest(shared):
    folder = shared / "instruments" / "layouts"
    rows = [row for row in csv.DictReader((folder / "manifest.csv").read_text().splitlines()) if row["check_nm"]]
    assert rows
    for row in rows:
        path, is_mau = folder / row["file"], "mau" in row["file"]
        if is_mau or "plate" in row["file"]:
            with pytest.raises(InputError, match="--quantity mau" if is_mau else "microplate"):
                read_spectra([path])
        if "plate" not in row["file"]:
            table = read_spectra([path], Quantity.MAU if is_mau else None)
            value = np.interp(float(row["check_nm"]), table.axis, table.absorbance[int(row["check_spectrum"]) - 1])
            expected = [float(row[key]) for key in ("spectra", "points", "first_nm", "last_nm", "check_absorbance")]
            assert_allclose(
                [*table.absorbance.shape, *table.axis[[0, -1]], value], expected, atol=1e-4, err_msg=path.name
            )
            assert row["spectra"] != "30" or table.time_min[-1] == 14.5, path.name


def test_a_failed_scan_is_not_trained_on(write):
    path = write("sample,status,salviol_b,260,270,280\nS1,Ok,1,1,2,3\nS2,Error 7,2,9,9,9\nS3,Ok,3,3,2,1\n")
    assert read_study([path], None, ["salviol_b"]).results.sample == ("S1", "S3")


def test_a_zone_in_brackets_is_applied(write):
    table = read_spectra([write("sample,Date & Time,260,270,280\nS1,03/24/2025 02:05:10 PM(-07:00),1,2,3\n")])
    assert table.clock_s[0] == datetime.fromisoformat("2025-03-24 14:05:10-07:00").timestamp()
