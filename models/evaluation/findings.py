"""What a verdict rests on. Every report gathers findings, and its top line is as grave as the gravest of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from models.numerals import rounded


class Tone(StrEnum):
    GOOD = "good"
    CAUTION = "caution"
    BAD = "bad"

    @property
    def gravity(self) -> int:
        return list(Tone).index(self)


@dataclass(frozen=True)
class Finding:
    tone: Tone
    text: str  # one or more whole sentences


@dataclass(frozen=True)
class Verdict:
    tone: Tone
    headline: str
    findings: tuple[Finding, ...]  # the gravest first

    def __str__(self) -> str:
        marks = {Tone.GOOD: "-", Tone.CAUTION: "!", Tone.BAD: "X"}
        return "\n".join([self.headline, *(f"{marks[finding.tone]} {finding.text}" for finding in self.findings)])


def gravest(findings: Iterable[Finding]) -> Tone:
    return max((finding.tone for finding in findings), key=lambda tone: tone.gravity, default=Tone.GOOD)


def gravest_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(dict.fromkeys(findings), key=lambda finding: -finding.tone.gravity))


def tone_at(excess: float) -> Tone:
    """Of something that is so many times its limit."""
    return Tone.GOOD if excess <= 1 else Tone.CAUTION if excess <= 2 else Tone.BAD


def amount(value: float, unit: str) -> str:
    return f"{rounded(value)} {unit}".strip()
