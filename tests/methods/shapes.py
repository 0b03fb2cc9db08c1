"""Small tables with a known answer."""

import numpy as np


def blobs(sizes, seed=0, d=2, apart=10.0):
    """Unit round groups, with neighbours on a circle about `apart` from each other."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    angles = 2 * np.pi * labels / len(sizes)
    points = np.random.default_rng(seed).normal(size=(len(labels), d))
    points[:, :2] += (
        np.column_stack([np.cos(angles), np.sin(angles)]) * apart / 2 / np.sin(np.pi / len(sizes))
    )
    return points, labels


def rings(n, seed=0):
    rng = np.random.default_rng(seed)
    labels, angles = np.arange(n) % 2, rng.uniform(0, 2 * np.pi, n)
    points = np.column_stack([np.cos(angles), np.sin(angles)]) * np.where(labels, 1, 0.4)[:, None]
    return points + 0.04 * rng.normal(size=(n, 2)), labels


def parallel_streaks(n, seed=0):
    """Two long, tilted groups side by side, which k-means cuts across."""
    labels = np.arange(n) % 2
    points = np.random.default_rng(seed).normal(size=(n, 2)) * [6, 0.3] + labels[:, None] * [0, 2.5]
    return points @ np.array([[1, 1], [-1, 1]]), labels
