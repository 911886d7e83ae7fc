import json
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.errors import InputError
from models.inference.model import dump_model, parse_model
from models.inference.predict import read, read_table
from models.spectrum import Spectrum
from monitor.model_file import load_model
from tests.conftest import ROOT

STORED = Path(__file__).with_name("version-1.json")
PUBLISHED = ROOT / "config/examples/liu-2019.json"
MISSING = object()


def edited(place, value):
    content = json.loads(STORED.read_text())
    holder = reduce(getitem, place[:-1], content)
    if value is MISSING:
        del holder[place[-1]]
    else:
        holder[place[-1]] = value
    return json.dumps(content)


def places(content, above=()):
    """Every field, and the first entry of every list of numbers."""
    keys = content if isinstance(content, dict) else range(min(len(content), 2)) if isinstance(content, list) else ()
    return [place for key in keys for place in [(*above, key), *places(content[key], (*above, key))]]


def test_a_model_reads_the_same_after_saving(auto, unseen):
    loaded = parse_model(dump_model(auto.model), "model.json")
    assert loaded.digest == auto.model.digest
    assert read_table(loaded, unseen) == read_table(auto.model, unseen)


def test_a_stored_version_1_file_keeps_its_digest_and_its_answers():
    model = load_model(STORED)
    reading = read(model, Spectrum(model.axis, np.array(json.loads(STORED.with_name("scan.json").read_text()))))
    assert model.digest == "f9e6d0897356c17e"
    assert reading.valid
    assert [estimate.value for estimate in reading.estimates.values()] == pytest.approx([3.067031, 3.836987])


def test_the_digest_follows_the_content_and_not_the_layout(tmp_path):
    resaved = tmp_path / "model.json"
    resaved.write_text(
        json.dumps(json.loads(STORED.read_text()), indent=2, sort_keys=True), "utf-8-sig", newline="\r\n"
    )
    altered = parse_model(edited(("targets", 0, "predictor", "intercept"), 0.5), "model.json")
    assert load_model(resaved).digest == load_model(STORED).digest != altered.digest


def test_the_published_equation_predicts_but_may_not_cut():
    model, axis = load_model(PUBLISHED), np.linspace(200, 800, 1024)
    by_hand = 0.0273 + (3.0969 * 261.98 - 2.7139 * 263.38 - 10.4964 * 266.85 + 20.5254 * 333.60) / 1000
    assert read(model, Spectrum(axis, axis / 1000)).product.value == pytest.approx(by_hand, abs=1e-3)
    assert "published example" in model.unfit_to_cut


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("batch,200,201", "not JSON"),
        ("[" * 10_000, "not JSON"),
        ('{"column": "c1"}', "not an elucut model"),
        (edited(("version",), 3), "version 3 model .* upgrade"),
        (edited(("version",), MISSING), "version"),
        (edited(("axis", 0), 9999), "must ascend"),
        (edited(("axis", 0), float("nan")), "axis: must hold only finite"),
        (edited(("axis", 0), MISSING), "pixels"),
        (edited(("targets", 0, "predictor", "weights", 0), MISSING), "an entry for each"),
        (edited(("targets", 0, "predictor", "kernels", 0, "weights", 0), MISSING), "one weight for each anchor"),
        (edited(("targets", 1, "predictor", "terms", 0, "span"), 999), "span that fits"),
        (edited(("targets", 1, "name"), "salviol_b"), "a name of its own"),
        (edited(("optics", "path_mm"), -1), "path_mm is -1"),
        (edited(("colour",), "red"), "colour"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_file_is_refused_with_the_place(text, message):
    with pytest.raises(InputError, match=f"^model.json.*{message}"):
        parse_model(text, "model.json")


@settings(max_examples=300)
@given(
    st.sampled_from(places(json.loads(STORED.read_text()))),
    st.sampled_from([MISSING, None, "x", 0, -1, 1e29, 1e300, float("inf"), [], [[]], [1.0], {}, True]),
)
def test_any_edit_is_refused_or_still_gives_finite_numbers(place, value):
    try:
        model = parse_model(edited(place, value), "model.json")
    except InputError:
        return
    reading = read(model, Spectrum(model.axis, np.linspace(0.5, 0, len(model.axis))))
    assert np.isfinite([[each.low, each.high] for each in reading.estimates.values()]).all()
