"""Archiving on a bad day, and archives in bad hands."""

import resource
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from monitor.api.archive import archive_batches
from monitor.cli import build_app
from monitor.journal import archives, pruning, queries, store
from monitor.journal.archives import opened_with
from monitor.journal.chain import LONGEST_RUN, Chain, pack_gaps
from monitor.journal.entries import Archive, Moved, Summary, encode
from monitor.journal.store import Kind, Record, append, opened
from monitor.journal.verify import verify
from monitor.journal.verify_archives import verify_archives
from tests.monitor.journal.test_archive import event

SCANS = "SELECT * FROM records WHERE kind = 'scan' ORDER BY number"
SOME_SCAN = "(SELECT min(number) + 5 FROM records WHERE kind = 'scan' AND batch = 'B1')"
KILLED = """
import os, pathlib, signal, sys
from monitor.api.archive import archive_batches
from monitor.journal.store import opened

journal, output, words, times = sys.argv[1:]
left = int(times)

def watch(doing, *_):
    global left
    left -= words in doing
    if not left:
        os.kill(os.getpid(), signal.SIGKILL)

with opened(pathlib.Path(journal)) as db:
    db.set_trace_callback(watch)
    archive_batches(db, ["B1", "B2"], None, pathlib.Path(output), "ann", watch)
"""


def scans_in(journal, *files):
    with opened_with(journal, files) as db:
        return [(*row, hash(data)) for *row, data in db.execute(SCANS)]  # short enough to read when a test fails


def failure(file, *words, code=1):
    done = CliRunner().invoke(build_app("batch"), list(map(str, ["batch", "verify", "--config", file, *words])))
    assert done.exit_code == code, done.output
    return done.stdout


def edit(file, statement):
    file.chmod(0o600)
    with closing(sqlite3.connect(file, isolation_level=None)) as db:
        assert db.execute(statement).rowcount


def files_up_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize(
    ("words", "times"),
    [
        ("copying batch B2", 1),
        ("INSERT INTO main.records", 1),
        ("moving batch B1", 1),
        ("DELETE FROM", 3),
        ("incremental_vacuum", 1),
        ("moving batch B2", 1),
    ],
)
def test_a_kill_loses_nothing_and_the_same_command_finishes(site, words, times):
    scans = scans_in(site.file)
    killed = subprocess.run([sys.executable, "-c", KILLED, site.file, site.archive, words, str(times)], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert site.verified().startswith("ok")
    assert scans_in(site.file, *(Path(act.file) for act in site.ask(archives.archivings))) == scans

    site.move("B1", "B2")
    assert scans_in(site.archive) + scans_in(site.file) == scans
    assert len(site.ask(archives.archivings)) == len(list(site.shelf.iterdir())) == 1


def test_a_move_that_was_cut_short_is_not_forgotten(site):
    subprocess.run([sys.executable, "-c", KILLED, site.file, site.archive, "DELETE FROM", "1"], check=False)
    other = site.run("batch", "archive", "B1", "B2", "-o", "other.sqlite")
    assert f"To finish it: elucut batch archive -o {site.archive}" in other.stderr
    site.move()
    assert {row[2] for row in scans_in(site.file)} == {"B3"}
    assert site.verified("--require-archives").count("records intact") == 3


def test_either_disk_may_be_full(site, elucut):
    words, scans, head = ("batch", "archive", "B1", "B2", "-o", site.archive), scans_in(site.file), site.head
    refused = elucut(*words, code=2, cwd=site.folder, preexec_fn=files_up_to(500_000))
    assert f"could not be written in {site.shelf}" in refused.stderr
    assert (site.head, list(site.shelf.iterdir())) == (head, [])

    whole = site.file.read_bytes()
    site.move("B1", "B2")
    site.file.write_bytes(whole)  # as if the archive had been written, and no more
    assert "run the command again" in elucut(*words, code=2, cwd=site.folder, preexec_fn=files_up_to(50_000)).stderr
    assert site.verified().startswith("ok")
    site.move("B1", "B2")
    assert scans_in(site.archive) + scans_in(site.file) == scans


def test_a_long_reading_holds_up_the_move_rather_than_filling_the_disk(site, monkeypatch):
    monkeypatch.setattr(pruning, "LONGEST_LOG_PAGES", 10)
    monkeypatch.setattr(pruning, "PATIENCE_S", 0.1)
    with opened(site.file) as reader:
        reader.execute("BEGIN")
        assert queries.scans(reader, "B2")
        assert "has long been reading" in site.refusal("batch", "archive", "B1", "B2", "-o", site.archive)
    assert site.ask(queries.scans, "B2")
    site.move()
    assert site.ask(queries.scans, "B2") == []


def test_a_name_that_is_taken_meanwhile_is_left_alone(site):
    def take_the_name(doing, _):
        if doing.startswith("copying"):
            site.archive.write_text("mine")

    with pytest.raises(FileExistsError), opened(site.file) as db:
        archive_batches(db, ["B1"], None, site.archive, "ann", take_the_name)
    assert (site.archive.read_text(), site.ask(archives.archivings)) == ("mine", [])


@pytest.mark.parametrize(
    "statement",
    [
        f"DELETE FROM records WHERE number = {SOME_SCAN}",
        f"UPDATE records SET batch = 'B2' WHERE number = {SOME_SCAN}",
        "UPDATE records SET time = 0 WHERE kind = 'model'",
    ],
)
def test_damage_is_not_archived(site, statement):
    edit(site.file, statement)
    assert "does not verify" in site.refusal("batch", "archive", "B1", "-o", site.archive)
    assert not list(site.shelf.glob("*"))


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        (f"UPDATE records SET data = zeroblob(length(data)) WHERE number = {SOME_SCAN}", "has been altered"),
        (f"DELETE FROM records WHERE number = {SOME_SCAN}", "is missing"),
        ("DELETE FROM records WHERE kind = 'result'", "are missing"),
        ("UPDATE records SET body = 'bob' WHERE kind = 'seal'", "(seal) has been altered"),
    ],
)
def test_an_edit_of_an_archive_is_found_from_either_file(site, statement, problem):
    site.move("B1")
    edit(site.archive, statement)
    assert problem in failure(site.archive)
    assert problem in failure(site.file)
    assert "not a sound archive" in site.refusal("batch", "archive", "B1", "-o", site.archive)


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("DELETE FROM records WHERE kind = 'scan' AND batch = 'B2'", "are missing"),
        ("DELETE FROM records WHERE batch = 'B1' AND body LIKE '%G1%' AND kind = 'event'", "missing"),
        ("DELETE FROM records WHERE kind = 'moved'", "are missing"),
        ("UPDATE records SET data = 'text' WHERE kind = 'moved'", "are missing"),
        ("UPDATE records SET body = replace(body, '2031', '2030') WHERE kind = 'archive'", "(archive) has been"),
        ("UPDATE records SET body = '{' WHERE kind IN ('archive', 'moved')", "(archive) has been"),
    ],
)
def test_an_edit_of_the_journal_is_found_with_the_archive_away(site, statement, problem):
    site.move("B1")
    site.archive.unlink()
    edit(site.file, statement)
    assert problem in failure(site.file)


def forge(db, batch, act, gaps=None):
    """Delete a batch's scans under a claim that is properly chained."""
    gaps = gaps or Chain(db).scan_gaps(batch)
    acts = [Record(0.0, None, Kind.ARCHIVE, encode(act))] if batch in act.batches else []
    append(db, [*acts, Record(0.0, batch, Kind.MOVED, encode(Moved(act.seal, ())), pack_gaps(gaps))])
    db.executemany("DELETE FROM records WHERE number BETWEEN ? AND ?", [gap[:2] for gap in gaps])


def test_forged_claims_are_found(site):
    site.move("B1")
    (act,), true = site.ask(archives.archivings), site.file.read_bytes()
    site.ask(forge, "B2", act)
    assert "batch B2: its scans are said to be archived, but no archiving" in failure(site.file)

    site.file.write_bytes(true)
    site.ask(forge, "B2", replace(act, batches=("B1", "B2")))
    assert "its scans of batch B2 are not the journal's" in failure(site.file)

    invented = Archive(0.0, "ann", ("B2",), str(site.shelf / "none.sqlite"), "00")
    site.file.write_bytes(true)
    site.ask(forge, "B2", invented)
    assert "none.sqlite, with the scans of B2, was not found" in failure(site.file, "--require-archives", code=3)

    site.file.write_bytes(true)
    with opened(site.file) as db:
        gaps = Chain(db).scan_gaps("B2")
        forge(db, "B2", invented, [Chain(db).gap(gaps[0].first, gaps[-1].last)])
    assert "more of its records are said to be archived" in failure(site.file)


def test_a_swapped_archive_is_found(site, tmp_path):
    whole = site.file.read_bytes()
    site.run("batch", "archive", "B1", "-o", twin := tmp_path / "twin.sqlite")
    site.file.write_bytes(whole)
    site.move("B1")
    assert "not an archive of this journal" in failure(site.file, "--archive", twin)
    assert "not an archive of this journal" in site.refusal("batch", "report", "B1", "--archive", twin)
    twin.replace(site.archive)
    assert "is not the archive that was written" in failure(site.file)


def test_another_journals_archive_never_lets_scans_go(site, old_site):
    old_site.run("batch", "archive", "B1", "-o", site.archive)
    scans = scans_in(site.file)
    assert "not a sound archive of this journal" in site.refusal("batch", "archive", "B1", "-o", site.archive)
    assert scans_in(site.file) == scans


STEPS = st.lists(
    st.sampled_from(["next batch", "event", "batchless", "late", 1, 3, LONGEST_RUN + 1]) | st.sets(st.integers(0, 3)),
    min_size=4,
    max_size=20,
)


@settings(max_examples=25)
@given(steps=STEPS, victim=st.integers(0, 10_000))
def test_any_history_keeps_every_scan_and_misses_any_record(three_batches, steps, victim):
    """A number is so many scans, and a set is the finished batches to archive, in the midst of the open one."""
    template = replace(three_batches.ask(queries.find, "B1").batch, model=None, rules=None)
    with tempfile.TemporaryDirectory() as name, closing(store.connect(folder := Path(name), create=True)) as db:
        names, written, files, count = [], [], [], 0
        for step in "next batch", 1, *steps, "next batch", {0}:
            if step == "next batch":
                append(
                    db, [Record(0.0, old, Kind.SUMMARY, encode(Summary(scans=count, ended=1))) for old in names[-1:]]
                )
                names, count = [*names, f"B{len(names)}"], 0
                append(db, [Record(0.0, names[-1], Kind.BATCH, encode(replace(template, name=names[-1])))])
            elif isinstance(step, int):
                spectra, count = [b"%d" % (len(written) + at) for at in range(step)], count + step
                append(db, [Record(0.0, names[-1], Kind.SCAN, "{}", data) for data in spectra])
                written += spectra
            elif isinstance(step, str):
                append(db, [event({"event": names[-1], "late": names[0]}.get(step), step)])
            elif chosen := [old for at, old in enumerate(names[:-1]) if at in step]:
                done = archive_batches(db, chosen, None, folder / f"{len(files)}.sqlite", "ann")
                files += [Path(done.archive.file)] if done.archive else []

        assert [row[-1] for row in scans_in(folder, *files)] == list(map(hash, written))
        assert sum(len(scans_in(file)) for file in (folder, *files)) == len(written)
        assert not any(verify(db, batch).problems for batch in (None, *names))
        checked = verify_archives(db, None, (), lambda *_: None)
        assert [(found.is_absent, found.problems) for found in checked] == [(False, [])] * len(files)
        for file in folder / store.FILE_NAME, *files:
            edit(
                file,
                "DELETE FROM records WHERE number = "
                f"(SELECT number FROM records LIMIT 1 OFFSET {victim} % (SELECT count(*) FROM records))",
            )
            with opened(file) as damaged:
                assert verify(damaged).problems
