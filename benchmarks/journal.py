"""A year's journal and a tenth of one, written by the service itself: its size, and the time that using it takes."""

import json
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import ELUCUT, Row, process
from drivers.sources.simulator import simulate_truth
from drivers.sources.simulator.column import batch_name
from monitor.journal.entries import Agreement, encode
from monitor.journal.store import FILE_NAME, Kind, Record, append, opened

FIRST_SEED = 101
INTERVAL_S = 60
WRITE_EVERY_S = 0.02
SAMPLED_MIN = (50, 65, 80, 95, 110)
SETTINGS = """
column = "c1"
model = "model.json"
cut = {{ start = 1.0, stop = 1.0 }}
mqtt = {{ enabled = false }}
http = {{ port = 0 }}
source = {{ driver = "simulator", batches = {batches}, speed = {speed}, interval_s = {interval_s} }}
"""


def run(data: Path | None) -> list[Row]:
    rows = []
    for batches in 36, 365:
        with tempfile.TemporaryDirectory() as folder:
            found = _measure(Path(folder), batches)
            rows += [Row(f"{batches} batches: {work}", figure, unit) for work, figure, unit in found]
    return rows


def _measure(folder: Path, batches: int) -> Iterator[tuple[str, float, str]]:
    config, model = folder / "elucut.toml", folder / "model.json"
    process(ELUCUT, "simulate", "-o", folder, repeats=1)
    process(ELUCUT, "train", folder / "spectra.csv", "--labels", folder / "hplc.csv", "-o", model, repeats=1)
    config.write_text(SETTINGS.format(batches=batches, speed=1e9, interval_s=INTERVAL_S))
    process(ELUCUT, "run", "--config", config, repeats=1)

    listing = subprocess.run([ELUCUT, "batch", "list", "--json", "--config", config], capture_output=True, check=True)
    scans = sum(batch["scans"] for batch in json.loads(listing.stdout))
    size_mb = (folder / "state" / FILE_NAME).stat().st_size / 1e6
    yield f"disk for a batch, scanned every {INTERVAL_S} s", size_mb / batches, "MB"
    yield "disk for a day of unbroken batches, at that size a scan but one every 5 s", size_mb / scans * 17_280, "MB"

    seeds = range(FIRST_SEED, FIRST_SEED + batches)
    earlier, latest = (
        write_results(folder / "earlier.csv", seeds[:-1]),
        write_results(folder / "latest.csv", seeds[-1:]),
    )
    for work, words in {
        "import every batch's results": ("batch", "import", earlier, "--config", config),
        "import one batch's results": ("batch", "import", latest, "--config", config),
        "batch list": ("batch", "list", "--config", config),
        "batch report": ("batch", "report", "--config", config),
        "batch agreement": ("batch", "agreement", "--config", config),
        "verify one batch": ("batch", "verify", batch_name(seeds[-1]), "--config", config),
        "verify all": ("batch", "verify", "--config", config),
        "export 30 batches": ("batch", "export", "--last", 30, "--config", config),
        "compare on 30 batches": ("compare", "current", model, config, "--last", 30),
        "train on the last 30 batches": ("train", config, "--last", 30, "-o", folder / "new.json"),
        "train on all": ("train", config, "-o", folder / "new.json"),
    }.items():
        elapsed_s, peak_mb = process(ELUCUT, *words, repeats=1)  # a second import would have nothing to do
        yield f"{work} (in {peak_mb:.0f} MB)", elapsed_s, "s"

    config.write_text(SETTINGS.format(batches=1, speed=1, interval_s=INTERVAL_S))
    yield from _serve(config)
    yield from _archive(folder, [batch_name(seed) for seed in seeds[: -batches // 10]])


def _archive(folder: Path, names: list[str]) -> Iterator[tuple[str, float, str]]:
    """The oldest nine tenths, while records are committed as a service would, only far more often."""
    state, archive = folder / "state", folder / "archive.sqlite"
    waits_s, sizes_mb = [], [_size_mb(state)]
    with opened(state) as db, ThreadPoolExecutor(1) as pool:
        moving = pool.submit(process, ELUCUT, "batch", "archive", *names, "-o", archive, "--config", state, repeats=1)
        while not moving.done():
            began = time.perf_counter()
            append(db, [Record(time.time(), None, Kind.AGREEMENT, encode(Agreement("", False, "")))])
            waits_s.append(time.perf_counter() - began)
            sizes_mb.append(_size_mb(state))
            time.sleep(WRITE_EVERY_S)
    elapsed_s, peak_mb = moving.result()
    yield f"archive {len(names)} batches (in {peak_mb:.0f} MB)", elapsed_s, "s"
    yield f"the longest of {len(waits_s)} commits meanwhile", 1000 * max(waits_s), "ms"
    yield "the most that the state folder grew meanwhile", max(sizes_mb) - sizes_mb[0], "MB"
    yield "the journal before", sizes_mb[0], "MB"
    yield "the journal after", _size_mb(state), "MB"
    yield "the archive", archive.stat().st_size / 1e6, "MB"
    for work, words in {
        "verify the journal with its archive": ("verify", "--config", state),
        "verify the archive alone": ("verify", "--config", archive),
        "batch list after archiving": ("list", "--config", state),
        "batch report from the archive": ("report", names[0], "--config", archive),
        "batch report from both": ("report", names[0], "--config", state, "--archive", archive),
    }.items():
        elapsed_s, peak_mb = process(ELUCUT, "batch", *words, repeats=1)
        yield f"{work} (in {peak_mb:.0f} MB)", elapsed_s, "s"


def _size_mb(state: Path) -> float:
    """With its log."""
    return sum(file.stat().st_size for file in state.glob(f"{FILE_NAME}*")) / 1e6


def write_results(path: Path, seeds: range) -> Path:
    lines = ["batch,time_min,salviol_b"]
    for seed in seeds:
        truth = simulate_truth(seed, 60)["salviol_b"]
        lines += [f"{batch_name(seed)},{minute},{truth[minute]:.2f}" for minute in SAMPLED_MIN]
    path.write_text("\n".join(lines))
    return path


def _serve(config: Path) -> Iterator[tuple[str, float, str]]:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    began = time.perf_counter()
    with subprocess.Popen([ELUCUT, "run", "--config", config], stderr=subprocess.PIPE, text=True) as service:
        try:
            page = next(json.loads(line)["page"] for line in service.stderr if '"serving"' in line)
            yield "start the service", time.perf_counter() - began, "s"
            for path in "present", "past":
                began = time.perf_counter()
                with direct.open(f"{page.rstrip('/')}/{path}") as response:
                    response.read()
                yield f"the page's first request for /{path}", 1000 * (time.perf_counter() - began), "ms"
        finally:
            service.terminate()
            service.communicate()
