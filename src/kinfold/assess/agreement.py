"""How far two labellings of the same rows agree."""

import math
from dataclasses import dataclass

import numpy as np

from kinfold.arrays import Array


@dataclass(frozen=True, eq=False)
class CrossTable:
    """The rows, or their weight, under each pair of labels."""

    rows: Array  # the first labelling's distinct labels, sorted
    columns: Array  # the second's
    counts: Array  # (len(rows), len(columns)); whole numbers unless weighted


def cross_table(first: Array, second: Array, weights: Array | None = None) -> CrossTable:
    """Tabulate two labellings of any sortable type."""
    rows, row_of = np.unique(first, return_inverse=True)
    columns, column_of = np.unique(second, return_inverse=True)
    counts = np.bincount(row_of * len(columns) + column_of, weights, len(rows) * len(columns))
    return CrossTable(rows, columns, counts.reshape(len(rows), len(columns)))


def adjusted_rand(first: Array, second: Array, weights: Array | None = None) -> float:
    """Return the adjusted Rand index: 1 for the same grouping, about 0 for unrelated ones.

    A whole-number weight acts as that many copies. Only occupied cells are held, so a labelling
    with a label for every row costs no more than any other.
    """
    row_of, column_of = _codes(np.asarray(first)), _codes(np.asarray(second))
    cell_of = _codes(row_of * (int(column_of.max()) + 1) + column_of)
    cells = np.bincount(cell_of, weights).astype(np.float64)
    groups = (cells, np.bincount(row_of, weights), np.bincount(column_of, weights))
    # A row does not pair with itself, and a fraction of a row holds no pair at all.
    self_pairs = len(row_of) if weights is None else float(np.sum(weights * np.minimum(weights, 1.0)))
    both, in_first, in_second = (float(np.square(sizes).sum()) - self_pairs for sizes in groups)
    if math.isclose(2 * both, in_first + in_second, rel_tol=1e-14):
        return 1.0
    by_chance = in_first * in_second / (float(cells.sum()) ** 2 - self_pairs)
    return (both - by_chance) / ((in_first + in_second) / 2 - by_chance)


def jaccard_table(counts: Array) -> Array:
    """Turn a cross-table's counts into intersection over union, 0 where both groups are empty."""
    union = counts.sum(axis=1, keepdims=True) + counts.sum(axis=0) - counts
    overlap: Array = np.divide(counts, union, out=np.zeros(counts.shape), where=union > 0)
    return overlap


def match_labels(counts: Array) -> Array:
    """Pair a table's rows and columns one to one, for the largest total.

    Returns each row's column, or -1 for a row that is left over.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import, and no default fit needs it

    rows, columns = linear_sum_assignment(counts, maximize=True)
    partner = np.full(len(counts), -1)
    partner[rows] = columns
    return partner


def _codes(labels: Array) -> Array:
    """Number labels from 0, with gaps allowed: cluster ids need no sorting."""
    if labels.dtype.kind == "i" and int(labels.max()) - (least := int(labels.min())) <= 4 * len(labels):
        shifted: Array = np.subtract(labels, least, dtype=np.int64)
        return shifted
    return np.unique(labels, return_inverse=True)[1]
