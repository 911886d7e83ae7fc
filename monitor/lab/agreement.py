"""A model's agreement with the laboratory, from the journal's results."""

import sqlite3
import time

from models.errors import InputError
from models.evaluation.drift import Assessment, agreement_verdict, assess
from models.evaluation.findings import Tone
from models.evaluation.pairs import Pair
from models.inference.model import Model
from monitor.journal import queries, store
from monitor.journal.entries import Agreement, encode


def named_model(db: sqlite3.Connection, name: str) -> Model:
    """By its digest, or as "current" or "previous"."""
    if name not in ("current", "previous"):
        return queries.model(db, name)
    current, previous = _last_two_models(db)
    digest = current if name == "current" else previous
    if not digest:
        raise InputError(
            f"the service has no {name} model. It has had {', '.join(queries.model_digests(db)) or 'none'}"
        )
    return queries.model(db, digest)


def _last_two_models(db: sqlite3.Connection) -> tuple[str | None, str | None]:
    """No service runs on an archive, so there they are those of its last batches."""
    if saved := queries.checkpoint(db):
        return saved.memory.model, saved.memory.previous_model
    used = (listed.batch.model for listed in reversed(queries.batches(db)) if listed.batch.model)
    current, previous, *_ = *dict.fromkeys(used), None, None
    return current, previous


def assess_model(db: sqlite3.Connection, model: Model) -> list[Assessment]:
    """For each target, over the batches that the model ran."""
    names = [listed.batch.name for listed in queries.batches(db) if listed.batch.model == model.digest]
    pairs: dict[str, dict[str, list[Pair]]] = {target.name: {} for target in model.targets}
    for name in names:
        for result in queries.current_results(db, name):
            if pair := result.pair:
                pairs[result.target].setdefault(name, []).append(pair)
    return [assess(target, pairs[target.name]) for target in model.targets]


def agreement_of(model: Model, assessments: list[Assessment]) -> Agreement:
    biased = [assessment for assessment in assessments if assessment.biased]
    text = "; ".join(assessment.text for assessment in biased or assessments)
    verdict = agreement_verdict(assessments)
    if not biased and (grave := [finding.text for finding in verdict.findings if finding.tone is not Tone.GOOD]):
        text = f"{text}. {' '.join(grave[:2]).removesuffix('.')}"
    return Agreement(model.digest, bool(biased), text, biased[0].bias if biased else None)


def record_agreement(db: sqlite3.Connection, model: Model) -> Agreement:
    """Journal the agreement if it is news. The service raises and clears its `retrain` alarm from that."""
    agreement = agreement_of(model, assess_model(db, model))
    if agreement != queries.agreement(db, model.digest):
        store.append(db, [store.Record(time.time(), None, store.Kind.AGREEMENT, encode(agreement))])
    return agreement
