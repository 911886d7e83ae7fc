"""The manual is run, and kept in step with the code."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from config.plant import ModbusSettings, SignalSettings
from config.settings import AlarmSettings, HttpSettings, MqttSettings, Settings
from monitor.cli import COMMANDS
from monitor.core.alarms import ALARMS
from monitor.core.messages import Verb
from tests.conftest import ELUCUT, ROOT

PAGES = [*ROOT.glob("README*.md"), *sorted((ROOT / "docs").glob("*.md"))]


def script(page, language="sh"):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))


@pytest.mark.parametrize("page", [page for page in PAGES if script(page)], ids=lambda page: page.name)
def test_the_commands_shown_work(page, tmp_path):
    environment = os.environ | {"PATH": f"{Path(ELUCUT).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", script(page)], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    done = subprocess.run([sys.executable, "-c", script(page, "python")], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_command_alarm_and_setting_is_in_the_manual():
    operating, settings = ((ROOT / "docs" / name).read_text() for name in ("operating.md", "settings.md"))
    keys = [
        key
        for section in (Settings, MqttSettings, HttpSettings, AlarmSettings, ModbusSettings, SignalSettings)
        for key in section.model_fields
    ]
    assert [name for name in (*ALARMS, *Verb) if f"`{name}" not in operating] == []
    assert [key for key in keys if not re.search(rf"`\[?{key}\]?`", settings)] == []
    assert [name for name in COMMANDS if not any(f"elucut {name}" in page.read_text() for page in PAGES)] == []
