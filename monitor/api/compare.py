"""Past batches through the model in use and the one that might replace it."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from drivers.files.lab.results import join_units
from models.cut import CutRules
from models.errors import InputError
from models.evaluation.comparison import Compared, Preference, compare_batch, prefer
from models.evaluation.findings import Finding, Tone
from models.evaluation.judgement import USUAL_LEVEL, judge
from models.evaluation.scoring import Run
from models.evaluation.screening import NO_RULINGS, Rulings, on_suspects, screen
from models.inference.model import Model
from monitor.api.inputs import Inputs
from monitor.api.notes import taking_notes
from monitor.api.replay import in_order, read_batch, timed_tables
from monitor.model_file import load_model

BATCHES_DRAWN = 12


@dataclass(frozen=True)
class ModelsCompared:
    models: dict[str, Model]  # "old" and "new"
    rules: CutRules | None
    preference: Preference
    batches: list[Compared]
    drawn: Sequence[tuple[Compared, Sequence[Run]]]  # the last few, with each model's readings
    notes: Sequence[str]


def compare(
    old: str,
    new: str,
    inputs: Inputs,
    rules: CutRules | None,
    rulings: Rulings = NO_RULINGS,
    targets: Sequence[str] = (),
) -> ModelsCompared:
    models = [find_model(name, inputs.journal) for name in (old, new)]
    for model in models:
        rules = rules and rules.for_targets([target.name for target in model.targets])
    level = float(f"{USUAL_LEVEL * models[0].targets[0].calibrated_range[1]:.2g}")
    batches: list[Compared] = []
    drawn: deque[tuple[Compared, Sequence[Run]]] = deque(maxlen=BATCHES_DRAWN)
    findings: list[Finding] = []
    with taking_notes() as notes:
        findings += _check_alike(models, (old, new))
        notes += (
            [] if rules else [f"Cuts are judged at {level:g}, and not shown: give --start and --stop, or --config."]
        )
        for table, script in timed_tables(models[0], inputs, rulings, targets):
            notes += table.notes
            for rows in table.batch_rows().values():
                scans = in_order(table, rows, script)
                read_by = [(model, read_batch(model, scans)) for model in models]
                scans, suspects = screen(scans, read_by, rulings)
                judged = [judge(model, scans, read, rules or CutRules(level, level), script) for model, read in read_by]
                findings += on_suspects(suspects)
                batches.append(compare_batch(models, scans, judged, with_cuts=rules is not None))
                drawn.append((batches[-1], [one.run for one in judged]))
    sides = dict(zip(("old", "new"), models, strict=True))
    return ModelsCompared(sides, rules, prefer(sides, batches, findings), batches, drawn, notes)


def find_model(name: str, journal: Path | None) -> Model:
    """A file or, of the journal's models, a digest, "current" or "previous"."""
    if journal is None or Path(name).suffix or Path(name).is_file():
        return load_model(Path(name))
    from monitor.journal.store import opened
    from monitor.lab.agreement import named_model

    with opened(journal) as db:
        return named_model(db, name)


def _check_alike(models: Sequence[Model], names: Sequence[str]) -> Iterator[Finding]:
    old, new = (model.targets[0].name for model in models)
    if old != new:
        raise InputError(f"{names[0]} cuts on {old} and {names[1]} on {new}: compare two models of one product")
    units = [model.targets[0].unit for model in models]
    join_units((name, {old: unit}) for name, unit in zip(names, units, strict=True) if unit)
    if len({model.optics for model in models if model.optics}) > 1:
        setups = f"{models[0].optics}; {models[1].optics}"
        yield Finding(Tone.CAUTION, f"The models are for different set-ups ({setups}), so one will be far off.")
    for name, model in zip(names, models, strict=True):
        if model.unfit_to_cut:
            yield Finding(Tone.CAUTION, f"The service would refuse {name}, as {model.unfit_to_cut}.")
