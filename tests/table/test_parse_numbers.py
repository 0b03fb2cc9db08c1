"""Columns of numbers, however they are written."""

import datetime as dt
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinfold.errors import InputError
from kinfold.table.parse.columns import detect_column
from tests.table.parsing_helpers import DEFAULTS, detect, reparse


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=8),
    st.sampled_from(
        [("", "."), (",", "."), ("", ","), (".", ","), ("\xa0", ","), ("'", "."), ("\u202f", ",")]
    ),
    st.sampled_from(["{}", "${}", "{} €", "CHF {}", " {} ", "{}%", "{}K", "£{}M", "{} USD"]),
    st.sampled_from(["-{}", "({})", "{}-", "−{}"]),
)
def test_numbers_come_back_as_written(cents, marks, dress, negative):
    def write(amount):
        digits = f"{abs(amount):,.2f}".translate({ord(","): marks[0], ord("."): marks[1]})
        return negative.format(dress.format(digits).strip()) if amount < 0 else dress.format(digits)

    amounts = [Decimal(each) / 100 for each in cents]
    scale = {"%": Decimal("0.01"), "K": 1000, "M": 10**6}.get(dress[-1], 1)
    parsed = detect([write(amount) for amount in amounts])
    assert parsed.values.to_list() == [float(amount * scale) for amount in amounts]
    assert parsed.problem is None


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8, unique=True))
def test_any_float_survives_its_text(floats):
    assert detect([repr(each) for each in floats], "number", decimal=".").values.to_list() == floats


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "12.5", "1,00,000"], [1234, 12.5, 100_000]),
        (["1.234", "12,5", "950"], [1234, 12.5, 950]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1.234", "1.234.567"], [1234, 1_234_567]),
        (["$1,234", "$950", "$ -"], [1234, 950, 0]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1,5E-3", "2,5"], [0.0015, 2.5]),
        (["12 kg", "7.5kg", "n/a"], [12, 7.5, None]),
        (["5m", "7m"], [5, 7]),
        (["5m", "700k"], [5e6, 7e5]),
        (["1 year", "2 years"], [1, 2]),
        (["１２．５", "-$.5", "Rs. 40", "'7"], [12.5, -0.5, 40, 7]),
        (["08:30", "1:15 PM", "12:00 am"], [8.5, 13.25, 0]),
    ],
)
def test_numbers(cells, expected):
    parsed = detect(cells)
    assert (parsed.values.to_list(), parsed.unparsed, parsed.problem) == (expected, 0, None)


def test_one_late_cell_settles_a_long_column():
    assert detect(["1,234"] * 5000 + ["0,5"]).values[0] == 1.234
    assert detect(["1.234"] * 5000 + ["0,5"]).values[0] == 1234
    assert detect(["01/02/2024"] * 5000 + ["02/13/2024"]).values[0] == dt.datetime(2024, 1, 2)


@pytest.mark.parametrize("cells", [["1", "-inf"], [1.0, float("-inf")], ["1", "-1e999"]])
def test_infinities(cells):
    assert "infinity (-inf, first in data row 2)" in detect(cells).problem
    assert detect(cells, missing=("-inf",)).problem is None
    with pytest.raises(InputError, match="infinity"):
        reparse(detect([1, 2]), cells)


@pytest.mark.parametrize(
    "content",
    ['x,y\n"1,234",2\n2,3\n', 'x,y\n"1,250",2\n4000,3\n', "x;y\n1,234;2\n4000;3\n"],
)
def test_no_guess_where_it_would_change_how_the_values_compare(csv, content):
    assert "--decimal" in detect_column(csv(content), "x", DEFAULTS).problem


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,200.50 CR", "£30.00 DR", "0.00"], [1200.5, -30, 0]),
        (["12.50", "30.00Cr", "7.25"], [12.5, -30, 7.25]),
        (["1.200,50 H", "30,00 S"], [1200.5, -30]),
        (["1.200,50+", "30,00-"], [1200.5, -30]),
        (['="12"', '="7.5"', '=""'], [12, 7.5, None]),
        (["1 - Poor", "2", "3", "4", "5 (very good)"], [1, 2, 3, 4, 5]),
        ([*map(str, range(11)), "<0.5", "> 90", "3.5*", "4 p", "6[1]"], [*range(11), 0.5, 90, 3.5, 4, 6]),
    ],
)
def test_marks_around_numbers(cells, expected):
    parsed = detect(cells)
    assert (parsed.values.to_list(), parsed.unparsed, parsed.problem) == (expected, 0, None)
    assert [reparse(parsed, [cell])[0] for cell in cells] == expected


def test_percentages_that_lost_their_sign():
    assert detect(["79%", "85", "12%", "0"]).values.to_list() == [0.79, 0.85, 0.12, 0]
    assert detect(["79%", "0.85", "12%", "1"]).values.to_list() == [0.79, 0.85, 0.12, 1]
    trained = detect(["79%", "20%", "12%"])
    assert reparse(trained, [85, 40]) == reparse(trained, ["0.85", "0.4"]) == [0.85, 0.4]
