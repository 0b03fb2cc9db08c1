"""An order of rows that depends on what they hold, and not on where they stood in the file."""

import numpy as np

from kinfold.arrays import Array
from kinfold.table.plan import Encoded


def canonical_order(encoded: Encoded, seed: int) -> Array:
    """Return the input positions of the rows to fit on, shuffled so that any prefix is a fair sample.

    Blank rows and rows of weight 0 are left out. Sorting along one arbitrary direction comes first: only
    equal rows tie on it, and those are interchangeable.
    """
    matrix, weights = encoded.matrix, encoded.weights
    direction = np.random.default_rng(0).uniform(1, 2, matrix.shape[1])
    key = np.einsum("ij,j->i", matrix, direction)  # unlike BLAS, rounds a row the same wherever it stands
    rows = np.flatnonzero(encoded.has_say)
    ranks = np.argsort(key[rows]) if weights is None else np.lexsort((weights[rows], key[rows]))
    order: Array = rows[ranks]
    np.random.default_rng(seed).shuffle(order)
    return order
