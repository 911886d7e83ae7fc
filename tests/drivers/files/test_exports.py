import csv
import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from drivers.files import read_spectra
from models.errors import InputError
from models.spectrum import Quantity

STATED = [
    "jasco_absorbance.txt",
    "jcamp_5blocks_absorbance.jdx",
    "perkinelmer_absorbance.asc",
    "shimadzu_headerless.txt",
    "shimadzu_uvprobe_comma.txt",
    "thermo_visionlite_scan.csv",
    "wasatch_absorbance_1024px.csv",
    "cary_multi_mixed.csv",
    "avantes_comma.ttt",
]
UNSTATED = [
    "avantes_avasoft8.txt",
    "ocean_jaz.jaz",
    "ocean_jcamp_comma.jdx",
    "ocean_oceanview.txt",
    "ocean_spectrasuite.txt",
    "ocean_spectrasuite_comma.txt",
]


@pytest.fixture
def exports(shared):
    return shared / "instruments" / "exports"


@pytest.mark.parametrize("name", STATED + UNSTATED)
def test_real_exports_agree_with_their_manifest(exports, name):
    facts = next(
        row for row in csv.DictReader((exports / "manifest.csv").read_text().splitlines()) if row["file"] == name
    )
    if name in UNSTATED:
        with pytest.raises(InputError, match="--quantity"):
            read_spectra([exports / name])
    table = read_spectra([exports / name], Quantity.ABSORBANCE if name in UNSTATED else None)
    x, y = np.array(sorted((float(facts[f"{end}_x"]), float(facts[f"{end}_y"])) for end in ("first", "last"))).T
    assert len(table.axis) == int(facts["n_points"])
    assert_allclose(table.axis[[0, -1]], x)
    assert_allclose(table.absorbance[0, [0, -1]], 2 - np.log10(y) if facts["y_quantity"] == "%T" else y)


@pytest.mark.parametrize(
    "name", ["ocean_grams.spc", "shimadzu_uvprobe_ole.spc", "hplc_chemstation_report.txt", "hplc_empower_trace.arw"]
)
def test_binary_files_and_chromatograms_are_refused_with_what_to_export(exports, name):
    with pytest.raises(InputError, match=r"(binary file|is a chromatogram).*[Ee]xport.*CSV"):
        read_spectra([exports / name])


def points(*columns, between=","):
    return "".join(between.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


NM, ABS, PERCENT = [260, 270, 280, 290], [2, 1, 0, 1], [1, 10, 100, 10]
MAKERS = {
    "bare": points(NM, ABS, between="  "),
    "descending": "nm\tAbs\n" + points(NM[::-1], ABS[::-1], between="\t"),
    "percent in the heading": '"Wavelength nm.","T%"\n' + points(NM, PERCENT),
    "percent in the preamble": "TITLE\tx\nYUNITS\tTRANSMITTANCE\nXYDATA\n" + points(NM, PERCENT, between="\t"),
    "percent under nm": "#GR\nnm\n%T\n1.0\n4\n#DATA\n" + points(NM, PERCENT, between="\t"),
    "fraction": "Wavelength,Transmittance\n" + points(NM, [0.01, 0.1, 1, 0.1]),
    "mAU": "Wavelength (nm),Absorbance (mAU)\n" + points(NM, [2000, 1000, 0, 1000]),
    "Chinese": "样品：S1\n序号,波长(nm),透过率(%)\n" + points([1, 2, 3, 4], NM, PERCENT),
    "German": "Wellenlänge [nm];Extinktion\n" + points(NM, ["2,0", "1,0", "0,0", "1,0"], between=";"),
    "headings of several words": "Wavelength (nm)   Transmittance (%)\n" + points(NM, PERCENT, between="   "),
    "pixels first": points([0, 1, 2, 3], NM, ABS),
    "raw channels": "Wave;Sample;Dark;Ref;Absorbance\n" + points(NM, *[[900] * 4] * 3, ABS, between=";"),
    "axis last": "Abs,nm\n" + points(ABS, NM),
    "remarks": "nm,Abs,Remark\n" + points(NM, ABS, ["ok", "", "", "odd"]),
    "standard deviation": '"Wavelength (nm)","Absorbance (AU)","Std.Dev."\n' + points(NM, ABS, [0.01] * 4),
    "count before, peaks after": "4\n" + points(NM, ABS) + "\nPeaks\nNo,nm,Abs\n1,260,2\n",
    "absorbance and its percent": "No.,WL(nm),Abs,T%,Energy\n" + points([1, 2, 3, 4], NM, ABS, PERCENT, [900] * 4),
    "temperature beside": "Wavelength (nm),Abs,Temperature (C)\n" + points(NM, ABS, [4] * 4),
    "Cary baseline": "Baseline 100%T,,S1,,\nnm,%T,nm,Abs,\n" + points(NM, [99] * 4, NM, ABS),
    "units beside the numbers": points(NM, ["nm"] * 4, PERCENT, ["%T"] * 4),
    "units in the cells": "Wavelength,Transmittance\n" + points([f"{nm} nm" for nm in NM], [f"{t}%" for t in PERCENT]),
    "Chinese mode": "光度方式：T%\n" + points(NM, PERCENT, between="\t"),
    "StellarNet": '" File: S1.TRM"\n" TRANS->  Wave:286nm  Pix:300"\n' + points(NM, PERCENT, between="  "),
    "a note in the margin": "nm,Abs,,\n" + points(NM, ABS, ["Path (mm)", "", "", ""], [10, "", "", ""]),
    "JCAMP pairs": "##TITLE=x\n##YUNITS=A\n##XYPOINTS=(XY..XY)\n260,2; 270,1\n280,0; 290,1\n##END=\n",
    "JCAMP decimal commas": "##TITLE=x\n##NPOINTS=4\n##XYPOINTS=(XY..XY)\n"
    + points([f"{nm},0" for nm in NM], [f"{value},00" for value in ABS], between=", ")
    + "##END=\n",
}


@pytest.mark.parametrize("text", MAKERS.values(), ids=MAKERS)
def test_any_makers_export_gives_absorbance_on_an_ascending_axis(write, text):
    table = read_spectra([write(text, "S1.txt")])
    assert table.sample == ("S1",)
    assert_array_equal(table.axis, NM)
    assert_allclose(table.absorbance, [ABS], atol=1e-12)


@pytest.mark.parametrize(
    ("head", "names"),
    [
        ("nm,A,T,R", ("A", "T", "R")),
        ("Wavelength,1,2,3", ("1", "2", "3")),
        (",1,2,3", ("1", "2", "3")),
        ("nm,trans-1,wave 2,dark beer", ("trans-1", "wave 2", "dark beer")),
    ],
)
def test_spectra_in_columns_are_called_by_their_headings(write, head, names):
    table = read_spectra([write(f"{head}\n" + points(NM, ABS, ABS, ABS))])
    assert table.sample == names
    assert_array_equal(table.absorbance, [ABS] * 3)


def test_each_pair_of_columns_has_its_own_name_and_quantity(write):
    table = read_spectra([write("one,,two,,\nnm,Abs,nm,%T,\n" + points(NM, ABS, NM, PERCENT))])
    assert table.sample == ("one", "two")
    assert_allclose(table.absorbance, [ABS, ABS])


LONG_NM = range(260, 300)


def test_spectra_below_each_other_are_called_by_their_titles(write):
    blocks = (
        f"S{n}\n3/4/2025 10:15 AM\nnm\t10mm Absorbance\n" + points(LONG_NM, [n] * 40, between="\t") for n in (1, 2)
    )
    table = read_spectra([write("\n".join(blocks))])
    assert table.sample == ("S1", "S2")
    assert_array_equal(table.absorbance, [[1] * 40, [2] * 40])


@pytest.mark.parametrize("head", ["0,1,2,3", ",101,102,103", "Time (min),5,10,15"])
def test_numbers_over_a_long_column_of_wavelengths_are_not_the_axis(write, head):
    assert_array_equal(read_spectra([write(f"{head}\n" + points(LONG_NM, *[[1] * 40] * 3))]).axis, LONG_NM)


def test_a_quantity_in_a_merged_cell_holds_for_every_column_under_it(workbook):
    rows = [["nm", "Transmittance"], [None, "S1", "S2", "S3"], *([nm, 0.1, 0.1, 0.1] for nm in NM)]
    assert_allclose(read_spectra([workbook(UV=rows)]).absorbance, np.ones((3, 4)))


def test_convert_keeps_every_point_of_a_file_with_several_axes(elucut, write):
    text = "coarse,,fine,\nnm,Abs,nm,Abs\n260,0,261,1\n265,5,262,3\n270,0,263,1\n"
    assert elucut("convert", write(text)).stdout.split() == [
        "sample,260,261,262,263,265,270",
        "coarse,0,1,2,3,5,0",
        "fine,,1,3,1,,",
    ]


def test_a_file_that_states_its_quantity_is_believed_over_the_option(write):
    table = read_spectra([write(MAKERS["descending"])], Quantity.PERCENT_T)
    assert_array_equal(table.absorbance, [ABS])
    assert "not applied" in table.notes[0]


def test_no_light_is_infinite_absorbance(write):
    assert list(read_spectra([write("nm,%T\n260,-0.01\n270,0\n280,100\n")]).absorbance[0]) == [np.inf, np.inf, 0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (points(NM, PERCENT), "--quantity"),
        ("nm,Counts\n" + points(NM, ABS), "holds counts"),
        (points([0, 0.1, 0.2, 0.3], ABS), "chromatogram"),
        ("Time (s),mAU\n" + points(range(100, 200), [1] * 100), "chromatogram"),
        (points(NM, ABS) + "3OO,1\n310,1\n320,1\n", 'row 5: "3OO 1" interrupts'),
        (points(NM, ABS) + "3OO,1\n3IO,1\n320,1\n", 'row 5: "3OO 1" interrupts'),
        (points(NM, ABS) + "3\nx\n00,1\n310,1\n320,1\n", "interrupts"),
        ("S1\n" + points(LONG_NM, [1] * 40) + "S2\n" + points([26, *LONG_NM], [1] * 41), '"S2" are no spectrum'),
        ("Wavelength (nm),286\n" + points([0.1, 0.2, 0.3, 0.4], ABS), "chromatogram"),
        ("260,5,0,0343\n270,5,0,1208\n280,5,0,2210\n", "half a number"),
        ("nm,Abs,nm,Abs\n" + points(NM, ABS, [260, 27, 280, 290], ABS), "column 3"),
        ("##TITLE=x\n##YUNITS=Logarithm epsilon\n##XYPOINTS=(XY..XY)\n" + points(NM, ABS) + "##END=\n", "molar"),
        ("nm,A\n260,1\n270,0,5\n280,1\n290,1\n", "row 3"),
    ],
)
def test_what_is_no_absorbance_spectrum_is_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_spectra([write(text)])


def jcamp(data, points=10):
    head = f"##TITLE=x\n##YUNITS=ABSORBANCE\n##YFACTOR=0.5\n##FIRSTX=200\n##LASTX=209\n##NPOINTS={points}\n"
    return f"{head}##XYDATA=(X++(Y..Y))\n{data}\n##END=\n"


@pytest.mark.parametrize(
    "data",
    [
        "200 1 2 3 3 2\n205 1 0 -1 -2 -3E0",
        "200+1+2+3+3+2+1+0-1-2-3",
        "200ABCCBA@abc",
        "200ABCTB $$ a remark\n205A@abc",
        "200AJT%jX\n209c",
        "200AJJ%j\n204BjW\n209c",
    ],
)
def test_every_jcamp_compression_gives_the_same_spectrum(write, data):
    assert list(read_spectra([write(jcamp(data))]).absorbance[0] * 2) == [1, 2, 3, 3, 2, 1, 0, -1, -2, -3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [(jcamp("200ABC"), "NPOINTS"), (jcamp("200AJJ%j\n204CjW"), "check"), (jcamp("200As99999999"), "20,000")],
)
def test_damaged_jcamp_is_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_spectra([write(text)])


def test_convert_writes_a_table_of_absorbance(elucut, write):
    path = write(points(NM[::-1], PERCENT[::-1]), "=S1.txt")
    assert "--quantity" in elucut("convert", path, code=2).stderr
    rows = list(csv.reader(io.StringIO(elucut("convert", path, "--quantity", "percent-t").stdout)))
    assert rows == [["sample", "260", "270", "280", "290"], ["'=S1", "2", "1", "0", "1"]]


@pytest.mark.parametrize(
    ("labels", "data", "axis", "values"),
    [
        ("##LASTX=205", "200 1 2\n204 5 6\n202 3 4", [200, 201, 202, 203, 204, 205], [1, 2, 3, 4, 5, 6]),
        ("##LASTX=211\n##DELTAX=1", "200 1 2\n210 3 4", [200, 201, 210, 211], [1, 2, 3, 4]),
        ("##LASTX=220\n##XFACTOR=0.1", "2000 1\n2010 2\n2200 3", [200, 201, 220], [1, 2, 3]),
        ("##LASTX=201.5", "200 1 2 3\n202 4", [200, 200.5, 201, 201.5], [1, 2, 3, 4]),
    ],
    ids=["swapped", "a gap", "uneven", "rounded"],
)
def test_jcamp_lines_stand_at_their_own_x(write, labels, data, axis, values):
    table = read_spectra([write(f"##TITLE=x\n##FIRSTX=200\n{labels}\n##XYDATA=(X++(Y..Y))\n{data}\n##END=\n")])
    assert (table.axis.tolist(), table.absorbance.tolist()) == (axis, [values])


@pytest.mark.parametrize("second", [202, 305])
def test_a_jcamp_line_that_fits_nowhere_is_refused(write, second):
    with pytest.raises(InputError, match=f"begins at X = {second}, where FIRSTX and LASTX put 205"):
        read_spectra([write(jcamp(f"200 1 2 3 3 2\n{second} 1 0 1 2 3"))])


def test_short_spectra_below_each_other_are_all_read_however_high_per_centimetre(write):
    head = "\n3/24/2025 2:05 PM\nWavelength (nm)\t10mm Absorbance\n//WLCalib: Shift \t0.1\t\n//QSpecEnd: \n"
    table = read_spectra([write("\n".join(f"S{n}{head}" + points(NM, [50 * n] * 4, between="\t") for n in (1, 2)))])
    assert (table.sample, list(table.absorbance[:, 0])) == (("S1", "S2"), [50, 100])


def test_a_value_between_the_wavelengths_is_refused(write):
    with pytest.raises(InputError, match=r"row 4, column 2: 0\.5 has no wavelength"):
        read_spectra([write("nm,a,b\n260,1,1\n270,1,1\n,0.5,1\n290,1,1\n300,1,1\n")])


def test_convert_writes_utf_8_to_a_file_but_never_to_an_input(elucut, write, tmp_path):
    path = write(points(NM, ABS), "run/样品.txt")
    assert elucut("convert", path, "-o", tmp_path / "out.csv").stdout == ""
    assert (tmp_path / "out.csv").read_text("utf-8-sig").split() == ["sample,260,270,280,290", "样品,2,1,0,1"]
    for source in (path, path.parent):
        assert "would overwrite" in elucut("convert", source, "-o", path, code=2).stderr
    assert path.read_text() == points(NM, ABS)
