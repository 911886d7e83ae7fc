import pytest

from drivers.files import read_labels, read_spectra, read_study
from models.errors import InputError

SCANS = "time_min,260,270,280\n" + "".join(f"{minute},{minute / 100},1,1\n" for minute in range(61))
BY_CLOCK = "time,260,270,280\n" + "".join(
    f"{(23 + (30 + m) // 60) % 24}:{(30 + m) % 60:02},{m / 100},1,1\n" for m in range(61)
)


@pytest.mark.parametrize(
    ("scans", "labels"),
    [
        (SCANS, "from_min,to_min,salviol_b\n10,20,1\n20,50,2\n"),
        (SCANS, "Fractions of batch 7\n\nFraction;From (min);To (min);Salviol B\nF1;10,0;20,0;1\nF2;20,0;50,0;2\n"),
        (SCANS, "from,to,salviol_b\nmin,min,g/L\n10,20,1\n20,50,2\n"),
        (SCANS, "start_s,end_s,salviol_b\n600,1200,1\n1200,3000,2\n"),
        (SCANS, "开始时间(min),结束时间(min),丹酚酸B\n10,20,1\n20,50,2\n"),
        (BY_CLOCK, "from,to,salviol_b\n23:40,23:50,1\n23:50,0:20,2\n"),
        (BY_CLOCK, "date,from,to,salviol_b\n2031-03-01,23:40,23:50,1\n2031-03-01,23:50,00:20,2\n"),
    ],
)
def test_a_fraction_gets_the_mean_of_its_scans_however_it_is_written(write, scans, labels):
    study = read_study([write(scans)], write(labels, "hplc.csv"), ["salviol_b"])
    assert [study.results.span_min(row) for row in (0, 1)] == [(10, 20), (20, 50)]
    assert study.results.absorbance[:, 0] == pytest.approx([0.15, 0.35])
    assert len(study.scans) == 61


def test_moments_fractions_and_the_pool_share_a_table_and_a_middle(write):
    labels = write("sample,time_min,from_min,to_min,salviol_b\n,30,,,1\n,,25,35,2\npool,,10,50,3\n", "hplc.csv")
    results = read_study([write(SCANS)], labels, ["salviol_b"]).results
    assert sorted(zip(results.duration_min, results.references["salviol_b"], strict=True)) == [(0, 1), (10, 2), (40, 3)]


def test_what_the_scans_do_not_cover_and_a_pool_without_times_are_noted(write):
    labels = write("sample,from_min,to_min,salviol_b\nF1,10,20,1\nF2,50,70,2\npool,,,3\n", "hplc.csv")
    results = read_study([write(SCANS)], labels, ["salviol_b"]).results
    assert len(results) == 1
    assert "some or all of its time" in results.notes[-2]
    assert "say when the pool was collected" in results.notes[-1]


@pytest.mark.parametrize("row", ["20,10,1", "20,,1", "20,9:30,1"])
def test_a_fraction_that_ends_before_it_begins_or_never_is_refused(write, row):
    with pytest.raises(InputError, match="row 2"):
        read_labels(write(f"from_min,to_min,salviol_b\n{row}\n"), ["salviol_b"])


@pytest.mark.parametrize("header", ["sample,Start (min),End (min),salviol_b", "sample,Start Time,End Time,salviol_b"])
def test_the_start_and_end_of_a_named_samples_chromatogram_make_no_fraction(write, header):
    spectra = write("sample,time_min,260,270,280\nS1,5,1,1,1\nS2,10,2,2,2\n")
    results = read_study(
        [spectra], write(f"{header}\nS1,11.2,12,1\nS2,11.1,12,2\nS33,6,9,3\n", "hplc.csv"), ["salviol_b"]
    ).results
    assert (results.duration_min, results.time_min.tolist()) == (None, [5, 10])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Spectrometer: USB2+H09794", "USB2+H09794"),
        ("Serial Number,WP-00591", "WP-00591"),
        ("Spectrometer: mine", None),
    ],
)
def test_an_export_gives_its_spectrometers_serial_number(write, line, expected):
    table = read_spectra([write(f"{line}\nnm,Abs\n" + "".join(f"{nm},0.5\n" for nm in range(250, 290)))])
    assert table.instrument == (expected and (expected,))


def test_named_samples_are_read_whatever_stands_under_start_and_end(write):
    labels = read_labels(write("sample,start,end,salviol_b\nS1,Li,done,1\n"), ["salviol_b"])
    assert (labels.sample, labels.duration_min) == (("S1",), None)
    assert 'under "start"' in labels.notes[-1]
