"""The core in simulated time, with made-up readings."""

from dataclasses import replace
from itertools import count

import numpy as np

from config.settings import Settings
from drivers.sources.source import Scan
from models.signals import Signal
from models.spectrum import Spectrum
from monitor.core.messages import (
    Clocks,
    Command,
    Entry,
    Job,
    ModelFacts,
    Order,
    PlantTold,
    Reply,
    ScanRead,
    Started,
    Stopping,
    Surroundings,
)
from monitor.core.state import Memory, State
from monitor.core.step import step
from monitor.journal.checkpoint import StoredMemory
from monitor.journal.entries import EventEntry, decode
from tests.models.cut.scenes import reading

MODEL = ModelFacts("0123456789abcdef", ("salviol_b",))
SPECTRUM = Spectrum(np.arange(260.0, 270), np.zeros(10))
FLOW_CELL = {"driver": "ocean-obp", "port": "unused"}
AT_LINE = {"driver": "folder", "path": "unused"}
EPOCH_S = 2e9


def settings(**changes):
    usual = {"column": "c1", "model": "model.json", "cut": {"start": 1.0, "stop": 1.0}, "source": FLOW_CELL}
    return Settings.model_validate(usual | changes)


class Core:
    def __init__(self, interval_s=5.0, **changes):
        self.effects, self.signals, self._ids = [], {}, count()
        self.state = State(settings=settings(**changes), software="test", around=Surroundings(interval_s))
        self.give(Started(Clocks(0, EPOCH_S), MODEL))

    def give(self, given):
        self.state, effects = step(self.state, given)
        self.effects += effects
        return effects

    def wait(self, seconds):
        """Look once a second, as the loop does at least."""
        for now_s in np.linspace(self.state.now_s, self.state.now_s + seconds, int(seconds) + 2)[1:].tolist():
            self.give(Clocks(now_s, EPOCH_S + now_s))

    def scan(self, value, **facts):
        self.give(ScanRead(Scan(self.state.now_s, SPECTRUM, **facts), reading(value)))

    def flow(self, *levels, minutes=1.0, **facts):
        """Scans that go through these levels in a straight line."""
        interval_s = self.state.around.interval_s
        places = np.linspace(0, len(levels) - 1, round(60 * minutes / interval_s))
        for value in np.interp(places, range(len(levels)), levels).tolist():
            self.wait(interval_s)
            self.scan(value, **facts)

    def surround(self, **changes):
        self.give(Surroundings(**vars(self.state.around) | changes))

    def signal(self, **values):
        """A live PLC changes some of its signals."""
        self.signals |= {Signal(name): value for name, value in values.items()}
        self.give(PlantTold(dict(self.signals)))
        return self

    def ask(self, action, who="ann", verified=False, **details):
        """The reply, or the job that is left to the shell."""
        command = Command(id=next(self._ids), time=EPOCH_S, who=who, action=action, **details)
        (answer,) = [effect for effect in self.give(Order(command, "ctl", verified)) if isinstance(effect, Reply | Job)]
        return answer

    def do(self, action, **details):
        reply = self.ask(action, **details)
        assert reply.ok, reply.reason
        return reply

    def refusal(self, action, **details):
        reply = self.ask(action, **details)
        assert not reply.ok
        return reply.reason.code

    def collect(self, batch="B1"):
        self.do("start", batch=batch)
        self.flow(0, 0, 4, 4, minutes=30)
        assert self.state.cut.collect
        return self

    def restart(self, down_s=1.0, cleanly=False, model=MODEL, changes=None, **started):
        """From no more than the journal holds."""
        if cleanly:
            self.give(Stopping())
        old = self.state
        memory = decode(Memory, StoredMemory.model_validate(old).model_dump_json(by_alias=True))
        kept = {
            name: getattr(old, name)
            for name in ("software", "around", "batch", "batch_names", "in_use", "grab_samples")
        }
        self.state = replace(State(**vars(memory), **kept, settings=old.settings), sample_names=old.sample_names)
        if changes is not None:
            self.state = self.state.but(settings=settings(**changes))
        self.give(Started(Clocks(old.now_s + down_s, old.wall_s + down_s), model, **started))

    @property
    def told(self):
        decision = self.state.decision
        return decision.state, decision.collect, decision.valid

    @property
    def alarms(self):
        return {name for name, alarm in self.state.alarms.items() if alarm.active}

    def events(self, kind=None, batch=None):
        entries = (effect for effect in self.effects if isinstance(effect, Entry) and batch in (None, effect.batch))
        return [one.body for one in entries if isinstance(one.body, EventEntry) and kind in (None, one.body.kind)]
