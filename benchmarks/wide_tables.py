"""The generated tables of wide.py. Each has four overlapping groups.

python benchmarks/wide_tables.py SHAPE ROWS FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

GROUPS = 4
WORDS = ["".join(letters) for letters in np.random.default_rng(0).choice(list("aeioudklmnprst"), (5000, 6))]


def number(group, rng):
    """Normal or long-tailed, with 1% blank."""
    values = rng.normal(size=len(group)) + 2 * rng.normal(size=GROUPS)[group]
    values = np.exp(values / 2) * 100 if rng.random() < 0.3 else values
    return pl.Series(np.where(rng.random(len(group)) < 0.01, np.nan, values.round(3)), nan_to_null=True)


def category(group, rng):
    """Three to six levels, of which each group has a favourite."""
    levels = rng.integers(3, 7)
    favourite = rng.integers(levels, size=GROUPS)[group]
    codes = np.where(rng.random(len(group)) < 0.6, favourite, rng.integers(levels, size=len(group)))
    return pl.Series(WORDS).gather(codes)


def text(group, rng):
    """Six words by Zipf's law, half of them by group. Hardly any two texts are equal."""
    ranks = (len(WORDS) ** rng.random((6, len(group)))).astype(int)
    ranks[::2] = (ranks[::2] + 1000 * group) % len(WORDS)
    return pl.select(
        pl.concat_str([pl.Series(WORDS).gather(each) for each in ranks], separator=" ")
    ).to_series()


def date(group, rng):
    return pl.Series((19_000 + rng.integers(1000, size=len(group))).astype("datetime64[D]"))


def key(group, rng):
    """A customer for every five rows."""
    return "C" + pl.Series(rng.integers(len(group) // 20, size=len(group)) * GROUPS + group).cast(pl.String)


def amount(group, rng):
    return pl.Series(rng.lognormal(3 + group / 2).round(2))


def repeated(make, count):
    return {f"{make.__name__} {place + 1}": make for place in range(count)}


SHAPES = {
    "5 numbers": repeated(number, 5),
    "40 numbers": repeated(number, 40),
    "5 categories": repeated(category, 5),
    "40 categories": repeated(category, 40),
    "1 text": repeated(text, 1),
    "5 texts": repeated(text, 5),
    "ledger": {"date": date, "customer": key, "category": category, "description": text, "amount": amount},
}


def write(shape, rows, folder):
    rng = np.random.default_rng(0)
    group = np.random.default_rng(1).integers(GROUPS, size=rows)
    table = pl.DataFrame({name: make(group, rng) for name, make in SHAPES[shape].items()})
    table.write_csv(folder / "table.csv")
    table.write_ipc(folder / "table.arrow")
    if "customer" in table.columns:
        customers = table.select("customer").unique(maintain_order=True)
        customers.with_columns(age=rng.integers(18, 90, len(customers))).write_csv(folder / "customers.csv")


if __name__ == "__main__":
    write(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
