"""Every sentence that an operator or a reviewer can meet has its translation, and the catalogue holds no other."""

import ast
import re
import string
from typing import get_args

import jinja2
import polib
import pytest

from config.watch import Severity
from models.cut import EventKind, Phase
from models.language import CATALOGUES, OWN_NAMES, speaking, tr
from models.reading import Stage
from models.reasons import Why
from models.signals import Step, Valve
from monitor.api.audit import AUDITED
from monitor.core.alarms import ALARMS, Health
from monitor.core.messages import Verb
from monitor.journal.samples import Fate
from monitor.journal.users import Role
from monitor.watch.core.words import Say
from tests.conftest import ROOT

FOLDERS = [ROOT / name for name in ("config", "drivers", "models", "monitor")]
OTHER_TERMS = (
    "control, shadow, record, collect, divert, not valid, active, acknowledged, cleared, ctl, page, mqtt, at-line, "
    "in-line, standard, current, superseded, withdrawn, upkeep, user, result, archive, marked_start, marked_stop"
)


def python_calls(*names):
    trees = (ast.parse(path.read_text("utf-8")) for folder in FOLDERS for path in folder.rglob("*.py"))
    nodes = (node for tree in trees for node in ast.walk(tree))
    return [node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") in names]


def template_calls(name):
    trees = (jinja2.Environment().parse(path.read_text("utf-8")) for one in FOLDERS for path in one.rglob("*.html"))
    return [
        call for tree in trees for call in tree.find_all(jinja2.nodes.Call) if getattr(call.node, "name", "") == name
    ]


def first_texts(calls):
    firsts = (getattr(call.args[0], "value", None) for call in calls)
    return [text for text in firsts if isinstance(text, str)]


def in_use():
    """Each as its context and its English."""
    sentences = first_texts([*python_calls("tr", "translatable"), *template_calls("tr")])
    sentences += [member.value for member in (*Why, *Say)]
    sentences += [text for alarm in ALARMS.values() for text in (alarm.meaning, alarm.remedy)]
    kinds = (argument for call in python_calls("tell", "tell_of") for argument in call.args)
    terms = [kind.value for kind in kinds if isinstance(kind, ast.Constant)]
    terms += [*EventKind, *Phase, *Stage, *Step, *Valve, *Verb, *Fate, *Role, *ALARMS, *AUDITED, *get_args(Severity)]
    terms += [*OTHER_TERMS.split(", "), *(health.name.lower().replace("_", " ") for health in Health)]
    return list(dict.fromkeys([*((None, text) for text in sentences), *(("term", str(word)) for word in terms)]))


def fields(text):
    return sorted((name, form) for _, name, form, _ in string.Formatter().parse(text) if name)


@pytest.fixture(params=[language for language in OWN_NAMES if language != "en"])
def catalogue(request):
    return polib.pofile(str(CATALOGUES / f"{request.param}.po"), check_for_duplicates=True)


def test_no_translation_is_missing_or_left_over(catalogue):
    wanted, has = in_use(), {(entry.msgctxt, entry.msgid) for entry in catalogue.translated_entries()}
    missing = [polib.POEntry(msgctxt=context, msgid=text) for context, text in wanted if (context, text) not in has]
    assert not missing, "Add these to the catalogue:\n" + "\n".join(map(str, missing))
    assert has - set(wanted) == set()


def test_each_translation_has_the_same_parameters_and_no_markup(catalogue):
    assert [entry.msgid for entry in catalogue if fields(entry.msgid) != fields(entry.msgstr)] == []
    assert [entry.msgid for entry in catalogue if re.search("[<>]", entry.msgstr)] == []


def test_no_template_of_the_page_or_the_record_has_words_outside_the_catalogue():
    reports = (
        ROOT / "models/reports/templates" / f"{name}.html" for name in ("batch", "audit", "layout", "samples_table")
    )
    for path in (*(ROOT / "monitor").rglob("*.html"), *reports):
        text = "".join(
            node.data
            for node in jinja2.Environment().parse(path.read_text("utf-8")).find_all(jinja2.nodes.TemplateData)
        )
        words = set(re.findall("[A-Za-z]{2,}", re.sub(r"<[^>]*>|&\w+;", " ", text)))
        assert words <= {"elucut", "min"}, path


def test_our_own_words_are_translated_and_a_users_never_are():
    reason = Why.FORCED(way="collect", minutes=1460.0, text="collect {way}")
    assert str(reason) == "forced to collect for 1460 min: collect {way}"
    with speaking("zh"):
        assert re.fullmatch("[^a-z]*收集.*1460.*collect {way}", str(reason))
    assert tr("Batch") == "Batch"
