"""The textbook criteria for k. Each works in the fitted metric, and a weight acts as that many copies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kinfold import kmeans
from kinfold.arrays import Array
from kinfold.backends import Metric, as_rows
from kinfold.backends.cpu.prepare import unit_rows
from kinfold.backends.threads import run_all

GAP_REFERENCES = 20
GAP_ROWS, GAP_ROWS_PER_CLUSTER = 2_000, 50


@dataclass(frozen=True, eq=False)
class Partition:
    """What the criteria need to know of one clustering."""

    centers: Array  # (k, d)
    labels: Array  # (n,)
    cost: float  # weighted sum of squared Euclidean, Manhattan or cosine distances
    mass: Array  # (k,) weight of each cluster
    radius: Array  # (k,) its mean distance to its center


def partition_of(
    matrix: Array, weights: Array | None, metric: Metric, centers: Array, labels: Array
) -> Partition:
    """Measure each row against the center of its own cluster, which need not be the nearest."""
    own = centers[labels]
    if metric == "cosine":
        distance = np.square(unit_rows(matrix)[0] - unit_rows(own)[0]).sum(axis=1) / 2
    elif metric == "manhattan":
        distance = np.abs(matrix - own).sum(axis=1)
    else:
        own -= matrix
        distance = np.sqrt(np.einsum("ij,ij->i", own, own))
    weighted = distance if weights is None else distance * weights
    mass = np.bincount(labels, weights, len(centers)).astype(np.float64)
    radius = np.divide(np.bincount(labels, weighted, len(centers)), mass, out=mass * 0, where=mass > 0)
    cost = (weighted * distance if metric == "euclidean" else weighted).sum()
    return Partition(centers, labels, float(cost), mass, radius)


def calinski_harabasz(partition: Partition, total_cost: float) -> float | None:
    """Cost explained per cluster over cost left per row. total_cost is that of a single cluster."""
    k, n = np.count_nonzero(partition.mass), partition.mass.sum()
    if k < 2 or n <= k or is_exact(partition.cost, total_cost):
        return None
    return float((total_cost - partition.cost) / (k - 1) / (partition.cost / (n - k)))


def davies_bouldin(partition: Partition, metric: Metric) -> float | None:
    """The mean over clusters of the worst ratio of two radii to the distance between their centers."""
    filled = partition.mass > 0
    centers, radius = partition.centers[filled], partition.radius[filled]
    if len(centers) < 2:
        return None
    apart = as_rows(centers, None, metric).distances(centers)
    np.fill_diagonal(apart, 0)
    ratio = np.divide(radius[:, None] + radius, apart, out=np.zeros(apart.shape), where=apart > 0)
    return float(ratio.max(axis=1).mean())


def bic(partition: Partition, total_cost: float, metric: Metric) -> float | None:
    """Schwarz's criterion for the model behind the cost: round clusters of one spread, each row in its own.

    The clusters are Gaussian, or Laplace for Manhattan distance. Lower is better.
    """
    if is_exact(partition.cost, total_cost):
        return None
    mass = partition.mass[partition.mass > 0]
    n, d = mass.sum(), max(partition.centers.shape[1] - (metric == "cosine"), 1)
    spread = partition.cost / (n * d)
    if metric == "manhattan":
        per_cell = np.log(2 * math.e * spread)
    else:  # a cosine distance is half a squared chord
        per_cell = np.log(2 * np.pi * math.e * spread * (2 if metric == "cosine" else 1)) / 2
    log_likelihood = (mass * np.log(mass / n)).sum() - n * d * per_cell
    return float(len(mass) * (d + 1) * np.log(n) - 2 * log_likelihood)


def elbow(ks: Sequence[int], costs: Sequence[float]) -> Array:
    """How far each point sags below the chord of the curve, drawn in a unit square (Kneedle)."""
    across, down = np.subtract(ks, ks[0]), costs[0] - np.asarray(costs)
    if down[-1] <= 0:
        return np.zeros(len(ks))
    sag: Array = down / down[-1] - across / across[-1]
    return sag


def gap_statistic(
    matrix: Array,
    weights: Array | None,
    metric: Metric,
    costs: dict[int, float],
    rng: np.random.Generator,
) -> dict[int, tuple[float, float]]:
    """Return each k's gap and its error, after Tibshirani, Walther and Hastie.

    The reference tables are uniform in the box that the principal axes span. Those of a long table are
    shorter than it, and their cost and its spread are scaled to its length.
    """
    points = unit_rows(matrix)[0] if metric == "cosine" else matrix
    mean = np.average(points, axis=0, weights=weights)
    axes = np.linalg.svd(points - mean, full_matrices=False)[2]
    turned = (points - mean) @ axes.T
    ks = sorted(k for k, cost in costs.items() if not is_exact(cost, max(costs.values())))
    if not ks:
        return {}
    step = max(1, len(points) // max(GAP_ROWS, GAP_ROWS_PER_CLUSTER * ks[-1]))
    mass = np.ones(len(points)) if weights is None else weights
    shape = turned[::step].shape

    def log_costs(stream: np.random.Generator) -> Array:
        reference = stream.uniform(turned.min(axis=0), turned.max(axis=0), shape) @ axes + mean
        rows = as_rows(reference, None if weights is None else weights[::step], metric)
        return np.log([kmeans.quick_fit(rows, k, stream).cost for k in ks])

    logs = np.array(run_all(log_costs, rng.spawn(GAP_REFERENCES)))
    gaps = logs.mean(axis=0) + np.log(mass.sum() / mass[::step].sum()) - np.log([costs[k] for k in ks])
    errors = logs.std(axis=0) * np.sqrt(1 / step + 1 / GAP_REFERENCES)
    return {k: (float(gap), float(error)) for k, gap, error in zip(ks, gaps, errors, strict=True)}


def first_settled(gaps: dict[int, tuple[float, float]], ks: Sequence[int]) -> int:
    """The smallest of ks whose gap the next k does not beat by a standard error."""
    for k, following in pairwise(ks):
        if following in gaps and gaps[k][0] >= gaps[following][0] - gaps[following][1]:
            return k
    return ks[-1]


def is_exact(cost: float, total_cost: float) -> bool:
    """Whether every row lies on its center, up to rounding."""
    return cost <= max(1e-13 * total_cost, 1e-300)
