import contextlib
import io
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from drivers.files import read_labels, read_spectra, write_rows, write_spectra
from drivers.files.spectra.objects import read_objects
from models.errors import InputError
from models.spectrum import Quantity, SpectraTable

CLEAN = "batch,sample,time_min,260,270.5,280\nB1,S1,5,0.1,0.25,-0.003\nB1,S2,10,1.125,2,0.5\n"
AXIS, VALUES = [260, 270.5, 280], [[0.1, 0.25, -0.003], [1.125, 2, 0.5]]
SAVED = {
    "clean": CLEAN,
    "old Mac": CLEAN.replace("\n", "\r"),
    "German": CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "quoted decimal commas": '"'
    + CLEAN.replace(",", '";"').replace(".", ",").replace(";", ",").replace("\n", '"\n"')[:-1],
    "title and footer": "Column 3, spring\nOperator:,Li\n\n" + CLEAN + "\n,,,,,\nChecked by Wu\nMean,,,1,1,1\n",
    "header twice": CLEAN.replace("B1,S2", "batch,sample,time_min,260,270.5,280\nB1,S2"),
    "units row": CLEAN.replace("280\n", "280\n,,min,AU,AU,AU\n"),
    "header in two rows": CLEAN.replace("time_min,", "time_min,Absorbance,,\n,,,"),
    "pixels over wavelengths": "pixel,,,1,2,3\n" + CLEAN,
    "no leading zeros": CLEAN.replace(",0.", ",."),
    "typographic minus": CLEAN.replace("-", "−"),
    "named wavelengths": CLEAN.replace("260,270.5,280", "260 nm,A270.5,X280"),
    "batch typed once": CLEAN.replace("B1,S2", ",S2"),
    "hours and seconds": CLEAN.replace("time_min", "Time (s)").replace(",5,", ",300,").replace(",10,", ",600,"),
    "units in cells": CLEAN.replace("time_min", "Time").replace(",5,", ",5 min,").replace(",10,", ",600s,"),
    "Chinese": CLEAN.replace("batch,sample,time_min", "批号,样品编号,取样时间（分钟）"),
    "names last, descending": "280,270.5,260,time_min,sample,batch\n-0.003,0.25,0.1,5,S1,B1\n0.5,2,1.125,10,S2,B1\n",
    "transposed": "\n".join(map(",".join, zip(*(line.split(",") for line in CLEAN.split()), strict=True))),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(write, text):
    table = read_spectra([write(text)])
    assert (table.batch, table.sample) == (("B1", "B1"), ("S1", "S2"))
    assert_allclose(table.time_min, [5, 10])
    assert_array_equal(table.axis, AXIS)
    assert_array_equal(table.absorbance, VALUES)


def test_tables_read_the_same_without_simdjson(write, monkeypatch):
    monkeypatch.setattr("drivers.files.text.numbers.find_spec", lambda name: None)
    assert_array_equal(read_spectra([write(CLEAN)]).absorbance, VALUES)


@pytest.mark.parametrize("word", ["true", "false", "[0.2]", "0.2]"])
def test_what_only_json_would_take_for_a_number_is_refused(write, word):
    with pytest.raises(InputError, match="is not a number"):
        read_spectra([write(CLEAN + f"B1,S3,15,0.1,{word},0.3\n")])


@pytest.mark.parametrize("name", ["样品", "一号柱", "丹酚酸B"])
def test_a_chinese_word_in_every_row_is_not_taken_for_latin(write, name):
    text = CLEAN + "".join(f"B1,{name}{number},15,0.1,0.2,0.3\n" for number in range(50))
    assert read_spectra([write(text, encoding="gbk")]).sample[-1] == f"{name}49"


@pytest.mark.parametrize(
    ("name", "encoding"),
    [(name, code) for name in ("样品一", "Größe") for code in ("utf-8", "utf-8-sig", "utf-16")]
    + [("样品一", "gbk"), ("洗脱液", "gbk"), ("Größe", "cp1252"), ("Échantillon", "cp1252"), ("S1", "utf-16-le")],
)
@pytest.mark.parametrize("rows_before", [0, 37, 5000])
def test_names_survive_every_usual_encoding(write, name, encoding, rows_before):
    text = CLEAN + "B1,S3,15,0.1,0.2,0.3\n" * rows_before + f"B1,{name},20,0.1,0.2,0.3\n"
    assert read_spectra([write(text, encoding=encoding)]).sample[-1] == name


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("0.25", "O.25"), 'row 2.*"O.25" is not a number'),
        (CLEAN.replace("0.25", "0,25"), "row 2: 7 cells under 6 headers"),
        (CLEAN.replace("0.25", "[0.25]"), "is not a number"),
        (CLEAN[:-7], "row 3.*cut short"),
        (CLEAN.replace("0.25,", "0.25,1,").replace(",2,", ","), "row 2: 7 cells"),
        ("sample," + ",".join(map(str, [*range(200, 215), 214])) + "\nS1" + ",0.1" * 16, "214 appears twice"),
        ("batch,sample,time_min,a,b\nB1,S1,5,6,7\nB1,S2,10,11,12\n", "holds no spectra"),
        ("sample,260,270,280\nS1,99.1,80.2,95\n", "--quantity"),
        ("\n \n", "is empty"),
        ("1,2\n" * 1_000_001, "too large"),
        ("x" + ",300" * 20_001 + "\nS" + ",1" * 20_001, "too large"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_table_is_refused_with_the_place_and_the_cause(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_spectra([write(text)])


def test_a_result_named_after_a_wavelength_is_no_part_of_a_whole_axis(write):
    axis = range(240, 280)
    table = read_spectra([write(f"sample,A260,{','.join(map(str, axis))}\nS1,9{',1' * 40}\n")])
    assert (list(table.axis), list(table.references)) == (list(axis), ["A260"])


@pytest.mark.parametrize(
    "text",
    [
        "Transmittance\nsample,260,270,280\nS1,1,0.1,0.01\n",
        "sample,%T 260,%T 270,%T 280\nS1,100,10,1\n",
        "nm,260,270,280\n%T,100,10,1\n",
    ],
)
def test_a_table_in_rows_may_say_that_it_holds_transmittance(write, text):
    assert_allclose(read_spectra([write(text)]).absorbance, [[0, 1, 2]])


def test_a_table_is_read_to_its_end_however_its_rows_shorten(write):
    text = "sample,260,270,280\n" + f"{'S' * 200},1,1,1\n" * 2000 + "S,2,2,2\n" * 9000
    assert read_spectra([write(text)]).absorbance.sum() == 3 * (2000 + 2 * 9000)


def test_an_empty_cell_is_unknown_and_not_zero(write):
    assert_array_equal(read_spectra([write(CLEAN.replace("0.25", ""))]).absorbance[0], [0.1, np.nan, -0.003])


def test_identifying_columns_are_kept_as_typed_and_results_are_not_among_them(write):
    table = read_spectra([write("scan,set,time_h,octane,260,270,280\n007,train,0.50,85.3,1,2,3\n")])
    assert table.identifying_columns() == {"scan": ("007",), "set": ("train",), "time_h": ("0.50",)}
    assert (table.time_min[0], table.references["octane"][0]) == (30, 85.3)


@pytest.mark.parametrize(
    "times",
    [
        ("23:50", "00:05"),
        ("11:50 PM", "12:05 AM"),
        ("12:50", "1:05"),
        ("2025-03-04 23:50", "2025-03-05T00:05:00"),
        ("04.03.2025 23:50", "05.03.2025 00:05"),
        ("12/3/2025 23:50", "13/3/2025 0:05"),
        ("2025年3月4日 下午11:50", "2025/3/5 0:05"),
        ("45720.99305556", "45721.00347222"),
    ],
)
def test_clock_times_become_minutes_into_the_batch(write, times):
    table = read_spectra([write("time,260,270,280\n" + "".join(f"{time},1,2,3\n" for time in times))])
    assert_allclose(table.time_min, [0, 15])


def test_a_date_column_completes_the_time_of_day(write):
    table = read_spectra([write("date,time,260,270,280\n2025/3/4,9:05,1,2,3\n,9:10,1,2,3\n")])
    assert table.clock_s[1] == datetime(2025, 3, 4, 9, 10).timestamp()


@pytest.mark.parametrize("date", ["", "2025-03-04"])
def test_a_night_shift_runs_on_past_midnight_under_the_date_it_began(write, date):
    table = read_spectra([write(f"date,time,260,270,280\n2025-03-04,23:55,1,2,3\n{date},00:05,1,2,3\n")])
    assert table.clock_s[1] == datetime(2025, 3, 5, 0, 5).timestamp()


def test_a_doubtful_date_beside_a_sample_name_is_left_out_with_a_note(write):
    table = read_spectra([write("sample,time,260,270,280\nS1,03/04/2025 10:00,1,2,3\n")])
    assert table.clock_s is None and "which is the day" in table.notes[0]


def test_a_date_that_could_be_march_or_april_is_refused(write):
    with pytest.raises(InputError, match=r'row 2.*"03/04/2025 10:00".*which is the day'):
        read_spectra([write("time,260,270,280\n03/04/2025 10:00,1,2,3\n")])


def test_a_workbook_gives_a_batch_for_each_sheet_of_spectra(workbook):
    rows = [["time", *AXIS], [datetime(2025, 3, 4, 9), *VALUES[0]], [datetime(2025, 3, 4, 9, 5), *VALUES[1]]]
    table = read_spectra([workbook(Notes=[["read me"]], B1=rows, B2=rows)])
    assert table.batch == ("B1", "B1", "B2", "B2")
    assert_array_equal(table.time_min, [0, 5, 0, 5])
    assert_array_equal(table.absorbance, VALUES * 2)


def test_a_workbook_with_a_stray_far_cell_is_refused_before_it_is_laid_out(workbook):
    with pytest.raises(InputError, match="reaches to cell"):
        read_spectra([workbook(B1=[*[[]] * 5000, {"XFD": 1}])])


@pytest.mark.parametrize("turn", [np.array, np.transpose])
def test_a_matlab_file_gives_spectra_names_and_results(tmp_path, turn):
    content = {"X": turn(VALUES), "wavelength": AXIS, "sample": ["S1", "S2"], "salviol_b": [0.5, 2.0]}
    savemat(tmp_path / "run.mat", {"data": content})
    table = read_spectra([tmp_path / "run.mat"])
    assert_array_equal(table.absorbance, VALUES)
    assert (table.sample, list(table.references["salviol_b"])) == (("S1", "S2"), [0.5, 2])


@pytest.mark.parametrize("turn", [np.array, np.transpose])
def test_a_matlab_matrix_may_begin_with_its_wavelengths(tmp_path, turn):
    savemat(tmp_path / "run.mat", {"data": turn([AXIS, *VALUES])})
    table = read_spectra([tmp_path / "run.mat"])
    assert (table.axis.tolist(), table.absorbance.tolist()) == (AXIS, VALUES)


def test_a_folder_gives_a_sample_for_each_file_in_natural_order(write, tmp_path):
    for number in (10, 2):
        write(f"nm,Abs\n260,{number / 10}\n270,0.2\n280,0.3\n", f"run/S{number}.txt")
    write("Measured on Tuesday", "run/notes.txt")
    table = read_spectra([tmp_path / "run"])
    assert (table.sample, table.batch, list(table.absorbance[:, 0])) == (("S2", "S10"), None, [0.2, 1])
    assert "notes.txt" in table.notes[0]


def test_files_on_different_axes_are_interpolated_and_never_extrapolated(write):
    files = [write("sample,260,270,280\nA,1,2,3\n", "a.csv"), write("sample,265,275,285,295\nB,1,2,3,4\n", "b.csv")]
    table = read_spectra(files)
    assert_array_equal(table.axis, [260, 270, 280, 295])
    assert_array_equal(table.absorbance[:, 1:], [[2, 3, np.nan], [1.5, 2.5, 4]])
    assert_array_equal(read_spectra(files, axis=np.array([265.0, 275.0])).absorbance, [[1.5, 2.5], [1, 2]])


@pytest.mark.parametrize(("second", "batches"), [("1,15,3,3,3\n1,20,4,4,4", 1), ("1,5,3,3,3\n1,10,4,4,4", 2)])
def test_a_batch_name_in_two_files_is_one_batch_only_if_the_second_continues_it(write, second, batches):
    header = "batch,time_min,260,270,280\n"
    table = read_spectra([write(header + "1,5,1,1,1\n1,10,2,2,2", "a.csv"), write(header + second, "b.csv")])
    assert len(table.batch_rows()) == batches
    assert table.identifying_columns()["batch"] == ("1",) * 4


def test_a_table_without_spectra_gives_objects_by_variables(write):
    table, _ = read_objects(write('Wines\n\nname,year,acid,people\nred,1990,3.5,"1,200"\nwhite,1991,n.d.,"13,000"\n'))
    assert (table.names, table.variables) == (("red", "white"), ("year", "acid", "people"))
    assert_array_equal(table.values, [[1990, 3.5, 1200], [1991, 0, 13000]])


def test_a_triangle_of_distances_is_read_with_its_other_half_empty(write):
    table, _ = read_objects(write(",1,2,3\n1,0\n2,5,0\n3,4,3,0\n"))
    assert_array_equal(table.values, [[0, np.nan, np.nan], [5, 0, np.nan], [4, 3, 0]])


def test_an_orderly_row_under_named_columns_is_not_an_axis(write):
    table, _ = read_objects(write(",a,b,c,d\nb,581,,,\nc,570,330,,\nd,588,350,149,\ne,673,84,340,364\n"))
    assert (table.names, table.axis) == (("b", "c", "d", "e"), None)


def test_text_is_never_written_as_a_formula():
    stream = io.StringIO()
    write_rows(["=a", "b"], [["@SUM(1)", "-1.5"], [True, float("nan")]], stream)
    assert stream.getvalue() == "'=a,b\n'@SUM(1),-1.5\ntrue,\n"


@given(
    values=arrays(float, (3, 4), elements=st.floats(-1, 5) | st.just(np.inf)),
    names=st.lists(st.from_regex(r'[=@S][A-Za-z丹é,;"0-9]{1,8}', fullmatch=True), min_size=3, max_size=3),
)
def test_a_written_table_reads_back(tmp_path_factory, values, names):
    values[:, :3] = np.minimum(values[:, :3], 5)
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", encoding="utf-8") as stream:
        write_spectra(SpectraTable(np.array([200, 200.125, 300, 1000.5]), values, sample=tuple(names)), stream)
    table = read_spectra([path], Quantity.ABSORBANCE)
    assert table.sample == tuple(names)
    assert_allclose(table.absorbance, values, rtol=1e-9, atol=1e-300)


SEEDS = [
    *SAVED.values(),
    "sample,time,salviol_b\nS1,10:05,n.d.\nS1,10:10,<0.01\nS2,2025-03-04 10:15,1.5\n",
    "a,,b,\nnm,Abs,nm,%T\n260,1,260,50\n270,2,270,60\n280,3,280,70\n",
    "##TITLE=x\n##FIRSTX=200\n##LASTX=204\n##NPOINTS=5\n##XYDATA=(X++(Y..Y))\n200AJT\n202CjT\n##END=\n",
]
SLIPS = st.sampled_from([*"\n\r\t ,;.:\"'-0159e#=%\0²丹", "", "nm", "1e999", "nan", "\n\n", "time", "dark"])


@settings(max_examples=400)
@given(st.sampled_from(SEEDS), st.lists(st.tuples(st.integers(0, 150), st.integers(0, 12), SLIPS), max_size=6))
def test_a_mangled_file_is_read_consistently_or_refused(tmp_path_factory, text, slips):
    for start, length, slip in slips:
        text = text[:start] + slip + text[start + length :]
    path = tmp_path_factory.getbasetemp() / "mangled.csv"
    path.write_bytes(text.encode())
    with contextlib.suppress(InputError):
        table = read_spectra([path])
        assert table.absorbance.shape == (len(table), len(table.axis)) and len(table) > 0
        assert (np.diff(table.axis) > 0).all() and np.isfinite(table.axis).all()
        assert all(len(cells) == len(table) for cells in table.identifying_columns().values())
    with contextlib.suppress(InputError):
        labels = read_labels(path, ["salviol_b"])
        assert np.isfinite(labels.references["salviol_b"]).all()
    with contextlib.suppress(InputError):
        plain, _ = read_objects(path)
        assert plain.values.shape == (len(plain.names), len(plain.variables))


@pytest.mark.parametrize(
    ("names", "batches"),
    [
        (["day1/export.csv", "day2/export.csv", "day2/other.csv"], ["day1/export", "day2/export", "other"]),
        (["run/export.csv", "run/export.txt"], ["run/export.csv", "run/export.txt"]),
    ],
)
def test_files_of_one_name_are_batches_of_their_own(write, names, batches):
    files = [write(f"sample,260,270,280\n{n}a,1,2,3\n{n}b,1,2,3\n", name) for n, name in enumerate(names)]
    assert list(read_spectra(files).batch_rows()) == batches


def test_single_spectra_in_folders_of_one_name_are_batches_of_their_own(write, tmp_path):
    for day in ("day1", "day2"):
        (tmp_path / day).mkdir()
        write("nm,Abs\n260,1\n270,2\n280,3\n", f"{day}/uv/S1.txt")
    assert read_spectra([tmp_path / "day1", tmp_path / "day2"]).batch == ("day1/uv", "day2/uv")


def test_a_key_of_the_instruments_database_is_not_the_samples_name(write):
    text = (
        "Sample Id,Sample Name,A260 (10mm),A270 (10mm),A280 (10mm)\n0f8fad5b-d9cb-469f-a165-70867728950e,F1,50,60,70\n"
    )
    table = read_spectra([write(text)])
    assert (table.sample, table.absorbance.tolist()) == (("F1",), [[50, 60, 70]])


@pytest.mark.parametrize("rows_before", range(2725, 2733))
def test_a_wrapped_cell_stays_whole_wherever_the_file_is_divided_for_reading(write, rows_before):
    text = CLEAN + "B1,S300,15,0.1,0.2,0.30\n" * rows_before + 'B1,"late\nsample",20,1,2,3\n'
    assert read_spectra([write(text)]).sample[-1] == "late sample"


@pytest.mark.parametrize("header", ["batch", "No.", "批号"])
@pytest.mark.parametrize("variables", ["a,b,c", "260,270,280"])
def test_objects_are_called_by_their_first_column(write, header, variables):
    assert read_objects(write(f"{header},{variables}\n11,1,2,3\n14,2,5,3\n"))[0].names == ("11", "14")


def test_a_measured_time_is_a_variable_and_every_column_left_out_is_named(write):
    table, notes = read_objects(write("name,time,run,colour,yield\na,30,7,red,1\nb,45,8,red,2\n"))
    assert (table.names, table.variables) == (("a", "b"), ("time", "yield"))
    assert [note.rpartition(": ")[2] for note in notes] == ["run.", "colour."]


@pytest.mark.parametrize("kind", ["rows", "columns"])
def test_the_report_of_explore_gives_the_range_what_was_left_out_and_every_member(elucut, write, tmp_path, kind):
    rows = "".join(
        f"S{n}," + ",".join(f"{n % 2 + n * nm / 1e5}" for nm in range(200, 300, 10)) + "\n" for n in range(99)
    )
    path = write("sample," + ",".join(map(str, range(200, 300, 10))) + "\n" + rows)
    elucut("explore", path, "--range", "225:285", "--ignore", "S3", "--objects", kind, "--report", tmp_path / "r.html")
    report = (tmp_path / "r.html").read_text()
    assert "<dt>Range used</dt><dd>230 to 280</dd>" in report
    assert "<dt>Left out</dt><dd>S3, 200 to 220, 290</dd>" in report
    assert (", ".join(f"S{n}" for n in range(0, 99, 2)) in report) == (kind == "rows")
