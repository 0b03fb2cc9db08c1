"""Columns of dates, however they are written."""

import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.table.parsing_helpers import detect

DAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d-%m-%y",
    "%m/%d/%y",
    "%d %b %Y",
    "%d-%b-%y",
]
DAYS += ["%B %d, %Y", "%A, %d %B %Y", "%Y年%m月%d日", "%Y%m%d", "%d%b%Y"]
TIMES = [
    "",
    " %H:%M",
    " %H:%M:%S",
    "T%H:%M:%S.%f",
    "T%H:%M:%SZ",
    " %H:%M:%S+02:00",
    " %I:%M %p",
    " %I:%M:%S %p",
]


@given(
    st.lists(st.datetimes(dt.datetime(1971, 1, 1), dt.datetime(2049, 1, 1)), max_size=6),
    st.sampled_from(DAYS),
    st.sampled_from(TIMES),
)
def test_dates_agree_with_strptime(stamps, day, time):
    cells = [stamp.strftime(day + time) for stamp in [*stamps, dt.datetime(2024, 3, 25, 12, 5)]]
    parsed = detect(cells)
    assert parsed.values.to_list() == [dt.datetime.strptime(cell, day + time) for cell in cells]
    assert parsed.problem is None


@pytest.mark.parametrize(
    "cell",
    [
        "4th March 2024",
        "4. März 2024",
        "4 de marzo de 2024",
        "Mar. 4, 2024",
        "2024-3-4",
        "45355",
        "20240304T000000Z",
    ],
)
def test_a_date_typed_another_way(cell):
    assert detect(["2024-03-04", "2024-03-04", cell]).values.to_list() == [dt.datetime(2024, 3, 4)] * 3


def test_numbers_are_dates_only_on_good_evidence():
    assert detect([20240304, 20231231]).values[0] == dt.datetime(2024, 3, 4)
    assert detect([45355, 45400], name="Order date").values[0] == dt.datetime(2024, 3, 4)
    assert detect([1709510400, 1709510500], name="created_at").values[0] == dt.datetime(2024, 3, 4)
    assert detect([45355, 45400], name="mandate").format.kind == "number"
    assert detect([20240304, 20231299]).format.kind == "number"


@pytest.mark.parametrize(
    "cell",
    [
        "2024/03/04 8:30:00 PM GMT+1",
        "2024-03-04 20:30:00 +0100 CET",
        "2024-03-04T20:30:00+01:00[Europe/Paris]",
        "Mon Mar  4 20:30:00 2024",
        "Mon Mar 04 20:30:00 +0000 2024",
        "Mon Mar 04 2024 20:30:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_stamps_as_forms_and_programs_write_them(cell):
    assert detect([cell] * 3).values.to_list() == [dt.datetime(2024, 3, 4, 20, 30)] * 3


def test_day_numbers_under_the_name_day():
    assert detect([45355, 45356], name="Day").values[0] == dt.datetime(2024, 3, 4)
    assert detect([45355, 45356], name="sales per day").values[0] == 45355
