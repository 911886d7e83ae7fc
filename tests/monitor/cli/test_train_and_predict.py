import csv
import os
import pty
import subprocess
import sys

import pytest

from drivers.files import write_spectra
from monitor.model_file import load_model
from tests.conftest import ELUCUT


@pytest.fixture(scope="module")
def folder(three, elucut, tmp_path_factory):
    """Three batches with their results in one file, and a model and report made from it."""
    folder = tmp_path_factory.mktemp("plant")
    with (folder / "spectra.csv").open("w") as stream:
        write_spectra(three, stream)
    words = "--target salviol_b --target total_solids --method pls --range 230:500 --report report.html"
    optics = "--sampling at-line --path-mm 10 --dilution 200"
    done = elucut("train", "spectra.csv", "-o", "model.json", *words.split(), *optics.split(), cwd=folder)
    (folder / "summary.txt").write_text(done.stdout)
    return folder


def test_train_prints_its_verdict_and_records_what_it_was_told(folder, three):
    model = load_model(folder / "model.json")
    assert (folder / "summary.txt").read_text().startswith("Sound: the error in salviol_b is")
    assert (model.method, str(model.optics)) == ("pls", "at-line, 10 mm path, diluted 1:200")
    assert (model.batches, model.provenance.sources) == (tuple(three.batch_rows()), ("spectra.csv",))
    assert [(target.name, target.unit) for target in model.targets] == [("salviol_b", "g/L"), ("total_solids", "g/L")]
    assert model.digest in (folder / "report.html").read_text()


def test_predictions_go_to_a_file_but_never_to_an_input(folder, elucut, tmp_path):
    words = ("predict", "model.json", "spectra.csv")
    assert elucut(*words, "-o", tmp_path / "out.csv", cwd=folder).stdout == ""
    assert (tmp_path / "out.csv").read_text("utf-8-sig") == elucut(*words, cwd=folder).stdout
    for name in words[1:]:
        assert "would overwrite" in elucut(*words, "-o", name, cwd=folder, code=2).stderr


def test_piped_predictions_are_csv_in_input_order(folder, three, elucut):
    rows = list(csv.DictReader(elucut("predict", "model.json", "spectra.csv", cwd=folder).stdout.splitlines()))
    numbers = [f"{name}{end}" for name in ("salviol_b", "total_solids") for end in ("", "_low", "_high")]
    assert list(rows[0]) == ["batch", "sample", "time_min", *numbers, "valid", "reason"]
    assert [(row["batch"], row["sample"]) for row in rows] == list(zip(three.batch, three.sample, strict=True))
    assert [float(row["salviol_b"]) for row in rows] == pytest.approx(three.references["salviol_b"], abs=0.6)
    assert {row["valid"] for row in rows} == {"true"}


def test_an_invalid_row_shows_its_number_and_its_reason(folder, three, elucut):
    lines = [["sample", *three.axis], ["=bubble", *three.absorbance[20] + 0.4]]
    (folder / "bubble.csv").write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    (row,) = csv.DictReader(elucut("predict", "model.json", "bubble.csv", cwd=folder).stdout.splitlines())
    assert (row["sample"], row["valid"]) == ("'=bubble", "false")
    assert "bubble" in row["reason"]
    assert float(row["salviol_b_low"]) < float(row["salviol_b"]) < float(row["salviol_b_high"])


def test_a_terminal_gets_a_table(folder):
    screen, terminal = pty.openpty()
    words, wide = [ELUCUT, "predict", "model.json", "spectra.csv"], {**os.environ, "COLUMNS": "200"}
    with subprocess.Popen(words, stdout=terminal, cwd=folder, env=wide) as process, os.fdopen(screen) as shown:
        heading = shown.readline()
        process.kill()
    os.close(terminal)
    assert "salviol_b_low" in heading
    assert "," not in heading


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train spectra.csv -o spectra.csv", "would overwrite spectra.csv"),
        ("train spectra.csv -o new.json --range 300", "LO:HI"),
        ("train spectra.csv -o new.json --dilution 200", "give both --sampling and --path-mm"),
        ("train spectra.csv -o new.json --start 1", "give --start and --stop together"),
        ("predict spectra.csv model.json", "spectra.csv is not a model file"),
    ],
)
def test_a_mistake_exits_2_with_its_remedy_and_writes_nothing(folder, elucut, words, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert message in elucut(*words.split(), cwd=folder, code=2).stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_predicting_needs_neither_scipy_nor_the_trainer():
    check = "import sys, models.inference.predict; print([m for m in sys.modules if 'scipy' in m or 'training' in m])"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "[]\n"


@pytest.mark.parametrize("code_page", ["ascii", "cp1252", "gbk"])
def test_the_output_is_utf_8_whatever_the_systems_code_page(elucut, tmp_path, code_page):
    (tmp_path / "a.csv").write_text("sample,260,270,280\n样品,1,2,3\n", encoding="utf-8")
    system = {"env": os.environ | {"PYTHONIOENCODING": code_page}, "encoding": "utf-8"}
    assert "样品,1,2,3" in elucut("convert", tmp_path / "a.csv", **system).stdout
    assert "没有.csv" in elucut("convert", tmp_path / "没有.csv", code=2, **system).stderr
