import shutil
from pathlib import Path

import pytest

from monitor.journal import store
from tests.monitor.lab.conftest import Journal


class Site(Journal):
    """A journal, and a shelf for its archives."""

    def __init__(self, folder):
        super().__init__(folder)
        self.file, self.shelf = self.service.state_dir / store.FILE_NAME, folder / "shelf"
        self.archive = self.shelf / "2031.sqlite"

    def move(self, *words):
        return self.run("batch", "archive", *words, "-o", self.archive)

    def verified(self, *words):
        return self.run("batch", "verify", *words).stdout

    def scans(self, *archives):
        """Every scan, as text, from the journal and these archives."""
        return self.run("batch", "export", *(word for file in archives for word in ("--archive", file))).stdout


@pytest.fixture(scope="session")
def three_batches(simulated, tmp_path_factory):
    """B1 to B3 ran on 1 to 3 March 2031. B1 has a marked sample, and each has results, which came after its end."""
    site = Site(tmp_path_factory.mktemp("three"))
    site.service.configure(mode="control", model=simulated / "model.json")
    first, second = site.record("B1", 101, {70: "G1"}), site.record("B2", 102)
    site.label("B1", first, every_min=15)
    third = site.record("B3", 103)
    site.label("B2", second, every_min=15)
    site.label("B3", third, every_min=15)
    return site


@pytest.fixture
def site(three_batches, tmp_path):
    site = Site(tmp_path / "plant")
    site.service.configure(**three_batches.service.settings)
    shutil.copytree(three_batches.service.state_dir, site.service.state_dir)
    return site


@pytest.fixture
def old_site(tmp_path):
    site = Site(tmp_path / "old")
    site.service.state_dir.mkdir()
    shutil.copy(Path(__file__).with_name("version-1.sqlite"), site.file)
    return site
