"""The elution curve so far: a causal filter of level and slope that measures its own noise and holds back odd points.

A reading's interval is mostly the model's and the laboratory's error, which is the same from one scan to the next.
It says nothing about scatter, so the scatter is taken from the readings themselves.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

from models.cut.settings import CutRules

BEND_S, BEND_SCANS = 300.0, 15  # a curve may bend by its own height in the shorter of these
QUICK_S = 90.0  # scans this close together can be waited for; slower ones are samples that someone carries
TREND_S = 150.0  # the shortest stretch over which a trend is judged
DOUBT_S, DOUBT_SCANS = 30.0, 5  # among quick scans, a jump is believed once it has lasted either
SLIP = 1.45  # a point this factor off the curve is odd: about half-way from a true value to a double dilution
STEEPENING = 4.0  # a front may climb this many times as fast as it did a point ago
LEEWAY = 2.5  # times the start level: how high a front may get within one sample of the baseline
NOISE_SCANS = 30  # the memory of the noise estimate
ZIGZAG_GAIN = 3.0  # the mean of `zigzag` below for white noise of variance 1


class Point(NamedTuple):
    time_s: float
    product: float
    solids: float  # 0 if the model cannot say
    distance: float | None = None  # of its mixture from the product's front and top, if the model can say
    front: bool = False  # whether that mixture is the front's


class Filter(NamedTuple):
    """A local linear trend (Durbin and Koopman, Time Series Analysis by State Space Methods, 3.2 and 3.9).

    Solids are smoothed with the product's gains, so that both lag alike and their ratio does not.
    """

    slope: float
    solids_slope: float
    variance: float
    covariance: float
    slope_variance: float


class Noise(NamedTuple):
    variance: float = 0.0
    scans: int = 0
    last: Point = Point(0.0, 0.0, 0.0)
    slope: float = 0.0
    bend: float = 0.0


@dataclass(frozen=True)
class Curve:
    points: tuple[Point, ...]  # smoothed and thinned, back to about twice TREND_S or two samples
    filter: Filter
    noise: Noise
    abrupt: bool = True  # the last point stands alone: nothing led up to it, and nothing has borne it out
    leapt: bool = False  # the last two samples agree with each other, but nothing explains how they got there
    odd: tuple[Point, ...] = ()  # the points since the last, held back as they cannot follow from it

    @property
    def now(self) -> Point:
        return self.points[-1]

    @property
    def raw(self) -> Point:
        """The last point, unsmoothed."""
        return self.noise.last

    @property
    def margin(self) -> float:
        """How far the smoothed level may be off through noise alone."""
        return 3 * sqrt(self.filter.variance)

    def before(self, point: Point) -> Point | None:
        """The latest point that is far enough before `point` to show a trend."""
        for old in reversed(self.points):
            if point.time_s - old.time_s >= TREND_S:
                return old
        return None

    def trend(self) -> int:
        """1 if clearly rising, -1 if clearly falling, else 0."""
        recent = self.before(self.now) or self.points[0]
        change = self.now.product - recent.product
        earlier = recent.product - (self.before(recent) or recent).product
        if change * earlier > 0:
            change += earlier  # a gentle slope shows only over a longer stretch
        return 0 if abs(change) <= 1.5 * self.margin else 1 if change > 0 else -1

    def crossed_s(self, beyond: Callable[[Point], float]) -> float | None:
        """When `beyond` last turned positive, or None if that is further back than the points go."""
        for new, old in pairwise(reversed(self.points)):
            if beyond(old) < 0 <= beyond(new):
                return new.time_s - (new.time_s - old.time_s) * beyond(new) / (beyond(new) - beyond(old))
        return None

    def reaches_s(self, level: float) -> float | None:
        """When the curve will get to `level`, if it is clearly heading there.

        A peak's flanks are neither straight nor exponential, but their square roots are nearly straight.
        """
        now, old = self.now, self.before(self.now)
        if old is None or min(now.product, level) <= 0 or self.trend() * (level - now.product) <= 0:
            return None
        rate = (sqrt(now.product) - sqrt(max(old.product, 0))) / (now.time_s - old.time_s)
        return now.time_s + (sqrt(level) - sqrt(now.product)) / rate


def follow(rules: CutRules, curve: Curve | None, point: Point, interval_s: float, in_pool: bool) -> Curve:
    """Take in a valid reading. Every threshold scales with the cut's levels, which makes it free of units."""
    scale, bend_s = min(rules.start, rules.stop), min(BEND_S, BEND_SCANS * interval_s)
    if curve is None:
        return Curve((point,), _fresh(0.0, scale, bend_s), Noise(scans=1, last=point))
    now, points = curve.now, curve.points
    scale = max(scale, abs(now.product))
    if not can_follow(rules, curve, point, interval_s):
        return _weigh_odd(rules, curve, point, interval_s, in_pool, _fresh(curve.noise.variance, scale, bend_s))
    change, expected = point.product - now.product, curve.filter.slope * (point.time_s - now.time_s)
    led_up_to = change * expected > 0 and abs(change) < STEEPENING * abs(expected)
    abrupt = not led_up_to and abs(change) > 0.3 * scale + 5 * sqrt(curve.noise.variance)
    noise = _listen(curve.noise, point, scale)
    point, filtered = _update(curve, point, noise.variance, scale, bend_s)
    # The last point before a level is never thinned out, since it times the crossing.
    crosses = _lies_between(rules.start, now, point) or _lies_between(rules.stop, now, point)
    if len(points) > 1 and now.time_s - points[-2].time_s < TREND_S / 3 and not crosses:
        points = points[:-1]
    return Curve((*points[-8:], point), filtered, noise, abrupt)


def _lies_between(level: float, one: Point, other: Point) -> bool:
    return (one.product < level) != (other.product < level)


def can_follow(rules: CutRules, curve: Curve, point: Point, interval_s: float) -> bool:
    """Whether a point lies between where the curve is and where it is heading, give or take a slip and noise."""
    now, level = curve.now, min(rules.start, rules.stop)
    if max(now.product, point.product) < level / 2:
        return True
    # A front can outrun slow samples, but its mixture announces it. A model that cannot tell gets some leeway.
    leeway = LEEWAY * (rules.start + 2 * now.product)
    announced = point.product < leeway if point.distance is None else now.front or point.front
    if announced and interval_s > QUICK_S and point.product > now.product and (now.front or now.product < rules.start):
        return True
    unseen_s = (curve.odd[0] if curve.odd else point).time_s - now.time_s
    factor = SLIP ** min(max(unseen_s / max(interval_s, DOUBT_S), 1), 5) ** 2  # a few lost scans could hide anything
    # Most of the scatter of slow samples is their dilution's, which the factor allows for already.
    slack = 0.15 * level + (1 if interval_s > QUICK_S else 3) * sqrt(curve.noise.variance)
    slope = curve.filter.slope
    lowest = now.product + min(slope, 0) * (point.time_s - now.time_s)
    highest = now.product + slope * unseen_s * (STEEPENING if slope > 0 else 0.5)
    if slope < 0 and point.product < lowest < rules.stop:  # the stop is due either way
        return True
    return min(lowest / factor, lowest - slack) <= point.product <= max(max(highest, slack) * factor, highest + slack)


def _weigh_odd(rules: CutRules, curve: Curve, point: Point, interval_s: float, in_pool: bool, fresh: Filter) -> Curve:
    """Hold back a point that cannot follow, or begin again from it once enough of its like have come.

    No column falls sheer from its peak to nothing, so however long that lasts it is solvent, and ends no pool.
    """
    rises = point.product > curve.now.product
    odd = (*(old for old in curve.odd if (old.product > curve.now.product) == rises), point)
    before = odd[max(len(odd) - 2, 0)]
    if interval_s > QUICK_S:
        lower, higher = (before, point) if rises else (point, before)
        carries_on = higher.product > SLIP * max(lower.product, 0.15 * rules.stop)
        lasted = len(odd) > 1
    else:
        carries_on, lasted = False, len(odd) >= DOUBT_SCANS or point.time_s - odd[0].time_s >= DOUBT_S
    if not lasted or (in_pool and not rises and point.product < rules.stop and not carries_on):
        return replace(curve, odd=(odd[0], *odd[1:][-DOUBT_SCANS:]))
    if interval_s <= QUICK_S:
        return Curve((*curve.points[-8:], point), fresh, curve.noise._replace(last=point), abrupt=False)
    fresh = fresh._replace(slope=(point.product - before.product) / (point.time_s - before.time_s))
    noise = curve.noise._replace(last=point)
    leapt = rises and not carries_on and curve.now.product < rules.start / 2
    return Curve((*curve.points[-7:], before, point), fresh, noise, abrupt=False, leapt=leapt)


def _fresh(variance: float, scale: float, bend_s: float) -> Filter:
    return Filter(0.0, 0.0, variance, 0.0, (scale / bend_s) ** 2)


def _update(curve: Curve, seen: Point, noise_variance: float, scale: float, bend_s: float) -> tuple[Point, Filter]:
    """One Kalman step over an uneven interval. Samples minutes apart pass through almost unsmoothed."""
    old, now = curve.filter, curve.now
    step_s = seen.time_s - now.time_s
    drift = scale**2 / bend_s**3 * step_s
    variance = old.variance + step_s * (2 * old.covariance + step_s * (old.slope_variance + drift / 3))
    covariance = old.covariance + step_s * (old.slope_variance + drift / 2)
    total = variance + noise_variance + (0.002 * scale) ** 2
    kept, slope_gain = 1 - variance / total, covariance / total
    surprise = seen.product - now.product - old.slope * step_s
    solids_surprise = seen.solids - now.solids - old.solids_slope * step_s
    distance = seen.distance
    if distance is not None and now.distance is not None:
        distance -= kept * (distance - now.distance)
    smoothed = Point(
        seen.time_s, seen.product - kept * surprise, seen.solids - kept * solids_surprise, distance, seen.front
    )
    return smoothed, Filter(
        old.slope + slope_gain * surprise,
        old.solids_slope + slope_gain * solids_surprise,
        kept * variance,
        kept * covariance,
        old.slope_variance + drift - slope_gain * covariance,
    )


def _listen(noise: Noise, point: Point, scale: float) -> Noise:
    """Noise bends the readings one way and straight back, whereas a peak keeps bending the same way."""
    step_s = point.time_s - noise.last.time_s
    slope = (point.product - noise.last.product) / step_s
    bend = (slope - noise.slope) * step_s if noise.scans > 1 else 0.0
    zigzag = min(bend**2, noise.bend**2) if bend * noise.bend < 0 else 0.0
    # The cap keeps a lone spike, or the apex of a coarsely sampled peak, from passing for noise.
    heard = min(zigzag / ZIGZAG_GAIN, 16 * noise.variance + (0.1 * scale) ** 2)
    variance = noise.variance + (heard - noise.variance) / min(max(noise.scans - 2, 1), NOISE_SCANS)
    return Noise(variance, noise.scans + 1, point, slope, bend)
