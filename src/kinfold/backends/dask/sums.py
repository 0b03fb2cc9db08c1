"""Cluster sums of one partition that do not depend on the order in which rows came and went.

A worker that has lost a partition's state adds its rows up afresh, where another only adds the moves. Each
sum is therefore kept in two floats, so that both ways round to the same bits.
"""

from typing import NamedTuple

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu.state import Run
from kinfold.backends.cpu.storage import Dense, fetch_row, weight_of
from kinfold.backends.jit import bare_kernel, inline, uint32, uintp


class Sums(NamedTuple):
    origin: Array  # (d,), the same in every partition
    high: Array  # (k, d + 1): the sums of weight * (row - origin), then of the weights
    low: Array  # what rounding took from `high`
    counts: Array  # (k,), of rows that have weight
    checksum: Array  # (1,) uint64, of the labels

    @classmethod
    def empty(cls, origin: Array, k: int) -> "Sums":
        high, low = np.zeros((2, k, len(origin) + 1))
        return cls(origin.copy(), high, low, np.zeros(k, np.int64), np.zeros(1, np.uint64))

    def rounded(self) -> Array:
        return np.where(self.counts[:, None] > 0, self.high + self.low, 0.0)


@inline
def _add(high: Array, low: Array, j: int, value: float) -> None:
    """Knuth's two-sum."""
    before = high[j]
    both = before + value
    part = both - before
    high[j] = both
    low[j] += (before - (both - part)) + (value - part)


@inline
def _count(rows: Dense, sums: Sums, i: int, c: int, sign: int) -> None:
    """Add row i to cluster c, or with sign -1 take it out."""
    weight = weight_of(rows, i)
    if weight > 0:
        row, high, low, origin = rows.values[i], sums.high[c], sums.low[c], sums.origin
        for j in range(len(origin)):
            _add(high, low, j, sign * weight * (row[j] - origin[j]))
        _add(high, low, len(origin), sign * weight)
        sums.counts[c] += sign
    mixed = (np.uint64(i) << np.uint64(32) | np.uint64(c)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    sums.checksum[0] += np.uint64(sign) * (mixed ^ (mixed >> np.uint64(29)))


@bare_kernel
def add_up(rows: Dense, run: Run, sums: Sums, fresh: bool) -> None:
    """Bring the sums up to date with the pass just made: from all rows if it was fresh, else its moves."""
    for block in range(len(run.n_moves)):
        start = block * run.block
        stop = min(start + run.block, rows.n) if fresh else start + run.n_moves[block]
        for at in range(start, stop):
            i = uint32(at if fresh else run.moves[uintp(at), 0])
            if not fresh:
                fetch_row(rows, uint32(run.moves[uintp(min(at + 4, stop - 1)), 0]))
                _count(rows, sums, i, uint32(run.moves[uintp(at), 1]), -1)
            _count(rows, sums, i, uint32(run.labels[i]), 1)
