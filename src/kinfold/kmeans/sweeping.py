"""Fits for a range of k whose cost never rises."""

from collections.abc import Iterable

import numpy as np

from kinfold.backends.protocol import Pace, Rows
from kinfold.kmeans.breathing import Breather, Solution
from kinfold.kmeans.lloyd import Fit, descend
from kinfold.kmeans.seeding import seed_by_distance


def _grow(breather: Breather, solution: Solution, k: int) -> Solution:
    """Split clusters until there are k. Old centers stay, so the cost cannot rise."""
    while (missing := k - len(solution.costs)) > 0:
        centers, chosen = breather.split(solution, missing, daring=False)
        if not len(chosen):  # every row sits on a center
            centers = np.concatenate([centers, np.repeat(centers[:1], missing, axis=0)])
        solution = breather.settle(centers, solution.cost)
    return solution


def sweep(rows: Rows, ks: Iterable[int], rng: np.random.Generator, start: Fit | None = None) -> list[Fit]:
    """A fit for each k, in ascending order, each grown from the one before: from `start`, for the first."""
    ks = list(ks)
    # A small table is searched long enough to reach the best known optima; a large one, for a like time.
    breaths = int(np.clip(1e6 / (rows.n * (8 + rows.density)), 4, 150))
    breather = Breather(rows, max(ks, default=1), rng, polish=breaths > 30)
    solution = None if start is None else breather.settle(start.centers, start.cost)
    fits = []
    for k in ks:
        solution = (
            _grow(breather, solution, k) if solution else breather.settle(seed_by_distance(rows, k, rng))
        )
        allowed = max(4, min(breaths, 5 * k * k, breaths * 8 // k))
        solution = breather.improve(solution, allowed, patience=max(2, allowed * 2 // 3))
        descent = descend(rows, solution.descent.centers, Pace(300), solution.descent.run)
        fits.append(descent.finish())
        solution = Solution(descent, descent.run.cluster_costs(), fits[-1].cost)
    return fits
