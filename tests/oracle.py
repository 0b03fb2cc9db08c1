"""Naive float64 k-means, which shares no code with the engine."""

import numpy as np


def blobs(n, d, k, seed=0, spread=4.0):
    rng = np.random.default_rng(seed)
    groups = rng.integers(k, size=n)
    return rng.normal(size=(k, d))[groups] * spread + rng.normal(size=(n, d)), groups


def costs(points, centers, metric="euclidean"):
    points, centers = np.asarray(points, np.float64), np.asarray(centers, np.float64)
    if metric == "cosine":
        return 1 - unit(points) @ unit(centers).T
    size = np.abs if metric == "manhattan" else np.square
    return np.stack([size(points - center).sum(axis=1) for center in centers], axis=1)


def unit(points):
    return points / np.linalg.norm(points, axis=-1, keepdims=True)


def lloyd(points, centers, steps, metric="euclidean"):
    """Centers after this many steps; no cluster may fall empty."""
    points = np.asarray(points, np.float64)
    middle = {
        "euclidean": lambda members: members.mean(axis=0),
        "manhattan": lambda members: np.median(members, axis=0),
        "cosine": lambda members: unit(unit(members).mean(axis=0)),
    }[metric]
    for _ in range(steps):
        labels = costs(points, centers, metric).argmin(axis=1)
        centers = np.array([middle(points[labels == c]) for c in range(len(centers))])
    return centers


def assert_nearest(points, centers, labels, metric="euclidean"):
    """Compares costs, not labels: rounding may settle a near tie either way."""
    every = costs(points, centers, metric)
    chosen = every[np.arange(len(every)), np.asarray(labels)]
    np.testing.assert_allclose(chosen, every.min(axis=1), rtol=1e-11, atol=1e-6 if metric == "cosine" else 0)
