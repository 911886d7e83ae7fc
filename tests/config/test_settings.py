import pytest

from config.settings import load_cut_rules, load_settings
from models.errors import InputError
from tests.conftest import ROOT

GOOD = """column = "c1"
model = "model.json"
[source]
driver = "replay"
path = "B25.csv"
[cut]
start = 1
stop = 1.0
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "elucut.toml").write_bytes(text.encode(encoding))
    return load_settings(tmp_path / "elucut.toml")


def test_paths_count_from_the_file_and_windows_may_save_it(tmp_path):
    settings = load(tmp_path, GOOD.replace("\n", "\r\n"), "utf-8-sig")
    assert [settings.model, settings.source.path, settings.state_dir] == [
        tmp_path / name for name in ("model.json", "B25.csv", "state")
    ]
    assert (settings.topic(rehearsal=True), settings.http.host) == ("elucut-rehearsal/c1", "127.0.0.1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD.replace("stop", "stpo"), "cut.stpo is not a setting: did you mean stop?"),
        (GOOD.replace("path", "Path"), "source.Path is not a setting: did you mean path?"),
        (GOOD + "[mqqt]\n", "mqqt is not a setting: did you mean mqtt?"),
        (GOOD + 'state_dir = "x"', "cut.state_dir is not a setting of this section"),
        (GOOD.replace("start = 1\n", ""), "cut.start is missing"),
        (GOOD.split("[cut]")[0], "needs [cut]"),
        (GOOD.replace("1.0", "1,0"), "line 8"),
        (GOOD.replace("1.0", "nan"), "finite"),
        (GOOD.replace("1.0", "true"), "stop"),
        (GOOD.replace("1.0", "-2"), "stop is -2"),
        (GOOD.replace("c1", "c1/#"), "column = 'c1/#'"),
        (GOOD.replace("replay", "persee"), "ocean-obp"),
        (GOOD.replace('driver = "replay"', ""), "source.driver must be one of"),
        (GOOD.replace('"c1"', "1"), "column = 1: put it in quotes"),
        (GOOD.replace("B25", r"data\new"), "write the path with /"),
        (GOOD.replace("B25", r"C:\Users\B25"), "paths with /"),
        (GOOD.replace("1.0", "9" * 5000), "not valid TOML"),
        (GOOD + '[mqtt]\nhost = "broker:1883"', "mqtt.host: give only a name"),
        (GOOD + '[http]\nhost = "10.0..1"', "http.host: give only a name"),
        (GOOD + "[mqtt]\nport = 99999", "mqtt.port = 99999"),
        (GOOD + '[mqtt]\nhost = "broker"\nusername = "u"\npassword_env = "P"', "in clear"),
        ("x = " + "[" * 5000, "not valid TOML"),
        ("#" * 200_000, "over 100,000 bytes"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=r"elucut\.toml") as caught:
        load(tmp_path, text)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("given", "port"),
    [("COM3", "COM3"), ("com3:", "COM3"), (r"\\.\COM12", "COM12"), ("./COM3", "{}/COM3"), ("tty", "{}/tty")],
)
def test_a_com_port_is_no_path_beside_the_settings(tmp_path, given, port):
    settings = load(tmp_path, GOOD.replace('"replay"\npath = "B25.csv"', f"'ocean-obp'\nport = '{given}'"))
    assert str(settings.source.port) == port.format(tmp_path)


def test_replay_needs_only_the_cut_section(tmp_path):
    (tmp_path / "cut.toml").write_text("[cut]\nstart = 2\nstop = 1\n[source]\ndriver = 'not read'")
    assert load_cut_rules(tmp_path / "cut.toml").start == 2


@pytest.mark.parametrize(
    "path",
    [path for path in sorted((ROOT / "config/examples").glob("*.toml")) if path.stem != "watch"],
    ids=lambda path: path.name,
)
def test_the_examples_load(path):
    assert load_settings(path).column
