import time
from itertools import pairwise

from drivers.sources.source import SourceError
from models.reasons import Why
from monitor.service.source_thread import SourceThread
from tests.plant import until


def test_a_pulled_cable_suspends_the_cut_with_alarms_until_it_is_back(live, broker_port, subscribe):
    listener = subscribe(broker_port)
    plant = live(mqtt={"port": broker_port}, cut={"start": 1.0, "stop": 1.0, "grace_s": 3.0})
    plant.collect()
    plant.emulator.unplug()
    listener.wait("decision", state="suspended", collect=False, valid=False)
    listener.wait("alarm/blind", state="active")
    assert "tty" in listener.wait("alarm/no_spectra", state="active")["detail"]
    assert plant.service.status()["reading"]["value"] is None
    plant.service.do("acknowledge", alarm="no_spectra")
    listener.wait("alarm/no_spectra", state="acknowledged")
    plant.emulator.plug()
    plant.service.wait(collect=True, health="good")


def test_the_disk_and_the_blank_are_watched(live):
    plant = live(alarms={"blank_age_h": 1e-4, "disk_free_mb": 1e12})
    until(lambda: plant.service.alarms() >= {"old_blank", "disk_low"})


def test_a_bug_in_the_sources_thread_is_an_alarm(idle, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "from drivers.sources.folder.source import FolderSource\nFolderSource.read = lambda _: 1 / 0"
    )
    service = idle().start(PYTHONPATH=str(tmp_path))
    assert "ZeroDivisionError" in service.wait(health="failure")["alarms"][0]["detail"]


def test_a_source_that_fails_at_once_is_not_retried_in_a_busy_loop():
    class Gone:
        def read(self):
            tried_s.append(time.monotonic())
            raise SourceError(Why.QUOTED(text="the folder has gone"))

        def close(self):
            pass

    tried_s, posted = [], []
    thread = SourceThread(Gone(), posted.append)
    thread.start()
    until(lambda: len(tried_s) > 2)
    thread.close(timeout_s=5)
    assert (str(thread.failure), posted) == ("the folder has gone", [])
    assert all(later - earlier > 0.05 for earlier, later in pairwise(tried_s))
