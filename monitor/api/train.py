"""Labelled spectra in, a validated model out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from drivers.files import TOLERANCE_MIN, read_study
from drivers.files.lab.results import target_name
from drivers.parallel import spread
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
