"""Timing, and the rows that every benchmark reports."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ELUCUT = str(Path(sys.executable).with_name("elucut"))

# A child's peak memory starts from its parent's, so the command is started by a fresh, small process.
MEASURE = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
print(time.perf_counter() - began, usage.ru_maxrss / 1024, file=open(sys.argv[1], "w"))
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Row:
    """One figure. Lower is better, so the gain over a peer is `peer / ours`."""

    work: str
    ours: float
    unit: str
    peer: float | None = None
    peer_name: str = ""
    target: str = ""


def seconds(work: Callable[[], object], repeats: int = 5, budget_s: float = 10) -> float:
    """The best of several runs, which is the one least disturbed by the rest of the machine."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget_s:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def process(*words: object, repeats: int = 3) -> tuple[float, float]:
    """The best seconds, and that run's peak megabytes, of a whole command whose output is thrown away."""
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        figures = Path(folder, "figures")
        for _ in range(repeats):
            done = subprocess.run(
                [sys.executable, "-S", "-c", MEASURE, figures, *map(str, words)],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            )
            if done.returncode:
                raise RuntimeError(done.stderr)
            elapsed_s, peak_mb = map(float, figures.read_text().split())
            runs.append((elapsed_s, peak_mb))
    return min(runs)


def side_by_side(
    work: str, ours: Sequence[object], peers: Mapping[str, Sequence[object]], repeats: int = 3, target: str = ""
) -> list[Row]:
    """Time and memory of whole commands. They take turns, so that a busy spell of the machine falls on all alike."""
    rounds = [[process(*words, repeats=1) for words in (ours, *peers.values())] for _ in range(repeats)]
    (ours_s, ours_mb), *others = map(min, zip(*rounds, strict=True))
    rows = []
    for name, (peer_s, peer_mb) in dict(zip(peers, others, strict=True)).items() or [("", (None, None))]:
        rows += [Row(work, ours_s, "s", peer_s, name, target), Row(f"{work}, memory", ours_mb, "MB", peer_mb, name)]
    return rows
