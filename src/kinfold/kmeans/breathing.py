"""Local search: split a few costly clusters, let them settle, merge as many, and keep the result if better.

After Fritzke's breathing k-means, with Ward merges in place of removals.
"""

from typing import NamedTuple

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.protocol import Pace, Rows
from kinfold.kmeans.lloyd import Descent, as_centers, descend
from kinfold.kmeans.merging import merge_cheapest
from kinfold.kmeans.polishing import Polisher

P: dict[str, float] = {}


class Solution(NamedTuple):
    descent: Descent
    costs: Array  # of each cluster
    cost: float


class Breather:
    """Searches one set of rows."""

    def __init__(self, rows: Rows, k: int, rng: np.random.Generator, polish: bool) -> None:
        self.rows, self._rng = rows, rng
        self._polisher = Polisher(rows) if polish and Polisher.suits(rows, k) else None

    def _descend(self, centers: Array, steps: int, gain: float) -> Descent:
        push = 1.0 if self.rows.metric == "manhattan" else P.get("push", 1.6)
        return descend(self.rows, as_centers(self.rows, centers), Pace(steps, 0.0, gain, push))

    def settle(self, centers: Array, cost: float = 0.0, steps: int = P.get("steps", 20)) -> Solution:
        """Descend from these centers. Progress that is small beside a likely `cost` ends the descent."""
        descent = self._descend(centers, steps, P.get("gain", 1e-4) * cost)
        if self._polisher:
            descent = descend(self.rows, descent.centers, Pace(1), descent.run)
            if (centers := self._polisher.better_centers(descent)) is not None:
                descent = descend(self.rows, as_centers(self.rows, centers), Pace(1), descent.run)
        costs = descent.run.cluster_costs()
        return Solution(descent, costs, float(costs.sum()))

    def split(self, solution: Solution, count: int, daring: bool) -> tuple[Array, Array]:
        """The centers with up to `count` more, and which clusters were split for them."""
        centers, uniforms = solution.descent.centers, self._rng.random((3, len(solution.costs)))
        # A race that the costliest clusters are likely to win.
        urgency = solution.costs * uniforms[0] ** (P.get("noise_d", 1.0) if daring else P.get("noise", 0.3))
        chosen = urgency.argsort()[: -count - 1 : -1]
        chosen = chosen[urgency[chosen] > 0]
        drawn = solution.descent.run.draw(chosen, uniforms[1, : len(chosen)])
        # A short step halves the cluster; a full one can reach a far group that halving would miss.
        reach = np.where(uniforms[2, : len(chosen), None] < P.get("full", 0.3), 1.0, 0.05)
        return np.concatenate([centers, centers[chosen] + reach * (drawn - centers[chosen])]), chosen

    def breathe(self, solution: Solution, depth: int, daring: bool) -> Solution:
        """One attempt to move `depth` centers. A daring one may not undo its own splits."""
        k = len(solution.costs)
        centers, chosen = self.split(solution, depth, daring)
        grown = self._descend(centers, P.get("grow", 6), 10 * P.get("gain", 1e-4) * solution.cost)
        twins = np.full(len(centers), -1)
        if daring:
            twins[chosen], twins[k:] = np.arange(k, len(centers)), chosen
        manhattan = self.rows.metric == "manhattan"
        return self.settle(
            merge_cheapest(grown.centers, grown.weights, len(chosen), twins, manhattan), solution.cost
        )

    def improve(self, solution: Solution, breaths: int, patience: int) -> Solution:
        """Take up to `breaths`, stopping after `patience` in a row have brought nothing."""
        k, failures = len(solution.costs), 0
        depth = max(1.0, k * P.get("depth", 0.2))
        for _ in range(breaths if k > 1 else 0):
            if failures >= patience or solution.cost == 0:
                break
            daring = failures % 2 == 1 if k > P.get("small", 4) else True
            count = round(depth) if not daring or k > 20 else int(self._rng.integers(1, max(2, k // 3) + 1))
            if daring and k > 20:
                count = 1
            attempt = self.breathe(solution, min(count, k - 1), daring)
            if attempt.cost < solution.cost * (1 - 1e-4):
                failures = 0
            else:
                failures, depth = failures + 1, max(depth * P.get("decay", 0.7), min(k, P.get("floor", 3)))
            solution = min(solution, attempt, key=lambda one: one.cost)
        return solution
