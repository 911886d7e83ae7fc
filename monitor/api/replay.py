"""Where a model would have cut recorded batches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivers.files import Source, read_labels, read_spectra
from drivers.files.lab.naming import knows_name
from drivers.files.lab.repeats import samples_only
from drivers.files.lab.results import as_asked, join_units, wanted_column
from drivers.files.spectra.labelled import timed_only, with_labels
from drivers.files.text.headers import likeness
from drivers.files.text.sheet import Sheet
from drivers.parallel import spread
from drivers.sources.replay import checked_times_min
from models.cut import CutRules
from models.errors import InputError
from models.evaluation.findings import Finding, Verdict
from models.evaluation.judgement import Judged, judge, on_pool, replay_verdict
from models.evaluation.replay import Outcome, Script
from models.evaluation.scoring import Run, Score
from models.evaluation.screening import NO_RULINGS, Rulings, on_suspects, screen
from models.inference.model import Model
from models.inference.predict import read_table
from models.reading import SOLIDS, Reading
from models.spectrum import Quantity, SpectraTable
from monitor.api.inputs import Inputs
from monitor.api.notes import taking_notes

MANY_SCANS = 2000


@dataclass(frozen=True)
class Replayed:
    rules: CutRules  # with the model's defaults
    batches: list[dict[str, Any]]  # as `elucut replay --json` writes them
    verdict: Verdict
    cuts: list[tuple[Run, Outcome, Score]]  # if the runs were to be kept
    seen: list[str]  # those of them that the model was trained on
    notes: Sequence[str]


def replay(
    model: Model,
    inputs: Inputs,
    rules: CutRules,
    rulings: Rulings = NO_RULINGS,
    keep_runs: bool = False,
    targets: Sequence[str] = (),
) -> Replayed:
    """`targets` say, as NAME=COLUMN or NAME=PEAK, what the laboratory calls those of the model."""
    rules = rules.for_targets([target.name for target in model.targets])

    def play(
        table: SpectraTable, script: Script | None, rows: NDArray[np.intp]
    ) -> tuple[dict[str, Any], list[Finding], Judged | None, bool]:
        scans = in_order(table, rows, script)
        readings = read_batch(model, scans)
        scans, suspects = screen(scans, [(model, readings)], rulings)
        judged = judge(model, scans, readings, rules, script)
        findings = [*judged.findings, *on_pool(rules, judged), *on_suspects(suspects)]
        result = _result(model, judged) | {"findings": list(map(asdict, findings))}
        if not keep_runs:
            return result, findings, None, False
        return result, findings, judged, model.was_trained_on(judged.run.batch, scans)

    played = []
    with taking_notes() as notes:
        notes += [f"The service would refuse the model, as {model.unfit_to_cut}."] if model.unfit_to_cut else []
        for table, script in timed_tables(model, inputs, rulings, targets):
            notes += table.notes
            batches = list(table.batch_rows().values())
            played += spread(partial(play, table, script), batches, worthwhile=len(table) > MANY_SCANS)
    verdict = replay_verdict(model, [findings for _, findings, _, _ in played])
    cuts = [(judged.run, judged.outcome, judged.scored) for _, _, judged, _ in played if judged]
    seen = [result["batch"] for result, _, _, trained_on in played if trained_on]
    return Replayed(rules, [result for result, *_ in played], verdict, cuts, seen, notes)


def timed_tables(
    model: Model, inputs: Inputs, rulings: Rulings, targets: Sequence[str] = ()
) -> Iterator[tuple[SpectraTable, Script | None]]:
    found: set[str] = set()
    load = partial(load_batches, model, labels=inputs.labels, quantity=inputs.quantity, targets=targets)
    for table, script in inputs.each_table(load):
        found |= rulings.found_in(table) | (rulings.found_in(table.fractions) if table.fractions else set())
        yield table, script
    rulings.insist_on(found)


def cut_rules(start: float | None, stop: float | None, config: Path | None) -> CutRules:
    if config:
        from config.settings import load_cut_rules  # building the whole schema is slow too

        rules = load_cut_rules(config)
        return replace(rules, start=rules.start if start is None else start, stop=rules.stop if stop is None else stop)
    if start is None or stop is None:
        raise InputError("only the plant knows its levels: give --start and --stop, or --config with a [cut] section")
    return CutRules(start, stop)


def load_batches(
    model: Model,
    spectra: list[Source],
    labels: Path | Sheet | None,
    quantity: Quantity | None,
    targets: Sequence[str] = (),
) -> SpectraTable:
    """Timed spectra, with each of the laboratory's results on the scan nearest to it."""
    table = samples_only(read_spectra(spectra, quantity, axis=model.axis, labels=labels))
    product, *_ = names = [target.name for target in model.targets]
    asked = dict(zip([*names, SOLIDS], as_asked([*names, SOLIDS], targets), strict=True))
    wanted = {name: asked[name] for name in (product, SOLIDS)}
    table = timed_only(_with_results_of(labels, table, wanted) if labels else _with_own_results(table, wanted))
    checked_times_min(table, ", ".join(map(str, spectra[:3])))
    return table


def _with_own_results(table: SpectraTable, targets: Mapping[str, str]) -> SpectraTable:
    headers = {}
    for name, target in targets.items():
        alike = partial(likeness, wanted_column(target))
        if alike(header := max(table.references, key=alike, default="")):
            headers[name] = header
        elif target != name:
            raise InputError(f"the spectra have no column {wanted_column(target)}: give its table with --labels")
    return replace(
        table,
        references={name: table.references[header] for name, header in headers.items()},
        units={name: table.units[header] for name, header in headers.items() if header in table.units},
    )


def _with_results_of(labels: Path | Sheet, table: SpectraTable, targets: Mapping[str, str]) -> SpectraTable:
    read, asked = partial(read_labels, labels, is_known=knows_name(table)), list(targets.values())
    try:
        results = read(asked)
    except InputError as error:
        results = read(asked[:1])
        results = replace(results, notes=(*results.notes, f"No purity by HPLC: {error}"))
    return with_labels(table, results)


def in_order(table: SpectraTable, rows: NDArray[np.intp], script: Script | None = None) -> SpectraTable:
    """A batch's rows as they would have come to the service or, from a journal, as they did."""
    assert table.time_min is not None
    if script:
        return table
    rows, fractions = rows[np.argsort(table.time_min[rows], kind="stable")], table.fractions
    batch = table if np.array_equal(rows, np.arange(len(table))) else table.take(rows)  # a copy doubles the memory
    if fractions and batch.batch:
        fractions = fractions.take(fractions.batch_rows().get(batch.batch[0], []))
    return replace(batch, fractions=fractions or None)


def read_batch(model: Model, batch: SpectraTable) -> list[Reading]:
    """In sequence, so that a frozen detector shows."""
    join_units([("the model", model.units), ("the laboratory", batch.units)])
    return read_table(model, batch, in_sequence=True)


def _result(model: Model, judged: Judged) -> dict[str, Any]:
    outcome, (low, high) = judged.outcome, model.purity_interval(judged.outcome.pool.purity)
    result = {
        "batch": outcome.batch,
        "outcome": outcome.summary,
        "start_min": outcome.start_min,
        "stop_min": outcome.stop_min,
        "invalid_scans": outcome.invalid_scans,
        "collected_min": outcome.collected_min,
        **{f"pool_{name}": value for name, value in asdict(outcome.pool).items()},
        "pool_purity_low": low,
        "pool_purity_high": high,
    }
    if judged.run.product:
        result |= asdict(judged.scored)
    events = [
        {"time_min": round(event.time_s / 60, 6), "kind": event.kind, "text": event.text, "late_s": event.late_s}
        for event in outcome.events
    ]
    return result | {"events": events}
