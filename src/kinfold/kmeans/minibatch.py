"""Mini-batch k-means (Sculley, 2010): each center is the running mean of the rows it has been given."""

import math
from dataclasses import dataclass

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.protocol import Pace, Rows
from kinfold.kmeans.sampling import draw_batch


@dataclass(eq=False)
class Stream:
    """Centers that learn from one batch after another."""

    centers: Array
    rng: np.random.Generator
    reassignment_ratio: float
    seen: Array | float = 0.0  # the weight that each center has been given
    rows_since_check: int = 0

    def learn(self, batch: Rows) -> tuple[float, float]:
        """Take a step. Returns the batch's cost before it, and the centers' total squared move."""
        run = batch.start(len(self.centers), once=True)
        weights = run.assign(self.centers, Pace(0)).weights
        starved = not np.all(self.seen)
        self.seen = seen = self.seen + weights
        move = run.centroids()
        move -= self.centers
        move *= (weights / np.maximum(seen, 1e-300))[:, None]
        self.centers = self.centers + move
        self.rows_since_check += batch.n
        if starved or self.rows_since_check >= 10 * len(seen):
            self.rows_since_check = 0
            if self._restart_starved(batch, seen):
                return run.cost(), math.inf
        return run.cost(), float(np.einsum("ij,ij->", move, move))

    def _restart_starved(self, batch: Rows, seen: Array) -> bool:
        """Put centers that are given very little on random rows: the neediest, for at most half the batch."""
        count = min(int((seen < self.reassignment_ratio * seen.max()).sum()), batch.n // 2, len(seen) - 1)
        if count:
            order = seen.argsort(kind="stable")
            self.centers[order[:count]] = batch.take(batch.draw(count, self.rng, replace=False))
            seen[order[:count]] = seen[order[count]]  # or they would be moved again at once
        return bool(count)


def learn_from_batches(
    stream: Stream, rows: Rows, size: int, epochs: int, tol: float, patience: int | None
) -> tuple[int, float]:
    """Learn until the centers barely move or a smoothed cost has not fallen for `patience` batches.

    Returns the number of batches and that cost, per unit of weight.
    """
    shift = tol * rows.variance() if tol else -1.0
    memory = min(1.0, 2 * size / (rows.n + 1))  # about one pass over the rows
    smooth, lowest, stale, steps = math.nan, math.inf, 0, 0
    for steps in range(1, epochs * rows.n // size + 1):
        cost, moved = stream.learn(draw_batch(rows, size, stream.rng))
        # The first batch measures the seeds, so the average starts anew with the second.
        smooth = cost / size if steps <= 2 else smooth + memory * (cost / size - smooth)
        if steps > 1:
            lowest, stale = (smooth, 0) if smooth < lowest else (lowest, stale + 1)
            if moved <= shift or (patience is not None and stale >= patience):
                break
    return steps, smooth
