"""Every kind of report, full of long names, printed by real browsers and read back from the PDF."""

import re
import subprocess
import unicodedata
from collections import Counter
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pypdfium2
import pytest

from models.explore.clustering import Linkage
from models.explore.exploration import explore
from models.explore.objects import Objects
from models.reports.explore import Scale, explore_report
from tests.conftest import missing
from tests.models.reports.firefox import running_firefox
from tests.monitor.lab.conftest import Journal

SAMPLE = "丹参洗脱液_20250304_C1_{:03}"
BATCH = "丹参提取物_macroporous_resin_20250304_C1_B{}"
AWKWARD_BATCH = '丹参"; } </style><b>\\41 _' + "W" * 50
FILE = "HPLC_results_salvianolic_acid_B_20250304.csv"
ANALYST = "quality_control_laboratory_second_shift_analyst"
KINDS = "record", "training", "replay", "comparison", "agreement", "adaptation", "matrix", "tree"

POINTS_PER_MM = 72 / 25.4
A4 = 210 * POINTS_PER_MM, 297 * POINTS_PER_MM
TOP, SIDE, BOTTOM = (mm * POINTS_PER_MM for mm in (14, 14, 20))

# Firefox prints the words of marks as outlines, which cannot be read back.
WORDS = """(() => {
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), words = [];
  while (walker.nextNode()) {
    const { parentElement: parent, data } = walker.currentNode;
    const shown = parent.checkVisibility({ visibilityProperty: true });
    if (shown && !parent.closest("nav, .layer-below")) words.push(...data.split(/\\s/));
  }
  return words;
})()"""

# What a chart or a table cuts off is still in a PDF, only unseen, so this is asked of the browser.
CLIPPED = """[...document.querySelectorAll(".chart text, .table table")].filter((part) => {
  const box = part.getBoundingClientRect(), frame = part.closest(".chart, .table").getBoundingClientRect();
  const out = Math.max(frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom);
  return part.textContent && (!part.checkVisibility() || part.style.opacity === "0" || out > 1);
}).map((part) => part.textContent)"""


class Sheet(NamedTuple):
    size: tuple[float, float]
    body: str
    margins: str  # what is written above and below the body
    astray: str  # and beside it


def squeezed(text):
    """Without the spaces and ligatures, which are the printer's to choose."""
    return "".join(unicodedata.normalize("NFKC", text).replace("\ufffe", "-").replace("\x02", "-").split())


def read(page):
    (width, height), text = page.get_size(), page.get_textpage()
    body, margins, astray = [], [], []
    for place in range(text.count_chars()):
        left, bottom, right, top = text.get_charbox(place)
        beside = left < SIDE - 1 or right > width - SIDE + 1
        kind = margins if top < BOTTOM or bottom > height - TOP else astray if beside else body
        kind.append(chr(pypdfium2.raw.FPDFText_GetUnicode(text, place)))
    return Sheet((width, height), *(squeezed("".join(kind)) for kind in (body, margins, astray)))


def check_printout(tab, pdf, numbering):
    with closing(pypdfium2.PdfDocument(pdf)) as document:
        sheets = [read(page) for page in document]
    title = squeezed(tab.evaluate("document.title"))
    assert squeezed(tab.evaluate("document.querySelector('h1').textContent")) in title
    for count, sheet in enumerate(sheets, start=1):
        assert sheet.size == pytest.approx(A4, abs=1.5)
        assert sheet.astray == ""
        assert title in sheet.body
        assert squeezed(numbering.format(count, len(sheets))) in sheet.margins
    printed = "".join(sheet.body.replace(title, "", 1) for sheet in sheets)
    words = Counter(map(squeezed, tab.evaluate(WORDS)))
    assert [word for word, times in words.items() if printed.count(word) < times] == []
    assert Counter("".join(words.elements())) - Counter(printed) == {}
    assert tab.evaluate(CLIPPED) == []


@pytest.fixture(scope="module")
def reports(program, tmp_path_factory):
    """The folder of a plant that works in mg/L, whose numbers are large enough to tempt an exponent."""
    if not subprocess.run([program("fc-list"), ":lang=zh"], capture_output=True, check=True).stdout:
        missing("a Chinese font")
    journal = Journal(tmp_path_factory.mktemp("paper"))
    config, cut = journal.service.config, {"start": 900, "stop": 800, "flow_l_min": 2}

    def run_batch(name, seed, samples):
        marks = {minute: SAMPLE.format(100 * seed + minute // 5) for minute in samples}
        hplc = journal.record(name, seed, marks, interval_s=300)
        rows = "".join(f"{sample},{3000 * hplc[minute]:.0f}\n" for minute, sample in marks.items())
        journal.run("batch", "import", journal.table(f"sample,salviol_b (mg/L)\n{rows}", FILE), "--who", ANALYST)

    for seed in 1, 2, 3:
        run_batch(BATCH.format(seed), seed, range(5, 180, 5))
    journal.run("train", config, "-o", "model.json", "--start", 900, "--stop", 800, "--report", "training.html")
    journal.service.configure(mode="control", model=journal.folder / "model.json", cut=cut)
    run_batch(AWKWARD_BATCH, 4, range(50, 130, 10))
    journal.run("batch", "report", "-o", "record.html")
    journal.run("batch", "agreement", "-o", "agreement.html")
    journal.run("replay", "model.json", config, "--last", 2, "--report", "replay.html")
    journal.run("adapt", "model.json", config, "--last", 1, "-o", "new.json", "--report", "adaptation.html")
    journal.run("compare", "model.json", "new.json", config, "--report", "comparison.html")

    for kind, count, scale in ("matrix", 12, 1e-5), ("tree", 80, 1e5):
        names = (*(SAMPLE.format(number) for number in range(count - 1)), FILE)
        values = scale * np.random.default_rng(0).normal(size=(count, 6))
        found = explore(Objects(names, tuple(map(BATCH.format, range(6))), values), linkage=Linkage.WARD)
        report = explore_report(found, FILE, Scale.SIMILARITY if kind == "matrix" else Scale.DISTANCE)
        (journal.folder / f"{kind}.html").write_text(report, encoding="utf-8")
    return journal.folder


@pytest.fixture(scope="module")
def firefox(program, tmp_path_factory):
    with running_firefox(program("firefox-esr"), tmp_path_factory.mktemp("firefox")) as tab:
        yield tab


@pytest.mark.parametrize("kind", KINDS)
def test_chromium_prints_every_word_on_numbered_pages_and_no_number_has_an_exponent(reports, browser, kind):
    page = browser.open(reports / f"{kind}.html")
    check_printout(page, page.pdf(prefer_css_page_size=True), "{} / {}")
    assert [word for word in page.evaluate(WORDS) if re.fullmatch(r"\W*[\d.]+(e[-−+]\d+|[kMμn])\W*", word)] == []


@pytest.mark.parametrize("kind", ["record", "comparison", "matrix"])  # those with the widest tables
def test_firefox_prints_every_word_and_numbers_the_pages_itself(reports, firefox, kind):
    tab = firefox.open(reports / f"{kind}.html")
    check_printout(tab, tab.pdf(), "{} of {}")
