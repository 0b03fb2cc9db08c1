"""Mini-batch k-means (Sculley, 2010): each center is the running mean of the rows it has been given."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.protocol import Assignment, Rows
from kinfold.kmeans.sampling import draw_batch


@dataclass(eq=False)
class Stream:
    """Centers that learn from one batch after another."""

    centers: Array
    rng: np.random.Generator
    reassignment_ratio: float
    seen: Array  # the weight that each center has been given
    rows_since_check: int = 0

    def learn(self, batches: Iterable[Rows], is_done: Callable[[float, float], bool]) -> None:
        """Take a step for each batch, all of one size, until is_done(its cost, the centers' squared move)."""
        run = None
        for batch in batches:
            if run is None:
                run = batch.start(len(self.centers), once=True)
                run.hold(self.centers, self.seen)
            starved = not self.seen.all()
            self.seen, moved = run.absorb(batch)
            cost = run.cost()
            self.rows_since_check += batch.n
            if starved or self.rows_since_check >= 10 * len(self.seen):
                self.rows_since_check = 0
                moved = math.inf if self._restart_starved(run, batch) else moved
            if is_done(cost, moved):
                break
        self.centers = run.centroids() if run else self.centers

    def _restart_starved(self, run: Assignment, batch: Rows) -> bool:
        """Put centers that are given very little on random rows: the neediest, for at most half the batch."""
        seen = self.seen
        if seen.min() >= (enough := self.reassignment_ratio * seen.max()):
            return False
        count = min(int((seen < enough).sum()), batch.n // 2, len(seen) - 1)
        order, centers = seen.argsort(kind="stable"), run.centroids()
        centers[order[:count]] = batch.take(batch.draw(count, self.rng, replace=False))
        seen[order[:count]] = seen[order[count]]  # or they would be moved again at once
        run.hold(centers, seen)
        return count > 0


def learn_from_batches(
    stream: Stream, rows: Rows, size: int, epochs: int, tol: float, patience: int | None
) -> tuple[int, float]:
    """Learn until the centers barely move or a smoothed cost has not fallen for `patience` batches.

    Returns the number of batches and that cost, per unit of weight.
    """
    shift = tol * rows.variance() if tol else -1.0
    memory = min(1.0, 2 * size / (rows.n + 1))  # about one pass over the rows
    smooth, lowest, stale, steps = math.nan, math.inf, 0, 0

    def is_done(cost: float, moved: float) -> bool:
        nonlocal smooth, lowest, stale, steps
        steps += 1
        # The first batch measures the seeds, so the average starts anew with the second.
        smooth = cost / size if steps <= 2 else smooth + memory * (cost / size - smooth)
        if steps == 1:
            return False
        lowest, stale = (smooth, 0) if smooth < lowest else (lowest, stale + 1)
        return moved <= shift or (patience is not None and stale >= patience)

    stream.learn((draw_batch(rows, size, stream.rng) for _ in range(epochs * rows.n // size)), is_done)
    return steps, smooth
