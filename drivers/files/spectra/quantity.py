"""Spectra as a reader found them, and their way to absorbance on an ascending axis."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import pairwise

import numpy as np

from drivers.files.text.cells import Column
from drivers.files.text.headers import Role, role
from models.errors import InputError
from models.names import tidy
from models.spectrum import Floats, Quantity

LEAST_WAVELENGTH = 100  # an axis under this is a time, a pixel or a sample number, unless it is named
AXIS_WORDS = re.compile(
    r"(?<![a-z])wave|(?<![a-z])nm|nanomet|lambda|λ|^w$|^wl|cm-1|1/cm|wellenl|longueur|longitud|波长|波数", re.I
)

_PER_PATH = r"\d+ ?[mc]m\W*abs\w*|(abs\w*|a)[\s(\[]*(10 ?mm|(1?/|per )c?m)"
_SAYS = {
    "reflectance": r"reflect\w*|% ?r|r ?%|反射率",
    "percent-t": r"% ?t|t ?[(\[]?%",
    "transmittance": r"transmi[st]\w*|trans(?=\W*$)|\[t\]|^t \(a\.u\.\)|透[过射光][率比]",
    "molar absorptivity": r"epsilon|ε|absorptivity",
    "µAU": r"[uμ]au|micro\W?(au|abs\w*)",
    "mAU": r"m(au|abs|od)|milli\W?(au|abs\w*)",
    "absorbance per path length": _PER_PATH,
    "AU": r"abs|au|od",
    "absorbance": r"absor[bp]\w*|extin[ck]tion|吸光[度值]",  # in a unit that is not stated
    "counts": r"counts?|intensity|scope|energy|irradiance|能量",
}
_ANY = "|".join(_SAYS.values())
_ONLY_A_QUANTITY = re.compile(rf"\W*({_ANY})\W*((in )?[muμ]?au\W*)?")
_WHAT_Y_IS = re.compile(
    r"(y[ _-]?(units?|axis)|technique|(\w+\W?)?mod(e|us)|data ?type|ordinate|\w\w[方模]式|wavelength \(nm\)(?=\t)"
    r"|((signal|intensity|det\.|detector|absorbance|data|z)[ _-]?)?(units?|quantity)|单位|einheit)[^\w%]+(?P<value>.+)",
    re.IGNORECASE,
)
_SMALL_UNIT = re.compile(r"(?<![A-Za-z])[muμ]AU(?![A-Za-z])|(?i:(?<=[(\[])[muμ]au(?=[)\]])|^[muμ]au$)")
# A detector's settings are in mAU whatever it exports.
_SETTING = re.compile("threshold|noise|drift|slope|attenuation|offset|limit|margin|height|range|scale", re.IGNORECASE)
_PER_METRE_PROBE = re.compile("spectro::lyser|i::scan", re.I)  # s::can's files name the probe, and never the unit

_ABSORBANCE_CEILING = 6.0  # few photometers read so far
_TABLE_CEILING = 40.0  # people's tables also hold absorbance per metre and the like; %T sits near 100
_AU_PER_UNIT = {"AU": 1, "absorbance": 1, "absorbance per path length": 1, "mAU": 1e-3, "µAU": 1e-6}
_CEILINGS = {
    **{unit: _TABLE_CEILING / size for unit, size in _AU_PER_UNIT.items()},
    "absorbance per path length": np.inf,
    "transmittance": 2,
    "percent-t": 200,
}
_ENOUGH_VALUES, _ENOUGH_POINTS = 100_000, 20  # of a table and of a spectrum, to see how high they run
_BAND_POINTS = 4
ABSORBANCES = frozenset(_AU_PER_UNIT)
NOT_APPLIED = "is not applied"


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
    shares_preamble: bool = False  # with spectra on other axes, so that a name or a time in it may be theirs

    def __str__(self) -> str:
        return self.origin


def is_ordered(axis: Floats) -> bool:
    return bool((axis[1:] > axis[:-1]).all() or (axis[1:] < axis[:-1]).all())


@lru_cache(maxsize=1024)
def stated_quantity(text: str) -> str | None:
    text = tidy(text).lower().replace("_", " ")
    for quantity, words in _SAYS.items():
        if re.search(rf"(?<![a-z])({words})(?![a-z])", text):
            return "percent-t" if quantity == "transmittance" and re.search("%|percent", text) else quantity
    return {"a": "AU", "t": "transmittance"}.get(text.strip("()[] "))


def is_quantity(text: str) -> bool:
    """Whether it names one and says nothing else, as "Transmittance (%)" does and "Abs of lot 7" does not."""
    return len(text) > 1 and bool(_ONLY_A_QUANTITY.fullmatch(tidy(text).lower().replace("_", " ")))


def small_unit(text: str) -> str:
    """The "mAU" or "µAU" anywhere in a text, unless that is about a setting of the detector."""
    return found[0] if (found := _SMALL_UNIT.search(tidy(text))) and not _SETTING.search(text) else ""


def as_absorbance(raw: RawSpectra, given: Quantity | None) -> tuple[Floats, Floats, list[str]]:
    """The ascending axis, the absorbance on it, and notes."""
    axis, values = raw.axis, raw.values
    if not (axis[1:] > axis[:-1]).all():
        order = np.argsort(axis, kind="stable")
        axis, values = axis[order], values[:, order]
        if (repeated := axis[1:][axis[1:] == axis[:-1]]).size:
            raise InputError(f"{raw.origin}: wavelength {repeated[0]:g} appears twice. Keep one of them.")
    asked = {Quantity.MAU: "mAU", None: None}.get(given, given)
    quantity = _quantity(raw, asked)
    agrees = asked in (None, quantity) or (asked == Quantity.ABSORBANCE and _AU_PER_UNIT.get(quantity) == 1)
    notes = [] if agrees else [f"{raw.origin} says that it holds {quantity}, so {given} {NOT_APPLIED}"]
    if size := _AU_PER_UNIT.get(quantity):
        return axis, values if size == 1 else values / round(1 / size), notes
    with np.errstate(divide="ignore"):  # no light at all is +inf, as Spectrum has it
        return axis, np.log10((100 if quantity == Quantity.PERCENT_T else 1) / np.maximum(values, 0.0)), notes


def _quantity(raw: RawSpectra, given: str | None) -> str:
    """What the file says, if its values bear that out; else what the user says; else absorbance, if it can be."""
    stated, level = _stated(raw), _level(raw.values)
    seems_percent = given != Quantity.TRANSMITTANCE and (level > 2 or given == Quantity.PERCENT_T)
    if stated == "transmittance" and (seems_percent or "%" in raw.heading):
        stated = "percent-t"
    if (stated, given) == ("absorbance", "mAU"):
        stated = given
    if stated in (None, "absorbance") and not given:
        level = max(level, _tallest_band(raw.values))
    if stated in _CEILINGS and level <= _CEILINGS[stated]:
        return stated
    # Absorbance has no ceiling once the user vouches for it, since it may be per metre.
    if given and (given == Quantity.ABSORBANCE or level <= _CEILINGS[given]):
        return given
    if not (stated or given) and (level <= _ceiling(raw) or raw.axis.max() < LEAST_WAVELENGTH):
        return Quantity.ABSORBANCE
    if given:
        problem = f"has values such as {level:.4g}, which cannot be {given}"
    elif stated and stated not in _CEILINGS:
        problem = f"holds {stated}, not absorbance"
    else:
        claim = f"says that it holds {stated}" if stated else "does not say what it holds"
        meant = stated if stated and _AU_PER_UNIT.get(stated) != 1 else "absorbance in AU"
        problem = f"{claim}, and values such as {level:.4g} are too high for {meant}"
    raise InputError(
        f"{raw.origin} {problem}. Export absorbance, or say how to read it: --quantity mau for mAU, as diode-array "
        "detectors write, percent-t or transmittance, or absorbance to take the numbers as they are."
    )


def _level(values: Floats) -> float:
    """How high the strongest spectrum runs, since most of a series is baseline. Its noisy ends do not count."""
    some = np.sort(_some_points(values))
    return float(some[:, int(0.85 * some.shape[1])].max(initial=0))


def _tallest_band(values: Floats) -> float:
    """However little of the axis it takes. A spike is no band, nor is the flat top that stands for "off scale"."""
    if values.shape[1] < _BAND_POINTS or not len(values):
        return 0.0
    strongest = values[_some_points(values).max(axis=1).argmax()]
    top = strongest == np.fmax.reduce(strongest)
    measured = np.where(~np.isfinite(strongest) | (top & (top.sum() >= _BAND_POINTS)), 0.0, strongest)
    return float(reduce(np.minimum, (measured[at : at - _BAND_POINTS + 1 or None] for at in range(_BAND_POINTS))).max())


def _some_points(values: Floats) -> Floats:
    some = values[:, :: min(values.size // _ENOUGH_VALUES, values.shape[1] // _ENOUGH_POINTS) + 1]
    return np.where(np.isfinite(some), some, 0.0)


def _ceiling(raw: RawSpectra) -> float:
    """A bare matrix comes from a detector, and if it runs higher than a photometer reads, it is in mAU."""
    is_typed = raw.is_table and any(role(column.header) in (Role.BATCH, Role.SAMPLE) for column in raw.columns)
    return _TABLE_CEILING if is_typed else _ABSORBANCE_CEILING


def _stated(raw: RawSpectra) -> str | None:
    """The heading knows best, but "Absorbance" leaves the unit to be stated elsewhere."""
    heading = stated_quantity(raw.heading)
    if heading not in (None, "absorbance", "counts"):
        return heading
    claims = [claim for claim in (heading, *_from_preamble(raw.preamble)) if claim]
    if claims and claims[0] in ("absorbance", "counts"):  # Shimadzu calls its mAU an intensity
        return next((claim for claim in claims if claim in ABSORBANCES - {"absorbance"}), claims[0])
    return claims[0] if claims else None


def _from_preamble(lines: Sequence[str]) -> Iterator[str | None]:
    """From lines such as "YUNITS ABSORBANCE", "%T" or StellarNet's "TRANS->", and then from any that has "mAU".

    Any other word in a title proves nothing.
    """
    lines = [tidy(line).lstrip('#" ').partition("->")[0] for line in lines]
    for above, line in pairwise(["", *lines]):
        if named := _WHAT_Y_IS.match(line):
            yield stated_quantity(named["value"])
        elif is_quantity(line) or above.lower() == "nm":
            yield stated_quantity(line)
        elif _PER_METRE_PROBE.search(line):
            yield "absorbance per path length"
    for line in lines:
        yield stated_quantity(small_unit(line))
