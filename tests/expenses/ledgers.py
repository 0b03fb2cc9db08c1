"""Generated ledgers, and ways to score single rows."""

import warnings
from datetime import date, timedelta

import numpy as np
import polars as pl

import kinfold
from kinfold.expenses.assumptions import read_assumptions
from kinfold.expenses.columns import find_roles
from kinfold.expenses.options import LedgerOptions
from kinfold.expenses.scorer import Scorer
from kinfold.table.read import read_table
from kinfold.table.source import ReadOptions

SCORES = ["personal_score", "suggestion", "reasons"]
KINDS = [
    ("Travel", "Taxi ride", 40),
    ("Travel", "Train ticket", 90),
    ("Meals", "Client dinner", 150),
    ("Meals", "Coffee and cake", 6),
    ("Meals", "Dinner with family", 80),
    ("Hardware", "Laptop computer", 1200),
    ("Office supplies", "Printer paper", 25),
]
STAFF = pl.DataFrame(
    {
        "employee id": [4, 3, 2, 1],
        "employee name": ["Name D", "Name C", "Name B", "Name A"],
        "role": ["Sales", "Sales", "Engineer", "Engineer"],
        "start date": ["2020-02-15", "2019-06-16", "2021-03-17", "2018-09-18"],
        "notes": ["family leave", "team lead", "family leave", "team lead"],
    }
)


def ledger(rows=60, seed=0, start=date(2024, 3, 1)):
    rng = np.random.default_rng(seed)
    kinds = [KINDS[each] for each in rng.integers(len(KINDS), size=rows)]
    return pl.DataFrame(
        {
            "date": [str(start + timedelta(int(each))) for each in rng.integers(90, size=rows)],
            "category": [kind[0] for kind in kinds],
            "employee id": rng.integers(1, 5, size=rows),
            "description": [kind[1] for kind in kinds],
            "amount": [round(kind[2] * rng.uniform(0.7, 1.4), 2) for kind in kinds],
        }
    )


def roles_of(frame, rules=None, **named):
    table, assumptions = read_table(frame, ReadOptions()), read_assumptions(rules)
    return find_roles(table, ReadOptions(), LedgerOptions(**named), assumptions, (), None)


def scores(frame, training=None, rules=None, country=None):
    """The scores alone, without the cost of a split."""
    training = frame if training is None else training
    read, assumptions = ReadOptions(), read_assumptions(rules, country)
    scorer = Scorer.fit(read_table(training, read), read, roles_of(training), assumptions)
    return scorer.score(read_table(frame, read), read).scores


def rows(**columns):
    """Rows that take no points, but for the columns given."""
    plain = {"date": "2024-06-12", "category": "Travel", "description": "Taxi ride"}
    plain["amount"] = ledger()["amount"].median()
    fixed = {name: pl.lit(value) for name, value in plain.items() if name not in columns}
    return pl.DataFrame(columns).with_columns(**fixed)


def reasons(rules=None, country=None, **columns):
    return scores(rows(**columns), ledger(), rules, country)["reasons"].to_list()


def assigned(model, table, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", kinfold.AssignWarning)
        return model.assign(table, **options)
