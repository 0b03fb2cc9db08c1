"""What kind of column this is, and whether it says anything about the rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kinfold.arrays import Array
from kinfold.table import headers, identifiers
from kinfold.table.features.categories import MOST_LEVELS
from kinfold.table.features.distribution import Distribution
from kinfold.table.features.words import UNSPACED
from kinfold.table.parse.formats import Format
from kinfold.table.plan import Kind
from kinfold.table.slicing import distinct_of

_ROUNDING = 1e-13  # differences below this share of a value are arithmetic noise
_SAMPLE = 2000
YEARS = "calendar years, which count as a date does"


@dataclass(frozen=True, eq=False)
class Finding:
    kind: Kind
    reason: str
    distribution: Distribution | None = None  # of a number or date column


def find_kind(
    name: str, values: pl.Series, form: Format, weights: Array | None, *, insisted: bool, codes: bool
) -> Finding:
    """Judge a column with at least one value.

    A column that the user `insisted` on is never an identifier. With `codes`, numbers may be categories.
    """
    if form.kind == "text":
        return _among_strings(name, values, insisted)
    if form.kind == "date":
        stamps = values.dt.epoch("ms").cast(pl.Float64).to_numpy()
        return Finding("date", "dates" + " with times" * form.has_time, Distribution.of(stamps, weights))
    column = Distribution.of(values.to_numpy(), weights)
    distinct = column.values
    if not insisted and (reason := identifiers.among_numbers(name, distinct, values.count(), form.padded)):
        return Finding("identifier", reason)
    if codes and not is_constant(column) and column.total >= 3 * len(distinct):
        if len(distinct) <= 3:
            return Finding("category", f"numbers with only {len(distinct)} values", column)
        whole = len(distinct) <= MOST_LEVELS and np.array_equal(distinct, np.floor(distinct))
        if whole and headers.names_classes(name):
            return Finding("category", f"{len(distinct)} numbered classes, by its name", column)
    are_years = codes and headers.names_a_year(name) and 1000 <= distinct[0] <= distinct[-1] <= 2200
    return Finding("number", YEARS if are_years else "numbers", column)


def is_constant(column: Distribution) -> bool:
    """Judged against the values' own size, so that tiny units are safe and rounding noise is not signal."""
    low, high = float(column.values[0]), float(column.values[-1])
    size = max(abs(low), abs(high))
    if high - low <= _ROUNDING * size:
        return True
    # Values that passed through float32 carry its coarser noise, unless they are whole and so exact.
    narrow = size < 2**23 and np.array_equal(column.values[:4], column.values[:4].astype(np.float32))
    return bool(narrow and high - low <= 2**-22 * size and not (low.is_integer() and high.is_integer()))


def _among_strings(name: str, values: pl.Series, insisted: bool) -> Finding:
    distinct = distinct_of(values)
    count, n_rows = len(distinct), values.count()
    sample = distinct
    if count > _SAMPLE:
        sample = distinct.filter(distinct.hash().to_numpy() < np.uint64(2**64 * _SAMPLE // count))
    if not insisted and count > 1 and (reason := identifiers.among_strings(name, sample, count, n_rows)):
        return Finding("identifier", reason)
    spaced = sample.str.count_matches(rf"[^\s{UNSPACED}]*[\p{{L}}--[{UNSPACED}]][^\s{UNSPACED}]*")
    length = float((spaced + sample.str.count_matches(f"[{UNSPACED}]") / 2.5).to_numpy().mean())
    varied = count > 100 or (count >= 6 and count > 0.4 * n_rows) or (count == n_rows and length >= 3)
    if (length >= 1.8 and varied and not headers.names_proper_nouns(name)) or (length >= 6 and count > 20):
        return Finding("text", f"free text: {count:,} different values of about {length:.0f} words")
    return Finding("category", "repeated labels")
