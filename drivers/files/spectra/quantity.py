"""Spectra as a reader found them, and their way to absorbance on an ascending axis."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from drivers.files.text.cells import Column
from models.errors import InputError
from models.names import tidy
from models.spectrum import Floats, Quantity

LEAST_WAVELENGTH = 100  # an axis under this is a time, a pixel or a sample number, unless it is named
AXIS_WORDS = re.compile(
    r"(?<![a-z])wave|(?<![a-z])nm|nanomet|lambda|λ|^w$|^wl|cm-1|1/cm|wellenl|longueur|longitud|波长|波数", re.I
)

_SAYS = {
    "reflectance": r"reflect\w*|% ?r|r ?%|反射率",
    "percent-t": r"% ?t|t ?[(\[]?%",
    "transmittance": r"transmi[st]\w*|trans(?=\W*$)|\[t\]|^t \(a\.u\.\)|透[过射光][率比]",
    "molar absorptivity": r"epsilon|ε|absorptivity",
    "mAU": r"mau|mabs",
    "absorbance": r"abs|absor[bp]\w*|au|od|extin[ck]tion|吸光[度值]",
    "counts": r"counts?|intensity|scope|energy|irradiance|能量",
}
_ONLY_A_QUANTITY = re.compile(rf"\W*({'|'.join(_SAYS.values())})\W*(au\W*)?")
_WHAT_Y_IS = re.compile(
    r"(y[ _-]?(units?|axis)|technique|(\w+\W?)?mod(e|us)|data ?type|ordinate|\w\w[方模]式)[^\w%]+(?P<value>.+)",
    re.IGNORECASE,
)
_ABSORBANCE_CEILING = 6.0  # few photometers read so far
_TABLE_CEILING = 40.0  # tables also hold absorbance per metre and the like; %T sits near 100
_STATED_CEILINGS = {"absorbance": _TABLE_CEILING, "mAU": 6000, "transmittance": 2, "percent-t": 200}


@dataclass(frozen=True, eq=False)
class RawSpectra:
    origin: str
    name: str  # of the file or the sheet
    axis: Floats
    values: Floats  # a row per spectrum
    columns: Sequence[Column] = ()  # what else is known of each spectrum
    preamble: Sequence[str] = ()
    heading: str = ""  # what stands over the values
    is_table: bool = False


def is_ordered(axis: Floats) -> bool:
    steps = np.diff(axis)
    return bool((steps > 0).all() or (steps < 0).all())


@lru_cache(maxsize=1024)
def stated_quantity(text: str) -> str | None:
    text = tidy(text).lower().replace("_", " ")
    for quantity, words in _SAYS.items():
        if re.search(rf"(?<![a-z])({words})(?![a-z])", text):
            return "percent-t" if quantity == "transmittance" and re.search("%|percent", text) else quantity
    return {"a": "absorbance", "t": "transmittance"}.get(text.strip("()[] "))


def is_quantity(text: str) -> bool:
    """Whether it names one and says nothing else, as "Transmittance (%)" does and "Abs of lot 7" does not."""
    return len(text) > 1 and bool(_ONLY_A_QUANTITY.fullmatch(tidy(text).lower()))


def as_absorbance(raw: RawSpectra, given: Quantity | None) -> tuple[Floats, Floats, list[str]]:
    """The ascending axis, the absorbance on it, and notes."""
    axis, values = raw.axis, raw.values
    if not (np.diff(axis) > 0).all():
        order = np.argsort(axis)
        axis, values = axis[order], values[:, order]
    if (repeated := axis[1:][np.diff(axis) == 0]).size:
        raise InputError(f"{raw.origin}: wavelength {repeated[0]:g} appears twice. Keep one of them.")
    quantity = _quantity(raw, given)
    overruled = given not in (None, quantity)
    notes = [f"{raw.origin} says that it holds {quantity}, so {given} is not applied"] if overruled else []
    if quantity == Quantity.ABSORBANCE:
        return axis, values, notes
    if quantity == "mAU":
        return axis, values / 1000, notes
    with np.errstate(divide="ignore"):  # no light at all is +inf, as Spectrum has it
        return axis, np.log10((100 if quantity == Quantity.PERCENT_T else 1) / np.maximum(values, 0.0)), notes


def _quantity(raw: RawSpectra, given: Quantity | None) -> str:
    """What the file says, if its values bear that out; else what the user says; else absorbance, if it can be."""
    stated = stated_quantity(raw.heading) or _from_preamble(raw.preamble)
    some = raw.values[:: len(raw.values) // 30 + 1]
    some = some[np.isfinite(some)]
    high = float(np.sort(some)[int(0.85 * len(some))]) if some.size else 0.0  # the noisy ends of an axis do not count
    if stated == "transmittance" and given != Quantity.TRANSMITTANCE and (high > 2 or given == Quantity.PERCENT_T):
        stated = "percent-t"
    if stated in _STATED_CEILINGS and high <= _STATED_CEILINGS[stated]:
        return stated
    if given:
        return given
    ceiling = _TABLE_CEILING if raw.is_table else _ABSORBANCE_CEILING
    if not stated and (high <= ceiling or raw.axis.max() < LEAST_WAVELENGTH):
        return Quantity.ABSORBANCE
    if stated and stated not in _STATED_CEILINGS:
        problem = f"holds {stated}, not absorbance"
    else:
        claim = f"says that it holds {stated}" if stated else "does not say what it holds"
        problem = f"{claim}, and values such as {high:.4g} cannot be {'that' if stated else 'absorbance'}"
    raise InputError(
        f"{raw.origin} {problem}. Export absorbance, or say how to read it with "
        "--quantity absorbance, transmittance or percent-t."
    )


def _from_preamble(lines: Sequence[str]) -> str | None:
    """From a line such as "YUNITS ABSORBANCE", "%T" or StellarNet's "TRANS->". A word in a title proves nothing."""
    for above, line in pairwise(["", *lines]):
        line = tidy(line).lstrip('#" ').partition("->")[0]
        named = _WHAT_Y_IS.match(line)
        telling = named["value"] if named else line if is_quantity(line) or above.lower() == "nm" else ""
        if quantity := stated_quantity(telling):
            return quantity
    return None
