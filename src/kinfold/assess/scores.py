"""The silhouette of a table of any size."""

from dataclasses import dataclass

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.sampling import sample_by_group
from kinfold.assess.silhouette import silhouette_samples
from kinfold.backends import Metric

EXACT_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Silhouette:
    """Both scores are None where they are undefined: for one cluster, or a cluster for every row."""

    score: float | None
    by_cluster: Array | None  # (k,); 0 for a cluster without rows
    estimated: bool


def table_silhouette(
    matrix: Array,
    labels: Array,
    rng: np.random.Generator,
    *,
    metric: Metric = "euclidean",
    weights: Array | None = None,
    size: int = EXACT_ROWS,
) -> Silhouette:
    """Score the rows not labelled -1: exactly up to `size` rows, past it on a sample of each cluster."""
    k = int(labels.max(initial=-1)) + 1
    kept = np.flatnonzero(labels >= 0)
    sample = sample_by_group(labels[kept], size, rng, None if weights is None else weights[kept])
    rows = kept[sample.indices]
    if not 1 < np.count_nonzero(np.bincount(labels[rows])) < len(rows):
        return Silhouette(None, None, sample.estimated)
    mass = as_copies(sample.weights)
    values = silhouette_samples(matrix[rows], labels[rows], metric=metric, sample_weight=mass)
    totals = np.bincount(labels[rows], mass, k)
    sums = np.bincount(labels[rows], values if mass is None else values * mass, k)
    by_cluster = np.divide(sums, totals, out=np.zeros(k), where=totals > 0)
    return Silhouette(float(sums.sum() / totals.sum()), by_cluster, sample.estimated)


def as_copies(weights: Array | None) -> Array | None:
    """Weights count as copies of a row. Those that average less than one are shares, so are scaled up."""
    return weights if weights is None or weights.mean() >= 1 else weights / weights.mean()
