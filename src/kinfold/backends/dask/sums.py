"""Cluster sums of one partition that do not depend on the order in which rows came and went.

A worker that has lost a partition's state adds its rows up afresh, where another only adds the moves. Each
sum is therefore kept in two floats, so that both ways round to the same bits.
"""

from typing import NamedTuple

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu.simd import double_zeros, load_as, load_first, store, width
from kinfold.backends.cpu.state import Run
from kinfold.backends.cpu.storage import Dense, add_exactly, fetch_row, weight_of
from kinfold.backends.cpu.target import aligned_zeros, padded
from kinfold.backends.jit import bare_kernel, inline, uint32, uintp

_AHEAD = 12  # moved rows lie far apart, so each is fetched this long before it is needed


class Sums(NamedTuple):
    origin: Array  # (d padded,), the same in every partition
    high: Array  # (k, d padded), of weight * (row - origin)
    low: Array  # what rounding took from `high`
    weights: Array  # (k, 2): high and low
    counts: Array  # (k,), of rows that have weight
    checksum: Array  # (1,) uint64, of the labels

    @classmethod
    def empty(cls, origin: Array, k: int) -> "Sums":
        room = padded(len(origin), 8)
        high, low = aligned_zeros((2, k, room), np.float64)
        origin = np.r_[origin, np.zeros(room - len(origin))]
        return cls(origin, high, low, np.zeros((k, 2)), np.zeros(k, np.int64), np.zeros(1, np.uint64))

    def rounded(self, d: int) -> Array:
        """(k, d + 1): each cluster's sums, then its weight."""
        both = np.column_stack([(self.high + self.low)[:, :d], self.weights.sum(axis=1)])
        both[self.counts == 0] = 0.0
        return both


@inline
def _count(rows: Dense, sums: Sums, i: int, c: int, sign: int) -> None:
    """Add row i to cluster c, or with sign -1 take it out."""
    weight, d, zero = sign * weight_of(rows, i), rows.values.shape[1], double_zeros()
    if weight != 0:
        for j in range(0, d, width(zero)):
            at = c * len(sums.origin) + j
            term = (load_first(rows.values, i * d + j, d - j, zero) - load_as(sums.origin, j, zero)) * weight
            high, low = add_exactly(load_as(sums.high, at, zero), load_as(sums.low, at, zero), term)
            store(sums.high, at, high)
            store(sums.low, at, low)
        held = sums.weights[c]
        held[0], held[1] = add_exactly(held[0], held[1], weight)
        sums.counts[c] += sign
    mixed = (np.uint64(i) << np.uint64(32) | np.uint64(c)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    sums.checksum[0] += np.uint64(sign) * (mixed ^ (mixed >> np.uint64(29)))


@bare_kernel
def add_up(rows: Dense, run: Run, sums: Sums, fresh: bool) -> None:
    """Bring the sums up to date with the pass just made: from all rows if it was fresh, else its moves."""
    if fresh:
        for i in range(rows.n):
            fetch_row(rows, min(i + _AHEAD, rows.n - 1))
            _count(rows, sums, i, uint32(run.labels[i]), 1)
        return
    for block in range(len(run.n_moves)):
        moves = run.moves[block * run.block : block * run.block + run.n_moves[block]]
        for at in range(-_AHEAD, len(moves)):
            if at + _AHEAD < len(moves):
                fetch_row(rows, uint32(moves[uintp(at + _AHEAD), 0]))
            if at >= 0:
                i = uint32(moves[at, 0])
                _count(rows, sums, i, uint32(moves[at, 1]), -1)
                _count(rows, sums, i, uint32(run.labels[i]), 1)
