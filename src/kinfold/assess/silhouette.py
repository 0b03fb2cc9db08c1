"""The exact silhouette, with no distance matrix."""

from typing import Any

import numpy as np

from kinfold.arrays import Array
from kinfold.backends import Metric, as_rows, is_lazy, is_on_gpu, on_host
from kinfold.backends.kinds import NO_LAZY_SILHOUETTE
from kinfold.errors import InputError

_METRICS: dict[str, Metric] = {
    "euclidean": "euclidean",
    "l2": "euclidean",
    "manhattan": "manhattan",
    "cityblock": "manhattan",
    "l1": "manhattan",
    "cosine": "cosine",
}


def _not_lazy(X: Any) -> Any:
    if is_lazy(X):
        raise InputError(NO_LAZY_SILHOUETTE)
    return X


def silhouette_samples(
    X: Any, labels: Any, *, metric: str = "euclidean", sample_weight: Any = None, device: str = "cpu"
) -> Array:
    """Each row's silhouette, from -1 (nearer to another cluster) to 1 (well inside its own).

    Args:
        X: An (n, d) array, frame, SciPy sparse matrix, CUDA tensor or CuPy array.
        labels: One label for each row, with 2 to n - 1 distinct values. A row alone in its cluster scores 0.
        metric: "euclidean", "manhattan" or "cosine".
        sample_weight: Weight w counts as w copies of a row.
        device: "cpu", "cuda" or "cuda:N". Data that is on a GPU is measured there.
    """
    if metric not in _METRICS:
        raise InputError(f"The silhouette has no metric {metric!r}. Use euclidean, manhattan or cosine.")
    rows = as_rows(_not_lazy(X), on_host(sample_weight), _METRICS[metric], device)
    labels = np.asarray(on_host(labels))
    if labels.shape not in ((rows.n,), (rows.n, 1)):
        raise InputError(f"Give one label for each of the {rows.n} rows; labels has shape {labels.shape}.")
    names, codes = np.unique(labels.ravel(), return_inverse=True)
    if not 2 <= len(names) < rows.n:
        raise InputError(f"Number of labels is {len(names)}. Valid values are 2 to n_samples - 1 (inclusive)")
    inside, outside = rows.silhouette_means(codes)
    with np.errstate(invalid="ignore"):
        scores: Array = np.nan_to_num((outside - inside) / np.maximum(inside, outside))
    return scores.astype(rows.dtype, copy=False)


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: str = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    sample_weight: Any = None,
    device: str = "cpu",
) -> float:
    """The mean of `silhouette_samples`: over all rows, or among `sample_size` drawn by `random_state`."""
    sample_weight = on_host(sample_weight)
    if sample_size is not None:
        if not is_on_gpu(_not_lazy(X)):
            X = X.tocsr() if hasattr(X, "tocsr") else np.asarray(X)
        labels = np.asarray(on_host(labels))
        if len(labels) != X.shape[0]:
            raise InputError(f"Give one label for each of the {X.shape[0]} rows, not {len(labels)}.")
        legacy = isinstance(random_state, np.random.RandomState)
        chosen = (random_state if legacy else np.random.RandomState(random_state)).permutation(len(labels))
        chosen = chosen[:sample_size]
        X, labels = X[chosen], labels[chosen]
        sample_weight = None if sample_weight is None else np.asarray(sample_weight)[chosen]
    scores = silhouette_samples(X, labels, metric=metric, sample_weight=sample_weight, device=device)
    return float(np.average(scores.astype(np.float64), weights=sample_weight))
