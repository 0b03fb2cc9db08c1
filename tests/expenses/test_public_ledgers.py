"""The reference study, its example, and a council's purchase cards."""

import re
import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import kinfold
from tests.expenses.ledgers import SCORES, assigned

TEXT = "expense description"
TOPICS = (
    "taxi ride flight airplane ticket miami ny",
    "team lunch coffee dinner client starbucks family",
    "hp laptop computer microsoft office dropbox subscription macbook icloud iphone paper pens",
)


@pytest.fixture
def files(shared_data):
    names = ("training_data_example", "employee", "validation_data_example")
    return [shared_data / "seeds" / f"{name}.csv" for name in names]


def test_the_study_ranks_as_its_assumptions_say(files):
    ledger, employees, later = files
    study = kinfold.review_expenses(ledger, join=employees, on="employee id")
    assert study.table[TEXT].equals(pl.read_csv(ledger)[TEXT])
    both = pl.concat(each.select(TEXT, *SCORES) for each in (study.table, assigned(study.model, later)))
    top = both.filter(suggestion="likely personal")[TEXT].sort().to_list()
    assert top == ["Dinner with Family", "Starbucks coffee", "Starbucks coffee"]
    low = both.filter(pl.col(TEXT).str.contains("Laptop|Macbook|Paper|Client dinner|Dinner with client"))
    assert len(low) == 8
    assert low["personal_score"].max() < 0.15


def test_oxford(shared_data):
    path = shared_data / "tables/oxford_purchase_card_2017q1.csv"
    study = kinfold.review_expenses(path)
    roles, table = study.review.roles, study.table
    assert (roles.date, roles.amount, roles.category) == ("Date", "Value", "Transaction description")
    assert "Merchant" in roles.text
    assert np.bincount(study.labels).min() > 100
    weekend = table["Date"].str.to_date("%d/%m/%Y").dt.weekday() > 5
    assert table["reasons"].str.contains("weekend").to_list() == weekend.to_list()
    assert 0.8 < (table["suggestion"] == "likely business").mean() < 1
    assert assigned(study.model, path).select(SCORES).equals(table.select(SCORES))


def test_the_example(files, tmp_path, monkeypatch, capsys):
    rng, vectors = np.random.default_rng(0), tmp_path / "vectors.txt"
    lines = [
        " ".join([word, *map(str, centre + rng.normal(0, 0.1, 8))])
        for centre, words in zip(np.eye(8), TOPICS, strict=False)
        for word in words.split()
    ]
    vectors.write_text("\n".join(lines), encoding="utf-8")
    monkeypatch.setattr("sys.argv", ["expenses.py", *map(str, (*files, vectors, tmp_path))])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/expenses.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "50.8762" in printed
    assert re.search(r"cluster \d: Sales\n", printed)
    variants = re.findall(r"(TF-IDF|word vectors) +(with|without) .* scores unchanged", printed)
    assert (len(variants), len(set(variants))) == (8, 4)
    assert (tmp_path / "report.html").exists()
