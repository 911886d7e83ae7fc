import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.evaluation.findings import amount
from models.numerals import fixed, mass, number, percent, rounded, stated
from monitor.cli import replay
from monitor.cli.console import print_table


def test_numbers_are_written_as_a_chemist_would():
    assert [number(value) for value in (0.1, 0.99996, 123, 12345.6, -0.00123, 3e-9, 0, None, math.nan)] == [
        *("0.100", "1.00", "123", "12300", "−0.00123", "0.00000000300", "0", "–", "–")
    ]
    assert (fixed(-0.01), fixed(1.26, sign=True), percent(0.8449)) == ("0.0", "+1.3", "84.5\u00a0%")
    assert (number(1460, 2, sign=True), amount(1456.7, "mg/L"), rounded(-0.0)) == ("+1500", "1460 mg/L", "0")
    assert [stated(value) for value in (1.0, 0.1 + 0.2, 2.5e6, 5e-5)] == ["1", "0.3", "2500000", "0.00005"]


@given(st.floats(-1e300, 1e300))
def test_any_number_reads_back_to_its_digits_and_has_no_exponent(value):
    for text in rounded(value), number(value).replace("−", "-"):
        assert "e" not in text.lower()
        assert float(text) == float(f"{value:.3g}")


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (-8.91e-5, "g/L", "0 g"),
        (8.91e-5, "g/L", "0 g"),
        (0.01234, "mg / mL", "0.012 g"),
        (12345.6, "mg/L", "12300 mg"),
        (2.5, "mmol/L", "2.5 mmol"),
        (2.5, "%", "2.5 L·%"),
        (2.5, "", "2.5 (unit not stated)"),
        (None, "g/L", "–"),
    ],
)
def test_a_mass_is_never_negative_and_has_its_unit_or_says_why_not(value, unit, text):
    assert mass(value, unit) == text


def test_a_commands_table_has_no_exponent_and_gives_a_mass_its_unit(capsys):
    row = {"batch": "B1", "pool_volume_l": 12345.6, "pool_mass": 1.72e6, "start_error_min": -0.01, "bias": 2e-5}
    print_table([*replay.columns("mg/L"), ("bias", "bias", "+#.2g")], [row], always=1)
    assert capsys.readouterr().out.splitlines()[-1].split() == ["B1", "12300", "1720000", "mg", "+0.0", "+0.000020"]
