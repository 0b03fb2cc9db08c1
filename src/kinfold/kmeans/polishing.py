"""Single-row moves (Hartigan's method) and swaps of one center, for small Euclidean problems.

Lloyd's algorithm ignores that a row drags its own center towards itself. Counting that frees a small
cluster from many of Lloyd's optima. All costs are kept in a table, so a swap that disturbs a few clusters
takes microseconds and hundreds can be tried.
"""

from typing import NamedTuple

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu.simd import filled, fma, load, minimum, not_above, store, width, zeros_for
from kinfold.backends.cpu.storage import gap_between
from kinfold.backends.cpu.target import TILE, aligned_zeros, padded
from kinfold.backends.jit import bare_kernel, inline, intp, routine, uintp
from kinfold.backends.kinds import on_host
from kinfold.backends.protocol import Rows
from kinfold.kmeans.lloyd import Descent

_SURVEYS = 40
# Rows of Board.clusters and of Board.per_row.
_HELD, _STALE, _TOUCHED, _JOIN, _LEAVE = range(5)
_WEIGHT, _OWN, _SAVED, _RUNNING = range(4)


class _Board(NamedTuple):
    points: Array  # (n, d)
    columns: Array  # (d, n padded): the points again
    table: Array  # (k, n padded): costs, infinite at a row's own center
    per_row: Array  # (4, n padded)
    labels: Array  # (2, n): now, and in the best solution
    centers: Array  # (2, k, d): likewise
    clusters: Array  # (2, 5, k): likewise


@inline
def _drag(board: _Board, c: int, i: int, weight: float) -> None:
    """Add row i to a cluster's mean, or with a negative weight take it out."""
    clusters, center, point = board.clusters[0], board.centers[0, c], board.points[i]
    clusters[_HELD, c] += weight
    clusters[_STALE, c] = clusters[_TOUCHED, c] = 1.0
    share = weight / clusters[_HELD, c] if weight else 0.0
    for j in range(len(point)):
        center[j] += (point[j] - center[j]) * share


@inline
def _rival(board: _Board, i: int) -> int:
    least, rival = np.inf, board.labels[0, i]
    for c in range(len(board.table)):
        price = board.table[c, i] * board.clusters[0, _JOIN, c]
        least, rival = min(price, least), c if price < least else rival
    return rival


@routine
def _survey(board: _Board, typical_weight: float) -> float:
    """Bring the table up to date, and return the cost."""
    clusters, table, per_row, (d, size) = board.clusters[0], board.table, board.per_row, board.columns.shape
    zero = zeros_for(table)
    for c in range(len(table)):
        held, center = clusters[_HELD, c], board.centers[0, c]
        clusters[_JOIN, c] = max(held / (held + typical_weight), 1e-9)
        clusters[_LEAVE, c] = held / max(held - typical_weight, typical_weight)
        if clusters[_STALE, c]:
            clusters[_STALE, c] = 0.0
            for i in range(0, size, 2 * width(zero)):
                a = b = zero
                for j in range(d):
                    x = load(board.columns, j * size + i) - center[j]
                    y = load(board.columns, j * size + i + width(zero)) - center[j]
                    a, b = fma(x, x, a), fma(y, y, b)
                store(table, c * size + i, a)
                store(table, c * size + i + width(zero), b)
    cost = 0.0
    for i in range(len(board.points)):
        c = uintp(board.labels[0, i])
        fresh, kept = table[c, i], per_row[_OWN, i]
        own = fresh if fresh < np.inf else kept
        table[c, i], per_row[_OWN, i], per_row[_SAVED, i] = np.inf, own, own * clusters[_LEAVE, c]
        cost += per_row[_WEIGHT, i] * own
    return cost


@routine
def _move_rows(board: _Board) -> int:
    """Move each row that the table singles out, if that still pays. Returns how many moved."""
    clusters, centers, labels, (k, size) = (
        board.clusters[0],
        board.centers[0],
        board.labels[0],
        board.table.shape,
    )
    moves, zero = 0, zeros_for(board.table)
    for first in range(0, len(labels), width(zero)):
        least = filled(zero, np.inf)
        for c in range(k):
            least = minimum(least, load(board.table, c * size + first) * clusters[_JOIN, c])
        mask, i = not_above(least, load(board.per_row, _SAVED * size + first)), first
        while mask and i < len(labels):
            if mask & 1:
                own, rival, weight = labels[i], _rival(board, i), board.per_row[_WEIGHT, i]
                held, joined = clusters[_HELD, own], clusters[_HELD, rival]
                saved = gap_between(board.points, i, centers, own, False) * held * (joined + weight)
                price = gap_between(board.points, i, centers, rival, False) * joined * (held - weight)
                if held > weight * (1 + 1e-9) and price < saved * (1 - 1e-10) and rival != own:
                    _drag(board, own, i, -weight)
                    _drag(board, rival, i, weight)
                    labels[i] = rival
                    moves += 1
            mask, i = mask >> 1, i + 1
    return moves


@inline
def _swap(board: _Board, removal: float, place: float) -> None:
    """Hand a random cluster's rows to their rivals, and restart it from a row drawn by cost."""
    clusters, labels, running = board.clusters[0], board.labels[0], board.per_row[_RUNNING]
    gone, chosen = int(removal * len(board.table)), 0
    for i in range(len(labels)):
        chosen += running[i] <= place * running[len(labels) - 1]
        if labels[i] == gone:
            labels[i] = _rival(board, i)
            _drag(board, labels[i], i, board.per_row[_WEIGHT, i])
    chosen = min(chosen, len(labels) - 1)
    weight, clusters[_HELD, gone] = board.per_row[_WEIGHT, chosen], 0.0
    if clusters[_HELD, labels[chosen]] > weight * (1 + 1e-9):
        _drag(board, labels[chosen], chosen, -weight)
    _drag(board, gone, chosen, weight)
    labels[chosen] = gone


@routine
def _copy(board: _Board, to: int) -> None:
    """Keep the solution as the best (to = 1), or go back to the best (to = 0)."""
    for i in range(len(board.points)):
        board.labels[to, i] = board.labels[1 - to, i]
    for c in range(len(board.table)):
        if board.clusters[0, _TOUCHED, c]:
            board.clusters[to, _HELD, c] = board.clusters[1 - to, _HELD, c]
            board.clusters[0, _TOUCHED, c], board.clusters[0, _STALE, c] = 0.0, 1 - to
            for j in range(board.points.shape[1]):
                board.centers[to, c, j] = board.centers[1 - to, c, j]


@bare_kernel
def _search(board: _Board, typical_weight: float, uniforms: Array, patience: int) -> None:
    # The centers may have been overshot or rounded, and the moves need true means.
    for c in range(len(board.table)):
        board.clusters[0, _HELD, c] = 0.0
    for i in range(len(board.points)):
        _drag(board, board.labels[0, i], i, board.per_row[_WEIGHT, i])
    best, failures = np.inf, 0
    for trial in range(len(uniforms)):
        if trial:
            _swap(board, uniforms[trial, 0], uniforms[trial, 1])
        cost = np.inf
        for survey in range(_SURVEYS):
            before, cost = cost, _survey(board, typical_weight)
            hopeless = survey >= 2 and cost - 4 * (before - cost) > best * 1.002
            if hopeless or survey == _SURVEYS - 1 or not _move_rows(board):
                break
        failures = 0 if cost < best * (1 - 1e-4) else failures + 1
        if cost < best:
            best, running = cost, 0.0
            for i in range(len(board.points)):
                running += board.per_row[_WEIGHT, i] * board.per_row[_OWN, i]
                board.per_row[_RUNNING, i] = running
            _copy(board, intp(1))
        elif trial:
            _copy(board, intp(0))
            _survey(board, typical_weight)
        if failures >= patience or not 0 < best < np.inf:
            return


def swap_cycles(rows: Rows, k: int) -> float:
    """Roughly what trying one swap takes; infinite where polishing does not apply."""
    if rows.metric != "euclidean" or rows.n * (k + 2 * rows.d) > 500_000 or k < 2:
        return np.inf
    return rows.n * (40 + min(k, 8) * rows.d / 2 + k / 2)


def polish(rows: Rows, descent: Descent, swaps: int, patience: int, rng: np.random.Generator) -> Array:
    """Better centers, after up to `swaps` trials, or `patience` in a row that bring nothing."""
    (k, d), n, size = descent.centers.shape, rows.n, padded(rows.n, TILE)
    everything = np.arange(n)
    board = _Board(
        rows.take(everything),
        aligned_zeros((d, size), np.float64),
        aligned_zeros((k, size), np.float64),
        np.zeros((4, size)),
        np.empty((2, n), np.intp),
        np.empty((2, k, d)),
        np.ones((2, 5, k)),
    )
    board.columns[:, :n], board.per_row[_WEIGHT, :n] = board.points.T, rows.weights_at(everything)
    board.labels[:], board.centers[:] = on_host(descent.run.labels()), descent.centers
    _search(board, descent.weights.sum() / n, rng.random((1 + swaps, 2)), patience)
    return board.centers[1]
