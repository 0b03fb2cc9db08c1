"""Local search: split a few costly clusters, let them settle, merge as many, and keep the result if better.

After Fritzke's breathing k-means, with Ward merges in place of removals.
"""

import math
from typing import NamedTuple

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.protocol import Pace, Rows
from kinfold.kmeans.lloyd import Descent, as_centers, descend
from kinfold.kmeans.merging import merge_cheapest

_OVERSHOOT = 1.8  # anything below 2 still lowers the cost


class Solution(NamedTuple):
    descent: Descent
    costs: Array  # of each cluster
    cost: float

    @classmethod
    def of(cls, descent: Descent) -> "Solution":
        costs = descent.run.cluster_costs()
        return cls(descent, costs, float(costs.sum()))


def cheapest(solutions: list[Solution]) -> Solution:
    return min(solutions, key=lambda solution: solution.cost)


def hurry(rows: Rows, centers: Array, steps: int, gain: float) -> Descent:
    """A descent that overshoots each mean, and ends once a step gains no more than `gain`."""
    push = 1.0 if rows.metric == "manhattan" else _OVERSHOOT
    return descend(rows, as_centers(rows, centers), Pace(steps, 0.0, gain, push))


def settle(rows: Rows, centers: Array, likely_cost: float) -> Solution:
    return Solution.of(hurry(rows, centers, 30, 4e-5 * likely_cost))


def split(
    solution: Solution, count: int, rng: np.random.Generator, chance: float = 0.3
) -> tuple[Array, Array]:
    """The centers with up to `count` more, and the clusters split for them: the costliest, but for chance."""
    centers, uniforms = solution.descent.centers, rng.random((3, len(solution.costs)))
    urgency = solution.costs * uniforms[0] ** chance
    chosen = urgency.argsort()[: -count - 1 : -1]
    chosen = chosen[urgency[chosen] > 0]
    drawn = solution.descent.run.draw(chosen, uniforms[1, : len(chosen)])
    # A short step halves the cluster; a full one can reach a far group that halving would miss.
    reach = np.where(uniforms[2, : len(chosen), None] < 0.5, 1.0, 0.05)
    return np.concatenate([centers, centers[chosen] + reach * (drawn - centers[chosen])]), chosen


def grow(rows: Rows, descent: Descent, k: int, rng: np.random.Generator, share: float = 1.0) -> Array:
    """Split clusters, at most this share of them at a time, until there are k. The cost cannot rise."""
    while True:
        solution, missing = Solution.of(descent), k - len(descent.centers)
        centers, chosen = split(solution, min(missing, math.ceil(share * len(descent.centers))), rng)
        if not len(chosen):  # every row sits on a center
            return np.concatenate([centers, np.repeat(centers[:1], missing, axis=0)])
        if len(centers) == k:
            return centers
        descent = (
            settle(rows, centers, solution.cost).descent if share == 1 else _loosen(rows, centers, solution)
        )


def _loosen(rows: Rows, centers: Array, before: Solution) -> Descent:
    """Just enough steps for split centers to part."""
    return hurry(rows, centers, 5, 1e-3 * before.cost)


def _breathe(rows: Rows, solution: Solution, depth: int, daring: bool, rng: np.random.Generator) -> Solution:
    """One attempt to move `depth` centers. A daring one splits more freely and may not undo its splits."""
    k = len(solution.costs)
    centers, chosen = split(solution, depth, rng, 2.0 if daring else 0.3)
    grown, weights = _loosen(rows, centers, solution)[1:3]
    twins = np.full(len(centers), -1)
    if daring:
        twins[chosen], twins[k:] = np.arange(k, len(centers)), chosen
    merged = merge_cheapest(grown, weights, len(chosen), twins, rows.metric == "manhattan")
    return settle(rows, merged, solution.cost)


def improve(rows: Rows, solution: Solution, breaths: int, rng: np.random.Generator) -> Solution:
    """Take up to `breaths`, stopping once half of them in a row have brought nothing."""
    k, failures = len(solution.costs), 0
    depth = k * 0.15
    for _ in range(breaths if k > 1 else 0):
        if failures >= 2 + breaths // 2 or solution.cost == 0:
            break
        # With many centers there is always a better place for one, so daring is for few.
        daring = k <= 4 or (k <= 30 and failures % 2 == 1)
        count = int(rng.integers(1, max(2, k // 4) + 1)) if daring else max(round(depth), min(k // 2, 5))
        before = solution.cost
        solution = cheapest([solution, _breathe(rows, solution, min(count, k - 1), daring, rng)])
        if solution.cost < before * (1 - 1e-4):
            failures = 0
        else:
            failures, depth = failures + 1, depth * 0.8
    return solution
