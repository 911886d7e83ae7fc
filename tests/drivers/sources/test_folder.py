import errno
import os
import time
from datetime import datetime
from pathlib import Path

import pytest
from pydantic import ValidationError

from config.folder import FolderSettings
from drivers.sources.folder import exports
from drivers.sources.folder import source as folder
from drivers.sources.folder.names import read_name
from drivers.sources.folder.source import FolderSource
from drivers.sources.source import Notice, Scan, SourceError, Waiting


def export(level, points=40):
    return "nm,Abs\n" + "".join(f"{260 + point},{level}\n" for point in range(points))


class Bench:
    """A real folder, watched on a clock that moves a second with each read."""

    def __init__(self, root):
        self.folder, self.state, self.now_s = root / "exports", root / "state", 0.0
        self.folder.mkdir()
        self.start()

    def start(self, **settings):
        self.source = FolderSource(FolderSettings(path=self.folder, **settings), self.state, lambda: self.now_s)

    def save(self, name, text, age_s=0):
        (self.folder / name).write_text(text)
        os.utime(self.folder / name, (time.time() - age_s,) * 2)

    def read(self):
        self.now_s += 1
        return self.source.read()

    def watch(self, seconds=10):
        return [found for _ in range(seconds) if not isinstance(found := self.read(), Waiting)]


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "_NAP_S", 0)
    return Bench(tmp_path)


def test_each_export_becomes_one_scan_in_the_order_saved(bench):
    bench.save("b.csv", export(0.1), age_s=2)
    bench.save("a.csv", export(0.2))
    bench.save(".a.csv.swp", "clutter")
    assert [(scan.sample, scan.spectrum.absorbance[0]) for scan in bench.watch(60)] == [("b", 0.1), ("a", 0.2)]


def test_a_scan_counts_as_done_only_once_more_is_asked_for(bench):
    bench.save("a.csv", export(0.1))
    next(found for _ in range(10) if isinstance(found := bench.read(), Scan))
    bench.start()
    assert [scan.sample for scan in bench.watch()] == ["a"]
    bench.start()
    assert bench.watch() == []


@pytest.mark.parametrize("written", [0, 3, 100, -2])
def test_a_half_written_file_is_waited_for(bench, written):
    bench.save("a.csv", export(0.15))
    bench.watch()
    bench.save("b.csv", export(0.25)[:written])
    assert bench.watch(20) == []
    bench.save("b.csv", export(0.25))
    assert [list(scan.spectrum.absorbance) for scan in bench.watch()] == [[0.25] * 40]


def test_the_first_export_is_waited_for_while_its_last_line_is_unfinished(bench):
    bench.save("a.csv", export(0.25)[:-42])
    assert bench.watch(20) == []
    bench.save("a.csv", export(0.25))
    assert [list(scan.spectrum.absorbance) for scan in bench.watch()] == [[0.25] * 40]


def test_a_program_that_never_ends_its_last_line_is_waited_for_only_once(bench):
    for name, seconds in (("a.csv", 40), ("b.csv", 5)):
        bench.save(name, export(seconds / 100).rstrip())
        assert [type(found) for found in bench.watch(seconds)] == [Scan]


def test_a_shorter_range_needs_attention_once_and_is_then_accepted(bench):
    for name, points, expected in (("a", 40, Scan), ("b", 30, Notice), ("c", 30, Scan)):
        bench.save(f"{name}.csv", export(ord(name) / 1000, points))
        assert [type(found) for found in bench.watch(40)] == [expected]


@pytest.mark.parametrize("text", ["no numbers here", "\x01\x02", export(95), "x" * 2_000_000], ids=len)
def test_an_unreadable_file_needs_attention_and_does_not_hold_up_the_next(bench, text):
    bench.save("bad.csv", text, age_s=1)
    bench.save("good.csv", export(0.1))
    notice, scan = bench.watch(15)
    assert notice.needs_attention and "bad.csv" in str(notice.reason) and scan.sample == "good"


def test_old_files_do_not_pass_for_fresh_readings(bench):
    bench.save("last week.csv", export(0.1), age_s=7 * 86400)
    bench.save("recent.csv", export(0.2), age_s=600)
    notice, scan = bench.watch()
    assert "1 files from before" in str(notice.reason) and scan.age_s == pytest.approx(600, abs=30)
    bench.save("during the outage.csv", export(0.3), age_s=18000)
    bench.start()
    assert [scan.age_s for scan in bench.watch()] == [pytest.approx(18000, abs=30)]


def test_a_file_from_the_future_needs_attention(bench):
    bench.save("a.csv", export(0.1), age_s=-3600)
    (notice,) = bench.watch(40)
    assert notice.needs_attention and "clock" in str(notice.reason)


def test_the_name_gives_sample_and_draw_time_and_tells_blanks(bench):
    bench.start(pattern="{sample}_{time}.csv")
    drawn = datetime.fromtimestamp(time.time() - 240).strftime("%H%M%S")
    for name in (f"Blank_{drawn}.csv", f"B1_07_{drawn}.CSV"):
        bench.save(name, export(0.1))
    scan, notice = bench.watch(20)
    assert (scan.sample, scan.age_s, scan.repeat) == ("B1_07", pytest.approx(240, abs=30), False)
    assert "is a blank" in str(notice.reason) and not notice.needs_attention


@pytest.mark.parametrize(
    "name",
    [
        "S7repeat_0930",
        "S7_0930_rescan_2",
        "S7_0930 repeated",
        "S7_0930_rescan",
        "S7_Rescan2_0930",
        "S7_0930 (repeat 2)",
        "rescan-S7_0930",
        "S7（复测）_0930",
    ],
)
def test_a_repeat_is_of_the_sample_that_its_name_has_without_the_mark(name):
    found = read_name(FolderSettings(path=".", pattern="{sample}_{time}.txt"), f"{name}.txt", time.time())
    assert (found.sample, found.repeat) == ("S7", True)


def test_a_name_that_can_be_split_in_two_ways_offers_both():
    found = read_name(FolderSettings(path=".", pattern="{column}-{batch}_{sample}.txt"), "c1-2027_03_7.txt", 0)
    assert (found.column, found.batches) == ("c1", {"2027": "03_7", "2027_03": "7"})


def test_a_misnamed_spectrum_needs_attention_and_counts_once_it_is_renamed(bench):
    bench.start(pattern="{sample}_{time}.csv")
    bench.save("S7.csv", export(0.1))
    bench.save("notes.txt", "lamp changed today")
    assert {str(found.reason).split()[0]: found.needs_attention for found in bench.watch(20)} == {
        "S7.csv": True,
        "notes.txt": False,
    }
    name = f"S7_{datetime.now():%H%M}"
    (bench.folder / "S7.csv").rename(bench.folder / f"{name}.csv")
    bench.save(f"{name}.txt", export(0.1))  # the same spectrum in another format
    scan, notice = bench.watch(20)
    assert (scan.sample, notice.needs_attention) == ("S7", False)


def test_a_file_of_a_mistyped_batch_counts_once_it_is_renamed(bench):
    bench.start(pattern="{batch}_{sample}.csv")
    bench.save("B21_7.csv", export(0.1))
    assert [scan.batches for scan in bench.watch()] == [{"B21": "7"}]
    (bench.folder / "B21_7.csv").rename(bench.folder / "B12_7.csv")
    assert [scan.batches for scan in bench.watch()] == [{"B12": "7"}]


def test_a_copy_of_a_file_is_not_a_scan_whatever_its_header(bench):
    bench.save("a.csv", export(0.1), age_s=60)
    bench.watch()
    bench.save("a - Copy.csv", f"Exported again\n{export(0.1)}")
    (notice,) = bench.watch()
    assert "the very spectrum that a.csv held" in str(notice.reason)


@pytest.mark.parametrize("pattern", ["*", "{sample}_{time}.csv"])
def test_an_archive_that_is_copied_in_is_one_notice(bench, pattern):
    bench.start(pattern=pattern)
    for number in range(-12, 12):
        bench.save(f"S{number}_{datetime.fromtimestamp(time.time() + 300 * number):%H%M}.csv", export(2 + number / 10))
    (notice,) = bench.watch(60)
    assert notice.needs_attention and "24 files were copied in" in str(notice.reason)
    bench.save(f"S1_{datetime.now():%H%M%S}.csv", export(0.01))
    assert [scan.spectrum.absorbance[0] for scan in bench.watch()] == [0.01]


def test_samples_that_reach_the_folder_together_are_a_backlog_up_to_the_last(bench):
    bench.start(pattern="{sample}_{time}.csv")
    for number in range(8):
        bench.save(
            f"S{number}_{datetime.fromtimestamp(time.time() - 300 * (8 - number)):%H%M}.csv", export(number / 10)
        )
    assert [scan.backlog for scan in bench.watch(20)] == [True] * 7 + [False]


def test_a_name_used_again_is_a_new_scan_but_a_renamed_or_touched_file_is_not(bench):
    for level in (0.1, 0.2):
        bench.save("a.csv", export(level))
        assert [scan.spectrum.absorbance[0] for scan in bench.watch()] == [level]
    bench.save("a.csv", export(0.2))
    assert [type(found) for found in bench.watch()] == [Notice]
    (bench.folder / "a.csv").rename(bench.folder / "b.csv")
    assert [type(found) for found in bench.watch()] == [Notice]


def test_a_folder_that_is_away_is_an_error_and_nothing_is_repeated_when_it_returns(bench):
    bench.save("a.csv", export(0.1))
    bench.watch()
    away = bench.folder.rename(bench.folder.with_name("away"))
    with pytest.raises(SourceError, match="mounted"):
        bench.watch()
    bench.folder.mkdir()  # an empty mount point
    for _ in "before a restart", "and after it":
        with pytest.raises(SourceError, match=r"empty.*mounted"):
            bench.watch()
        bench.start()
    away.replace(bench.folder)
    bench.save("b.csv", export(0.2))
    assert [scan.sample for scan in bench.watch()] == ["b"]


def test_a_share_that_is_first_mounted_late_brings_no_old_files_as_new(bench):
    assert bench.watch() == []
    bench.start()
    for number in range(3):
        bench.save(f"S{number}.csv", export(number / 10), age_s=86_400 + 300 * number)
    assert [notice.reason.code for notice in bench.watch(60)] == ["old_files"]


def test_a_folder_that_was_only_emptied_is_no_error(bench):
    bench.save("a.csv", export(0.1))
    bench.watch()
    (bench.folder / "a.csv").unlink()
    assert bench.watch() == []


def test_a_file_that_is_locked_for_long_holds_up_no_other_and_counts_once_it_is_free(bench, monkeypatch):
    def locked(path, *how, **options):
        if path.name == "a.csv":
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return real(path, *how, **options)

    bench.save("a.csv", export(0.1), age_s=5)
    bench.save("b.csv", export(0.2))
    real = Path.open
    with monkeypatch.context() as patch:  # only a Windows share locks a file against reading
        patch.setattr(Path, "open", locked)
        scan, notice = bench.watch(300)
    assert (scan.sample, notice.reason.code, notice.needs_attention) == ("b", "locked", True)
    assert [(scan.sample, scan.age_s > 290) for scan in bench.watch()] == [("a", True)]


@pytest.mark.parametrize("step_s", [3600, -3600])
@pytest.mark.parametrize("theirs_too", [False, True])
def test_a_step_of_the_wall_clock_does_not_age_a_sample(bench, monkeypatch, step_s, theirs_too):
    bench.save("a.csv", export(0.1))
    bench.watch()
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + step_s)
    bench.save("b.csv", export(0.2), age_s=0 if theirs_too else step_s)
    assert [(scan.sample, scan.age_s < 30) for scan in bench.watch()] == [("b", True)]


def test_the_memory_is_bounded_and_still_repeats_nothing(bench, monkeypatch):
    monkeypatch.setattr(exports, "REMEMBERED_FILES", 3)
    for number in range(8):
        bench.save(f"S{number}.csv", export(number / 10), age_s=10 - number)
    assert len(bench.watch(20)) == 8
    assert (bench.state / "folder.json").read_text().count(".csv") == 3
    bench.start()
    assert bench.watch() == []


def test_an_unknown_field_in_a_pattern_is_named():
    with pytest.raises(ValidationError, match="smaple"):
        FolderSettings(path=".", pattern="{smaple}.csv")
