"""The default fit: seed and search on growing samples, then finish on all rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.protocol import Pace, Rows
from kinfold.kmeans.breathing import Solution, cheapest, grow, hurry, improve, settle
from kinfold.kmeans.effort import (
    GROWTH,
    MANY_CENTERS,
    breaths_for,
    most_fetched,
    rivals_for,
    sample_sizes,
    swaps_for,
)
from kinfold.kmeans.lloyd import Descent, Fit, as_centers, check_fittable, descend
from kinfold.kmeans.polishing import polish
from kinfold.kmeans.sampling import fetched, importance_samples, rough_centers, stand_in
from kinfold.kmeans.seeding import seed_by_distance

_EXACT_ROWS = 20_000  # up to here, the last descent goes on until no row moves
_SPLIT_SHARE = 0.5
_REMOTE_HASTE = 4  # a pass over remote rows may be a read of the disk, so it must gain this much more


def deepen(
    rows: Rows, centers: Array, effort: float, rng: np.random.Generator, steps: int, whole: int
) -> Descent:
    """Search near these centers by breathing, by swaps or by both; then take up to `steps` of Lloyd's.

    The rows stand for `whole` rows.
    """
    k = len(centers)
    swaps = swaps_for(rows, k, effort)
    if swaps.enough:
        descent = descend(rows, as_centers(rows, centers), Pace(3))
    else:
        breaths = breaths_for(rows, whole, k, effort, first=True)
        descent = improve(rows, settle(rows, centers, 0.0), breaths, rng).descent
    centers = descent.centers
    if swaps.trials:
        centers = as_centers(rows, polish(rows, descent, swaps.trials, swaps.patience, rng))
    return descend(rows, centers, Pace(steps), descent.run)


def _first_centers(rows: Rows, k: int, rng: np.random.Generator, power: float | None) -> Array:
    """k-means++ asks twice for each center, so in bulk a few are seeded and then split, many at a time."""
    if not rows.bulk or power is not None:
        return seed_by_distance(rows, k, rng, power)
    few = rough_centers(rows, k, rng)
    return grow(rows, hurry(rows, few, 2, 0.0), k, rng, _SPLIT_SHARE) if len(few) < k else few


def _climb(
    levels: list[Rows],
    whole: int,
    seed: Callable[[], Array],
    rivals: int,
    effort: float,
    rng: np.random.Generator,
) -> Solution:
    """Search the first level from each seeding, and carry the best through the others."""
    share = effort / 2 if rivals > 1 else effort
    solutions = [Solution.of(deepen(levels[0], seed(), share, rng, 0, whole)) for _ in range(rivals)]
    for level in levels[1:]:
        if level is not levels[0]:
            solutions = [settle(level, one.descent.centers, one.cost) for one in solutions]
        breaths, solutions = breaths_for(level, whole, len(solutions[0].costs), effort), [cheapest(solutions)]
        solutions = [improve(level, solutions.pop(), breaths, rng)]  # popped, so that its memory can go
    return solutions[0]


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
        max_iter: The most steps in the last descent on all rows.
        tol: With many rows, that ends once a step lowers the cost by less than tol / 20 of it.
    """
    check_fittable(rows)
    sizes, levels = sample_sizes(rows, k)[0 if start is None else -1 :], [rows]
    rivals = rivals_for(rows, k, effort) if start is None else 1
    # Only many rows to a cluster can tell the optima of many centers apart.
    close_calls = k >= MANY_CENTERS and bool(sizes) and rows.n <= sizes[-1] * (GROWTH + 1)
    on_all_rows = close_calls or not sizes or (rivals > 1 and len(sizes) == 1)
    if rows.remote and on_all_rows and rows.n <= most_fetched(k):
        fit = search(fetched(rows), k, rng, start, effort=effort, power=power, max_iter=max_iter, tol=tol)
        return replace(fit, labels=rows.nearest(fit.centers))
    if sizes:
        levels = importance_samples(rows, rough_centers(rows, k, rng) if start is None else start, sizes, rng)
    elif rows.remote:
        levels = [stand_in(rows, k, _EXACT_ROWS, rng)]

    def seed() -> Array:
        return _first_centers(levels[0], k, rng, power) if start is None else start

    if levels[0] is rows and swaps_for(rows, k, effort).enough:
        return deepen(rows, seed(), effort, rng, max_iter, rows.n).finish()
    if rows.remote and close_calls:
        # A generator of its own leaves the earlier levels to go as they would on one machine.
        levels.append(stand_in(rows, k, most_fetched(k), rng.spawn(1)[0]))
    elif not rows.remote and (close_calls or (rivals > 1 and len(levels) == 1)):
        levels.append(rows)
    descent, _, cost = _climb(levels, rows.n, seed, rivals, effort, rng)
    gain, taken = tol / 20 * cost if rows.n > _EXACT_ROWS else 0.0, 0
    gain *= _REMOTE_HASTE if rows.remote else 1
    if levels[-1] is not rows:
        descent = hurry(rows, descent.centers, max_iter // 2, 4 * gain)
        taken = descent.n_iter
    last = descend(rows, descent.centers, Pace(max_iter - taken, 0.0, gain), descent.run)
    return last._replace(n_iter=taken + last.n_iter).finish()


def quick_fit(rows: Rows, k: int, rng: np.random.Generator) -> Fit:
    """A shorter search, for resamples and reference data."""
    return search(rows, k, rng, effort=0.3, tol=1e-3)
