"""The score of a row, and the assumptions behind it."""

import math
import re

import polars as pl
import pytest

from kinfold import InputError
from kinfold.expenses.assumptions import read_assumptions
from tests.expenses.ledgers import ledger, reasons, rows, scores

NONE = "no assumption applies"


@pytest.fixture
def rules(tmp_path):
    def write(text):
        (tmp_path / "rules.toml").write_text(text, encoding="utf-8")
        return tmp_path / "rules.toml"

    return write


def test_the_reasons_add_up_to_the_score_and_the_score_gives_the_suggestion():
    scored = scores(ledger(200))
    for score, suggestion, text in scored.iter_rows():
        points = -1.5 + sum(map(float, re.findall(r"\(([-+][\d.]+)\)", text)))
        assert score == pytest.approx(1 / (1 + math.exp(-points)), abs=0.00051)
        assert suggestion == (
            "likely personal" if score >= 0.7 else "unsure" if score > 0.3 else "likely business"
        )
    assert scored["suggestion"].n_unique() == 3


def test_a_row_takes_only_the_strongest_kind_of_day():
    expected = {
        "2024-06-14": NONE,
        "2024-06-15": "weekend, Saturday (+1.5)",
        "2024-06-16": "weekend, Sunday (+1.5)",
        "2024-12-19": NONE,
        "2024-12-20": "year-end break (+1.25)",
        "2024-12-21": "weekend, Saturday (+1.5)",
        "2024-12-31": "year-end break (+1.25)",
        "2025-01-01": "holiday (+1.5)",
        "2025-01-02": NONE,
    }
    assert reasons(date=list(expected)) == list(expected.values())


def test_a_country_brings_its_holidays_and_its_weekend():
    assert reasons(date=["2024-07-04"]) == [NONE]
    assert reasons(country="US", date=["2024-07-04"]) == ["holiday (+1.5)"]
    friday, sunday = reasons(country="SA", date=["2024-05-17", "2024-05-19"])
    assert ("+1.5" in friday, sunday) == (True, NONE)


def test_friday_evening_in_a_timestamp():
    stamps = ["2024-06-14 16:59", "2024-06-14 17:00", "2024-06-13 21:00", "2024-06-14"]
    assert reasons(date=stamps) == [NONE, "Friday evening (+1.0)", NONE, NONE]


@pytest.mark.parametrize("times", [["12:30", "19:30"], ["12:30:00", "19:30:05"], ["12:30 PM", "7:30 PM"]])
def test_friday_evening_in_a_column_of_its_own(times):
    found = scores(rows(time=times * 3, date=["2024-06-14"] * 6))["reasons"].to_list()
    assert found == [NONE, "Friday evening (+1.0)"] * 3


@pytest.mark.parametrize("layout", ["%Y-%m", "%b %Y", "%m/%Y", "%Y-%m-01", "last day"])
def test_a_ledger_dated_by_month_has_no_days_off(layout):
    months = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 12, 1), "1mo", eager=True)
    dates = months.dt.month_end() if layout == "last day" else months.dt.to_string(layout)
    assert set(scores(rows(date=dates))["reasons"]) == {NONE}


def test_a_month_among_full_dates_has_no_day_off():
    assert reasons(date=["2024-06", "2024-06-01", "Jun 2024"]) == [NONE, "weekend, Saturday (+1.5)", NONE]


def test_smaller_amounts_lean_personal_and_a_refund_leans_business():
    scored = scores(rows(amount=[1.0, 30.0, 300.0, 9000.0, -1.0]), ledger())
    assert (scored["personal_score"].diff().drop_nulls() < 0).all()
    assert scored["reasons"][-1] == "refund (-2.0)"


@pytest.mark.parametrize("factor", [-1, 100])
def test_the_sign_and_unit_of_spending_change_nothing(factor):
    plain = pl.concat([ledger(), ledger(3).with_columns(-pl.col("amount"))])
    assert scores(plain.with_columns(pl.col("amount") * factor)).equals(scores(plain))


def test_words_match_whole_in_any_case():
    found = reasons(description=["STARBUCKS#0412", "Two CLIENTS", "Spare parts", "Barcelona", "Café"])
    assert found == ["small treats: 'starbucks' (+0.5)", "work: 'client' (-2.0)", NONE, NONE, NONE]


def test_a_blank_row_is_unsure():
    blank = pl.concat([ledger(2), ledger().clear(1).with_columns(pl.lit(1, pl.Int64).alias("employee id"))])
    assert scores(blank, ledger()).row(2) == (0.5, "unsure", "nothing to go on")


def test_a_file_changes_only_what_it_names(rules):
    path = rules('[days]\nweekend = 0\nholidays = ["2024-06-12"]\n')
    found = reasons(path, date=["2024-06-15", "2024-06-12", "2025-06-12", "2024-12-21"])
    assert found == [NONE, "holiday (+1.5)", NONE, "year-end break (+1.25)"]


def test_own_words_replace_the_shipped_ones_and_are_no_patterns(rules):
    path = rules('[[words]]\nname = "own {}"\npoints = 3\nwords = ["c++", "a.b", "家庭", "Fête"]\n')
    found = reasons(path, description=["C++ book", "axb", "家庭聚餐", "fete", "family"])
    assert found == ["own {}: 'c++' (+3.0)", NONE, "own {}: '家庭' (+3.0)", "own {}: 'fete' (+3.0)", NONE]


def test_all_words_can_be_switched_off(rules):
    assert reasons(rules("category = []\nwords = []"), description=["family"], category=["Meals"]) == [NONE]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[days", "not valid TOML"),
        ("[days]\nweeknd = 1", "did you mean weekend"),
        ("[dais]\nweekend = 1", "did you mean days"),
        ('[days]\nweekend = "high"', "must be a number"),
        ("[days]\nweekend = nan", "must be a number"),
        ("[days]\nweekend = true", "must be a number"),
        ('[days]\nholidays = ["25/12"]', "25/12"),
        ('[days]\nyear_end_to = "13-01"', "MM-DD"),
        ('[days]\ncountry = "Atlantis"', "Atlantis"),
        ("[score]\nlikely_business = 0.9", "must be below"),
        ("days = 3", "table of settings"),
        ('[words]\nname = "a"', "double brackets"),
        ('[[words]]\nname = "a"\nwords = ["b"]', "lacks points"),
        ('[[words]]\nname = "a"\npoints = 1\nwords = [""]', "needs words"),
    ],
)
def test_a_faulty_file_is_refused_with_its_fault(rules, text, message):
    with pytest.raises(InputError, match=message):
        read_assumptions(rules(text))


def test_a_holiday_may_be_a_toml_date(rules):
    assert reasons(rules("[days]\nholidays = [2024-06-12]"), date=["2024-06-12"]) == ["holiday (+1.5)"]


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        read_assumptions(tmp_path / "absent.toml")
