"""Sums of distances between all pairs of rows, for the silhouette, with no distance matrix.

Rows are sorted by cluster and cut into pieces. One piece at a time goes into the lanes and meets itself
and all later pieces. A distance is measured once and added to both of its rows.
"""

from typing import TYPE_CHECKING

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu.exact import four_from
from kinfold.backends.cpu.simd import fma, load, sqrt, store, total, zeros_for
from kinfold.backends.cpu.storage import Centers, Store, panel_costs, weight_of
from kinfold.backends.cpu.sync import next_ticket
from kinfold.backends.cpu.target import aligned_zeros
from kinfold.backends.jit import bare_kernel
from kinfold.backends.threads import run_team

if TYPE_CHECKING:
    from kinfold.backends.cpu.rows import CpuRows

_STRIP = 64  # rows that meet one panel after another, while their sums stay in the first cache


@bare_kernel
def _meet(
    gate: Array,
    rows: Store,
    piece: Centers,
    lane_weights: Array,
    edges: Array,
    root: bool,
    strip: Array,
    to_piece: Array,
    from_piece: Array,
) -> None:
    """to_piece[i] += row i's distances to the piece; from_piece[q] = the piece's to rows edges[q:q + 2]."""
    count, _, lanes = piece.panels.shape
    zero = zeros_for(piece.panels)
    while True:
        q = next_ticket(gate)
        if q >= len(from_piece):
            return
        out = from_piece[q]
        for start in range(edges[q], edges[q + 1], _STRIP):
            stop = min(start + _STRIP, edges[q + 1])
            for r in range(_STRIP):
                store(strip, r * lanes, zero)
            for p in range(count):
                weights, across = load(lane_weights, p * lanes), zero
                for first in range(start, stop, 4):
                    i = first
                    for cost in panel_costs(rows, four_from(first, stop), piece, p):
                        distance, at = sqrt(cost) if root else cost, (i - start) * lanes
                        store(strip, at, fma(distance, weights, load(strip, at)))
                        across = fma(distance, weight_of(rows, i) if i < stop else 0.0, across)
                        i += 1
                store(strip, _STRIP * lanes, across)
                for lane in range(lanes):
                    out[p * lanes + lane] += strip[_STRIP * lanes + lane]
            for i in range(start, stop):
                to_piece[i] += total(load(strip, (i - start) * lanes))


def _meet_later(rows: "CpuRows", edges: Array, dtype: np.dtype[np.floating], to_piece: Array) -> Array:
    """Let the first piece meet all of them, and return its rows' sums, (pieces, its length)."""
    members = np.arange(edges[0], edges[1])
    piece = rows.centers(rows.take(members), dtype)
    count, _, lanes = piece.panels.shape
    weights = np.zeros(count * lanes, dtype)
    weights[: len(members)] = rows.weights_at(members)
    sums, root = np.zeros((len(edges) - 1, len(weights))), rows.metric == "euclidean"

    def job(gate: Array) -> None:
        strip = aligned_zeros(((_STRIP + 1) * lanes + 2048,), dtype)
        _meet(gate, rows.store, piece, weights, edges, root, strip, to_piece, sums)

    run_team(job, (edges[-1] - edges[0]) * count * (12 + rows.density))
    return sums[:, : len(members)]


def silhouette_means(rows: "CpuRows", sizes: Array, dtype: np.dtype[np.floating]) -> tuple[Array, Array]:
    """Rows.silhouette_means for rows sorted into clusters of these sizes. Raises OverflowError."""
    ends, step = sizes.cumsum(), int(np.clip(2**21 // rows.d // 32 * 32, 32, 1024))
    starts = [np.arange(end - size, end, step) for size, end in zip(sizes, ends, strict=True)]
    firsts = np.cumsum([0, *map(len, starts)])  # each cluster's first piece
    edges = np.concatenate([*starts, [rows.n]])
    weights = np.add.reduceat(rows.weights_at(np.arange(rows.n)), ends - sizes)
    inside, outside = np.zeros(rows.n), np.full(rows.n, np.inf)
    with np.errstate(invalid="ignore"):  # a cluster of no weight gives 0 / 0, which fmin passes over
        for c, end in enumerate(ends):
            to_cluster = np.zeros(rows.n)
            for q in range(firsts[c], firsts[c + 1]):
                sums, own = _meet_later(rows, edges[q:], dtype, to_cluster), slice(edges[q], edges[q + 1])
                inside[own] = to_cluster[own] + sums[1 : firsts[c + 1] - q].sum(axis=0)
                if end < rows.n:
                    means = np.add.reduceat(sums, firsts[c + 1 : -1] - q) / weights[c + 1 :, None]
                    np.fmin(outside[own], np.fmin.reduce(means), out=outside[own])
            np.fmin(outside[end:], to_cluster[end:] / weights[c], out=outside[end:])
    if not np.isfinite(to_cluster.sum()):
        raise OverflowError
    labels = np.repeat(np.arange(len(sizes)), sizes)
    inside, outside = finish_means(inside, outside, rows.weights_at(np.arange(rows.n)), weights, labels)
    return inside * rows.cost_unit, outside * rows.cost_unit


def finish_means(
    inside: Array, outside: Array, weights: Array, totals: Array, labels: Array
) -> tuple[Array, Array]:
    """Turn each row's sum inside its cluster, of weight totals[label], into a mean. Raises OverflowError."""
    if not np.isfinite(inside.sum()) or (np.isinf(outside).any() and (totals > 0).sum() > 1):
        raise OverflowError
    # Weight w stands for w copies, one of which is the row itself.
    others = totals[labels] - np.minimum(weights, 1.0)
    return np.divide(inside, others, out=np.full(len(inside), np.nan), where=others > 0), outside
