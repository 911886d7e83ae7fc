import time
import tracemalloc
from itertools import islice, takewhile

import numpy as np
import pytest

from config.folder import FolderSettings
from config.sources import ReplaySettings, SimulatorSettings
from drivers.files import read_spectra, read_study
from drivers.sources.registry import inspect_source, open_source, source_axis
from drivers.sources.simulator import simulate_batch, simulate_truth
from drivers.sources.source import BatchEnds, BatchStarts, Exhausted, Scan, Waiting
from models.errors import InputError
from models.spectrum import Fault

FLAT_OUT = 1e12
TWO_BATCHES = "batch,time_min,250,260,270\nA,1,.1,.2,.3\nA,3,.3,.2,.3\nA,2,.2,.2,.3\nB,0,.4,.2,.3\nB,5,.5,.2,.3\n"


def deliveries(source):
    return takewhile(lambda delivery: not isinstance(delivery, Exhausted), iter(source.read, None))


@pytest.fixture
def replay(tmp_path):
    def build(text=TWO_BATCHES, speed=FLAT_OUT, resume=None):
        (tmp_path / "runs.csv").write_text(text)
        return open_source(ReplaySettings(path=tmp_path / "runs.csv", speed=speed), tmp_path, time.monotonic, resume)

    return build


def test_a_replay_plays_each_batch_in_order_on_its_own_time(replay):
    source = replay()
    played = [(delivery, source.interval_s) for delivery in deliveries(source)]
    assert [(type(delivery), delivery.time_s) for delivery, _ in played] == [
        *[(BatchStarts, 60), (Scan, 60), (Scan, 120), (Scan, 180), (BatchEnds, 180)],
        *[(BatchStarts, 0), (Scan, 0), (Scan, 300), (BatchEnds, 300)],
    ]
    assert [(delivery.batch, s) for delivery, s in played if isinstance(delivery, BatchStarts)] == [
        ("A", 60),
        ("B", 300),
    ]
    assert isinstance(source.read(), Exhausted)


def test_time_moves_on_between_scans_but_never_backwards(replay):
    began = time.monotonic()
    played = list(deliveries(replay("time_min,250,260,270\n0,.1,.2,.3\n10,.1,.2,.4\n", speed=600)))
    assert time.monotonic() - began >= 1
    assert any(isinstance(delivery, Waiting) for delivery in played)
    assert (np.diff([delivery.time_s for delivery in played]) >= 0).all()


@pytest.mark.parametrize(
    ("resume", "first"),
    [(("A", 120), (Scan, 180)), (("A", 180), (BatchEnds, 180)), (("B", 0), (Scan, 300)), (("C", 0), (BatchStarts, 60))],
)
def test_an_interrupted_replay_carries_on(replay, resume, first):
    delivery = replay(resume=resume).read()
    assert (type(delivery), delivery.time_s) == first


def test_a_replay_needs_times(replay):
    with pytest.raises(InputError, match="time_min"):
        replay("sample,250,260,270\na,.1,.2,.3\nb,.1,.2,.4\n")


def test_inspection_gives_a_rehearsals_axis_or_says_what_is_wrong(tmp_path):
    assert len(source_axis(inspect_source(SimulatorSettings(), tmp_path))) == 1024
    (finding,) = inspect_source(ReplaySettings(path=tmp_path / "absent.csv"), tmp_path)
    assert not finding.ok
    assert "absent.csv" in finding.what


def test_inspection_tries_a_folders_newest_export(tmp_path):
    (tmp_path / "s1.csv").write_text("nm,Abs\n" + "".join(f"{nm},0.{nm}\n" for nm in range(250, 300)))
    assert source_axis(inspect_source(FolderSettings(path=tmp_path), tmp_path))[-1] == 299
    assert inspect_source(FolderSettings(path=tmp_path, pattern="*.txt"), tmp_path)[0].remedy == "correct `pattern`"
    assert not inspect_source(FolderSettings(path=tmp_path / "absent"), tmp_path)[0].ok


def test_the_simulator_source_plays_the_batches_that_its_seeds_stand_for(tmp_path):
    settings = SimulatorSettings(seed=7, batches=2, interval_s=300, speed=FLAT_OUT, drift_per_batch=0.1)
    played = list(deliveries(open_source(settings, tmp_path, time.monotonic)))
    assert [delivery.batch for delivery in played if isinstance(delivery, BatchStarts)] == ["S007", "S008"]
    expected = np.vstack([simulate_batch(7).absorbance, simulate_batch(8, drift=0.1).absorbance])
    assert np.array_equal([scan.spectrum.absorbance for scan in played if isinstance(scan, Scan)], expected)


def test_the_simulator_source_holds_one_scan_at_a_time(tmp_path):
    source = open_source(SimulatorSettings(batches=50, interval_s=1, speed=FLAT_OUT), tmp_path, time.monotonic)
    tracemalloc.start()
    assert sum(1 for _ in islice(deliveries(source), 2000)) == 2000
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 1e6


@pytest.mark.parametrize("seed", range(12))
def test_a_simulated_batch_resembles_the_plants(seed):
    truth = simulate_truth(seed, interval_s=60)
    product, pool = truth["salviol_b"], truth["salviol_b"] > 1
    assert 120 < len(product) < 240
    assert 5 < product.max() < 10
    assert 0.8 < product[pool].sum() / truth["total_solids"][pool].sum() < 0.9


@pytest.mark.parametrize("kind", ["bubbles", "drift", "foreign", "frozen", "dead"])
def test_a_fault_spoils_its_own_minutes_only(kind):
    clean, faulty = simulate_batch(3), simulate_batch(3, faults=[f"{kind}:50-70"])
    spoilt_min = clean.time_min[abs(faulty.absorbance - clean.absorbance).max(axis=1) > 0.03]
    assert {55, 60, 65} <= set(spoilt_min) <= {50, 55, 60, 65}


def test_a_dead_detector_is_named(tmp_path):
    source = open_source(SimulatorSettings(speed=FLAT_OUT, faults=["dead:0-1"]), tmp_path, time.monotonic)
    assert [scan.spectrum.fault for scan in islice(deliveries(source), 1, 5)] == [Fault.DARK] * 3 + [None]


def test_simulate_writes_files_that_read_back_and_spares_other_files(elucut, tmp_path):
    elucut("simulate", "-o", tmp_path, "--batches", 2)
    table = read_study([tmp_path / "spectra.csv"], tmp_path / "hplc.csv", ["salviol_b"]).results
    assert list(table.batch_rows()) == ["S001", "S002"]
    assert table.references["salviol_b"][:30] == pytest.approx(simulate_batch(1).references["salviol_b"][:30])
    assert set(read_spectra([tmp_path / "online.csv"]).batch) == {"S003"}

    (tmp_path / "hplc.csv").write_text("the plant's own")
    assert "already there" in elucut("simulate", "-o", tmp_path, "--batches", 2, code=2).stderr
    assert (tmp_path / "hplc.csv").read_text() == "the plant's own"


@pytest.mark.parametrize("words", [("--fault", "bubbles"), ("--fault", "fire:1-2"), ("--drift", "2"), ("--seed", "-1")])
def test_simulate_names_a_bad_option(elucut, tmp_path, words):
    assert words[0] in elucut("simulate", "-o", tmp_path, *words, code=2).stderr
