"""The `[cut]` settings."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from math import isfinite

from models.errors import InputError
from models.reading import SOLIDS

USUAL_PURITY = {"salviol_b": {"purity_low": 0.8, "purity_high": 0.9}}  # Liu, Wang and Luo (2019)


@dataclass(frozen=True)
class CutRules:
    """Levels are in the unit of the model's first target, and purities are fractions. docs/cut.md explains each."""

    start: float
    stop: float
    delay_s: float = 0.0  # from the cell to the valve; negative when the liquid passes the valve first
    delay_l: float = 0.0  # the same as a volume, which follows a live flow; the two add up
    flow_l_min: float | None = None  # the usual one
    warning_min: float = 10.0

    earliest_start_min: float = 0.0
    latest_start_min: float | None = None
    longest_collection_min: float | None = None
    bump_min: float = 10.0
    no_peak_min: float = 180.0
    overdue_min: float = 120.0

    grace_s: float | None = None  # None follows the time between scans
    resume_min: float = 15.0
    missed_peak_min: float = 45.0
    saturation_min: float = 45.0
    longest_force_min: float = 30.0

    start_purity: float | None = None
    stop_purity: float | None = None
    purity_low: float | None = None  # `for_targets` fills in the product's usual limits
    purity_high: float | None = None

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if value is not None and (remedy := _remedy(name, value)):
                raise InputError(f"the cut's {name} is {value:g}: {remedy}")
        if self.delay_l and not self.flow_l_min:
            raise InputError("the cut's delay_l needs flow_l_min, the usual flow: add that too")
        for low, high in ("purity_low", "purity_high"), ("earliest_start_min", "latest_start_min"):
            if None not in (getattr(self, low), getattr(self, high)) and getattr(self, low) >= getattr(self, high):
                raise InputError(
                    f"the cut's {low} is {getattr(self, low):g}: it must be under {high}, {getattr(self, high):g}"
                )

    def delay_at_s(self, rate: float = 1.0) -> float:
        """From the cell to the valve, in flow time, at this many times the usual flow."""
        return self.delay_s * rate + (60 * self.delay_l / self.flow_l_min if self.flow_l_min else 0)

    @property
    def purity_limits(self) -> tuple[float, float]:
        return self.purity_low or 0.0, 1.0 if self.purity_high is None else self.purity_high

    def for_targets(self, targets: Sequence[str]) -> "CutRules":
        """The rules for a model of these targets. Refuses one that cannot tell the purity that they cut on."""
        for name in "start_purity", "stop_purity":
            if getattr(self, name) is not None and SOLIDS not in targets:
                raise InputError(
                    f"the cut's {name} needs a model that predicts {SOLIDS}: "
                    f"train with --target {SOLIDS} after the product, or remove the setting"
                )
        usual = USUAL_PURITY.get(targets[0], {})
        return replace(self, **{name: limit for name, limit in usual.items() if getattr(self, name) is None})


def _remedy(name: str, value: float) -> str | None:
    if not isfinite(value):
        return "give a finite number"
    if name in ("delay_s", "delay_l"):
        return None
    if "purity" in name:
        return None if 0 <= value <= 1 else "give a fraction from 0 to 1, such as 0.8 for 80 %"
    if name in ("warning_min", "earliest_start_min", "bump_min", "resume_min"):
        return None if value >= 0 else "it cannot be negative"
    return None if value > 0 else "it must be above 0"
