"""The default fit: seed and search on growing samples, then finish on all rows."""

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.protocol import Pace, Rows
from kinfold.kmeans.breathing import Breather, P
from kinfold.kmeans.lloyd import Fit, as_centers, descend
from kinfold.kmeans.sampling import importance_samples, rough_centers
from kinfold.kmeans.seeding import seed_by_distance

_GROWTH = 4
_EXACT_ROWS = 20_000  # up to here, the last descent goes on until no row moves


def _sample_sizes(n: int, k: int) -> list[int]:
    smallest, sizes = max(P.get("min", 2000), P.get("per", 30) * k), []
    size = min(n // _GROWTH, max(250_000, 250 * k))
    while size >= smallest:
        sizes.append(size)
        size //= _GROWTH
    return sizes[::-1]


def _breaths(level: Rows, whole: Rows, k: int, effort: float) -> int:
    """As many as take a like share of the time at every level."""
    first = P.get("first", 0.6) * whole.n / level.n
    return int(effort * min(first, 20 + k))


def search(
    rows: Rows,
    k: int,
    rng: np.random.Generator,
    start: Array | None = None,
    *,
    effort: float = 1.0,
    power: float | None = None,
    max_iter: int = 300,
    tol: float = 1e-4,
) -> Fit:
    """The best k centers that a bounded search finds.

    Args:
        start: Centers to go on from, in place of seeding.
        effort: Scales the length of the search.
        power: Of the distance, in seeding.
        max_iter: The most Lloyd steps on all rows.
        tol: With many rows, they end once a step lowers the cost by less than a tenth of this share.
    """
    sizes = _sample_sizes(rows.n, k) if k > 1 else []
    if start is not None:
        sizes = sizes[-1:]
    levels = [rows]
    if sizes:
        levels = importance_samples(rows, rough_centers(rows, k, rng) if start is None else start, sizes, rng)
    centers = seed_by_distance(levels[0], k, rng, power) if start is None else start
    cost, solution = 0.0, None
    for level in levels:
        breather = Breather(level, k, rng, polish=level is rows and effort >= 1)
        solution = breather.settle(centers, cost, min(max_iter, 30))
        breaths, patience = _breaths(level, rows, k, effort), int(effort * min(P.get("pat", 10), k))
        if level is levels[0] and start is None:
            breaths = max(breaths, int(effort * min(P.get("most", 40), 2 * k)))
        solution = breather.improve(solution, breaths, max(1, patience))
        centers, cost = solution.descent.centers, solution.cost
    assert solution is not None
    run = solution.descent.run if levels[-1] is rows else None
    gain = tol / 10 * cost if rows.n > _EXACT_ROWS else 0.0
    centers, taken = as_centers(rows, centers), 0
    if run is None and rows.metric != "manhattan" and max_iter > 1:
        pushed = descend(rows, centers, Pace(max_iter // 2, 0.0, 4 * gain, 1.7))
        run, centers, taken = pushed.run, pushed.centers, pushed.n_iter
    last = descend(rows, centers, Pace(max_iter - taken, 0.0, gain), run)
    return last._replace(n_iter=taken + last.n_iter).finish()


def quick_fit(rows: Rows, k: int, rng: np.random.Generator) -> Fit:
    """A shorter search, for resamples and reference data."""
    return search(rows, k, rng, effort=0.3, tol=1e-3)
