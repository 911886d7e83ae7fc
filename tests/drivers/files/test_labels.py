from datetime import datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from drivers.files import read_labels, read_study
from drivers.files.lab.matching import match_labels
from models.errors import InputError
from models.rows import Rows

SPECTRA = "batch,sample,time_min,260,270,280\nB1,S1,5,1,1,1\nB1,S2,10,2,2,2\nB2,S1,5,3,3,3\n"


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("SALVIOL B", ""),
        ("Salviol B (mg/mL)", "mg/mL"),
        ('"Salvianolic acid B\n[g/L]"', "g/L"),
        ("salviol_b_mg_ml", "mg/ml"),
        ("Sal B conc.", ""),
        ("丹酚酸B含量（mg/mL）", "mg/mL"),
        ("丹酚酸B浓度 μg/mL", "μg/mL"),
        ("丹酚酸B Salviol B", ""),
    ],
)
def test_the_target_is_found_under_the_names_laboratories_use(write, header, unit, encoding):
    labels = read_labels(write(f"sample,Salvianolic acid A,{header}\nS1,9,1.5\n", encoding=encoding), ["salviol_b"])
    assert (labels.references["salviol_b"][0], labels.units.get("salviol_b", "")) == (1.5, unit)


def test_a_western_micro_sign_is_not_taken_for_chinese(write):
    text = "sample,Salviol B (µg/mL)\nS1,1.5\nS2,2.5\n"
    assert read_labels(write(text, encoding="cp1252"), ["salviol_b"]).units == {"salviol_b": "μg/mL"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,Peak 3\nS1,1\n", 'only column of results is "Peak 3".*salviol_b=Peak 3'),
        ("sample,Sal B (mg/mL),Sal B (%)\nS1,1,80\n", "could each be salviol_b"),
        ("salviol_b,solids\n1,2\n", "which sample"),
        ("sample,salviol_b\nS1,1.5\nS2,broken\n", 'row 3, under "salviol_b": "broken"'),
        ('sample,salviol_b\nS1,0.5\nS2,"1,234"\n', "a thousand or a fraction"),
        ("sample,salviol_b\nS1,1,5\n", "decimal comma"),
        ("sample,salviol_b (mg/mL)\nS1,15 ug/mL\n", "one unit"),
        ("sample,salviol_b,unit\nS1,1,mg/mL\nS2,500,ug/mL\n", "one unit"),
        ("sample,salviol_b,,sample,salviol_b\nS1,1,,S7,5\n", 'two columns "sample"'),
        ("sample,salviol_b\nS1,\n", "no value"),
    ],
)
def test_doubt_is_refused_with_a_remedy(write, text, message):
    with pytest.raises(InputError, match=message):
        read_labels(write(text), ["salviol_b"])


def test_users_can_name_their_own_column(write):
    labels = read_labels(write("sample,Peak 3\nS1,1\n"), ["salviol_b=peak 3 (mg/mL)"])
    assert (labels.references["salviol_b"][0], labels.units) == (1, {"salviol_b": "mg/mL"})


def test_results_are_read_as_typed(write):
    typed = ["n.d.", "未检出", "＜0.01", "<LOQ", "1.5 mg/mL", "", "n/a", ">20"]
    text = "sample,salviol_b\n" + "".join(f"S{row},{cell}\n" for row, cell in enumerate(typed))
    assert list(read_labels(write(text), ["salviol_b"]).references["salviol_b"]) == [0, 0, 0.005, 0, 1.5]


@pytest.mark.parametrize(
    "text",
    [
        "sample,salviol_b\nS1,1\nS2,5\ns1,2\n",
        "sample,injection,salviol_b\nS1,1,1\n,2,2\nS2,1,5\n",
        "sample,Salviol B inj 1,Salviol B inj 2\nS1,1,2\nS2,5,\n",
        "sample,Salviol B (mg/mL),\n,1,2\nS1,1,2\nS2,5,\n",
        "样品,丹酚酸B,,\n,第1针,第2针,平均值\nS1,1,2,1.5\nS2,5,,5\n检验人：李,,复核人：王\n",
        "sample,salviol_b\nS1,1.5 ± 0.5\nS2,5 ± 0.1\n",
        "SampleName,Name,Area,Amount\nS1,Sal B,9,1\nS1,Rutin,9,7\nS1,Sal B,9,2\nS2,Sal B,9,5\n",
    ],
)
def test_replicate_injections_are_averaged(write, text):
    labels = read_labels(write(text), ["salviol_b"])
    assert (labels.sample, list(labels.references["salviol_b"])) == (("S1", "S2"), [1.5, 5])


def test_sections_under_a_batch_title_are_batches(write):
    labels = read_labels(
        write("Batch B1\nsample,salviol_b\nS1,1\n\n批号：B2,\nsample,salviol_b\nS1,3\n"), ["salviol_b"]
    )
    assert (labels.batch, list(labels.references["salviol_b"])) == (("B1", "B2"), [1, 3])


def test_labels_join_on_batch_and_sample_and_a_slip_is_reported_with_its_likely_partner(write):
    labels = write("Batch,Sample,salviol_b\nb2,s1,30\nB1,S1,10\nB1,S-2,20\n", "hplc.csv")
    table = read_study([write(SPECTRA)], labels, ["salviol_b"]).results
    notes = table.notes
    assert_array_equal(table.references["salviol_b"], 10 * table.absorbance[:, 0])
    assert table.batch == ("B1", "B2")
    assert "row 4 (B1, S-2) has no spectrum; the likeliest is B1, S2" in notes[0]


@pytest.mark.parametrize("text", ["sample,salviol_b\nS1,1\n", "time_min,salviol_b\n5,1\n"])
def test_a_label_that_fits_two_batches_is_refused(write, text):
    with pytest.raises(InputError, match="batch column"):
        read_study([write(SPECTRA)], write(text, "hplc.csv"), ["salviol_b"])


def test_labels_give_batch_and_time_to_a_folder_of_exports(write, tmp_path):
    for name in ("first/007", "second/008"):
        write("260,1\n270,2\n280,3\n", f"{name}.txt")
    labels = write("batch,sample,time_min,salviol_b\nB1,7,5,1\nB2,8,10,2\n")
    table = read_study([tmp_path / "first", tmp_path / "second"], labels, ["salviol_b"]).results
    assert (table.batch, list(table.time_min)) == (("B1", "B2"), [5, 10])


def online(header="time_s", time=lambda second: second):
    """Absorbance rises by 0.1 a minute, with noise that cancels over 7 scans, and a bubble at 10 min."""
    noise = [0.03, -0.01, -0.01, -0.01, 0.01, 0.01, -0.02]
    levels = [scan / 30 + noise[scan % 7] + 3 * (scan == 30) for scan in range(61)]
    return f"{header},260,270,280\n" + "".join(
        f"{time(20 * scan)}" + f",{y}" * 3 + "\n" for scan, y in enumerate(levels)
    )


def test_labels_by_time_take_the_average_of_the_scans_around_them_without_the_bubble(write):
    labels = write("time_min,salviol_b\n5,0.5\n10,1\n15,1.5\n25,2.5\n", "hplc.csv")
    table = read_study([write(online())], labels, ["salviol_b"]).results
    notes = table.notes
    assert_allclose(table.absorbance[:, 0], [0.5, 1, 1.5], atol=0.002)
    assert "within 2 min" in notes[0] and "row 5 (25 min) has no spectrum" in notes[1]


def test_row_numbers_that_happen_to_agree_do_not_override_the_times(write):
    spectra = write(online("sample,time_s", lambda second: f"{second // 20},{second}"))
    table = read_study(
        [spectra], write("sample,time_min,salviol_b\n1,5,1\n2,15,2\n", "hplc.csv"), ["salviol_b"]
    ).results
    assert_allclose(table.time_min, [5, 15])


@pytest.mark.parametrize("typed", ["9:05", "2025-03-04 09:05"])
def test_clock_times_match_scans_that_know_only_their_posix_time(write, typed):
    began_s = datetime(2025, 3, 4, 9).timestamp()
    labels = read_labels(write(f"time,salviol_b\n{typed},1\n"), ["salviol_b"])
    matches, _ = match_labels(labels, Rows(clock_s=began_s + 300 * np.arange(4.0)))
    assert [match.scans for match in matches] == [(1,)]


def test_clock_times_are_not_guessed_onto_minutes(write):
    with pytest.raises(InputError, match="times of one kind"):
        read_study([write(online())], write("time,salviol_b\n9:05,1\n", "hplc.csv"), ["salviol_b"])


def test_one_workbook_may_hold_both_spectra_and_results(workbook):
    book = workbook(UV=[["sample", 260, 270, 280], [1, 0.1, 0.2, 0.3]], HPLC=[["样品", "丹酚酸B"], ["001", 2.5]])
    assert read_study([book], book, ["salviol_b"]).results.references["salviol_b"] == [2.5]


def test_results_inside_tables_may_be_spelt_differently_but_not_in_other_units(write):
    first = write("Sal B (mg/mL),260,270,280\n1,1,1,1\n,2,2,2\n", "a.csv")
    table = read_study([first, write("丹酚酸B (g/L),260,270,280\n3,3,3,3\n")], None, ["salviol_b"]).results
    notes = table.notes
    assert list(table.references["salviol_b"]) == [1, 3]
    assert "1 of 3 spectra have no result" in notes[-1]
    with pytest.raises(InputError, match="mg/L"):
        read_study([first, write("Sal B (mg/L),260,270,280\n3,3,3,3\n")], None, ["salviol_b"])


@pytest.mark.parametrize(
    ("spectra", "labels", "target", "rows"),
    [
        ("column/spectra.csv", "column/hplc.csv", "salviol_b", 768),
        ("fermentation/online.csv", "fermentation/hplc.csv", "glucose", 34),
        ("hplc_dad/calibration.csv", "hplc_dad/labels.csv", "ome", 136),
        ("reservoir/spectra.csv", None, "TFe_mgL", 162),
        ("gasoline/spectra.csv", None, "octane", 60),
        ("reference/miller_uv.csv", None, "c1", 10),
    ],
)
def test_the_reference_data_sets_join(shared, spectra, labels, target, rows):
    table = read_study([shared / "data" / spectra], labels and shared / "data" / labels, [target]).results
    assert np.isfinite(table.references[target]).sum() == len(table) == rows
