"""Finding which column is which."""

import polars as pl
import pytest

from kinfold import InputError
from tests.expenses.ledgers import ledger, roles_of


@pytest.mark.parametrize(
    "headers",
    [
        ("TxnDate", "Expense Type", "Cardholder", "Memo", "Total"),
        ("Posted", "Type", "Staff No", "Merchant Name", "Debit"),
        ("Datum", "Kategorie", "Mitarbeiter", "Verwendungszweck", "Betrag"),
        ("Fecha", "Categoría", "Empleado", "Concepto", "Importe"),
        ("日期", "类别", "员工", "备注", "金额"),
        ("when", "kind", "who", "what", "how much"),
    ],
)
def test_other_headers(headers):
    frame = ledger()
    roles = roles_of(frame.rename(dict(zip(frame.columns, headers, strict=True)))[:, ::-1])
    assert (roles.date, roles.category, roles.employee, *roles.text, roles.amount) == headers


def test_bookkeeping_columns_are_passed_over():
    amount = pl.col("amount")
    frame = ledger().select(
        pl.lit("2024-07-15").alias("posting date"),
        (pl.int_range(60) + 7000).alias("reference"),
        (amount * 0.2).alias("tax amount"),
        amount.cum_sum().alias("balance"),
        pl.lit("Company card").alias("payment method"),
        pl.all(),
    )
    roles = roles_of(frame)
    assert (roles.spending, roles.doubts) == (("date", "amount", "category", "description"), ())


def test_a_hire_date_is_not_the_day_of_a_purchase():
    assert roles_of(ledger().rename({"date": "Hire Date"})).date is None


def test_two_likely_amounts_are_pointed_out_until_one_is_named():
    frame = ledger().with_columns((pl.col("amount") * 2).alias("amount claimed"))
    assert "--amount" in roles_of(frame).doubts[0]
    named = roles_of(frame, amount="Amount_Claimed")
    assert (named.amount, named.doubts) == ("amount claimed", ())


def test_named_columns_win():
    roles = roles_of(ledger(), category="description", text=("category",))
    assert (roles.category, roles.text) == ("description", ("category",))


@pytest.mark.parametrize(
    ("named", "message"),
    [({"amount": "amuont"}, "amuont"), ({"category": "category", "text": ("category",)}, "both")],
)
def test_faulty_names_are_refused(named, message):
    with pytest.raises(InputError, match=message):
        roles_of(ledger(), **named)


def test_a_ledger_needs_an_amount():
    with pytest.raises(InputError, match="--amount"):
        roles_of(ledger().drop("amount"))
