"""Time size-limited k-means beside k-means-constrained, and compare their costs.

    pip install k-means-constrained
    python -m benchmarks.sizes [--most-rows N]

Both run with their defaults, after a warm-up. kinfold's time includes the fit without limits that
it makes in order to report the loss.
"""

import argparse
import time

import numpy as np
from k_means_constrained import KMeansConstrained

from benchmarks.printing import header, row
from kinfold.methods import SizeLimits, fit_method

CASES = [  # rows, columns, k, kind of table, limits as shares of an equal size
    (1_000, 2, 3, "uneven groups", 0.6, 1.2),
    (1_000, 8, 10, "one skewed cloud", 1.0, 1.0),
    (2_000, 2, 20, "uneven groups", 0.8, 1.2),
    (5_000, 10, 8, "uneven groups", 1.0, 1.0),
    (5_000, 4, 5, "one skewed cloud", 0.7, None),
    (10_000, 16, 25, "uneven groups", None, 1.3),
    (20_000, 6, 10, "one skewed cloud", 0.9, 1.1),
    (100_000, 10, 8, "uneven groups", 0.8, 1.2),
]


def table(n, d, k, kind):
    rng = np.random.default_rng([n, d, k])
    if kind == "one skewed cloud":
        return rng.lognormal(0, 0.6, (n, d))
    groups = rng.choice(k, n, p=rng.dirichlet(np.ones(k)))
    return rng.normal(size=(k, d))[groups] * 8 / d**0.5 + rng.normal(size=(n, d))


def ours(points, k, low, high):
    return fit_method("kmeans", points, k, None, np.random.default_rng(0), sizes=SizeLimits(low, high)).labels


def theirs(points, k, low, high):
    return KMeansConstrained(k, size_min=low, size_max=high, random_state=0).fit_predict(points)


def measure(solver, points, k, low, high):
    """Return the seconds taken and the sum of squares, after checking the limits."""
    began = time.perf_counter()
    labels = solver(points, k, low, high)
    seconds = time.perf_counter() - began
    sizes = np.bincount(labels, minlength=k)
    assert (low or 0) <= sizes.min() and sizes.max() <= (high or len(points))
    return seconds, sum(points[labels == j].var(axis=0).sum() * sizes[j] for j in np.flatnonzero(sizes))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--most-rows", type=int, default=100_000)
    most_rows = parser.parse_args().most_rows
    for solver in (ours, theirs):
        solver(table(300, 2, 3, "uneven groups"), 3, 100, 100)
    header("Table", "k", "Sizes", "kinfold", "k-means-constrained", "Speed-up", "Cost, against theirs")
    for n, d, k, kind, *shares in CASES:
        if n > most_rows:
            continue
        points, limits = table(n, d, k, kind), [share and round(share * n / k) for share in shares]
        (fast, cost), (slow, their_cost) = (measure(solver, points, k, *limits) for solver in (ours, theirs))
        times = f"{fast:.3f} s", f"{slow:.2f} s", f"{slow / fast:.0f}x"
        row(f"{n:,} x {d}, {kind}", k, SizeLimits(*limits), *times, f"{cost / their_cost - 1:+.2%}")


if __name__ == "__main__":
    main()
