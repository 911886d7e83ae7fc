"""What an inspection of a source reports."""

from dataclasses import dataclass, field

from models.spectrum import Floats


@dataclass(frozen=True)
class Finding:
    ok: bool
    what: str
    remedy: str = ""
    axis: Floats | None = field(default=None, compare=False, repr=False)
    instrument: str | None = None  # the serial number
    emulated: bool = False

    @classmethod
    def problem(cls, message: str) -> "Finding":
        """Our messages put the remedy after a semicolon."""
        what, _, remedy = message.partition("; ")
        return cls(False, what, remedy)


def source_axis(findings: list[Finding]) -> Floats | None:
    """The axis that an inspection saw, if it got that far."""
    return next((finding.axis for finding in findings if finding.axis is not None), None)
