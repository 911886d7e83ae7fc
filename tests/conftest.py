import os
import shutil
import subprocess
import sys
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

pytest_plugins = ["tests.batches", "tests.browser", "tests.plant"]

ROOT = Path(__file__).parent.parent
ELUCUT = str(Path(sys.executable).with_name("elucut"))


def pytest_xdist_auto_num_workers():
    """Tests of real processes spend half their time waiting."""
    return min(os.cpu_count() + 1, 8)


def missing(what):
    """Skip on a machine that lacks something, but never in CI, where a skip would hide a test."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout."""
    folder = ROOT.parent / "shared"
    return folder if folder.is_dir() else missing("the reference data in ../shared")


@pytest.fixture(scope="session")
def program():
    """Find another program, such as mosquitto or chromium."""
    return lambda name: shutil.which(name) or shutil.which(name, path="/usr/sbin") or missing(name)


@pytest.fixture(scope="session")
def elucut():
    """Run the installed command as a user would, and insist on its exit code."""

    def run(*words, code=0, **options):
        done = subprocess.run([ELUCUT, *map(str, words)], capture_output=True, text=True, check=False, **options)
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def trained(elucut, tmp_path_factory):
    """Give the path of the model that `elucut train WORDS...` writes, training each only once."""
    models = {}

    def train(*words):
        if words not in models:
            path = tmp_path_factory.mktemp("model") / "model.json"
            elucut("train", *words, "-o", path)
            models[words] = path
        return models[words]

    return train
