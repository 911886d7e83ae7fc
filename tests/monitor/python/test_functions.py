"""`import elucut` gives the commands' own answers, whether it is handed files, DataFrames or arrays."""

import inspect
import io
import json
import subprocess
import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import elucut as face

TARGETS = ["salviol_b", "total_solids"]


@pytest.fixture(scope="module")
def data(elucut, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    elucut("simulate", "-o", folder)
    return folder


@pytest.fixture(scope="module")
def model(trained, data):
    return trained(data / "spectra.csv", "--labels", data / "hplc.csv", *(f"--target={name}" for name in TARGETS))


def test_a_model_from_dataframes_is_the_commands_own(data, model, tmp_path):
    training = face.train(pd.read_csv(data / "spectra.csv"), pd.read_csv(data / "hplc.csv"), target=TARGETS)
    training.save(tmp_path / "model.json")
    ours, theirs = (json.loads(path.read_text()) for path in (tmp_path / "model.json", model))
    assert ours["targets"] == theirs["targets"]
    assert ours["guard"] == theirs["guard"]
    rows = training.to_frame()
    assert rows.salviol_b.corr(rows.salviol_b_left_out) > 0.99
    assert str(training.verdict) in repr(training)


SHAPES = {
    "file": lambda path: (path, {}),
    "list of names": lambda path: ([str(path)], {}),
    "DataFrame": lambda path: (pd.read_csv(path), {}),
    "indexed": lambda path: (pd.read_csv(path).set_index(["batch", "time_min"]), {}),
    "all text": lambda path: (pd.read_csv(path, dtype=str), {}),
    "nullable": lambda path: (pd.read_csv(path).convert_dtypes(), {}),
    "descending": lambda path: (pd.read_csv(path).iloc[:, ::-1], {}),
    "dict": lambda path: (pd.read_csv(path).to_dict("list"), {}),
    "read": lambda path: (face.read(path), {}),
    "read and framed": lambda path: (face.read(path).to_frame(), {}),
    "array": lambda path: ((read := face.read(path)).absorbance, {"axis": read.axis}),
    "array in mAU": lambda path: (1000 * (read := face.read(path)).absorbance, {"axis": read.axis, "quantity": "mau"}),
    "in columns": lambda path: (pd.DataFrame((read := face.read(path)).absorbance.T, read.axis).add_prefix("S"), {}),
}


@pytest.fixture(scope="module")
def predicted(elucut, data, model):
    pd.read_csv(data / "online.csv").iloc[::10].to_csv(data / "some.csv", index=False)
    return pd.read_csv(io.StringIO(elucut("predict", model, data / "some.csv").stdout))


@pytest.mark.parametrize("shape", SHAPES)
def test_spectra_in_any_shape_give_the_commands_predictions(data, model, predicted, shape):
    spectra, keywords = SHAPES[shape](data / "some.csv")
    ours = face.predict(model, spectra, **keywords).to_frame()
    assert ours.salviol_b.to_numpy() == pytest.approx(predicted.salviol_b.to_numpy(), abs=1e-6)
    assert ours.valid.tolist() == predicted.valid.tolist()
    if not keywords and shape != "in columns":
        assert ours.time_min.tolist() == predicted.time_min.tolist()


def test_replay_gives_the_commands_cuts(elucut, data, model):
    theirs = json.loads(elucut("replay", model, data / "online.csv", "--start", 1, "--stop", 1, "--json").stdout)
    scans = face.read(data / "online.csv")
    arrays = face.read(scans.absorbance, axis=scans.axis, batch=scans["batch"], time_min=scans["time_min"])
    for spectra in pd.read_csv(data / "online.csv"), arrays:
        ours = face.replay(face.load(model), spectra, start=1, stop=1).to_frame()
        assert ours.start_min.tolist() == pytest.approx([batch["start_min"] for batch in theirs])
        assert ours.pool_purity.tolist() == pytest.approx([batch["pool_purity"] for batch in theirs])


def test_adapt_corrects_a_weaker_response(data, model):
    scans, hplc = face.read(pd.read_csv(data / "spectra.csv").query("batch == 'S001'")), pd.read_csv(data / "hplc.csv")
    weaker = face.read(0.9 * scans.absorbance, axis=scans.axis, batch=scans["batch"], sample=scans["sample"])
    rows = face.adapt(model, weaker, hplc.query("batch == 'S001'"), instrument="another").to_frame()
    before, after = ((rows[f"salviol_b_{kind}"] - rows.salviol_b).std() for kind in ("before", "left_out"))
    assert after < 0.7 * before


def test_explore_takes_a_plain_table_with_names_in_its_index():
    values = np.array([[1.234, 2.345], [1.245, 2.356], [7.891, 9.012], [7.902, 9.023]])
    named = face.explore(pd.DataFrame(values, list("abcd"), ["ash", "water"]), groups=2)
    assert dict(zip(named["object"], named["group"], strict=True)) == {"a": 1, "b": 1, "c": 2, "d": 2}
    assert named.table("dissimilarities")["c"][0] == pytest.approx(np.linalg.norm(values[0] - values[2]))
    assert face.explore(values, groups=2)["group"].tolist() == [1, 1, 2, 2]


def test_the_callers_array_is_left_as_it_was(data, model):
    scans = face.read(data / "spectra.csv")
    scans.absorbance.flags.writeable = False
    assert len(face.train(scans, data / "hplc.csv")) == len(pd.read_csv(data / "hplc.csv"))


AXIS, FLAT = np.arange(200.0, 400), np.full((3, 200), 0.5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: face.read(FLAT), "give them as `axis`"),
        (lambda: face.read(FLAT.T, axis=AXIS), "a spectrum in each row"),
        (lambda: face.read(FLAT, axis=AXIS, batch=["B1"]), "3 rows of spectra, but 1 of batch"),
        (lambda: face.read(FLAT, axis=AXIS, batch="B01"), "one value for each"),
        (lambda: face.read(1000 * FLAT, axis=AXIS), "too high"),
        (lambda: face.read(FLAT, axis=AXIS, quantity="mAU/cm"), "choose from absorbance"),
        (lambda: face.read(pd.DataFrame()), "is empty"),
        (lambda: face.read(pd.DataFrame(FLAT)), "no spectr|wavelength"),
        (lambda: face.read(pd.DataFrame([[0.5] * 199 + ["oops"]] * 3, columns=AXIS)), 'row 2, under "399.0": "oops"'),
        (lambda: face.train(FLAT, [1, 2], axis=AXIS), "but 2 of salviol_b"),
        (lambda: face.train("spectra.csv", [1, 2]), "table of results"),
    ],
)
def test_a_slip_is_named(call, message):
    with pytest.raises(face.InputError, match=message):
        call()


@pytest.mark.parametrize("name", ["train", "predict", "replay", "adapt", "explore"])
def test_every_option_of_a_command_is_a_keyword(name):
    options = set(inspect.signature(import_module(f"monitor.cli.{name}").command).parameters)
    keywords = {"axis_range" if word == "range" else word for word in inspect.signature(getattr(face, name)).parameters}
    assert options - keywords <= {"output", "report", "csv", "as_json"}


def test_neither_pandas_nor_scikit_learn_is_needed(data, model):
    program = "import sys, elucut; elucut.predict(*sys.argv[1:])._repr_html_(); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program, model, data / "spectra.csv"], capture_output=True, check=True)
    assert not {b"pandas", b"sklearn"} & set(done.stdout.split())


def test_a_notebook_shows_the_report_and_names_stay_text(data, model, browser):
    spectra = pd.read_csv(data / "online.csv").assign(batch='<b id="bold">"B"</b>')
    cells = [face.replay(model, spectra, start=1, stop=1), face.predict(model, spectra), face.read(spectra)]
    page = browser.page
    page.set_content("".join(cell._repr_html_() for cell in cells))
    report = page.frame_locator("iframe")
    report.locator(".main-svg").first.wait_for()
    assert '<b id="bold">"B"</b>' in report.locator("body").inner_text()
    assert '<b id="bold">"B"</b>' in page.locator("table").first.inner_text()
    assert page.locator("#bold").count() == report.locator("#bold").count() == 0


def test_a_reports_own_links_stay_within_its_frame(data, browser):
    cell = face.train(data / "spectra.csv", data / "hplc.csv")._repr_html_()
    report = browser.show(f'<body class="drawn">{cell}').frame_locator("iframe")
    report.get_by_role("link", name="Provenance").click()
    expect(report.locator(":target")).to_be_in_viewport()


def test_the_command_and_the_module_give_one_version(elucut):
    assert elucut("--version").stdout == f"elucut {face.__version__}\n"
