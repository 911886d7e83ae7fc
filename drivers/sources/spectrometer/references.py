"""The measurements that scans are compared with, and their place on disk."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Generic, TypeVar

import numpy as np
from pydantic import PlainSerializer, PlainValidator, TypeAdapter

from drivers.durable import save
from models.reasons import Reason, Why
from models.spectrum import Floats

Stored = TypeVar("Stored")
Pixels = Annotated[Floats, PlainValidator(lambda values: np.array(values, float)), PlainSerializer(np.ndarray.tolist)]


@dataclass(frozen=True)
class Setup:
    """What a dark or a blank belongs to."""

    instrument: str  # its fingerprint
    integration_ms: float | None
    average: int


@dataclass(frozen=True, eq=False)
class Reference:
    setup: Setup
    taken_at: float  # Unix time

    @property
    def age_s(self) -> float:
        return max(0.0, time.time() - self.taken_at)


@dataclass(frozen=True, eq=False)
class Dark(Reference):
    """Measured at several integration times, so that it holds for whichever the blank then needs."""

    integration_us: tuple[int, ...]
    counts: Pixels  # a row for each time

    def at(self, integration_us: int) -> Floats:
        """Dark counts are an offset and a current, hence linear in time."""
        weights = [np.interp(integration_us, self.integration_us, row) for row in np.eye(len(self.integration_us))]
        counts: Floats = weights @ self.counts
        return counts


@dataclass(frozen=True, eq=False)
class Blank(Reference):
    integration_us: int
    light: Pixels  # linear counts above the dark, and NaN where there are too few or too many to use
    lamp_output: float  # ultraviolet counts in a microsecond
    lamp_baseline: float  # the same, at this lamp's brightest blank


@dataclass(frozen=True, eq=False)
class Standard(Reference):
    absorbance: Pixels
    axis_nm: Pixels | None = None  # 0.1.0 did not store it


class Kept(Generic[Stored]):
    """One record in one file. Trouble with the disk costs only the record's surviving a restart."""

    def __init__(self, path: Path, kind: type[Stored]) -> None:
        self.value: Stored | None = None
        self.trouble: Reason | None = None
        self._path = path
        self._json = TypeAdapter(kind)
        try:
            self.value = self._json.validate_json(path.read_bytes())
        except FileNotFoundError:
            pass
        except (OSError, ValueError, TypeError):
            self.trouble = Why.REFERENCE_UNREADABLE(file=str(path), reference=path.stem)

    def keep(self, value: Stored, answer: Reason) -> Reason:
        """Gives the answer for the operator, with a warning if the record could not be written."""
        self.value = value
        try:
            save(self._path, self._json.dump_json(value).decode())
        except OSError as error:
            with suppress(OSError):  # an older record must not come back; removing works even on a full disk
                self._path.unlink()
            return Why.REFERENCE_UNSAVED(cause=answer, text=str(error.strerror))
        return answer

    def void(self) -> None:
        self.value = None
        self._path.unlink(missing_ok=True)
