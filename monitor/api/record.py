"""Fills the batch record from the journal."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from operator import itemgetter
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

from drivers.files.lab.fractions import names_pool
from models.cut import Signals
from models.errors import InputError
from models.evaluation.pairs import Pair
from models.reading import SOLIDS
from models.reports.batch import BatchRecord, batch_report, batch_verdict
from monitor.journal import archives, queries
from monitor.journal.chart import batch_chart, point_of
from monitor.journal.entries import Batch, Result, stamp
from monitor.journal.history import last_upkeep, outcome_of, results_since_signing
from monitor.journal.samples import Fate, sample_lines
from monitor.journal.verify import verify


def batch_record(db: sqlite3.Connection, name: str | None, as_json: bool = False) -> str:
    """The record of the batch of that name, or without one of the latest, in the language that is being spoken."""
    try:
        record = _gather(db, queries.find(db, name))
    except ValidationError:
        raise InputError(
            f"the records of {f'batch {name}' if name else 'the latest batch'} are too damaged to read: "
            "`elucut batch verify` says which, and a backup may hold them whole"
        ) from None
    return to_json(_as_data(record), indent=2, inf_nan_mode="null").decode() + "\n" if as_json else batch_report(record)


def _as_data(record: BatchRecord) -> dict[str, Any]:
    """All that the page of the record says. docs/reports.md lists the keys."""
    samples = [
        {
            "sample": line.name,
            "time_min": line.time_min,
            "value": line.reading.product.value
            if line.reading and line.reading.valid and line.reading.product
            else None,
            "fate": line.fate.name.lower(),
        }
        for line in record.samples
    ]
    plain = {name: value for name, value in vars(record).items() if name not in ("name", "curve", "pairs")}
    return (
        {"batch": record.name, "verdict": batch_verdict(record)}
        | plain
        | {
            "started": stamp(record.started),
            "ended": record.ended and stamp(record.ended),
            "model": record.model and record.model.digest,
            "unit": record.model and record.model.targets[0].unit,
            "standing_alarms": {name: str(detail) for name, detail in record.standing_alarms.items()},
            "samples": samples,
            "signals": [event for event in record.events if event["kind"] == "signal"],
            "reviewers": [{"time": event["time"], **event["details"]} for event in record.signatures],
            "unverified_names": record.unverified_names,
        }
    )


def _results(results: Sequence[Result]) -> list[dict[str, Any]]:
    """Each value once. A withdrawal is told on the value that it took back."""
    rows: list[dict[str, Any]] = []
    latest: dict[tuple[str, str], dict[str, Any]] = {}
    for result in results:
        before = latest.pop((result.sample, result.target), {})
        if result.withdrawn:
            before |= {"standing": "withdrawn", "withdrawal": result.author | {"why": result.withdrawal}}
            continue
        before["standing"] = "superseded"
        told = {name: value for name, value in asdict(result).items() if name not in ("withdrawn", "table", "scan")}
        rows.append(told | result.author | {"standing": "current", "withdrawal": None})
        latest[result.sample, result.target] = rows[-1]
    return sorted(rows, key=itemgetter("time_min"))


def _upkeep(db: sqlite3.Connection, batch: Batch) -> dict[str, dict[str, Any] | None]:
    if batch.settings["source"]["driver"] in ("folder", "simulator", "replay"):
        return {}
    return {
        action: done.details | {"time": done.time, "outcome": str(outcome_of(done))} if done else None
        for action, done in last_upkeep(db, batch.name).items()
    }


def _gather(db: sqlite3.Connection, listed: queries.Listed) -> BatchRecord:
    batch, summary = listed.batch, listed.summary
    model = queries.model(db, batch.model) if batch.model else None
    events, results = queries.events(db, batch.name), queries.results(db, batch.name)
    samples = sample_lines(db, batch, events)
    scans, current = [scan for _, scan in queries.scans(db, batch.name)], queries.current_results(db, batch.name)
    points, pairs = [point_of(batch, scan) for scan in scans], defaultdict[str, list[Pair]](list)
    for result in current:
        pairs[result.target] += filter(None, [result.pair])
    assay = {result.target: result.value for result in current if names_pool(result.sample)}
    product, solids = assay.get(model.targets[0].name if model else ""), assay.get(SOLIDS)
    verification = verify(db, batch.name)
    archives.require_scans(db, batch.name)
    return BatchRecord(
        name=batch.name,
        column=batch.column,
        mode=batch.mode,
        rehearsal=batch.rehearsal,
        started=batch.started,
        ended=summary.ended,
        software=batch.software,
        model=model,
        rules=batch.rules,
        source=batch.settings["source"],
        curve=batch_chart(listed, model, points, events, samples, current),
        collected_min=summary.collected_min,
        marked_min=(summary.marked_start_min, summary.marked_stop_min),
        pool=summary.pool,
        valve_seen=any(isinstance(given, Signals) and given.valve for _, given in queries.inputs(db, batch.name)),
        scans=summary.scans,
        invalid_scans=summary.invalid_scans,
        standing_alarms=batch.alarms,
        events=[event.as_json() for event in events],
        results=_results(results),
        pairs=pairs,
        assayed_purity=product / solids if product and solids else None,
        instruments=list(dict.fromkeys(scan.instrument for scan in scans if scan.instrument)),
        upkeep=_upkeep(db, batch),
        samples=[line for line in samples if line.fate is not Fate.GRABBED],
        results_since_signing=results_since_signing(db, batch.name),
        problems=verification.problems,
        records_checked=verification.records,
        decisions_checked=verification.decisions,
        losses=verification.losses,
        earlier_rules=bool(verification.earlier_rules),
        journal_head=verification.head,
    )
