"""Density clustering with scikit-learn's HDBSCAN."""

import numpy as np
from sklearn.cluster import HDBSCAN

from kinfold.arrays import Array
from kinfold.methods.assigner import NOISE
from kinfold.methods.clustering import Found, Request, sample_note, sample_rows
from kinfold.methods.prototypes import fidelity_note, fit_prototypes

_MOST_ROWS = 10_000  # scikit-learn's spanning tree takes time in proportion to the square of this
_NO_GROUPS = (
    "HDBSCAN found no separate dense groups, so every row is in one cluster. "
    "Use --method kmeans to cut it into segments."
)


def fit(request: Request) -> Found:
    sample = sample_rows(request.matrix, _MOST_ROWS, request.rng)
    labels = dense_groups(sample)
    rule = fit_prototypes(sample, labels, request.rng, noise=bool(labels.any()))
    notes = sample_note("HDBSCAN", sample, request.matrix) + fidelity_note("HDBSCAN", rule, sample, labels)
    return Found(rule, notes if labels.any() else (*notes, _NO_GROUPS))


def dense_groups(matrix: Array) -> Array:
    """Return HDBSCAN's labels, or all zeros where it finds no groups."""
    n = len(matrix)
    # Chance clumps grow with the table, so the smallest group that counts must grow too.
    smallest = max(2, round(1.4 * n**0.5))
    neighbours = min(smallest, max(4, round(n**0.5 / 6)))
    if n < 2 * smallest:
        return np.zeros(n, dtype=np.int32)
    model = HDBSCAN(min_cluster_size=smallest, min_samples=neighbours, copy=True)
    labels: Array = model.fit_predict(matrix).astype(np.int32)
    return np.zeros_like(labels) if (labels == NOISE).all() else labels
