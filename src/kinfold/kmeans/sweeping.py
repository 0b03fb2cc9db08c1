"""Fits for a range of k whose cost never rises."""

from collections.abc import Iterable

import numpy as np

from kinfold.backends.protocol import Pace, Rows
from kinfold.kmeans.breathing import grow
from kinfold.kmeans.lloyd import Fit, descend
from kinfold.kmeans.searching import deepen
from kinfold.kmeans.seeding import seed_by_distance


def sweep(rows: Rows, ks: Iterable[int], rng: np.random.Generator, start: Fit | None = None) -> list[Fit]:
    """A fit for each k, in ascending order, each grown from the one before: from `start`, for the first."""
    descent = None if start is None else descend(rows, start.centers, Pace(0))
    fits = []
    for k in ks:
        centers = grow(rows, descent, k, rng) if descent else seed_by_distance(rows, k, rng)
        # A small table is searched long enough to reach the best known optima; a large one, briefly.
        effort = np.clip(6e6 / (rows.n * (8 + rows.density) * k * k), min(0.4, 5 / k), 40)
        descent = deepen(rows, centers, effort, rng, 300, rows.n)
        fits.append(descent.finish())
    return fits
