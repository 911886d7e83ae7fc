"""The fault campaign: the real service, real Mosquitto, the emulated instrument and a PLC, under seeded faults.

The seed fixes the batches and which fault is aimed at which moment. Where exactly it lands is up to the scheduler.
"""

import os
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from random import Random

from benchmarks.campaign.column import Aim, Outcome, work_column
from benchmarks.campaign.faults import Fault
from benchmarks.campaign.oracle import Phase, Violation
from benchmarks.harness import Row
from benchmarks.rig import workshop

COLUMNS = 4  # side by side, since a batch cannot be hurried without its peak looking like a jump
ROUNDS = 8  # in each, every fault is aimed once at every phase
FAULTS_PER_BATCH = 6


def campaign(folder: Path, model: Path, seed: int, columns: list[list[list[Aim]]]) -> Outcome:
    """Each column has a list of batches, and each batch a list of faults."""

    def work(number: int) -> Outcome:
        return work_column(folder / f"column-{number}", model, seed * 100 + number, columns[number])

    with ThreadPoolExecutor(len(columns)) as pool:
        return sum(pool.map(work, range(len(columns))), Outcome())


def deal(random: Random) -> list[list[list[Aim]]]:
    aims = [Aim(fault, phase) for fault, phase in product(Fault, Phase)] * ROUNDS
    random.shuffle(aims)
    batches = [aims[first : first + FAULTS_PER_BATCH] for first in range(0, len(aims), FAULTS_PER_BATCH)]
    return [batches[number::COLUMNS] for number in range(COLUMNS)]


def run(data: Path | None) -> list[Row]:
    seed = int(os.environ.get("ELUCUT_SEED", "1"))
    with workshop() as folder:
        outcome = campaign(folder, folder / "model.json", seed, deal(Random(seed)))
    for violation, detail in outcome.violations:
        print(f"{violation}: {detail}", file=sys.stderr)
    landed = Counter((strike.fault, phase) for strike, phase in outcome.strikes)
    violations = Counter(violation for violation, _ in outcome.violations)
    return [
        Row(f"Faults, seed {seed}", len(outcome.strikes), "", target="at least 200"),
        Row("Faults that struck while another lasted", sum(strike.overlaps for strike, _ in outcome.strikes), ""),
        *(Row(f"Faults that landed {phase}", sum(landed[fault, phase] for fault in Fault), "") for phase in Phase),
        Row("Fewest of any fault in any phase", min(landed[pair] for pair in product(Fault, Phase)), "", target="1"),
        *(Row(what.capitalize(), count, "") for what, count in outcome.counts.items()),
        *(Row(violation.capitalize(), violations[violation], "", target="0") for violation in Violation),
    ]
