"""An old model and a bridging batch in, a model for the spectrometer as it now is out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from drivers.files import TOLERANCE_MIN, Source, read_spectra, read_study
from drivers.files.lab.results import as_asked, join_units
from drivers.files.text.cells import NotFoundError
from models.errors import InputError
from models.inference.model import Model
from models.spectrum import Study
from models.training.adapt import Adaptation, adapt
from models.training.options import Options
from monitor.api.inputs import Inputs
from monitor.api.notes import taking_notes


@dataclass(frozen=True)
class Adapted:
    adaptation: Adaptation
    notes: Sequence[str]


def adapt_model(
    old: Model, inputs: Inputs, options: Options, tolerance_min: float = TOLERANCE_MIN, targets: Sequence[str] = ()
) -> Adapted:
    """Of a journal's batches, the latest with results serves unless others are chosen."""
    names = [target.name for target in old.targets]
    asked = as_asked(names, targets)

    def read_files(files: list[Source]) -> Study:
        def read(wanted: Sequence[str]) -> Study | NotFoundError:
            try:
                return read_study(files, inputs.labels, wanted, inputs.quantity, tolerance_min)
            except NotFoundError as error:
                return error

        study = read(asked)
        study = read(asked[:1]) if isinstance(study, NotFoundError) and asked[1:] else study
        if isinstance(study, Study):
            return study
        if inputs.labels or targets:
            raise study
        scans = read_spectra(files, inputs.quantity)
        return Study(replace(scans.take([]), references={}), scans)

    inputs = inputs if inputs.batches or inputs.last or not inputs.journal else replace(inputs, last=1)
    study, optics = inputs.study(read_files, names, None, only_chosen=True)
    latest = replace(inputs, files=[], last=1).each_table(read_spectra) if inputs.last else ()
    later = next(
        (table for table, _ in list(latest) if (table.batch or ("",))[0] not in (study.results.batch or ())), None
    )
    with taking_notes() as notes:
        notes += study.results.notes
        if optics and old.optics and optics != old.optics:
            raise InputError(
                f"the model was trained {old.optics}, but the batch was recorded {optics}: train a new one"
            )
        join_units([("the model", old.units), ("the laboratory", study.results.units)])
        return Adapted(adapt(old, study, options, later), notes)
