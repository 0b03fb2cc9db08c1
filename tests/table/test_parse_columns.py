"""What holds for a column of any kind: every cell is accounted for, and doubt is stated."""

import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinfold.table.parse.columns import detect_column
from kinfold.table.source import ReadOptions
from tests.table.parsing_helpers import DEFAULTS, detect


@given(st.lists(st.text("0123456789.,-/: e%$()aK\xa0٣", max_size=12), min_size=1, max_size=8), st.randoms())
def test_any_cells_are_accounted_for_in_any_order(cells, rng):
    order = rng.sample(range(len(cells)), len(cells))
    for kind in (None, "number", "date"):
        parsed, shuffled = detect(cells, kind), detect([cells[at] for at in order], kind)
        assert parsed.values.count() + parsed.missing + parsed.unparsed == len(cells)
        assert (shuffled.format, shuffled.values.to_list()) == (parsed.format, parsed.values[order].to_list())


@pytest.mark.parametrize(
    "cells",
    [
        ["2019-0457", "2019-0458", "2020-0011"],
        ["1.2.10", "1.3.11", "2.1.12"],
        ["10.0.0.1", "10.0.0.2"],
        ["555-12-1234", "555-11-4321"],
        ["18-24", "25-34", "10-12"],
        ["may", "june", "march"],
        ["12 Main St", "7 High St", "9 Mill Rd"],
        ["12A", "14C", "3F"],
        ["1", "2", "3", "4+"] * 5,
        ["12345678901234567890", "12345678901234567891"],
        [str(n) for n in range(5000, 5100)] + ["C5001", "C5007", "C5050"],
    ],
)
def test_labels_and_codes_stay_text(cells):
    assert detect(cells).values.to_list() == cells


def test_what_does_not_parse_is_counted_and_shown():
    parsed = detect([str(n) for n in range(40)] + ["about 7", " ", "N/A", "#DIV/0!", "none", None])
    assert (parsed.missing, parsed.unparsed) == (5, 1)
    assert "'about 7'" in parsed.warnings[0]
    assert "'red'" in detect(["red"], "number").problem


@pytest.mark.parametrize(
    ("cells", "option", "settled"),
    [
        (["1,234", "2,500"], {"decimal": ","}, 1.234),
        (["1.234", "950"], {"decimal": ","}, 1234),
        (["1,234", "1.5", "2,5"], {"decimal": "."}, 1234),
        (["01/02/2024", "03/04/2024"], {"date_order": "mdy"}, dt.datetime(2024, 1, 2)),
        (["01/02/03", "03/04/05"], {"date_order": "ymd"}, dt.datetime(2001, 2, 3)),
        (["01/02/2024", "25/04/2024", "04/25/2024"], {"date_order": "dmy"}, dt.datetime(2024, 2, 1)),
    ],
)
def test_ambiguity_names_the_option_that_settles_it(csv, cells, option, settled):
    table = csv("x\ty\n" + "".join(f"{cell}\ta\n" for cell in cells))
    problem = detect_column(table, "x", DEFAULTS).problem
    assert "'x'" in problem
    assert "--" + next(iter(option)).replace("_", "-") in problem
    parsed = detect_column(table, "x", ReadOptions(**option))
    assert (parsed.values[0], parsed.problem) == (settled, None)


@pytest.mark.parametrize(
    ("content", "expected", "warned"),
    [
        ("x;y\n1.234;2,5\n950;3\n", 1234, False),
        ("x;y\n1,234;2.5\n950;3\n", 1234, False),
        ('x,y\n"1,234","2,5"\n950,3\n', 1.234, False),
        ("x,y\n1.234,2\n950,3\n", 1.234, False),
        ('x,y\n"1,234",2\n950,3\n', 1234, False),
        ('x,y\n"1,250",2\n7,3\n', 1250, False),
        ('x,y\n"1,234",2\n"2,345",3\n', 1234, True),
        ("x;y\n1,234;2\n2,500;3\n", 1.234, True),
        ("x,y\n01/02/2024,12/25/2024\n", dt.datetime(2024, 1, 2), False),
        ("x,y\n01.02.2024,1\n", dt.datetime(2024, 2, 1), False),
    ],
)
def test_the_rest_of_the_file_is_evidence(csv, content, expected, warned):
    parsed = detect_column(csv(content), "x", DEFAULTS)
    assert (parsed.values[0], parsed.problem, bool(parsed.warnings)) == (expected, None, warned)


def test_bounds_among_a_few_levels_are_levels():
    cells = ["<1", "1", "2", "3", ">3"] * 5
    assert detect(cells).values.to_list() == cells
