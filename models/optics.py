"""The optical set-up, which a model shares with the service that may use it."""

from dataclasses import dataclass
from typing import Literal

from models.errors import InputError
from models.language import term, tr


@dataclass(frozen=True)
class Optics:
    sampling: Literal["at-line", "in-line"]
    path_mm: float
    dilution: float = 1.0

    def __post_init__(self) -> None:
        if not (0 < self.path_mm < float("inf") and 1 <= self.dilution < float("inf")):
            raise InputError(
                f"path_mm is {self.path_mm:g} and dilution {self.dilution:g}: "
                "the path must be above 0 and the dilution at least 1 (200 means 1:200)"
            )

    def __str__(self) -> str:
        eluent = tr("neat") if self.dilution == 1 else tr("diluted 1:{dilution:g}", dilution=self.dilution)
        return tr(
            "{sampling}, {path:g} mm path, {eluent}", sampling=term(self.sampling), path=self.path_mm, eluent=eluent
        )
