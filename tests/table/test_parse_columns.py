"""One format for each column: found, doubted, stored and applied to new files."""

import datetime as dt
import json
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinfold.errors import InputError
from kinfold.table.parse.columns import detect_column, parse_column
from kinfold.table.parse.formats import Format
from kinfold.table.read import read_batches, read_table, text
from kinfold.table.source import ReadOptions, Table

DEFAULTS = ReadOptions()


def table_of(cells, name="x"):
    return Table(pl.DataFrame({name: cells}))


def detect(cells, kind=None, name="x", **options):
    return detect_column(table_of(cells, name), name, ReadOptions(**options), kind)


def stored(parsed):
    return Format.from_data(json.loads(json.dumps(parsed.format.to_data())))


def reparse(trained, cells):
    return parse_column(table_of(cells), "x", stored(trained), DEFAULTS).values.to_list()


@pytest.fixture
def csv(tmp_path):
    def csv(content):
        (tmp_path / "table.csv").write_text(content, encoding="utf-8")
        return read_table(tmp_path / "table.csv")

    return csv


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


@given(st.lists(st.text("0123456789.,-/: e%$()aK\xa0٣", max_size=12), min_size=1, max_size=8), st.randoms())
def test_any_cells_are_accounted_for_in_any_order(cells, rng):
    order = rng.sample(range(len(cells)), len(cells))
    for kind in (None, "number", "date"):
        parsed, shuffled = detect(cells, kind), detect([cells[at] for at in order], kind)
        assert parsed.values.count() + parsed.missing + parsed.unparsed == len(cells)
        assert (shuffled.format, shuffled.values.to_list()) == (parsed.format, parsed.values[order].to_list())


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


def test_numbers_are_dates_only_on_good_evidence():
    assert detect([20240304, 20231231]).values[0] == dt.datetime(2024, 3, 4)
    assert detect([45355, 45400], name="Order date").values[0] == dt.datetime(2024, 3, 4)
    assert detect([1709510400, 1709510500], name="created_at").values[0] == dt.datetime(2024, 3, 4)
    assert detect([45355, 45400], name="mandate").format.kind == "number"
    assert detect([20240304, 20231299]).format.kind == "number"


def test_what_does_not_parse_is_counted_and_shown():
    parsed = detect([str(n) for n in range(40)] + ["about 7", " ", "N/A", "#DIV/0!", "none", None])
    assert (parsed.missing, parsed.unparsed) == (5, 1)
    assert "'about 7'" in parsed.warnings[0]
    assert "'red'" in detect(["red"], "number").problem


def test_one_late_cell_settles_a_long_column():
    assert detect(["1,234"] * 5000 + ["0,5"]).values[0] == 1.234
    assert detect(["1.234"] * 5000 + ["0,5"]).values[0] == 1234
    assert detect(["01/02/2024"] * 5000 + ["02/13/2024"]).values[0] == dt.datetime(2024, 1, 2)


def test_missing_markers_among_words():
    assert detect(["None", "NA", " Basic ", "?"]).values.to_list() == ["None", None, "Basic", None]
    assert detect(["NA", "ZA", "BW"]).values.to_list() == ["NA", "ZA", "BW"]
    assert detect(["unknown", "a"], missing=("Unknown",)).values.to_list() == [None, "a"]


@pytest.mark.parametrize("cells", [["-1", "2,5"], ["-1.0", "2.5"], ["-1,00", "2,5"], [-1.0, 2.5]])
def test_the_users_marker_is_matched_by_value_and_stored(cells):
    parsed = detect(cells, missing=("-1",))
    assert parsed.values.to_list() == reparse(parsed, [-1, 2.5][::-1])[::-1] == [None, 2.5]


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


@pytest.mark.parametrize("cells", [["1", "-inf"], [1.0, float("-inf")], ["1", "-1e999"]])
def test_infinities(cells):
    assert "infinity (-inf, first in data row 2)" in detect(cells).problem
    assert detect(cells, missing=("-inf",)).problem is None
    with pytest.raises(InputError, match="infinity"):
        reparse(detect([1, 2]), cells)


AGES = list(range(18, 80))


@pytest.mark.parametrize(
    ("others", "extra", "fate"),
    [
        (AGES, [-999, -999], "missing"),
        (AGES, [999, 999, -9999, -9999], "missing"),
        (AGES, [-999, -999, -998, -998], "missing"),
        ([1000 * age for age in AGES], [-999, -999], "missing"),
        ([1, 2, 3, 4, 5] * 3, [99, 99], "missing"),
        (AGES, [-999], "doubted"),
        (AGES, [-1, -1], "doubted"),
        (AGES, [5000] * 3, "doubted"),
        ([1, 2, 3, 4, 5] * 3, [9, 9], "doubted"),
        (AGES, [99, 99], "plain"),
        ([10 * age for age in AGES], [999, 999], "plain"),
        ([0, 1] * 5, [-1] * 9, "plain"),
        ([9, 19, 49] * 5, [99] * 5, "kept"),
    ],
)
def test_sentinels(others, extra, fate):
    parsed = detect(others + extra)
    assert parsed.missing == (len(extra) if fate == "missing" else 0)
    if fate != "kept":
        assert ("--missing=" in "".join(parsed.warnings)) == (fate == "doubted")
        assert bool(parsed.warnings) == (fate != "plain")
    assert reparse(parsed, extra[:1]) == parsed.values.to_list()[len(others) :][:1]


def test_sentinels_of_other_kinds():
    assert reparse(detect(AGES), [-999, 30, 200]) == [None, 30, 200]
    assert detect(pl.Series([*AGES, -999.9, -999.9], dtype=pl.Float32, strict=False)).missing == 2
    days = detect(["2024-01-05", "2024-02-05", "9999-12-31", "1900-01-01", "1900-01-01"])
    assert (days.missing, reparse(days, ["9999-12-31"])) == (3, [None])


def test_the_stored_order_reads_a_lone_new_date():
    trained = detect(["25/03/2024", "02/05/2024"])
    for cells in (
        ["03/04/2024"],
        ["2024-04-03"],
        [dt.date(2024, 4, 3)],
        [45385],
        ["04/03/2024", "04/30/2024"],
    ):
        assert reparse(trained, cells)[0] == dt.datetime(2024, 4, 3)
    with pytest.raises(InputError, match="--date-order"):
        reparse(detect(["2024-03-25"]), ["03/04/2024"])


def test_a_new_file_in_another_dialect(csv):
    trained = stored(detect_column(csv("x;y\n1.234,5;a\n7,25;b\n"), "x", DEFAULTS))
    for content, expected in [
        ("x;y\n1.234;a\n", 1234),
        ("y,x\na,1.234\n", 1.234),
        ("x;y\n1.234;2.5\n", 1.234),
    ]:
        assert parse_column(csv(content), "x", trained, DEFAULTS).values.to_list() == [expected]


def test_types_may_change_between_files():
    assert reparse(detect(pl.Series([1.5, 2], dtype=pl.Float32, strict=False)), ["$3", None]) == [3, None]
    assert reparse(detect([None, None]), ["late text"]) == ["late text"]
    assert reparse(detect([1, 2], "text"), ["01", "2.0", "x"]) == ["1", "2", "x"]
    assert reparse(detect(["5 kg", "6 kg"]), ["7 kg", "8"]) == [7, 8]
    for cells in (["heavy"], ["7 lb"], [dt.date(2024, 1, 1)]):
        with pytest.raises(InputError, match=f"'x' should hold numbers, but holds '{cells[0]}'"):
            reparse(detect(["5 kg", "6 kg"]), cells)


def test_a_training_cell_that_did_not_parse_is_no_error_alone():
    assert reparse(detect([*map(str, AGES), "refused"]), ["refused"]) == [None]


def test_a_batch_is_read_by_the_evidence_of_its_whole_file(tmp_path, monkeypatch):
    trained = stored(detect(["25/03/2024"]))
    (tmp_path / "new.csv").write_text("x,y\n" + "04/03/2024,1\n" * 900 + "04/30/2024,1\n")
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 4000)
    batches = list(read_batches(tmp_path / "new.csv"))
    assert len(batches) > 1
    assert {parse_column(batch, "x", trained, DEFAULTS).values[0] for batch in batches} == {
        dt.datetime(2024, 4, 3)
    }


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


def test_bounds_among_a_few_levels_are_levels():
    cells = ["<1", "1", "2", "3", ">3"] * 5
    assert detect(cells).values.to_list() == cells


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


def test_percentages_that_lost_their_sign():
    assert detect(["79%", "85", "12%", "0"]).values.to_list() == [0.79, 0.85, 0.12, 0]
    assert detect(["79%", "0.85", "12%", "1"]).values.to_list() == [0.79, 0.85, 0.12, 1]
    trained = detect(["79%", "20%", "12%"])
    assert reparse(trained, [85, 40]) == reparse(trained, ["0.85", "0.4"]) == [0.85, 0.4]


def test_survey_codes_for_no_answer_are_missing_but_high_scores_are_not():
    assert detect([1, 2, 3, 4, 5] * 4 + [97, 98, 99] * 2).missing == 6
    scores = detect([*range(40, 100)] * 2)
    assert (scores.missing, scores.warnings) == (0, ())


def test_day_numbers_under_the_name_day():
    assert detect([45355, 45356], name="Day").values[0] == dt.datetime(2024, 3, 4)
    assert detect([45355, 45356], name="sales per day").values[0] == 45355
