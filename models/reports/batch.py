"""The batch record: what was collected and why, with everything that a reviewer should not miss on top."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from models.cut import CutRules, EventKind, Pool
from models.evaluation.findings import Finding, Tone, Verdict, gravest, gravest_first
from models.evaluation.pairs import Pair
from models.evaluation.screening import on_results
from models.inference.model import Model
from models.language import tr, translatable
from models.numerals import fixed, percent
from models.reasons import Reason
from models.reports.charts import Figure
from models.reports.document import render

# Events that a normal batch does not have, and how the verdict puts each.
DEPARTURES = {
    EventKind.FORCED: translatable("An operator forced the valve at {minutes} min."),
    EventKind.SUSPENDED: translatable("The cut was suspended at {minutes} min."),
    EventKind.BLIND: translatable("The start could not be watched for at {minutes} min."),
    EventKind.OPERATOR_NEEDED: translatable("The rules asked for an operator at {minutes} min."),
    EventKind.FALSE_START: translatable("A start was withdrawn at {minutes} min."),
    "rejected": translatable("An operator rejected a sample at {minutes} min."),
    "overridden": translatable("An operator went on although the instrument was in doubt at {minutes} min."),
    "unmarked": translatable("An operator took back a mark at {minutes} min."),
    "setting": translatable("The settings were changed at {minutes} min."),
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
    standing_alarms: Mapping[str, Reason | str]  # those already active at the start, with their details
    events: Sequence[Mapping[str, Any]]  # as the `event` topic has them
    results: Sequence[Mapping[str, Any]]  # the laboratory's, each with its `standing`
    pairs: Mapping[str, Sequence[Pair]]  # those that stand and were predicted, by target
    assayed_purity: float | None  # of the pool, by the laboratory
    instruments: Sequence[str]
    upkeep: Mapping[str, Mapping[str, Any] | None]  # by action, the last command before the batch; empty at-line
    samples: Sequence[Any]  # at-line, as the page lists them
    results_since_signing: bool

    problems: Sequence[str]  # that verifying the journal found
    losses: Sequence[str]  # to a failing disk
    records_checked: int
    decisions_checked: int
    earlier_rules: bool  # made its decisions, which therefore could not be computed again
    journal_head: str

    @property
    def signatures(self) -> list[Mapping[str, Any]]:
        return [event for event in self.events if event["kind"] == "signed"]

    @property
    def unverified_names(self) -> list[str]:
        """Of those who acted on the batch, and whom no password of their own or login vouched for."""
        acts = (event["details"] for event in self.events if event["kind"] in ("command", "signed"))
        entries = (act for result in self.results for act in (result, result["withdrawal"]) if act)
        return list(dict.fromkeys(act["who"] for act in (*acts, *entries) if not act.get("verified")))

    @property
    def purity(self) -> float | None:
        return self.pool.purity if self.pool else None


def batch_report(record: BatchRecord) -> str:
    ruled = [kind for kind in EventKind if kind is not EventKind.DECISION]
    return render("batch.html", record=record, verdict=batch_verdict(record), ruled=ruled)


def batch_verdict(record: BatchRecord) -> Verdict:
    findings = gravest_first(
        (
            *(Finding(Tone.BAD, problem) for problem in record.problems),
            *(Finding(Tone.CAUTION, tr("Incomplete: {text}.", text=loss)) for loss in record.losses),
            *(Finding(Tone.CAUTION, remark) for remark in (*_on_pool(record), *_on_course(record))),
            *_on_laboratory(record),
        )
    )
    return Verdict(gravest(findings), _headline(record), findings)


def _on_laboratory(record: BatchRecord) -> Iterator[Finding]:
    for target in record.model.targets if record.model else ():
        yield from on_results(target, record.pairs.get(target.name, ()), tr("In this batch"))
    low, high = record.rules.purity_limits if record.rules else (0, 1)
    if record.assayed_purity is not None and not low <= record.assayed_purity <= high:
        purity, limits = percent(record.assayed_purity), _between(low, high)
        yield Finding(
            Tone.CAUTION,
            tr("The pool's assay gives a purity of {purity}, outside {limits}.", purity=purity, limits=limits),
        )
    if record.results_since_signing:
        yield Finding(Tone.CAUTION, tr("The laboratory's results have changed since the record was signed."))


def _between(low: float | None, high: float | None) -> str:
    return tr("{low} to {high}", low=percent(low, 0), high=percent(high, 0))


def _headline(record: BatchRecord) -> str:
    if record.problems:
        return tr("The journal failed its verification, so this record cannot be relied on.")
    if record.rules is None:
        return tr("Recorded {scans} scans; elucut made no decision.", scans=record.scans)
    what = _pool_in_words(record)
    if record.mode == "control":
        return tr("Collected {what}.", what=what)
    return tr("In shadow mode, elucut would have collected {what}.", what=what)


def _pool_in_words(record: BatchRecord) -> str:
    if not record.collected_min:
        return tr("nothing") if record.ended else tr("nothing so far")
    spans = tr(" and ").join(
        tr("from {start} min on", start=fixed(start))
        if stop is None
        else tr("from {start} to {stop} min", start=fixed(start), stop=fixed(stop))
        for start, stop in record.collected_min
    )
    if record.purity is None:
        return spans
    low, high = record.model.purity_interval(record.purity) if record.model else (None, None)
    purity = percent(record.purity) + ("" if low is None else f" ({_between(low, high)})")
    return tr("{spans}, at a predicted purity of {purity}", spans=spans, purity=purity)


def _on_pool(record: BatchRecord) -> Iterator[str]:
    rules, kinds = record.rules, {event["kind"] for event in record.events}
    if record.rehearsal:
        yield tr("This was a rehearsal on simulated or replayed scans.")
    if record.ended is None:
        yield tr("The batch has not ended, so this record is not final.")
    elif rules and not record.collected_min:
        yield tr("The batch ended without a pool.")
    elif rules and not {EventKind.STOP, EventKind.FINISHED} & kinds:
        yield tr("The batch was ended before the rules had stopped collecting.")
    if record.ended and record.marked_min[0] is not None and record.marked_min[1] is None:
        yield tr("The start of the cut was marked, but its stop was not.")
    low, high = rules.purity_limits if rules else (0, 1)
    if record.purity is not None and not low <= record.purity <= high:
        yield tr("The pool's purity is outside {limits}.", limits=_between(low, high))


def _on_course(record: BatchRecord) -> Iterator[str]:
    for kind, departure in DEPARTURES.items():
        if times := dict.fromkeys(fixed(event["time_min"]) for event in record.events if event["kind"] == kind):
            yield tr(departure, minutes=", ".join(times))
    if any(event["kind"] == "service" for event in record.events):
        yield tr("The service stopped or restarted during the batch.")
    raised = [event["details"] for event in record.events if event["kind"] == "alarm"]
    if names := dict.fromkeys([*record.standing_alarms, *(alarm["name"] for alarm in raised if alarm.get("active"))]):
        yield tr("Alarms: {alarms}.", alarms=", ".join(names))
    if record.rules and record.model and record.model.provisional:
        yield tr("The model is provisional: it was validated on fewer than three batches.")
