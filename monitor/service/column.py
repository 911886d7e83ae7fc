"""One column's batches: their start and end, their scans, and the decision that follows from them."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from itertools import count
from math import inf
from typing import Any

import numpy as np

from config.settings import Settings
from drivers.source import Scan
from models.cut import (
    RULES_VERSION,
    Arm,
    CutRules,
    CutState,
    Decision,
    End,
    Input,
    Observe,
    Phase,
    Refused,
    Reject,
    Tick,
    collected_min,
    decision,
    idle,
    next_due_s,
    pool_so_far,
    step,
)
from models.cut.samples import named_sample
from models.errors import listed
from models.model import Model
from models.names import id_key
from models.reading import Reading
from models.spectrum import Spectrum
from monitor.journal.checkpoint import Checkpoint
from monitor.journal.entries import Batch, Scanned, Summary, encode, encode_input, pack_absorbance, unpack_absorbance
from monitor.journal.store import Kind
from monitor.judging import DECISION, Ruling, judge, rule
from monitor.service.recorder import Recorder

TAIL_S = 2 * 3600  # a finished batch that nobody ends would otherwise fill the disk with scans of the wash

LOST_TRACK = Decision(
    False, False, "suspended", "a batch may be running that the journal could not record: start one, or resume if not"
)
NOT_COMMANDING = {
    "record": Decision(False, False, "record", "only recording: no decision is made"),
    "shadow": Decision(False, False, "shadow", "shadow mode: the advice is in the events"),
}

_rules_for = lru_cache(maxsize=4)(CutRules.for_targets)  # asked for at every turn between batches


class Column:
    def __init__(
        self,
        settings: Settings,
        memory: Checkpoint,
        recorder: Recorder,
        batch: Batch | None,
        names: set[str],
        samples: Iterable[str],
    ) -> None:
        self.settings, self.memory, self.batch = settings, memory, batch
        self.model: Model | None = None
        self._configured: Model | None = None
        self.scan: Scan | None = None
        self.reading: Reading | None = None
        self.decided_min: float | None = None  # when the decision last changed
        self._recorder, self._names = recorder, names
        self._samples = {id_key(name): name for name in samples}  # of the batch, each as it was first spelt
        self._previous: Spectrum | None = None
        self._software = version("elucut")

    @property
    def mode(self) -> str:
        return "record" if self.batch and not self.batch.rules else self.settings.mode

    @property
    def decision(self) -> Decision:
        return NOT_COMMANDING.get(self.mode) or (LOST_TRACK if self.memory.lost_track else decision(self.memory.cut))

    @property
    def rules(self) -> CutRules | None:
        """The batch's own, or between batches those that the next would get."""
        return self.batch.rules if self.batch else self._next_rules

    @property
    def _next_rules(self) -> CutRules | None:
        if self.settings.mode == "record" or not (self.settings.cut and self.model):
            return None
        return _rules_for(self.settings.cut, tuple(target.name for target in self.model.targets))

    @property
    def batch_name(self) -> str | None:
        return self.batch.plant_name if self.batch else None

    @property
    def time_min(self) -> float | None:
        return self.batch.minutes(self.memory.now_s) if self.batch else None

    def tell(self, kind: str, text: str, **details: object) -> None:
        self._recorder.add_event(self.batch, self.memory.now_s, kind, text, details)

    def tell_command(self, arrived_in: Batch | None, text: str, details: dict[str, Any]) -> None:
        """A batch's record should say who ended it, though it is over by the time that is told."""
        self._recorder.add_event(self.batch or arrived_in, self.memory.now_s, "command", text, details)

    def adopt_models(self, remembered: Model | None, configured: Model | None) -> None:
        self.model, self._configured = remembered, configured
        if not self.batch:
            self._follow_settings()
        elif self._settings_name_another_model or self.batch.rules not in (None, self._next_rules):
            self.tell("notice", f"batch {self.batch_name} keeps its model and [cut]: the new ones apply from the next")

    @property
    def _settings_name_another_model(self) -> bool:
        return (self._configured and self._configured.digest) != self.memory.configured_model

    def _follow_settings(self) -> None:
        """A model that the settings newly name takes over, but never in mid-batch."""
        if self._settings_name_another_model:
            self.memory.configured_model = self._configured.digest if self._configured else None
            self.use_model(self._configured)

    def use_model(self, model: Model | None) -> None:
        self.model = model
        if model is None:
            self.memory.model = None
        elif model.digest != self.memory.model:
            self._recorder.add_model(model)
            self.memory.previous_model, self.memory.model = self.memory.model, model.digest
            self.tell("model", f"model {model.digest} is in use", model=model.digest)

    def start(self, name: str | None, interval_s: float) -> None:
        rehearsal = self.settings.source.rehearsal
        if self.batch and self.memory.cut.phase not in (Phase.CLOSING, Phase.FINISHED):
            raise Refused(f"batch {self.batch_name} is still open: end it first")
        if name in self._names and not rehearsal:
            raise Refused(f"the journal already has a batch {name}: choose another name")
        if self.batch:
            self.end()
        name = name or self._unused(time.strftime("%Y%m%d-%H%M"))
        self.batch = Batch(
            name=self._unused(name),
            plant_name=name,
            column=self.settings.column,
            mode=self.settings.mode,
            rehearsal=rehearsal,
            started=time.time(),
            origin_s=0.0 if rehearsal else self.memory.now_s,
            model=self.model.digest if self.model else None,
            rules=self._next_rules,
            settings=self.settings.model_dump(mode="json"),
            software=self._software,
            alarms={name: alarm.detail for name, alarm in self.memory.alarms.items() if alarm.active},
            rules_version=RULES_VERSION,
        )
        self._names.add(self.batch.name)
        self._previous, self._samples = None, {}
        memory = self.memory
        memory.batch, memory.cut, memory.summary, memory.samples = self.batch.name, CutState(), Summary(), 0
        memory.scanned_s, memory.lost_track = memory.now_s, False
        self._recorder.add(Kind.BATCH, encode(self.batch))
        if self.batch.rules:
            self.apply(Arm(memory.now_s, name, interval_s))
        else:
            self.tell("recording", f"recording batch {name}")

    def _unused(self, name: str) -> str:
        candidates = (name if number == 1 else f"{name}.{number}" for number in count(1))
        return next(candidate for candidate in candidates if candidate not in self._names)

    def end(self) -> None:
        if not self.batch:
            raise Refused("no batch is running")
        if self.batch.rules:
            self.apply(End(self.memory.now_s))
        else:
            self.tell("recorded", f"batch {self.batch.name} has ended")
        self._recorder.add(Kind.SUMMARY, encode(replace(self.memory.summary, ended=time.time())))
        self.batch = self.memory.batch = None
        self.memory.cut = self.memory.cut.but(force=None)
        self._follow_settings()

    def advance(self, now_s: float, after_each: Callable[[], None] = lambda: None) -> None:
        """Stop at every deadline on the way, so that each decision is recorded, with its own time."""
        memory = self.memory
        while self.batch and self.batch.rules and (due_s := next_due_s(self.batch.rules, memory.cut)) <= now_s:
            memory.now_s = max(due_s, memory.now_s)
            self.apply(Tick(memory.now_s))
            after_each()
        memory.now_s = max(now_s, memory.now_s)
        finished_s = memory.cut.finished_s
        if finished_s is not None and memory.now_s - finished_s > TAIL_S and not memory.rehearsal:
            self.end()

    def observe(self, scan: Scan, interval_s: float) -> bool:
        """Whether the scan is now the current one, as it is not if it is someone else's or has been overtaken."""
        memory = self.memory
        if (own := self._if_ours(scan)) is None:
            return False
        scan = own
        memory.now_s = memory.scanned_s = max(scan.time_s, memory.now_s)
        # The model reads what the journal keeps, to the last bit, so that every decision can be computed again.
        data = pack_absorbance(scan.spectrum.absorbance)
        spectrum = replace(scan.spectrum, absorbance=unpack_absorbance(data))
        reading = judge(self.model, spectrum, self._previous) if self.model else None
        measured = spectrum.absorbance[np.isfinite(spectrum.absorbance)]
        entry = Scanned(
            time_s=memory.now_s,
            age_s=scan.age_s + memory.now_s - scan.time_s,
            axis=self._recorder.add_axis(spectrum.axis),
            reading=reading,
            signal=float(measured.mean()) if measured.size else None,
            sample=scan.sample,
            fault=spectrum.fault,
            reason=spectrum.reason,
            follows=self._previous is not None,
            repeat=scan.repeat,
            backlog=scan.backlog,
        )
        self._recorder.add(Kind.SCAN, encode(entry), data)
        self._previous, is_current = spectrum, not self._is_overtaken(scan)
        if is_current:
            self.scan, self.reading = scan, reading
        if self.batch:
            invalid = (reading.fault if reading else spectrum.fault) is not None
            summary = memory.summary
            memory.summary = replace(summary, scans=summary.scans + 1, invalid_scans=summary.invalid_scans + invalid)
        if reading and (rules := self.rules):
            if self.batch:
                self.apply(entry.observed(reading))
            else:  # nothing is decided, but product that passes must be noticed
                cut = memory.cut if memory.cut.spacings_s else idle(interval_s)
                memory.cut, _ = step(rules, cut, entry.observed(reading))
        return is_current

    def _if_ours(self, scan: Scan) -> Scan | None:
        """The scan, with its sample's name as it was first spelt, unless it is of another column or batch."""
        ours = [name for batch, name in scan.batches.items() if id_key(batch) == id_key(self.batch_name or batch)]
        if scan.column and id_key(scan.column) != id_key(self.settings.column):
            self.tell("notice", f"sample {scan.sample} is of column {scan.column}, and decides nothing")
        elif scan.batches and not ours:
            self.tell("notice", f"sample {scan.sample} is of batch {next(iter(scan.batches))}, and decides nothing")
        elif self.batch and (name := next(iter(ours), scan.sample)):
            return replace(scan, sample=self._samples.setdefault(id_key(name), name))
        else:
            return scan
        return None

    def _is_overtaken(self, scan: Scan) -> bool:
        """By the time that it was drawn or, for a new scan of a sample, by that sample's place among the others."""
        cut = self.memory.cut
        if (number := named_sample(cut, scan.sample, scan.repeat)) is not None:
            return number < len(cut.samples) - 1
        drawn_s = self.scan.time_s - self.scan.age_s if self.scan and not self.memory.rehearsal else -inf
        drawn_s -= 0.05  # two scans that bear the same time differ by a little on the steady clock
        return scan.time_s - scan.age_s < drawn_s or (
            scan.repeat and bool(self.scan and self.scan.sample != scan.sample)
        )

    def reject(self, name: str | None) -> tuple[str, ...]:
        """The scans of that name or, without one, all those of the newest sample. Gives their names."""
        recent = self.memory.cut.samples
        if name is None:
            names = recent[-1].names if recent else tuple(self._samples.values())[-1:]
        else:
            names = tuple(filter(None, [self._samples.get(id_key(name))]))
        if not names:
            latest = listed(reversed(self._samples.values()), 5)
            raise Refused(f"name a sample of this batch: the latest are {latest}" if latest else "no sample has a name")
        if self.rules:
            self.apply(Reject(self.memory.now_s, names))
        else:
            self._recorder.add(Kind.INPUT, encode_input(Reject(self.memory.now_s, names)))
        if self.scan and self.scan.sample in names:
            self.scan = self.reading = None
        return names

    def apply(self, given: Input) -> None:
        """Put an input to the rules, which may refuse it."""
        batch, memory = self.batch, self.memory
        if not (batch and batch.rules):
            raise Refused("this batch is only being recorded" if batch else "no batch is running")
        memory.cut, rulings = rule(batch.rules, memory.cut, given)
        if not isinstance(given, Observe):  # that one is in the scan's record
            self._recorder.add(Kind.INPUT, encode_input(given))
        for ruling in rulings:
            self._note(batch, ruling)
        spans, pool = collected_min(memory.cut, batch.origin_s), pool_so_far(batch.rules, memory.cut)
        memory.summary = replace(memory.summary, collected_min=spans, pool=pool)

    def _note(self, batch: Batch, ruling: Ruling) -> None:
        details, time_min = ruling.details, batch.minutes(ruling.time_s)
        if ruling.kind == DECISION:
            details = details | {"model": self.memory.model, "advice": self.mode != "control"}
            self.decided_min = time_min
        self._recorder.add_event(batch, ruling.time_s, ruling.kind, ruling.text, details)
