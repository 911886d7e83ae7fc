"""Numbers as people write them: never with an exponent, and with no more digits than they mean.

`plain`, `rounded` and `stated` write ASCII, which any terminal can show. `number` and `fixed` write a true minus sign.
"""

import math
from decimal import Decimal

MISSING = "–"
UNSTATED_UNIT = "(unit not stated)"
MASS_IN_A_LITRE = {"g/l": "g", "mg/ml": "g", "mg/l": "mg", "µg/ml": "mg", "μg/ml": "mg", "ug/ml": "mg"}
MASS_DECIMALS = 3  # finer than this, a pool's mass is the noise of the baseline


def plain(value: float, form: str) -> str:
    """As `format` writes it with a form such as "+.2g" or "#.3g", but with any exponent written out."""
    return format(Decimal(format(value + 0.0, form)), "+f" if form.startswith("+") else "f")  # -0.0 + 0.0 is 0.0


def rounded(value: float, digits: int = 3) -> str:
    """For a sentence: at most so many significant digits."""
    return plain(value, f".{digits}g")


def stated(value: float) -> str:
    """A number that somebody gave, such as a level or a laboratory's result, with the digits that they gave it."""
    return rounded(value, 6)


def number(value: float | None, digits: int = 3, sign: bool = False) -> str:
    """So many significant digits, trailing zeros kept."""
    if value is None or not math.isfinite(value):
        return MISSING
    return plain(value, f"{'+' * sign}#.{digits}g").replace("-", "−") if value else "0"


def decimals_for(error: float, digits: int = 3) -> int:
    """How many decimals show `error` to so many digits, for a column of numbers that should all end at one place."""
    return min(max(digits - 1 - math.floor(math.log10(error)), 0), 9) if error > 0 else digits


def fixed(value: float | None, decimals: int = 1, sign: bool = False) -> str:
    if value is None or not math.isfinite(value):
        return MISSING
    return format(value, f"{'+' * sign}z.{decimals}f").replace("-", "−")


def percent(share: float | None, decimals: int = 1) -> str:
    return MISSING if share is None or not math.isfinite(share) else f"{fixed(100 * share, decimals)}\u00a0%"


def mass(litres_times_unit: float | None, unit: str) -> str:
    """What a pool holds of something measured in `unit`. Readings of an empty eluent can add up to less than none."""
    if litres_times_unit is None or not math.isfinite(litres_times_unit):
        return MISSING
    return f"{rounded(max(round(litres_times_unit, MASS_DECIMALS), 0))} {_unit_of_mass(unit)}"


def _unit_of_mass(concentration_unit: str) -> str:
    unit = concentration_unit.replace(" ", "")
    if unit.lower() in MASS_IN_A_LITRE:
        return MASS_IN_A_LITRE[unit.lower()]
    if unit.lower().endswith("/l"):
        return unit[:-2]
    return f"L·{concentration_unit}" if unit else UNSTATED_UNIT
