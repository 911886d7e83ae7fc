"""Numbers as people write them."""

import math
from decimal import Decimal

MISSING = "–"
MASS_IN_A_LITRE = {"g/l": "g", "mg/ml": "g", "mg/l": "mg", "µg/ml": "mg", "μg/ml": "mg", "ug/ml": "mg"}


def rounded(value: float, digits: int = 3) -> str:
    """For a sentence: at most so many significant digits, and never an exponent."""
    return format(Decimal(f"{value:z.{digits}g}"), "f")


def number(value: float | None, digits: int = 3, sign: bool = False) -> str:
    """So many significant digits, trailing zeros kept, in plain notation where that is short."""
    if value is None or not math.isfinite(value):
        return MISSING
    if value == 0:
        return "0"
    magnitude = math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
    form = f".{max(0, digits - 1 - magnitude)}f" if -5 < magnitude < 9 else f".{digits - 1}e"
    return format(value, f"+{form}" if sign else form).replace("-", "−")


def decimals_for(error: float, digits: int = 3) -> int:
    """How many decimals show `error` to so many digits, for a column of numbers that should all end at one place."""
    return min(max(digits - 1 - math.floor(math.log10(error)), 0), 9) if error > 0 else digits


def fixed(value: float | None, decimals: int = 1, sign: bool = False) -> str:
    if value is None or not math.isfinite(value):
        return MISSING
    return format(value, f"{'+' if sign else ''}z.{decimals}f").replace("-", "−")


def percent(share: float | None, decimals: int = 1) -> str:
    return MISSING if share is None or not math.isfinite(share) else f"{fixed(100 * share, decimals)}\u00a0%"


def mass(amount: float | None, unit: str) -> str:
    """Litres times a concentration in `unit`, named where that is a mass."""
    if amount is None:
        return MISSING
    name = MASS_IN_A_LITRE.get(unit.lower().replace(" ", "")) or (f"L·{unit}" if unit else "")
    return f"{number(amount)} {name}".strip()
