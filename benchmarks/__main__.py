"""Run the benchmarks and print their figures as Markdown."""

import argparse
import os
from importlib import import_module
from pathlib import Path

TOPICS = (
    "accuracy",
    "few_results",
    "transfer",
    "cuts",
    "flow",
    "agreement",
    "reading",
    "selection",
    "training",
    "tables",
    "explore",
    "growth",
    "service",
    "modbus",
    "opcua",
    "journal",
    "watch",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    by_name = "mishaps, campaign, soak and windows"
    parser.add_argument("topics", nargs="*", default=TOPICS, help=f"{', '.join(TOPICS)}; and, only by name, {by_name}")
    parser.add_argument("--data", type=Path, help="a folder of reference data; without it, the simulator")
    arguments = parser.parse_args()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command line does, and the same for every peer
    for topic in arguments.topics:
        print(f"\n## {topic}\n\n| Work | elucut | Peer | Gain | Target |\n|---|---|---|---|---|")
        for row in import_module(f"benchmarks.{topic}").run(arguments.data):
            peer = "" if row.peer is None else f"{row.peer:.4g} {row.unit} ({row.peer_name})"
            gain = f"{row.peer / row.ours:.2f}" if row.peer and row.ours else ""
            print(f"| {row.work} | {row.ours:.4g} {row.unit} | {peer} | {gain} | {row.target} |", flush=True)


if __name__ == "__main__":
    main()
