import json
from dataclasses import replace

import polars as pl
import pytest

from kinfold.errors import InputError
from kinfold.table.read import read_table
from kinfold.table.rollup import Rollup, fit_rollup
from kinfold.table.source import ReadOptions, Table

OPTIONS = ReadOptions()
NAMES = ["*", "day", "order id", "qty", "price", "aisle", "land", "line"]
SALES = Table(
    pl.DataFrame(
        [
            ("b", "25/03/2024", "10", "2", "1,5", "Tea", "CH", "r1"),
            ("a", "01/03/2024", "11", "1", "4", "Jam", "FR", "r2"),
            ("b", "20/03/2024", "12", "3", "2", "tea ", "CH", "r3"),
            (None, "02/03/2024", "13", "1", "9", "Jam", "FR", "r4"),
            ("b", "20/03/2024", "12", None, "2,5", "Oil", "CH", "r5"),
            ("a", "05/03/2024", "14", "4", "1", "Oil", "FR", "r6"),
        ],
        schema=NAMES,
        orient="row",
    )
)


def test_one_row_for_each_key():
    _, rolled = fit_rollup(SALES, "*", OPTIONS)
    assert rolled.frame.to_dict(as_series=False) == {
        "*": ["b", "a"],
        "land": ["CH", "FR"],
        "transactions": [3, 2],
        "days since last day": [0, 20],
        "days from first to last day": [5, 4],
        "distinct order id": [2, 2],
        "total qty": [5, 5],
        "mean qty": [2.5, 2.5],
        "mean price": [2, 2.5],
        "share of aisle = Oil": [1 / 3, 0.5],
        "share of aisle = Tea": [2 / 3, 0],
        "share of aisle = Jam": [0, 0.5],
        "total qty × price": [9, 8],
    }
    assert "1 of 6 rows, which have no '*'" in rolled.notes[-1]


def test_a_stored_rollup_gives_one_customer_the_row_of_training():
    rollup, rolled = fit_rollup(SALES, "*", OPTIONS)
    rollup = Rollup.from_data(json.loads(json.dumps(rollup.to_data())))
    alone = rollup.apply(replace(SALES, frame=SALES.frame[[5, 1]]), OPTIONS)
    assert alone.frame.equals(rolled.frame[1])


def test_recency_in_a_later_file_counts_from_its_own_end():
    rollup, _ = fit_rollup(SALES, "*", OPTIONS)
    later = Table(
        pl.DataFrame({"*": ["x", "y"], "day": ["2025-01-10", "2025-01-07"], "aisle": ["New", "JAM"]})
    )
    rolled = rollup.apply(later, OPTIONS)
    assert rolled.cells("days since last day").to_list() == [0, 3]
    assert rolled.cells("share of aisle = Jam").to_list() == [0, 1]


def test_held_out_and_ignored_columns_leak_into_no_measure():
    _, rolled = fit_rollup(SALES, "*", OPTIONS, ignore=["day"], carry=["qty"], types={"aisle": "text"})
    assert [name for name in rolled.frame.columns if "qty" in name or "day" in name] == ["qty"]
    assert rolled.cells("aisle").to_list() == ["Oil Tea tea", "Jam Oil"]


def test_a_key_that_never_repeats_is_refused():
    with pytest.raises(InputError, match="nothing to roll up"):
        fit_rollup(SALES, "line", OPTIONS)


def test_invoice_lines(shared_data):
    lines = read_table(shared_data / "tables" / "online_retail_2010-12-01.csv")
    _, rolled = fit_rollup(lines, "CustomerID", OPTIONS)
    own = lines.frame.filter(pl.col("CustomerID") == "17850.0")
    spent = sum(int(count) * float(price) for count, price in own.select("Quantity", "UnitPrice").rows())
    first = rolled.frame.row(0, named=True)
    assert rolled.frame.height == 98
    assert first["total Quantity × UnitPrice"] == pytest.approx(spent)
    assert (first["distinct InvoiceNo"], first["Country"]) == (own["InvoiceNo"].n_unique(), "United Kingdom")


def test_the_shares_of_one_category_together_weigh_as_one_number():
    rollup, _ = fit_rollup(SALES, "*", OPTIONS)
    assert all(name.startswith("share of aisle") for name in rollup.weights)
    assert sum(weight**2 for weight in rollup.weights.values()) == pytest.approx(1)


def test_week_numbers_are_counted_and_not_added_up():
    rows = pl.DataFrame({"who": list("aaabb"), "week": [1, 1, 9, 4, 5], "paid": [1.5, 2, 3, 4, 5]})
    rolled = fit_rollup(Table(rows), "who", OPTIONS)[1].frame
    assert rolled.columns == ["who", "transactions", "distinct week", "total paid", "mean paid"]
    assert rolled["distinct week"].to_list() == [2, 2]
