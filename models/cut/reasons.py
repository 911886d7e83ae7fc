"""Why the rules did something: a stable code with parameters, and the one catalogue of its words."""

from dataclasses import dataclass, field
from enum import Enum, unique


@dataclass(frozen=True)
class Reason:
    code: str
    parameters: "dict[str, float | str | Reason]" = field(default_factory=dict)

    @property
    def why(self) -> "Why":
        return Why[self.code.upper()]

    def __str__(self) -> str:
        text: str = self.why.value.format_map(self.parameters)
        late_s = self.parameters.get("late_s")
        if not isinstance(late_s, float) or late_s < 1:
            return text
        return f"{text}, {late_s:.0f} s late" if late_s < 120 else f"{text}, {late_s / 60:.1f} min late"


@unique
class Why(Enum):
    """A member's name, in lower case, is its code. Calling it with its parameters gives a Reason."""

    def __call__(self, **parameters: float | str | Reason) -> Reason:
        return Reason(self.name.lower(), parameters)

    QUOTED = "{text}"  # from the instrument, the model or the service
    NO_BATCH = "no batch is running"
    ARMED = "batch {batch} is armed; waiting for the peak"
    ENDED = "batch {batch} has ended"

    ROSE_PAST = "rose past the start level {level:g}"
    ROSE_PAST_PURE = "rose past the start level {level:g} at a purity of {purity:.0%} or more"
    ALREADY_ABOVE = "already above the start level {level:g}"
    WILL_RISE = "forecast to rise past the start level {level:g}"
    EARLIEST_START = "the earliest start"
    START_SOON = "start in about {minutes:.0f} min"
    FALSE_START = "the readings did not bear out the start; waiting for the peak"

    FELL_UNDER = "fell under the stop level {level:g}"
    LOW_PEAK_FELL = "fell under {level:.3g} after a low peak"
    WILL_FALL = "forecast to fall under {level:.3g}"
    VALLEY = "the curve climbs again from {level:.3g}, and nothing says that this is the product"
    IMPURE_TAIL = "the tail would pull the pool under a purity of {purity:.0%}"
    LONGEST_COLLECTION = "reached the longest collection, {minutes:g} min"
    STOP_SOON = "stop in about {minutes:.0f} min"
    DIP = "that was a dip, and the peak goes on"
    SECOND_DIP = "the peak seems to go on, but a cut has been overturned once already"
    COMPLETE = "the pool is complete: {cause}"
    OVER_UNCOLLECTED = "{cause} while nothing was being collected"
    LATEST_START = "no peak by the latest start, {minutes:g} min"

    OTHER_MIXTURE = "the readings are above the start level, but their mixture is not the product's: feed or wash?"
    FIRST_READING_HIGH = "the first reading was already above the start level, and the model cannot tell what it is"
    LEAP = "the samples leapt above the start level with no front before them: are they from this batch?"
    SECOND_PEAK = "a peak has passed with no pool, so this may be the wash"
    RISE_OVER = "that rise has passed; waiting for the peak"
    RECOGNISED = "the mixture is now the product's"

    NO_SCANS = "no scans"
    STALE = "the results are too old"
    BLIND = "no valid reading for {minutes:.1f} min ({cause})"
    START_UNWATCHED = "{cause}; the start may be missed"
    SATURATED = "the peak has saturated the detector; collecting goes on for up to {minutes:g} min"
    SATURATED_FOR = "the peak has saturated the detector for {minutes:.0f} min"
    READINGS_BACK = "valid readings are back; waiting for the peak"
    CURVE_CONTINUES = "valid readings continue the curve"
    CURVE_BROKEN = "the readings that came back do not continue the curve: this may be the wash"
    PEAK_MISSED = "blind for long enough to have missed the peak: the next rise may be the wash"
    SUSPENDED_LONG = "suspended for over {minutes:g} min: a high reading may by now be the wash"

    ODD_SAMPLE = "sample {sample} reads {value:.3g}, which cannot follow {last:.3g}"
    ODD_SCAN = "a scan reads {value:.3g}, which cannot follow {last:.3g}"
    SUPERSEDED = "a new scan of sample {sample} replaces the old one"
    NOTHING_TO_SUPERSEDE = "{sample} is a repeat of no recent sample, and decides nothing"
    BEFORE_BATCH = "{sample} dates from before the batch, and decides nothing"

    PAUSED = "paused: the pump has stopped"
    UNPAUSED = "the pump is running again"
    FLOW_WHILE_PAUSED = "the readings moved while the batch was paused, so the pump seems to have run"
    REARMED = "armed again by an operator"
    RESUMED = "resumed by an operator"
    FORCED = "forced to {way} for {minutes:.3g} min: {text}"
    FORCED_LONGEST = "forced to {way} for {minutes:.3g} min (the longest allowed): {text}"
    AUTOMATIC = "back to automatic: {cause}"
    ASKED = "an operator asked for it"
    FORCE_EXPIRED = "the force has expired"
    FORCE_FINISHED = "nothing is collected after the finish"

    TO_WASTE = "the readings are at {value:.3g}, and the valve points to waste"
    PEAK_FELL_SHORT = "a peak fell short of the start level {level:g}, or passed uncollected"
    NO_POOL = "nothing has been collected {minutes:.0f} min after arming"
    STILL_COLLECTING = "still collecting {minutes:.0f} min after the start"
    PURITY_HEADING = "the pool is heading for a purity of {purity:.1%}, outside {low:.0%} to {high:.0%}"
    PURITY_OUTSIDE = "the pool's purity is {purity:.1%}, outside {low:.0%} to {high:.0%}"
