import re

import pytest
from apprise import Apprise

from config.settings import load_file
from config.watch import Recipient, WatchSettings
from models.errors import InputError
from monitor.watch.courier import hire
from tests.conftest import ROOT
from tests.monitor.watch.rig import SECRET

pytestmark = pytest.mark.filterwarnings("ignore:.imghdr. is deprecated")  # Apprise imports it

MANUAL = (ROOT / "docs" / "watch.md").read_text()
URL = f"wecombot://{SECRET}"
SHIFT = "[notify.shift]\n"


def test_the_example_loads():
    assert list(load_file(WatchSettings, ROOT / "config/examples/watch.toml").notify) == ["shift", "engineer"]


def test_every_setting_is_in_the_manual():
    keys = [field.alias or key for section in (WatchSettings, Recipient) for key, field in section.model_fields.items()]
    assert [key for key in keys if not re.search(rf"`\[?{key}\b", MANUAL)] == []


def test_apprise_knows_each_url_of_the_manual():
    urls = re.findall(r"`(\w+://[^`]+)`", MANUAL.partition("## Recipients")[2].partition("\n## ")[0])
    services = {str(Apprise.instantiate(url).service_name) for url in urls}
    assert services == {"WeCom Bot", "DingTalk", "Feishu", "E-Mail", "JSON"}


@pytest.mark.parametrize(
    ("text", "url", "advice"),
    [
        (f'notify = "{URL}"', "", "such as [notify.shift]"),
        (f'[notify."{URL}"]', "", "a plain name"),
        (f'[notify]\nshift = "{URL}"', "", "notify.shift must be a section"),
        (f'{SHIFT}url = "{URL}"', "", "did you mean url_"),
        (f'{SHIFT}url_file = "{URL}"', "", "[notify.shift]: the file that url_file names cannot be read"),
        (f'{SHIFT}url_env = "{URL}"', "", "the variable that url_env names holds no URL"),
        (SHIFT, "", "set either url_file or url_env"),
        (f'{SHIFT}url_file = "url"', f"wechat://{SECRET}", "[notify.shift]: that is not one URL that Apprise knows"),
        (f'{SHIFT}url_file = "url"', f"dingtalk://{SECRET}", "dingtalk://TOKEN"),
        (f'{SHIFT}url_file = "url"', f"{URL}\n{URL}", "not one URL"),
        (f'{SHIFT}url_file = "url"\nper_minute = 0', URL, "notify.shift.per_minute = 0"),
        ('columns = ["c1"]\nretired = ["c1"]', "", "c1 is in both"),
        ('columns = ["c/1"]', "", "use a plain name"),
        ('[http]\npassword_env = "P"', "", "http.password_env is for a column's service"),
    ],
)
def test_a_mistake_is_explained_without_the_url(tmp_path, caplog, text, url, advice):
    path = tmp_path / "watch.toml"
    path.write_text(text)
    (tmp_path / "url").write_text(url)
    with pytest.raises(InputError, match=f"watch.toml: .*{re.escape(advice)}") as refusal:
        hire(load_file(WatchSettings, path), path)
    assert SECRET not in str(refusal.value) + caplog.text


@pytest.mark.parametrize(
    ("url", "stated", "per_minute"),
    [("jsons://host/path", {}, 90), ("wecombot://key", {}, 18), ("json://host", {"per_minute": 18}, 18)],
)
def test_only_a_plain_webhook_is_free_of_the_robots_limit(monkeypatch, url, stated, per_minute):
    monkeypatch.setenv("URL", url)
    assert Recipient(url_env="URL", **stated).paced_for_its_url().per_minute == per_minute
