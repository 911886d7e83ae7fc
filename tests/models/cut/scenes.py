"""Elution curves with known crossings, and a column that plays them to the rules."""

from dataclasses import replace

import numpy as np

from models.cut import Arm, CutRules, CutState, Observe, Tick, collected_min, concerns, decision, step
from models.evaluation.replay import replay_batch
from models.reading import SOLIDS, Estimate, Mixture, Reading, Stage
from models.reasons import Why
from models.spectrum import Fault

RULES = CutRules(start=1.0, stop=1.0).for_targets(["salviol_b"])


ARMED, COLLECTING = ("armed", False, True), ("collecting", True, True)
SUSPENDED, CLOSING, FINISHED = ("suspended", False, False), ("closing", False, True), ("finished", False, True)


def peak(centre, height, front=9.0, tail=None):
    return lambda t: height * np.exp(-0.5 * ((t - centre) / np.where(t < centre, front, tail or front)) ** 2)


def added(*curves):
    return lambda t: sum(curve(t) for curve in curves)


MAIN = peak(90, 5, front=9, tail=22)
WASH = peak(185, 8, front=3)
BATCH = added(MAIN, WASH)


class Known:
    """A curve as a model sees it that knows the mixtures: the product's own part, and that of wash or feed."""

    def __init__(self, own=MAIN, foreign=WASH):
        self.own, self.foreign = own, foreign

    def __call__(self, t):
        return self.own(t) + self.foreign(t)

    def mixture(self, t):
        own, rising = float(self.own(t)), self.own(t + 0.01) > self.own(t)
        behind = 0.03 if rising else 0.8  # there is always some impurity, and more on the tail
        distance = (3 * float(self.foreign(t)) + behind) / max(float(self(t)), 1e-9) + 0.1
        stage = Stage.NONE if distance > 1 else Stage.FRONT if rising and own < 3 else Stage.TOP
        return Mixture(stage, min(distance, 10))


def seen(curve, t, value=None, solids=None, fault=None):
    found = reading(curve(t) if value is None else value, solids, fault)
    return replace(found, mixture=curve.mixture(t)) if isinstance(curve, Known) and not fault else found


def crossings(curve, start=1.0, stop=None):
    times = np.arange(0, 170, 0.005)
    return times[curve(times) >= start][0], times[curve(times) >= (stop or start)][-1]


START, STOP = crossings(MAIN)


def reading(product, solids=None, fault=None, error=0.1):
    values = {"salviol_b": product} | ({} if solids is None else {SOLIDS: solids})
    return Reading(
        {name: Estimate(float(v), v - error, v + error) for name, v in values.items()},
        fault,
        fault and Why.QUOTED(text=str(fault)),
    )


def replayed(curve, interval_s=20, rules=RULES, noise=0.0, seed=0, first_min=0.0, solids=None):
    times = np.arange(first_min, 200, interval_s / 60)
    values = curve(times) + np.random.default_rng(seed).normal(0, noise, len(times))
    readings = [seen(curve, time, value, solids and solids(time)) for time, value in zip(times, values, strict=True)]
    return replay_batch(rules, "B1", times, readings)


class Column:
    """One armed batch, moved on in minutes."""

    def __init__(self, curve=BATCH, rules=RULES, interval_s=20, solids=None):
        self.curve, self.rules, self.interval_s, self.solids = curve, rules, interval_s, solids
        self.state, self.events, self.now_s = CutState(), [], 0.0
        self.give(Arm, "B1", interval_s)

    def give(self, kind, *details):
        self.state, events = step(self.rules, self.state, kind(self.now_s, *details))
        self.events += events
        return self

    def scan(self, until_min, fault=None, age_s=0):
        while self.now_s + self.interval_s <= 60 * until_min:
            self.now_s += self.interval_s
            drawn_min = (self.now_s - age_s) / 60
            solids = self.solids and self.solids(drawn_min)
            self.give(Observe, seen(self.curve, drawn_min, None, solids, fault), age_s)
        return self

    def sample(self, at_min, name=None, *, of_min=None, times=1.0, age_min=0.0, **marks):
        """One scan, of the liquid drawn at `of_min`, that reads `times` what it should."""
        of_min, self.now_s = at_min - age_min if of_min is None else of_min, 60.0 * at_min
        found = seen(self.curve, of_min, times * self.curve(of_min))
        self.state, events = step(self.rules, self.state, Observe(self.now_s, found, 60 * age_min, name, **marks))
        self.events += events
        return self

    def samples(self, until_min):
        """One every five minutes, named after its minute."""
        for minute in range(5 * int(self.now_s // 300) + 5, until_min + 1, 5):
            self.sample(minute, f"S{minute}")
        return self

    def bubbles(self, until_min):
        return self.scan(until_min, Fault.UNRECOGNISED)

    def wait(self, until_min):
        self.now_s = 60.0 * until_min
        return self.give(Tick)

    def minutes(self, kind):
        return [event.time_s / 60 for event in self.events if event.kind == kind]

    @property
    def worries(self):
        return {name: str(reason) for name, reason in concerns(self.rules, self.state, self.now_s).items()}

    @property
    def collected_min(self):
        return collected_min(self.state)

    @property
    def says(self):
        found = decision(self.state)
        return found.state, found.collect, found.valid
