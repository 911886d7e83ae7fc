"""Train a model, and find out how far it can be trusted."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from models.evaluation.scoring import score
from models.evaluation.screening import Suspect
from models.inference.fingerprints import take_fingerprints
from models.inference.model import FORMAT, VERSION, Model, Provenance
from models.inference.smoothing import smooth
from models.reading import SOLIDS
from models.spectrum import Study
from models.training.dataset import lay_out
from models.training.guard import LINEAR_AU
from models.training.left_out import read_left_out, suspects_of
from models.training.lesson import Lesson, prepare
from models.training.methods.paper import compare_variants
from models.training.odd_batch import cluster_batches
from models.training.options import Method, Options
from models.training.outliers import batch_on_another_scale, batches_on_another_axis
from models.training.purity import POOL_LEVEL, purity_reach
from models.training.results import Training
from models.training.sampling_plan import sampling_points
from models.training.summary import summarise
from models.training.validation import BATCHES_TO_BE_SURE, Learnt, Validation, learn
from models.training.verdict import scheme_of, verdict_on

Progress = Callable[[str, float], None]
Spread = Callable[[Callable[[int], Any], Sequence[int]], list[Any]]
"""Like `map`, and free to use several cores."""


def train(
    study: Study,
    options: Options,
    progress: Progress = lambda doing, fraction: None,
    spread: Spread = lambda work, items: list(map(work, items)),
) -> Training:
    """`progress` is told what is being done and what fraction is finished. The same input gives the same model."""
    progress("Looking for an odd batch", 0)
    dataset = lay_out(study, options)
    suspects = *filter(None, [batch_on_another_scale(dataset)]), *batches_on_another_axis(dataset)
    if odd := [suspect for suspect in suspects if not options.rulings.keeps_batch(suspect.batch)]:
        dataset = lay_out(study, options, [suspect.batch for suspect in odd])
    outs = [np.zeros_like(dataset.training), *dataset.folds]

    def fit_without(number: int) -> tuple[Learnt, Lesson | None]:
        progress("Fitting", (number + 1) / (len(outs) + 2))
        lesson = prepare(dataset, outs[number], options)
        return learn(lesson, dataset.table.axis, options), None if number else lesson

    (final, lesson), *others = spread(fit_without, range(len(outs)))
    progress("Reading the left-out batches", (len(outs) + 1) / (len(outs) + 2))
    return _conclude(Validation(dataset, options, lesson, final, [learnt for learnt, _ in others]), odd)


def _conclude(validation: Validation, odd_batches: Sequence[Suspect]) -> Training:
    dataset, options, final = validation.dataset, validation.options, validation.final
    provenance = _provenance(validation)
    models = {fold: _assemble(validation, fold, provenance) for fold in range(-1, len(dataset.folds))}
    suspects = [*odd_batches, *suspects_of(validation, models[-1])]
    left_out = read_left_out(validation, models, suspects)
    model = models[-1].but(
        purity_reach=_purity_reach(validation),
        sampling_points=sampling_points(validation.lesson) if final.course else None,
        largest_shift_nm=max((abs(shift.shift_nm) for shift in left_out.shifts.values()), default=None),
    )
    rows = validation.scored(0)
    folds = [out[rows] for out in dataset.folds]
    variants = compare_variants(dataset.calibration(0, rows), folds, options) if options.compare_paper else ()
    targets = tuple(
        summarise(validation, number, models, suspects, () if number else variants)
        for number in range(len(options.targets))
    )
    rules = options.rules and options.rules.for_targets(options.targets)
    outcomes = [(run, run.replay(rules)) for run in left_out.runs] if rules else []
    span = final.fit(0).span if final.fit(0).span > 1 else final.fit(0, Method.STEPWISE).span
    with np.errstate(invalid="ignore"):
        smoothed = smooth(dataset.table.absorbance, span)
    training = Training(
        model=model,
        scheme=scheme_of(validation),
        targets=targets,
        table=dataset.table,
        smoothed=smoothed,
        is_test=dataset.is_test,
        left_out_readings=left_out.readings,
        runs=left_out.runs,
        rules=rules,
        cuts=tuple((run, outcome, score(rules, run, outcome)) for run, outcome in outcomes if rules),
        clusters=cluster_batches(left_out.sound_spectra),
        suspects=tuple(suspects),
        shifts=left_out.shifts,
    )
    grade, verdict = verdict_on(training, validation)
    return replace(training, grade=grade, verdict=verdict)


def _provenance(validation: Validation) -> Provenance:
    dataset, lesson = validation.dataset, validation.lesson
    rows = np.any([validation.scored(target) for target in range(len(validation.options.targets))], axis=0)
    spectra = dataset.timed.take(rows)
    if lesson.scans:  # a result's spectrum may be a mean, which no file holds
        spectra = spectra.take(~np.isin(spectra.batch, lesson.scans.singles.batch)).then(lesson.scans.singles)
        spectra = spectra.take(np.isin(spectra.batch, dataset.batch[rows]))
    parts = dataset.table.axis, spectra.absorbance, dataset.references[rows], dataset.batch[rows]
    instruments = {dataset.table.instrument[row] for row in np.flatnonzero(rows)} if dataset.table.instrument else {""}
    by_batch = [spectra.absorbance[spectra.batch == number] for number in np.unique(spectra.batch)]
    return Provenance(
        software=f"elucut {version('elucut')}",
        sources=validation.options.sources,
        data_digest=hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()[:16],
        rows=int(rows.sum()),
        batches=dataset.batch_names(validation.scored(0)),
        test_batches=dataset.batch_names(dataset.is_test),
        instruments=tuple(sorted({name or validation.options.instrument or "" for name in instruments} - {""})) or None,
        fingerprints=take_fingerprints(dataset.table.axis, by_batch),
    )


def _assemble(validation: Validation, fold: int, provenance: Provenance) -> Model:
    learnt, dataset = validation.learnt(fold), validation.dataset
    return Model(
        format=FORMAT,
        version=VERSION,
        method=str(validation.options.method),
        provisional=len(provenance.batches) < BATCHES_TO_BE_SURE or not dataset.by_batch,
        optics=validation.options.optics,
        provenance=provenance,
        targets=validation.targets(fold),
        axis=learnt.axis,
        ceiling=learnt.ceiling.clip(LINEAR_AU),
        guard=learnt.guard,
        course=learnt.course,
    )


def _purity_reach(validation: Validation) -> float | None:
    names = validation.options.targets
    if SOLIDS not in names[1:]:
        return None
    errors = validation.checks.purity_errors(names.index(SOLIDS), 2 * POOL_LEVEL * validation.final.ranges[0][1])
    # Rows that are left out of their own batch say nothing of the next one's pool.
    return purity_reach(errors if validation.dataset.by_batch else errors[:0])
