"""Weighted medians of each cluster's columns."""

from typing import Any

import numpy as np

from kinfold.arrays import Array


def _medians(columns: Array, weights: Array | None) -> Array:
    """The median of each row of `columns`, which is reordered. Weight w counts as w copies."""
    count = columns.shape[1]
    if weights is None:
        columns.sort(axis=1)
        return (columns[:, (count - 1) // 2].astype(np.float64) + columns[:, count // 2]) / 2
    order = columns.argsort(axis=1)
    running = weights[order].cumsum(axis=1)
    half, each = running[:, -1:] / 2, np.arange(len(columns))
    low = columns[each, order[each, (running < half * (1 - 1e-12)).sum(axis=1)]]
    high = columns[each, order[each, (running <= half * (1 + 1e-12)).sum(axis=1)]]
    return (low.astype(np.float64) + high) / 2


def column_medians(members: Any, weights: Array | None) -> Array:
    """The medians of a dense or CSR block of rows, whose weights are all positive."""
    if isinstance(members, np.ndarray):
        return _medians(members.T.copy(), weights)
    # Only a column that is stored for half of the weight can have a median other than 0.
    each = np.ones(members.shape[0]) if weights is None else weights
    stored = np.bincount(members.indices, np.repeat(each, np.diff(members.indptr)), members.shape[1])
    common = np.flatnonzero(stored >= each.sum() * (0.5 - 1e-9))
    medians = np.zeros(members.shape[1])
    medians[common] = _medians(members[:, common].T.toarray(), weights)
    return medians
