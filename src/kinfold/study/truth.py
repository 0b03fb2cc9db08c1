"""Compare finished clusters with known classes."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from kinfold.arrays import Array
from kinfold.assess.agreement import adjusted_rand, cross_table
from kinfold.errors import InputError
from kinfold.study.result import Truth
from kinfold.table.features.block import factorize
from kinfold.table.features.categories import numbers_as_levels
from kinfold.table.plan import Encoded

_SHOWN_CLASSES = 30


def against_truth(
    column: str, names: Mapping[str, str], encoded: Encoded, labels: Array, order: Array
) -> Truth:
    """Rows whose class is blank are left out. Noise counts as one more cluster."""
    cells = encoded.values.get_column(column).alias("cell").gather(order)
    known = order[cells.is_not_null().to_numpy()]
    if len(known) == 0:
        raise InputError(
            f"The --truth column {column!r} is blank in every row. Name another, or leave it out."
        )
    cells = cells.drop_nulls()
    classes, codes = factorize(
        numbers_as_levels(cells) if cells.dtype.is_numeric() else cells.cast(pl.String)
    )
    weights = None if encoded.weights is None else encoded.weights[known]

    shown = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:_SHOWN_CLASSES])
    pooled = np.full(len(classes), len(shown))
    pooled[shown] = np.arange(len(shown))
    table = cross_table(labels[known], pooled[codes], weights)
    headings = [names.get(each, each) for each in classes.gather(shown)]
    if len(classes) > len(shown):
        headings.append(f"{len(classes) - len(shown):,} others")
    ari = adjusted_rand(labels[known], codes, weights)
    return Truth(column, ari, tuple(table.rows.tolist()), tuple(headings), table.counts)
