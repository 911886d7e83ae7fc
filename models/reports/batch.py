"""The batch record: what was collected and why, with everything that a reviewer should not miss on top."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from models.cut import CutRules, EventKind, Pool
from models.evaluation.findings import Finding, Tone, Verdict, gravest, gravest_first
from models.evaluation.pairs import Pair
from models.evaluation.screening import on_results
from models.inference.model import Model
from models.numerals import fixed, percent
from models.reports.charts import Figure
from models.reports.document import render

# Events that a normal batch does not have, and how the verdict puts each.
DEPARTURES = {
    EventKind.FORCED: "An operator forced the valve",
    EventKind.SUSPENDED: "The cut was suspended",
    EventKind.BLIND: "The start could not be watched for",
    EventKind.OPERATOR_NEEDED: "The rules asked for an operator",
    EventKind.FALSE_START: "A start was withdrawn",
    "rejected": "An operator rejected a sample",
    "overridden": "An operator went on although the instrument was in doubt",
}


@dataclass(frozen=True)
class BatchRecord:
    name: str
    column: str
    mode: str
    rehearsal: bool
    started: float  # wall clock
    ended: float | None
    software: str
    model: Model | None
    rules: CutRules | None
    source: Mapping[str, Any]  # its settings

    curve: Figure
    collected_min: Sequence[tuple[float, float | None]]
    marked_min: tuple[float | None, float | None]  # where the operator started and stopped
    pool: Pool | None
    valve_seen: bool
    scans: int
    invalid_scans: int
    standing_alarms: Mapping[str, str]  # those already active at the start, with their details
    events: Sequence[Mapping[str, Any]]  # as the `event` topic has them
    results: Sequence[Mapping[str, Any]]  # the laboratory's, each saying whether it is `superseded`
    pairs: Mapping[str, Sequence[Pair]]  # those that stand and were predicted, by target
    assayed_purity: float | None  # of the pool, by the laboratory
    instruments: Sequence[str]

    problems: Sequence[str]  # that verifying the journal found
    losses: Sequence[str]  # to a failing disk
    records_checked: int
    decisions_checked: int
    earlier_rules: bool  # made its decisions, which therefore could not be computed again
    journal_head: str

    @property
    def purity(self) -> float | None:
        return self.pool.purity if self.pool else None


def batch_report(record: BatchRecord) -> str:
    findings = gravest_first(
        (
            *(Finding(Tone.BAD, problem) for problem in record.problems),
            *(Finding(Tone.CAUTION, f"Incomplete: {loss}.") for loss in record.losses),
            *(Finding(Tone.CAUTION, remark) for remark in _remarks(record)),
            *_on_laboratory(record),
        )
    )
    verdict = Verdict(gravest(findings), _headline(record), findings)
    ruled = [kind for kind in EventKind if kind is not EventKind.DECISION]
    return render("batch.html", record=record, verdict=verdict, ruled=ruled)


def _on_laboratory(record: BatchRecord) -> Iterator[Finding]:
    for target in record.model.targets if record.model else ():
        yield from on_results(target, record.pairs.get(target.name, ()), "In this batch")
    low, high = record.rules.purity_limits if record.rules else (0, 1)
    if record.assayed_purity is not None and not low <= record.assayed_purity <= high:
        limits = f"{percent(low, 0)} to {percent(high, 0)}"
        yield Finding(
            Tone.CAUTION, f"The pool's assay gives a purity of {percent(record.assayed_purity)}, outside {limits}."
        )


def _headline(record: BatchRecord) -> str:
    if record.problems:
        return "The journal failed its verification, so this record cannot be relied on."
    if record.rules is None:
        return f"Recorded {record.scans} scans; elucut made no decision."
    verb = "Collected" if record.mode == "control" else "In shadow mode, elucut would have collected"
    if not record.collected_min:
        return f"{verb} nothing{'' if record.ended else ' so far'}."
    spans = " and ".join(
        f"from {fixed(start)} min on" if stop is None else f"from {fixed(start)} to {fixed(stop)} min"
        for start, stop in record.collected_min
    )
    if record.purity is None:
        return f"{verb} {spans}."
    low, high = record.model.purity_interval(record.purity) if record.model else (None, None)
    interval = "" if low is None else f" ({percent(low, 0)} to {percent(high, 0)})"
    return f"{verb} {spans}, at a predicted purity of {percent(record.purity)}{interval}."


def _remarks(record: BatchRecord) -> Iterator[str]:
    rules, kinds = record.rules, [event["kind"] for event in record.events]
    if record.rehearsal:
        yield "This was a rehearsal on simulated or replayed scans."
    if record.ended is None:
        yield "The batch has not ended, so this record is not final."
    elif rules and not record.collected_min:
        yield "The batch ended without a pool."
    elif rules and not {EventKind.STOP, EventKind.FINISHED} & set(kinds):
        yield "The batch was ended before the rules had stopped collecting."
    low, high = rules.purity_limits if rules else (0, 1)
    if record.purity is not None and not low <= record.purity <= high:
        yield f"The pool's purity is outside {percent(low, 0)} to {percent(high, 0)}."
    for kind, departure in DEPARTURES.items():
        if times := [fixed(event["time_min"]) for event in record.events if event["kind"] == kind]:
            yield f"{departure} at {', '.join(times)} min."
    if "service" in kinds:
        yield "The service stopped or restarted during the batch."
    raised = [event["details"] for event in record.events if event["kind"] == "alarm"]
    if names := dict.fromkeys([*record.standing_alarms, *(alarm["name"] for alarm in raised if alarm.get("active"))]):
        yield f"Alarms: {', '.join(names)}."
    if rules and record.model and record.model.provisional:
        yield "The model is provisional: it was validated on fewer than three batches."
