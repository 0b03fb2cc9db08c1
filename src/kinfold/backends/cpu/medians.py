"""Weighted medians of each cluster's columns. Weight w counts as w copies.

Each column is sorted once. A walk in that order then finds the medians of all clusters, whatever the labels.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu.prepare import frozen
from kinfold.backends.jit import bare_kernel, uint32
from kinfold.backends.threads import run_all, team_size


@bare_kernel
def _walk(orders: Array, labels: Array, weights: Array, halves: Array, running: Array, found: Array) -> None:
    """found[j, :, c] = the rows at which cluster c's weight reaches and passes half, along column j."""
    for j in range(len(orders)):
        for c in range(len(halves)):
            running[c] = -halves[c]
        for row in orders[j]:
            c = uint32(labels[row])
            before, slack = running[c], 1e-12 * halves[c]
            running[c] = after = before + (weights[row] if len(weights) else 1.0)
            if (before <= slack) & (after >= -slack):
                if before < -slack:
                    found[j, 0, c] = row
                if after > slack:
                    found[j, 1, c] = row


def _in_spans(job: Callable[[slice], None], d: int, work: float) -> None:
    count = min(d, team_size(work))
    run_all(job, [slice(d * part // count, d * (part + 1) // count) for part in range(count)])


class SortedColumns:
    """The order of each column of a dense matrix, or of the rows picked from it."""

    def __init__(self, matrix: Array, picks: Array | None = None) -> None:
        self._matrix, self._picks = matrix, picks
        n, d = len(matrix if picks is None else picks), matrix.shape[1]
        self._orders = np.empty((d, n), np.uint32)

        def sort(span: slice) -> None:
            step = max(1, 2**18 // n)
            for first in range(span.start, span.stop, step):
                some = slice(first, min(first + step, span.stop))
                self._orders[some] = matrix[slice(None) if picks is None else picks, some].T.argsort(axis=1)

        _in_spans(sort, d, 50 * n * d)

    def medians(self, labels: Array, weights: Array | None, k: int) -> tuple[Array, Array]:
        """The (k, d) medians, and which clusters have weight and so have medians."""
        (d, n), halves = self._orders.shape, np.bincount(labels, weights, k) / 2
        found, each = np.zeros((d, 2, k), np.intp), frozen(np.empty(0) if weights is None else weights)
        _in_spans(
            lambda span: _walk(self._orders[span], labels, each, halves, np.empty(k), found[span]),
            d,
            8 * n * d,
        )
        rows = found if self._picks is None else self._picks[found]
        return self._matrix[rows.T, np.arange(d)].mean(axis=1, dtype=np.float64), halves > 0


def sparse_medians(members: Any, weights: Array) -> Array:
    """The medians of a CSR block of rows, which has some weight."""
    # Only a column that is stored for half of the weight can have a median other than 0.
    stored = np.bincount(members.indices, np.repeat(weights, np.diff(members.indptr)), members.shape[1])
    common = np.flatnonzero(stored >= weights.sum() * (0.5 - 1e-9))
    medians = np.zeros(members.shape[1])
    if len(common):
        together = np.zeros(len(weights), np.int32)
        medians[common] = SortedColumns(members[:, common].toarray()).medians(together, weights, 1)[0][0]
    return medians
