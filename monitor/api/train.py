"""Labelled spectra in, a validated model out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from drivers.files import TOLERANCE_MIN, read_study
from drivers.files.lab.results import target_name
from drivers.parallel import spread
from models.cut import CutRules
from models.errors import InputError
from models.optics import Optics
from models.training.options import Options
from models.training.results import Training
from models.training.train import train
from monitor.api.inputs import Inputs
from monitor.api.notes import taking_notes


@dataclass(frozen=True)
class Trained:
    training: Training
    notes: Sequence[str]


def train_model(
    inputs: Inputs,
    options: Options,
    tolerance_min: float = TOLERANCE_MIN,
    progress: Callable[[str, float], None] = lambda *_: None,
) -> Trained:
    """Each of the options' targets is NAME, or NAME=COLUMN."""
    names = tuple(map(target_name, options.targets))
    study, optics = inputs.study(
        lambda files: read_study(files, inputs.labels, options.targets, inputs.quantity, tolerance_min),
        names,
        options.optics,
    )
    with taking_notes() as notes:
        notes += study.results.notes
        options = replace(options, targets=names, optics=optics)
        return Trained(train(study, options, progress, partial(spread, worthwhile=True)), notes)


def stated_optics(
    sampling: Literal["at-line", "in-line"] | None, path_mm: float | None, dilution: float | None
) -> Optics | None:
    if sampling and path_mm is not None:
        return Optics(sampling, path_mm, 1.0 if dilution is None else dilution)
    if (sampling, path_mm, dilution) != (None, None, None):
        raise InputError("the optical set-up is incomplete: give both --sampling and --path-mm, and any --dilution")
    return None


def stated_rules(start: float | None, stop: float | None) -> CutRules | None:
    if start is None and stop is None:
        return None
    if start is None or stop is None:
        raise InputError("a cut needs both of its levels: give --start and --stop together")
    return CutRules(start=start, stop=stop)


def training_summary(training: Training) -> str:
    lines = [str(training.verdict), *(f"\n{target.equation}" for target in training.targets)]
    if training.cuts:
        lines.append("")
    for run, outcome, scored in training.cuts:
        errors = [f"{error:+z.1f}" for error in (scored.start_error_min, scored.stop_error_min) if error is not None]
        pool = " and ".join(
            f"{start:.1f} to {'the end' if stop is None else f'{stop:.1f} min'}"
            for start, stop in outcome.collected_min
        )
        off = f", {' and '.join(errors)} min from the laboratory's cuts" if errors else ""
        lines.append(f"Batch {run.batch} {f'is cut from {pool}' if pool else outcome.summary}{off}.")
    return "\n".join(lines)
