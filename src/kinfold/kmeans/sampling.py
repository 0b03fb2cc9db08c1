"""Weighted samples that stand in for all rows, rare far groups included."""

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.protocol import Pace, Rows
from kinfold.kmeans.lloyd import as_centers
from kinfold.kmeans.seeding import seed_by_distance

_ROUGH_CENTERS = 64


def draw_batch(rows: Rows, size: int, rng: np.random.Generator) -> Rows:
    """Rows drawn by weight, which then count once each."""
    return rows.subset(rows.draw(size, rng), np.ones(size))


def rough_centers(rows: Rows, k: int, rng: np.random.Generator) -> Array:
    k = min(k, _ROUGH_CENTERS)
    return seed_by_distance(draw_batch(rows, 500 + 20 * k, rng), k, rng)


def importance_samples(rows: Rows, centers: Array, sizes: list[int], rng: np.random.Generator) -> list[Rows]:
    """A sample of about each ascending size. Each is drawn from the next larger.

    A row is likelier to be kept if it is far from these centers or in a light cluster, and its weight
    makes up for that, so a sample's cost estimates the whole's without bias.
    """
    run = rows.start(len(centers), once=True)
    weights = run.assign(as_centers(rows, centers), Pace(0)).weights
    cost, used = run.cluster_costs().sum(), weights > 0
    per_cost = 0.4 / cost if cost > 0 else 0.0
    per_cluster = 0.4 / weights.sum() + np.divide(0.2 / used.sum(), weights, out=0 * weights, where=used)
    sample = run.sample(sizes[-1] * per_cost, sizes[-1] * per_cluster, int(rng.integers(2**62)))
    return [*importance_samples(sample, centers, sizes[:-1], rng), sample] if sizes[1:] else [sample]


def fetched(rows: Rows) -> Rows:
    """All the rows, on this machine."""
    return rows.subset(np.arange(rows.n)) if rows.remote else rows


def stand_in(rows: Rows, k: int, size: int, rng: np.random.Generator) -> Rows:
    """For work that takes many passes: the rows themselves, or about `size` in place of more remote ones."""
    if rows.remote and rows.n > size:
        return importance_samples(rows, rough_centers(rows, k, rng), [size], rng)[0]
    return fetched(rows)


def folded(rows: Rows, k: int) -> Rows:
    """A handful of rows in sorted order, with equal ones merged; more rows are returned as they are.

    With so few, the random draws decide the result, and this makes them blind to order and to copies.
    """
    if rows.n > 100 or rows.n * rows.d > 10_000:
        return rows
    used = np.flatnonzero(rows.weights_at(np.arange(rows.n)))
    points = rows.take(used)
    order = np.lexsort(points.T)
    firsts = np.flatnonzero(np.r_[True, (points[order[1:]] != points[order[:-1]]).any(axis=1)])
    if len(firsts) < k or not np.isfinite(points).all():
        return rows
    return rows.subset(used[order[firsts]], np.add.reduceat(rows.weights_at(used[order]), firsts))
