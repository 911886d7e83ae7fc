"""Fills the batch record from the journal."""

import sqlite3
from collections import defaultdict
from dataclasses import asdict

from pydantic import ValidationError

from drivers.files.lab.fractions import names_pool
from models.cut import Signals
from models.errors import InputError
from models.evaluation.pairs import Pair
from models.reading import SOLIDS
from models.reports.batch import BatchRecord, batch_report
from monitor.journal import queries
from monitor.journal.chart import batch_chart, point_of
from monitor.journal.verify import verify


def batch_record(db: sqlite3.Connection, name: str | None) -> str:
    """The HTML record of the batch of that name, or without one of the latest."""
    try:
        return batch_report(_gather(db, queries.find(db, name)))
    except ValidationError:
        raise InputError(
            f"the records of {f'batch {name}' if name else 'the latest batch'} are too damaged to read: "
            "`elucut batch verify` says which, and a backup may hold them whole"
        ) from None


def _gather(db: sqlite3.Connection, listed: queries.Listed) -> BatchRecord:
    batch, summary = listed.batch, listed.summary
    model = queries.model(db, batch.model) if batch.model else None
    events, results = queries.events(db, batch.name), queries.results(db, batch.name)
    standing = {(result.sample, result.target): result for result in results}
    scans, current = [scan for _, scan in queries.scans(db, batch.name)], queries.current_results(db, batch.name)
    points, pairs = [point_of(batch, scan) for scan in scans], defaultdict[str, list[Pair]](list)
    for result in current:
        pairs[result.target] += filter(None, [result.pair])
    assay = {result.target: result.value for result in current if names_pool(result.sample)}
    product, solids = assay.get(model.targets[0].name if model else ""), assay.get(SOLIDS)
    verification = verify(db, batch.name)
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
        curve=batch_chart(listed, model, points, events, current),
        collected_min=summary.collected_min,
        marked_min=(summary.marked_start_min, summary.marked_stop_min),
        pool=summary.pool,
        valve_seen=any(isinstance(given, Signals) and given.valve for _, given in queries.inputs(db, batch.name)),
        scans=summary.scans,
        invalid_scans=summary.invalid_scans,
        standing_alarms=batch.alarms,
        events=[asdict(event) for event in events],
        results=[
            asdict(result) | {"superseded": result.withdrawn or standing[result.sample, result.target] is not result}
            for result in sorted(results, key=lambda result: result.time_min)
        ],
        pairs=pairs,
        assayed_purity=product / solids if product and solids else None,
        instruments=list(dict.fromkeys(scan.instrument for scan in scans if scan.instrument)),
        problems=verification.problems,
        records_checked=verification.records,
        decisions_checked=verification.decisions,
        losses=verification.losses,
        earlier_rules=bool(verification.earlier_rules),
        journal_head=verification.head,
    )
