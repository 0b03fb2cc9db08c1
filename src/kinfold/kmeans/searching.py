"""The default fit: seed and search on growing samples, then finish on all rows."""

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.protocol import Pace, Rows
from kinfold.kmeans.breathing import P, Solution, hurry, improve, settle
from kinfold.kmeans.lloyd import Descent, Fit, as_centers, descend
from kinfold.kmeans.polishing import polish, swap_cycles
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


def deepen(rows: Rows, descent: Descent, effort: float, rng: np.random.Generator) -> Descent:
    """Search near a solution on all of these rows: by breathing, by swaps, or by both."""
    k = len(descent.centers)
    patience = int(effort * P.get("pk", 2) * k * k) + 1
    affordable = effort * P.get("budget", 3e6) * k / swap_cycles(rows, k)
    if affordable < patience:
        breaths = int(effort * min(P.get("most", 40), 2 * k + 2))
        descent = improve(rows, Solution.of(descent), breaths, 1 + breaths // 3, rng).descent
    if affordable >= 1:
        descent = descend(rows, descent.centers, Pace(1), descent.run)
        centers = polish(rows, descent, int(min(affordable, 4 * patience)), patience, rng)
        descent = descend(rows, as_centers(rows, centers), Pace(1), descent.run)
    return descent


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
    descent = deepen(levels[0], hurry(levels[0], centers, 20, 0.0), effort, rng)
    centers, cost = descent.centers, descent.run.cost()
    run = None if sizes else descent.run
    for level in [*levels[1:], rows] if sizes else []:
        # More centers have more optima, and only many rows to a cluster can tell those apart.
        passes = effort * float(np.clip(k / P.get("kdiv", 12), 0.6, 10))
        breaths = int(min(passes * rows.n / level.n, effort * P.get("lb", 20)))
        if level is rows and (k < 32 or rows.n > sizes[-1] * (_GROWTH + 1)):
            break
        solution = improve(level, settle(level, centers, cost), breaths, 2 + breaths // 3, rng)
        centers, cost, run = (
            solution.descent.centers,
            solution.cost,
            solution.descent.run if level is rows else None,
        )
    gain = tol / 10 * cost if rows.n > _EXACT_ROWS else 0.0
    centers, taken = as_centers(rows, centers), 0
    if run is None and rows.metric != "manhattan" and max_iter > 1:
        pushed = hurry(rows, centers, max_iter // 2, 4 * gain)
        run, centers, taken = pushed.run, pushed.centers, pushed.n_iter
    last = descend(rows, centers, Pace(max_iter - taken, 0.0, gain), run)
    return last._replace(n_iter=taken + last.n_iter).finish()


def quick_fit(rows: Rows, k: int, rng: np.random.Generator) -> Fit:
    """A shorter search, for resamples and reference data."""
    return search(rows, k, rng, effort=0.3, tol=1e-3)
