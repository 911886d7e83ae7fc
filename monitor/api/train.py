"""Labelled spectra in, a validated model out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from drivers.files import TOLERANCE_MIN, read_labelled
from drivers.files.lab.results import target_name
from models.spectrum import SpectraTable
from models.training.options import Options
from models.training.results import Training
from models.training.train import train
from monitor.api.inputs import Inputs
from monitor.api.notes import taking_notes


@dataclass(frozen=True)
class Trained:
    training: Training
    table: SpectraTable  # the rows that it was given
    notes: Sequence[str]


def train_model(
    inputs: Inputs,
    options: Options,
    tolerance_min: float = TOLERANCE_MIN,
    progress: Callable[[str, float], None] = lambda *_: None,
) -> Trained:
    """Each of the options' targets is NAME, or NAME=COLUMN."""
    names = tuple(map(target_name, options.targets))
    table, optics = inputs.labelled_table(
        lambda files: read_labelled(files, inputs.labels, options.targets, inputs.quantity, tolerance_min),
        names,
        options.optics,
    )
    with taking_notes() as notes:
        notes += table.notes
        return Trained(train(table, replace(options, targets=names, optics=optics), progress), table, notes)
