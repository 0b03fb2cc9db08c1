"""Single-row moves (Hartigan's method).

Lloyd's algorithm ignores that a row drags its own center towards itself. Counting that frees a small
cluster from many of Lloyd's optima.
"""

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu.storage import gap_between
from kinfold.backends.jit import bare_kernel, inline
from kinfold.backends.protocol import Rows
from kinfold.kmeans.lloyd import Descent

_SURVEYS, _ROUNDS = 3, 12
_MOST_VALUES, _MOST_WORK = 500_000, 40_000_000


@inline
def _price(points: Array, i: int, centers: Array, c: int, held: float, weight: float) -> float:
    """What the row adds to a cluster of weight `held`; with a negative weight, what its leaving saves."""
    return gap_between(points, i, centers, c, False) * held / (held + weight)


@bare_kernel
def _move_rows(
    points: Array, weights: Array, labels: Array, centers: Array, held: Array, rivals: Array
) -> int:
    """Move rows while that lowers the cost, keeping the means and weights true. Returns the count."""
    moves, finished = 0, -1
    for _ in range(_SURVEYS):
        if moves == finished:
            break
        finished = moves
        # A survey finds each row's best other cluster. The rounds after it try close calls only.
        for turn in range(_ROUNDS):
            before = moves
            for i in range(len(points)):
                own, weight = labels[i], weights[i]
                if (turn and rivals[i] < 0) or weight == 0 or held[own] <= weight * (1 + 1e-9):
                    rivals[i] = -1
                    continue
                saved, least, rival = _price(points, i, centers, own, held[own], -weight), np.inf, -1
                for c in range(rivals[i] if turn else 0, rivals[i] + 1 if turn else len(centers)):
                    price = _price(points, i, centers, c, held[c], weight)
                    if c != own and price < least:
                        least, rival = price, c
                rivals[i] = rival if turn or least < 1.5 * saved else -1
                if least < saved * (1 - 1e-10):
                    held[own] -= weight
                    held[rival] += weight
                    for j in range(points.shape[1]):
                        centers[own, j] -= (points[i, j] - centers[own, j]) * (weight / held[own])
                        centers[rival, j] += (points[i, j] - centers[rival, j]) * (weight / held[rival])
                    labels[i], rivals[i] = rival, own
                    moves += 1
            if moves == before:
                break
    return moves


class Polisher:
    """Single-row moves on a small Euclidean problem."""

    def __init__(self, rows: Rows) -> None:
        everything = np.arange(rows.n)
        self._points, self._weights = rows.take(everything), rows.weights_at(everything)

    @staticmethod
    def suits(rows: Rows, k: int) -> bool:
        small = rows.n * rows.d <= _MOST_VALUES and rows.n * k * (8 + rows.d / 4) <= _MOST_WORK
        return small and rows.metric == "euclidean" and rows.n <= 500 * k

    def better_centers(self, descent: Descent) -> Array | None:
        """The means after the moves, or None if no move pays."""
        centers, labels = descent.run.centroids(), np.array(descent.run.labels(), np.intp)
        state = labels, centers, descent.weights.copy(), np.empty(len(labels), np.intp)
        return centers if _move_rows(self._points, self._weights, *state) else None
