"""Filling a template to make one HTML file that needs nothing beside it."""

from collections.abc import Mapping
from datetime import datetime
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from models.language import spoken, term, tr
from models.numerals import UNSTATED_UNIT, decimals_for, fixed, mass, number, percent, stated
from models.reports.labels import width

STATIC = Path(__file__).with_name("static")


def render(template: str, **context: Any) -> str:
    """Fill a file of `templates/`, which extends `layout.html`."""
    files = {"stylesheet": STATIC / "report.css", "plotly_js": plotly_script(), "charts_js": STATIC / "charts.js"}
    embedded = {name: path.read_text(encoding="utf-8") for name, path in files.items()}
    return environment().get_template(template).render(context | embedded, version=version("elucut"))


def plotly_script() -> Path:
    """Where plotly.js is installed. Importing its Python package would cost time and memory for nothing."""
    package = find_spec("plotly")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("plotly is not installed")
    return Path(package.origin).parent / "package_data" / "plotly.min.js"


def local_time(when: float | str) -> str:
    """From seconds since 1970, or from ISO 8601."""
    moment = datetime.fromisoformat(when) if isinstance(when, str) else datetime.fromtimestamp(when)
    return moment.astimezone().strftime("%Y-%m-%d %H:%M:%S UTC%z")  # Windows names a zone in its own language


def person(act: Mapping[str, Any]) -> str:
    """Who did something, with whatever stands behind that name."""
    login = tr("(login {login})", login=act["login"]) if act.get("login") not in (None, act["who"]) else ""
    return " ".join(filter(None, [act["who"], login, "" if act.get("verified") else tr("(name not verified)")]))


def clock_time(wall_s: float) -> str:
    return f"{datetime.fromtimestamp(wall_s):%H:%M}"


@cache
def environment(*packages: str) -> Environment:
    """Templates from the `templates/` of this package and of those named, with all text escaped."""
    loader = ChoiceLoader([PackageLoader(package) for package in (*packages, "models.reports")])
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    forms = number, stated, decimals_for, fixed, percent, local_time, clock_time, width
    templates.filters |= {form.__name__: form for form in forms}
    templates.filters["mass"] = lambda *given: mass(*given).replace(UNSTATED_UNIT, tr("(unit not stated)"))
    templates.globals |= {"tr": tr, "term": term, "spoken": spoken, "person": person}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return templates
