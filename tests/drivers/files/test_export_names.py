"""Folders of exports, joined to one typed sheet. Each spectrum holds its own result, so a wrong partner shows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drivers.files import read_labels, read_spectra, read_study
from drivers.files.lab.repeats import samples_only
from drivers.files.spectra.labelled import with_labels
from models.errors import InputError

BATCHES, SAMPLES = (1, 2, 3), range(1, 13)


def level(batch, sample):
    return batch + sample / 100


def export(path, value, heading=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{heading}\nnm,Abs\n260,{value}\n270,1\n280,1\n", encoding="utf-8")


def fields(batch, sample, began_min=540):
    hour, minute = divmod((began_min + 5 * sample) % 1440, 60)
    counter = 13 * (batch - 1) + sample + 1  # each batch's blank came first
    return {"b": batch, "n": sample, "h": f"{hour:02}", "m": f"{minute:02}", "t": 5 * sample, "count": counter}


def exports(folder, name, heading="", began_min=540):
    for batch in BATCHES:
        for sample in SAMPLES:
            known = fields(batch, sample, began_min)
            export(folder / "uv" / f"{name.format(**known)}.txt", level(batch, sample), heading.format(**known))
    return folder / "uv"


def sheet(folder, header="batch,sample,time_min", row="B0{b},{n:02},{t}", samples=SAMPLES):
    rows = [f"{row.format(**fields(b, n))},{level(b, n)}\n" for b in BATCHES for n in samples]
    (folder / "hplc.csv").write_text(f"{header},salviol_b\n" + "".join(rows))
    return folder / "hplc.csv"


def joined(folder, labels):
    return with_labels(samples_only(read_spectra([folder])), read_labels(labels, ["salviol_b"]))


def assert_whole(table, results=36):
    known = ~np.isnan(table.references["salviol_b"])
    assert table.references["salviol_b"][known] == pytest.approx(table.absorbance[known, 0])
    assert known.sum() == results
    assert len(table.batch_rows()) == 3
    for rows in table.batch_rows().values():
        assert np.ptp(table.absorbance[rows, 0]) == pytest.approx(0.11)
        assert np.ptp(table.time_min[rows] - 500 * table.absorbance[rows, 0]) == pytest.approx(0, abs=1e-6)


NAMES = [
    "B0{b}/{n:02}_{h}{m}",
    "B0{b}/{n}",
    "2025-03-0{b} batch B{b}/sample {n} {h}.{m}",
    "B0{b}/2025030{b}_{n:02}_{h}{m}07",
    "B0{b}/{n:02}_2025-03-0{b}_{h}-{m}-07",
    "B0{b}/{h}{m}_{n:02}",
    "B0{b}/样品{n}",
    "B0{b}/{n:02}_{t}min",
    "B0{b}-{n:02}_{h}{m}",
    "B0{b}-{n:02}-{h}-{m}",
    "B0{b}_UV_{n:03}",
    "{n:02}_B0{b}",
]


@pytest.mark.parametrize("samples", [SAMPLES, SAMPLES[1::2], (3, 6, 7, 10)], ids=["all", "every second", "four"])
@pytest.mark.parametrize("name", NAMES)
def test_exports_join_the_sheet_and_take_its_times(tmp_path, name, samples):
    assert_whole(joined(exports(tmp_path, name), sheet(tmp_path, samples=samples)), 3 * len(samples))


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("B0{b}-{n:02}_{h}{m}", "sample", "B0{b}-{n:02}"),
        ("day {b}/B0{b}-{n:02}_{h}{m}", "batch,sample,time", "B0{b},B0{b}-{n},{h}:{m}"),
        ("B0{b}/S{n:02}", "batch,sample,time", "B0{b},S{n},{h}:{m}"),
        ("B0{b}/scan_{h}{m}", "batch,time", "B0{b},{h}:{m}"),
        ("B0{b}/{n:02}_{h}{m}", "batch,sample", "B0{b},{n:02}_{h}{m}"),
        ("{b}-{n:02}", "batch,sample,time_min", "{b},{n},{t}"),
        ("{n:02}_2025030{b}_{h}{m}", "batch,sample,time", "B0{b},{n},2025-03-0{b} {h}:{m}"),
        ("S{count}_2025030{b}_{h}{m}", "sample", "S{count}"),
        ("S{count}", "batch,sample,time_min", "B0{b},S{count},{t}"),
    ],
)
def test_the_sheet_may_name_and_time_its_samples_in_other_ways(tmp_path, name, header, row):
    folder, labels = exports(tmp_path, name), sheet(tmp_path, header, row)
    assert_whole(joined(folder, labels))
    assert_whole(read_study([folder], labels, ["salviol_b"]).results)


@pytest.mark.parametrize(
    ("name", "heading"),
    [
        ("B0{b}/scan{count:04}", "Sample Name: {n:02}"),
        ("B0{b}/{count}", "Sample: {n}\nDate: 2025-03-09 18:{count:02}"),
        ("File_{count:04}", '"B0{b}-{n:02} - RawData"'),
        ("File_{count:04}", "样品名称：B0{b}-{n:02}"),
    ],
)
def test_the_name_inside_a_file_counts_for_more_than_a_running_number(tmp_path, name, heading):
    assert_whole(joined(exports(tmp_path, name, heading), sheet(tmp_path)))


def test_an_export_with_another_samples_name_inside_gets_no_result(tmp_path):
    folder = exports(tmp_path, "B0{b}/S{n}", "Sample: S{n}")
    export(folder / "B01/S5.txt", level(1, 5), "Sample: S4")
    table = joined(folder, sheet(tmp_path, row="B0{b},S{n},{t}"))
    assert_whole(table, 35)
    assert any("S5 could be" in note for note in table.notes)


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("day{b}/{n:02}_{h}{m}", "batch,sample", "B0{b},{n}"),
        ("day{b}/{n:02}_{h}{m}", "batch,sample,time", "B0{b},{n},{h}:{m}"),
        ("{n:02}_2025030{b}", "batch,sample", "B0{b},{n}"),
    ],
)
def test_names_that_could_be_of_several_batches_are_refused(tmp_path, name, header, row):
    with pytest.raises(InputError, match=r"not clear which.*folder of that name"):
        joined(exports(tmp_path, name), sheet(tmp_path, header, row))


def test_two_numbers_that_both_fit_the_samples_are_refused(tmp_path):
    for sample in SAMPLES:
        export(tmp_path / f"B01/{sample + 1:03}_{sample:02}.txt", level(1, sample))
    with pytest.raises(InputError, match=r"002_01 could be \(B01, 01, 5 min\) or \(B01, 02"):
        joined(tmp_path / "B01", sheet(tmp_path))


def test_files_counted_from_zero_are_not_the_samples_counted_from_one(tmp_path):
    for sample in SAMPLES:
        export(tmp_path / f"B01/Absorbance__{sample - 1}.txt", level(1, sample))
    with pytest.raises(InputError, match="No result"):
        joined(tmp_path / "B01", sheet(tmp_path))


def test_one_batchs_folder_takes_only_its_own_results(tmp_path):
    folder, labels = exports(tmp_path, "B0{b}/{n:02}_{h}{m}"), sheet(tmp_path)
    table = joined(folder / "B02", labels)
    assert table.references["salviol_b"] == pytest.approx(table.absorbance[:, 0])
    with pytest.raises(InputError, match="No result"):
        joined((folder / "B02").rename(folder / "B04"), labels)


def test_duplicates_are_averaged_a_repeat_supersedes_and_a_blank_is_left_out(tmp_path):
    folder = exports(tmp_path, "B0{b}/{n:02}_{h}{m}")
    for name, value in {"05_0925": 0.5, "05_0931_rescan": 1.05, "06_0930": 1.05, "06-2_0931": 1.07, "blank": 0}.items():
        export(folder / f"B01/{name}.txt", value)
    assert_whole(read_study([folder], sheet(tmp_path), ["salviol_b"]).results)


def test_an_export_that_may_be_of_either_of_two_batches_is_left_out(tmp_path):
    labels = sheet(tmp_path, row="B0{b},S{count},{t}", samples=SAMPLES[1:])
    table = joined(exports(tmp_path, "S{count}"), labels)
    assert [len(rows) for rows in table.batch_rows().values()] == [11, 11, 11]
    assert "left out, as nothing shows their batch: S2, S15, S28" in table.notes


@pytest.mark.parametrize("name", ["B0{b}/{n:02}_{h}{m}", "B0{b}-{n:02}_{h}{m}"])
def test_the_sheet_may_lie_among_the_exports(tmp_path, name):
    folder = exports(tmp_path, name)
    assert_whole(read_study([folder], sheet(folder), ["salviol_b"]).results)


def test_a_row_without_a_result_still_lends_its_time(write, tmp_path):
    for name in "abc":
        export(tmp_path / f"uv/{name}.txt", 1)
    table = joined(tmp_path / "uv", write("sample,time_min,salviol_b\na,5,1\nb,7,\nc,20,2\n"))
    assert list(table.time_min) == [5, 7, 20]


def test_a_table_of_spectra_takes_batches_and_times_only_from_names_that_do_not_recur(write):
    spectra = write("sample,260,270,280\na,1,1,1\nb,2,2,2\n")
    table = joined(spectra, write("batch,sample,time_min,salviol_b\nB1,a,5,1\nB2,b,5,2\n", "hplc.csv"))
    assert (table.batch, list(table.time_min)) == (("B1", "B2"), [5, 5])
    with pytest.raises(InputError, match="more than one sample"):
        joined(spectra, write("sample,time_min,salviol_b\na,5,1\na,50,2\n", "hplc.csv"))


def test_a_sample_of_another_number_is_never_suggested(write):
    spectra = write("sample,260,270,280\nS30,1,1,1\nS10,1,1,1\nS02,1,1,1\n")
    notes = read_study([spectra], write("sample,salviol_b\nS01,1\nS02,2\n", "hplc.csv"), ["salviol_b"]).results.notes
    assert notes[0].endswith("(S01) has no spectrum")


@pytest.mark.parametrize(
    "name", ["S{n}_{count:04}", "S{n}_10{count:02}", "S{n}_0304", "S{n}_2025030{b}", "B_0{b}-{n:02}"]
)
def test_counters_and_dates_are_not_taken_for_times(tmp_path, name):
    assert read_spectra([exports(tmp_path, "B{b}/" + name)]).time_min is None


@settings(max_examples=15)
@given(began_min=st.integers(0, 1439), name=st.sampled_from(["B0{b}/{n:02}_{h}{m}", "B0{b}-{n:02}_{h}{m}00"]))
def test_the_names_alone_give_batches_and_times_whenever_the_run_began(tmp_path_factory, began_min, name):
    table = read_spectra([exports(tmp_path_factory.mktemp("run"), name, began_min=began_min)])
    assert list(table.batch_rows()) == ["B01", "B02", "B03"]
    assert list(table.time_min) == 3 * [5 * step for step in range(12)]
