"""The files that the manual's snippets take for granted. One is written when a page mentions it."""

from datetime import date

import numpy as np
import polars as pl

from tests.end_to_end.tables import customers
from tests.expenses.ledgers import STAFF, ledger


def people(rows=300, seed=0):
    return customers(rows, seed).with_columns(age=pl.col("visits") + 20, churn=pl.col("spend") > 30)


def write_parts(folder):
    folder.mkdir()
    for part in range(2):
        people(seed=part).write_parquet(folder / f"part-{part}.parquet")


def write_model(folder):
    import kinfold

    kinfold.fit(people(), k=3).save(folder)


FILES = {
    "april.csv": lambda path: people(seed=1).write_csv(path),
    "customers.csv": lambda path: people().write_csv(path),
    "customers.parquet": lambda path: people().write_parquet(path),
    "employees.csv": STAFF.write_csv,
    "events": write_parts,
    "ledger.csv": lambda path: ledger().write_csv(path),
    "new.csv": lambda path: people(seed=1).write_csv(path),
    "next-month.csv": lambda path: ledger(seed=1, start=date(2024, 6, 1)).write_csv(path),
    "parts": write_parts,
    "points.npy": lambda path: np.save(path, np.random.default_rng(0).normal(size=(2000, 8))),
    "sales-2.csv": lambda path: people(seed=2).write_csv(path),
    "sales-kinfold": write_model,
    "sales.csv": lambda path: people().write_csv(path),
    "shoppers.csv": lambda path: people().with_columns(region=pl.col("region").rank("dense")).write_csv(path),
    "stores.csv": lambda path: people(900).write_csv(path),
    "table.csv": lambda path: people(100).write_csv(path),
}
